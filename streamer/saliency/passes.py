"""Runs one stream's passes of the network, as the schedule asks, and hands their outputs over."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial

from streamer.arrays import Floats
from streamer.motion.analyser import Motion
from streamer.saliency.content_models import Content
from streamer.saliency.drift import Drift
from streamer.saliency.network import STILL_AREA_PX, VIDEO_AREA_PX
from streamer.saliency.pass_budget import PassBudget
from streamer.saliency.schedule import Pass, Situation, next_pass

STILL_WAIT_S = 0.3  # the longest that a live stream waits, and only for the map of a picture that stands alone

type Work = Callable[[int], Content]  # runs on the newest frame, at this area in pixels


@dataclass
class _Job:
    work: Callable[[], Content]
    future: Future[Content] | None
    due_ms: float
    drift: Drift


class Passes:
    """Unless the stream is `live`, an output comes into use a fixed stream time after its pass began, however long
    that took, so results repeat. A live stream takes it up when it is ready, and keeps within the `budget`.
    """

    def __init__(self, executor: Executor | None, live: bool, budget: PassBudget) -> None:
        self._executor = executor
        self._live = live and executor is not None
        self._budget = budget
        self._job: _Job | None = None
        self._wake = threading.Event()
        self._started_ms = -math.inf
        self._turnaround_ms = 0.0
        self._next_turn_ms = 0.0
        self._moved = self._changed = False

    @property
    def running(self) -> bool:
        return self._job is not None

    @property
    def idle(self) -> bool:
        """Whether the network has seen all that there is to see."""
        return self._job is None and not self._changed

    def add_frame(self, motion: Motion, changed: bool) -> None:
        """A new frame has come. `changed` says whether it differs from the last in any pixel."""
        self._moved |= motion.has_motion
        self._changed |= changed
        if self._job:
            self._job.drift.follow_camera(motion)

    def follow_flow(self, flow: Floats) -> None:
        if self._job:
            self._job.drift.follow_flow(flow)

    def stop_waiting(self) -> None:
        """Ends a wait for a still's map that is under way. Any thread may call it."""
        self._wake.set()

    def cancel(self) -> None:
        """The frame of the pass under way is of no more use."""
        if self._job and self._job.future:
            self._job.future.cancel()
        self._job = None

    def run(
        self, work: Work, t_ms: float, *, in_view: float, at_rest: bool, frame_interval_ms: float
    ) -> tuple[Content, Drift] | None:
        """Begins a pass if one is due. Gives an output whose time has come, and how the picture has moved since."""
        output = self._collect(t_ms)
        if output:
            in_view = 1.0
        wants_to_wait = self._live and at_rest and not in_view and not self._job
        waits = wants_to_wait and self._budget.may_wait.acquire(blocking=False)
        try:
            situation = Situation(
                in_view=in_view,
                at_rest=at_rest,
                moved=self._moved,
                changed=self._changed,
                running=self.running,
                since_pass_ms=t_ms - self._started_ms,
                frame_interval_ms=frame_interval_ms,
                turnaround_ms=0 if waits else self._turnaround_ms,
                next_turn_ms=self._next_turn_ms,
                overloaded=wants_to_wait and not waits,
            )
            planned = next_pass(situation)
            if not planned:
                return output
            self._begin(work, planned, t_ms, charged=not waits)
            if waits and self._job and self._job.future:
                self._wake = wake = threading.Event()
                self._job.future.add_done_callback(lambda _: wake.set())
                wake.wait(STILL_WAIT_S)
            return self._collect(t_ms) or output
        finally:
            if waits:
                self._budget.may_wait.release()

    def _begin(self, work: Work, planned: Pass, t_ms: float, *, charged: bool) -> None:
        task = partial(work, planned.area_px)
        if self._live:
            task = partial(self._timed, work, planned.area_px, _now_ms(), charged)
        future = self._executor.submit(task) if self._executor and (planned.lag_ms or self._live) else None
        self._job = _Job(task, future, t_ms + planned.lag_ms, Drift())
        self._started_ms = t_ms
        self._moved = False
        self._changed = planned.area_px != STILL_AREA_PX

    def _timed(self, work: Work, area_px: int, submitted_ms: float, charged: bool) -> Content:
        """A pass that its stream waits for is not `charged`, or a slide show would use up the cameras' turns."""
        begun_ms = _now_ms()
        content = work(area_px)
        ended_ms = _now_ms()
        self._turnaround_ms = (ended_ms - submitted_ms) * VIDEO_AREA_PX / area_px
        self._next_turn_ms = self._budget.charge(begun_ms, ended_ms) - submitted_ms if charged else 0
        return content

    def _collect(self, t_ms: float) -> tuple[Content, Drift] | None:
        job = self._job
        if not job or not (job.future.done() if job.future and self._live else t_ms >= job.due_ms):
            return None
        self._job = None
        # Work that no thread has taken up is done here: waiting for it could be waiting for this very thread.
        content = job.work() if job.future is None or job.future.cancel() else job.future.result()
        return content, job.drift


def _now_ms() -> float:
    return 1000 * time.monotonic()
