"""One picture, checked once and then read at whatever small size is needed."""

from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Pixels
from streamer.errors import InputError
from streamer.frames.image_files import THUMBNAIL_AREA_PX, FilePicture
from streamer.frames.limits import MAX_IMAGE_BYTES, MAX_PIXELS, check_size
from streamer.frames.pixels import stored_picture
from streamer.frames.raw import RAW_ENCODINGS, raw_picture
from streamer.frames.scaling import Size, size_of

__all__ = ["MAX_IMAGE_BYTES", "MAX_PIXELS", "RAW_ENCODINGS", "THUMBNAIL_AREA_PX", "Frame"]


class Picture(Protocol):
    """A frame's content, in whichever form it came."""

    def grey(self, size: Size) -> Pixels: ...

    def bgr(self, size: Size) -> Pixels: ...


class Frame:
    """Never changes, so any thread may read it. The constructors raise `InputError`; nothing fails after them.

    `width` and `height` are the picture's as sent, upright. Do not write to the arrays that it gives.
    """

    def __init__(self, size: Size, picture: Picture) -> None:
        self.size = size
        self.width, self.height = size
        self._picture = picture

    @classmethod
    def of(cls, image: object, previous: Self | None = None) -> Self:
        """From a frame, an array or a file's bytes."""
        if isinstance(image, cls):
            return image
        if isinstance(image, np.ndarray):
            return cls.from_array(image)
        if isinstance(image, bytes | bytearray | memoryview):
            return cls.from_file(bytes(image), previous)
        raise InputError("bad_image", f"an image is a NumPy array or a file's bytes, not {type(image).__name__}")

    @classmethod
    def from_file(cls, data: bytes, previous: Self | None = None, max_pixels: int = MAX_PIXELS) -> Self:
        """From the bytes of an image file. If `previous` came from the same bytes, it is given back at once.

        A file with more than `max_pixels` is refused as `too_large` before any of it is decoded.
        """
        if previous and previous.file == data:
            return previous
        picture = FilePicture(data, max_pixels)
        return cls(picture.size, picture)

    @classmethod
    def from_raw(cls, data: bytes, encoding: str, width: int, height: int, step: int | None = None) -> Self:
        """From rows of 8-bit pixels in one of `RAW_ENCODINGS`. `step` is the bytes a row, if rows are padded."""
        return cls((width, height), raw_picture(data, encoding, width, height, step))

    @classmethod
    def from_array(cls, array: NDArray[Any]) -> Self:
        """From a grey, BGR or BGRA array of uint8 or uint16, as OpenCV gives. The caller may reuse it afterwards."""
        if array.dtype not in (np.uint8, np.uint16):
            raise InputError(
                "bad_image", f"the array holds {array.dtype}; scale it to 0..255 and convert it with .astype('uint8')"
            )
        if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(
                "bad_image", f"the array's shape is {array.shape}, not (height, width) or (height, width, 1, 3 or 4)"
            )
        check_size(*size_of(array))
        # OpenCV would copy the usual view `rgb[..., ::-1]` byte by byte, in ten times as long.
        flipped = array.shape[2:] == (3,) and array.strides[2] < 0
        return cls(size_of(array), stored_picture(array[..., ::-1] if flipped else array, rgb=flipped))

    @property
    def file(self) -> bytes | None:
        """The image file that the frame came from, if it came from one."""
        return self._picture.data if isinstance(self._picture, FilePicture) else None

    def grey(self, size: Size) -> Pixels:
        """(height, width) brightness at `size`, which is (width, height)."""
        return self._picture.grey(size)

    def bgr(self, size: Size) -> Pixels:
        """(height, width, 3) colour at `size`, which is (width, height).

        Files and video give all their detail. Of a large array or raw frame, only a reduced copy is held.
        """
        return self._picture.bgr(size)
