"""What observers remember of their viewing: all that their next step depends on, beside the picture."""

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
        """Observers who have just been shown a scene."""
        places = np.full((len(observer), HISTORY_LENGTH, 2), np.nan, np.float32)
        places[:, 0] = place
        return cls(observer, places, np.zeros(len(observer), np.intp), np.full(len(observer), np.nan))

    @classmethod
    def along(cls, path: Floats, duration_ms: Floats, observer: int = 0) -> Self:
        """One row for each fixation of one (n, 2) scanpath, as its observer knew it then."""
        count = np.arange(len(path))
        padded = np.concatenate([path, np.full((HISTORY_LENGTH, 2), np.nan)]).astype(np.float32)
        return cls(np.full(len(path), observer), padded[count[:, None] - np.arange(HISTORY_LENGTH)], count, duration_ms)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, rows: Ints | slice) -> Self:
        return type(self)(self.observer[rows], self.places[rows], self.count[rows], self.duration_ms[rows])

    def arrive(self, rows: Ints | slice, place: Floats) -> None:
        self.places[rows, 1:] = self.places[rows, :-1]
        self.places[rows, 0] = place
        self.count[rows] += 1
