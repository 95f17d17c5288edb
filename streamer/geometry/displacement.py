"""Displacement fields: for each cell of a coarse grid, the step to where its content comes from.

A field is (rows, columns, 2) float32 fractions of the frame. None is a field in which nothing moves.
"""

from functools import lru_cache
from typing import cast

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import Size, size_of
from streamer.geometry.homography import Homography
from streamer.geometry.planes import resized

type Displacement = Floats | None
_FAR = 4.0  # frames away: keeps finite what a large turn takes to the horizon


@lru_cache(maxsize=64)
def cell_centres(size: Size) -> Floats:
    """(rows, columns, 2) fractions of the frame. Do not write to it."""
    return np.stack(np.meshgrid(*((np.arange(side) + 0.5) / side for side in size)), axis=2).astype(np.float32)


@lru_cache(maxsize=64)
def _pixels(size: Size) -> tuple[Floats, Floats]:
    """Each pixel's own coordinates, and the size, both in the shape of a field."""
    sizes = np.full((size[1], size[0], 2), size, np.float32)
    return cell_centres(size) * sizes - np.float32(0.5), sizes


def of_homography(move: Homography, size: Size) -> Floats:
    centres = cell_centres(size)
    moved = centres if move is None else cv2.perspectiveTransform(centres, move)
    return np.maximum(np.minimum(moved - centres, _FAR), -_FAR)


def displaced(plane: Floats, field: Displacement) -> Floats:
    """A (rows, columns[, up to 4]) map with its content moved by the field. What comes into view repeats the edge."""
    if field is None:
        return plane
    size = size_of(plane)
    pixels, sizes = _pixels(size)
    steps = field if size_of(field) == size else resized(field, size)
    sources = steps * sizes + pixels
    return cast(Floats, cv2.remap(plane, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def chain(earlier: Displacement, later: Displacement) -> Displacement:
    """The field of one move after another."""
    if earlier is None or later is None:
        return later if earlier is None else earlier
    return displaced(earlier, later) + later


def share_in_view(field: Displacement) -> float:
    """How much of the frame has its source inside the frame."""
    if field is None:
        return 1.0
    inside = cv2.inRange(cell_centres(size_of(field)) + field, (0.0, 0.0), (1.0, 1.0))
    return cv2.countNonZero(inside) / inside.size
