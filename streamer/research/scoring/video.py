"""Scores the map and the eyes on clips, moment by moment, against the people who watched them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from streamer.arrays import Floats
from streamer.errors import InputError
from streamer.models import Models
from streamer.options import Options
from streamer.research.recordings import Stimulus
from streamer.research.replay import play
from streamer.research.scoring import map_metrics
from streamer.research.scoring.saliency import FIRST_MOMENT_MS, MIN_WATCHING, moments

MAX_LEFT_OUT = 8  # observers of a crowd who are each scored against the rest


def can_score(stimulus: Stimulus, options: Options) -> bool:
    """Whether this is a clip that is long enough, with enough people and enough simulated observers."""
    crowds = options.observers, stimulus.fixations.observer.nunique()
    return bool(stimulus.fps) and stimulus.duration_ms > 2 * FIRST_MOMENT_MS and min(crowds) >= MIN_WATCHING


def score(clips: Sequence[Stimulus], options: Options, models: Models) -> pd.DataFrame:
    """One row of means over the clips.

    `nss` is the map's. `agreement` is how often the simulated eyes are where people's are at that moment, and
    `synchrony` how much they look at one place together. For both, 1 means as much as people do.
    """
    rows = []
    for clip in clips:
        gazes = ((gaze.t_ms, gaze) for gaze in play(clip, options, models))
        for gaze, fixations in moments(clip, gazes):
            people = map_metrics.points_of(clip, fixations.drop_duplicates("observer"))
            eyes = gaze.eyes / (gaze.width, gaze.height)
            row = {
                "clip": clip.name,
                "nss": map_metrics.nss(map_metrics.on_grid(clip, gaze.saliency), people),
                "people": inter_observer_nss(clip, people),
                "agreement": map_metrics.nss(map_metrics.fixation_density(clip, people[1:]), eyes),
                "synchrony": inter_observer_nss(clip, eyes[: len(people)]),
            }
            rows.append(row)
    if not rows:
        raise InputError("bad_data", "nothing to score: a clip needs fixations with onset_ms and duration_ms after 1 s")
    means = pd.DataFrame(rows).groupby("clip").mean().mean()
    means[["agreement", "synchrony"]] /= means["people"]
    return means.drop("people").to_frame(f"eyes={options.eyes}").T


def inter_observer_nss(clip: Stimulus, crowd: Floats) -> float:
    """The mean NSS of one observer on the map of all the others. `crowd` is (observers, 2) fractions of the frame."""
    scores = [
        map_metrics.nss(map_metrics.fixation_density(clip, np.delete(crowd, left_out, axis=0)), crowd[[left_out]])
        for left_out in range(min(len(crowd), MAX_LEFT_OUT))
    ]
    return float(np.mean(scores))
