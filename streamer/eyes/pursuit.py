"""Smooth pursuit: how targets move from one frame to the next, and how the eye takes up their speed."""

import math

import numpy as np

from streamer.arrays import Floats
from streamer.eyes.constants import PURSUIT_DPS, PURSUIT_GAIN, PURSUIT_LAG_MS
from streamer.eyes.view import View
from streamer.geometry.homography import transform_points
from streamer.geometry.planes import grid_cell, within_frame

_STOPPED = 1e-6  # frames a millisecond


def followed(places: Floats, chosen_salience: Floats, view: View, elapsed_ms: float, in_world: bool) -> Floats:
    """Where the targets at (n, 2) places of the last frame are in this one, or the nearest place in view.

    Flow is often that of the background, or of something in front, which would drag the eyes off their subject.
    So a target moves only where that keeps the salience that it was chosen for, or loses none against staying put.
    It stays put in the frame, or else `in_world`.
    """
    with_background = _with_background(places, view)
    moved = within_frame(with_background + _own_shift(with_background, view, elapsed_ms))
    stayed = within_frame(with_background) if in_world else places
    enough = np.minimum(chosen_salience, view.salience(*stayed.T))
    return np.where((view.salience(*moved.T) >= enough)[:, None], moved, stayed)


def velocity_at(places: Floats, view: View, elapsed_ms: float, in_world: bool) -> Floats:
    """Frames a millisecond, of the things at these places of this frame: across the frame, or else `in_world`."""
    shift = _own_shift(places, view, elapsed_ms)
    return (shift if in_world else shift + _with_background(places, view) - places) / elapsed_ms


def _with_background(places: Floats, view: View) -> Floats:
    if view.map.camera is None:
        return places
    moved = transform_points(view.map.camera, places)
    return np.where(np.isnan(moved), 0.5, moved)


def _own_shift(places: Floats, view: View, elapsed_ms: float) -> Floats:
    flow = view.map.flow
    if flow is None:
        return np.zeros_like(places)
    shift = flow.reshape(-1, 2)[grid_cell(flow, places[:, 0], places[:, 1])]
    return shift * longer_than(shift * view.size_deg, PURSUIT_DPS * elapsed_ms / 1000)[:, None]


def eye_velocity(before: Floats, target_velocity: Floats, elapsed_ms: float) -> Floats:
    """The eye's (n, 2) velocity, some time after its target took on this one."""
    velocity = before + (PURSUIT_GAIN * target_velocity - before) * -math.expm1(-elapsed_ms / PURSUIT_LAG_MS)
    return velocity * (np.abs(velocity) > _STOPPED)


def longer_than(steps: Floats, length: float) -> np.ndarray:
    return np.hypot(steps[..., 0], steps[..., 1]) > length
