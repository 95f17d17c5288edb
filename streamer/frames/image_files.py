"""Checks and decodes image files: JPEGs by a quick path, and the rest with Pillow."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from streamer.arrays import Pixels
from streamer.errors import InputError
from streamer.frames import jpeg
from streamer.frames.display_orientation import AS_STORED, Orientation
from streamer.frames.limits import MAX_JPEG_SCANS, MAX_PIXELS, check_length, check_size
from streamer.frames.pixels import ArrayPicture, converted, stored_size
from streamer.frames.scaling import Size, size_of

THUMBNAIL_AREA_PX = 160 * 90  # what is read of every frame
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF")
JPEG_FORMATS = ("JPEG", "MPO")
ANIMATED_FORMATS = ("PNG", "WEBP", "GIF", "AVIF")  # in other formats, further pictures are pages or previews
PICTURE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
STRIP_AREA_PX = 2**20
MAX_ENLARGEMENT = 1.25  # for a larger size than this, the file is decoded again


class FilePicture:
    """Holds a small version of the picture, and the file for more detail. Raises `InputError` for a bad file."""

    def __init__(self, data: bytes, max_pixels: int) -> None:
        check_length(len(data))
        self.data = data
        self._mended = jpeg.with_end_marker(data)
        self._orientation = AS_STORED
        self._quick_jpeg = True
        with _refusing():
            self._encoded_size = jpeg.plain_size(data) or self._read_header()
            check_size(*self._encoded_size, max_pixels)
            pixels = self._decode_small()
        self._small = self._orientation.upright(pixels)
        self.size = self._orientation.turned(self._encoded_size)

    def grey(self, size: Size) -> Pixels:
        return self._sharp_enough(size, grey=True).grey(size)

    def bgr(self, size: Size) -> Pixels:
        return self._sharp_enough(size, grey=False).bgr(size)

    def _sharp_enough(self, size: Size, *, grey: bool) -> ArrayPicture:
        width, height = size_of(self._small)
        has_detail = (width, height) == self.size or max(size[0] / width, size[1] / height) <= MAX_ENLARGEMENT
        if has_detail and (grey or not self._quick_jpeg):
            return ArrayPicture(self._small)
        return ArrayPicture(self._orientation.upright(self._decode(self._orientation.turned(size), grey=grey)))

    def _read_header(self) -> Size:
        header = _open(io.BytesIO(self._mended))
        if header.info.get("progressive") and self.data.count(jpeg.START_OF_SCAN) > MAX_JPEG_SCANS:
            raise InputError("too_large", f"the JPEG has more than {MAX_JPEG_SCANS} scans; save it as baseline")
        self._orientation = _exif_orientation(header)
        self._quick_jpeg = header.format in JPEG_FORMATS
        return header.size

    def _decode_small(self) -> Pixels:
        """Even the smallest decoding reads all of a file's data, and so finds any damage."""
        if self._quick_jpeg:
            width, height = self._encoded_size
            scale = math.sqrt(THUMBNAIL_AREA_PX / (width * height))
            try:
                return self._decode((math.ceil(width * scale), math.ceil(height * scale)), grey=True)
            except ValueError:
                if not jpeg.is_whole(self._mended):
                    raise
                self._quick_jpeg = False
        return self._decode(stored_size(self._encoded_size), grey=False)

    def _decode(self, size: Size, *, grey: bool) -> Pixels:
        """As stored, at no less than about `size`."""
        if self._quick_jpeg:
            return jpeg.decode(self._mended, self._encoded_size, size, grey=grey)
        image = _open(io.BytesIO(self._mended))
        image.draft(None, size)
        room = min(image.width / size[0], image.height / size[1]) / jpeg.SHARP_ENOUGH
        return _reduced_bgr(image, max(1, int(room)))


def is_picture(path: Path) -> bool:
    """Whether a file is a still picture and not a clip, by its content where that tells, or else by its name."""
    try:
        with path.open("rb") as file, _refusing():
            header = _open(file)
            if header.format not in JPEG_FORMATS:  # a Motion JPEG clip starts as a JPEG does
                return not (header.format in ANIMATED_FORMATS and getattr(header, "is_animated", False))
    except OSError, InputError:
        pass  # whatever reads it will name the cause
    return path.suffix.lower() in PICTURE_SUFFIXES


def _open(file: IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        file.seek(0)
        if not pi_heif.is_supported(file):
            raise
    return pi_heif.HeifImageFile(file)  # not registered with Pillow, which would change it for the whole process


def _exif_orientation(header: Image.Image) -> Orientation:
    if not header.info.get("exif") or header.format in ("TIFF", "HEIF"):  # these two are decoded upright
        return AS_STORED
    try:
        return Orientation.from_exif(header.getexif().get(ExifTags.Base.Orientation))
    except Exception:  # the picture is sound whatever is wrong with its metadata
        return AS_STORED


def _reduced_bgr(image: Image.Image, factor: int) -> Pixels:
    """Works on a strip at a time, because each of Pillow's conversions copies all that it is given."""
    image.load()
    has_alpha = image.has_transparency_data
    if image.mode in ("RGBA", "LA"):  # an alpha that is the same all over outlines nothing
        least, most = image.getchannel("A").getextrema()
        has_alpha = least != most
    strip_height = factor * max(1, STRIP_AREA_PX // (image.width * factor))
    reduced = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)), "white")
    white_level = _white_level(image)
    for top in range(0, image.height, strip_height):
        bottom = min(top + strip_height, image.height)
        strip = image if strip_height >= image.height else image.crop((0, top, image.width, bottom))
        if white_level:
            levels = np.nan_to_num(np.asarray(strip)) * (255 / white_level)
            strip = Image.fromarray(np.clip(levels + 0.5, 0, 255).astype(np.uint8))
        mode = "RGBA" if has_alpha else "RGB"
        strip = (strip if strip.mode == mode else strip.convert(mode)).reduce(factor)
        reduced.paste(strip, (0, top // factor), strip if has_alpha else None)  # on white, as a browser shows it
    return converted(np.asarray(reduced), cv2.COLOR_RGB2BGR)


def _white_level(image: Image.Image) -> float | None:
    """For grey of more than 8 bits, which Pillow would clip at 255 and not scale."""
    if image.mode.startswith("I;16"):
        return 65535
    if image.mode in ("I", "F"):  # these have no fixed range
        return max(1.0, float(np.nan_to_num(image.getextrema()[1])))
    return None


@contextmanager
def _refusing() -> Iterator[None]:
    """Decoders raise many kinds of error on a bad file."""
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError:
        formats = "JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF"
        cause = f"the image is no {formats} file, or its header is damaged"
        raise InputError("bad_image", f"{cause}; raw pixels need encoding, width and height") from None
    except Image.DecompressionBombError:
        raise InputError("too_large", f"the image has more than {MAX_PIXELS:,} pixels; scale it down") from None
    except Exception as error:
        cause = " ".join(str(error).split())
        raise InputError("bad_image", f"the image is cut short or damaged ({cause}); send the whole file") from None
