"""Frames and time in, gaze out. The server, the commands and the scoring all drive this one class."""

import math
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from numpy.typing import NDArray

from streamer.errors import InputError, validating
from streamer.eyes.samples import Trace
from streamer.fixations import FrameInfo
from streamer.frames.frame import Frame
from streamer.gaze import Gaze
from streamer.geometry.lens import Lens
from streamer.models import Models, shipped_models
from streamer.options import MAX_SAMPLES_A_STEP, FrameNotes, LookAt, Options
from streamer.page_gaze import PageGaze, joined
from streamer.robot.posture import Posture
from streamer.saliency.model import Saliency
from streamer.saliency.saliency_map import SaliencyMap
from streamer.screen import Screen
from streamer.viewing import Presentation, Viewing

MAX_GAP_MS = 60_000
MAX_TIME_MS = 1e14  # three thousand years; beyond it a float cannot hold a saccade's timing
MAX_OBSERVER_MS_A_STEP = 1000 * MAX_GAP_MS
_FIXED_OPTIONS = ("seed", "start")


class Simulator:
    """Simulated observers of one stream of frames.

    Make one call at a time. A call that raises `InputError` has changed nothing.

    Args:
        options: The stream's options. Further keyword arguments change its fields, as in `Simulator(observers=3)`.
        models: The networks and categories to use; the shipped ones by default.
        executor: Runs the network in the background. The results are the same.
        live: With an `executor`, video never waits for the network, which runs less often where the machine is slow.
            The results then no longer repeat exactly.
        epoch: The number of the first viewing.
        trial: With one seed and another trial, the same observers, each with its habits, make other choices.

    Raises:
        InputError: `bad_option`, if an option is unknown or out of its range.
    """

    def __init__(
        self,
        options: Options | None = None,
        *,
        models: Models | None = None,
        executor: Executor | None = None,
        live: bool = False,
        epoch: int = 0,
        trial: int = 0,
        **changes: Any,
    ) -> None:
        if not 0 <= trial < 2**53:
            raise InputError("bad_option", "trial is a whole number from 0, below 2**53")
        self._models = models or shipped_models()
        self.options = self._checked(options or Options(), changes)
        self._live = live
        self._new_saliency = partial(Saliency, self._models.saliency, executor, live)
        self._saliency = self._new_saliency()
        self._viewing: Viewing | None = None
        self._screen: Screen | None = None
        self._frame_notes = FrameNotes()
        self._on_page = PageGaze()
        self._first_epoch = epoch
        self._trial = trial
        self._restarts = -1
        self._t_ms = -math.inf
        self._frames = 0

    @property
    def gap_limit_ms(self) -> float:
        """The longest step of time. It is shorter for large crowds and many samples, to bound one call's work."""
        observers = self.options.observers
        sample_hz = self.options.sample_hz
        samples_ms = 1000 * MAX_SAMPLES_A_STEP / (observers * sample_hz) if sample_hz else math.inf
        return min(MAX_GAP_MS, MAX_OBSERVER_MS_A_STEP / observers, samples_ms)

    @property
    def next_onset_ms(self) -> float:
        """Without a new frame, no fixation begins before this time, and a live stream's map does not change."""
        if not (self._viewing and self._screen):
            return math.inf
        refresh_ms = self._saliency.next_refresh_ms if self._live else math.inf
        return min(self._viewing.next_onset_ms, self._screen.scroll_ms, refresh_ms)

    @property
    def next_head_ms(self) -> float:
        """With a lens: when to `advance` if no frame has come, so that servos get a smooth path and hear of `stale`."""
        return self._viewing.next_head_ms if self._viewing else math.inf

    def see(self, image: Frame | NDArray[Any] | bytes, t_ms: float, **notes: Any) -> Gaze:
        """Runs the eyes up to `t_ms` on the earlier frames, then shows them this one.

        After a gap longer than `gap_limit_ms` the viewing starts afresh.

        Args:
            image: A (height, width, 3) BGR or (height, width) grey array, or the bytes of a picture file.
            t_ms: The frame's time in milliseconds, on any clock that does not run back.
            **notes: The fields of `FrameNotes`, such as `id`, `category`, `objects` and `pose`.

        Returns:
            The fixations that began since the last call, the eyes at `t_ms`, and this frame's map.

        Raises:
            InputError: If the picture cannot be read, the time runs back (`bad_time`), or a note is wrong.
        """
        t_ms = self._checked_time(t_ms)
        if notes.get("id") is None:
            notes["id"] = self._frames
        with validating("bad_message"):
            frame_notes = FrameNotes.model_validate(notes)
        changes_category = frame_notes.category not in (None, self.options.category)
        options = self._checked(self.options, {"category": frame_notes.category}) if changes_category else self.options
        frame = Frame.of(image, self._screen.frame if self._screen else None)

        continues = t_ms - self._t_ms <= self.gap_limit_ms
        # Gaze on a page is told apart from the gaze on the frame before or after it, since their pixels differ.
        earlier = self._advance_to(t_ms) if continues and self._screen and self._screen.is_page else None
        screen = Screen.of(frame, options, t_ms, self._screen if continues else None)
        if continues and not earlier and screen.is_page:
            earlier = self._advance_to(t_ms)
        gaze = self._report(self._show(screen, t_ms, frame_notes, restart=not continues))
        self._frames += 1
        return joined(earlier, gaze) if earlier else gaze

    def advance(self, t_ms: float) -> Gaze:
        """Keeps viewing the last frame until `t_ms`, and gives the gaze since the last call.

        Raises:
            InputError: `no_frame` before the first frame; `bad_time` if `t_ms` runs back, or is more than
                `gap_limit_ms` ahead.
        """
        self._started()
        t_ms = self._checked_time(t_ms)
        if t_ms - self._t_ms > self.gap_limit_ms:
            raise InputError(
                "bad_time", f"t_ms is too far ahead; advance by {self.gap_limit_ms:g} ms at most at a time"
            )
        return self._advance_to(t_ms)

    def look_at(self, t_ms: float | None = None, **order: Any) -> Gaze:
        """Advances to `t_ms`, if that is given, and then orders all the observers to look at one target.

        `order` holds the fields of `LookAt`: `hold_ms`, and `x` and `y` in pixels of the newest frame or, with a lens,
        `yaw_deg` and `pitch_deg` in the frame of the poses, or a `ray` from the camera. The eyes are there within
        100 ms, and stay for `hold_ms`. With `hold_ms=0` they are free again.

        Raises:
            InputError: As `advance` does, and `bad_message` if the order is wrong.
        """
        with validating("bad_message"):
            look_at = LookAt.model_validate(order)
        if look_at.hold_ms and look_at.x is None and not self.options.has_lens:
            raise InputError("bad_message", "look_at takes a direction only with a lens; set fov_deg or intrinsics")
        earlier = self.advance(self._t_ms if t_ms is None else t_ms)
        viewing, screen = self._started()
        if screen.is_page:
            y_px = look_at.y if look_at.hold_ms and look_at.y is not None else screen.top_px
            screen = screen.showing(y_px, self._t_ms + look_at.hold_ms)
            self._show(screen, self._t_ms, self._frame_notes)
            look_at = look_at.model_copy(update={"y": y_px - screen.top_px})
        viewing.look_at(look_at)
        return joined(earlier, self._advance_to(self._t_ms))

    @property
    def can_prepare(self) -> bool:
        """Whether `prepare` has work to do."""
        return self._viewing is not None and (self._saliency.can_prepare or self._viewing.can_prepare)

    def prepare(self) -> None:
        """Does now a part of the next call's work, so that that call is shorter. The results are the same."""
        self._saliency.prepare()
        if self._viewing:
            self._viewing.prepare()

    def stop_waiting(self) -> None:
        """From any thread: a newer frame has come, so a `live` call that waits for a still's map returns without it."""
        self._saliency.stop_waiting()

    def change(self, **changes: Any) -> None:
        """Changes fields of `Options` from now on, without resetting the eyes.

        Raises:
            InputError: `bad_option`, if one is unknown or out of its range, or is `seed` or `start` after a frame.
        """
        options = self._checked(self.options, changes)
        self.prepare()
        if self._screen:
            for name in _FIXED_OPTIONS:
                if getattr(options, name) != getattr(self.options, name):
                    raise InputError("bad_option", f"{name} cannot change once the viewing has begun")
            screen = Screen.of(self._screen.frame, options, self._t_ms, self._screen)
            if screen.visible is self._screen.visible:
                self._screen = screen
                self._replace_map(self._saliency.reweigh(screen.options))
            else:
                self._show(screen, self._t_ms, self._frame_notes)
        self.options = options

    def _show(self, screen: Screen, t_ms: float, frame_notes: FrameNotes, restart: bool = False) -> Trace:
        """Runs the eyes up to `t_ms`, and then puts this on the screen."""
        last = self._screen
        scroll_px = screen.top_px - last.top_px if last and not restart else 0
        if last and (restart or scroll_px):
            self._saliency = self._new_saliency()
        frame = screen.visible
        options = screen.options
        lens = Lens.of(options, frame.size)
        # The body outlasts a gap in the frames.
        posture = self._viewing.shown.posture.with_lens(lens) if self._viewing else Posture.ahead(lens)
        posture, turn = posture.with_pose(frame_notes.pose, options)
        objects = screen.in_window(frame_notes.objects)
        saliency_map = self._saliency.see(frame, t_ms, options, objects, turn, posture.off_rest(options))
        if scroll_px:
            saliency_map = replace(saliency_map, cut=True)
        posture = posture.with_motion(saliency_map.camera, options)

        info = FrameInfo(frame_notes.id or 0, frame_notes.capture_ms, frame.size)
        shown = Presentation(frame, info, posture, saliency_map, self._models.category(saliency_map.category), options)
        if self._viewing and not restart:
            trace = self._viewing.run_to(t_ms)
            self._viewing.see(shown)
        else:
            self._restarts += 1
            self._viewing = Viewing(t_ms, shown, self._restarts, self._trial)
            trace = self._viewing.run_to(t_ms)
        if scroll_px:
            self._viewing.scroll(scroll_px / frame.height)
        self.options = screen.asked
        self._screen = screen
        self._frame_notes = frame_notes
        self._t_ms = t_ms
        return trace

    def _advance_to(self, t_ms: float) -> Gaze:
        """Runs the eyes up to `t_ms` on the last frame, scrolling it on the way if it is a tall page."""
        viewing, screen = self._started()
        gazes = []
        while screen.scroll_ms <= t_ms:
            self._t_ms = screen.scroll_ms
            gazes.append(self._report(viewing.run_to(self._t_ms)))
            screen = screen.scrolled()
            self._show(screen, self._t_ms, self._frame_notes)
        self._t_ms = t_ms
        trace = viewing.run_to(t_ms)
        refreshed = self._saliency.refresh(t_ms) if self._live else None
        if refreshed:
            self._replace_map(refreshed)
        return reduce(joined, [*gazes, self._report(trace)])

    def _replace_map(self, saliency_map: SaliencyMap) -> None:
        viewing, screen = self._started()
        last = viewing.shown
        posture = last.posture.with_lens(Lens.of(screen.options, last.info.size))
        category = self._models.category(saliency_map.category)
        viewing.replace(Presentation(last.frame, last.info, posture, saliency_map, category, screen.options))

    def _report(self, trace: Trace) -> Gaze:
        viewing, screen = self._started()
        gaze = viewing.report(self._first_epoch + self._restarts, self._t_ms, trace)
        return self._on_page(gaze, screen) if screen.is_page else gaze

    def _checked(self, options: Options, changes: dict[str, Any]) -> Options:
        options = options.changed(changes) if changes else options
        self._models.check(options)
        return options

    def _checked_time(self, t_ms: float) -> float:
        if not abs(t_ms) <= MAX_TIME_MS:
            raise InputError("bad_time", f"t_ms must be a finite number of milliseconds, {MAX_TIME_MS:g} at most")
        if t_ms < self._t_ms:
            raise InputError("bad_time", f"t_ms runs back, from {self._t_ms:.15g} to {t_ms:.15g}")
        return float(t_ms)

    def _started(self) -> tuple[Viewing, Screen]:
        if not (self._viewing and self._screen):
            raise InputError("no_frame", "there is nothing to look at yet; send a frame first")
        return self._viewing, self._screen
