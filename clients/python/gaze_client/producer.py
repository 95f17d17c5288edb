"""Sends frames to a stream."""

import contextlib
import itertools
import math
import operator
from collections import deque
from dataclasses import dataclass
from typing import Any

import msgpack
from websockets.exceptions import ConnectionClosed

from gaze_client.link import Link
from gaze_client.messages import Fields, Gaze, GazeError, image_fields, plain

MAX_UNANSWERED = 2


@dataclass
class _Request:
    id: int
    data: bytes
    sets: Fields  # options to ask for again after a reconnection, once the server has taken them
    awaited: bool
    answer: Gaze | GazeError | None = None
    lost: bool = False


class Producer(Link):
    """Sends frames to a stream, and gets its gaze. See `Link` for the arguments.

    Either `see` one frame at a time, or `send` them and read the gaze with `async for` in another task. Every method
    raises `GazeError` if the server refuses it or the stream is lost for good.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.dropped = 0  # frames that a newer one overtook, or that were lost with a link
        self._unanswered: dict[int, _Request] = {}
        self._frame_ids = itertools.count()
        self._other_ids = itertools.count(-1, -1)

    async def send(self, image: Any, t_ms: float | None = None, *, rgb: bool = False, **notes: Any) -> int:
        """Sends a frame, with the arguments of `see`, and returns its id. Its gaze or error comes from `async for`.

        It waits only while two frames are unanswered, or the connection is down.
        """
        request = self._frame(image, t_ms, rgb, notes, awaited=False)
        await self._post(request)
        return request.id

    async def see(self, image: Any, t_ms: float | None = None, *, rgb: bool = False, **notes: Any) -> Gaze:
        """Sends a frame and waits for its gaze, which also holds every earlier fixation not yet read.

        image: The bytes of a JPEG, PNG or WebP file, or a uint8 array of shape (height, width) or (height, width,
            3 or 4). Bytes are raw pixels if `encoding`, `width`, `height` and perhaps `step` are among the notes.
        t_ms: The frame's time. clock="frames" needs it. A live stream only hands it back, as `capture_ms`.
        rgb: Whether an array's channels are in the order RGB, and not OpenCV's BGR.
        notes: The frame's other fields in docs/protocol.md: `id`, `category`, `objects` and `pose`.
        """
        return await self._gaze_for(self._frame(image, t_ms, rgb, notes, awaited=True))

    async def advance(self, t_ms: float) -> Gaze:
        """With clock="frames": keeps viewing the last frame until `t_ms`, and returns the gaze up to then."""
        return await self._gaze_for(self._request({"type": "advance", "t_ms": t_ms}, {}, awaited=True))

    async def look_at(self, hold_ms: float, **target: Any) -> Gaze:
        """Orders the eyes to a target, and to stay for `hold_ms`; 0 lets them go, and needs no target.

        The target is `x` and `y` in the newest frame's pixels or, with a lens, `yaw_deg` and `pitch_deg`, or a `ray`.
        The gaze that is returned also holds every earlier fixation not yet read.
        """
        return await self._gaze_for(self._request(target | {"type": "look_at", "hold_ms": hold_ms}, {}, awaited=True))

    async def change(self, **options: Any) -> None:
        """Changes any stream option but `seed`, `start`, `clock` and `format`. The change outlasts a reconnection."""
        await self._ask(self._request(options | {"type": "options"}, options, awaited=True))

    async def drain(self) -> None:
        """Waits until every frame is answered."""
        await self._until(lambda: not self._unanswered)

    def _frame(self, image: Any, t_ms: float | None, rgb: bool, notes: Fields, awaited: bool) -> _Request:
        count = next(self._frame_ids)
        id = count if notes.get("id") is None else operator.index(notes["id"])
        fields = notes | image_fields(image, rgb) | {"type": "frame", "id": id, "t_ms": t_ms}
        return self._request(fields, {"category": notes["category"]} if notes.get("category") else {}, awaited)

    def _request(self, fields: Fields, sets: Fields, awaited: bool) -> _Request:
        if "id" not in fields:
            fields["id"] = next(self._other_ids)
        data = msgpack.packb(fields, default=plain)
        limit = self.hello["limits"]["message_bytes"] if self.hello else math.inf
        if len(data) > limit:
            raise GazeError("too_large", f"this is {len(data)} bytes and the server takes {limit}; send it as a JPEG")
        return _Request(fields["id"], data, sets, awaited)

    async def _post(self, request: _Request) -> None:
        unanswered = self._unanswered

        def can_send() -> bool:
            return bool(self._socket) and len(unanswered) < MAX_UNANSWERED and request.id not in unanswered

        await self._until(can_send)
        assert self._socket
        unanswered[request.id] = request
        request.lost = False
        with contextlib.suppress(ConnectionClosed):  # the reader finds that out too
            await self._socket.send(request.data)

    async def _ask(self, request: _Request) -> Gaze | None:
        try:
            while True:
                await self._post(request)
                await self._until(lambda: self._unanswered.get(request.id) is not request, even_if_ended=True)
                if isinstance(request.answer, GazeError):
                    raise request.answer
                if not request.lost:
                    return request.answer
        finally:
            request.awaited = False  # if the caller gave up, the reply goes to the iterator

    async def _gaze_for(self, request: _Request) -> Gaze:
        gaze = await self._ask(request)
        assert gaze
        return gaze

    def _take_unread(self) -> Gaze:
        """The newest gaze, with what came before it, so that each fixation is given once. Errors stay."""
        gaze, *earlier = [item for item in reversed(self._unread) if isinstance(item, Gaze)]
        self._unread = deque(item for item in self._unread if isinstance(item, GazeError))
        for item in earlier:
            if (item.epoch, item.width, item.height) == (gaze.epoch, gaze.width, gaze.height):
                gaze.fixations[:0] = item.fixations
                gaze.samples[:0] = item.samples
            else:
                self._missed += len(item.fixations)
        gaze.missed = self._missed
        self._missed = 0
        return gaze

    def _take(self, fields: Fields) -> None:
        super()._take(fields)
        kind = fields["type"]
        id = fields.get("id")
        if kind == "hello":
            self.options = fields["options"]
        if kind not in ("gaze", "dropped", "options", "error") or (kind == "gaze" and id is None):
            return
        # A message that the server could not read at all is answered without its id.
        key = id if id in self._unanswered else next(reversed(self._unanswered), None)
        request = _Request(0, b"", {}, awaited=False) if key is None else self._unanswered.pop(key)
        if kind == "error":
            request.answer = GazeError(fields["code"], fields["message"], id)
            if not request.awaited:
                self._keep(request.answer)
            return
        self._asked = self._asked | request.sets
        if kind == "gaze" and request.awaited:
            request.answer = self._take_unread()
        elif kind == "dropped":
            self.dropped += 1
            request.answer = GazeError("dropped", "a newer frame overtook this one", id)

    def _lost(self) -> None:
        for request in self._unanswered.values():
            request.lost = True
            if not request.awaited:  # an awaited one is sent again
                self.dropped += 1
        self._unanswered.clear()
        self._changed.set()
