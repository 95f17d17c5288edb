"""The centre channels: the pull to the middle of the view. The network leaves it out."""

from functools import lru_cache

import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import Size
from streamer.geometry.displacement import cell_centres

CENTRE_CHANNELS = ("off_centre_x", "off_centre_y", "rightward", "downward", "middle")

# How far a camera that can turn points from its body's straight ahead: right and down, in widths and heights of its
# frame. None is a screen or a fixed camera, whose view is the frame itself.
type OffRest = tuple[float, float] | None
# Both are chosen. A head that turns takes in this many frames across, and the pull is spread over those.
FIELD_OF_REGARD = 2.0
BEYOND_THE_VIEW = 0.2  # further out the pull grows only this slowly, so that a face to the side still wins


def centre_channels(places: Floats) -> Floats:
    """(rows, columns, channels) in the order of CENTRE_CHANNELS, at (rows, columns, 2) fractions of the view."""
    x, y = np.moveaxis(2 * places - 1, 2, 0)
    return np.stack([x**2, y**2, x, y, np.exp(-8 * (x**2 + y**2))], axis=2, dtype=np.float32)


def as_seen_at_rest(places: Floats, off_rest: Floats | float) -> Floats:
    """Places of a frame that has moved `off_rest` from straight ahead, as fractions of the field of regard."""
    moved = 0.5 + (places + off_rest - 0.5) / FIELD_OF_REGARD
    inside = moved.clip(0, 1)
    return inside + BEYOND_THE_VIEW * np.tanh(moved - inside)


@lru_cache(maxsize=16)
def frame_centre_channels(size: Size, off_rest: OffRest = None) -> Floats:
    """A robot's pull is to its body's direction, and not to wherever its camera points. Do not write to the result."""
    if off_rest is None:
        return centre_channels(cell_centres(size))
    return centre_channels(as_seen_at_rest(cell_centres(size), np.array(off_rest, np.float32)))
