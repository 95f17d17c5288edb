"""Motion that draws no gaze: ripples as of water or smoke, and a foreground that slides past a travelling camera."""

import cv2
import numpy as np
from numpy.random import Generator

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import size_of
from streamer.geometry.planes import resized
from streamer.research.drawn.shapes import log_uniform


class MovingClutter:
    """Each kind is there by `chance`. `foreground` is a photograph of the size of the clip's frames."""

    def __init__(self, random: Generator, foreground: Pixels, chance: float) -> None:
        width, height = size_of(foreground)
        has_ripples, has_foreground = random.random(2) < chance
        cells = round(log_uniform(random, 5, 40))
        levels = log_uniform(random, 2, 14)
        # Two layers that drift apart, so that no move of the camera explains them.
        noise = [random.normal(0, levels, (cells, cells)).astype(np.float32) for _ in range(2 * has_ripples)]
        self._layers = [resized(layer, (width, height)) for layer in noise]
        self._drifts_px_s = random.normal(0, 0.1 * width, (len(noise), 2))
        self._horizon = round(max(random.uniform(-0.6, 0.6), 0) * height)
        self._foreground = foreground
        self._foreground_top = round(random.uniform(0.6, 0.85) * height) if has_foreground else height
        self._slide_px_s = np.array([random.choice([-1, 1]) * log_uniform(random, 0.05, 0.6) * width, 0])

    def add_to(self, picture: Pixels, t_ms: float) -> Pixels:
        """Changes `picture` and gives it back."""
        below = np.s_[self._horizon :]
        for layer, drift_px_s in zip(self._layers, self._drifts_px_s, strict=True):
            ripples = _shifted(layer, drift_px_s * t_ms / 1000)[below, :, None]
            picture[below] = (picture[below] + ripples).clip(0, 255)
        if self._foreground_top < len(picture):
            strip = self._foreground[self._foreground_top :]
            picture[self._foreground_top :] = _shifted(strip, self._slide_px_s * t_ms / 1000)
        return picture


def _shifted(plane: Floats | Pixels, shift_px: Floats) -> np.ndarray:
    move = np.column_stack([np.eye(2), shift_px])
    return cv2.warpAffine(plane, move, size_of(plane), borderMode=cv2.BORDER_REFLECT)
