"""Keeps a client's objects for their `life_ms`, for a detector that does not run on every frame."""

from collections.abc import Sequence

import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import Size
from streamer.geometry.homography import transform_points
from streamer.geometry.planes import grid_cell
from streamer.motion.analyser import Motion
from streamer.motion.cuts import Transition
from streamer.options import ClientObject
from streamer.saliency.saliency_map import outline

# Where an object's motion is measured, in fractions of its box. The box's rim is mostly background.
_PROBES = np.array([(x, y) for x in (0.3, 0.5, 0.7) for y in (0.3, 0.5, 0.7)])


class LastingObjects:
    def __init__(self) -> None:
        self._objects: tuple[ClientObject, ...] = ()
        self._given_ms = 0.0
        self._size: Size = (0, 0)

    def step(self, given: Sequence[ClientObject], t_ms: float, motion: Motion, size: Size) -> tuple[ClientObject, ...]:
        """The objects of the next frame: those given with it, or else the earlier ones that still live."""
        if given or motion.transition is Transition.CUT:
            self._objects = tuple(given)
            self._given_ms = t_ms
        elif self._objects:
            living = [thing for thing in self._objects if t_ms - self._given_ms < thing.life_ms]
            moved = (_moved(thing, motion, self._size, size) for thing in living)
            self._objects = tuple(thing for thing in moved if thing)
        self._size = size
        return self._objects


def _moved(thing: ClientObject, motion: Motion, old_size: Size, size: Size) -> ClientObject | None:
    """The object where this frame's motion has taken it, or None if that is behind the camera."""
    if not motion.has_motion and size == old_size:
        return thing
    corners: Floats = outline(thing) / old_size
    if motion.camera is not None:
        corners = transform_points(motion.camera, corners)
        if np.isnan(corners).any():
            return None
    if motion.flow is not None:
        probes = corners.min(axis=0) + _PROBES * np.ptp(corners, axis=0)
        corners = corners + np.median(motion.flow.reshape(-1, 2)[grid_cell(motion.flow, *probes.T)], axis=0)
    corners = corners * size
    if thing.box:
        # The middles of its sides: a box around its corners would grow with each frame of a turn.
        top, right, bottom, left = ((corners + np.roll(corners, -1, axis=0)) / 2).tolist()
        return thing.model_copy(update={"box": (left[0], top[1], right[0], bottom[1])})
    return thing.model_copy(update={"polygon": corners.tolist()})
