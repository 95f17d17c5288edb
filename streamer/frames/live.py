"""A live source that outlives trouble."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from av.container import InputContainer

from streamer.errors import InputError
from streamer.frames.clip import Clip
from streamer.frames.decoder import is_live, open_video
from streamer.frames.devices import camera_frames, screen_frames
from streamer.frames.frame import Frame
from streamer.frames.locations import Location, locate, naming, read_picture
from streamer.frames.network_stream import NetworkStream

FIRST_RETRY_S = 0.25
LONGEST_RETRY_S = 4.0
STEADY_S = 10.0  # after a connection this long, retries start again from the shortest wait
CLOSE_WAIT_S = 0.2
PICTURE_REPEAT_S = 1.0
MAX_LAG_S = 0.5  # a looping clip that falls further behind plays on from there, and does not rush

log = logging.getLogger(__name__)


class SourceState(NamedTuple):
    up: bool
    cause: str = ""  # why it is down, in one line with no password


class LiveSource:
    """Plays a camera, an address, a screen or a looping file on a thread, and reconnects for as long as it is open.

    `spec` is as for `open_source`. `on_frame` gets each frame, and `on_state` each change of state, on that thread.
    Frames are dropped if `on_frame` is slow. Raises `InputError` for what waiting cannot mend, such as a missing file.
    """

    def __init__(
        self, spec: str | Location, on_frame: Callable[[Frame], object], on_state: Callable[[SourceState], object]
    ) -> None:
        self._location = spec if isinstance(spec, Location) else locate(spec)
        self._on_frame = on_frame
        self._on_state = on_state
        self.name = self._location.name
        self.state = SourceState(False, "connecting")
        self.bad_frames = 0
        self._connection: InputContainer | None = None
        self._stopped = threading.Event()
        self._calling = threading.RLock()
        # A daemon, because nothing can interrupt FFmpeg while it waits for a silent camera.
        self._thread = threading.Thread(target=self._run, name="live source", daemon=True)
        if self._location.kind in ("picture", "clip", "screen"):
            with naming(self._location), closing(self._frames()) as frames:
                next(frames)

    def start(self, connection: InputContainer | None = None) -> None:
        """Returns at once, whether or not the source is up. It takes over a `connection` that is already open."""
        self._connection = connection
        self._thread.start()

    def close(self) -> None:
        """Waits for a callback that is under way; none starts afterwards. Not to be called from a callback."""
        self._stopped.set()
        with self._calling:
            pass
        if self._thread.is_alive():
            self._thread.join(CLOSE_WAIT_S)

    def _run(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._stopped.is_set():
            began_s = time.monotonic()
            try:
                self._play()
            except InputError as error:
                self._report(SourceState(False, str(error)))
            except Exception as error:
                # Only its kind, since its text may quote the address.
                log.error("%s failed with %s", self.name, type(error).__name__)
                self._report(SourceState(False, f"it failed with {type(error).__name__}"))
            else:
                continue  # a clip starts again
            if time.monotonic() - began_s > STEADY_S:
                retry_s = FIRST_RETRY_S
            self._stopped.wait(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _play(self) -> None:
        with closing(self._frames()) as frames:
            for frame in frames:
                self._report(SourceState(True))
                with self._calling:
                    if self._stopped.is_set():
                        return
                    self._on_frame(frame)

    def _report(self, state: SourceState) -> None:
        with self._calling:
            if state != self.state and not self._stopped.is_set():
                self.state = state
                self._on_state(state)

    def _count_bad_frame(self) -> None:
        self.bad_frames += 1

    def _frames(self) -> Generator[Frame]:
        """One connection, or one pass through a clip."""
        kind, target, _ = self._location
        if kind == "camera":
            yield from camera_frames(int(target) if target.isdigit() else target, self._stopped)
        elif kind == "screen":
            yield from screen_frames(int(target), self._stopped)
        elif kind == "picture":
            frame = Frame.from_file(read_picture(self._location))
            while not self._stopped.is_set():
                yield frame
                self._stopped.wait(PICTURE_REPEAT_S)
        else:
            container = self._connection or open_video(target)
            self._connection = None
            if kind == "address" and is_live(container):
                yield from NetworkStream(container, self._count_bad_frame).frames(self._stopped)
            else:
                with container:
                    yield from self._at_its_own_pace(container)

    def _at_its_own_pace(self, container: InputContainer) -> Iterator[Frame]:
        clip = Clip(container, self._count_bad_frame, low_delay=True)
        zero_s = time.monotonic()
        for t_ms, frame in clip:
            zero_s = max(zero_s, time.monotonic() - t_ms / 1000 - MAX_LAG_S)
            self._stopped.wait(zero_s + t_ms / 1000 - time.monotonic())
            yield frame
        self._stopped.wait(zero_s + (clip.duration_ms or 0) / 1000 - time.monotonic())
