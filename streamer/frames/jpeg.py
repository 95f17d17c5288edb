"""Decodes a JPEG at reduced size, which takes a fraction of the time. Most frames come this way."""

import math

import av
import simplejpeg

from streamer.arrays import Pixels
from streamer.frames.scaling import Size

START_OF_IMAGE = b"\xff\xd8"
END_OF_IMAGE = b"\xff\xd9"
START_OF_SCAN = b"\xff\xda"
BASELINE_FRAME = b"\xff\xc0"
EXIF_SEGMENT = b"\xff\xe1"
SHARP_ENOUGH = 0.9  # of the size that is asked for


def plain_size(data: bytes) -> Size | None:
    """The size of a baseline JPEG with no EXIF, as cameras stream them. Pillow takes several times as long to say."""
    if not data.startswith(START_OF_IMAGE):
        return None
    header = data[: data.find(START_OF_SCAN)]
    if EXIF_SEGMENT in header or BASELINE_FRAME not in header:
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except ValueError, KeyError:
        return None
    return (width, height) if colours in ("YCbCr", "Gray") else None


def decode(data: bytes, stored: Size, wanted: Size, *, grey: bool) -> Pixels:
    """Grey or BGR pixels, at no less than about `wanted`. Raises `ValueError` for damage, and for any quirk."""
    # Of libjpeg's steps of an eighth only these have vector code: 3/8 takes longer than 1/2.
    room = min(stored[0] / wanted[0], stored[1] / wanted[1]) / SHARP_ENOUGH
    factor = next((factor for factor in (8, 4, 2) if factor <= room), 1)
    pixels = simplejpeg.decode_jpeg(
        data,
        "GRAY" if grey else "BGR",
        fastupsample=factor > 1,
        min_width=math.ceil(stored[0] / factor),
        min_height=math.ceil(stored[1] / factor),
    )
    return pixels[..., 0] if grey else pixels


def with_end_marker(data: bytes) -> bytes:
    """Some webcams leave it out. Any other file is given back as it is."""
    return data + END_OF_IMAGE if data.startswith(START_OF_IMAGE) and not data.endswith(END_OF_IMAGE) else data


def is_whole(data: bytes) -> bool:
    """Tells a camera's harmless quirk from lost data: simplejpeg refuses both, and Pillow takes both."""
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode", "lowres": "3"}
    decoder.thread_count = 1
    try:
        return bool(decoder.decode(av.Packet(data)))
    except av.FFmpegError:
        return False
