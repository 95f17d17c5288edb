"""The small grey picture that motion is measured on, and the coarser grid that the results are given on."""

import math
from typing import Any

from numpy.typing import NDArray

from streamer.arrays import Floats, Pixels
from streamer.frames.frame import THUMBNAIL_AREA_PX, Frame
from streamer.frames.scaling import Size
from streamer.geometry.planes import resized

BLOCK_PX = 10  # a thumbnail's sides are multiples of this
CELL_PX = 4
MAX_ASPECT = 4


def thumbnail(frame: Frame) -> Pixels:
    """About the same area for every shape."""
    aspect = min(max(frame.width / frame.height, 1 / MAX_ASPECT), MAX_ASPECT)
    width = BLOCK_PX * round(math.sqrt(THUMBNAIL_AREA_PX * aspect) / BLOCK_PX)
    height = BLOCK_PX * round(math.sqrt(THUMBNAIL_AREA_PX / aspect) / BLOCK_PX)
    return frame.grey((width, height))


def grid_size(grey: NDArray[Any]) -> Size:
    return grey.shape[1] // CELL_PX, grey.shape[0] // CELL_PX


def pooled(plane: NDArray[Any]) -> Floats:
    """The means of a thumbnail-sized plane over the grid's cells."""
    return resized(resized(plane, (plane.shape[1] // 2, plane.shape[0] // 2)), grid_size(plane))
