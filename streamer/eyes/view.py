"""A frame's map, made ready for the eyes to draw places from and to look values up in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats
from streamer.geometry.planes import grid_cell
from streamer.saliency.centre import as_seen_at_rest
from streamer.saliency.region_map import Ban
from streamer.saliency.saliency_map import ATTRIBUTES, SaliencyMap

_FACE = ATTRIBUTES.index("face")
_TEXT = ATTRIBUTES.index("text")
_LEAST_SALIENCE = 1e-9


class Features(NamedTuple):
    """What lies at some places."""

    salience: Floats  # the map's density over that of a flat map
    face: Floats
    text: Floats


@dataclass(frozen=True)
class View:
    """Places are fractions of the frame."""

    map: SaliencyMap
    size_deg: Floats  # float32: the frame's width and height
    ban: Ban | None = None

    @cached_property
    def _cumulative(self) -> Floats:
        return self.map.density.cumsum(dtype=np.float64)

    def draw(self, draws: Floats) -> tuple[Floats, Floats]:
        """The x and y of places spread as the map is, from (3, ...) uniform numbers."""
        rows, columns = self.map.density.shape
        row, column = np.divmod(self._cumulative[:-1].searchsorted(draws[0] * self._cumulative[-1]), columns)
        return (column + draws[1]) / columns, (row + draws[2]) / rows

    def salience(self, x: Floats, y: Floats) -> Floats:
        density = self.map.density
        return np.maximum(density.take(grid_cell(density, x, y)) * density.size, _LEAST_SALIENCE)

    def at_rest(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The same places in the view straight ahead, which the viewing biases belong to."""
        if self.map.off_rest is None:
            return x, y
        right, down = self.map.off_rest
        return as_seen_at_rest(x, right), as_seen_at_rest(y, down)

    def at(self, x: Floats, y: Floats) -> Features:
        salience = self.salience(x, y)
        attributes = self.map.attributes
        if attributes is None:
            return Features(salience, np.zeros_like(salience), np.zeros_like(salience))
        first = self.map.attribute_cells(x, y) * len(ATTRIBUTES)
        return Features(salience, attributes.take(first + _FACE), attributes.take(first + _TEXT))
