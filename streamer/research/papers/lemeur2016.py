"""Reproduces Le Meur & Coutrot 2016, "Introducing context-dependent and spatially-variant viewing biases"."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from streamer.arrays import Floats, Ints
from streamer.categories import BUILT_IN
from streamer.eyes.biases import CELLS
from streamer.eyes.category import Category
from streamer.models import built_in_category, shipped_models
from streamer.options import Options
from streamer.research import recordings
from streamer.research.fitting.viewing_biases import kernel_density
from streamer.research.papers import lemeur2016_plots as plots
from streamer.research.papers.report import show
from streamer.research.recordings import Stimulus
from streamer.research.replay import options_for, play, view_map
from streamer.research.saccades import saccades
from streamer.research.scoring import map_metrics
from streamer.saliency.saliency_map import SaliencyMap

SETS = ("osie", "mit1003")
# The paper's: 100 scanpaths of 10 fixations from a random start.
PAPER = Options(eyes="lemeur2016", start="random", observers=100, seed=0)
FIXATIONS = 10
LONG_ENOUGH_MS = 6000
SHUFFLES = 10
KS_SAMPLES = 5000
KS_PERMUTATIONS = 1000
# CC, SIM and EMD of its Table 2, on Bruce's pictures with the mean of two bottom-up models' maps.
PAPER_TABLE_2 = {
    "saliency alone": (0.620, 0.514, 2.282),
    "N = 1": (0.641, 0.568, 2.030),
    "N = 3, natural": (0.649, 0.566, 2.068),
    "N = 3, webpage": (0.641, 0.561, 2.177),
    "N = 3, conversation": (0.628, 0.561, 2.061),
    "N = 3, landscape": (0.653, 0.571, 2.034),
}


def reproduce(data: Path, out: Path) -> None:
    """Prints the paper's tables from the data sets in `data`, and draws its figures into the folder `out`."""
    categories = {tag: built_in_category(tag) for tag in BUILT_IN}
    stimuli = {name: recordings.load(data / name, "test") for name in SETS}
    out.mkdir(parents=True, exist_ok=True)

    plots.polar_grid({tag: category.pooled_biases for tag, category in categories.items()}, 4, out / "figure-4.png")
    for figure, tag in enumerate(("natural", "landscape", "webpage", "conversation"), 5):
        cells = {f"{tag} {cell}": biases for cell, biases in enumerate(categories[tag].biases, 1)}
        plots.polar_grid(cells, 3, out / f"figure-{figure}.png")
    show("Do the categories differ? (Paper: p << 0.001 for every pair.)", _differences(categories))

    alone, pictures = _biases_alone(categories, stimuli)
    show("CC of viewing biases alone. (Paper: 0.48 at best; for natural scenes N = 3 is 0.16 above N = 1.)", alone)
    plots.map_grid(pictures, len(categories), out / "figure-9.png")
    plots.bars(alone[["N = 1", "N = 3", "N = 3, shuffled"]], out / "figure-10.png")

    variants = {"N = 1": (categories["natural"], 1)} | {f"N = 3, {tag}": (c, 3) for tag, c in categories.items()}
    table, made = _with_saliency(variants, stimuli, "xu2014")
    show("Table 2, with saliency=xu2014. EMD is in degrees here; the paper's is in cells.", table)
    natural = {row: variants[row] for row in ("N = 1", "N = 3, natural")}
    show("Its first rows with saliency=default.", _with_saliency(natural, stimuli, "default")[0].dropna())
    generated = {f"{tag}: model on xu2014": kernel_density(saccades(made[f"N = 3, {tag}"])) for tag in categories}
    people = {f"{tag}: people": category.pooled_biases for tag, category in categories.items()}
    plots.polar_grid(people | generated, len(categories), out / "figure-11.png")
    print(f"Figures 4 to 11 are in {out}")


def peacock_statistic(one: Ints, other: Ints) -> float:
    """The two-dimensional Kolmogorov-Smirnov distance (Peacock 1983) of two histograms with equal totals."""
    surplus = one - other
    corners = (surplus[::down, ::across].cumsum(0).cumsum(1) for down in (1, -1) for across in (1, -1))
    return float(max(np.abs(corner).max() for corner in corners) / one.sum())


