"""Trains the linear SVM of Xu et al. 2014 on OSIE, with the paper's sampling."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.svm import LinearSVC

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import scaled
from streamer.research import recordings
from streamer.research.recordings import Stimulus
from streamer.research.scoring import map_metrics
from streamer.research.stimulus_files import read_picture
from streamer.saliency import xu
from streamer.saliency.network import VIDEO_AREA_PX, Network, input_size

# From each picture: so many places from the most fixated share of it, and so many from the least fixated.
POSITIVES = 20
POSITIVE_SHARE = 0.2
NEGATIVES = 60
NEGATIVE_SHARE = 0.6


@dataclass(frozen=True)
class Fitted:
    standard: Floats  # the weight of each channel at unit variance, as the paper reports them
    deviations: Floats

    @property
    def raw(self) -> Floats:
        """The weights for the channels as they come."""
        return (self.standard / self.deviations).astype(np.float32)


def rebuild(data: Path, out: Path) -> None:
    """Writes the weights into the folder `out`. They are fitted on the objects that the network detects."""
    network = Network()
    stimuli = recordings.load(data / "osie", "train")
    fitted = fit(samples_at(sampled_places(stimuli), (_channels(one, network) for one in stimuli)))
    weights = {name: round(float(weight), 4) for name, weight in zip(xu.CHANNELS, fitted.raw, strict=True)}
    (out / xu.SHIPPED.name).write_text(json.dumps({"weights": weights}, indent=1) + "\n")


def small_picture(stimulus: Stimulus) -> Pixels:
    """At the size that `saliency=xu2014` works at."""
    return scaled(read_picture(stimulus), input_size(stimulus.width, stimulus.height, VIDEO_AREA_PX))


def sampled_places(stimuli: Sequence[Stimulus], first: float = np.inf) -> list[Floats]:
    """The places to learn from: for each picture (80, 2) fractions of it, the positives first.

    They are ranked by the `first` so many fixations of each person.
    """
    random = np.random.default_rng(0)
    return [_places(stimulus, first, random) for stimulus in stimuli]


def samples_at(places: Iterable[Floats], pictures: Iterable[Floats]) -> Floats:
    """(80 a picture, channels): each picture's (channels, rows, columns) at its `sampled_places`."""
    samples = []
    for points, channels in zip(places, pictures, strict=True):
        rows, columns = map_metrics.cells_of(points, (channels.shape[2], channels.shape[1]))
        samples.append(channels[:, rows, columns].T)
    return np.concatenate(samples)


def fit(samples: Floats) -> Fitted:
    """An L2-regularised, L2-loss SVM with C = 1, on what `samples_at` gives or on some of its columns."""
    looked_at = np.arange(len(samples)) % (POSITIVES + NEGATIVES) < POSITIVES
    deviations = np.maximum(samples.std(0), 1e-6)
    svm = LinearSVC(C=1, dual=False).fit((samples - samples.mean(0)) / deviations, looked_at)
    return Fitted(svm.coef_[0], deviations)


def _channels(stimulus: Stimulus, network: Network) -> Floats:
    bgr = small_picture(stimulus)
    return xu.xu_channels(bgr, network(bgr, VIDEO_AREA_PX), stimulus.width_deg)


def _places(stimulus: Stimulus, first: float, random: np.random.Generator) -> Floats:
    people = stimulus.fixations
    density = map_metrics.fixation_density(stimulus, map_metrics.points_of(stimulus, people[people["index"] < first]))
    shuffled = random.permutation(density.size)  # so that ties, among places that nobody looked near, fall at random
    ranked = shuffled[density.ravel()[shuffled].argsort(kind="stable")]
    top = ranked[-round(POSITIVE_SHARE * len(ranked)) :]
    bottom = ranked[: round(NEGATIVE_SHARE * len(ranked))]
    chosen = [random.choice(top, POSITIVES, replace=False), random.choice(bottom, NEGATIVES, replace=False)]
    rows, columns = np.unravel_index(np.concatenate(chosen), density.shape)
    points: Floats = (np.column_stack([columns, rows]) + 0.5) / density.shape[::-1]
    return points
