"""The named streams. Every transport starts, ends and listens to streams through this, on the event loop."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import cv2

from streamer.errors import InputError, validating
from streamer.models import Models
from streamer.server.metrics import Metrics
from streamer.server.settings import Settings
from streamer.server.stream_options import StreamOptions, check_name
from streamer.server.streams.audience import EVERY, NEWEST, Audience, Listener
from streamer.server.streams.capacity import Capacity
from streamer.server.streams.clock import Clock
from streamer.server.streams.outgoing import Deliver, Message
from streamer.server.streams.player import Player
from streamer.server.streams.stream import Stream
from streamer.server.streams.threads import Threads

REMEMBERED_EPOCHS = 4096

log = logging.getLogger(__name__)


class Hub:
    def __init__(self, settings: Settings, models: Models, clock: Clock | None = None) -> None:
        self.settings = settings
        self.models = models
        self.clock = clock or Clock()
        self.metrics = Metrics()
        self.audience = Audience()
        self.threads = Threads(settings.threads or cv2.getNumberOfCPUs())
        self.streams: dict[str, Stream] = {}
        self.cameras: dict[str, str] = {}  # the names kept for the server's own cameras, and why each was last down
        self._capacity = Capacity(settings.limits)
        self._on_replaced: dict[str, Callable[[], None]] = {}
        self._past_epochs: dict[str, int] = {}  # the oldest first
        self.metrics.streams.set_function(lambda: len(self.streams))
        self.metrics.watchers.set_function(self.audience.count)
        self.metrics.observers.set_function(lambda: self._capacity.observers)

    @property
    def image_bytes(self) -> int:
        """Of all the frames that are not answered yet."""
        return sum(stream.image_bytes for stream in self.streams.values())

    def options(self, asked: Mapping[str, Any]) -> StreamOptions:
        """What a client asked for, over the server's defaults. Raises `InputError`."""
        with validating("bad_option"):
            options = StreamOptions.model_validate({**self.settings.stream, **asked})
        self.models.check(options)
        return options

    def produce(
        self,
        name: str,
        options: StreamOptions,
        deliver: Deliver,
        on_replaced: Callable[[], None] = lambda: None,
        is_camera: bool = False,
    ) -> Stream:
        """Starts a stream, in the place of any of that name. Pass it to `end` when done.

        `deliver` gets the replies and the unasked gaze. Raises `InputError`, having replaced nothing, past a limit or
        for a camera's name.
        """
        if name in self.cameras and not is_camera:
            raise InputError("reserved", f"{name} is one of the server's own cameras; watch it, or choose another name")
        old = self.streams.get(check_name(name))
        last_epoch = self._past_epochs.get(name, -1) if old is None or old.epoch is None else old.epoch
        player = Player(name, options, last_epoch + 1, self.models, self.threads, self._capacity, self.clock)
        self._capacity.admit(player, options.observers, replacing=old and old.player)
        if old:
            tell_old_producer = self._on_replaced[name]
            self.end(old)
            tell_old_producer()
        self.streams[name] = Stream(
            player,
            deliver,
            audience=self.audience,
            threads=self.threads,
            models=self.models,
            metrics=self.metrics,
            clock=self.clock,
        )
        self._on_replaced[name] = on_replaced
        self.audience.publish(self.status(name))
        log.debug("stream %s started", name)
        return self.streams[name]

    def reserve(self, name: str, cause: str) -> None:
        """Keeps a name for one of the server's own cameras. Its watchers are told `cause` while it has no stream."""
        if cause != self.cameras.get(name):
            self.cameras[name] = cause
            if name not in self.streams:
                self.audience.publish(self.status(name))

    def end(self, stream: Stream) -> None:
        """Drops whatever the stream has not answered yet. Does nothing if it has ended already."""
        if stream.closed:
            return
        name = stream.name
        stream.close()
        del self.streams[name], self._on_replaced[name]
        self._capacity.release(stream.player)
        self.audience.publish(self.status(name))
        self.audience.set_playing(name, False)
        if stream.epoch is not None:
            self._remember_epoch(name, stream.epoch)
        if self.audience.newest and self.audience.count(NEWEST):
            self.streams[self.audience.newest].welcome()
        log.debug("stream %s ended", name)

    @contextmanager
    def listen(self, name: str, listener: Listener) -> Iterator[None]:
        """Delivers the messages of a named stream, of `EVERY` one or of the `NEWEST`, but for errors and drops.

        Raises `InputError` for a wrong name, or past the limit on watchers.
        """
        if name not in (EVERY, NEWEST):
            limit = self.settings.limits.watchers
            if self.audience.count() >= limit:
                raise InputError("full", f"the server has its limit of {limit} watchers (limits.watchers)")
            check_name(name)
        self.audience.add(name, listener)
        for stream in self.streams.values():
            if name in (stream.name, EVERY, NEWEST):
                stream.welcome()
        try:
            yield
        finally:
            self.audience.remove(name, listener)

    def status(self, name: str) -> Message:
        """Whether a stream has a producer, and with what options."""
        options = self.streams[name].options.model_dump() if name in self.streams else None
        fields = {"type": "stream", "name": name, "running": options is not None, "options": options}
        if options is None and name in self.cameras:
            fields["cause"] = self.cameras[name]
        return Message(fields, name)

    def summaries(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "category": stream.options.category,
                "observers": stream.options.observers,
                "clock": stream.options.clock,
                "width": stream.player.shown and stream.player.shown.frame.width,
                "height": stream.player.shown and stream.player.shown.frame.height,
                "watchers": self.audience.count(name),
            }
            for name, stream in self.streams.items()
        ]

    def close(self) -> None:
        for stream in list(self.streams.values()):
            self.end(stream)
        self.threads.close()

    def _remember_epoch(self, name: str, epoch: int) -> None:
        self._past_epochs.pop(name, None)
        self._past_epochs[name] = epoch
        if len(self._past_epochs) > REMEMBERED_EPOCHS:
            del self._past_epochs[next(iter(self._past_epochs))]
