"""Plain backgrounds, and simple shapes to put on them."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import Size

type Colour = tuple[int, int, int]
SUBPIXEL_BITS = 4


def _polygon(corners: int, inner: float = 1.0) -> Floats:
    """Every other corner lies at `inner` times the radius."""
    angles = np.arange(corners) * 2 * np.pi / corners
    return np.column_stack([np.cos(angles), np.sin(angles)]) * np.resize([1, inner], corners)[:, None]


ELONGATED = {
    "bar": np.array([(-1, -0.2), (1, -0.2), (1, 0.2), (-1, 0.2)]),
    "line": np.array([(-1, -0.09), (1, -0.09), (1, 0.09), (-1, 0.09)]),
    "slab": np.array([(-1, -0.36), (1, -0.36), (1, 0.36), (-1, 0.36)]),
    "ellipse": _polygon(24) * (1, 0.3),
}
OUTLINES = ELONGATED | {
    "disc": _polygon(32),
    "square": _polygon(4),
    "triangle": _polygon(3),
    "star": _polygon(10, 0.45),
    "cross": _polygon(8, 0.3),
}


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def random_colour(random: Generator) -> Colour:
    """A grey, a vivid colour or any other."""
    kind = random.random()
    if kind < 0.3:
        levels = np.full(3, random.choice(np.array([0, 255, random.integers(256), random.integers(256)])))
    elif kind < 0.7:
        levels = random.permutation([random.integers(150, 256), random.integers(256), random.integers(70)])
    else:
        levels = random.integers(256, size=3)
    blue, green, red = levels.tolist()
    return blue, green, red


def colour_distance(one: Colour, other: Colour) -> float:
    """In CIELAB, where about 2 is just noticeable and black to white is 100."""
    lab = cv2.cvtColor(np.array([[one, other]], np.float32) / 255, cv2.COLOR_BGR2Lab)[0]
    return float(np.linalg.norm(lab[0] - lab[1]))


def contrasting_colour(random: Generator, *others: Colour) -> Colour:
    while True:
        colour = random_colour(random)
        if all(colour_distance(colour, other) > 40 for other in others):
            return colour


def plain_background(random: Generator, size: Size, colour: Colour) -> Pixels:
    """Flat, or with a faint shading or grain."""
    picture = np.full((size[1], size[0], 3), colour, np.float32)
    for cells, strength in ((2, 14), (12, 4), (90, 4)):
        if random.random() < 0.25:
            picture += cv2.resize(random.normal(0, strength, (cells, cells)), size)[..., None]
    return picture.clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Shape:
    outline: str  # one of OUTLINES
    colour: Colour
    radius_px: float
    tilt_rad: float
    hollow: bool = False

    @classmethod
    def random(cls, random: Generator, colour: Colour, radius_px: float) -> Self:
        outline = "disc" if random.random() < 0.2 else str(random.choice(list(OUTLINES)))
        tilt_rad = random.uniform(0, np.pi) if random.random() < 0.5 else random.integers(4) * np.pi / 4
        return cls(outline, colour, radius_px, tilt_rad, hollow=random.random() < 0.12)

    def draw(self, picture: Pixels, centre_px: Floats) -> None:
        cos = np.cos(self.tilt_rad)
        sin = np.sin(self.tilt_rad)
        corners = centre_px + self.radius_px * OUTLINES[self.outline] @ np.array([[cos, sin], [-sin, cos]])
        points = [np.rint(corners * 2**SUBPIXEL_BITS).astype(np.int32)]
        if self.hollow:
            thickness = max(2, round(self.radius_px / 5))
            cv2.polylines(picture, points, True, self.colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
        else:
            cv2.fillPoly(picture, points, self.colour, cv2.LINE_AA, SUBPIXEL_BITS)


def gaze_on(centre_px: Floats, radius_px: float, size: Size, grid: Size) -> Floats:
    """Where gaze that is aimed at a thing lands, on a map of size `grid` over a picture of `size`. It sums to 1."""
    # Half a degree on a usual screen, and more on a large thing.
    sigma_px = np.hypot(0.015 * max(size), 0.35 * radius_px)

    def gaussian(axis: int) -> Floats:
        cell_centres_px = (np.arange(grid[axis]) + 0.5) * size[axis] / grid[axis]
        return np.exp(-0.5 * ((cell_centres_px - centre_px[axis]) / sigma_px) ** 2)

    blob = np.outer(gaussian(1), gaussian(0))
    return (blob / blob.sum()).astype(np.float32)
