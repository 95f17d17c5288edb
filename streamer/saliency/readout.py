"""Makes a map of the channels, in one call of a small ONNX graph. `research/training/readout_model.py` defines it."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from streamer.arrays import Floats
from streamer.categories import BUILT_IN
from streamer.frames.scaling import Size, size_of
from streamer.geometry.displacement import cell_centres
from streamer.saliency.content_models import CONTENT_CHANNELS
from streamer.saliency.network import open_session
from streamer.saliency.scatter import USUAL_WIDTH_DEG

SHIPPED = Path(__file__).parent.parent / "assets" / "readout.onnx"
NARROWEST_DEG, WIDEST_DEG = 10, 48  # of the clips that it learnt from


class Channels(NamedTuple):
    """All that one frame's map is made from."""

    content: Floats  # (CONTENT_CHANNELS, rows, columns) at the map's size
    centre: Floats  # (rows', columns', CENTRE_CHANNELS) on the motion grid
    activity: Floats  # (rows', columns', ACTIVITY_CHANNELS)
    edges: Floats  # (rows', columns') the frame's own contrast, in grey levels
    liveliness: float  # 0 for a still picture, 1 for a video
    width_deg: float


type Readout = Callable[[Channels], Floats]  # gives a new array at the map's size that sums to 1


def as_given(channels: Channels) -> Floats:
    """The readout of a preset whose content is its whole map."""
    gaze = channels.content[CONTENT_CHANNELS.index("photograph_gaze")]
    return gaze / gaze.sum()


def load_readouts(path: Path = SHIPPED) -> dict[str, Readout]:
    """The readouts of the default preset, by category. Any number of threads may call them at once."""
    session = open_session(path)
    return {category: partial(_run, session, category) for category in BUILT_IN}


def _run(session: onnxruntime.InferenceSession, category: str, channels: Channels) -> Floats:
    return session.run(["density"], graph_inputs(channels, category))[0][0, 0]


def graph_inputs(channels: Channels, category: str) -> dict[str, np.ndarray]:
    """A batch of one. Training joins such batches."""
    width_deg = min(max(channels.width_deg, NARROWEST_DEG), WIDEST_DEG)
    return {
        "content": channels.content[None],
        "centre": channels.centre[None],
        "activity": channels.activity[None],
        "edges": channels.edges[None, None],
        "rim": _rim(size_of(channels.activity)),
        "liveliness": np.full((1, 1, 1, 1), channels.liveliness, np.float32),
        "log_width": np.full((1, 1, 1, 1), math.log(width_deg / USUAL_WIDTH_DEG), np.float32),
        "category": np.array([BUILT_IN.index(category)], np.int64),
    }


@lru_cache(maxsize=16)
def _rim(size: Size) -> Floats:
    """(1, 2, rows, columns): near 1 along the sides, and along the top and the bottom."""
    return np.ascontiguousarray((2 * cell_centres(size).transpose(2, 0, 1)[None] - 1) ** 6)
