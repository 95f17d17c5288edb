"""Measures of how like people's a set of scanpaths is. Each side is a list of stimuli that carry its fixations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import jensenshannon
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from streamer.arrays import Floats, Ints
from streamer.eyes.biases import CELLS
from streamer.geometry.planes import clamp
from streamer.research.recordings import Stimulus

SCANMATCH_GRID = (16, 12)
SCANMATCH_THRESHOLD_CELLS = 3.5
RUN = 6  # fixations that the classifier sees at a time
_OCTAVES = 6
_SECTORS = 8


def scanmatch(one: Floats, other: Floats) -> float:
    """Cristino et al. 2010, without durations or a gap penalty, of two (n, 2) paths in fractions of the picture."""
    match = (
        1 - np.linalg.norm(_scanmatch_cells(one)[:, None] - _scanmatch_cells(other), axis=2) / SCANMATCH_THRESHOLD_CELLS
    )
    best = np.zeros((len(one) + 1, len(other) + 1))  # Needleman & Wunsch
    for row, column in np.ndindex(match.shape):
        best[row + 1, column + 1] = max(
            best[row, column] + match[row, column], best[row, column + 1], best[row + 1, column]
        )
    return float(best[-1, -1]) / max(match.shape)


def _scanmatch_cells(path: Floats) -> Ints:
    columns, rows = SCANMATCH_GRID
    return np.column_stack([clamp(path[:, 0] * columns, columns), clamp(path[:, 1] * rows, rows)])


def saccade_divergence(one: pd.DataFrame, other: pd.DataFrame) -> float:
    """Jensen-Shannon bits between two tables of saccades, over start cell, octave of amplitude and eight directions."""

    def histogram(steps: pd.DataFrame) -> Ints:
        octave = clamp(np.log2(2 * steps.amplitude_deg.to_numpy() + 1e-9), _OCTAVES)
        sector = np.rint(np.arctan2(steps.dy_deg, steps.dx_deg) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS
        shape = CELLS, _OCTAVES, _SECTORS
        return np.bincount(np.ravel_multi_index((steps.cell, octave, sector), shape), minlength=np.prod(shape))

    return float(jensenshannon(histogram(one), histogram(other), base=2) ** 2)


def tell_apart(people: Sequence[Stimulus], model: Sequence[Stimulus]) -> float:
    """The AUC of a classifier that tells the two sides' runs of fixations apart, on stimuli that it has not seen."""
    timed = all(stimulus.fixations.duration_ms.notna().all() for stimulus in people)
    runs = [
        (features, side, number)
        for side, stimuli in enumerate((people, model))
        for number, stimulus in enumerate(stimuli)
        for features in _runs(stimulus, timed)
    ]
    folds = min(5, len({number for _, side, number in runs if side == 0}))
    if folds < 2:
        return np.nan
    features, sides, numbers = map(np.array, zip(*runs, strict=True))
    classifier = HistGradientBoostingClassifier(max_depth=4, learning_rate=0.06, random_state=0)
    guesses = cross_val_predict(
        classifier, features, sides, groups=numbers, cv=GroupKFold(folds), method="predict_proba"
    )
    return float(roc_auc_score(sides, guesses[:, 1]))


def _runs(stimulus: Stimulus, timed: bool) -> list[Floats]:
    """Features of each observer's first run on a picture, or of each run in turn on a clip."""
    runs = []
    for _, path in stimulus.fixations.groupby("observer"):
        if len(path) >= RUN:
            windows = sliding_window_view(path[["x", "y", "duration_ms"]].to_numpy(), RUN, axis=0)
            runs += list(windows[::RUN] if stimulus.fps else windows[:1])
    return [_features(stimulus, x, y, duration_ms if timed else np.ones(RUN)) for x, y, duration_ms in runs]


def _features(stimulus: Stimulus, x: Floats, y: Floats, duration_ms: Floats) -> Floats:
    place = (x + 1j * y) / stimulus.ppd
    heading = np.exp(1j * np.angle(np.diff(place)))
    series = (
        x / stimulus.width,
        y / stimulus.height,
        np.log1p(duration_ms.round()),
        np.abs(np.diff(place)),
        np.abs(place[2:] - place[:-2]),  # how near a saccade comes to undoing the last
        heading.real,
        heading.imag,
        np.abs(heading.real),
        (heading[1:] / heading[:-1]).real,
    )
    return np.concatenate(
        [np.append(values, [values.mean(), values.std(), values.min(), values.max()]) for values in series]
    )
