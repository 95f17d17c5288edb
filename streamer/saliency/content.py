"""The content channels: what the network saw, moved along with the picture until its next pass."""

import math
from typing import cast

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import Size
from streamer.geometry.displacement import displaced
from streamer.motion.analyser import Motion
from streamer.saliency.content_models import CONTENT_CHANNELS, Content
from streamer.saliency.drift import Drift

EASE_MS = 50  # the time constant with which one pass gives way to the next
EASED_MS = 4 * EASE_MS
_GAZE, _FACE, _CARRIED = map(CONTENT_CHANNELS.index, ("photograph_gaze", "face", "carried_gaze"))


def blank_content(size: Size) -> Floats:
    """For a frame that the network has not seen: gaze is spread evenly, and there is no face."""
    planes = np.ones((len(CONTENT_CHANNELS), size[1], size[0]), np.float32)
    planes[_FACE] = 0
    return planes


class ContentChannels:
    """Each move starts again from the planes as the pass gave them, so they stay sharp.

    All channels move with the camera, and `carried_gaze` with the optical flow too. Flow is often wrong, so the readout
    mixes that channel with `photograph_gaze`: on real clips the mixture predicts gaze better than either.
    """

    _planes: Floats

    def __init__(self, content: Content, drift: Drift, t_ms: float, previous: Floats | None = None) -> None:
        """`previous` is what was in use until now, to ease from."""
        self.content = content
        self._gaze = np.ascontiguousarray(content.planes[..., _GAZE])
        self._drift = drift
        self._adopted_ms = t_ms
        self._previous = previous
        self._move_with_camera()

    def follow_camera(self, motion: Motion) -> None:
        if motion.camera is None:
            return
        self._drift.follow_camera(motion)
        self._move_with_camera()

    def follow_flow(self, flow: Floats) -> None:
        self._drift.follow_flow(flow)
        self._planes = self._with_carried_gaze(self._planes)

    def easing(self, t_ms: float) -> bool:
        return self._previous is not None and t_ms - self._adopted_ms < EASED_MS

    def read(self, t_ms: float) -> Floats:
        """(channels, rows, columns) in the order of CONTENT_CHANNELS. Do not write to it."""
        if not self.easing(t_ms):
            self._previous = None
        if self._previous is None:
            return self._planes
        share = math.exp((self._adopted_ms - t_ms) / EASE_MS)
        return cast(Floats, cv2.addWeighted(self._previous, share, self._planes, 1 - share, 0))

    def _move_with_camera(self) -> None:
        self.displacement = self._drift.with_camera(self._gaze)  # back to the content's frame
        self._planes = self._with_carried_gaze(displaced(self.content.planes, self.displacement).transpose(2, 0, 1))

    def _with_carried_gaze(self, planes: Floats) -> Floats:
        planes = planes.copy()
        planes[_CARRIED] = displaced(self._gaze, self._drift.with_flow)
        return planes
