"""Who may talk to the server: the token, and the checks that keep other sites' pages out."""

import hmac
import ipaddress
import socket
from urllib.parse import urlsplit

from streamer.errors import InputError
from streamer.server.settings import Settings


def is_loopback(host: str) -> bool:
    """Whether every address that a server would listen on for `host` is this machine's own."""
    try:
        found = socket.getaddrinfo(host, None, flags=socket.AI_PASSIVE)
    except OSError, UnicodeError:
        raise InputError("bad_setting", f"host: {host!r} is neither an address nor a known name") from None
    return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in found)


class Access:
    def __init__(self, settings: Settings, token: str | None) -> None:
        self._token = token
        self._origins = settings.origins
        # Elsewhere the token keeps out a page that points its own name at this machine.
        self._hosts = (
            {"localhost", settings.host, *map(str.lower, settings.hosts)} if is_loopback(settings.host) else None
        )

    def check_page(self, host: str | None, origin: str | None) -> None:
        """Raises `InputError` for a request that another site's page made. Browsers always send these headers."""
        if host and self._hosts is not None and not self._is_own(host):
            raise InputError("forbidden", "this host name is not the server's; list it in the setting `hosts`")
        if origin is None or origin.lower() in self._origins:
            return
        if not host or origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            raise InputError("forbidden", "pages of this origin are refused; list it in the setting `origins`")

    def check_token(self, authorization: str | None, in_query: str | None) -> None:
        if self._token is None:
            return
        scheme, _, in_header = (authorization or "").partition(" ")
        given = in_header.strip() if scheme.lower() == "bearer" else in_query or ""
        if not hmac.compare_digest(given.encode(errors="replace"), self._token.encode()):
            raise InputError("unauthorized", "this needs the server's token: ?token=... or Authorization: Bearer ...")

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in (self._hosts or ()) or ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False
