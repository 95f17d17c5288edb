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
from streamer.saliency.object_shapes import OBJECT_CHANNELS, SceneObject, detected_objects, plain_objects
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
    objects = detected_objects(output) + plain_objects(bgr, output.objectness)
    return np.concatenate([pixel_channels(bgr, size), object_channels(objects, size, width_deg)])


def object_channels(objects: Sequence[SceneObject], size: Size, width_deg: float) -> Floats:
    """The object and semantic channels: a Gaussian at each object's centre, as high as its value."""
    if not objects:
        return np.zeros((len(OBJECT_CHANNELS) + len(ATTRIBUTES), size[1], size[0]), np.float32)
    sigma_px = _sigma_px(OBJECT_SIGMA_DEG, size, width_deg)
    centres_px = np.array([thing.centre for thing in objects]) * size - 0.5
    across = _gaussians(centres_px[:, 0], sigma_px, size[0])
    down = _gaussians(centres_px[:, 1], sigma_px, size[1])
    values = np.array([[*thing.shape, *thing.attributes] for thing in objects], np.float32)
    channels: Floats = np.einsum("nc,nij->cij", values, down[:, :, None] * across[:, None, :])
    # The authors scale every channel to a peak of 1. An attribute that is only faintly detected must stay faint.
    least_peaks = np.repeat(np.array([1e-9, 1], np.float32), [len(OBJECT_CHANNELS), len(ATTRIBUTES)])
    channels /= np.maximum(channels.max((1, 2)), least_peaks)[:, None, None]
    return channels


def combined(weights: Floats, channels: Floats, width_deg: float) -> Floats:
    """The weighted sum, blurred as in the paper."""
    _, rows, columns = channels.shape
    return blurred(np.tensordot(weights, channels, 1), _sigma_px(BLUR_DEG, (columns, rows), width_deg))


def _gaussians(centres_px: Floats, sigma_px: float, length_px: int) -> Floats:
    """(centres, length_px), each with a peak of 1."""
    distances = (np.arange(length_px) - centres_px[:, None]) / sigma_px
    # The limit keeps the tails clear of subnormal numbers, which are slow.
    return np.exp(-0.5 * np.minimum(distances**2, 40), dtype=np.float32)


def _sigma_px(sigma_deg: float, size: Size, width_deg: float) -> float:
    return float(np.clip(sigma_deg * size[0] / width_deg, *np.multiply(SIGMA_LIMITS, max(size))))


@cache
def _shipped_weights() -> Floats:
    weights = json.loads(SHIPPED.read_text())["weights"]
    return np.array([weights[name] for name in CHANNELS], np.float32)
