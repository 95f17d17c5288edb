"""The option `regions`, laid over the cells of the map."""

import math
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats
from streamer.frames.scaling import Size, size_of
from streamer.geometry.displacement import cell_centres
from streamer.geometry.lens import Lens
from streamer.geometry.orientation import Viewpoint, yaw_pitch_deg
from streamer.geometry.planes import grid_cell
from streamer.regions import Region
from streamer.saliency.steering import MAX_LOG_GAIN, SUBPIXEL_BITS

type Mask = NDArray[np.bool_]


class Ban:
    """The cells in which no fixation may land. Places are (n, 2) fractions of the frame."""

    def __init__(self, cells: Mask) -> None:
        self._cells = cells

    def covers(self, places: Floats) -> Mask:
        return self._cells.take(grid_cell(self._cells, *places.T))

    def avoided(self, places: Floats) -> Floats:
        """The same places, but for each banned one the nearest that is not."""
        covered = self.covers(places)
        if not covered.any():
            return places
        return np.where(covered[:, None], self._nearest_free[grid_cell(self._cells, *places.T)], places)

    @cached_property
    def _nearest_free(self) -> Floats:
        # OpenCV numbers the free cells from 1, by rows.
        _, numbers = cv2.distanceTransformWithLabels(
            self._cells.astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        return cell_centres(size_of(self._cells))[~self._cells][numbers.ravel().astype(np.intp) - 1]


class RegionMap:
    """For frames of one size. `gain` is a plane to multiply the map by; it and `ban` are None if there is no need."""

    def __init__(self, regions: tuple[Region, ...], frame_size: Size, map_size: Size) -> None:
        self.made_for = regions, frame_size, map_size
        self.gain: Floats | None = None
        self.ban: Ban | None = None
        self._frame_size = frame_size
        self._map_size = map_size
        self._labelled = sorted((region for region in regions if region.label), key=_breadth, reverse=True)
        self._in_world = [region for region in regions if region.weight != 1 and region.in_world]
        self._viewpoint: Viewpoint | None = None
        self._frame_log_gain: Floats = np.zeros(map_size[::-1], np.float32)
        for region in regions:
            if region.weight != 1 and not region.in_world:
                self._frame_log_gain[self._cells_in_frame(region)] += _log(region.weight)
        self._set(self._frame_log_gain)

    def turn_to(self, viewpoint: Viewpoint) -> None:
        """Projects the regions that are fixed in the world into the frame of a camera with this viewpoint."""
        if viewpoint is self._viewpoint:
            return
        self._viewpoint = viewpoint
        if not self._in_world:
            return
        directions_deg = yaw_pitch_deg(_cell_rays(viewpoint.lens, self._map_size) @ viewpoint.orientation.T)
        cell_deg = math.degrees(1 / (self._map_size[0] * viewpoint.lens.focal[0]))
        log_gain = self._frame_log_gain.copy()
        for region in self._in_world:
            # A ban is widened, so that even a thin one covers a row of cells.
            area = region if region.weight else _widened(region, cell_deg * 0.75)
            log_gain[area.contains(directions_deg).reshape(log_gain.shape)] += _log(region.weight)
        self._set(log_gain)

    def labels(self, places: Floats) -> list[str | None]:
        """The label of the smallest region at each of the (n, 2) places. One in the frame beats one in the world."""
        assert self._viewpoint
        labels = np.full(len(places), None, object)
        directions_deg = None
        for region in self._labelled:
            if not region.in_world:
                labels[region.contains(places * self._frame_size)] = region.label
                continue
            if directions_deg is None:
                directions_deg = self._viewpoint.directions(places)
            labels[region.contains(directions_deg)] = region.label
        return list(labels)

    def _cells_in_frame(self, region: Region) -> Mask:
        scale = np.divide(self._map_size, self._frame_size)
        cells = np.zeros(self._map_size[::-1], np.uint8)
        if region.box:
            left, top = np.floor(region.box[:2] * scale).clip(0).astype(int)
            right, bottom = np.ceil(region.box[2:] * scale).clip(0).astype(int)
            cells[top:bottom, left:right] = 1
        else:
            corners = (np.array(region.polygon) * scale - 0.5).clip(-30_000, 30_000) * 2**SUBPIXEL_BITS
            cv2.fillPoly(cells, [corners.round().astype(np.int32)], (1,), shift=SUBPIXEL_BITS)
        return cells > 0

    def _set(self, log_gain: Floats) -> None:
        banned = np.isneginf(log_gain)
        # A margin of one cell keeps the eyes from drifting in.
        with_margin = cv2.dilate(banned.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        cells = banned if with_margin.all() else with_margin
        # If the whole frame is banned, the eyes must still be somewhere.
        self.ban = Ban(cells) if cells.any() and not cells.all() else None
        gain = np.exp(log_gain.clip(-MAX_LOG_GAIN, MAX_LOG_GAIN))
        if self.ban:
            self.gain = gain * ~cells
        else:
            self.gain = gain if log_gain.any() else None


def _log(weight: float) -> float:
    return math.log(weight) if weight else -math.inf


def _breadth(region: Region) -> tuple[bool, float]:
    """A key that sorts the regions of the frame before those of the world, and each kind by its area."""
    if region.pitch_deg:
        return True, region.yaw_span_deg * (region.pitch_deg[1] - region.pitch_deg[0])
    return False, float(np.ptp(np.reshape(region.box or region.polygon or (), (-1, 2)), axis=0).prod())


def _widened(region: Region, by_deg: float) -> Region:
    assert region.yaw_deg and region.pitch_deg
    yaw_deg = region.yaw_deg[0] - by_deg, region.yaw_deg[0] + region.yaw_span_deg + by_deg
    pitch_deg = region.pitch_deg[0] - by_deg, region.pitch_deg[1] + by_deg
    return region.model_copy(update={"yaw_deg": yaw_deg, "pitch_deg": pitch_deg})


@lru_cache(maxsize=16)
def _cell_rays(lens: Lens, size: Size) -> Floats:
    return lens.rays(cell_centres(size).reshape(-1, 2))
