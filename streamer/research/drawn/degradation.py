"""Degrades a picture as cameras and codecs do."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from streamer.arrays import Pixels


def degraded(random: Generator, bgr: Pixels, strength: float = 1.0) -> Pixels:
    """Shifts the colours, and sometimes adds blur, darkness with noise, or JPEG artefacts. `strength` is 0 to 1."""

    def sometimes(share: float) -> bool:
        return random.random() < share * strength

    def gain(spread: float, count: int = 1) -> np.ndarray:
        return np.exp(strength * random.uniform(-spread, spread, count)).astype(np.float32)

    picture = bgr.astype(np.float32) / 255
    grey = picture.mean(axis=2, keepdims=True)
    saturation = 0 if sometimes(0.06) else gain(0.3)
    picture = (grey + saturation * (picture - grey)).clip(0, 1) ** gain(0.25) * gain(0.15) * gain(0.06, 3)
    if sometimes(0.2):
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.5, 1.8))
    if sometimes(0.2):
        noise = random.uniform(0, 0.02) * random.standard_normal(grey.shape, np.float32)
        picture = picture * random.uniform(0.15, 1) + noise
    result = (255 * picture).clip(0, 255).round().astype(np.uint8)
    if sometimes(0.4):
        file = cv2.imencode(".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))])[1]
        return cast(Pixels, cv2.imdecode(file, cv2.IMREAD_COLOR))
    return result
