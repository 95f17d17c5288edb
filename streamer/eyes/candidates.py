"""A few dozen places that an observer might look at next.

Scoring every cell of the map for every saccade is too slow for a crowd. Instead candidates are drawn from the map
and from around the last two fixations, and each one's score is corrected by how likely it was to be drawn
(sampling-importance-resampling, Rubin 1987).
"""

import numpy as np

from streamer.arrays import Floats
from streamer.eyes.history import History
from streamer.eyes.view import Features, View

FROM_MAP = 32
# The others: (how many, around which remembered place, their median distance from it in degrees)
_AROUND = ((8, 0, 1.2), (20, 0, 4.0), (4, 1, 1.2))
COUNT = FROM_MAP + sum(count for count, _, _ in _AROUND)

_COUNTS, _CENTRES, _RADII_DEG = map(np.array, zip(*_AROUND, strict=True))
_CENTRE_OF = np.repeat(_CENTRES, _COUNTS)
_RADIUS_DEG_OF = np.repeat(_RADII_DEG, _COUNTS).astype(np.float32)
_SQUARED_RADII = (_RADII_DEG[:, None] ** 2).astype(np.float32)
_PEAKS = (_COUNTS[:, None] / (np.pi * _SQUARED_RADII)).astype(np.float32)
# Evenly spread points, shifted at random for each saccade: they cover the options better than independent draws.
_LATTICE = (
    np.stack(
        [
            np.concatenate([np.arange(count) / count for count in (FROM_MAP, *_COUNTS)]),
            np.arange(COUNT) * 0.6180339887,
            np.arange(COUNT) * 0.7548776662,
        ]
    ).astype(np.float32)[:, None]
    % 1
)


def spread(shifts: Floats) -> Floats:
    """(3, observers, COUNT) uniform numbers from (observers, 3)."""
    shifted = _LATTICE + shifts.T[:, :, None].astype(np.float32)
    return shifted - np.floor(shifted)


def draw(history: History, view: View, draws: Floats) -> tuple[Floats, Floats]:
    """The x and y of (observers, COUNT) candidates, from (3, observers, COUNT) uniform numbers. Some miss the frame."""
    map_x, map_y = view.draw(draws[:, :, :FROM_MAP])
    share = draws[0, :, FROM_MAP:]
    turn = draws[1, :, FROM_MAP:]
    radius_deg = _RADIUS_DEG_OF * np.sqrt(share / (1 - share))
    angle = 2 * np.pi * turn
    centres = _last_two(history).take(_CENTRE_OF, axis=1)
    x = centres[..., 0] + radius_deg * np.cos(angle) / view.size_deg[0]
    y = centres[..., 1] + radius_deg * np.sin(angle) / view.size_deg[1]
    return np.concatenate([map_x, x], axis=1, dtype=np.float32), np.concatenate([map_y, y], axis=1, dtype=np.float32)


def correction(history: History, view: View, x: Floats, y: Floats, features: Features) -> Floats:
    """What to add to each candidate's score: less the log of the density that it was drawn from; -inf off the frame."""
    centres = _last_two(history)[:, _CENTRES]
    width_deg, height_deg = view.size_deg
    squared = ((x[:, None] - centres[..., :1]) * width_deg) ** 2 + ((y[:, None] - centres[..., 1:]) * height_deg) ** 2
    density = (_PEAKS / (1 + squared / _SQUARED_RADII) ** 2).sum(axis=1)
    density += features.salience * (FROM_MAP / (width_deg * height_deg))
    return np.where(np.maximum(np.abs(x - 0.5), np.abs(y - 0.5)) <= 0.5, -np.log(density), -np.inf)


def _last_two(history: History) -> Floats:
    places = history.places[:, :2]
    return np.where(np.isnan(places), places[:, :1], places)
