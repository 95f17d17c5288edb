"""ROS messages as nested dicts, in the spellings of ROS 1 and ROS 2.

A message that lacks a field, or has one of the wrong type, raises one of `MALFORMED`.
"""

from __future__ import annotations

import base64
import math
from dataclasses import dataclass
from typing import Any

Fields = dict[str, Any]
Size = tuple[int, int]

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError)

# ROS's names of pixel formats, where the server's differ.
_ENCODINGS = {"8UC1": "mono8", "8UC3": "bgr8", "yuv422": "uyvy", "yuv422_yuy2": "yuyv"}


def stamp_ms(header: Fields | None) -> float | None:
    stamp = (header or {}).get("stamp")
    if not stamp:
        return None
    if "sec" in stamp:  # ROS 2
        return stamp["sec"] * 1e3 + stamp["nanosec"] / 1e6
    return stamp["secs"] * 1e3 + stamp["nsecs"] / 1e6


@dataclass(frozen=True)
class CameraImage:
    """An Image or a CompressedImage."""

    data: memoryview
    layout: Fields  # of raw pixels: encoding, width, height and step
    header: Fields | None
    capture_ms: float | None

    @classmethod
    def read(cls, message: Fields) -> CameraImage:
        data = message["data"]
        if isinstance(data, str):
            data = base64.b64decode(data)
        elif isinstance(data, list):
            data = bytes(data)
        layout = {}
        if "encoding" in message:
            layout = {name: message[name] for name in ("width", "height", "step")}
            layout["encoding"] = _ENCODINGS.get(message["encoding"], message["encoding"])
        header = message.get("header")
        return cls(memoryview(data), layout, header, stamp_ms(header))


@dataclass(frozen=True)
class CameraInfo:
    """A CameraInfo, in pixels of the part of the sensor that the camera publishes."""

    pinhole: tuple[float, float, float, float]  # fx, fy, cx, cy
    distortion_model: str
    distortion: list[float]
    size: Size
    frame_id: str

    @classmethod
    def read(cls, message: Fields, rectified: bool) -> CameraInfo | None:
        """None for a camera that is not calibrated."""
        fields = {name.lower(): value for name, value in message.items()}  # ROS 1 spells them D, K and P
        if not fields["k"][0]:
            return None
        matrix = fields["p"] if rectified else fields["k"]  # by rows: P is 3 x 4, and K is 3 x 3
        second_row = 4 if rectified else 3
        fx = float(matrix[0])
        cx = float(matrix[2])
        fy = float(matrix[second_row + 1])
        cy = float(matrix[second_row + 2])
        roi = fields.get("roi") or {}
        size = int(roi.get("width") or fields["width"]), int(roi.get("height") or fields["height"])
        if min(size) <= 0:
            raise ValueError("it has no width and height")
        # ROS counts from the first pixel's centre, and the server from its corner.
        cx += 0.5 - roi.get("x_offset", 0)
        cy += 0.5 - roi.get("y_offset", 0)

        model = fields.get("distortion_model") or "plumb_bob"
        distortion = [float(value) for value in fields.get("d", ())]
        # All zeros are no distortion, except in a fisheye, which even then is no pinhole.
        if rectified or not (any(distortion) or model == "equidistant"):
            model = "plumb_bob"
            distortion = []
        elif model == "equidistant" and not any(distortion[4:]):
            distortion = distortion[:4]  # RealSense drivers pad it to five
        return cls((fx, fy, cx, cy), model, distortion, size, (fields.get("header") or {}).get("frame_id", ""))

    def options(self, size: Size | None) -> Fields:
        """The stream's options for pictures of this size, which binning or scaling may have made smaller."""
        width, height = size or self.size
        scale_x = width / self.size[0]
        scale_y = height / self.size[1]
        fx, fy, cx, cy = self.pinhole
        intrinsics = [fx * scale_x, fy * scale_y, cx * scale_x, cy * scale_y]
        return {"intrinsics": intrinsics, "distortion_model": self.distortion_model, "distortion": self.distortion}


def point_stamped(header: Fields, ray: list[float], distance_m: float) -> Fields:
    """The server's rays are in the axes of an optical frame already."""
    return {"header": header, "point": {axis: distance_m * part for axis, part in zip("xyz", ray, strict=True)}}


def joint_state(names: list[str], head_deg: list[float]) -> Fields:
    """ROS turns left and tilts down by positive angles, where the server turns right and tilts up."""
    position = [-math.radians(angle) for angle in head_deg]
    return {"header": {"frame_id": ""}, "name": names, "position": position, "velocity": [], "effort": []}
