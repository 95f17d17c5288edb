"""Scores a preset's maps on a data set, beside a centre prior and the other observers."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from tqdm import tqdm

from streamer.arrays import Floats
from streamer.errors import InputError
from streamer.models import Models
from streamer.options import Options
from streamer.research.recordings import Stimulus
from streamer.research.replay import play
from streamer.research.scoring import map_metrics

FIRST_MOMENT_MS = 1000  # until then people are still leaving the centre
MOMENT_EVERY_MS = 400
MIN_WATCHING = 5  # people in a fixation, for a moment of a clip to count
MAX_ELSEWHERE = 5000
PRIOR_BLUR = 0.06  # of the picture's width
PRIOR_SHARE = 0.1  # of the other observers' map, which by itself would rule out most places


def moments[Item](stimulus: Stimulus, timed: Iterable[tuple[float, Item]]) -> Iterator[tuple[Item, pd.DataFrame]]:
    """Picks what is scored, with people's fixations on it: a picture's all at once, and a clip's as they go on."""
    people = stimulus.fixations
    due_ms = FIRST_MOMENT_MS
    for t_ms, shown in timed:
        if not stimulus.fps:
            yield shown, people
            return
        if t_ms >= due_ms:
            due_ms += MOMENT_EVERY_MS
            under_way = people[(people.onset_ms <= t_ms) & (t_ms < people.onset_ms + people.duration_ms)]
            if len(under_way) >= min(MIN_WATCHING, people.observer.nunique()):
                yield shown, under_way


def priors(stimuli: Sequence[Stimulus]) -> Iterator[tuple[Floats, Floats]]:
    """For each stimulus, a centre prior on its grid, and the fixations on the other stimuli that it is made from."""
    points = [map_metrics.points_of(stimulus, stimulus.fixations) for stimulus in stimuli]
    random = np.random.default_rng(0)
    for k, stimulus in enumerate(stimuli):
        # With one stimulus there is no other, and the prior is the usual Gaussian.
        others = points[:k] + points[k + 1 :] or [random.normal(0.5, 0.2, (MAX_ELSEWHERE, 2))]
        elsewhere = random.permutation(np.concatenate(others))[:MAX_ELSEWHERE]
        prior = map_metrics.fixation_density(stimulus, elsewhere, PRIOR_BLUR * stimulus.width_deg)
        yield 0.99 * prior + 0.01 / prior.size, elsewhere


def score(stimuli: Sequence[Stimulus], options: Options, models: Models) -> pd.DataFrame:
    """A row for the preset, the centre prior and the other observers; each is a mean over stimuli."""
    rows = []
    for k, (prior, elsewhere) in enumerate(tqdm(priors(stimuli), "maps", len(stimuli), leave=False, disable=None)):
        stimulus = stimuli[k]
        gazes = play(stimulus, options.changed({"observers": 1}), models)
        for saliency, people in moments(stimulus, ((gaze.t_ms, gaze.saliency) for gaze in gazes)):
            found = _score_moment(stimulus, map_metrics.on_grid(stimulus, saliency), people, prior, elsewhere)
            names = options.saliency, "centre prior", "other observers"
            rows += [{"map": name, "stimulus": k} | scores for name, scores in zip(names, found, strict=True)]
    if not rows:
        raise InputError("bad_data", "nothing to score: a clip needs fixations with onset_ms and duration_ms after 1 s")
    return pd.DataFrame(rows).groupby(["map", "stimulus"], sort=False).mean().groupby("map", sort=False).mean()


def _score_moment(
    stimulus: Stimulus, saliency: Floats, people: pd.DataFrame, prior: Floats, elsewhere: Floats
) -> list[dict[str, float]]:
    """The scores of the model's map, of the centre prior, and of the other observers."""

    def at_points(plane: Floats, points: Floats) -> dict[str, float]:
        return {
            "nss": map_metrics.nss(plane, points),
            "auc": map_metrics.auc(plane, points),
            "shuffled_auc": map_metrics.shuffled_auc(plane, points, elsewhere),
            "gain_bits": map_metrics.information_gain(plane, points, prior),
        }

    def against(plane: Floats, density: Floats) -> dict[str, float]:
        return {
            "cc": map_metrics.cc(plane, density),
            "sim": map_metrics.sim(plane, density),
            "emd_deg": map_metrics.emd(stimulus, plane, density),
        }

    points = map_metrics.points_of(stimulus, people)
    observers = pd.factorize(people.observer)[0]
    density = map_metrics.fixation_density(stimulus, points)
    rows = [at_points(plane, points) | against(plane, density) for plane in (saliency, prior)]
    if not observers.any():
        return [*rows, {}]
    # Each person against all the others; whole maps need more than one person, so half against half.
    each = []
    for own in (observers == k for k in np.unique(observers)):
        rest = map_metrics.fixation_density(stimulus, points[~own])
        each.append(at_points((1 - PRIOR_SHARE) * rest + PRIOR_SHARE * prior, points[own]))
    halves = (map_metrics.fixation_density(stimulus, points[observers % 2 == half]) for half in (0, 1))
    means = {name: float(np.mean([one[name] for one in each])) for name in each[0]}
    return [*rows, means | against(*halves)]
