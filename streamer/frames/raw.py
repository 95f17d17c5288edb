"""Reads raw frames, laid out as V4L2 and ROS lay them out."""

import cv2
import numpy as np

from streamer.arrays import Pixels
from streamer.errors import InputError
from streamer.frames.limits import check_length, check_size
from streamer.frames.pixels import ArrayPicture, YuvPicture, scaled_copy, stored_picture, stored_size
from streamer.frames.scaling import Size, scaled

BYTES_A_PIXEL = {"bgr8": 3, "rgb8": 3, "mono8": 1, "bgra8": 4, "rgba8": 4, "yuyv": 2, "uyvy": 2, "nv12": 1}
RAW_ENCODINGS = tuple(BYTES_A_PIXEL)


def raw_picture(data: bytes, encoding: str, width: int, height: int, step: int | None) -> ArrayPicture | YuvPicture:
    """See `Frame.from_raw`. The picture holds a small copy, and none of `data`."""
    if encoding not in RAW_ENCODINGS:
        raise InputError("bad_image", f"the encoding must be one of {', '.join(RAW_ENCODINGS)}, not {encoding!r}")
    check_size(width, height)
    check_length(len(data))
    if encoding in ("yuyv", "uyvy", "nv12") and width % 2:
        raise InputError("bad_image", f"{encoding} needs an even width, not {width}")
    if encoding == "nv12" and height % 2:
        raise InputError("bad_image", f"nv12 needs an even height, not {height}")

    row_bytes = width * BYTES_A_PIXEL[encoding]
    step = row_bytes if step is None else step
    if step < row_bytes:
        raise InputError("bad_image", f"step is {step}, but a row of {width} {encoding} pixels is {row_bytes} bytes")
    row_count = height * 3 // 2 if encoding == "nv12" else height
    if len(data) != row_count * step:
        advice = "; if rows are padded, give step" if step == row_bytes and len(data) > row_count * step else ""
        expected = f"{width} x {height} pixels of {encoding} are {row_count * step:,} bytes"
        raise InputError("bad_image", f"{expected}, but {len(data):,} came{advice}")

    rows = np.frombuffer(data, np.uint8).reshape(row_count, step)[:, :row_bytes]
    size = stored_size((width, height))
    if encoding == "nv12":
        return YuvPicture(scaled_copy(rows[:height], size), _thinned(rows[height:], size))
    if encoding in ("yuyv", "uyvy"):
        byte_pairs = rows.reshape(height, width, 2)
        luma_at = encoding.index("y")
        luma = np.asarray(cv2.extractChannel(byte_pairs, luma_at), np.uint8)
        chroma = np.asarray(cv2.extractChannel(byte_pairs[:: height // size[1]], 1 - luma_at), np.uint8)
        return YuvPicture(scaled(luma, size), _thinned(chroma, size))
    return stored_picture(rows.reshape(height, width, -1), rgb=encoding.startswith("rgb"))


def _thinned(chroma_rows: Pixels, size: Size) -> Pixels:
    """A (height, width, 2) copy of rows of U and V in turn, at no less than `size` unless they are smaller.

    Colour is smooth enough to be sampled, and OpenCV is slow to average two channels.
    """
    pairs = chroma_rows.view(np.uint16)
    sampled = pairs[:: max(1, pairs.shape[0] // size[1]), :: max(1, pairs.shape[1] // size[0])].copy()
    return sampled[..., None].view(np.uint8)
