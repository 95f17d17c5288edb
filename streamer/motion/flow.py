"""Optical flow between two thumbnails that are lined up.

Lucas-Kanade runs only where something changed. At the same cost, dense DIS flow finds half a small thing's speed.
"""

from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamer.arrays import Floats, Ints, Pixels
from streamer.frames.scaling import Size, size_of
from streamer.motion.thumbnail import grid_size

MIN_CHANGE_LEVELS = 0.5
MAX_TRACKED = 64
WINDOW_PX = 8  # OpenCV is quickest at this size
SPREAD_CELLS = 5
FAINT_WEIGHT = 0.002  # flow that rests on less than this shrinks towards none
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03
_LATTICE_SLANTS = {1: 0, 2: 1, 5: 2, 9: 3}  # for one cell in so many, the shift from row to row that spreads them
_WINDOW_MEAN = np.full(WINDOW_PX**2, 1 / WINDOW_PX**2, np.float32)


def track(before: Pixels, after: Pixels, points: Floats) -> tuple[Floats, Floats]:
    """Where (n, 2) float32 pixels went, and how many grey levels their windows differ by there; 255 if lost."""
    ends, found, mismatch = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(WINDOW_PX, WINDOW_PX), maxLevel=2, criteria=_STOP
    )
    mismatch[found == 0] = 255
    return cast(Floats, ends), cast(Floats, mismatch.ravel())


def measure_flow(before: Pixels, after: Pixels, change: Floats) -> Floats:
    """(rows, columns, 2) on the grid of `change`: how far, in fractions of the frame, what is there now has come.

    It reaches two cells beyond a thing's outline, so it also holds where the thing was and where gaze lands beside it.
    """
    centres_px, windows, lattices = _grid(size_of(after), grid_size(after))
    changed = change.ravel() > MIN_CHANGE_LEVELS
    cells = lattices[_lattice_period(int(np.count_nonzero(changed)))]
    cells = cells[changed[cells]]
    weighed = np.zeros((change.size, 3), np.float32)  # across and down, each times the weight, and the weight
    if len(cells):
        points = centres_px.take(cells, axis=0)
        origins, mismatch = track(after, before, points)
        # At a thing's edge some windows hold on to the background, and a thing that appears came from nowhere.
        # So each shift counts by how much better it fits than no shift does.
        unshifted = cv2.absdiff(after, before).take(windows.take(cells, axis=0)).astype(np.float32) @ _WINDOW_MEAN
        weight = np.maximum(unshifted / (mismatch + 1) - 1, 0) ** 2 * change.take(cells)
        weighed[cells, :2] = (points - origins) * weight[:, None]
        weighed[cells, 2] = weight
    across, down, total = cv2.split(cv2.blur(weighed.reshape(*change.shape, 3), (SPREAD_CELLS, SPREAD_CELLS)))
    total += FAINT_WEIGHT
    return cast(Floats, cv2.merge([across / (total * after.shape[1]), down / (total * after.shape[0])]))


def _lattice_period(changed_cells: int) -> int:
    """Where much changed, a sparser lattice is tracked and the cells between take their neighbours' flow."""
    for period in _LATTICE_SLANTS:
        if changed_cells <= period * MAX_TRACKED:
            break
    return period


@lru_cache(maxsize=16)
def _grid(size: Size, grid: Size) -> tuple[Floats, Ints, dict[int, Ints]]:
    """The pixel at each cell's centre, the flat indices of the window around it, and each lattice's cells."""
    row, column = np.indices(grid[::-1]).reshape(2, -1)
    centres_px = (np.column_stack([column, row]) + 0.5) * np.divide(size, grid) - 0.5
    padded = np.pad(np.arange(size[0] * size[1], dtype=np.int32).reshape(size[::-1]), WINDOW_PX // 2, "reflect")
    x, y = centres_px.astype(np.intp).T
    windows = sliding_window_view(padded, (WINDOW_PX, WINDOW_PX))[y, x].reshape(len(x), -1)
    lattices: dict[int, Ints] = {
        period: np.flatnonzero((slant * row + column) % period == 0) for period, slant in _LATTICE_SLANTS.items()
    }
    return centres_px.astype(np.float32), windows, lattices
