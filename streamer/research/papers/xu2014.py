"""Reproduces Xu, Jiang, Wang, Kankanhalli & Zhao 2014, "Predicting human gaze beyond pixels"."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from streamer.arrays import Floats
from streamer.research import recordings
from streamer.research.fitting.xu_svm import Fitted, fit, sampled_places, samples_at
from streamer.research.papers import xu2014_objects as objects
from streamer.research.papers import xu2014_plots as plots
from streamer.research.papers.report import show
from streamer.research.papers.xu2014_pictures import PLAIN_COUNTS, SOURCES, OsiePicture
from streamer.research.recordings import Stimulus
from streamer.research.scoring import map_metrics
from streamer.research.scoring.attributes import average_precisions
from streamer.saliency import xu
from streamer.saliency.itti import PIXEL_CHANNELS
from streamer.saliency.network import Network
from streamer.saliency.object_shapes import OBJECT_CHANNELS
from streamer.saliency.segments import PLAIN_OBJECTS

PIXELS_END = len(PIXEL_CHANNELS)
OBJECTS_END = len(PIXEL_CHANNELS + OBJECT_CHANNELS)
LAYERS = {"pixel": slice(PIXELS_END), "object": slice(PIXELS_END, OBJECTS_END), "semantic": slice(OBJECTS_END, None)}
MODELS = {"pixel": slice(PIXELS_END), "pixel + object": slice(OBJECTS_END), "all three": slice(None)}
SALIENT_SHARES = np.linspace(0, 1, 101)  # of the picture: the points of a ROC curve
FIRST_FIXATIONS = range(1, 9)
PAPER_LAYER_WEIGHTS = (0.11, 0.21, 0.68)
PAPER_RANKS = {"face": "1", "text": "2", "gazed": "3", "taste": "4", "watchability": "5"}
PAPER_TRENDS = (
    dict.fromkeys([*PIXEL_CHANNELS, "size", "eccentricity", "face", "emotion", "motion"], "falls")
    | dict.fromkeys(["text", "sound", "touch", "touched", "gazed"], "rises")
    | dict.fromkeys(["smell", "taste", "operability", "watchability"], "level")
)


@dataclass(frozen=True)
class Scores:
    """A row for each map."""

    aucs: Floats
    hit_rates: Floats  # (maps, SALIENT_SHARES)


def reproduce(data: Path, out: Path) -> None:
    """Prints the paper's tables from OSIE in the folder `data`, and draws its figures into the folder `out`."""
    stimuli = recordings.load(data / "osie", None)
    network = Network()
    out.mkdir(parents=True, exist_ok=True)
    pictures = [OsiePicture.of(one, network) for one in tqdm(stimuli, "channels", leave=False, disable=None)]
    train = [one for one in pictures if one.stimulus.split == "train"]
    test = [one for one in pictures if one.stimulus.split == "test"]
    unseen = [one.stimulus for one in test]
    show("The detected attributes, by pixel, on the test pictures.", average_precisions(unseen, network))

    places = sampled_places([one.stimulus for one in train])
    samples = {
        (source, count): samples_at(places, (one.channels(source, count) for one in train))
        for source in SOURCES
        for count in PLAIN_COUNTS
    }
    scores = {key: _model_scores(each, test, *key) for key, each in samples.items()}
    _figure_11({source: scores[source, PLAIN_OBJECTS] for source in SOURCES}, unseen, out)
    _figure_9(samples, scores, out)
    _figure_10(train, out)

    offsets_deg = np.concatenate(
        [objects.offsets_from_centres(one.stimulus, one.objects["marked"]) for one in pictures]
    )
    show("Figure 6: fixations about the centres of the marked objects, in degrees.", objects.centre_bias(offsets_deg))
    plots.centre_bias(offsets_deg, out / "figure-6.png")
    show("Table 3. Our control is every fixation outside the masks.", objects.attribute_tests(stimuli))
    print(f"Figures 6 and 9 to 11 are in {out}")


def _figure_9(
    samples: dict[tuple[str, int], Floats], scores: dict[tuple[str, int], dict[str, Scores]], out: Path
) -> None:
    """Both are keyed by the objects' source and the number of plain objects."""
    fitted = {key: fit(each) for key, each in samples.items()}
    weights = pd.DataFrame({source: fitted[source, PLAIN_OBJECTS].standard for source in SOURCES}, xu.CHANNELS)
    show("Figure 9a: the weights.", weights.assign(paper_rank=[PAPER_RANKS.get(name, "") for name in xu.CHANNELS]))
    plots.bars(weights, "weight", out / "figure-9a.png")

    layers = pd.DataFrame({key: _layer_weights(samples[key], fitted[key]) for key in samples}, list(LAYERS))
    aucs = pd.DataFrame(
        {key: {f"AUC, {model}": each[model].aucs.mean() for model in MODELS} for key, each in scores.items()}
    )
    show(
        f"Figure 9b: the layers' weights, by the most plain objects in a picture. (Paper: {PAPER_LAYER_WEIGHTS}.)",
        pd.concat([layers, aucs]),
    )
    shown = pd.DataFrame({source: layers[source, PLAIN_OBJECTS] for source in SOURCES})
    plots.bars(shown.assign(paper=PAPER_LAYER_WEIGHTS), "weight", out / "figure-9b.png")


