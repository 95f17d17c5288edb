"""Who listens to which stream."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from streamer.server.streams.outgoing import Deliver, Form, Message

# In place of a stream's name.
EVERY = "*"
NEWEST = "^"  # of the streams that have had a frame, the one that had its first last

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Listener:
    """Anything that takes a stream's messages."""

    deliver: Deliver
    # A client's form, which is packed off the loop. An outlet has none: it reads `Message.gaze`, and gets `slice`s too.
    form: Form | None = None
    preview: bool = False  # wants small pictures of the frames
    tick: bool = False  # wants gaze from a live stream at a steady rate, to pace samples by
    is_behind: Callable[[str], bool] | None = None  # while true of a stream with clock=frames, that stream waits

    def wants(self, kind: str) -> bool:
        if kind == "preview":
            return self.preview
        return kind != "slice" or self.form is None


class Subscriptions(NamedTuple):
    """What all of a stream's listeners want between them."""

    listeners: tuple[Listener, ...]
    forms: frozenset[Form]
    preview: bool
    tick: bool
    brakes: tuple[Callable[[str], bool], ...]  # each `Listener.is_behind`


class Audience:
    """Lives on the event loop."""

    def __init__(self) -> None:
        self._listeners: dict[str, list[Listener]] = {}
        # Cached for the streams that have had a frame, until a listener comes or goes.
        self._subscriptions: dict[str, Subscriptions] = {}
        self._playing: list[str] = []  # those streams, the newest last

    @property
    def newest(self) -> str | None:
        return self._playing[-1] if self._playing else None

    def count(self, name: str | None = None) -> int:
        """How many listen to this stream by name, or to any stream by name."""
        names = self._listeners.keys() - {EVERY, NEWEST} if name is None else [name]
        return sum(len(self._listeners.get(each, ())) for each in names)

    def add(self, name: str, listener: Listener) -> None:
        self._listeners.setdefault(name, []).append(listener)
        self._subscriptions.clear()

    def remove(self, name: str, listener: Listener) -> None:
        self._listeners[name].remove(listener)
        if not self._listeners[name]:
            del self._listeners[name]
        self._subscriptions.clear()

    def set_playing(self, name: str, playing: bool) -> None:
        """A stream plays from its first frame to its end."""
        if playing:
            self._playing.append(name)
        elif name in self._playing:
            self._playing.remove(name)
        self._subscriptions.clear()

    def subscriptions(self, name: str) -> Subscriptions:
        if name in self._subscriptions:
            return self._subscriptions[name]
        keys = (name, EVERY, NEWEST) if name == self.newest else (name, EVERY)
        listeners = tuple(listener for key in keys for listener in self._listeners.get(key, ()))
        subscriptions = Subscriptions(
            listeners,
            forms=frozenset(each.form for each in listeners if each.form),
            preview=any(each.preview for each in listeners),
            tick=any(each.tick for each in listeners),
            brakes=tuple(each.is_behind for each in listeners if each.is_behind),
        )
        if name in self._playing:
            self._subscriptions[name] = subscriptions
        return subscriptions

    def publish(self, message: Message) -> None:
        kind = message.type
        for listener in self.subscriptions(message.stream).listeners:
            try:
                if listener.wants(kind):
                    listener.deliver(message)
            except Exception:  # one outlet's fault must not cost the others their gaze
                log.exception("a listener of stream %s failed", message.stream)
