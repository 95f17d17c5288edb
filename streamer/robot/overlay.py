"""Finds what turns with the camera: a burnt-in clock, a logo, a smudge, or a part of the robot itself.

After a turn, the detail of the world lies where the turn has taken it, and the detail of an overlay where it was.
"""

from typing import cast

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.frames.frame import Frame
from streamer.frames.scaling import Size
from streamer.geometry.homography import warp
from streamer.geometry.orientation import Viewpoint, turn_homography
from streamer.geometry.planes import resized
from streamer.motion.thumbnail import thumbnail

LEAST_TURN = 0.025  # of the frame's width, between the two pictures that are compared
WINDOW_PX = 7  # of a thumbnail: detail is compared over squares of this side
FAINT_DETAIL = 100.0  # squared grey levels of the Laplacian; weaker detail proves little
LEARNING_RATE = 0.35
EVIDENCE_THRESHOLD = 0.35  # of the mean evidence, which runs from -1 for the world to 1 for an overlay
MARGIN_PX = 15  # a thing draws gaze to its surroundings too
LARGEST_SHARE = 0.4  # if more of the frame stands still, the poses are wrong or the picture is frozen
SUPPRESSION = 1e-3


class OverlayDetector:
    def __init__(self) -> None:
        self._gain: Floats | None = None
        self._viewpoint: Viewpoint | None = None
        self._detail: Floats = np.zeros((0, 0), np.float32)
        self._evidence: Floats = self._detail

    def see(self, frame: Frame, viewpoint: Viewpoint) -> None:
        """Compares this frame with the last one that was kept, once the camera has turned far enough from that."""
        before = self._viewpoint
        if before and before.lens is not viewpoint.lens:
            before = None
        if before and _turn_size(before, viewpoint) < LEAST_TURN:
            return
        detail = cast(Floats, cv2.Laplacian(thumbnail(frame), cv2.CV_32F))
        if before and detail.shape == self._detail.shape:
            self._weigh(detail, turn_homography(viewpoint.lens, before.orientation, viewpoint.orientation))
        else:
            self._evidence = np.zeros_like(detail)
            self._gain = None
        self._viewpoint = viewpoint
        self._detail = detail

    def applied_to(self, gain: Floats | None, size: Size) -> Floats | None:
        """`gain`, a plane of `size` to multiply the map by, lowered where the overlay is. None stands for all 1."""
        if self._gain is None:
            return gain
        return resized(self._gain, size) if gain is None else gain * resized(self._gain, size)

    def _weigh(self, detail: Floats, turn: Floats) -> None:
        stayed = _local_mean(self._detail * detail)
        moved = _local_mean(warp(self._detail, turn, np.zeros_like(detail)) * detail)
        energy = _local_mean(self._detail**2 + detail**2) / 2
        evidence = ((stayed - moved) / (energy + FAINT_DETAIL)).clip(-1, 1)
        # An edge that runs along the turn fits both, and leaves what is known as it is.
        fits_both = (np.minimum(stayed, moved) / (energy + FAINT_DETAIL)).clip(0, 1)
        self._evidence += LEARNING_RATE * (evidence - (1 - fits_both) * self._evidence)

        found = cv2.dilate(
            (self._evidence > EVIDENCE_THRESHOLD).astype(np.uint8), np.ones((MARGIN_PX, MARGIN_PX), np.uint8)
        )
        is_plausible = 0 < cv2.countNonZero(found) < LARGEST_SHARE * found.size
        self._gain = np.where(found, np.float32(SUPPRESSION), np.float32(1)) if is_plausible else None


def _turn_size(before: Viewpoint, after: Viewpoint) -> float:
    """How far the middle of the picture has moved, in widths of the frame."""
    return float(np.linalg.norm(before.orientation[:, 2] - after.orientation[:, 2])) * after.lens.focal[0]


def _local_mean(plane: Floats) -> Floats:
    return cast(Floats, cv2.blur(plane, (WINDOW_PX, WINDOW_PX)))
