"""A map for a stimulus that is not at hand."""

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.geometry.planes import grid_cell
from streamer.research.recordings import Stimulus

_STAND_IN_COLUMNS = 96


def stand_in_map(stimulus: Stimulus, places: Floats) -> Floats:
    """A map that sums to 1, made by blurring people's fixations. `places` are (n, 2) fractions of the stimulus."""
    counts = np.zeros((max(1, _STAND_IN_COLUMNS * stimulus.height // stimulus.width), _STAND_IN_COLUMNS), np.float32)
    np.add.at(counts.ravel(), grid_cell(counts, *places.T), 1)
    near = cv2.GaussianBlur(counts, (0, 0), 0.7 * _STAND_IN_COLUMNS / stimulus.width_deg)
    far = cv2.GaussianBlur(counts, (0, 0), 3 * _STAND_IN_COLUMNS / stimulus.width_deg)
    density: Floats = near + 0.3 * far + 2 / counts.size
    return density / density.sum()
