"""What changed between two thumbnails that are lined up, apart from the lighting and the sensor's noise."""

from typing import cast

import cv2
import numpy as np

from streamer.arrays import Floats, Pixels
from streamer.motion.thumbnail import pooled

NOISE_LEVELS = 2  # grey levels that even a good camera and codec leave
EDGE_SLACK = 0.25  # of the local contrast: what is left of an edge when a moved picture is lined up
MAX_GAIN = 2.5  # a larger change of brightness is a change of scene
STEADY_GAIN = 0.002  # if the rows' gains are this near to 1 on average, the light has not changed
_SAMPLED_COLUMNS = np.s_[:, 2::5]
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def relit(before: Pixels, now: Pixels) -> Pixels:
    """`before` in the lighting of `now`.

    Each row gets its own gain, since a rolling shutter turns a lamp's flicker into bands. The gain is the row's median
    ratio, so a thing that covers less than half of the row does not sway it.
    """
    ratios = _samples(now) / _samples(before)
    ratios.sort(axis=1)
    gains = ratios[:, ratios.shape[1] // 2, None]
    if cv2.norm(gains - 1, cv2.NORM_L1) < STEADY_GAIN * len(gains):
        return before
    full = cv2.convertScaleAbs(before * np.minimum(np.maximum(gains, 1 / MAX_GAIN), MAX_GAIN))
    # Where a colour is at the top of its range it follows the light only in part, so any part of the gain will do.
    return cast(Pixels, cv2.max(cv2.min(now, cv2.max(before, full)), cv2.min(before, full)))


def _samples(grey: Pixels) -> Floats:
    """Never 0."""
    return grey[_SAMPLED_COLUMNS].astype(np.float32) + 1


def edge_contrast(grey: Pixels) -> Pixels:
    """The range of grey levels around each pixel."""
    return cast(Pixels, cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEIGHBOURS))


def measure_change(before: Pixels, now: Pixels, edges: Pixels | None) -> Floats:
    """Grey levels on the motion grid. Give the `edge_contrast` of `now` if `before` had to be moved to line up."""
    difference = cv2.absdiff(now, before)
    if edges is None:
        difference = cv2.addWeighted(difference, 1, difference, 0, -NOISE_LEVELS)
    else:
        difference = cv2.addWeighted(difference, 1, edges, -EDGE_SLACK, -NOISE_LEVELS)
    change = pooled(difference.astype(np.float32))
    if cv2.countNonZero(change) < change.size - change.size // 4:
        return change
    # Heavier noise is everywhere, so the quieter cells show how much of it there is.
    quiet_level = np.partition(change, change.size // 4, axis=None)[change.size // 4]
    return np.maximum(change - 2 * quiet_level, 0)
