"""Drawn clips for the readout: a lone moving thing, a sudden onset, or nothing that is worth a look."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from streamer.arrays import Floats, Pixels
from streamer.research.drawn import shapes
from streamer.research.drawn.clutter import MovingClutter
from streamer.research.drawn.shapes import Shape, log_uniform

SIZE = (480, 270)
WORLD = (900, 506)  # the backdrop that the camera looks at a part of
WIDTH_DEG = 33
PPD = SIZE[0] / WIDTH_DEG
DURATION_MS = 3200
FRAME_RATES = (5, 10, 15, 15, 24, 30, 30, 30, 60)
# The shares of gaze are chosen, not fitted.
PLAIN_SHARE = 0.99
MOVER_SHARE = 0.92
ONSET_SHARE = 0.92
ONSET_HOLD_MS = 600
ONSET_FADE_MS = 400


class DrawnFrame(NamedTuple):
    t_ms: float
    bgr: Pixels
    centre_px: Floats  # of the thing
    radius_px: float
    share: float  # of the gaze that the thing takes from the backdrop


@dataclass(frozen=True)
class _Thing:
    """A shape, or a piece of a photograph."""

    shape: Shape
    patch: Pixels | None

    def draw(self, picture: Pixels, centre_px: Floats) -> None:
        if self.patch is None:
            self.shape.draw(picture, centre_px)
            return
        left, top = centre_px - len(self.patch) / 2
        shift = np.array([[1, 0, left], [0, 1, top]])
        cv2.warpAffine(self.patch, shift, SIZE, picture, borderMode=cv2.BORDER_TRANSPARENT)


def drawn_clip(random: Generator, photographs: Sequence[Pixels]) -> Iterator[DrawnFrame]:
    event = random.choice(["mover", "onset", "none"], p=(0.4, 0.33, 0.27))
    plain = random.random() < 0.25
    colour = shapes.random_colour(random)
    backdrop = shapes.plain_background(random, WORLD, colour) if plain else _any_of(random, photographs, WORLD)
    thing = _thing(random, photographs, colour, largest_deg=2.5 if event == "onset" else 1.6)

    times_ms = np.arange(0, DURATION_MS, 1000 / random.choice(FRAME_RATES))
    camera = random.choice(["fixed", "pan", "follow"], p=(0.65, 0.25, 0.1) if event == "mover" else (0.7, 0.3, 0))
    margin_px = np.subtract(WORLD, SIZE)
    corners_px = _path(random, times_ms, margin_px, 0 if camera == "fixed" else log_uniform(random, 1, 12))
    speed_dps = log_uniform(random, 2, 25) if event == "mover" and camera != "follow" else 0
    centres_px = 0.08 * np.array(SIZE) + _path(random, times_ms, 0.84 * np.array(SIZE), speed_dps)
    onset_ms = random.uniform(300, 1500) if event == "onset" else 0
    if event == "onset":  # it belongs to the backdrop
        centres_px -= corners_px - corners_px[times_ms.searchsorted(onset_ms)]
    if camera == "fixed":
        backdrop = np.asarray(cv2.resize(backdrop, SIZE, interpolation=cv2.INTER_AREA), np.uint8)

    poor_camera = _PoorCamera(random, chance=0.35 if event == "none" else 0.12)
    clutter = MovingClutter(random, _any_of(random, photographs, SIZE), chance=0.35 if event == "none" else 0.06)
    for t_ms, corner_px, centre_px in zip(times_ms, corners_px, centres_px, strict=True):
        middle_px = corner_px + np.divide(SIZE, 2)
        picture = np.array(backdrop if camera == "fixed" else cv2.getRectSubPix(backdrop, SIZE, middle_px), np.uint8)
        picture = clutter.add_to(picture, t_ms)
        share = 0.0
        if event != "none" and t_ms >= onset_ms and ((centre_px > 0) & (centre_px < SIZE)).all():
            thing.draw(picture, centre_px)
            share = PLAIN_SHARE if plain else MOVER_SHARE
            if event == "onset" and not plain:
                share = ONSET_SHARE * np.exp(min(onset_ms + ONSET_HOLD_MS - t_ms, 0) / ONSET_FADE_MS)
        yield DrawnFrame(t_ms, poor_camera.film(picture, t_ms), centre_px, thing.shape.radius_px, share)


def _any_of(random: Generator, photographs: Sequence[Pixels], size: tuple[int, int]) -> Pixels:
    return np.asarray(
        cv2.resize(photographs[int(random.integers(len(photographs)))], size, interpolation=cv2.INTER_AREA)
    )


def _thing(random: Generator, photographs: Sequence[Pixels], behind: shapes.Colour, largest_deg: float) -> _Thing:
    radius_px = log_uniform(random, 0.45, largest_deg) * PPD
    shape = Shape.random(random, shapes.contrasting_colour(random, behind), radius_px)
    side_px = round(2 * radius_px)
    return _Thing(shape, _any_of(random, photographs, (side_px, side_px)) if random.random() < 0.4 else None)


def _path(random: Generator, times_ms: Floats, room_px: Floats, speed_dps: float) -> Floats:
    """(frames, 2) places at a steady speed on a curve that bounces off the sides of the room."""
    heading = random.uniform(0, 2 * np.pi) + random.normal(0, 0.7) * times_ms / 1000
    steps_px = speed_dps * PPD * np.diff(times_ms, prepend=0) / 1000
    travelled = np.cumsum(steps_px[:, None] * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
    return room_px - np.abs((random.uniform(0, room_px) + travelled) % (2 * room_px) - room_px)


class _PoorCamera:
    """Each of its faults is there by `chance`: steps of exposure, a lamp's flicker, noise, and a burnt-in clock."""

    def __init__(self, random: Generator, chance: float) -> None:
        self._random = random
        steps, flickers, dark, self._has_clock = random.random(4) < chance
        self._exposures = random.uniform(0.5, 1.2, 5) if steps else np.ones(5)
        self._flicker = random.uniform(0.03, 0.15) * flickers
        self._band_px = random.uniform(8, 60)
        self._gain = random.uniform(0.15, 1) if dark else 1
        self._noise = random.uniform(1, 6) * dark
        self._clock_px = round(random.choice([0.02, 0.62]) * SIZE[0]), round(random.choice([0.07, 0.96]) * SIZE[1])
        self._clock_ms = random.uniform(0, 50_000)
        self._clock_digits = random.choice([0, 0, 2])

    def film(self, picture: Pixels, t_ms: float) -> Pixels:
        bands = 1 + self._flicker * np.sin(np.arange(SIZE[1]) / self._band_px + self._random.uniform(0, 2 * np.pi))
        gains = self._gain * self._exposures[int(t_ms / DURATION_MS * len(self._exposures))] * bands
        if (gains != 1).any():
            noise = self._noise * self._random.standard_normal((SIZE[1], SIZE[0], 1), np.float32)
            picture = (picture * gains.astype(np.float32)[:, None, None] + noise).clip(0, 255).astype(np.uint8)
        if self._has_clock:
            clock = f"07:41:{(self._clock_ms + t_ms) / 1000:02.{self._clock_digits}f}"
            cv2.putText(picture, clock, self._clock_px, cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
        return picture
