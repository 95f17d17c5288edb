"""A camera's lens: from places in the frame to rays, and back, through OpenCV's models of distortion.

Places are fractions of the frame. The axes are those of a ROS optical frame: x right, y down, z forward.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats
from streamer.frames.scaling import Size
from streamer.options import Options

_WIDEST_LENS_DEG = 170
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)
_MISS = 1e-3  # of the frame: a ray that comes back further from its place than this is wrong
_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], float)


@dataclass(frozen=True)
class Lens:
    focal: tuple[float, float]  # in widths and heights of the frame
    centre: tuple[float, float]
    fisheye: bool = False
    distortion: tuple[float, ...] = ()

    @staticmethod
    def of(options: Options, size: Size) -> Lens:
        """The stream's lens for frames of that size. Without one, a pinhole that spans `width_deg`."""
        fisheye = options.distortion_model == "equidistant"
        fov_deg = options.fov_deg or min(options.width_deg, _WIDEST_LENS_DEG)
        return _lens(options.intrinsics, fov_deg, fisheye, options.distortion, size)

    @property
    def is_pinhole(self) -> bool:
        return not (self.fisheye or any(self.distortion))

    @cached_property
    def matrix(self) -> Floats:
        """The (3, 3) camera matrix, which takes a ray to fractions of the frame if there is no distortion."""
        return np.array([[self.focal[0], 0, self.centre[0]], [0, self.focal[1], self.centre[1]], [0, 0, 1]])

    def rays(self, places: Floats) -> Floats:
        """(n, 3) unit vectors towards (n, 2) places."""
        on_plane = (places - self.centre) / self.focal if self.is_pinhole else self._undistorted(places)
        towards = np.column_stack([on_plane, np.ones(len(places))])
        return towards / np.linalg.norm(towards, axis=1, keepdims=True)

    def places(self, rays: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The (n, 2) places of (n, 3) rays, and which are in view. One that is not gets a place on the frame's edge."""
        off_axis = np.arctan2(np.hypot(rays[:, 0], rays[:, 1]), rays[:, 2])
        around = np.arctan2(rays[:, 1], rays[:, 0])
        # Beyond the corners a model of distortion may fold back into the frame.
        radius = np.tan(np.minimum(off_axis, self._corner_angle))
        places = self._distorted(radius[:, None] * np.column_stack([np.cos(around), np.sin(around)]))
        clipped = places.clip(0, 1)
        return clipped, (off_axis <= self._corner_angle) & (clipped == places).all(axis=1)

    @cached_property
    def _corner_angle(self) -> float:
        return float(np.arccos(self.rays(_CORNERS)[:, 2].min()))

    @cached_property
    def _coefficients(self) -> Floats:
        return np.array(self.distortion or (0, 0, 0, 0), float)

    def _distorted(self, on_plane: Floats) -> Floats:
        """The places of (n, 2) points on the plane z = 1."""
        if self.is_pinhole or not len(on_plane):
            return on_plane * self.focal + self.centre
        if self.fisheye:
            places = cv2.fisheye.distortPoints(on_plane[None], self.matrix, self._coefficients)
        else:
            points = np.column_stack([on_plane, np.ones(len(on_plane))])
            places = cv2.projectPoints(points, np.zeros(3), np.zeros(3), self.matrix, self._coefficients)[0]
        return np.asarray(places, float).reshape(-1, 2)

    def _undistorted(self, places: Floats) -> Floats:
        """A place that no ray reaches, as in a fisheye's black corners, gets the ray of one further in."""
        places = np.array(places, float)
        on_plane = np.zeros_like(places)
        unsolved = np.arange(len(places))
        for _ in range(50):
            if not len(unsolved):
                break
            found = self._solve(places[unsolved])
            is_right = np.abs(self._distorted(found) - places[unsolved]).max(axis=1) < _MISS
            on_plane[unsolved[is_right]] = found[is_right]
            unsolved = unsolved[~is_right]
            places[unsolved] += 0.03 * (self.centre - places[unsolved])
        return on_plane

    def _solve(self, places: Floats) -> Floats:
        arguments = places[None], self.matrix, self._coefficients
        if self.fisheye:
            return np.asarray(cv2.fisheye.undistortPoints(*arguments, criteria=_UNTIL_EXACT), float).reshape(-1, 2)
        # OpenCV 4 and 5 share only this call among those that can iterate more than five times.
        as_pinhole = np.asarray(cv2.undistortImagePoints(*arguments, None, _UNTIL_EXACT), float).reshape(-1, 2)
        return (as_pinhole - self.centre) / self.focal


@lru_cache(maxsize=256)
def _lens(
    intrinsics: tuple[float, ...] | None, fov_deg: float, fisheye: bool, distortion: tuple[float, ...], size: Size
) -> Lens:
    width, height = size
    if intrinsics:
        fx, fy, cx, cy = intrinsics
        return Lens((fx / width, fy / height), (cx / width, cy / height), fisheye, distortion)
    half_fov = math.radians(fov_deg) / 2
    focal = 0.5 / (half_fov if fisheye else math.tan(half_fov))
    return Lens((focal, focal * width / height), (0.5, 0.5), fisheye)
