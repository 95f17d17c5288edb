"""One client's socket. The Sans-I/O layer of `websockets` speaks the protocol; this adds flow control and timers."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from typing import cast

from websockets.frames import CloseCode, Frame, Opcode
from websockets.http11 import Request, Response
from websockets.protocol import State
from websockets.server import ServerProtocol

from streamer.server.settings import Limits
from streamer.server.streams.incoming import LARGE_BYTES
from streamer.server.websocket.budget import ReadBudget

WRITE_BUFFER_BYTES = 128 * 1024
OPEN_WITHIN_S = 10
CLOSE_WITHIN_S = 2
PING_EVERY_S = 20
MAX_PINGS_A_SECOND = 100
MAX_FRAGMENTS = 2**15
# So many small messages are read ahead of their stream, so that a ping or a goodbye behind them is seen in time.
MAX_UNREAD = 4096
ASK_BUDGET_EVERY_S = 0.005

# The library's own log quotes request lines and messages, which hold the token and frames.
_SILENT = logging.Logger("websockets", logging.CRITICAL + 1)
_FRAMER = ServerProtocol(state=State.OPEN, logger=_SILENT)


def framed(payload: bytes, as_text: bool) -> bytes:
    """For `Connection.write`. A server's frames are not masked, so all of a stream's watchers can share one copy."""
    (_FRAMER.send_text if as_text else _FRAMER.send_binary)(payload)
    return _FRAMER.data_to_send()[0]


class Connection(asyncio.Protocol):
    """Calls `on_request` with the HTTP request, and then `on_change` whenever there may be something to do.

    That is when a message has come, when the client has caught up with its reading, and when the socket has closed.
    """

    def __init__(
        self,
        on_request: Callable[[Connection, Request], None],
        connections: set[Connection],
        limits: Limits,
        budget: ReadBudget,
    ) -> None:
        """It is in `connections` for as long as its socket is open."""
        self.on_change: Callable[[], None] = lambda: None
        self.keeping_up = True  # the client reads what it is sent
        self.said_goodbye = False  # the client began a proper close
        self._loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[None] = self._loop.create_future()
        self._on_request = on_request
        self._connections = connections
        self._stall_s = limits.stall_s
        self._budget = budget
        self._protocol = ServerProtocol(max_size=limits.message_bytes, logger=_SILENT)
        self._fragments: list[Frame] = []
        self._arrived_bytes = 0  # of the message that is on its way
        self._unread: deque[bytes | str] = deque()
        self._unread_bytes = 0
        self._reading = True
        self._answering = False  # the HTTP request has come, and has no response yet
        self._heard = True  # the client has shown that it is alive since the last ping
        self._pinged_s: deque[float] = deque(maxlen=MAX_PINGS_A_SECOND)
        self._timers: dict[str, asyncio.TimerHandle] = {}

    @property
    def is_open(self) -> bool:
        return self._protocol.state is State.OPEN and not self._transport.is_closing()

    @property
    def has_unread(self) -> bool:
        return bool(self._unread)

    def respond(self, request: Request, response: Response | None) -> None:
        """Sends the response and closes or, with None, opens the websocket if the request is fit for one."""
        if self.closed.done() or self._protocol.close_expected():
            return
        self._answering = False
        self._protocol.send_response(response or self._protocol.accept(request))
        self._flush()
        if self.is_open:
            self._set_timer("deadline", None)
            self._set_timer("ping", PING_EVERY_S, self._ping)
        self._update_reading()

    def take(self) -> bytes | str:
        """The oldest unread message."""
        message = self._unread.popleft()
        self._count_unread(-len(message))
        if not self._reading:
            self._update_reading()
        return message

    def write(self, frame: bytes) -> None:
        """Never waits, however far behind the client is."""
        if self.is_open:
            self._transport.write(frame)

    def dismiss(self, code: int, reason: str) -> None:
        """Closes soon, even over a dead link, and drops the unread messages."""
        self.drop_unread()
        if self.is_open:
            self._protocol.send_close(code, reason.encode(errors="replace")[:120].decode(errors="ignore"))
            self._flush()
            self._set_timer("deadline", CLOSE_WITHIN_S, self.abort)
            self._update_reading()  # the client's goodbye comes behind whatever it was still sending
        elif self._protocol.state is State.CONNECTING:  # browsers open sockets that they never use
            self.abort()

    def drop_unread(self) -> None:
        self._unread.clear()
        self._count_unread(-self._unread_bytes)

    def abort(self) -> None:
        self._transport.abort()

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self)
        self._transport.set_write_buffer_limits(WRITE_BUFFER_BYTES)
        self._set_timer("deadline", OPEN_WITHIN_S, self.abort)

    def data_received(self, data: bytes) -> None:
        self._heard = True
        self._arrived_bytes += len(data)
        was_open = self._protocol.state is State.OPEN
        self._protocol.receive_data(data)
        for event in self._protocol.events_received():
            if isinstance(event, Request):
                self._answering = True
                self._on_request(self, event)
            elif isinstance(event, Frame) and was_open:
                self._take_frame(event)
        self._flush()
        if self._unread:
            self.on_change()
        self._update_reading()

    def eof_received(self) -> None:
        """The transport now closes once all is written, which a client that does not read could put off for ever."""
        self._set_timer("deadline", self._stall_s, self.abort)

    def pause_writing(self) -> None:
        self.keeping_up = False
        self._watch_for_stall(None)

    def resume_writing(self) -> None:
        self.keeping_up = True
        self._heard = True
        self._set_timer("stall", None)
        self.on_change()

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in self._timers.values():
            timer.cancel()
        self._connections.discard(self)
        self._protocol.receive_eof()
        self._fragments.clear()
        self._budget.forget(self)
        self.keeping_up = True
        self.closed.set_result(None)
        self.on_change()

    def _take_frame(self, frame: Frame) -> None:
        if frame.opcode is Opcode.CLOSE:
            self.said_goodbye = True
        elif frame.opcode in (Opcode.PING, Opcode.PONG):
            # The library answers every ping, however many there are and whether or not the client reads.
            self._pinged_s.append(self._loop.time())
            if len(self._pinged_s) == MAX_PINGS_A_SECOND and self._pinged_s[-1] - self._pinged_s[0] < 1:
                self.abort()
            if not self._fragments:
                self._end_of_message()
        elif len(self._fragments) >= MAX_FRAGMENTS:
            self._protocol.fail(CloseCode.MESSAGE_TOO_BIG, f"a message may have {MAX_FRAGMENTS} fragments at most")
        else:
            self._fragments.append(frame)
            if frame.fin:
                self._keep_message()

    def _keep_message(self) -> None:
        data = b"".join([fragment.data for fragment in self._fragments])
        is_text = self._fragments[0].opcode is Opcode.TEXT
        self._fragments[-1].data = b""  # the parser holds on to its last frame
        self._fragments.clear()
        self._end_of_message()
        try:
            self._unread.append(data.decode() if is_text else data)
        except UnicodeDecodeError:
            self._protocol.fail(CloseCode.INVALID_DATA, "a text message must be UTF-8")
        else:
            self._count_unread(len(self._unread[-1]))

    def _end_of_message(self) -> None:
        self._arrived_bytes = 0
        self._budget.forget(self)

    def _count_unread(self, added_bytes: int) -> None:
        self._unread_bytes += added_bytes
        self._budget.unread_bytes += added_bytes

    def _flush(self) -> None:
        """Sends what the protocol itself has to say: the response, pings, pongs and the close."""
        for data in self._protocol.data_to_send():
            if self._transport.is_closing():
                return
            if data:
                self._transport.write(data)
                continue
            # An empty write marks the end. A full close, with data unread, could cost the client the last message.
            is_http = self._protocol.state is State.CONNECTING
            self._set_timer("deadline", self._stall_s if is_http else CLOSE_WITHIN_S, self.abort)
            if self._transport.can_write_eof():
                self._transport.write_eof()
            else:
                self._transport.close()

    def _update_reading(self) -> None:
        if self._transport.is_closing():
            return
        if self._protocol.state is not State.OPEN:
            wanted = not self._answering
        elif len(self._unread) >= MAX_UNREAD or self._unread_bytes >= LARGE_BYTES:
            wanted = False
        else:
            wanted = self._budget.allows(self, self._arrived_bytes)
            if not wanted:
                self._set_timer("budget", ASK_BUDGET_EVERY_S, self._update_reading)
        if wanted != self._reading:
            self._reading = wanted
            self._heard = True
            (self._transport.resume_reading if wanted else self._transport.pause_reading)()

    def _ping(self) -> None:
        """Any data counts as the answer. A client that the server is not reading, or that is behind, need give none."""
        if not self.is_open:
            return
        if self._heard or not self._reading or not self.keeping_up:
            self._heard = False
            self._protocol.send_ping(b"")
            self._set_timer("ping", PING_EVERY_S, self._ping)
        else:
            self._protocol.fail(CloseCode.INTERNAL_ERROR, "keepalive ping timeout")
        self._flush()

    def _watch_for_stall(self, unsent_before: int | None) -> None:
        unsent = self._transport.get_write_buffer_size()
        if unsent_before is not None and unsent >= unsent_before:
            self.abort()
        else:
            self._set_timer("stall", self._stall_s, lambda: self._watch_for_stall(unsent))

    def _set_timer(self, name: str, delay_s: float | None, callback: Callable[[], None] = lambda: None) -> None:
        """Replaces the timer of that name. A delay of None only cancels it."""
        if name in self._timers:
            self._timers.pop(name).cancel()
        if delay_s is not None:
            self._timers[name] = self._loop.call_later(delay_s, callback)
