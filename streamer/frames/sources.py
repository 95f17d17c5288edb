"""Any source of frames as something to iterate over: a picture, a clip, a camera, a stream or a screen."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from av.container import InputContainer

from streamer.arrays import Pixels
from streamer.errors import InputError
from streamer.frames.clip import Clip, TimedFrame
from streamer.frames.decoder import is_live, open_video
from streamer.frames.frame import Frame
from streamer.frames.image_files import PICTURE_SUFFIXES
from streamer.frames.live import LiveSource, SourceState
from streamer.frames.locations import SCENE_CLIP, Location, locate, naming, read_picture

__all__ = ["PICTURE_SUFFIXES", "SCENE_CLIP", "Source", "SourceFrame", "TimedFrame", "open_source"]

MAX_OUTAGE_S = 30.0

log = logging.getLogger(__name__)


class SourceFrame(NamedTuple):
    t_ms: float  # from 0; never decreases
    image: Pixels | bytes  # upright BGR; for a picture, the file's bytes


class Source:
    """Read it once, as `SourceFrame`s by iterating over it, or more cheaply with `frames()`.

    A file gives every frame. A live source keeps its own pace, and skips to the newest.
    """

    live = False
    frame_count: int | None = None

    def __init__(self, location: Location) -> None:
        self._location = location
        self.name = location.name  # fit for a message: it holds no password
        self.bad_frames = 0  # skipped so far, because they were damaged

    @property
    def duration_ms(self) -> float | None:
        """What a clip's header claims; once the last frame has been read, the time at which that frame ends."""
        return None

    def frames(self) -> Iterator[TimedFrame]:
        """Frames that are scaled and converted only when they are read. `frame.bgr(frame.size)` is the whole image."""
        with naming(self._location):
            yield from self._read()

    def __iter__(self) -> Iterator[SourceFrame]:
        return (SourceFrame(t_ms, frame.bgr(frame.size)) for t_ms, frame in self.frames())

    def stop(self) -> None:
        """Ends the frames of a live source, even while another thread waits for one."""

    def _read(self) -> Iterator[TimedFrame]:
        raise NotImplementedError


class _PictureSource(Source):
    frame_count = 1

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self._data = read_picture(location)

    def __iter__(self) -> Iterator[SourceFrame]:
        yield SourceFrame(0.0, self._data)

    def _read(self) -> Iterator[TimedFrame]:
        yield TimedFrame(0.0, Frame.from_file(self._data))


class _ClipSource(Source):
    def __init__(self, location: Location, container: InputContainer) -> None:
        super().__init__(location)
        self._clip = Clip(container, self._count_bad_frame)
        self.frame_count = self._clip.frame_count

    @property
    def duration_ms(self) -> float | None:
        return self._clip.duration_ms

    def _read(self) -> Iterator[TimedFrame]:
        yield from self._clip
        if self._clip.ends_abruptly:
            log.warning("%s: it seems to be cut short, since it ends in the middle of a frame", self.name)

    def _count_bad_frame(self) -> None:
        self.bad_frames += 1


class _NewestFrames(Source):
    live = True

    def __init__(
        self,
        location: Location,
        connection: InputContainer | None,
        on_state: Callable[[SourceState], object] | None,
    ) -> None:
        super().__init__(location)
        self._on_state = on_state
        self._changed = threading.Condition()
        self._newest: TimedFrame | None = None
        self._first_s: float | None = None
        self._has_given = False  # until then, each new frame is the one at time 0
        self._never_came_up = False
        self._stopped = False
        self._source = LiveSource(location, self._keep, self._set_state)
        self._source.start(connection)

    def stop(self) -> None:
        self._source.close()
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def _keep(self, frame: Frame) -> None:
        now_s = time.monotonic()
        with self._changed:
            if self._first_s is None or not self._has_given:
                self._first_s = now_s
            self._newest = TimedFrame((now_s - self._first_s) * 1000, frame)
            self._changed.notify()

    def _set_state(self, state: SourceState) -> None:
        if self._on_state:
            self._on_state(state)
        elif not state.up and self._first_s is None:
            with self._changed:
                self._never_came_up = True
                self._changed.notify()

    def _read(self) -> Iterator[TimedFrame]:
        patience_s = None if self._on_state else MAX_OUTAGE_S
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._newest or self._stopped or self._never_came_up, patience_s)
                if self._stopped:
                    return
                newest = self._newest
                self._newest = None
                self._has_given = True
            self.bad_frames = self._source.bad_frames
            if newest is None:
                raise InputError("bad_source", self._source.state.cause or f"no picture came for {MAX_OUTAGE_S:g} s")
            yield newest


@contextmanager
def open_source(spec: str | Path, on_state: Callable[[SourceState], object] | None = None) -> Iterator[Source]:
    """Opens a file, a camera's number, an address such as `rtsp://...`, `screen` or `scene`. A `Path` is always a file.

    Raises `InputError`, naming the source, if it cannot be opened or breaks while it is read. A camera that was up has
    `MAX_OUTAGE_S` to come back. With `on_state`, a camera is waited for without end, and its state is reported there.
    """
    location = locate(spec)
    container = None
    if location.kind in ("clip", "address"):
        try:
            with naming(location):
                container = open_video(location.target)
        except InputError:
            if location.kind == "clip" or not on_state:
                raise
    if location.kind == "picture":
        with naming(location):
            picture = _PictureSource(location)
        yield picture
    elif container and (location.kind == "clip" or not is_live(container)):
        with container:
            with naming(location):
                clip = _ClipSource(location, container)
            yield clip
    else:
        camera = _NewestFrames(location, container, on_state)
        try:
            yield camera
        finally:
            camera.stop()
