"""The trained part of the network: from the backbone's features to maps of gaze and of attributes."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamer.research.training.backbone import FEATURES
from streamer.research.training.example import MASKS
from streamer.saliency.network import ATTRIBUTE_CELLS, PATCH_PX

WIDTH, FINE_WIDTH, FINEST_WIDTH = 128, 40, 8  # channels on the grids of the patches, the attributes and the gaze
MASK_PRIOR_LOGIT = -4.0  # few pixels have any one attribute
DROPOUT = 0.15


def _layer(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def _separable(width: int) -> nn.Sequential:
    return nn.Sequential(_layer(width, width, 3, groups=width), _layer(width, width))


def _doubled(grid: Tensor) -> Tensor:
    return functional.interpolate(grid, scale_factor=2.0, mode="bilinear")


class Rarity(nn.Module):
    """How few other patches are like each one, in several learnt senses: self-information (Bruce & Tsotsos 2006)."""

    SENSES = 4
    DIMENSIONS = 12

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Conv2d(WIDTH, self.SENSES * self.DIMENSIONS, 1)

    def forward(self, grid: Tensor) -> Tensor:
        points = self.project(grid).flatten(2).unflatten(1, (self.SENSES, self.DIMENSIONS))
        points = functional.normalize(points, dim=2)
        sharpness = math.sqrt(8)
        likeness = ((sharpness * points).transpose(2, 3) @ (sharpness * points)).exp().mean(3)
        return (6 - likeness.log()).reshape(grid.shape[0], self.SENSES, *grid.shape[2:])


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        cell_px = PATCH_PX // ATTRIBUTE_CELLS
        self.detail = nn.Sequential(nn.Conv2d(3, FINE_WIDTH, cell_px, cell_px), nn.BatchNorm2d(FINE_WIDTH), nn.ReLU())
        self.detail_down = nn.Conv2d(FINE_WIDTH, WIDTH, 1)
        self.gather = nn.Sequential(nn.Dropout2d(DROPOUT), _layer(FEATURES, WIDTH))
        self.near = _separable(WIDTH)
        self.rarity = Rarity()
        self.from_rarity = nn.Conv2d(Rarity.SENSES, WIDTH, 1)
        # How much a thing draws the eye depends on what else is in the picture.
        self.context = nn.Conv2d(2 * WIDTH, WIDTH, 1)
        self.mix = nn.Sequential(_layer(WIDTH, WIDTH), _separable(WIDTH))
        self.smooth_up = nn.Conv2d(WIDTH, FINE_WIDTH, 1)
        self.sharp_up = nn.Sequential(nn.Conv2d(WIDTH, 4 * FINE_WIDTH, 1), nn.PixelShuffle(2))
        self.fine = nn.Sequential(_separable(FINE_WIDTH), _separable(FINE_WIDTH))
        self.masks = nn.Conv2d(FINE_WIDTH, MASKS, 1)
        self.narrow = nn.Conv2d(FINE_WIDTH, FINEST_WIDTH, 1)
        self.gaze = nn.Sequential(nn.GELU(), nn.Conv2d(FINEST_WIDTH, 2, 3, padding=1, padding_mode="replicate"))

    def forward(self, pictures: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of (n, 2, 4r, 4c) gaze and (n, MASKS, 2r, 2c) masks, from RGB and (n, r, c, FEATURES) features."""
        detail = self.detail(pictures - 0.5)
        grid = self.gather(features.permute(0, 3, 1, 2)) + self.detail_down(functional.avg_pool2d(detail, 2))
        grid = grid + self.near(grid)
        grid = grid + self.from_rarity(self.rarity(grid))
        summary = torch.cat([grid.mean((2, 3), keepdim=True), grid.amax((2, 3), keepdim=True) / 4], 1)
        grid = grid + self.mix(grid + self.context(summary))
        fine = _doubled(self.smooth_up(grid)) + self.sharp_up(grid) + detail
        fine = fine + self.fine(fine)
        photograph, difference = self.gaze(_doubled(self.narrow(fine))).unbind(1)
        # There are few web pages, so their map is learnt as a change to the photographs'.
        return torch.stack([photograph, photograph + difference], 1), self.masks(fine) + MASK_PRIOR_LOGIT
