"""Trains the readout, on recordings and drawn clips together."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from streamer.categories import BUILT_IN
from streamer.research.training.example import DRAWN
from streamer.research.training.export import export_readout
from streamer.research.training.losses import divergence_and_nss
from streamer.research.training.readout_examples import ReadoutExample, drawn_examples, recorded_examples
from streamer.research.training.readout_model import ReadoutModel
from streamer.saliency.presets import Presets
from streamer.saliency.readout import SHIPPED, graph_inputs

STEPS = 5000
BATCH_SIZE = 32
LEARNING_RATE = 0.02
NSS_WEIGHT = 1.0  # beside the divergence, which alone cares little for the height of the peaks
# As the default, natural is given what has no category, and a good many talking faces.
ALSO_NATURAL = {"other": 1.0, "conversation": 0.25}
# On the variance of the gain. Conversations are much alike, but a few clips say little of all other footage.
GAIN_PENALTY = 0.3
GAIN_PENALTIES = {"conversation": 0.02}
FOLDS = 3


def rebuild(data: Path, out: Path) -> None:
    """Writes the readouts into the folder `out`, and prints how they do on stimuli that are left out of the fit."""
    presets = Presets()
    examples = [*recorded_examples(data, presets), *drawn_examples(data, presets)]
    print(cross_validate(examples).to_string(float_format="{:.2f}".format))
    export_readout(fit(examples), examples[0].channels, out / SHIPPED.name)


def fit(examples: Sequence[ReadoutExample], steps: int = STEPS) -> ReadoutModel:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    uses = [(one, one.category, one.weight) for one in examples if one.category in BUILT_IN]
    recorded = (one for one in examples if one.source != DRAWN and one.category in ALSO_NATURAL)
    uses += [(one, "natural", one.weight * ALSO_NATURAL[one.category]) for one in recorded]
    chances = np.array([weight for _, _, weight in uses])

    readout = ReadoutModel()
    optimiser = torch.optim.Adam(readout.parameters())
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for _ in trange(steps, desc="Readout", leave=False, disable=None):
        batch = [uses[index] for index in random.choice(len(uses), BATCH_SIZE, p=chances / chances.sum())]
        chosen = [one for one, _, _ in batch]
        categories = [category for _, category, _ in batch]
        found = scores(readout, chosen, categories)
        is_recorded = torch.tensor([one.source != DRAWN for one in chosen])
        gain_penalty = torch.tensor([GAIN_PENALTIES.get(category, GAIN_PENALTY) for category in categories])
        losses = found.divergence - NSS_WEIGHT * found.nss * is_recorded + gain_penalty * found.gain_variance
        optimiser.zero_grad()
        (losses.mean() + readout.penalty()).backward()
        nn.utils.clip_grad_norm_(readout.parameters(), 1.0)
        optimiser.step()
        rates.step()
    return readout


class Scores(NamedTuple):
    """One value for each example."""

    divergence: Tensor
    nss: Tensor
    gain_variance: Tensor  # over the frame and over the places that draw the eye, in equal parts


def scores(readout: ReadoutModel, batch: Sequence[ReadoutExample], categories: Sequence[str]) -> Scores:
    """Gaze that an example leaves open goes where it would if nothing moved."""
    each = [
        graph_inputs(one.channels, category if category in BUILT_IN else "natural")
        for one, category in zip(batch, categories, strict=True)
    ]
    inputs = {name: torch.from_numpy(np.concatenate([own[name] for own in each])) for name in each[0]}
    gaze = torch.from_numpy(np.array([one.gaze for one in batch]))
    with torch.no_grad():
        motionless, _ = readout(**inputs | {"activity": 0 * inputs["activity"]})
    gaze += (1 - gaze.sum((1, 2), keepdim=True)).clamp(min=0) * motionless[:, 0]
    density, gain = readout(**inputs)

    places = functional.interpolate(motionless, gain.shape[2:], mode="bilinear").flatten(1)
    places = (functional.normalize(places, p=1) + 1 / places.shape[1]) / 2
    deviation = gain.flatten(1) - (gain.flatten(1) * places).sum(1, keepdim=True)
    return Scores(*divergence_and_nss((density[:, 0] + 1e-12).log(), gaze), (deviation.square() * places).sum(1))


def cross_validate(examples: Sequence[ReadoutExample]) -> pd.DataFrame:
    """Each set's NSS, with whole stimuli left out of the fit."""
    folds = pd.factorize(np.array([f"{one.source}/{one.stimulus}" for one in examples]))[0] % FOLDS
    rows = []
    for fold in range(FOLDS):
        fitted = fit([one for one, own in zip(examples, folds, strict=True) if own != fold])
        for one in (one for one, own in zip(examples, folds, strict=True) if own == fold):
            with torch.no_grad():
                nss = scores(fitted, [one], [one.category]).nss.item()
            rows.append({"set": one.source, "stimulus": one.stimulus, "nss": nss})
    return pd.DataFrame(rows).groupby(["set", "stimulus"], sort=False).mean().groupby("set", sort=False).mean()
