"""Turns what clients publish into streams. MQTT has no connection to end one by, so a silent one expires."""

import asyncio
import codecs
import functools
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import pydantic_core

from streamer.errors import InputError
from streamer.server.mqtt.outbox import Outbox
from streamer.server.ownership import Ownership
from streamer.server.stream_options import check_name
from streamer.server.streams.hub import Hub
from streamer.server.streams.incoming import LARGE_BYTES, FrameRequest, id_of, parse, unpack_json, unpack_msgpack
from streamer.server.streams.outgoing import Message, error_message
from streamer.server.streams.stream import Stream

MAX_NAMES = 4096
MAX_OPTIONS_BYTES = 16384
MAX_UNDECIDED = 32  # messages that wait to hear whose they are
RESTARTING_OPTIONS = {"seed", "start", "clock", "format"}


class Publisher:
    """A name that was published to lately."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.owned: bool | None = None  # by this worker; None until that is known
        self.stream: Stream | None = None
        self.accepted = False  # the stream has taken a message without an error
        self.heard_s = 0.0
        self.claim = ExitStack()

    @property
    def running(self) -> Stream | None:
        return self.stream if self.stream and not self.stream.closed else None


class Publishers:
    """Lives on the event loop."""

    def __init__(self, hub: Hub, ownership: Ownership, outbox: Outbox) -> None:
        self._hub = hub
        self._ownership = ownership
        self._outbox = outbox
        self._closed = False
        self._publishers: dict[str, Publisher] = {}
        self._options: dict[str, dict[str, Any]] = {}  # of other workers' names too, which may come here
        self._undecided: deque[tuple[Publisher, Callable[[], None]]] = deque(maxlen=MAX_UNDECIDED)

    def take(self, topic: str, payload: bytes, retained: bool) -> None:
        """`topic` is below the prefix. `retained` marks what the broker kept from before this worker subscribed."""
        name, *kind = topic.split("/")
        if self._closed or name == "status" or (kind != ["options"] and (retained or not payload)):
            return
        try:
            publisher = self._publisher(name)
        except InputError as error:
            self._refuse(name, error)
            return
        if kind == ["options"]:
            act = self._keep_options(publisher, payload)
        else:
            act = functools.partial(self._feed, publisher, kind, payload)
        if publisher.owned:
            act()
        elif publisher.owned is None:
            self._undecided.append((publisher, act))

    def close(self) -> None:
        self._closed = True
        for publisher in list(self._publishers.values()):
            self._forget(publisher)

    def _publisher(self, name: str) -> Publisher:
        if name not in self._publishers:
            check_name(name)
            if len(self._publishers) >= MAX_NAMES:
                raise InputError("full", f"the server follows its limit of {MAX_NAMES} MQTT names")
            publisher = Publisher(name)
            self._publishers[name] = publisher
            publisher.claim.enter_context(self._ownership.claim(name, functools.partial(self._decide, publisher)))
            self._check_expiry_from(self._hub.clock.now_s(), publisher)
        self._publishers[name].heard_s = self._hub.clock.now_s()
        return self._publishers[name]

    def _decide(self, publisher: Publisher, owned: bool) -> None:
        publisher.owned = owned
        if not owned:
            self._stop(publisher)
        for waiting in list(self._undecided):
            whose, act = waiting
            if whose is publisher:
                self._undecided.remove(waiting)
                if owned:
                    act()

    def _check_expiry_from(self, start_s: float, publisher: Publisher) -> None:
        def check() -> None:
            if publisher.running and publisher.running.unanswered:
                self._check_expiry_from(self._hub.clock.now_s(), publisher)
            elif publisher.heard_s > start_s:
                self._check_expiry_from(publisher.heard_s, publisher)
            else:
                self._forget(publisher)

        self._hub.clock.call_at(start_s + self._hub.settings.mqtt.expiry_s, check)

    def _forget(self, publisher: Publisher) -> None:
        self._decide(publisher, owned=False)
        publisher.claim.close()
        self._publishers.pop(publisher.name, None)

    def _stop(self, publisher: Publisher) -> None:
        if publisher.stream:
            self._hub.end(publisher.stream)
        publisher.stream = None

    def _feed(self, publisher: Publisher, kind: list[str], payload: bytes) -> None:
        fields: dict[Any, Any] = {}
        try:
            self._check_size(payload)
            if kind == ["message"]:
                fields = _unpack(payload)
            elif kind == ["look_at"]:
                fields = _unpack(payload) | {"type": "look_at"}
            else:
                fields = {"type": "frame", "image": payload, "category": "".join(kind[1:]) or None}
            self._submit(publisher, fields)
        except InputError as error:
            self._refuse(publisher.name, error, id_of(fields))

    def _submit(self, publisher: Publisher, fields: dict[Any, Any]) -> None:
        name = publisher.name
        if publisher.running:
            publisher.running.submit(fields)
            return
        request = parse(fields)  # a wrong message starts nothing
        if name in self._hub.cameras and not isinstance(request, FrameRequest):
            # The server's own camera has no client that could steer it.
            if name not in self._hub.streams:
                raise InputError("no_frame", f"the camera is down: {self._hub.cameras[name]}")
            self._hub.streams[name].put(request, reply_to=self._outbox.put_error)
        else:
            self._start(publisher).submit(fields)

    def _check_size(self, payload: bytes) -> None:
        limits = self._hub.settings.limits
        if len(payload) > limits.message_bytes:
            raise InputError(
                "too_large", f"a message may be {limits.message_bytes} bytes at most (limits.message_bytes)"
            )
        if len(payload) > LARGE_BYTES and self._hub.image_bytes >= limits.waiting_bytes:
            raise InputError("busy", "too many large frames are waiting (limits.waiting_bytes); send smaller ones")

    def _start(self, publisher: Publisher) -> Stream:
        # The broker's users need no token, and cannot be told to stay away, so they never replace a producer.
        if publisher.name in self._hub.streams and publisher.name not in self._hub.cameras:
            raise InputError("replaced", "this stream has another producer; messages are ignored until it leaves")
        options = self._hub.options(self._options.get(publisher.name, {}))
        publisher.stream = self._hub.produce(publisher.name, options, functools.partial(self._on_reply, publisher))
        publisher.accepted = False
        return publisher.stream

    def _on_reply(self, publisher: Publisher, message: Message) -> None:
        if message.type == "error":
            self._outbox.put_error(message)
            asyncio.get_running_loop().call_soon(self._stop_if_only_refused, publisher)
        elif message.type != "dropped":
            publisher.accepted = True

    def _stop_if_only_refused(self, publisher: Publisher) -> None:
        if publisher.running and not publisher.accepted and not publisher.running.unanswered:
            self._stop(publisher)

    def _keep_options(self, publisher: Publisher, payload: bytes) -> Callable[[], None]:
        """Gives what is left for the owner to do."""
        name = publisher.name
        try:
            asked = _parsed_options(payload)
            after = self._resolved(asked)
        except InputError as error:
            return functools.partial(self._refuse, name, error)
        before = self._resolved(self._options.pop(name, {}))
        self._options[name] = asked
        if len(self._options) > MAX_NAMES:
            del self._options[next(iter(self._options))]
        changes = {option: value for option, value in after.items() if value != before[option]}
        return functools.partial(self._change, publisher, changes)

    def _resolved(self, asked: dict[str, Any]) -> dict[str, Any]:
        options = self._hub.options(asked)
        return options.model_dump() | ({} if "seed" in options.model_fields_set else {"seed": None})

    def _change(self, publisher: Publisher, changes: dict[str, Any]) -> None:
        if changes and publisher.name in self._hub.cameras:
            advice = (
                "this is the server's own camera; to change its options, publish an options message to NAME/message"
            )
            self._refuse(publisher.name, InputError("reserved", advice))
        elif changes.keys() & RESTARTING_OPTIONS:
            self._stop(publisher)
        elif changes and publisher.running:
            publisher.running.submit({"type": "options", **changes})

    def _refuse(self, name: str, error: InputError, id: int | None = None) -> None:
        self._hub.metrics.errors.labels(error.code).inc()
        self._outbox.put_error(error_message(error, id, name[:256]))


def _unpack(payload: bytes) -> dict[Any, Any]:
    """No msgpack map begins as a JSON object does."""
    text = payload[:64].removeprefix(codecs.BOM_UTF8).lstrip()
    if text.startswith(b"{"):
        return unpack_json(payload.decode("utf-8-sig", errors="replace"))
    return unpack_msgpack(payload, advice="this topic takes msgpack or JSON, and bare image files go to NAME/frame")


def _parsed_options(payload: bytes) -> dict[str, Any]:
    """An empty payload is how a retained message is deleted."""
    wanted = f'options are a JSON object of {MAX_OPTIONS_BYTES} bytes at most, such as {{"observers": 3}}'
    if len(payload) > MAX_OPTIONS_BYTES:
        raise InputError("bad_option", wanted)
    try:
        asked = pydantic_core.from_json(payload.decode("utf-8-sig") or "{}")
    except ValueError as error:
        raise InputError("bad_option", f"{wanted}; {error}") from None
    if not isinstance(asked, dict):
        raise InputError("bad_option", wanted)
    return asked
