"""The three conspicuity maps of Itti, Koch & Niebur 1998: colour, intensity and orientation."""

import math

import cv2
import numpy as np

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import Size, scaled
from streamer.geometry.planes import resized

PIXEL_CHANNELS = ("colour", "intensity", "orientation")
# Levels of a pyramid that starts at about 190 pixels wide, which is level 2 of the paper's.
CENTRES = (0, 1, 2)
SURROUNDS_BELOW = (3, 4)
MIN_LIGHT = 0.1  # of the brightest place: in less light, hue cannot be seen
MIN_CONTRAST = 0.01  # below this a map holds only noise, which normalising would blow up
MIN_PEAK = 0.1  # of the highest one


def _gabor(angle_rad: float) -> Floats:
    kernel = np.asarray(cv2.getGaborKernel((7, 7), 1.8, angle_rad, 5.0, 1.0, 0.0), np.float32)
    kernel -= kernel.mean()
    return kernel / float(np.abs(kernel).sum())


_GABORS = [_gabor(math.radians(angle_deg)) for angle_deg in (0, 45, 90, 135)]
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def pixel_channels(bgr: Pixels, size: Size) -> Floats:
    """(3, rows, columns) at `size`, in the order of PIXEL_CHANNELS. Each runs from 0 to 1, or is all 0."""
    picture = scaled(bgr, (2 * size[0], 2 * size[1])) / np.float32(255)
    blue, green, red = np.moveaxis(picture, 2, 0)
    light = (blue + green + red) / 3
    per_light = (light > MIN_LIGHT * light.max()) / np.maximum(light, 1e-3)
    red_green = (red - green) * per_light
    blue_yellow = (blue - np.minimum(red, green)) * per_light
    lights = _pyramid(light)
    edges = [[_edge_strength(level, gabor) for level in lights] for gabor in _GABORS]
    orientations = np.array([normalised(_contrast(levels, size)) for levels in edges])
    conspicuities = (
        _contrast(_pyramid(red_green), size) + _contrast(_pyramid(blue_yellow), size),
        _contrast(lights, size),
        orientations.sum(axis=0),
    )
    return np.array([(plane - plane.min()) / max(float(np.ptp(plane)), 1e-9) for plane in conspicuities], np.float32)


def normalised(plane: Floats) -> Floats:
    """The paper's operator N(.): a map with one strong peak is kept, and one with many alike is suppressed."""
    low, high = cv2.minMaxLoc(plane)[:2]
    if high - low < MIN_CONTRAST:
        return np.zeros_like(plane)
    plane = (plane - low) / (high - low)
    peaks = plane[(plane == cv2.dilate(plane, _NEIGHBOURS)) & (plane > MIN_PEAK)]
    mean_of_others = (float(peaks.sum()) - 1) / max(len(peaks) - 1, 1)
    return plane * (1 - mean_of_others) ** 2


def _edge_strength(plane: Floats, gabor: cv2.typing.MatLike) -> Floats:
    return np.abs(cv2.filter2D(plane, -1, gabor), dtype=np.float32)


def _pyramid(plane: Floats) -> list[Floats]:
    levels = [plane]
    for _ in range(max(CENTRES) + max(SURROUNDS_BELOW)):
        # Not pyrDown, which would move the coarse levels towards the top left.
        rows, columns = levels[-1].shape
        levels.append(resized(cv2.GaussianBlur(levels[-1], (3, 3), 0), ((columns + 1) // 2, (rows + 1) // 2)))
    return levels


def _contrast(levels: list[Floats], size: Size) -> Floats:
    """The sum of the normalised centre-surround differences."""
    total: Floats = np.zeros(size[::-1], np.float32)
    for centre in CENTRES:
        rows, columns = levels[centre].shape
        for below in SURROUNDS_BELOW:
            surround = resized(levels[centre + below], (columns, rows))
            total = total + normalised(resized(np.abs(levels[centre] - surround), size))
    return total
