"""Draws gaze on BGR pictures. Positions are fractions of the picture, and marks grow with it."""

import colorsys
import math
from collections.abc import Sequence

import cv2
import numpy as np

from streamer.arrays import Floats, Pixels

type Point = tuple[float, float]
INK = (30, 24, 18)
SUBPIXEL_BITS = 4


def observer_colour(observer: int) -> tuple[int, int, int]:
    """Amber first, then hues a golden angle apart."""
    red, green, blue = colorsys.hls_to_rgb((42 + observer * 137.5) / 360 % 1, 0.66, 0.95)
    return round(blue * 255), round(green * 255), round(red * 255)


def with_heat(image: Pixels, density: Floats) -> Pixels:
    """A dimmed copy that glows where `density`, of any size and scale, is high."""
    level = np.sqrt(density / max(float(density.max()), 1e-12)).astype(np.float32)
    level = np.clip(cv2.resize(level, image.shape[1::-1], interpolation=cv2.INTER_CUBIC), 0, 1)
    colours = cv2.applyColorMap((level * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)
    cover = 0.35 + 0.45 * level
    return np.asarray(cv2.blendLinear(image, colours, 1 - cover, cover), np.uint8)


def draw_trail(image: Pixels, points: Sequence[Point], observer: int) -> None:
    line = np.array([_on(image, point) for point in points], np.int32)
    for colour, width in ((INK, 3), (observer_colour(observer), 1.5)):
        cv2.polylines(image, [line], False, colour, math.ceil(width * _unit(image)), cv2.LINE_AA, SUBPIXEL_BITS)


def draw_dot(image: Pixels, point: Point, observer: int, radius: float, *, hollow: bool = False) -> None:
    """`radius` is in pixels of a 720p frame."""
    unit = _unit(image)
    size = round(radius * unit * 2**SUBPIXEL_BITS)
    inner = math.ceil(3 * unit) if hollow else cv2.FILLED
    for colour, width in ((INK, math.ceil((6 if hollow else 3) * unit)), (observer_colour(observer), inner)):
        cv2.circle(image, _on(image, point), size, colour, width, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_scanpath(image: Pixels, points: Sequence[Point], durations_ms: Sequence[float], observer: int) -> None:
    """Numbered fixations, each with an area that grows with its duration."""
    draw_trail(image, points, observer)
    font = cv2.FONT_HERSHEY_SIMPLEX
    scale = 0.5 * _unit(image)
    for number, (point, duration_ms) in enumerate(zip(points, durations_ms, strict=True), 1):
        draw_dot(image, point, observer, min(max(0.85 * math.sqrt(duration_ms), 10), 30))
        (width, height), _ = cv2.getTextSize(str(number), font, scale, 1)
        corner = round(point[0] * image.shape[1] - width / 2), round(point[1] * image.shape[0] + height / 2)
        cv2.putText(image, str(number), corner, font, scale, INK, 1, cv2.LINE_AA)


def _unit(image: Pixels) -> float:
    return max(math.sqrt(image.shape[0] * image.shape[1] / (1280 * 720)), 0.4)


def _on(image: Pixels, point: Point) -> tuple[int, int]:
    # OpenCV's whole numbers are the pixels' centres.
    x = point[0] * image.shape[1] - 0.5
    y = point[1] * image.shape[0] - 0.5
    return round(x * 2**SUBPIXEL_BITS), round(y * 2**SUBPIXEL_BITS)
