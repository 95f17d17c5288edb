"""The state of one scene: from a first frame, a cut or a long gap, to the next."""

import math

import numpy as np

from streamer.arrays import Floats, Pixels
from streamer.geometry.homography import Homography
from streamer.motion.analyser import NO_MOTION, Motion, MotionAnalyser
from streamer.motion.thumbnail import grid_size, pooled
from streamer.saliency.activity import ActivityChannels
from streamer.saliency.schedule import REST_MS

SETTLED_MS = 5000  # after the last motion, nothing is left of it in the channels


class Scene:
    def __init__(self, grey: Pixels, t_ms: float) -> None:
        self.grey = grey
        self.activity = ActivityChannels(grid_size(grey))
        self._analyser = MotionAnalyser(grey, t_ms)
        self._t_ms = t_ms
        self._moved_ms = -math.inf
        self._changed_ms = -math.inf

    def follow_on(self, earlier: Scene) -> None:
        """After a cut in a video, this is a video from its first frame."""
        self._moved_ms = earlier._moved_ms
        self.activity.liveliness = earlier.activity.liveliness

    def step(self, grey: Pixels, t_ms: float, camera: Homography) -> Motion:
        """Takes the next thumbnail, which has the same shape."""
        elapsed_ms = t_ms - self._t_ms
        self._t_ms = t_ms
        if grey is not self.grey:
            self._changed_ms = t_ms
        self.grey = grey
        if camera is None and t_ms - elapsed_ms - self._changed_ms > SETTLED_MS:
            return NO_MOTION
        motion = self._analyser.step(grey, t_ms, camera)
        self.activity.add(motion, elapsed_ms)
        if motion.has_motion:
            self._moved_ms = self._changed_ms = t_ms
        return motion

    def edges(self) -> Floats:
        """The newest thumbnail's contrast on the motion grid, in grey levels."""
        return pooled(self._analyser.edges).astype(np.float32)

    def at_rest(self, t_ms: float) -> bool:
        return t_ms - self._moved_ms >= REST_MS

    def settled(self, t_ms: float) -> bool:
        return t_ms - self._moved_ms >= SETTLED_MS
