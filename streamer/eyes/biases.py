"""The viewing biases of Le Meur & Coutrot 2016: a distribution of saccades for each cell of a 3x3 grid."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.geometry.planes import clamp

CELLS = 9
AMPLITUDE_BINS = 80
AMPLITUDE_BIN_DEG = 0.25
DIRECTION_BINS = 360  # one a degree: 0 is to the right, 90 is up


def start_cell(place: Floats) -> Ints:
    """The cell, 0 to 8 by rows, of each (..., 2) place in fractions of the frame."""
    column_and_row = clamp(3 * place, 3)
    return column_and_row[..., 0] + 3 * column_and_row[..., 1]


def polar_bins(dx_deg: Floats, dy_deg: Floats) -> tuple[Ints, Ints]:
    """Each saccade's amplitude bin and direction bin. y is down. Beyond 20 degrees the bin is past the table's end."""
    amplitude_bin = (np.hypot(dx_deg, dy_deg) / AMPLITUDE_BIN_DEG).astype(np.intp)
    direction_deg = np.degrees(np.arctan2(-dy_deg, dx_deg))
    return amplitude_bin, np.rint(direction_deg).astype(np.intp) % DIRECTION_BINS
