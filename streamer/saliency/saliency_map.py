"""What the saliency model hands to the eyes for one frame."""

from dataclasses import dataclass
from typing import get_args

import cv2
import numpy as np

from streamer.arrays import Floats, Ints
from streamer.geometry.displacement import Displacement
from streamer.geometry.homography import Homography
from streamer.geometry.planes import grid_cell
from streamer.motion.analyser import NO_MOTION, Motion
from streamer.options import Attribute, ClientObject
from streamer.saliency.centre import OffRest

ATTRIBUTES: tuple[Attribute, ...] = get_args(Attribute)
LABEL_PROBABILITY = 0.4
_NAMES = np.array([*ATTRIBUTES, None], object)


def outline(thing: ClientObject) -> Floats:
    """(corners, 2) in pixels."""
    if thing.box is None:
        return np.array(thing.polygon, np.float32)
    left, top, right, bottom = thing.box
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)


@dataclass(frozen=True)
class SaliencyMap:
    """Never changed once made. Positions are fractions of the frame, from (0, 0) at its top left to (1, 1)."""

    density: Floats  # (rows, columns) float32 over the whole frame, sums to 1
    attributes: Floats | None  # (rows', columns', 12) probabilities in the order of ATTRIBUTES; None without a network
    category: str  # never "auto"
    cut: bool = False  # this frame opens a new scene
    moving: bool = False  # the picture has been changing: a video, not a still
    motion: Motion = NO_MOTION  # from the last frame to this
    objects: tuple[ClientObject, ...] = ()
    frame_size: tuple[int, int] = (1, 1)  # in the pixels of `objects`
    to_attributes: Displacement = None  # back to the frame that `attributes` were found in
    off_rest: OffRest = None

    @property
    def camera(self) -> Homography:
        """The background's move from the last frame to this."""
        return self.motion.camera

    @property
    def flow(self) -> Floats | None:
        """(rows'', columns'', 2) how far what is at each place has come, apart from `camera`."""
        return self.motion.flow

    def labels(self, points: Floats) -> list[str | None]:
        """What lies at each of the (n, 2) points: a client's label, or else the strongest attribute, or nothing."""
        points = np.asarray(points, np.float64).reshape(-1, 2)
        if not len(points):
            return []
        names = _NAMES[self._strongest(points)]
        pixels = points * self.frame_size
        shapes = [(outline(thing), thing) for thing in self.objects if thing.label or thing.attributes]
        for corners, thing in sorted(shapes, key=lambda shape: -np.ptp(shape[0], axis=0).prod()):
            near = np.flatnonzero(((pixels >= corners.min(axis=0)) & (pixels <= corners.max(axis=0))).all(axis=1))
            if thing.polygon:
                near = near[[cv2.pointPolygonTest(corners, tuple(pixels[k]), False) >= 0 for k in near]]
            names[near] = thing.label or thing.attributes[0]
        return list(names)

    def attribute_cells(self, x: Floats, y: Floats) -> Ints:
        """The cell of `attributes`, counted by rows, that shows what is now at each place."""
        assert self.attributes is not None
        if self.to_attributes is not None:
            first = 2 * grid_cell(self.to_attributes, x, y)
            x = x + self.to_attributes.take(first)
            y = y + self.to_attributes.take(first + 1)
        return grid_cell(self.attributes, x, y)

    def _strongest(self, points: Floats) -> Ints:
        """Indices into ATTRIBUTES, or one past its end."""
        if self.attributes is None:
            return np.full(len(points), len(ATTRIBUTES))
        found = self.attributes.reshape(-1, len(ATTRIBUTES))[self.attribute_cells(*points.T)]
        return np.where(found.max(axis=1) >= LABEL_PROBABILITY, found.argmax(axis=1), len(ATTRIBUTES))
