"""A `look_at` order while it holds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import Size
from streamer.geometry.orientation import Viewpoint, yaw_pitch_deg
from streamer.options import LookAt

ARRIVE_WITHIN_MS = 80.0  # quicker than a human eye over a long way, so that an order is obeyed within 100 ms


@dataclass(frozen=True, eq=False)
class Order:
    """Its target is fixed in the world where the camera's turns are known, and otherwise in the frame."""

    target: Floats  # (1, 2): a direction in degrees if `in_world`, or else a place in fractions of the frame
    in_world: bool
    arrival_ms: float  # at the latest
    until_ms: float

    @classmethod
    def of(cls, look_at: LookAt, t_ms: float, viewpoint: Viewpoint | None, size: Size, earlier: Self | None) -> Self:
        """`viewpoint` is None for a stream without a lens, whose orders are in pixels."""
        if look_at.x is not None:
            place = np.array([[look_at.x, look_at.y]]) / size
            target = viewpoint.directions(place) if viewpoint else place.clip(0, 1)
        elif look_at.ray and viewpoint:
            target = yaw_pitch_deg(np.array([look_at.ray]) @ viewpoint.orientation.T)
        else:
            target = np.array([[look_at.yaw_deg, look_at.pitch_deg]])
        # A quick run of orders must not keep the eyes in flight for ever.
        arrival_ms = t_ms + ARRIVE_WITHIN_MS
        if earlier and earlier.arrival_ms > t_ms:
            arrival_ms = earlier.arrival_ms
        return cls(target, viewpoint is not None, arrival_ms, arrival_ms + look_at.hold_ms)

    def place(self, viewpoint: Viewpoint) -> Floats:
        """The target as (1, 2) fractions of the frame. While it is out of view, this lies on the frame's edge."""
        return viewpoint.places(self.target)[0] if self.in_world else self.target
