"""Makes a simulated crowd agree with itself as much as people do.

People all see the same picture, but the model sees only its map of it. A fit by likelihood hedges against the map's
faults, so its observers spread wider than people do, although each step is as good a guess as can be. This raises the
power of the map until the two spreads match, and meanwhile keeps amplitudes, directions, turns, returns and
durations as people's.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import pdist
from tqdm import trange

from streamer.arrays import Floats, Ints
from streamer.eyes.category import Category
from streamer.eyes.terms import (
    DIRECTION,
    DISTANCE,
    DURATION,
    SECTOR,
    STAGE,
    Axis,
    Weights,
    distance_bin,
    duration_bin,
    ring_bin,
    stage_of,
)
from streamer.gaze import Gaze
from streamer.options import Options
from streamer.research.fitting.recorded_paths import MapSource
from streamer.research.recordings import Stimulus
from streamer.research.replay import as_recorded, options_for, play_maps, timed_maps
from streamer.research.saccades import with_opening
from streamer.research.scoring import map_metrics
from streamer.research.scoring.saliency import moments
from streamer.research.scoring.video import inter_observer_nss
from streamer.saliency.model import Saliency
from streamer.saliency.presets import Presets

MIN_PICTURES = 20
MAX_PICTURES = 300
MIN_CLIPS = 3
MAX_CLIPS = 20
LONGEST_MS = 30_000  # of each clip, since all its maps are held in memory
TOGETHER_DEG = 2.0
_LEAST_SYNCHRONY = 0.1  # keeps its logarithm finite
_MIN_PAIRS = 10
_POOLED_SACCADES = 500
_ROUNDS = 14
_FULL_ROUNDS = 5
_OBSERVERS = 30
_POWER_STEP = 1.0
_HABIT_STEP = 0.6  # the tables overlap, so a whole step would overshoot


class _Saccades(NamedTuple):
    observer: Ints
    earlier: Ints  # the number of the saccades before each
    duration_ms: Floats  # of the fixation that each leads to
    places: NDArray[np.complex128]  # where each lands, starts, and the last started, as x + iy degrees


def calibrated(
    category: Category, sources: Sequence[Sequence[Stimulus]], presets: Presets, *, video: bool, trained_on: bool
) -> Weights:
    """New weights for videos or for pictures. With too few of them at hand, the old ones.

    Where the network was trained on a picture its map is too good, so that one counts for the habits only.
    """
    weights = category.moving if video else category.still
    unseen, seen = _chosen(sources, video, trained_on)
    if not unseen:
        return weights
    stimuli = [_opening_part(one) for one in unseen + seen]
    options = [options_for(one, Options(category=category.like, observers=_OBSERVERS, seed=0)) for one in stimuli]
    footage = [
        list(takewhile(lambda timed: timed[0] < LONGEST_MS, timed_maps(one, Saliency(presets), own)))
        for one, own in zip(stimuli, options, strict=True)
    ]
    habits = _habits(stimuli)
    agreement = None if video else _agreement(stimuli[: len(unseen)])
    for done in trange(_ROUNDS, desc="Calibrating", leave=False, disable=None):
        category = replace(category, moving=weights) if video else replace(category, still=weights)
        # Each round has a new crowd. Otherwise the weights would make up for one crowd's traits.
        runs = [
            list(play_maps(shown, one, category, own.changed({"seed": own.seed + done}), one.duration_ms))
            for one, shown, own in zip(stimuli, footage, options, strict=True)
        ]
        simulated = [
            as_recorded(one, [fixation for gaze in gazes for fixation in gaze.fixations])
            for one, gazes in zip(stimuli, runs, strict=True)
        ]
        ours = _habits(simulated)
        changes = {name: _HABIT_STEP * np.log(theirs / ours[name]) for name, theirs in habits.items()}
        shortfall = _synchrony(stimuli, runs) if agreement is None else agreement / _agreement(simulated[: len(unseen)])
        changes["salience_by_stage"] = _POWER_STEP * np.log(shortfall).clip(-0.4, 0.4)
        damping = 1 / max(done - _FULL_ROUNDS + 2, 1)  # averages out the noise of the simulated crowds
        weights = weights | {
            name: (weights[name] + damping * step).astype(np.float32) for name, step in changes.items()
        }
    return weights


def _chosen(
    sources: Sequence[Sequence[Stimulus]], video: bool, trained_on: bool
) -> tuple[list[Stimulus], list[Stimulus]]:
    """Stimuli that are new to the network, and ones that it was trained on.

    They come from the first source that has enough, since laboratories cut fixations differently.
    """
    least, most = (MIN_CLIPS, MAX_CLIPS) if video else (MIN_PICTURES, MAX_PICTURES)
    for source in sources:
        usable = [one for one in source if bool(one.fps) == video and one.fixations.observer.nunique() > 1]
        unseen = [one for one in usable if MapSource.of(one, trained_on) == MapSource.UNSEEN][:most]
        seen = [one for one in usable if MapSource.of(one, trained_on) == MapSource.SEEN]
        if len(unseen) >= least:
            return unseen, seen[: most - len(unseen)]
    return [], []


def _opening_part(stimulus: Stimulus) -> Stimulus:
    if stimulus.duration_ms <= LONGEST_MS:
        return stimulus
    later = stimulus.fixations.onset_ms >= LONGEST_MS
    return replace(stimulus, duration_ms=LONGEST_MS, fixations=stimulus.fixations[~later])


def _agreement(stimuli: Sequence[Stimulus]) -> Floats:
    """For each stage: how often two observers' saccades land together on a picture."""
    shares = np.zeros(STAGE.size)
    counted = np.zeros(STAGE.size)
    for stimulus in stimuli:
        saccades = _saccades(stimulus)
        stages = stage_of(saccades.earlier)
        for stage in np.unique(stages):
            rows = stages == stage
            distances_deg = pdist(saccades.places[rows, 0].view(float).reshape(-1, 2))
            between_people_deg = distances_deg[pdist(saccades.observer[rows, None]) > 0]
            if len(between_people_deg) >= _MIN_PAIRS:
                shares[stage] += np.mean(between_people_deg < TOGETHER_DEG)
                counted[stage] += 1
    # A stage that is seldom reached leans on the others.
    return (shares + 10 * (shares.sum() + 1) / (counted.sum() + 1)) / (counted + 10)


