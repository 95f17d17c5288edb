"""The eight ways in which a stored picture may be turned or mirrored for display."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from streamer.arrays import Pixels
from streamer.frames.scaling import Size


class Orientation(NamedTuple):
    """What to do to the stored pixels, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_exif(cls, tag: object) -> Self:
        """From EXIF's orientation, 1 to 8. Any other value leaves the picture as it is."""
        return cls(tag in (5, 6, 7, 8), tag in (2, 3, 6, 7), tag in (3, 4, 7, 8))

    @classmethod
    def from_display_matrix(cls, data: bytes) -> Self:
        """From FFmpeg's nine integers, which show the stored point (x, y) at (a x + c y, b x + d y)."""
        (a, b, _), (c, d, _), _ = np.frombuffer(data, np.int32).reshape(3, 3).tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def turned(self, size: Size) -> Size:
        """The upright size for a stored one, or the other way round."""
        return (size[1], size[0]) if self.transpose else size

    def upright(self, pixels: Pixels) -> Pixels:
        if self.transpose:
            pixels = np.asarray(cv2.transpose(pixels))
        if self.flip_x:
            pixels = np.asarray(cv2.flip(pixels, 1))
        if self.flip_y:
            pixels = np.asarray(cv2.flip(pixels, 0))
        return pixels


AS_STORED = Orientation()
