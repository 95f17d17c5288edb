"""Lasting, named areas of interest: the option `regions`."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import from_json

from streamer.arrays import Floats

MAX_REGIONS = 256

Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]
Yaw = Annotated[float, Field(ge=-360, le=360)]
Pitch = Annotated[float, Field(ge=-90, le=90)]


class Region(BaseModel):
    """An area of the frame (`box` or `polygon`, in pixels), or of the world (`yaw_deg` with `pitch_deg`).

    `weight` multiplies the odds of looking there: 1 only labels the fixations in it, and with 0 none lands in it.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    label: Annotated[str, Field(max_length=128)] | None = None
    weight: float = Field(1.0, ge=0, le=1000)
    box: tuple[Pixel, Pixel, Pixel, Pixel] | None = None  # left, top, right, bottom
    polygon: Annotated[tuple[tuple[Pixel, Pixel], ...], Field(min_length=3, max_length=1024)] | None = None
    yaw_deg: tuple[Yaw, Yaw] | None = None  # from the first rightwards to the second, so [170, -170] lies behind
    pitch_deg: tuple[Pitch, Pitch] | None = None  # from the first upwards to the second

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.yaw_deg is None) != (self.pitch_deg is None):
            raise ValueError("a region in the world needs both yaw_deg and pitch_deg, each as [from, to]")
        if sum(shape is not None for shape in (self.box, self.polygon, self.yaw_deg)) != 1:
            raise ValueError("a region needs one of: a box, a polygon, or yaw_deg with pitch_deg")
        if self.box and (self.box[2] <= self.box[0] or self.box[3] <= self.box[1]):
            raise ValueError("a box is [left, top, right, bottom], with right > left and bottom > top")
        if self.yaw_deg and self.yaw_deg[0] == self.yaw_deg[1]:
            raise ValueError("yaw_deg is [from, to], with two different angles")
        if self.pitch_deg and self.pitch_deg[1] <= self.pitch_deg[0]:
            raise ValueError("pitch_deg is [from, to], with to > from")
        return self

    @property
    def in_world(self) -> bool:
        """Whether it is given by directions, and so stays put when the camera turns."""
        return self.yaw_deg is not None

    @property
    def yaw_span_deg(self) -> float:
        """How wide a region in the world is."""
        assert self.yaw_deg
        start, end = self.yaw_deg
        return end - start if end > start else (end - start) % 360

    def contains(self, points: Floats) -> NDArray[np.bool_]:
        """Which of the (n, 2) `points` lie inside: (x, y) in pixels or, if `in_world`, (yaw, pitch) in degrees."""
        x, y = points.T
        if self.yaw_deg and self.pitch_deg:
            in_yaw = (x - self.yaw_deg[0]) % 360 <= self.yaw_span_deg
            return in_yaw & (self.pitch_deg[0] <= y) & (y <= self.pitch_deg[1])
        if self.box:
            left, top, right, bottom = self.box
            return (left <= x) & (x < right) & (top <= y) & (y < bottom)
        return _in_polygon(np.array(self.polygon), x, y)


def _in_polygon(corners: Floats, x: Floats, y: Floats) -> NDArray[np.bool_]:
    """The even-odd rule: a ray to the right from a point inside crosses an odd number of edges."""
    x0, y0 = corners.T[:, :, None]
    x1, y1 = np.roll(corners, -1, axis=0).T[:, :, None]
    spans_the_row = (y0 <= y) != (y1 <= y)
    lies_right = ((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) * (y1 - y0) > 0
    return (spans_the_row & lies_right).sum(axis=0) % 2 == 1


def _parse_json(value: Any) -> Any:
    """A URL or a flag spells the list as JSON."""
    if not isinstance(value, str):
        return value
    try:
        return from_json(value.strip() or "[]")
    except ValueError as error:
        raise ValueError(f'not JSON such as [{{"label": "logo", "box": [0, 0, 200, 80]}}]: {error}') from None


Regions = Annotated[tuple[Region, ...], Field(max_length=MAX_REGIONS), BeforeValidator(_parse_json)]
