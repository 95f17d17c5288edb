"""Scores the simulated observers' scanpaths on a data set, beside those of other people."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
from tqdm import tqdm

from streamer.arrays import Floats
from streamer.gaze import Fixation, Gaze
from streamer.models import Models
from streamer.options import Options
from streamer.research.recordings import Stimulus
from streamer.research.replay import as_recorded, options_for, play, view_map
from streamer.research.saccades import saccades, with_opening
from streamer.research.scoring import map_metrics, scanpath_metrics
from streamer.research.scoring.saliency import priors
from streamer.research.stand_in import stand_in_map
from streamer.saliency.saliency_map import SaliencyMap

MATCHED_OBSERVERS = 5  # of the model's, against each person
FORECASTS_A_STIMULUS = 100
HALVINGS = 20
LAPSE = 0.001  # the centre prior's share in a forecast, so that one stray fixation cannot cost without bound


def score(stimuli: Sequence[Stimulus], options: Options, models: Models) -> pd.DataFrame:
    """A row for the model and one for other observers.

    Where a stimulus is not at hand, people's fixations stand in for its map, and it counts only in the measures that
    do not ask where people looked.
    """
    simulated = []
    model_rows = []
    people_rows = []
    progress = tqdm(stimuli, "scanpaths", leave=False, disable=None)
    for stimulus, (prior, _) in zip(progress, priors(stimuli), strict=True):
        if stimulus.path is None:
            own = options_for(stimulus, options, models.tags)
            density = stand_in_map(stimulus, map_metrics.points_of(stimulus, stimulus.fixations))
            saliency_map = SaliencyMap(density, None, own.category, moving=stimulus.fps is not None)
            made = view_map(saliency_map, stimulus, models.category(own.category), own, stimulus.duration_ms)
            simulated.append(as_recorded(stimulus, made))
        else:
            bits: list[float] = []
            fixations = list(_forecasting(stimulus, play(stimulus, options, models), prior, bits))
            simulated.append(as_recorded(stimulus, fixations))
            model_rows.append(_on_picture(stimulus, simulated[-1]) | {"next_bits": np.mean(bits or np.nan)})
            people_rows.append(_on_picture(stimulus, None))

    theirs = saccades(stimuli)
    ours = saccades(simulated)
    model = pd.DataFrame(model_rows).mean().to_dict()
    people = pd.DataFrame(people_rows).mean().to_dict()
    model["saccade_js"], people["saccade_js"] = _divergences(theirs, ours)
    model["tell_apart"] = scanpath_metrics.tell_apart(stimuli, simulated)
    for row, steps, side in ((model, ours, simulated), (people, theirs, stimuli)):
        row["amplitude_deg"] = steps.amplitude_deg.median()
        row["duration_ms"] = pd.concat([stimulus.fixations.duration_ms for stimulus in side]).dropna().median()
    return pd.DataFrame([model, people], [f"eyes={options.eyes}", "other observers"])


def _forecasting(stimulus: Stimulus, gazes: Iterator[Gaze], prior: Floats, bits: list[float]) -> Iterator[Fixation]:
    """Passes the model's fixations on, and meanwhile adds to `bits` its gain on a sample of people's next fixations."""
    people = with_opening(stimulus.fixations, stimulus).reset_index(drop=True)
    count = people.groupby("observer").cumcount().to_numpy()
    reached = np.flatnonzero((count > 0) & (people.after_gap == 0))
    waiting = np.random.default_rng(0).permutation(reached)[:FORECASTS_A_STIMULUS]
    pixels = people[["x", "y"]].to_numpy()
    points = map_metrics.points_of(stimulus, people)
    # A forecast is made on the frame that was showing when the fixation before ended.
    launch_ms = (people.onset_ms + people.duration_ms).shift().to_numpy() if stimulus.fps else np.zeros(len(people))
    last: Gaze | None = None
    for gaze in gazes:
        yield from gaze.fixations
        due = launch_ms[waiting] < gaze.t_ms
        if last:
            for row in waiting[due]:
                density = last.next_density(pixels[row - count[row] : row], people.duration_ms[row - 1])
                ours = map_metrics.values_at(density, points[[row]])[0] * density.size
                theirs = map_metrics.values_at(prior, points[[row]])[0] * prior.size
                bits.append(np.log2((1 - LAPSE) * ours / theirs + LAPSE))
        waiting = waiting[~due]
        last = gaze


def _on_picture(people: Stimulus, model: Stimulus | None) -> dict[str, float]:
    """The model against people or, without one, people against each other."""
    theirs = _paths(people)
    ours = _paths(model) if model else []
    sides = (ours, theirs) if model else (theirs[::2], theirs[1::2])
    if not all(sides):
        return {}
    densities = [map_metrics.fixation_density(people, np.concatenate(side)) for side in sides]
    scores = {"gaze_cc": map_metrics.cc(*densities)}
    if not people.fps:
        pairs = product(ours[:MATCHED_OBSERVERS], theirs) if model else combinations(theirs, 2)
        scores["scanmatch"] = float(np.mean([scanpath_metrics.scanmatch(*pair) for pair in pairs]))
    return scores


def _paths(stimulus: Stimulus) -> list[Floats]:
    return [map_metrics.points_of(stimulus, path) for _, path in stimulus.fixations.groupby("observer")]


def _divergences(people: pd.DataFrame, model: pd.DataFrame) -> tuple[float, float]:
    """From half of the people to the model, and to the other half. Equal numbers of saccades keep the noise equal."""
    names = people.observer.unique()
    random = np.random.default_rng(0)
    found = []
    if len(names) < 2:
        return scanpath_metrics.saccade_divergence(people, model), np.nan
    for _ in range(HALVINGS):
        chosen = people.observer.isin(random.choice(names, len(names) // 2, replace=False))
        other_half = people[~chosen]
        simulated = model.iloc[random.permutation(len(model))[: len(other_half)]]
        found.append([scanpath_metrics.saccade_divergence(people[chosen], side) for side in (simulated, other_half)])
    to_model, to_people = np.mean(found, axis=0)
    return to_model, to_people
