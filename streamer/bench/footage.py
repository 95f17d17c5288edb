"""The frames that the benchmarks send, and the plain decode that their times are counted in."""

import ctypes
import itertools
import platform
import statistics
import time
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from streamer.errors import InputError
from streamer.frames.sources import open_source

FPS = 30
JPEG_QUALITY = 85
HD = (1280, 720)
Encoding = Literal["jpeg", "png", "raw"]
# For glibc's `mallopt`.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


def keep_freed_memory() -> None:
    """Stops this process from getting fresh pages for each frame, which would be most of a raw 4K frame's trip."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, 2**29)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)  # the most that it allows


class Footage:
    """The opening frames of a clip, kept as 720p JPEG files."""

    def __init__(self, clip: Path, count: int) -> None:
        with open_source(clip) as source:
            pictures = (image for _, image in itertools.islice(source, count) if not isinstance(image, bytes))
            self.jpegs = [_encoded(_resized(picture, HD), "jpeg") for picture in pictures]
        if len(self.jpegs) < 2:
            raise InputError("bad_source", f"{clip}: the benchmark needs a clip, not a picture")

    def frame(self, number: int, size: tuple[int, int] = HD, encoding: Encoding = "jpeg") -> dict[str, Any]:
        """A frame message's picture fields. The clip plays forwards and then backwards, so that it never cuts."""
        last = len(self.jpegs) - 1
        jpeg = self.jpegs[abs((number + last) % (2 * last) - last)]
        if (size, encoding) == (HD, "jpeg"):
            return {"image": jpeg}
        image = _encoded(_resized(decoded(jpeg), size), encoding)
        return {"image": image} | (
            {"encoding": "bgr8", "width": size[0], "height": size[1]} if encoding == "raw" else {}
        )

    def decode_ms(self, number: int) -> float:
        """The unit: how long OpenCV takes, now, to decode that frame's 720p JPEG at full size."""
        jpeg = self.frame(number)["image"]
        start_s = time.perf_counter()
        decoded(jpeg)
        return 1000 * (time.perf_counter() - start_s)

    def mean_decode_ms(self) -> float:
        self.decode_ms(0)  # the first pays for fresh memory
        return statistics.mean(map(self.decode_ms, range(len(self.jpegs))))


def decoded(file: bytes) -> Any:
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)


def _resized(picture: Any, size: tuple[int, int]) -> Any:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_CUBIC)


def _encoded(picture: Any, encoding: Encoding) -> bytes:
    if encoding == "raw":
        return bytes(picture.data)
    settings = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if encoding == "jpeg" else []
    return cv2.imencode(f".{encoding}", picture, settings)[1].tobytes()
