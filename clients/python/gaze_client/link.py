"""A connection to one stream, which reconnects by itself and queues the gaze that it receives."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import math
import random
import secrets
import time
from collections import deque
from collections.abc import Callable
from ssl import SSLContext
from typing import TYPE_CHECKING, Any

import msgpack
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from gaze_client.address import DEFAULT_URL, Address
from gaze_client.messages import Fields, Gaze, GazeError, gaze_from

if TYPE_CHECKING:
    from typing import Self  # new in Python 3.11

REPLACED = 4000  # the close code when another producer has taken the stream
RETRY_S = (0.1, 0.5)  # drawn from this range, so that clients do not all come back at once
MAX_UNREAD = 1024

log = logging.getLogger("gaze_client")


class Link:
    """The base of `Producer` and `Watcher`. `async with` connects, and `async for` gives each `Gaze`."""

    _path_suffix = ""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        name: str | None = None,
        *,
        token: str | None = None,
        ssl: SSLContext | None = None,
        patience_s: float = math.inf,
        **options: Any,
    ) -> None:
        """Checks the address, and raises `GazeError` if it is not one. Nothing connects until `async with`.

        url: The server's address, its page's URL, or a stream's own URL with options in its query.
        name: The stream's name, of 1 to 64 letters, digits, `-` and `_`. A producer makes one up if it has none.
        token: The server's token. It defaults to the URL's, and then to the variable GAZE_STREAMER_TOKEN.
        ssl: For a `wss://` server whose certificate the system does not trust.
        patience_s: How long to keep reconnecting after the connection is lost. A first try that fails raises at once.
        options: A producer's stream options (docs/settings.md), or a watcher's `maps` and `preview`.
        """
        self._address = Address.parse(url, name, token, self._unnamed)
        self.name = self._address.name
        self.hello: Fields = {}
        self.options: Fields | None = None  # the stream's, as resolved; None while a watched stream has no producer
        self._asked = options
        self._ssl = ssl
        self._patience_s = patience_s
        self._socket: ClientConnection | None = None
        self._reader: asyncio.Task[None] | None = None
        self._ended: GazeError | None = GazeError("closed", "not connected; use the client in a `with` block")
        self._unread: deque[Gaze | GazeError] = deque()
        self._missed = 0
        self._epoch = -1
        self._servers_epoch: int | None = None
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        await self._connect()
        self._ended = None
        self._reader = asyncio.create_task(self._read_for_ever())
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._reader:
            self._reader.cancel()
            await asyncio.wait([self._reader])
        if self._socket:
            await self._socket.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Gaze:
        """The next gaze. Raises `GazeError` if the stream is lost, or if a frame was refused; then it can go on."""
        try:
            await self._until(lambda: bool(self._unread), even_if_ended=True)
        except GazeError as error:
            if error.code == "closed":
                raise StopAsyncIteration from None
            raise
        item = self._unread.popleft()
        if isinstance(item, GazeError):
            raise item
        item.missed += self._missed
        self._missed = 0
        return item

    def _unnamed(self) -> str:
        return secrets.token_hex(6)

    async def _until(self, condition: Callable[[], bool], even_if_ended: bool = False) -> None:
        while not (condition() and (even_if_ended or not self._ended)):
            if self._ended:
                raise self._ended
            self._changed.clear()
            await self._changed.wait()

    async def _connect(self) -> None:
        address = self._address
        tls: Fields = {"ssl": self._ssl} if self._ssl else {}
        try:
            socket = await connect(
                address.url(self._path_suffix, self._asked),
                additional_headers={"Authorization": f"Bearer {address.token}"} if address.token else None,
                proxy=None if address.is_local else True,
                compression=None,
                max_size=None,
                ping_interval=10,
                close_timeout=2,
                **tls,
            )
            first = msgpack.unpackb(await socket.recv(decode=False))
        except InvalidStatus as refusal:
            status = refusal.response.status_code
            cause = bytes(refusal.response.body or b"").decode(errors="replace")
            code = {401: "unauthorized", 403: "forbidden", 404: "not_found"}.get(status, "unreachable")
            raise GazeError(code, f"{address.server} answered {status}: {' '.join(cause[:200].split())}") from None
        except (OSError, asyncio.TimeoutError, WebSocketException, ValueError) as error:
            cause = str(error) or "timed out"
            advice = "is `gaze-streamer serve` running there?"
            raise GazeError("unreachable", f"cannot reach {address.server} ({cause}); {advice}") from None
        if first["type"] == "error":
            await socket.close()
            raise GazeError(first["code"], first["message"])
        self._socket = socket
        self.hello = first
        self._servers_epoch = None
        self._take(first)

    async def _read_for_ever(self) -> None:
        ended = GazeError("closed", "the connection was closed")
        try:
            while self._socket:
                socket = self._socket
                with contextlib.suppress(ConnectionClosed):
                    while True:
                        self._take(msgpack.unpackb(await socket.recv(decode=False)))
                        self._changed.set()
                self._socket = None
                if socket.close_code == REPLACED:
                    raise GazeError("replaced", f"another producer took the stream {self.name}")
                self._lost()
                await self._reconnect()
                self._changed.set()
        except GazeError as error:
            ended = error
        finally:
            self._ended = ended
            self._changed.set()

    async def _reconnect(self) -> None:
        log.warning("lost the link to %s; reconnecting", self._address.server)
        give_up_s = time.monotonic() + self._patience_s
        while True:
            await asyncio.sleep(random.uniform(*RETRY_S))
            try:
                return await self._connect()
            except GazeError as error:
                if error.code not in ("unreachable", "full") or time.monotonic() > give_up_s:
                    raise

    def _take(self, fields: Fields) -> None:
        if fields["type"] == "gaze":
            # A server that was restarted may repeat an epoch, so the client keeps a count of its own.
            if fields["epoch"] != self._servers_epoch:
                self._servers_epoch = fields["epoch"]
                self._epoch = max(self._epoch + 1, fields["epoch"])
            self._keep(gaze_from(fields, self._epoch))
        elif fields["type"] == "missed":
            self._missed += fields["fixations"]
        elif fields["type"] in ("options", "stream"):
            self.options = fields["options"]

    def _keep(self, item: Gaze | GazeError) -> None:
        self._unread.append(item)
        if len(self._unread) > MAX_UNREAD:
            oldest = self._unread.popleft()
            if isinstance(oldest, Gaze):
                self._missed += len(oldest.fixations)

    def _lost(self) -> None:
        self.options = None


class Watcher(Link):
    """Receives the gaze of the stream `name`, whoever produces it. It may connect before the stream starts.

    With `maps=True` each new saliency map comes too, and with `preview=True` small pictures of the frames.
    """

    _path_suffix = "/watch"
    preview: bytes | None = None  # with preview=True: a small JPEG of a recent frame

    def _unnamed(self) -> str:
        raise GazeError("bad_url", "a watcher needs the name of the stream to watch")

    def _take(self, fields: Fields) -> None:
        super()._take(fields)
        if fields["type"] == "preview":
            self.preview = fields["image"]
