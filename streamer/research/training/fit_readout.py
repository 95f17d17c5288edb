"""Trains the readout of `saliency/readout.py`, on recordings and drawn clips together."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from streamer.categories import BUILT_IN
from streamer.research.training.example import DRAWN
from streamer.research.training.losses import divergence_and_nss
from streamer.research.training.readout_examples import GRID_SIZE, Moment, drawn_moments, recorded_moments
from streamer.saliency.activity import ACTIVITY_CHANNELS
from streamer.saliency.centre import CENTRE_CHANNELS, frame_centre_channels
from streamer.saliency.content_models import CONTENT_CHANNELS
from streamer.saliency.presets import Presets
from streamer.saliency.readout import CAPTURE_GATE, MAX_LOG_CAPTURE, SHIPPED

UNITS = 24
STEPS, BATCH_SIZE, LEARNING_RATE = 2500, 48, 0.02
NSS_WEIGHT = 1.0  # beside the divergence, which alone cares little for the height of the peaks
# As the default, natural is given what has no category, and a good many talking faces.
ALSO_NATURAL = {"other": 1.0, "conversation": 0.25}
# Ridge penalties. The content rests on far more scenes than the few clips that would change its weight.
STILL_PENALTY, OWN_STILL_PENALTY = 0.002, 0.01
MOVING_PENALTY, OWN_MOVING_PENALTY = 0.004, 0.008
MOVING_CONTENT_PENALTY = 0.04
PERCEPTRON_PENALTY, OWN_DIRECT_PENALTY = 0.001, 0.01
FOLDS = 3

WEIGHED = CONTENT_CHANNELS + CENTRE_CHANNELS
_NATURAL, _WEBPAGE, _CONVERSATION = (BUILT_IN.index(name) for name in ("natural", "webpage", "conversation"))
_CONTENT = len(CONTENT_CHANNELS)
_PICTURE_INPUTS = [ACTIVITY_CHANNELS.index(name) for name in ("gaze", "face", "border")]
# Edges would let the perceptron tell the few clips apart, so they only scale the capture, alike in all categories.
_EDGE_INPUTS = [ACTIVITY_CHANNELS.index(name) for name in ("edges", "mean_edges")]


def _only(channel: str) -> Tensor:
    return torch.tensor([float(name == channel) for name in WEIGHED])


class TrainedReadout(nn.Module):
    """Each category's weights are shared ones plus its own. With all at zero the map is the network's."""

    def __init__(self) -> None:
        super().__init__()
        categories, inputs = len(BUILT_IN), len(ACTIVITY_CHANNELS)
        self.still = nn.Parameter(torch.zeros(len(WEIGHED)))
        self.own_still = nn.Parameter(torch.zeros(categories, len(WEIGHED)))
        self.moving = nn.Parameter(torch.zeros(len(WEIGHED)))
        self.own_moving = nn.Parameter(torch.zeros(categories, len(WEIGHED)))
        self.hidden = nn.Linear(inputs, UNITS)
        self.outputs = nn.Parameter(0.05 * torch.randn(2, UNITS))
        self.direct = nn.Parameter(torch.zeros(2, inputs))
        self.own_direct = nn.Parameter(torch.zeros(categories, 2, inputs))
        self.bias = nn.Parameter(torch.tensor([0.0, -2.0]))
        self.centre = torch.from_numpy(frame_centre_channels(GRID_SIZE).copy())

    def weights(self) -> tuple[Tensor, Tensor]:
        """(categories, WEIGHED) for stills and for video."""
        is_page = (torch.arange(len(BUILT_IN)) == _WEBPAGE)[:, None]
        start = torch.where(is_page, _only("webpage_gaze"), _only("photograph_gaze"))
        # There are no recordings of still conversations.
        own_still = self.own_still * (torch.arange(len(BUILT_IN)) != _CONVERSATION)[:, None]
        # A page shares nothing with photographs, and is still read as a page when it scrolls. Nothing else leans left.
        free = ~is_page * (1 - _only("webpage_gaze") - _only("rightward"))
        still = start + free * self.still + torch.where(is_page, own_still, free * own_still)
        return still, still + free * (self.moving + self.own_moving)

    def forward(self, category: Tensor, liveliness: Tensor, content: Tensor, activity: Tensor) -> Tensor:
        """(n, rows, columns) densities with a mean of 1."""
        still, moving = self.weights()
        weights = torch.lerp(still[category], moving[category], liveliness[:, None])
        cells = activity.flatten(2)
        units = self.hidden(cells.transpose(1, 2)).relu().transpose(1, 2)
        found = self.outputs @ units + (self.direct + self.own_direct[category]) @ cells + self.bias[:, None]
        gain, log_capture = found.unflatten(2, activity.shape[2:]).unbind(1)
        capture = log_capture.clamp(max=MAX_LOG_CAPTURE).exp() * activity[:, CAPTURE_GATE]
        coarse = (self.centre @ weights[:, _CONTENT:].T).permute(2, 0, 1) + liveliness[:, None, None] * gain
        both = functional.interpolate(torch.stack([coarse, capture], 1), content.shape[2:], mode="bilinear")
        logits = (weights[:, None, :_CONTENT] @ content.flatten(2))[:, 0] + both[:, 0].flatten(1)
        density = logits.softmax(1).view_as(both[:, 0]) * logits.shape[1] + both[:, 1]
        return density / density.mean((1, 2), keepdim=True)

    def constrain(self) -> None:
        with torch.no_grad():
            self.hidden.weight[:, _EDGE_INPUTS] = 0
            self.direct[0, _EDGE_INPUTS] = 0
            self.own_direct[:, :, _EDGE_INPUTS] = 0

    def penalty(self) -> Tensor:
        own_content = self.own_moving[torch.arange(len(BUILT_IN)) != _CONVERSATION, :_CONTENT]
        on_picture = self.direct[0, _PICTURE_INPUTS], self.hidden.weight[:, _PICTURE_INPUTS] / 3
        groups = (
            (STILL_PENALTY, [self.still]),
            (OWN_STILL_PENALTY, [self.own_still]),
            (MOVING_PENALTY, [self.moving]),
            (OWN_MOVING_PENALTY, [self.own_moving]),
            (MOVING_CONTENT_PENALTY, [self.moving[:_CONTENT], own_content, *on_picture]),
            (PERCEPTRON_PENALTY, [self.hidden.weight, self.outputs, self.direct]),
            (OWN_DIRECT_PENALTY, [self.own_direct]),
        )
        return torch.stack([penalty * part.square().sum() for penalty, parts in groups for part in parts]).sum()

    def stored(self) -> dict[str, Any]:
        """In the form of the shipped file."""

        def listed(values: Tensor) -> Any:
            return values.detach().double().numpy().round(4).tolist()

        def named(names: Sequence[str], values: Tensor) -> dict[str, Any]:
            return dict(zip(names, listed(values), strict=True))

        categories = {
            name: {
                "still": named(WEIGHED, still),
                "moving": named(WEIGHED, moving),
                "direct": named(ACTIVITY_CHANNELS, (self.direct + direct).T),
                "bias": listed(self.bias),
            }
            for name, still, moving, direct in zip(BUILT_IN, *self.weights(), self.own_direct, strict=True)
        }
        return {
            "hidden": named(ACTIVITY_CHANNELS, self.hidden.weight.T),
            "hidden_bias": listed(self.hidden.bias),
            "outputs": listed(self.outputs),
            "categories": categories,
        }


def rebuild(data: Path, out: Path) -> None:
    """Writes the readouts into the folder `out`, and prints how they do on stimuli that are left out of the fit."""
    presets = Presets()
    examples = [*recorded_moments(data, presets), *drawn_moments(data, presets)]
    print(cross_validate(examples).to_string(float_format="{:.2f}".format))
    write(fit(examples), out)


def write(readout: TrainedReadout, out: Path) -> None:
    (out / SHIPPED.name).write_text(json.dumps(readout.stored(), indent=1) + "\n")


def fit(examples: Sequence[Moment], steps: int = STEPS) -> TrainedReadout:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    uses = [(one, one.category, one.weight) for one in examples if one.category in BUILT_IN]
    recorded = (one for one in examples if one.source != DRAWN and one.category in ALSO_NATURAL)
    uses += [(one, "natural", one.weight * ALSO_NATURAL[one.category]) for one in recorded]
    chances = np.array([weight for _, _, weight in uses])

    readout = TrainedReadout()
    optimiser = torch.optim.Adam(readout.parameters())
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for _ in trange(steps, desc="Readout", leave=False, disable=None):
        batch = [uses[index] for index in random.choice(len(uses), BATCH_SIZE, p=chances / chances.sum())]
        divergence, nss = scores(readout, [one for one, _, _ in batch], [category for _, category, _ in batch])
        is_recorded = torch.tensor([one.source != DRAWN for one, _, _ in batch])
        optimiser.zero_grad()
        ((divergence - NSS_WEIGHT * nss * is_recorded).mean() + readout.penalty()).backward()
        nn.utils.clip_grad_norm_(readout.parameters(), 1.0)
        optimiser.step()
        readout.constrain()
        rates.step()
    return readout


def scores(readout: TrainedReadout, batch: Sequence[Moment], categories: Sequence[str]) -> tuple[Tensor, Tensor]:
    """Each example's divergence and NSS."""
    category = torch.tensor([BUILT_IN.index(name) if name in BUILT_IN else _NATURAL for name in categories])
    liveliness, content, activity, gaze = (
        torch.from_numpy(np.array([getattr(one, name) for one in batch], np.float32))
        for name in ("liveliness", "content", "activity", "gaze")
    )
    with torch.no_grad():
        as_still = readout(category, 0 * liveliness, content, 0 * activity) / gaze[0].numel()
    gaze += (1 - gaze.sum((1, 2), keepdim=True)).clamp(min=0) * as_still
    return divergence_and_nss((readout(category, liveliness, content, activity) + 1e-9).log(), gaze)


def cross_validate(examples: Sequence[Moment]) -> pd.DataFrame:
    """Each set's NSS: of the network's map alone, and of the readout with whole stimuli left out of its fit."""
    folds = pd.factorize(np.array([f"{one.source}/{one.stimulus}" for one in examples]))[0] % FOLDS
    rows = []
    for fold in range(FOLDS):
        fitted = fit([one for one, own in zip(examples, folds, strict=True) if own != fold])
        for one in (one for one, own in zip(examples, folds, strict=True) if own == fold):
            alone = replace(one, liveliness=0, activity=0 * one.activity)
            with torch.no_grad():
                network = scores(TrainedReadout(), [alone], [one.category])[1].item()
                readout = scores(fitted, [one], [one.category])[1].item()
            rows.append({"set": one.source, "stimulus": one.stimulus, "network": network, "readout": readout})
    return pd.DataFrame(rows).groupby(["set", "stimulus"], sort=False).mean().groupby("set", sort=False).mean()
