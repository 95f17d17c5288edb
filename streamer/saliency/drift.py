"""How the picture has moved since the frame that a pass of the network saw."""

import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import size_of
from streamer.geometry.displacement import Displacement, chain
from streamer.geometry.planes import resized
from streamer.motion.analyser import Motion


class Drift:
    """Two ways back to the pass's frame: by the camera's move alone, and by that and the optical flow."""

    def __init__(self) -> None:
        self.with_flow: Displacement = None
        self._background: Displacement = None
        self._staying: Floats | None = None

    def follow_camera(self, motion: Motion) -> None:
        self._background = chain(self._background, motion.background)
        self.with_flow = chain(self.with_flow, motion.background)
        if motion.staying is not None:
            self._staying = motion.staying if self._staying is None else self._staying + motion.staying

    def follow_flow(self, flow: Floats) -> None:
        self.with_flow = chain(self.with_flow, -flow)

    def with_camera(self, gaze: Floats) -> Displacement:
        """The background's move, unless the camera keeps pace with the peaks of this density."""
        if self._staying is None:
            return self._background
        peaks = np.square(resized(gaze, size_of(self._staying)))
        return None if np.vdot(self._staying, peaks) > 0 else self._background
