"""The activity channels, which follow every frame: what moves, what has just appeared, and who speaks."""

import math
from typing import cast

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import Size
from streamer.geometry.displacement import displaced
from streamer.motion.analyser import Motion

# Running means, with their time constants. The readout learns what to make of them.
TIME_CONSTANTS_MS = {"recent_change": 50, "lasting_change": 600, "usual_change": 1500, "speed": 150}
ACTIVITY_CHANNELS = tuple(TIME_CONSTANTS_MS)
LIVELY_MS, CALM_MS = 250, 1000  # the time constants with which a picture becomes a video, and a still again
SPEED_UNIT = 0.03  # frames a second: about a degree a second on a usual screen
GOES_ON_SHARE = 0.05  # of a speed: a running mean above this shows that the move is not new

_SPEED = ACTIVITY_CHANNELS.index("speed")


class ActivityChannels:
    """Running means of one scene's change, by time and not by frame count. They move along with the picture."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self.liveliness = 0.0  # 0 for a still picture, 1 for a video
        self.planes: Floats = np.zeros((size[1], size[0], len(ACTIVITY_CHANNELS)), np.float32)
        self._interval_ms = 1.0

    def add(self, motion: Motion, elapsed_ms: float) -> None:
        """Takes a new frame's change and its camera's move."""
        shares = [_share(elapsed_ms, time_constant_ms) for time_constant_ms in TIME_CONSTANTS_MS.values()]
        planes = cv2.transform(displaced(self.planes, motion.background), np.diag([1 - share for share in shares]))
        if motion.change is not None and motion.measure_flow:
            shares[_SPEED] = 0
            planes = cv2.add(planes, cv2.transform(motion.change, np.array(shares)[:, None]))
        self.planes = cast(Floats, planes)
        self._interval_ms = max(elapsed_ms, 1)
        lively_ms = LIVELY_MS if motion.has_motion else CALM_MS
        self.liveliness += (motion.has_motion - self.liveliness) * _share(elapsed_ms, lively_ms)

    def follow_flow(self, flow: Floats) -> None:
        """Takes the speed from the newest frame's flow, and moves the means on to where things will be next."""
        across, down = cv2.split(flow)
        # Not `cv2.magnitude`, whose last bit depends on where the arrays lie in memory.
        speed = np.hypot(across, down * (self.size[1] / self.size[0])) * (1000 / self._interval_ms / SPEED_UNIT)
        planes = self.planes.copy()
        # Only what was moving before is taken to go on. A thing that has just appeared gets some flow by chance.
        was_moving = planes[..., _SPEED] > GOES_ON_SHARE * speed
        planes[..., _SPEED] += speed * _share(self._interval_ms, TIME_CONSTANTS_MS["speed"])
        self.planes = displaced(planes, -flow * was_moving[..., None])


def _share(elapsed_ms: float, time_constant_ms: float) -> float:
    """How much of a running mean a new value replaces."""
    return -math.expm1(-elapsed_ms / time_constant_ms)
