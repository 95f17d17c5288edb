"""Where a stream is, from whatever form of the server's address a user has at hand."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from gaze_client.messages import GazeError, plain

DEFAULT_URL = "ws://127.0.0.1:8765"
SCHEMES = {"ws": "ws", "wss": "wss", "http": "ws", "https": "wss"}
STREAMS = "/v1/streams/"


@dataclass(frozen=True)
class Address:
    server: str  # holds no token, so it may be shown
    name: str
    options: dict[str, Any]
    is_local: bool
    token: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str, name: str | None, token: str | None, unnamed: Callable[[], str]) -> Address:
        """Takes `HOST:PORT`, the server's or its page's URL, or a stream's own URL with its options.

        `unnamed` gives the stream's name if neither `name` nor the URL does. Raises `GazeError` for a bad URL.
        """
        try:
            parts = urlsplit(url.strip() if "://" in url else f"ws://{url.strip()}")
            if parts.scheme not in SCHEMES or not parts.hostname or parts.port == 0 or "@" in parts.netloc:
                raise ValueError
        except ValueError:
            raise GazeError("bad_url", f"a server's address looks like {DEFAULT_URL}") from None
        prefix, _, named = parts.path.partition(STREAMS)
        options: dict[str, Any] = dict(parse_qsl(parts.query))
        in_url = options.pop("token", None) or dict(parse_qsl(parts.fragment)).get("token")
        return cls(
            f"{SCHEMES[parts.scheme]}://{parts.netloc}{prefix.rstrip('/')}",
            name or unquote(named.removesuffix("/watch")) or unnamed(),
            options,
            parts.hostname in ("localhost", "127.0.0.1", "::1"),
            (token or in_url or os.environ.get("GAZE_STREAMER_TOKEN") or "").strip() or None,
        )

    def url(self, suffix: str, options: Mapping[str, Any]) -> str:
        wanted = self.options | dict(options)
        query = {name: _in_query(name, value) for name, value in wanted.items() if value is not None}
        query["format"] = "msgpack"
        return f"{self.server}{STREAMS}{quote(self.name, safe='')}{suffix}?{urlencode(query)}"


def _in_query(option: str, value: Any) -> str:
    """An option's value as a URL's query gives it."""
    if option == "regions" and not isinstance(value, str):
        return json.dumps(value, separators=(",", ":"), default=plain) if value else ""
    if isinstance(value, Mapping):
        return ",".join(f"{name}:{weight}" for name, weight in value.items())
    value = value.tolist() if hasattr(value, "tolist") else value
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
