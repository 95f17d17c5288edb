"""A client that sends frames: passes its messages to its stream, as fast as the stream and the client can take it."""

import asyncio
import time

from streamer.server.stream_options import StreamOptions
from streamer.server.streams.hub import Hub
from streamer.server.streams.outgoing import Form, Message
from streamer.server.websocket.connection import Connection
from streamer.server.websocket.hello import hello
from streamer.server.websocket.sender import Sender

REPLACED = 4000  # a close code
# So that a flood costs others little, a client rests after a message that was refused or overtook a frame. It also
# rests after one that was slow to parse, which leaves it a third of the event loop at most.
REST_S = 0.002
REST_PER_PARSE_TIME = 2


class Producer:
    def __init__(self, hub: Hub, connection: Connection, name: str, options: StreamOptions) -> None:
        """Starts the stream. Raises `InputError` if the server has no room for it."""
        self._hub = hub
        self._connection = connection
        self._sender = Sender(connection, Form(options.format, options.maps), hub.metrics)
        self._loop = asyncio.get_running_loop()
        self._done: asyncio.Future[None] = self._loop.create_future()
        self._resting = False
        self._stream = hub.produce(name, options, self._deliver, self._on_replaced)

    async def run(self) -> None:
        """Returns when the stream has ended."""
        stream = self._stream
        try:
            self._sender.send(hello(self._hub, stream.name, stream.options, stream.player.gap_limit_ms))
            self._connection.on_change = self._pass_on
            self._pass_on()
            await self._done
        finally:
            self._hub.end(stream)

    def _pass_on(self) -> None:
        connection = self._connection
        stream = self._stream
        if self._done.done():
            return
        self._sender.catch_up()
        if connection.closed.done() and not self._is_still_wanted():
            self._done.set_result(None)
            return
        while connection.has_unread and connection.keeping_up and stream.has_room and not self._resting:
            cpu_s = time.thread_time()
            useful = stream.receive(connection.take(), stream.options.format)
            parse_s = time.thread_time() - cpu_s
            if not useful or parse_s > REST_S:
                self._resting = True
                self._loop.call_later(max(REST_S, REST_PER_PARSE_TIME * parse_s), self._end_rest)

    def _is_still_wanted(self) -> bool:
        """Whether others listen for the rest of what a client sent before it left properly."""
        has_work = self._connection.has_unread or self._stream.unanswered > 0
        has_listeners = bool(self._hub.audience.subscriptions(self._stream.name).listeners)
        return has_work and has_listeners and self._connection.said_goodbye

    def _end_rest(self) -> None:
        self._resting = False
        self._pass_on()

    def _deliver(self, message: Message) -> None:
        if not message.asked:
            self._sender.offer(message)
            return
        if message.type == "options":
            self._sender.form = self._sender.form._replace(maps=message.fields["options"]["maps"])
        self._sender.send(message)
        if self._connection.has_unread or self._connection.closed.done():
            self._loop.call_soon(self._pass_on)

    def _on_replaced(self) -> None:
        self._connection.dismiss(REPLACED, "another producer took this stream; do not reconnect")
        if not self._done.done():
            self._done.set_result(None)
