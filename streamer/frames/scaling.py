"""Quick resizing that still averages the pixels it leaves out."""

from typing import Any, cast

import cv2
from numpy.typing import NDArray

from streamer.arrays import Pixels

type Size = tuple[int, int]  # width, height


def size_of(picture: NDArray[Any]) -> Size:
    return picture.shape[1], picture.shape[0]


def scaled(picture: Pixels, size: Size) -> Pixels:
    """The picture at `size`; the same array if it has that size already."""
    # Halving averages every pixel, as INTER_AREA would at any ratio, but is several times quicker.
    while size_of(picture) != size:
        width, height = size_of(picture)
        step = max(size[0], (width + 1) // 2), max(size[1], (height + 1) // 2)
        picture = cast(Pixels, cv2.resize(picture, step))
    return picture
