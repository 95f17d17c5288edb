"""Makes a map of the channels. All its weights are fitted; `research/training/fit_readout.py` says how.

    density = exp(content . a + centre . b + liveliness * gain), scaled to a mean of 1, + capture

`gain` and `capture` come from a small perceptron over the activity channels of each cell. The gain says how motion
changes the odds of what is there anyway. The capture is gaze that a moving or new thing takes wherever it is.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import size_of
from streamer.geometry.planes import resized
from streamer.saliency.activity import ACTIVITY_CHANNELS
from streamer.saliency.centre import CENTRE_CHANNELS
from streamer.saliency.content_models import CONTENT_CHANNELS

SHIPPED = Path(__file__).parent.parent / "assets" / "readouts.json"
MAX_LOG_CAPTURE = 12.0
# The capture is in proportion to this channel, so where nothing has changed there is none.
CAPTURE_GATE = ACTIVITY_CHANNELS.index("lasting_change")


@dataclass(frozen=True)
class Channels:
    """All that one frame's map is made from."""

    content: Floats  # (rows, columns, CONTENT_CHANNELS) at the map's size
    centre: Floats  # (rows', columns', CENTRE_CHANNELS) on the motion grid
    activity: Floats | None  # (ACTIVITY_CHANNELS, rows', columns'); None if nothing has moved
    liveliness: float  # 0 for a still picture, 1 for a video


@dataclass(frozen=True)
class Perceptron:
    hidden: Floats  # (units, ACTIVITY_CHANNELS)
    hidden_bias: Floats  # (units, 1)
    outputs: Floats  # (2, units): the gain and the log of the capture
    direct: Floats  # (2, ACTIVITY_CHANNELS)
    bias: Floats  # (2, 1)

    def __call__(self, activity: Floats) -> tuple[Floats, Floats]:
        """The gain and the capture of each cell."""
        cells = activity.reshape(len(activity), -1)
        units = self.hidden @ cells
        units += self.hidden_bias
        found = self.outputs @ np.maximum(units, 0, out=units) + self.direct @ cells + self.bias
        gain, log_capture = found.reshape(2, *activity.shape[1:])
        return gain, np.exp(np.minimum(log_capture, MAX_LOG_CAPTURE)) * activity[CAPTURE_GATE]


class Readout:
    """A content or centre channel weighs `still` on a still picture and `moving` on a video, and nothing if unnamed."""

    def __init__(
        self,
        still: Mapping[str, float],
        moving: Mapping[str, float] | None = None,
        perceptron: Perceptron | None = None,
    ) -> None:
        names = CONTENT_CHANNELS + CENTRE_CHANNELS
        self._still = np.array([still.get(name, 0) for name in names], np.float32)
        self._to_moving = np.array([(moving or still).get(name, 0) for name in names], np.float32) - self._still
        self._perceptron = perceptron

    @property
    def uses_activity(self) -> bool:
        return self._perceptron is not None

    def __call__(self, channels: Channels) -> Floats:
        """The density at the map's size, not normalised."""
        size = size_of(channels.content)
        weights = self._still + np.float32(channels.liveliness) * self._to_moving
        coarse = _weighed(channels.centre, weights[len(CONTENT_CHANNELS) :])
        capture = None
        if self._perceptron and channels.activity is not None:
            gain, capture = self._perceptron(channels.activity)
            coarse += np.float32(channels.liveliness) * gain
        log_density = _weighed(channels.content, weights[: len(CONTENT_CHANNELS)]) + resized(coarse, size)
        density = np.exp(np.maximum(log_density - log_density.max(), -30))
        if capture is not None:
            density += resized(capture * cv2.mean(density)[0], size)
        return density


def _weighed(planes: Floats, weights: Floats) -> Floats:
    return (planes.reshape(-1, len(weights)) @ weights).reshape(planes.shape[:2])


def load_readouts(path: Path = SHIPPED) -> dict[str, Readout]:
    """The readouts of the default preset, by category."""
    stored = json.loads(path.read_text())

    def by_channel(weights: Mapping[str, Any]) -> Floats:
        return np.array([weights[name] for name in ACTIVITY_CHANNELS], np.float32).T.copy()

    def column(values: list[float]) -> Floats:
        return np.array(values, np.float32)[:, None]

    shared = by_channel(stored["hidden"]), column(stored["hidden_bias"]), np.array(stored["outputs"], np.float32)
    return {
        name: Readout(own["still"], own["moving"], Perceptron(*shared, by_channel(own["direct"]), column(own["bias"])))
        for name, own in stored["categories"].items()
    }
