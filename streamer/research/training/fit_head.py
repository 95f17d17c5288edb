"""Trains the head on the backbone's stored features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from streamer.research.training.example import DRAWN, FACE, MASKS, TEXT
from streamer.research.training.features import FEATURE_STEP, SOURCES, Prepared
from streamer.research.training.head import Head
from streamer.research.training.losses import cross_entropy, divergence_and_nss

LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.1
NSS_WEIGHT = 0.25  # the divergence alone cares little about the height of the peaks
DRAWN_WEIGHT = 0.5
MASK_WEIGHT = 1.2
STEERING_MASK_WEIGHT = 5.0  # users steer by faces and text most


class CentrePrior(nn.Module):
    """Each data set's pull to the middle of its screen. It is learnt beside the head, so the head need not learn it."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.tensor([-1.0, -1.0, 0, 0, 0.3]).repeat(len(SOURCES), 1))

    def forward(self, sources: Tensor, windows: Tensor, like: Tensor) -> Tensor:
        """(n, rows, columns) logits, for views that show these `windows` of the screen. A drawn scene has none."""
        left, top, right, bottom = windows.T[..., None, None]
        rows, columns = like.shape[-2:]
        x = left + (right - left) * (torch.arange(columns) + 0.5) / columns
        y = top + (bottom - top) * (torch.arange(rows)[:, None] + 0.5) / rows
        x, y = torch.broadcast_tensors(x, y)
        terms = torch.stack([x**2, y**2, x, y, torch.exp(-8 * (x**2 + y**2))], 1)
        weights = self.weights[sources] * (sources != SOURCES.index(DRAWN))[:, None]
        return (terms * weights[..., None, None]).sum(1)


def fit_head(examples: Sequence[Prepared], steps: int, batch_size: int) -> Head:
    torch.manual_seed(0)
    head = Head().to(memory_format=torch.channels_last)
    prior = CentrePrior()
    groups = [{"params": head.parameters()}, {"params": prior.parameters(), "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for batch in tqdm(islice(_batches(examples, batch_size), steps), "Head", steps, mininterval=5):
        optimiser.zero_grad()
        _loss(head, prior, batch).backward()
        nn.utils.clip_grad_norm_(head.parameters(), 2.0)
        optimiser.step()
        rates.step()
    return head.eval()


def _batches(examples: Sequence[Prepared], batch_size: int) -> Iterator[list[Prepared]]:
    """Batches of one shape each, for ever."""
    random = np.random.default_rng(0)
    by_shape = defaultdict(list)
    while True:
        for index in random.permutation(len(examples)).tolist():
            shape = examples[index].bgr.shape
            by_shape[shape].append(examples[index])
            if len(by_shape[shape]) == batch_size:
                yield by_shape.pop(shape)


def _loss(head: Head, prior: CentrePrior, batch: list[Prepared]) -> Tensor:
    columns = (torch.from_numpy(np.array(column)) for column in zip(*batch, strict=True))
    bgr, features, sources, heads, windows, gaze, masks, known = columns
    # Three times as quick where the processor has it, and far slower where it has not.
    halved = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.autocast("cpu", torch.bfloat16, enabled=halved):
        features = features.to(torch.bfloat16 if halved else torch.float32) * FEATURE_STEP
        gaze_logits, mask_logits = head(bgr.flip(3).permute(0, 3, 1, 2) / 255, features)
    logits = gaze_logits[torch.arange(len(batch)), heads].float()
    divergence, nss = divergence_and_nss(logits + prior(sources, windows, logits), gaze)
    gaze_losses = torch.where(sources == SOURCES.index(DRAWN), DRAWN_WEIGHT * divergence, divergence - NSS_WEIGHT * nss)
    mask_weights = torch.full((MASKS,), MASK_WEIGHT)
    mask_weights[[FACE, TEXT]] = STEERING_MASK_WEIGHT
    mask_losses = (cross_entropy(mask_logits, masks / 255) * known * mask_weights).sum(1)
    return (gaze_losses + mask_losses).mean()