def _synchrony(clips: Sequence[Stimulus], runs: Sequence[Sequence[Gaze]]) -> Floats:
    """For each stage: how much people look at one place at one time, over how much the simulated eyes do.

    It takes the eyes and not their landing places, since pursuit moves them on from there. Every clip of a
    category counts alike, and so does every category: otherwise talking heads would outweigh all other footage.
    """
    random = np.random.default_rng(0)
    log_ratios = defaultdict(list)
    for clip, gazes in zip(clips, runs, strict=True):
        people = []
        model = []
        for gaze, under_way in moments(clip, ((gaze.t_ms, gaze) for gaze in gazes)):
            # Only a few of a crowd are scored against the rest, so they are drawn anew for each moment.
            theirs = random.permutation(map_metrics.points_of(clip, under_way))[:_OBSERVERS]
            if len(theirs) > 1:
                people.append(inter_observer_nss(clip, theirs))
                ours = random.permutation(gaze.eyes)[: len(theirs)] / (gaze.width, gaze.height)
                model.append(inter_observer_nss(clip, ours))
        if people:
            ratio = max(np.mean(people), _LEAST_SYNCHRONY) / max(np.mean(model), _LEAST_SYNCHRONY)
            log_ratios[clip.category].append(np.log(ratio))
    by_category = [np.mean(ratios) for ratios in log_ratios.values()]
    return np.full(STAGE.size, np.exp(np.mean(by_category or 0)))


def _habits(stimuli: Sequence[Stimulus]) -> dict[str, Floats]:
    """The shares of the bins of the tables that are kept as people's."""
    _, earlier, duration_ms, places = map(np.concatenate, zip(*map(_saccades, stimuli), strict=True))
    step = places[:, 0] - places[:, 1]
    last = places[:, 1] - places[:, 2]
    amplitude = distance_bin(np.abs(step) ** 2)
    later = np.isfinite(last)
    counts = {
        "amplitude_by_stage": _counts_by_stage(amplitude, stage_of(earlier), DISTANCE),
        "direction_by_stage": np.bincount(ring_bin(np.angle(step), SECTOR), minlength=SECTOR.size),
        "return_to_last": np.bincount(distance_bin(np.abs(step + last)[later] ** 2), minlength=DISTANCE.size),
        "turn_by_last": np.bincount(ring_bin(np.angle(step * last.conj())[later], DIRECTION), minlength=DIRECTION.size),
    }
    known = duration_ms > 0
    if known.any():
        stage = stage_of(earlier[known] + 1)
        counts["duration_by_stage"] = _counts_by_stage(duration_bin(duration_ms[known]), stage, DURATION)
    smooth = {name: gaussian_filter1d(table.astype(float), 1) for name, table in counts.items()}
    return {name: table / table.sum(axis=-1, keepdims=True) + 2e-3 for name, table in smooth.items()}


def _counts_by_stage(bins: Ints, stage: Ints, axis: Axis) -> Floats:
    """(stages, bins). A stage that is seldom reached leans on the others."""
    counts = np.array([np.bincount(bins[stage == k], minlength=axis.size) for k in range(STAGE.size)])
    return counts + _POOLED_SACCADES * counts.sum(axis=0) / counts.sum()


def _saccades(stimulus: Stimulus) -> _Saccades:
    table = with_opening(stimulus.fixations, stimulus)
    place = (table.x - 1j * table.y).to_numpy() / stimulus.ppd
    count = table.groupby("observer").cumcount().to_numpy()
    places = np.column_stack([np.where(count >= back, np.roll(place, back), np.nan) for back in range(3)])
    kept = (count > 0) & (table.after_gap == 0).to_numpy()
    observer = pd.factorize(table.observer)[0]
    duration_ms = table.duration_ms.to_numpy()
    return _Saccades(observer[kept], count[kept] - 1, duration_ms[kept], places[kept])
