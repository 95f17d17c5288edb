"""Measures of a saliency map against people's fixations, as Bylinskii et al. 2019 define them.

A map is a 2-D array over the whole picture. Points are (n, 2) fractions of it, x and then y, from the top left.
"""

from typing import cast

import cv2
import numpy as np
import pandas as pd

from streamer.arrays import Floats, Ints
from streamer.frames.scaling import Size
from streamer.research.recordings import Stimulus

GRID_AREA = 200 * 150
EMD_AREA = 20 * 15
BLUR_DEG = 1.0
TINY = 2.2204e-16  # the MIT benchmark's, so that a fixation where a map is zero costs a finite amount


def grid_size(stimulus: Stimulus, area: int = GRID_AREA) -> Size:
    """The (columns, rows) of about `area` square cells over the stimulus."""
    scale = (area / (stimulus.width * stimulus.height)) ** 0.5
    return max(1, round(stimulus.width * scale)), max(1, round(stimulus.height * scale))


def on_grid(stimulus: Stimulus, saliency: Floats) -> Floats:
    """The map, resized to the stimulus's grid."""
    return cast(Floats, cv2.resize(saliency.astype(np.float64), grid_size(stimulus)))


def points_of(stimulus: Stimulus, fixations: pd.DataFrame) -> Floats:
    """The fixations, whose `x` and `y` are pixels, as points."""
    return fixations[["x", "y"]].to_numpy(float) / (stimulus.width, stimulus.height)


def cells_of(points: Floats, size: Size) -> tuple[Ints, Ints]:
    """(rows, columns) to index a map of that size with."""
    columns, rows = np.clip(points * size, 0, np.subtract(size, 1)).astype(int).T
    return rows, columns


def values_at(saliency: Floats, points: Floats) -> Floats:
    return saliency[cells_of(points, (saliency.shape[1], saliency.shape[0]))]


def fixation_density(stimulus: Stimulus, points: Floats, blur_deg: float = BLUR_DEG) -> Floats:
    """The points, blurred, on the stimulus's grid. It sums to 1."""
    size = grid_size(stimulus)
    counts = np.zeros(size[::-1], np.float32)
    np.add.at(counts, cells_of(points, size), 1)
    sigma = blur_deg * size[0] / stimulus.width_deg
    return _distribution(cast(Floats, cv2.GaussianBlur(counts, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)))


def nss(saliency: Floats, points: Floats) -> float:
    """Normalised scanpath saliency: the map at the points, in standard deviations above its mean."""
    if not _varies(saliency):
        return 0.0
    return float((values_at(saliency, points).mean() - saliency.mean()) / saliency.std())


def auc(saliency: Floats, points: Floats) -> float:
    """The chance that the map is higher at one of the points than at a random place."""
    return _chance_higher(values_at(saliency, points), saliency)


def shuffled_auc(saliency: Floats, points: Floats, elsewhere: Floats) -> float:
    """The same against points from other pictures, so that a centre bias earns nothing."""
    return _chance_higher(values_at(saliency, points), values_at(saliency, elsewhere))


def information_gain(saliency: Floats, points: Floats, baseline: Floats) -> float:
    """Bits a fixation over a baseline map of the same size."""
    ours = np.log2(TINY + values_at(_distribution(saliency), points))
    theirs = np.log2(TINY + values_at(_distribution(baseline), points))
    return float(np.mean(ours - theirs))


def cc(saliency: Floats, density: Floats) -> float:
    """Pearson's correlation."""
    if not (_varies(saliency) and _varies(density)):
        return 0.0
    return float(np.mean((saliency - saliency.mean()) * (density - density.mean())) / (saliency.std() * density.std()))


def sim(saliency: Floats, density: Floats) -> float:
    """The share of their mass that two maps have in common."""
    return float(np.minimum(_distribution(saliency), _distribution(density)).sum())


def emd(stimulus: Stimulus, saliency: Floats, density: Floats) -> float:
    """Earth mover's distance: how many degrees, on average, the one map's mass must move to become the other's."""
    size = grid_size(stimulus, EMD_AREA)
    one = cv2.resize(saliency, size, interpolation=cv2.INTER_AREA)
    other = cv2.resize(density, size, interpolation=cv2.INTER_AREA)
    # What the maps share stays where it is, and leaving it out makes the problem several times smaller.
    surplus = _distribution(cast(Floats, one)) - _distribution(cast(Floats, other))
    moved = float(surplus.clip(0).sum())
    if moved < 1e-6:
        return 0.0
    cell_deg = np.array([stimulus.height / size[1], stimulus.width / size[0]]) / stimulus.ppd

    def signature(mass: Floats) -> Floats:
        """OpenCV's form: a row of weight, y and x for each cell that has any."""
        return np.column_stack([mass[mass > 0] / moved, np.argwhere(mass > 0) * cell_deg]).astype(np.float32)

    return moved * cv2.EMD(signature(surplus), signature(-surplus), cv2.DIST_L2)[0]


def _varies(plane: Floats) -> bool:
    """A flat map is not quite flat once it has been resized."""
    return bool(np.ptp(plane) > 1e-5 * np.abs(plane).max())


def _distribution(plane: Floats) -> Floats:
    return plane.astype(np.float64) / plane.sum(dtype=np.float64)


def _chance_higher(positives: Floats, negatives: Floats) -> float:
    """A tie counts half."""
    ranked = np.sort(negatives, axis=None)
    return float(np.mean([np.searchsorted(ranked, positives, side) for side in ("left", "right")]) / ranked.size)
