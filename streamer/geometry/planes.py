"""Resizing and blurring of maps, and looking places up in them."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints
from streamer.frames.scaling import Size


def resized(plane: NDArray[Any], size: Size) -> Floats:
    return cast(Floats, cv2.resize(plane, size))


def blurred(plane: NDArray[Any], sigma_px: float) -> Floats:
    side = 2 * round(2.5 * sigma_px) + 1
    return cast(Floats, cv2.GaussianBlur(plane, (side, side), sigma_px))


def grid_cell(grid: NDArray[Any], x: Floats, y: Floats) -> Ints:
    """The cell of `grid`, counted by rows, under each place in fractions of the frame; the nearest, for one outside."""
    rows, columns = grid.shape[:2]
    return clamp(y * rows, rows) * columns + clamp(x * columns, columns)


def within_frame(places: Floats) -> Floats:
    """The nearest places in view, in fractions of the frame."""
    return np.minimum(np.maximum(places, 0), 1)


def clamp(level: Floats, bins: int) -> Ints:
    """The whole part of `level`, kept among the bins. NaN goes to the last."""
    return np.maximum(np.fmin(level, bins - 1), 0).astype(np.intp)
