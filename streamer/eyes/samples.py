"""What an eye tracker would record of the eyes' path. docs/samples.md describes the model."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints
from streamer.eyes import constants, microsaccades
from streamer.eyes.blinks import lid_closure
from streamer.eyes.dynamics import Dynamics, fitted_dynamics
from streamer.eyes.kinematics import Extrapolation, Moves, aim_at, move_indices, position, progress
from streamer.eyes.noise import DRIFT_KNOTS_MS, NOISE_KNOTS_MS, coloured_noise
from streamer.eyes.pupil import PupilPath
from streamer.eyes.random_numbers import Purpose, normal_pairs
from streamer.eyes.saccade_shape import deviation_deg
from streamer.options import Options

KINDS = ("fixation", "saccade", "pursuit", "blink")


@dataclass(frozen=True)
class Samples:
    """Gaze samples at n times. Positions and the pupil are float32, and NaN exactly where `kind` is a blink."""

    t_ms: Floats  # (n,)
    xy: Floats  # (observers, n, 2) the right eye, in pixels
    kind: NDArray[np.uint8]  # (observers, n) indices into KINDS
    pupil_mm: Floats  # (observers, n) the diameter, the same in both eyes
    left_xy: Floats | None  # like `xy`, if both eyes are tracked

    def scaled(self, scale_x: float, scale_y: float) -> Self:
        """The same samples in the pixels of a frame that is larger by these factors."""
        scale = np.array([scale_x, scale_y], np.float32)
        return replace(self, xy=self.xy * scale, left_xy=None if self.left_xy is None else self.left_xy * scale)


@dataclass(frozen=True)
class Trace:
    """The eyes' path from `start_ms` up to, not including, `end_ms`. Both count from the viewing's start."""

    moves: list[Moves]  # first each observer's move under way at the start, then the later ones in order
    start_ms: float
    end_ms: float
    extrapolation: Extrapolation
    pupils: PupilPath
    keys: Ints  # (purposes, observers), from `observer_keys`
    options: Options
    zero_ms: float  # the viewing's start, in the caller's time
    size_px: tuple[int, int]
    recording_ms: float = math.inf  # when the viewing ends, if that is known: no blink is then cut short by it
    dynamics: Dynamics = field(default_factory=fitted_dynamics)

    def in_frame(self, size_px: tuple[int, int]) -> Self:
        """The same path, sampled in the pixels of a frame of this (width, height)."""
        return self if size_px == self.size_px else replace(self, size_px=size_px)

    def sample(self, hz: float, observers: int | None = None, *, binocular: bool = False) -> Samples:
        """The path as an eye tracker would record it, at `hz` samples a second.

        `observers` keeps only the first so many. `binocular` adds the left eye whatever the options say. The samples
        of successive traces join with no gap or repeat.
        """
        first_sample = math.ceil(self.start_ms * hz / 1000)
        end_sample = math.ceil(self.end_ms * hz / 1000)
        t_ms = np.arange(first_sample, end_sample) * 1000 / hz
        keys = self.keys[:, : len(self.moves[0])][:, :observers]
        moves = np.concatenate(self.moves, dtype=self.moves[0].dtype)
        moves = moves[moves["observer"] < keys.shape[1]]
        index = move_indices(moves["observer"], moves["launch_ms"], t_ms, keys.shape[1])
        under_way = moves.take(index)
        ppd = self.size_px[0] / self.options.width_deg
        size_deg = np.divide(self.size_px, ppd)

        lid = lid_closure(keys[Purpose.BLINK], t_ms, self.options.blinks_per_min, self.recording_ms)
        is_lost = lid == 1
        is_moving = 1000 * np.hypot(*(moves["velocity"] * size_deg).T) > constants.PURSUIT_DPS
        kind = np.zeros(index.shape, np.uint8)
        kind[is_moving[index] & (self.extrapolation.elapsed_ms(t_ms) < self.extrapolation.duration_ms)] = KINDS.index(
            "pursuit"
        )
        kind[t_ms < under_way["onset_ms"]] = KINDS.index("saccade")
        kind[is_lost] = KINDS.index("blink")

        # What both eyes do together.
        gaze_deg = (position(under_way, t_ms, self.extrapolation) * size_deg).astype(np.float32)
        chord_deg = (aim_at(moves, moves["onset_ms"], self.extrapolation) - moves["origin"]) * size_deg
        shape_keys = keys[Purpose.SACCADE_SHAPE, moves["observer"]]
        gaze_deg += deviation_deg(moves, shape_keys, chord_deg, index, t_ms, self.dynamics, self.options.wobble_gain)
        if self.options.microsaccades_per_s:
            gaze_deg += self._microsaccades_deg(keys[Purpose.MICROSACCADE], under_way, t_ms)
        gaze_deg[..., 1] += constants.BLINK_DRAG_DEG * lid
        gaze_deg[is_lost] = np.nan

        xy = (gaze_deg + self._right_eye_deg(keys, t_ms)) * ppd
        left_xy = None
        if binocular or self.options.binocular:
            left_xy = (gaze_deg + self._left_eye_deg(keys, t_ms)) * ppd
        pupil_mm = self._pupil_mm(keys, t_ms) * (1 - (1 - constants.BLINK_PUPIL_SHARE) * lid)
        pupil_mm[is_lost] = np.nan
        return Samples(self.zero_ms + t_ms, xy, kind, pupil_mm, left_xy)

    def _microsaccades_deg(self, keys: Ints, under_way: Moves, t_ms: Floats) -> Floats:
        """A saccade starts from where the microsaccades of the fixation before have left the eye."""
        since_ms = t_ms - under_way["onset_ms"]
        in_flight = since_ms < 0
        offset_deg = microsaccades.offset_deg(
            keys.repeat(len(t_ms)),
            (under_way["number"] - in_flight).ravel(),
            np.where(in_flight, under_way["held_ms"], since_ms).ravel(),
            self.options.microsaccades_per_s,
        ).reshape(*under_way.shape, 2)
        flights = under_way[in_flight]
        offset_deg[in_flight] *= 1 - progress(flights, t_ms[in_flight.nonzero()[1]])[:, None]
        return offset_deg

    def _right_eye_deg(self, keys: Ints, t_ms: Floats) -> Floats:
        """Drift, and the tracker's noise."""
        return self._jitter_deg(keys[Purpose.NOISE], t_ms, self.options.drift_deg, self.options.noise_deg)

    def _left_eye_deg(self, keys: Ints, t_ms: Floats) -> Floats:
        """Part of the right eye's drift, a drift and a noise of its own, and a lasting disparity."""
        shared = constants.DRIFT_CORRELATION
        drift_deg = self.options.drift_deg
        own_keys = keys[Purpose.LEFT_EYE]
        disparity_deg = _traits(keys)[:, :2] * np.array(constants.DISPARITY_DEG, np.float32)
        return (
            self._jitter_deg(keys[Purpose.NOISE], t_ms, shared * drift_deg, 0)
            + self._jitter_deg(own_keys, t_ms, math.sqrt(1 - shared**2) * drift_deg, self.options.noise_deg)
            + disparity_deg[:, None]
        )

    def _jitter_deg(self, keys: Ints, t_ms: Floats, drift_deg: float, noise_deg: float) -> Floats:
        knots_ms: tuple[float, ...] = DRIFT_KNOTS_MS
        sizes_deg = _with_total(self.dynamics.drift_bands_deg, drift_deg)
        if noise_deg:
            knots_ms += NOISE_KNOTS_MS
            sizes_deg += _with_total(self.dynamics.noise_bands_deg, noise_deg)
        return coloured_noise(keys, t_ms, knots_ms, sizes_deg)

    def _pupil_mm(self, keys: Ints, t_ms: Floats) -> Floats:
        own_size = constants.PUPIL_SPREAD * _traits(keys)[:, 2:3]
        own_keys = keys[Purpose.PUPIL]
        hippus = coloured_noise(own_keys, t_ms, [constants.HIPPUS_KNOT_MS], [constants.HIPPUS_SPREAD])[..., 0]
        noise_mm = coloured_noise(own_keys, t_ms, NOISE_KNOTS_MS[-1:], [constants.PUPIL_NOISE_MM])[..., 1]
        return self.pupils.at(t_ms, len(own_keys)) * np.exp(own_size + hippus) + noise_mm


def _traits(keys: Ints) -> Floats:
    """(observers, 4) standard normal numbers, the same in every trial. No other draw uses this step."""
    return normal_pairs(keys[Purpose.TRAITS], np.array(-1), 2)


def _with_total(bands_deg: list[float], total_deg: float) -> list[float]:
    """The bands' standard deviations, scaled so that their sum has the standard deviation `total_deg`."""
    return [band_deg * total_deg / math.hypot(*bands_deg) for band_deg in bands_deg]
