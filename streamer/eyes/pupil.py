"""The pupil's light reflex: a delay, then a first-order lag towards the size that suits the light at the gaze.

The reflex is followed at fixed ticks, which costs little where nobody asks for samples.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamer.arrays import Floats, Pixels
from streamer.eyes.constants import (
    PUPIL_CONSTRICTION_MS,
    PUPIL_DILATION_MS,
    PUPIL_FIELD_DEG,
    PUPIL_LATENCY_MS,
    SCREEN_CD_M2,
    SCREEN_GAMMA,
)
from streamer.eyes.kinematics import Moves, move_indices
from streamer.frames.frame import Frame
from streamer.geometry.planes import grid_cell

TICK_MS = 100.0
_DELAY_MS = PUPIL_LATENCY_MS - TICK_MS / 2  # the wait for the next tick makes up the rest
_KEPT_TICKS = math.ceil(_DELAY_MS / TICK_MS) + 3
_CONSTRICTION = -math.expm1(-TICK_MS / PUPIL_CONSTRICTION_MS)
_DILATION = -math.expm1(-TICK_MS / PUPIL_DILATION_MS)
_GRID = (20, 12)
_MID_GREY: Pixels = np.full(_GRID[::-1], 128, np.uint8)
_LUMINANCE_CD_M2 = np.interp(np.linspace(0, 1, 256) ** SCREEN_GAMMA, (0, 1), SCREEN_CD_M2).astype(np.float32)


def resting_diameter_mm(luminance_cd_m2: Floats, area_deg2: float) -> Floats:
    """The unified formula of Watson & Yellott (2012), for two eyes at its reference age of 28.58 years."""
    flux = (luminance_cd_m2 * (area_deg2 / 846)) ** 0.41
    return 7.75 - 5.75 * flux / (flux + 2)


@dataclass(frozen=True)
class PupilPath:
    """An average person's pupil along each observer's gaze."""

    first_tick: int
    diameters_mm: Floats  # (ticks, observers), before the delay

    def at(self, t_ms: Floats, observers: int) -> Floats:
        """(observers, n). A quadratic B-spline through the last three ticks, so that it is smooth and causal."""
        tick, share = np.divmod((t_ms - _DELAY_MS) / TICK_MS, 1)
        row = tick.astype(np.intp) - self.first_tick
        oldest = self.diameters_mm[row - 2, :observers].T
        middle = self.diameters_mm[row - 1, :observers].T
        newest = self.diameters_mm[row, :observers].T
        share = share.astype(np.float32)
        return middle + (oldest - middle) * (1 - share) ** 2 / 2 + (newest - middle) * share**2 / 2


class Pupils:
    """The pupils of one viewing's observers. Each starts adapted to what the eye first rests on."""

    def __init__(self) -> None:
        self._path = PupilPath(-_KEPT_TICKS, np.zeros((_KEPT_TICKS, 0), np.float32))

    def run_to(self, t_ms: float, moves: list[Moves], frame: Frame | None, size_deg: Floats) -> PupilPath:
        """The path since the last call, in which the eyes made the `moves` of a `Trace` on this frame."""
        next_tick = self._path.first_tick + len(self._path.diameters_mm)
        end_tick = math.ceil(t_ms / TICK_MS)
        observers = len(moves[0])
        if end_tick == next_tick and observers == self._path.diameters_mm.shape[1]:
            return self._path

        observer = np.concatenate([part["observer"] for part in moves])
        launch_ms = np.concatenate([part["launch_ms"] for part in moves])
        aim = np.concatenate([part["aim"] for part in moves])
        luminance = _luminance_around(frame, size_deg)
        goal_mm = resting_diameter_mm(luminance.take(grid_cell(luminance, *aim.T)), float(size_deg[0] * size_deg[1]))
        index = move_indices(observer, launch_ms, np.arange(next_tick, end_tick) * TICK_MS, observers)

        kept = self._path.diameters_mm[-_KEPT_TICKS:, :observers]
        diameters_mm = np.empty((_KEPT_TICKS + end_tick - next_tick, observers), np.float32)
        diameters_mm[:_KEPT_TICKS] = goal_mm[:observers]  # new observers start adapted
        diameters_mm[:_KEPT_TICKS, : kept.shape[1]] = kept
        for row, goals_mm in enumerate(goal_mm[index.T], _KEPT_TICKS):
            gap_mm = goals_mm - diameters_mm[row - 1]
            diameters_mm[row] = diameters_mm[row - 1] + np.minimum(gap_mm * _CONSTRICTION, gap_mm * _DILATION)
        self._path = PupilPath(next_tick - _KEPT_TICKS, diameters_mm)
        return self._path


def _luminance_around(frame: Frame | None, size_deg: Floats) -> Floats:
    """In cd/m2, around each cell of a coarse grid. Without a frame the screen is grey."""
    luminance = _LUMINANCE_CD_M2.take(frame.grey(_GRID) if frame else _MID_GREY)
    sigma_x = min(PUPIL_FIELD_DEG / float(size_deg[0]), 1) * _GRID[0]
    sigma_y = min(PUPIL_FIELD_DEG / float(size_deg[1]), 1) * _GRID[1]
    return np.asarray(cv2.GaussianBlur(luminance, (0, 0), sigma_x, sigmaY=sigma_y), np.float32)
