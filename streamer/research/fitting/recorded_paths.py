"""Pairs each recorded fixation with what its observer knew and saw then."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd

from streamer.arrays import Floats, Ints
from streamer.eyes.constants import SACCADE_DELAY_MS
from streamer.eyes.history import History
from streamer.eyes.view import View
from streamer.options import Options
from streamer.research.recordings import Stimulus
from streamer.research.replay import timed_maps
from streamer.research.saccades import with_opening
from streamer.research.stand_in import stand_in_map
from streamer.saliency.model import Saliency
from streamer.saliency.presets import Presets
from streamer.saliency.saliency_map import SaliencyMap

_VIEW_EVERY_MS = 100
_STAND_IN_FOLDS = 4
_STAND_IN_WINDOW_MS = 2000


class MapSource(IntEnum):
    UNSEEN = 0  # the network's, on a stimulus that it was not trained on: as in use
    SEEN = 1  # the network's, on one that it was trained on: a little too good
    PEOPLE = 2  # other observers' fixations, where the stimulus is not at hand

    @classmethod
    def of(cls, stimulus: Stimulus, trained_on: bool) -> MapSource:
        return cls.PEOPLE if stimulus.path is None else cls.SEEN if trained_on and not stimulus.held_out else cls.UNSEEN


@dataclass(frozen=True)
class RecordedPaths:
    """One row a fixation, from each observer's opening one on."""

    after: History  # as the fixation ends
    before: History  # as the one before it ends; meaningless for an opening fixation
    by_saccade: Ints  # 1 if a recorded saccade led to it
    whole: Ints  # 1 if its duration is known, and not cut short by the trial's end
    onset_ms: Floats

    @classmethod
    def of(cls, stimulus: Stimulus, observer_numbers: dict[str, int], flight: Floats) -> Self:
        size = np.array([stimulus.width, stimulus.height])
        table = with_opening(_timed(stimulus, flight), stimulus)
        histories = [
            History.along(
                (path[["x", "y"]].to_numpy() / size).clip(0, 1), path.duration_ms.to_numpy(), observer_numbers[str(who)]
            )
            for who, path in table.groupby("observer", sort=False)
        ]
        after = History.joined(histories)
        on_frame = table.x.between(0, stimulus.width) & table.y.between(0, stimulus.height)
        cut_short = (table.observer != table.observer.shift(-1)) & (stimulus.fps is not None)
        return cls(
            after,
            after[np.arange(len(table)) - 1],
            np.asarray((after.count > 0) & on_frame & (table.after_gap == 0), int),
            np.asarray((table.duration_ms > 0) & ~cut_short, int),
            table.onset_ms.fillna(table.groupby("observer").duration_ms.cumsum() - table.duration_ms)
            .fillna(0)
            .to_numpy(),
        )


def network_views(stimulus: Stimulus, paths: RecordedPaths, tag: str, presets: Presets) -> Iterator[tuple[Ints, View]]:
    """The rows whose fixation was chosen on each of the simulator's maps."""
    options = Options(category=tag, width_deg=stimulus.width_deg)
    slots = np.maximum(paths.onset_ms - SACCADE_DELAY_MS, 0) // _VIEW_EVERY_MS * (stimulus.fps is not None)
    done = -1
    for t_ms, saliency_map in timed_maps(stimulus, Saliency(presets), options):
        rows = np.flatnonzero((slots > done) & (slots <= t_ms // _VIEW_EVERY_MS))
        done = int(t_ms // _VIEW_EVERY_MS)
        yield rows, View(saliency_map, _size_deg(stimulus))


def stand_in_views(stimulus: Stimulus, paths: RecordedPaths) -> Iterator[tuple[Ints, View]]:
    """The rows of some observers, with a map made of the others' fixations at about that time."""
    fold = np.unique(paths.after.observer, return_inverse=True)[1] % _STAND_IN_FOLDS
    window = paths.onset_ms // _STAND_IN_WINDOW_MS * (stimulus.fps is not None)
    for own_fold, own_window in sorted(set(zip(fold, window, strict=True))):
        rows = np.flatnonzero((fold == own_fold) & (window == own_window))
        others = (fold != own_fold) & (window == own_window) & (paths.after.count > 0)
        density = stand_in_map(stimulus, paths.after.places[others, 0])
        yield rows, View(SaliencyMap(density, None, "natural", moving=stimulus.fps is not None), _size_deg(stimulus))


def _size_deg(stimulus: Stimulus) -> Floats:
    return np.array([stimulus.width, stimulus.height], np.float32) / stimulus.ppd


def _timed(stimulus: Stimulus, flight: Floats) -> pd.DataFrame:
    """Fills in missing durations: the time to the next onset, less the saccade's flight."""
    table = stimulus.fixations
    ahead = -table.groupby("observer")[["x", "y", "onset_ms"]].diff(-1)
    flight_ms = flight[0] * (np.hypot(ahead.x, ahead.y) / stimulus.ppd) ** flight[1]
    return table.assign(duration_ms=table.duration_ms.fillna(ahead.onset_ms - flight_ms))
