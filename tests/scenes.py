"""Small drawn pictures, for tests that must know where the eyes should go."""

import cv2
import numpy as np


def texture(width=640, height=360, seed=0):
    """Dull, but with enough grain to follow a camera by."""
    random = np.random.default_rng(seed)
    layers = (cv2.resize(random.normal(0, 1, (height // cell, width // cell)), (width, height)) for cell in (6, 24))
    return cv2.cvtColor((110 + 12 * sum(layers)).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def with_target(picture, x, y, radius=22):
    """A bright, patterned disc."""
    picture = picture.copy()
    centre = round(16 * x), round(16 * y)
    for share, colour in ((1, (255, 255, 255)), (0.7, (0, 0, 220)), (0.35, (0, 230, 255))):
        cv2.circle(picture, centre, round(16 * radius * share), colour, -1, cv2.LINE_AA, shift=4)
    return picture


def box(x, y, radius=15, weight=1000):
    """A client's object that leaves the eyes little choice."""
    return {"box": (x - radius, y - radius, x + radius, y + radius), "weight": weight}
