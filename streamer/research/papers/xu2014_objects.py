"""What Xu et al. 2014 say of fixations on the marked objects: Figure 6 and Table 3."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from streamer.arrays import Floats
from streamer.research.recordings import Stimulus
from streamer.research.scoring import map_metrics
from streamer.research.stimulus_files import read_attribute_bits, read_masks
from streamer.saliency.object_shapes import SceneObject, objects_in
from streamer.saliency.saliency_map import ATTRIBUTES

MIN_OBJECT_DEG = 0.4  # the root of its area; where two masks overlap they leave slivers, which are no objects
NEAR_DEG = 0.5  # a fixation so close to an object is on it; the paper does not give its threshold
# In the masks a face takes on the attributes of the body around it, and all text is also watchable.
PARTS = ("face", "emotion", "text")
PAPER_CENTRE_BIAS = {"mean": (-0.02, 0.05), "deviation": (1.86, 1.90), "share within 2 degrees": (0.8232, 0.7945)}
PAPER_TABLE_3 = {  # the attributes that an object has, and no others: fixations, t
    ("face",): (16591, 125.87),
    ("face", "emotion"): (5148, 126.01),
    ("touched",): (2170, 26.17),
    ("gazed",): (528, 37.61),
    ("motion",): (8047, 25.95),
    ("sound",): (63, -0.85),
    ("smell",): (288, -0.37),
    ("taste",): (5046, 15.53),
    ("touch",): (2592, 0.95),
    ("text",): (10375, 81.87),
    ("watchability",): (6858, 45.08),
    ("operability",): (1998, -1.55),
}


def marked_objects(stimulus: Stimulus) -> list[SceneObject]:
    """The masks are unions, so a connected patch with one set of attributes stands for an object."""
    objects = objects_in(read_attribute_bits(stimulus), read_masks(stimulus).transpose(1, 2, 0))
    whole_deg = np.sqrt(stimulus.width * stimulus.height) / stimulus.ppd
    return [thing for thing in objects if thing.shape[0] * whole_deg >= MIN_OBJECT_DEG]


def offsets_from_centres(stimulus: Stimulus, objects: Sequence[SceneObject]) -> Floats:
    """(n, 2) degrees from the object's centre, for each fixation that is on or near an object."""
    bits = read_attribute_bits(stimulus)
    points = map_metrics.points_of(stimulus, stimulus.fixations)
    if not objects:
        return np.zeros((0, 2))
    offsets_deg = (points[:, None] - [thing.centre for thing in objects]) * bits.shape[::-1] / stimulus.ppd
    kinds = [int(thing.attributes @ 2 ** np.arange(len(ATTRIBUTES))) for thing in objects]
    gaps_px = {kind: cv2.distanceTransform((bits != kind).view(np.uint8), cv2.DIST_L2, 3) for kind in set(kinds)}
    to_objects_px = np.column_stack([map_metrics.values_at(np.asarray(gaps_px[kind]), points) for kind in kinds])
    near = to_objects_px <= NEAR_DEG * stimulus.ppd
    # Of the objects of the kinds that it touches, a fixation goes to the one whose centre is closest.
    closest = np.where(near, np.linalg.norm(offsets_deg, axis=2), np.inf).argmin(1)
    matched: Floats = offsets_deg[np.arange(len(points)), closest][near.any(1)]
    return matched


def centre_bias(offsets_deg: Floats) -> pd.DataFrame:
    ours = [offsets_deg.mean(0), offsets_deg.std(0), np.mean(np.abs(offsets_deg) <= 2, 0)]
    sides = {"ours": np.array(ours), "paper": np.array(list(PAPER_CENTRE_BIAS.values()))}
    return pd.concat(
        {side: pd.DataFrame(rows, list(PAPER_CENTRE_BIAS), ["x", "y"]) for side, rows in sides.items()}, axis=1
    )


def attribute_tests(stimuli: Sequence[Stimulus]) -> pd.DataFrame:
    """One-tailed t tests: is people's map higher at fixations on objects with just one attribute than at others?"""
    kinds, heights = np.concatenate([_kinds_and_heights(stimulus) for stimulus in stimuli], 1)
    rows = {}
    for names, (paper_fixations, paper_t) in PAPER_TABLE_3.items():
        counted = _bits(PARTS if names[0] in PARTS else ATTRIBUTES)
        on = heights[kinds.astype(int) & counted == _bits(names)]
        test = ttest_ind(on, heights[kinds == 0], alternative="greater")
        ours = {"fixations": len(on), "height": on.mean(), "t": test.statistic, "p": test.pvalue}
        rows[" with ".join(names)] = ours | {"paper's fixations": paper_fixations, "paper's t": paper_t}
    rows["control"] = {
        "fixations": np.sum(kinds == 0),
        "height": heights[kinds == 0].mean(),
        "paper's fixations": 10815,
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _bits(names: Sequence[str]) -> int:
    return sum(1 << bit for bit, name in enumerate(ATTRIBUTES) if name in names)


def _kinds_and_heights(stimulus: Stimulus) -> Floats:
    """(2, n): at each fixation the attribute bits, and the height of people's map as a share of its peak."""
    points = map_metrics.points_of(stimulus, stimulus.fixations)
    bits = read_attribute_bits(stimulus)
    density = map_metrics.fixation_density(stimulus, points)
    kinds = bits[map_metrics.cells_of(points, (stimulus.width, stimulus.height))]
    return np.array([kinds, map_metrics.values_at(density, points) / density.max()])
