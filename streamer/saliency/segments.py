"""Finds plain objects, which have none of the network's attributes, by their outlines alone."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints, Pixels
from streamer.geometry.planes import blurred

PLAIN_OBJECTS = 4
SMOOTHING_PX = 1.5  # so that texture does not break an object up
MIN_SEED_PX = 12
MIN_OUTLINE_CONTRAST = 8  # in 8-bit Lab levels; a fainter outline is noise or shading
AREA_LIMITS = (0.002, 0.15)  # of the picture: smaller cannot be recognised, and larger is background
MAX_ON_BORDER = 0.15  # of its outline: sky, ground and walls run out of the picture
MAX_TAKEN = 0.25  # of its area: with more it is a part of a known object

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def plain_segments(bgr: Pixels, taken: NDArray[np.bool_], most: int = PLAIN_OBJECTS) -> Ints:
    """The `most` segments with the clearest outlines, numbered from 1 in a map of the picture's size. The rest is 0.

    `bgr` is about 250 pixels wide. `taken`, of the same size, marks the objects that are already known.
    """
    lab = blurred(cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab), SMOOTHING_PX)
    steps = cv2.split(cv2.morphologyEx(lab, cv2.MORPH_GRADIENT, _NEIGHBOURS))
    contrast = cast(Floats, np.maximum.reduce(steps))
    segments = _watershed(bgr, contrast)
    count = int(segments.max()) + 1

    def total(where: NDArray[np.bool_], values: Floats | None = None) -> Floats:
        return np.bincount(segments[where], None if values is None else values[where], count).astype(float)

    outline = cv2.dilate((segments == 0).view(np.uint8), _NEIGHBOURS).view(bool)
    border = np.ones_like(outline)
    border[2:-2, 2:-2] = False
    area_px = total(segments > 0)
    outline_px = np.maximum(total(outline), 1)
    clarity = total(outline, contrast) / outline_px
    is_object = (
        (area_px >= AREA_LIMITS[0] * segments.size)
        & (area_px <= AREA_LIMITS[1] * segments.size)
        & (total(border) <= MAX_ON_BORDER * outline_px)
        & (total(taken) <= MAX_TAKEN * area_px)
        & (clarity >= MIN_OUTLINE_CONTRAST)
    )
    candidates = np.flatnonzero(is_object)
    chosen = candidates[np.argsort(-clarity[candidates])[:most]]
    numbers = np.zeros(count, np.uint8)
    numbers[chosen] = np.arange(len(chosen)) + 1
    return numbers[segments]


def _watershed(bgr: Pixels, contrast: Floats) -> Ints:
    """Segments grown from the even patches. The lines between them, and the picture's rim, are 0."""
    even = contrast <= max(float(np.median(contrast)), MIN_OUTLINE_CONTRAST)
    _, patches, boxes, _ = cv2.connectedComponentsWithStats(even.view(np.uint8), connectivity=4)
    areas_px = boxes[np.asarray(patches, np.intp), cv2.CC_STAT_AREA]
    seeds = np.where(areas_px >= MIN_SEED_PX, patches, 0).astype(np.int32)
    return np.maximum(cv2.watershed(bgr, seeds), 0).astype(np.intp)
