"""Pictures that are already pixels: arrays, and raw frames from cameras."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Pixels
from streamer.frames.scaling import Size, scaled, size_of

# A large picture is halved for as long as it keeps this area and this shorter side, as a tall page needs.
KEPT_AREA_PX = 640 * 360
KEPT_SIDE_PX = 360
MAX_KEPT_AREA_PX = 2048 * 2048  # a very long strip is halved further

# Video keeps black at 16 and white at 235.
_FULL_RANGE = np.clip(np.round((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)
# From (Y, U, V, 1) to BGR, by ITU-R BT.601, as webcams use it.
_YUV_TO_BGR = np.array([[1.164, 2.017, 0, -276.8], [1.164, -0.392, -0.813, 135.6], [1.164, 0, 1.596, -222.9]])


class ArrayPicture:
    """8-bit BGR or grey pixels, to which nobody will write."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels

    def grey(self, size: Size) -> Pixels:
        return scaled(self._pixels if self._pixels.ndim == 2 else converted(self._pixels, cv2.COLOR_BGR2GRAY), size)

    def bgr(self, size: Size) -> Pixels:
        pixels = scaled(self._pixels, size)
        return pixels if pixels.ndim == 3 else converted(pixels, cv2.COLOR_GRAY2BGR)


class YuvPicture:
    """`luma` is (height, width) and `chroma` is (height, width, 2), each at a size of its own."""

    def __init__(self, luma: Pixels, chroma: Pixels) -> None:
        self._luma = luma
        self._chroma = chroma

    def grey(self, size: Size) -> Pixels:
        return full_range(scaled(self._luma, size))

    def bgr(self, size: Size) -> Pixels:
        yuv = cv2.merge([scaled(self._luma, size), scaled(self._chroma, size)])
        return cast(Pixels, cv2.transform(yuv, _YUV_TO_BGR))


def converted(pixels: Pixels, code: int) -> Pixels:
    return cast(Pixels, cv2.cvtColor(pixels, code))


def full_range(luma: Pixels) -> Pixels:
    return cast(Pixels, cv2.LUT(luma, _FULL_RANGE))


def stored_size(size: Size) -> Size:
    """The size at which a picture is held: a small one is read quickly, and takes little memory."""
    width, height = size
    while width * height >= 4 * KEPT_AREA_PX:
        if min(width, height) < 2 * KEPT_SIDE_PX and width * height <= MAX_KEPT_AREA_PX:
            break
        width = (width + 1) // 2
        height = (height + 1) // 2
    return width, height


def scaled_copy(given: NDArray[Any], size: Size) -> NDArray[Any]:
    return given.copy() if size_of(given) == size else scaled(given, size)


def stored_picture(given: NDArray[Any], *, rgb: bool) -> ArrayPicture:
    """From 1, 3 or 4 channels of 8 or 16 bits. It shares no memory with `given`, and ignores alpha."""
    pixels = scaled_copy(given, stored_size(size_of(given)))
    if pixels.dtype != np.uint8:
        pixels = (pixels >> 8).astype(np.uint8)
    channels = pixels.shape[2:]
    if channels == (4,):
        pixels = converted(pixels, cv2.COLOR_RGBA2BGR if rgb else cv2.COLOR_BGRA2BGR)
    elif channels == (3,) and rgb:
        pixels = converted(pixels, cv2.COLOR_RGB2BGR)
    elif channels == (1,):
        pixels = pixels[..., 0]
    return ArrayPicture(pixels)
