"""Compares each thumbnail of one scene with those before it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import cast

import cv2
import numpy as np

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import size_of
from streamer.geometry.displacement import Displacement, of_homography
from streamer.geometry.homography import Homography, compose, invert, warp
from streamer.motion.camera import CameraTracker
from streamer.motion.change import edge_contrast, measure_change, relit
from streamer.motion.cuts import CutDetector, Transition
from streamer.motion.flow import measure_flow
from streamer.motion.thumbnail import pooled

BASELINE_MS = 70  # change is measured over about this long, so that the frame rate does not matter
KEEP_EVERY_MS = 15  # bounds the history however fast frames come
MOTION_LEVELS = 1.5  # of change in some cell: less is no motion
STILL_EVIDENCE = 5  # a cell is surely still if that fits it better by one part in so many
BACKGROUND_FIT = 0.5  # lining up removes at least this share of the difference where things go with the background
TRACKED_PX = 0.2  # less flow than this means that none was found
_IDENTITY = np.eye(3)


@dataclass(frozen=True)
class Motion:
    """From one frame to the next. Its planes are on the motion grid."""

    transition: Transition = Transition.SMOOTH
    camera: Homography = None  # the background's move
    change: Floats | None = None  # grey levels over the last BASELINE_MS, apart from the camera's move
    # Gives `flow`, and measures it only at the first call: a frame's reply need not wait for it. None if nothing moved.
    measure_flow: Callable[[], Floats] | None = None
    # Grey levels: above 0 where things stayed put in the frame, and did not go with the background.
    # None if the camera stood still, or the caller told its move.
    staying: Floats | None = None
    background: Displacement = None  # from each place to where the background there was in the frame before

    @property
    def has_motion(self) -> bool:
        return self.camera is not None or self.measure_flow is not None

    @property
    def flow(self) -> Floats | None:
        """(rows, columns, 2) how far things moved apart from the camera's move; None if nothing did."""
        return self.measure_flow() if self.measure_flow else None


NO_MOTION = Motion()


@dataclass
class _Past:
    t_ms: float
    grey: Pixels
    camera: Homography = None  # its move from this thumbnail to the newest


class MotionAnalyser:
    """After a cut, make a new one."""

    def __init__(self, grey: Pixels, t_ms: float) -> None:
        self._tracker = CameraTracker(grey, t_ms)
        self._cuts = CutDetector()
        self._last = grey
        self._edges: Pixels | None = None
        self._history = deque([_Past(t_ms, grey)])

    @property
    def edges(self) -> Pixels:
        """The `edge_contrast` of the newest thumbnail, computed once."""
        if self._edges is None:
            self._edges = edge_contrast(self._last)
        return self._edges

    def step(self, grey: Pixels, t_ms: float, camera: Homography = None) -> Motion:
        """`camera` is the move since the last thumbnail, where the caller knows it."""
        told = camera is not None
        if camera is None:
            camera = self._tracker.follow(grey, t_ms)
        else:
            self._tracker.restart(grey, t_ms)
            camera = None if cv2.norm(camera, _IDENTITY) < 1e-9 else camera
        last = self._last
        self._last = grey
        self._edges = None
        lined_up = relit(warp(last, camera, grey), grey)
        transition = self._cuts.classify(last, camera, lined_up, grey)
        if transition is Transition.CUT:
            return Motion(transition)

        past = self._baseline(grey, t_ms, camera)
        before = lined_up if past.grey is last else relit(warp(past.grey, past.camera, grey), grey)
        change = measure_change(before, grey, None if past.camera is None else self.edges)
        background = None if camera is None else of_homography(invert(camera), size_of(change))
        if cv2.minMaxLoc(change)[1] <= MOTION_LEVELS:
            return Motion(transition, camera, change, background=background)
        flow = cache(partial(measure_flow, lined_up, grey, change))
        if background is None:
            return Motion(transition, camera, change, flow)

        with_background = _mismatch(lined_up, grey)
        in_place = _mismatch(last, grey)
        evidence = STILL_EVIDENCE * (with_background - in_place) / (with_background + 1)
        stillness = np.minimum(np.maximum(evidence, 0), 1)
        if told:  # What turns along with a robot's camera is its clock, its logo or its own body.
            return Motion(transition, camera, change * (1 - stillness), flow, background=background)
        flow = cache(partial(_with_followed_subject, flow, stillness, background, grey.shape[1]))
        staying = with_background - BACKGROUND_FIT * in_place
        return Motion(transition, camera, change, flow, staying, background)

    def _baseline(self, grey: Pixels, t_ms: float, camera: Homography) -> _Past:
        """Keeps this thumbnail, and gives the earlier one that is nearest to BASELINE_MS old."""
        history = self._history
        while len(history) > 1 and (history[0].t_ms + history[1].t_ms) / 2 <= t_ms - BASELINE_MS:
            history.popleft()
        for past in history:
            past.camera = compose(past.camera, camera)
        if t_ms - history[-1].t_ms >= KEEP_EVERY_MS:
            history.append(_Past(t_ms, grey))
        return history[0]


def _with_followed_subject(
    measure: Callable[[], Floats], stillness: Floats, background: Floats, width_px: int
) -> Floats:
    """A subject that a film's camera follows may cross the background too fast to be tracked. This adds its flow."""
    flow = measure()
    distance = np.abs(flow)
    untracked = distance[..., 0] + distance[..., 1] < TRACKED_PX / width_px
    return flow + cv2.merge([stillness * untracked] * 2) * (background - flow)


def _mismatch(before: Pixels, now: Pixels) -> Floats:
    """Grey levels around each cell."""
    return cast(Floats, cv2.blur(pooled(cv2.absdiff(now, before).astype(np.float32)), (3, 3)))
