"""Which of several workers a stream belongs to.

The proxy's routing is the one rule, and no worker holds a copy of it: a worker asks for a name's owner through the
proxy, and owns the name if the question comes back to itself.
"""

import asyncio
import functools
import http.client
import logging
import secrets
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from streamer.errors import InputError
from streamer.server.settings import Settings

ROSTER_EVERY_S = 0.25
RECHECK_EVERY_S = 10  # for a change that leaves the roster looking the same
PATIENCE_S = 2
QUESTIONS_AT_ONCE = 8

log = logging.getLogger(__name__)

type Verdict = Callable[[bool], None]


class Ownership:
    """With no `proxy` setting, this worker owns every name."""

    def __init__(self, settings: Settings) -> None:
        if settings.proxy and not settings.token:
            raise InputError("bad_setting", "workers behind a proxy need one shared token; set GAZE_STREAMER_TOKEN")
        self.id = secrets.token_hex(8).encode()  # what this worker answers at /v1/streams/NAME/owner
        self._proxy = settings.proxy
        self._token = settings.token
        self._claims: dict[str, list[Verdict]] = {}
        self._unsure: set[str] = set()
        self._claimed = asyncio.Event()
        self._fault = ""

    @contextmanager
    def claim(self, name: str, verdict: Verdict) -> Iterator[None]:
        """Calls `verdict(owned)` as soon as that is known, and again whenever it may have changed."""
        self._claims.setdefault(name, []).append(verdict)
        try:
            if self._proxy:
                self._unsure.add(name)
                self._claimed.set()
            else:
                verdict(True)
            yield
        finally:
            self._claims[name].remove(verdict)
            if not self._claims[name]:
                del self._claims[name]
                self._unsure.discard(name)

    async def follow_proxy(self) -> None:
        """Runs until cancelled. While the proxy does not answer, the last verdicts stand."""
        roster = None
        recheck_s = 0.0
        with ThreadPoolExecutor(QUESTIONS_AT_ONCE, "ownership") as threads:
            while True:
                self._claimed.clear()
                found = await self._get(threads, "/v1/workers")
                if found:
                    if found != roster or time.monotonic() > recheck_s:
                        roster = found
                        recheck_s = time.monotonic() + RECHECK_EVERY_S
                        self._unsure = set(self._claims)
                    names = self._unsure
                    self._unsure = set()
                    await asyncio.gather(*(self._settle(threads, name) for name in names))
                with suppress(TimeoutError):
                    async with asyncio.timeout(ROSTER_EVERY_S if self._claims else None):
                        await self._claimed.wait()

    async def _settle(self, threads: ThreadPoolExecutor, name: str) -> None:
        owner = await self._get(threads, f"/v1/streams/{name}/owner")
        if owner:
            self._fault = ""
            for verdict in list(self._claims.get(name, ())):
                verdict(owner == self.id)
        elif name in self._claims:
            self._unsure.add(name)

    async def _get(self, threads: ThreadPoolExecutor, path: str) -> bytes | None:
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, self._fetch, path)
        except (OSError, http.client.HTTPException) as error:
            if self._claims and str(error) != self._fault:
                self._fault = str(error)
                log.warning("the proxy did not say who owns a stream (%s); asking again", error)
            return None

    def _fetch(self, path: str) -> bytes:
        assert self._token
        request = urllib.request.Request(str(self._proxy).rstrip("/") + path)
        request.add_unredirected_header("Authorization", f"Bearer {self._token.get_secret_value()}")
        with _direct().open(request, timeout=PATIENCE_S) as response:
            return bytes(response.read(1024))


@functools.cache
def _direct() -> urllib.request.OpenerDirector:
    """Ignores `http_proxy`, which would be shown the token."""
    return urllib.request.build_opener(urllib.request.ProxyHandler({}))
