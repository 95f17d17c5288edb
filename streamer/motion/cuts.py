"""Tells a cut to another scene from a sudden change within one."""

import math
from enum import Enum, auto

import cv2
import numpy as np

from streamer.arrays import Floats, Pixels
from streamer.geometry.homography import Homography, warp
from streamer.motion.camera import slide

# Mean grey levels from one frame to the next.
SUDDEN_LEVELS = 2  # beyond twice the usual difference
JUMP_LEVELS = 5
BUSY_LEVELS = 12
BUSY_TONE_CHANGE = 0.2  # how far the histograms must differ too, if the picture was already changing fast
USUAL_DECAY = 0.7  # of the usual difference, each frame
CUT_LIKENESS = 0.35
SLID_LIKENESS = 0.5  # higher, since the best of all slides is alike by chance


class Transition(Enum):
    SMOOTH = auto()
    JUMP = auto()  # much changed at once, though the scene is the same
    CUT = auto()


class CutDetector:
    def __init__(self) -> None:
        self._usual_difference = 0.0

    def classify(self, before: Pixels, camera: Homography, lined_up: Pixels, now: Pixels) -> Transition:
        """`lined_up` is `before`, moved with the camera and relit."""
        difference = cv2.norm(now, lined_up, cv2.NORM_L1) / now.size
        sudden = difference > SUDDEN_LEVELS + 2 * self._usual_difference
        self._usual_difference = max(difference, USUAL_DECAY * self._usual_difference)
        # Steady change that keeps its tones is footage too busy or blurred to follow, and no cut.
        suspect = sudden or (difference > BUSY_LEVELS and _tone_change(now, before) > BUSY_TONE_CHANGE)
        unlike = suspect and _likeness(now, warp(before, camera)) < CUT_LIKENESS
        if unlike and _likeness(now, warp(before, slide(before, now))) < SLID_LIKENESS:
            return Transition.CUT
        return Transition.JUMP if sudden and difference > JUMP_LEVELS else Transition.SMOOTH


def _tone_change(one: Pixels, other: Pixels) -> float:
    """The share of pixels that would have to change their brightness, wherever they lie."""
    return cv2.norm(_histogram(one), _histogram(other), cv2.NORM_L1) / one.size


def _histogram(grey: Pixels) -> cv2.typing.MatLike:
    """Of every second row."""
    return cv2.calcHist([grey[::2]], [0], None, [32], [0, 256])


def _likeness(one: Pixels, other: Pixels) -> float:
    """The correlation of two pictures' coarse outlines, which neither lighting nor a small move upsets."""
    first = _outlines(one)
    second = _outlines(other)
    floor = first.size  # one grey level all over: two blank pictures are alike
    return float(((first * second).sum() + floor) / math.sqrt(((first**2).sum() + floor) * ((second**2).sum() + floor)))


def _outlines(grey: Pixels) -> Floats:
    size = grey.shape[1] // 5, grey.shape[0] // 5
    small = cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.subtract(small, cv2.blur(small, (7, 7)), dtype=np.float32)