def _differences(categories: dict[str, Category]) -> pd.DataFrame:
    """The paper's test, on samples from two distributions. A category against itself is the control."""
    random = np.random.default_rng(0)
    rows = {}

    def histogram(bins: Ints) -> Ints:
        return np.bincount(bins, minlength=pooled[0].size).reshape(pooled[0].shape)

    for pair in combinations_with_replacement(categories, 2):
        pooled = [categories[tag].pooled_biases for tag in pair]
        drawn = np.concatenate([random.choice(p.size, KS_SAMPLES, p=p.ravel() / p.sum()) for p in pooled])
        orders = [drawn, *(random.permutation(drawn) for _ in range(KS_PERMUTATIONS))]
        distances = np.array([peacock_statistic(*map(histogram, np.split(order, 2))) for order in orders])
        rows[" against ".join(pair)] = {"distance": distances[0], "p": np.mean(distances >= distances[0])}
    return pd.DataFrame(rows).T


def _scanpaths(density: Floats, stimulus: Stimulus, category: Category, grid: int) -> Stimulus:
    options = options_for(stimulus, PAPER.changed({"grid": grid}))
    table = pd.DataFrame(
        view_map(SaliencyMap(density, None, category.like), stimulus, category, options, LONG_ENOUGH_MS)
    )
    return replace(stimulus, fixations=table[table["index"] < FIXATIONS].assign(after_gap=0))


def _fixation_map(stimulus: Stimulus) -> Floats:
    return map_metrics.fixation_density(stimulus, map_metrics.points_of(stimulus, stimulus.fixations))


def _biases_alone(
    categories: dict[str, Category], sets: dict[str, list[Stimulus]]
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """Figures 10 and 9. As in the paper, one map of fixations on flat saliency stands for every picture."""
    random = np.random.default_rng(0)
    flat = np.full((48, 64), 1 / (48 * 64), np.float32)
    rows = []
    pictures: dict[str, Floats] = {}
    screen = sets[SETS[0]][0]
    people = {name: [(stimulus, _fixation_map(stimulus)) for stimulus in stimuli] for name, stimuli in sets.items()}
    shuffles = [("N = 3, shuffled", 3, random.permutation(CELLS)) for _ in range(SHUFFLES)]
    for condition, grid, cells in [("N = 1", 1, np.arange(CELLS)), ("N = 3", 3, np.arange(CELLS)), *shuffles]:
        for tag, category in categories.items():
            blind = _fixation_map(_scanpaths(flat, screen, replace(category, biases=category.biases[cells]), grid))
            pictures.setdefault(f"{tag}, {condition}", blind)
            for name, pairs in people.items():
                cc = np.mean(
                    [map_metrics.cc(map_metrics.on_grid(stimulus, blind), theirs) for stimulus, theirs in pairs]
                )
                rows.append((name, tag, condition, cc))
    table = pd.DataFrame(rows, columns=["set", "biases", "grid", "cc"])
    means = table.pivot_table("cc", ["set", "biases"], "grid")
    shuffled = table[table.grid == "N = 3, shuffled"].groupby(["set", "biases"]).cc
    return means.assign(worst_shuffle=shuffled.min(), best_shuffle=shuffled.max()), pictures


def _with_saliency(
    variants: dict[str, tuple[Category, int]], sets: dict[str, list[Stimulus]], preset: str
) -> tuple[pd.DataFrame, dict[str, list[Stimulus]]]:
    """Table 2, with a row for each variant's category and grid, and the scanpaths that each made."""
    made: dict[str, list[Stimulus]] = {row: [] for row in variants}
    tables = {"paper": pd.DataFrame(PAPER_TABLE_2, ["cc", "sim", "emd"]).T}
    for name, stimuli in sets.items():
        scores: dict[str, list[Sequence[float]]] = {row: [] for row in ("saliency alone", *variants)}
        for stimulus in tqdm(stimuli, name, leave=False, disable=None):
            saliency = next(play(stimulus, Options(saliency=preset), shipped_models())).saliency
            theirs = _fixation_map(stimulus)
            ours = {"saliency alone": map_metrics.on_grid(stimulus, saliency)}
            for row, (category, grid) in variants.items():
                made[row].append(_scanpaths(saliency, stimulus, category, grid))
                ours[row] = _fixation_map(made[row][-1])
            for row, plane in ours.items():
                scores[row].append(
                    [
                        map_metrics.cc(plane, theirs),
                        map_metrics.sim(plane, theirs),
                        map_metrics.emd(stimulus, plane, theirs),
                    ]
                )
        tables[name] = pd.DataFrame({row: np.mean(s, axis=0) for row, s in scores.items()}, ["cc", "sim", "emd"]).T
    return pd.concat(tables, axis=1), made