def _figure_10(train: Sequence[OsiePicture], out: Path) -> None:
    places = {first: sampled_places([one.stimulus for one in train], first) for first in FIRST_FIXATIONS}
    trends = [PAPER_TRENDS.get(channel, "") for channel in xu.CHANNELS]
    for source in SOURCES:
        channels = [one.channels(source, PLAIN_OBJECTS) for one in train]
        course = pd.DataFrame({n: fit(samples_at(each, channels)).standard for n, each in places.items()}, xu.CHANNELS)
        show(f"Figure 10: the weights over the first N fixations, {source}.", course.assign(paper=trends))
        plots.courses({layer: course[part] for layer, part in LAYERS.items()}, out / f"figure-10-{source}.png")


def _figure_11(scores: dict[str, dict[str, Scores]], test: Sequence[Stimulus], out: Path) -> None:
    """`scores` are by the objects' source, and then by model."""
    people = _between_people(test)
    tables = {}
    curves = {}
    for source, models in scores.items():
        rows = models | {"other people": people}
        tables[source] = pd.DataFrame(
            {row: {"AUC": one.aucs.mean(), "normalised": np.mean(one.aucs / people.aucs)} for row, one in rows.items()}
        ).T
        curves[source] = pd.DataFrame(
            {f"{row} ({one.aucs.mean():.3f})": one.hit_rates.mean(0) for row, one in rows.items()}, SALIENT_SHARES
        )
    show(
        "Figure 11. (Paper: each layer adds to the AUC, and learnt weights beat uniform ones.)",
        pd.concat(tables, axis=1),
    )
    plots.roc_curves(curves, out / "figure-11a.png")
    normalised = pd.DataFrame({source: table["normalised"] for source, table in tables.items()})
    plots.bars(normalised, "normalised AUC", out / "figure-11b.png", baseline=0.5)


def hit_rates(saliency: Floats, points: Floats) -> Floats:
    """A ROC curve: the share of the points that lie in the map's highest SALIENT_SHARES."""
    ranked = np.sort(saliency, axis=None)
    values = map_metrics.values_at(saliency, points)[:, None]
    above = 1 - np.searchsorted(ranked, values, "right") / ranked.size
    not_below = 1 - np.searchsorted(ranked, values, "left") / ranked.size
    # Among places of equal height a point is anywhere with equal chance.
    rates: Floats = np.clip((SALIENT_SHARES - above) / (not_below - above), 0, 1).mean(0)
    return rates


def _scores(pairs: Iterable[tuple[Floats, Floats]]) -> Scores:
    """Of each map against its points."""
    aucs, curves = zip(*((map_metrics.auc(*pair), hit_rates(*pair)) for pair in pairs), strict=True)
    return Scores(np.array(aucs), np.array(curves))


def _between_people(stimuli: Sequence[Stimulus]) -> Scores:
    """The paper's ideal: each person's fixations on the map of all the others', as a mean for each picture."""
    pictures = []
    for stimulus in stimuli:
        points = map_metrics.points_of(stimulus, stimulus.fixations)
        observers = stimulus.fixations.observer.to_numpy()
        each = (observers == observer for observer in np.unique(observers))
        pictures.append(_scores((map_metrics.fixation_density(stimulus, points[~own]), points[own]) for own in each))
    return Scores(
        np.array([one.aucs.mean() for one in pictures]), np.array([one.hit_rates.mean(0) for one in pictures])
    )


def _model_scores(samples: Floats, test: Sequence[OsiePicture], source: str, plain_count: int) -> dict[str, Scores]:
    """Fits each model on the samples, and scores it on the test pictures."""
    models = {model: fit(samples[:, part]).raw for model, part in MODELS.items()}
    models["all three, uniform weights"] = np.ones(len(xu.CHANNELS), np.float32)
    channels = [one.channels(source, plain_count) for one in test]
    points = [map_metrics.points_of(one.stimulus, one.stimulus.fixations) for one in test]
    scores = {}
    for model, weights in models.items():
        planes = (
            xu.combined(weights, each[: len(weights)], one.stimulus.width_deg)
            for one, each in zip(test, channels, strict=True)
        )
        scores[model] = _scores(zip(planes, points, strict=True))
    return scores


def _layer_weights(samples: Floats, fitted: Fitted) -> Floats:
    """The paper's second pass: an SVM on each layer's weighted sum. The three are scaled to sum to 1."""
    weights = fit(np.column_stack([samples[:, part] @ fitted.raw[part] for part in LAYERS.values()])).standard
    return weights / float(weights.sum())
