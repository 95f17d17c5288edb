"""The model of Xu, Jiang, Wang, Kankanhalli & Zhao 2014: pixel, object and semantic channels, weighed by an SVM."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from streamer.arrays import Floats, Pixels
from streamer.frames.scaling import Size
from streamer.geometry.planes import blurred
from streamer.saliency.itti import PIXEL_CHANNELS, pixel_channels
from streamer.saliency.network import NetworkOutput
from streamer.saliency.object_shapes import OBJECT_CHANNELS, Thing, detected_things, plain_things
from streamer.saliency.saliency_map import ATTRIBUTES

SHIPPED = Path(__file__).parent.parent / "assets" / "xu2014.json"
CHANNELS = PIXEL_CHANNELS + OBJECT_CHANNELS + ATTRIBUTES
OBJECT_SIGMA_DEG = 2.0
BLUR_DEG = 1.0
SIGMA_LIMITS = (0.003, 0.25)  # of the map's longer side: no less than a cell can show, no more than the map


def xu_map(bgr: Pixels, output: NetworkOutput, width_deg: float) -> Floats:
    """The model's map, never negative, on the grid of `output.log_gaze`. `bgr` is best at `input_size`."""
    return combined(_shipped_weights(), xu_channels(bgr, output, width_deg), width_deg).clip(0)


def xu_channels(bgr: Pixels, output: NetworkOutput, width_deg: float) -> Floats:
    """(20, rows, columns) in the order of CHANNELS, each from 0 to 1."""
    _, rows, columns = output.log_gaze.shape
    size = columns, rows
    things = detected_things(output) + plain_things(bgr, output.objectness)
    return np.concatenate([pixel_channels(bgr, size), thing_channels(things, size, width_deg)])


def thing_channels(things: Sequence[Thing], size: Size, width_deg: float) -> Floats:
    """The object and semantic channels: a Gaussian at each thing's centre, as high as its value."""
    if not things:
        return np.zeros((len(OBJECT_CHANNELS) + len(ATTRIBUTES), size[1], size[0]), np.float32)
    sigma_px = _sigma_px(OBJECT_SIGMA_DEG, size, width_deg)
    centres_px = np.array([thing.centre for thing in things]) * size - 0.5
    # The limit keeps the tails clear of subnormal numbers, which are slow.
    across, down = (
        np.exp(-0.5 * np.minimum(((np.arange(side) - centres[:, None]) / sigma_px) ** 2, 40), dtype=np.float32)
        for side, centres in zip(size, centres_px.T, strict=True)
    )
    values = np.array([[*thing.shape, *thing.attributes] for thing in things], np.float32)
    channels: Floats = np.einsum("nc,nij->cij", values, down[:, :, None] * across[:, None, :])
    # The authors scale every channel to a peak of 1. An attribute that is only faintly detected must stay faint.
    least_peaks = np.repeat(np.array([1e-9, 1], np.float32), [len(OBJECT_CHANNELS), len(ATTRIBUTES)])
    channels /= np.maximum(channels.max((1, 2)), least_peaks)[:, None, None]
    return channels


def combined(weights: Floats, channels: Floats, width_deg: float) -> Floats:
    """The weighted sum, blurred as in the paper."""
    return blurred(
        np.tensordot(weights, channels, 1), _sigma_px(BLUR_DEG, (channels.shape[2], channels.shape[1]), width_deg)
    )


def _sigma_px(sigma_deg: float, size: Size, width_deg: float) -> float:
    return float(np.clip(sigma_deg * size[0] / width_deg, *np.multiply(SIGMA_LIMITS, max(size))))


@cache
def _shipped_weights() -> Floats:
    weights = json.loads(SHIPPED.read_text())["weights"]
    return np.array([weights[name] for name in CHANNELS], np.float32)
