"""What the simulator gives back."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from streamer.arrays import Floats
from streamer.errors import InputError
from streamer.eyes.forecast import Forecast
from streamer.eyes.samples import Samples, Trace


class Fixation(TypedDict):
    """One fixation, told as it begins. A plain dict, so a list of them packs, prints and makes a table as it is."""

    observer: int
    index: int
    x: float  # pixels from the top left
    y: float
    onset_ms: float
    duration_ms: float  # the plan: a scene cut may end it early
    saccade_ms: float  # the flight to it, so the one before ended at onset_ms - saccade_ms
    cell: int  # 1 to 9, by rows: the part of the frame that the saccade left from
    frame_id: int  # the frame on which it was chosen
    capture_ms: float | None
    label: str | None  # what it landed on
    # With fov_deg or intrinsics: the direction from the camera as it stood for that frame.
    ray: NotRequired[list[float]]  # a unit vector: x right, y down, z forward
    yaw_deg: NotRequired[float]  # to the right
    pitch_deg: NotRequired[float]  # up


@dataclass(frozen=True)
class Gaze:
    """What the eyes did since the last call, up to `t_ms`. Places are in the newest frame's pixels."""

    epoch: int
    t_ms: float
    category: str
    width: int
    height: int
    width_deg: float  # the visual angle that the frame's width is taken to span
    fixations: list[Fixation]  # in order of onset
    eyes: Floats  # (observers, 2)
    saliency: Floats  # (rows, columns) float32 over the whole frame, sums to 1
    head: Floats | None  # (observers, 2) yaw and pitch for a robot's head, with fov_deg or intrinsics
    eye_rays: Floats | None  # (observers, 3) likewise: `eyes` as unit vectors from the camera
    stale: bool  # with a lens: no frame has come for `stale_ms`, so the head rests
    trace: Trace  # the eyes' path since the last call, to be sampled at any rate
    forecast: Forecast

    @cached_property
    def samples(self) -> Samples | None:
        """The path at the viewing's own `sample_hz`, if that is set."""
        sample_hz = self.trace.options.sample_hz
        return self.trace.sample(sample_hz) if sample_hz else None

    def next_density(self, scanpath: ArrayLike, duration_ms: float = math.nan) -> Floats:
        """Where an average observer looks next in this frame: chances over the map's cells, summing to 1.

        `scanpath` holds the (x, y) pixels of the fixations so far, from the opening one. `duration_ms` is how long the
        last of them lasted, if that is known.
        """
        path = np.asarray(scanpath, float)
        if path.ndim != 2 or path.shape[1] != 2 or not len(path) or not np.isfinite(path).all():
            raise InputError("bad_scanpath", "a scanpath is a list of one or more (x, y) pairs of finite numbers")
        return self.forecast.density(path / (self.width, self.height), duration_ms)
