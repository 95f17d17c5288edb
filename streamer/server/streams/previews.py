"""Small pictures of a stream's frames, for the watchers that ask for them."""

import asyncio
import math
from concurrent.futures import Executor
from typing import NamedTuple

import cv2

from streamer.frames.frame import Frame
from streamer.server.streams.audience import Audience
from streamer.server.streams.clock import Clock
from streamer.server.streams.outgoing import Message

LONG_SIDE_PX = 480
# A long, narrow picture such as a web page gets a longer side, so that it can still be made out.
MIN_SHORT_SIDE_PX = 240
MAX_SIDE_PX = 2048
EVERY_S = 0.09
JPEG_QUALITY = 70


class PreviewFrame(NamedTuple):
    """The frame that the eyes see."""

    frame: Frame
    id: int | None
    t_ms: float


class Previews:
    """Lives on the event loop. The pictures are made on threads of their own, so no reply waits for one."""

    def __init__(self, name: str, audience: Audience, threads: Executor, clock: Clock) -> None:
        self._name = name
        self._audience = audience
        self._threads = threads
        self._clock = clock
        self._newest: PreviewFrame | None = None
        self._sent: Frame | None = None
        self._next_s = -math.inf
        self._busy = False

    def offer(self, shown: PreviewFrame | None) -> None:
        """Sends a picture of this frame when the next is due, unless a newer frame has come by then."""
        self._newest = shown
        is_new = shown is not None and shown.frame is not self._sent
        if is_new and not self._busy and self._audience.subscriptions(self._name).preview:
            self._busy = True
            self._clock.call_at(self._next_s, self._begin)

    def forget_sent(self) -> None:
        """A new watcher needs the picture even if the frame has not changed."""
        self._sent = None

    def close(self) -> None:
        self._newest = None
        self._sent = None

    def _begin(self) -> None:
        if self._newest:
            self._sent = self._newest.frame
            self._next_s = self._clock.now_s() + EVERY_S
            making = asyncio.get_running_loop().run_in_executor(self._threads, _preview, self._newest, self._name)
            making.add_done_callback(self._end)

    def _end(self, made: asyncio.Future[Message]) -> None:
        self._busy = False
        if self._newest:
            self._audience.publish(made.result())
            self.offer(self._newest)


def _preview(shown: PreviewFrame, stream: str) -> Message:
    short_px, long_px = sorted((shown.frame.width, shown.frame.height))
    scale = min(1, MAX_SIDE_PX / long_px, max(LONG_SIDE_PX / long_px, MIN_SHORT_SIDE_PX / short_px))
    width = max(1, round(shown.frame.width * scale))
    height = max(1, round(shown.frame.height * scale))
    _, jpeg = cv2.imencode(".jpg", shown.frame.bgr((width, height)), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    fields = {"type": "preview", "frame_id": shown.id, "t_ms": shown.t_ms, "width": width, "height": height}
    return Message(fields | {"image": jpeg.tobytes()}, stream)
