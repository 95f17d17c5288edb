"""Each observer's recent fixations. The next saccade depends on these and on the picture, and on nothing else."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamer.arrays import Floats, Ints

HISTORY_LENGTH = 16


@dataclass
class History:
    """One row an observer."""

    observer: Ints  # (n,)
    places: Floats  # (n, HISTORY_LENGTH, 2) float32 fractions of the frame, the present fixation first; NaN for none
    count: Ints  # (n,) the present fixation's number in this scene, from 0
    duration_ms: Floats  # (n,) of the latest fixation whose duration is settled; NaN for none

    @classmethod
    def opening(cls, observer: Ints, place: Floats) -> Self:
        """The history of observers who have just been shown a scene, and look at the (n, 2) `place`."""
        places = np.full((len(observer), HISTORY_LENGTH, 2), np.nan, np.float32)
        places[:, 0] = place
        return cls(observer, places, np.zeros(len(observer), np.intp), np.full(len(observer), np.nan))

    @classmethod
    def along(cls, path: Floats, duration_ms: Floats, observer: int = 0) -> Self:
        """One row for each fixation of an (n, 2) scanpath: the history up to and including that fixation."""
        count = np.arange(len(path))
        padded = np.concatenate([path, np.full((HISTORY_LENGTH, 2), np.nan)]).astype(np.float32)
        places = padded[count[:, None] - np.arange(HISTORY_LENGTH)]  # negative indices reach the padding
        return cls(np.full(len(path), observer), places, count, duration_ms)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([part.observer for part in parts]),
            np.concatenate([part.places for part in parts]),
            np.concatenate([part.count for part in parts]),
            np.concatenate([part.duration_ms for part in parts]),
        )

    def __getitem__(self, rows: Ints | slice) -> Self:
        return type(self)(self.observer[rows], self.places[rows], self.count[rows], self.duration_ms[rows])

    def arrive(self, rows: Ints | slice, place: Floats) -> None:
        """Adds a new present fixation to these rows."""
        self.places[rows, 1:] = self.places[rows, :-1]
        self.places[rows, 0] = place
        self.count[rows] += 1
