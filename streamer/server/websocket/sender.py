"""Sends messages to one client, and holds little for one that does not read."""

from streamer.server.metrics import Metrics
from streamer.server.streams.outgoing import Form, Message
from streamer.server.websocket.connection import Connection, framed


class Sender:
    def __init__(self, connection: Connection, form: Form, metrics: Metrics) -> None:
        self.form = form
        self._connection = connection
        self._metrics = metrics
        self._missed_messages = 0
        self._missed_fixations = 0
        self._missed_news: dict[str, Message] = {}  # the last `stream` and `options`, in their order

    def send(self, message: Message) -> None:
        """Sends it, however far behind the client is."""
        frame = message.framed.get(self.form)
        if frame is None:
            frame = framed(message.packed(self.form), self.form.format == "json")
            message.framed[self.form] = frame
        self._connection.write(frame)

    def offer(self, message: Message) -> None:
        """Sends it or, if the client is behind, counts it as missed."""
        if self._connection.keeping_up:
            self.send(message)
            return
        self._metrics.missed.inc()
        self._missed_messages += 1
        self._missed_fixations += message.fixation_count
        if message.type in ("stream", "options"):
            self._missed_news.pop(message.type, None)
            self._missed_news[message.type] = message

    def catch_up(self) -> None:
        """Tells a client that is no longer behind what it missed."""
        if self._missed_messages and self._connection.keeping_up:
            missed = Message({"type": "missed", "messages": self._missed_messages, "fixations": self._missed_fixations})
            for message in (missed, *self._missed_news.values()):
                self.send(message)
            self._missed_messages = 0
            self._missed_fixations = 0
            self._missed_news.clear()
