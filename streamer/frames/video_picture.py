"""A frame as a video decoder left it, converted only at the size that is asked for."""

from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

from streamer.arrays import Pixels
from streamer.frames.display_orientation import Orientation
from streamer.frames.hdr import LIGHT_TABLES, tone_mapped
from streamer.frames.pixels import converted, full_range
from streamer.frames.scaling import Size, scaled

# In these the first plane is 8-bit brightness.
PLANAR_FORMATS = frozenset({"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p", "nv12"})


class VideoPicture:
    """`size` is the size on display: upright, and with square pixels."""

    def __init__(self, frame: av.VideoFrame, orientation: Orientation, pixel_aspect: float) -> None:
        self._frame = frame
        self._orientation = orientation
        self._transfer = frame.color_trc
        self._is_full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        self.size = orientation.turned((max(1, round(frame.width * pixel_aspect)), frame.height))

    def grey(self, size: Size) -> Pixels:
        frame = self._frame
        plane = frame.planes[0]
        is_bottom_up = plane.line_size < 0
        if frame.format.name not in PLANAR_FORMATS or self._transfer in LIGHT_TABLES or is_bottom_up:
            return converted(self.bgr(size), cv2.COLOR_BGR2GRAY)
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(frame.height, plane.line_size)
        luma = scaled(rows[:, : frame.width], self._orientation.turned(size))
        return self._orientation.upright(np.ascontiguousarray(luma) if self._is_full_range else full_range(luma))

    def bgr(self, size: Size) -> Pixels:
        width, height = self._orientation.turned(size)
        is_hdr = self._transfer in LIGHT_TABLES
        # A new reformatter each time, as threads cannot share one.
        resized = VideoReformatter().reformat(
            self._frame, width, height, "bgr48le" if is_hdr else "bgr24", interpolation="AREA", threads=1
        )
        pixels: NDArray[Any] = np.ascontiguousarray(resized.to_ndarray())
        return self._orientation.upright(tone_mapped(pixels, self._transfer) if is_hdr else pixels)
