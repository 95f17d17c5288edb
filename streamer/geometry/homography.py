"""Homographies. One acts on fractions of the frame, and None is a camera that stood still."""

from functools import lru_cache
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats
from streamer.frames.scaling import Size

type Homography = Floats | None


def compose(first: Homography, second: Homography) -> Homography:
    """One move of the camera after another."""
    if first is None or second is None:
        return second if first is None else first
    return second @ first


def invert(move: Homography) -> Homography:
    return None if move is None else cast(Floats, cv2.invert(move)[1])


@lru_cache(maxsize=64)
def _pixel_frame(size: Size) -> tuple[Floats, Floats]:
    """From fractions to the pixel centres of a map of that size, and back."""
    to_pixels = np.array([[size[0], 0, -0.5], [0, size[1], -0.5], [0, 0, 1]])
    return to_pixels, np.linalg.inv(to_pixels)


def in_pixels(move: Floats, size: Size) -> Floats:
    to_pixels, to_fractions = _pixel_frame(size)
    return to_pixels @ move @ to_fractions


def in_fractions(move: Floats, size: Size) -> Floats:
    to_pixels, to_fractions = _pixel_frame(size)
    return to_fractions @ move @ to_pixels


def warp(plane: NDArray[Any], move: Homography, behind: NDArray[Any] | None = None) -> NDArray[Any]:
    """A (rows, columns[, up to 4]) map after the camera's move. What comes into view shows `behind`, or the edge."""
    if move is None:
        return plane
    size = plane.shape[1], plane.shape[0]
    if behind is None:
        return cv2.warpPerspective(plane, in_pixels(move, size), size, borderMode=cv2.BORDER_REPLICATE)
    return cv2.warpPerspective(plane, in_pixels(move, size), size, behind.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def transform_points(motion: Floats, places: Floats) -> Floats:
    """Where a homography takes (..., 2) places; NaN for those that end up behind the camera."""
    x = places[..., 0]
    y = places[..., 1]
    new_x, new_y, depth = (row[0] * x + row[1] * y + row[2] for row in motion.tolist())
    depth = np.where(depth > 1e-3, depth, np.nan)
    return np.stack([new_x / depth, new_y / depth], axis=-1)
