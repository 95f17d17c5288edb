"""Drawn pictures for the network: lone things, odd ones out, and text of every size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import Size
from streamer.research.drawn import lettering, shapes
from streamer.research.drawn.shapes import Shape, contrasting_colour, log_uniform
from streamer.research.training.example import ANY_OBJECT, MASKS, TEXT, Example

GAZE_GRID = (160, 120)
# The shares of gaze are chosen, not fitted. They keep the order of visual search (Treisman & Gelade 1980).
STRAY_SHARE = 0.03  # on the bare background
ODD_SHARES = {"colour": 0.8, "size": 0.7, "tilt": 0.65, "outline": 0.4, "none": 0.0}
ODD_CHANCES = (0.25, 0.25, 0.34, 0.08, 0.08)
HALF_SEEN_DISTANCE = 25  # in CIELAB: a thing that differs so much from its background has half the full pull


def lone_things(random: Generator, size: Size) -> Example:
    """None to four things on a plain background. Each draws gaze by its contrast."""
    background = shapes.random_colour(random)
    picture = shapes.plain_background(random, size, background)
    gaze = np.full(GAZE_GRID[::-1], STRAY_SHARE / np.prod(GAZE_GRID), np.float32)
    for _ in range(random.choice(5, p=(0.08, 0.5, 0.2, 0.12, 0.1))):
        colour = contrasting_colour(random, background)
        if random.random() < 0.25:
            blue, green, red = (background + random.uniform(0.03, 0.4) * np.subtract(colour, background)).tolist()
            colour = round(blue), round(green), round(red)
        shape = Shape.random(random, colour, log_uniform(random, 0.006, 0.07) * max(size))
        centre_px = random.uniform(0.04, 0.96, 2) * size
        shape.draw(picture, centre_px)
        pull = 1 / (1 + (HALF_SEEN_DISTANCE / (shapes.colour_distance(colour, background) + 0.1)) ** 2)
        gaze += pull * shapes.gaze_on(centre_px, shape.radius_px, size, GAZE_GRID)
    sheet = lettering.Sheet(picture)
    if random.random() < 0.15:
        left, top, right, bottom = lettering.add_headline(random, sheet, background)
        for x in np.linspace(left, right, 7)[1:-1]:
            gaze += shapes.gaze_on(np.array([x, (top + bottom) / 2]), (right - left) / 5, size, GAZE_GRID) / 4
    elif random.random() < 0.15:
        lettering.add_burnt_in(random, sheet)
    return Example(sheet.bgr, gaze=gaze, masks=_only_text(sheet.text))


def odd_one_out(random: Generator, size: Size) -> Example:
    """Many things alike, of which one differs in one way."""
    kind = str(random.choice(list(ODD_SHARES), p=ODD_CHANCES))
    background = shapes.random_colour(random)
    picture = shapes.plain_background(random, size, background)
    spacing_px = log_uniform(random, 0.08, 0.2) * max(size)
    radius_px = spacing_px * random.uniform(0.13, 0.24 if kind == "size" else 0.36)
    usual = Shape.random(random, contrasting_colour(random, background), radius_px)
    if kind == "tilt":
        usual = replace(usual, outline=str(random.choice(list(shapes.ELONGATED))))
    odd = {
        "colour": replace(usual, colour=contrasting_colour(random, background, usual.colour)),
        "size": replace(usual, radius_px=radius_px * random.uniform(1.6, 2.4)),
        "tilt": replace(usual, tilt_rad=usual.tilt_rad + random.uniform(0.25, 0.75) * np.pi),
        "outline": replace(usual, outline="disc" if usual.outline != "disc" else "cross"),
        "none": usual,
    }[kind]

    counts = np.maximum(np.divide(size, spacing_px).astype(int), 3)
    places = np.argwhere(np.ones(counts)) + 0.5
    places += random.uniform(0, 0.25) * random.uniform(-1, 1, places.shape)
    places = random.permutation(places * size / counts)[: max(8, round(len(places) * min(random.uniform(0.5, 2), 1)))]
    gaze = ODD_SHARES[kind] * shapes.gaze_on(places[0], odd.radius_px, size, GAZE_GRID)
    gaze += STRAY_SHARE / gaze.size
    for number, place in enumerate(places):
        (usual if number else odd).draw(picture, place)
        gaze += (1 - ODD_SHARES[kind]) / len(places) * shapes.gaze_on(place, radius_px, size, GAZE_GRID)
    return Example(picture, gaze=gaze, masks=_only_text(np.zeros_like(gaze)))


def written(random: Generator, size: Size, photographs: Sequence[tuple[Pixels, Floats]]) -> Example:
    """A page, or headlines over a photograph. Only where the text lies is known, not where people would look."""
    if random.random() < 0.6:
        sheet = lettering.page(random, (2 * size[0], 2 * size[1]), photographs)
    else:
        sheet = lettering.Sheet(*photographs[int(random.integers(len(photographs)))])
        for _ in range(random.integers(1, 4)):
            lettering.add_headline(random, sheet)
    return Example(sheet.bgr, masks={TEXT: sheet.text})


def _only_text(mask: Floats) -> dict[int, Floats]:
    """A plain shape has no attribute."""
    return dict.fromkeys(range(MASKS), np.zeros_like(mask)) | {TEXT: mask, ANY_OBJECT: mask}
