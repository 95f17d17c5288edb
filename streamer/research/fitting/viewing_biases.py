"""Estimates the 3x3 viewing biases of Le Meur & Coutrot 2016 (their equation 1)."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from streamer.arrays import Floats
from streamer.eyes.biases import AMPLITUDE_BIN_DEG, AMPLITUDE_BINS, CELLS, DIRECTION_BINS, polar_bins

ENOUGH_SACCADES = 200  # a cell with fewer is topped up from the whole frame's distribution
# The kernel's size for a thousand saccades; it shrinks with the sixth root of their number (Scott's rule).
_KERNEL_DEG = np.array([0.45, 7.0])
_FLOOR = 1e-3  # the share spread evenly, so that no saccade is impossible


def kernel_density(steps: pd.DataFrame) -> Floats:
    """(80, 360) over amplitude and direction, summing to 1. Periodic in direction, and mirrored at zero amplitude."""
    amplitude, direction = polar_bins(steps.dx_deg.to_numpy(), steps.dy_deg.to_numpy())
    kept = amplitude < AMPLITUDE_BINS
    counts = np.zeros((AMPLITUDE_BINS, DIRECTION_BINS))
    np.add.at(counts, (amplitude[kept], direction[kept]), 1)
    total = max(counts.sum(), 1)
    sigma = _KERNEL_DEG / (AMPLITUDE_BIN_DEG, 1) * (total / 1000) ** (-1 / 6)
    density: Floats = gaussian_filter(counts, sigma, mode=("reflect", "wrap")) / total + _FLOOR / counts.size
    return density / density.sum()


def fit_biases(steps: pd.DataFrame) -> tuple[Floats, Floats]:
    """The (9, 80, 360) distributions, and how many saccades left from each cell."""
    counts = np.bincount(steps.cell, minlength=CELLS)
    own = np.stack([kernel_density(steps[steps.cell == cell]) for cell in range(CELLS)])
    share = np.minimum(counts / ENOUGH_SACCADES, 1)[:, None, None]
    return share * own + (1 - share) * kernel_density(steps), counts.astype(float)


def describe(cell_saccades: Floats) -> str:
    """The grid of counts, marking the cells that had too few."""
    cells = [f"{count:8,.0f}{'*' if count < ENOUGH_SACCADES else ' '}" for count in cell_saccades]
    lines = ["Saccades by the cell that they leave from:", *("".join(cells[row : row + 3]) for row in (0, 3, 6))]
    if cell_saccades.min() < ENOUGH_SACCADES:
        lines.append(f"* Fewer than {ENOUGH_SACCADES}: topped up from the whole frame's distribution.")
    return "\n".join(lines)
