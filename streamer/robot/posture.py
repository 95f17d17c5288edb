"""Which way the camera points, and which way the body that carries it faces."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamer.arrays import Floats
from streamer.geometry.homography import Homography
from streamer.geometry.lens import Lens
from streamer.geometry.orientation import (
    Viewpoint,
    orientation,
    orientation_after,
    turn_homography,
    wrapped,
    yaw_pitch_deg,
)
from streamer.options import Options, Pose
from streamer.saliency.centre import OffRest

OVERSHOOT_DEG = 10.0  # a camera further than this beyond the neck's range shows that the body has turned
TURNED_DEG = 2.0  # a camera that has been this far from its rest is one that can turn


@dataclass(frozen=True, eq=False)
class Posture:
    """The camera and the body at one frame. Yaws are not wrapped at 180 degrees, so that a turn makes no jump."""

    viewpoint: Viewpoint
    camera_deg: Floats  # yaw and pitch
    first_deg: Floats  # where the camera began: the body's direction, unless `head_rest_deg` gives it
    whole_turns_deg: float = 0.0  # what to add to a yaw so that it counts whole turns as the newest pose does
    has_poses: bool = False  # directions are in the frame of the client's poses, and not from the first frame
    frame_has_pose: bool = False  # the newest frame came with a pose
    may_be_joint_angles: bool = True  # no pose so far lay beyond the neck's range about 0
    has_turned: bool = False  # the camera has been more than TURNED_DEG from where it began

    @classmethod
    def ahead(cls, lens: Lens) -> Self:
        return cls(Viewpoint(lens, np.eye(3)), np.zeros(2), np.zeros(2))

    def with_lens(self, lens: Lens) -> Self:
        if lens is self.viewpoint.lens:
            return self
        return replace(self, viewpoint=Viewpoint(lens, self.viewpoint.orientation))

    def with_pose(self, pose: Pose | None, options: Options) -> tuple[Self, Homography]:
        """The posture for the next frame, and the picture's motion if both this frame and the last have a pose."""
        if pose is None:
            unposed = replace(self, frame_has_pose=False) if self.frame_has_pose else self
            return unposed, None
        lens = self.viewpoint.lens
        viewpoint = Viewpoint(lens, orientation(pose))
        camera_deg = np.array([pose.yaw_deg, pose.pitch_deg])
        if not self.has_poses:
            within_range = abs(pose.yaw_deg) <= options.head_yaw_limit_deg
            first = type(self)(
                viewpoint, camera_deg, camera_deg, has_poses=True, frame_has_pose=True, may_be_joint_angles=within_range
            )
            return first, None
        turn = turn_homography(lens, self.viewpoint.orientation, viewpoint.orientation) if self.frame_has_pose else None
        turned = self._turned(viewpoint, camera_deg, options)
        return replace(turned, frame_has_pose=True, whole_turns_deg=pose.yaw_deg - turned.camera_deg[0]), turn

    def with_motion(self, motion: Homography, options: Options) -> Self:
        """For a frame without a pose: the turn is estimated from the picture's motion."""
        if motion is None or self.frame_has_pose or not options.has_lens:
            return self
        lens = self.viewpoint.lens
        after = orientation_after(lens, self.viewpoint.orientation, motion)
        return self._turned(Viewpoint(lens, after), yaw_pitch_deg(after[None, :, 2])[0], options)

    def rest_deg(self, options: Options) -> Floats:
        """The yaw and pitch that the body faces."""
        if options.head_rest_deg is None:
            return self.first_deg
        return self.camera_deg + wrapped(options.head_rest_deg - self.camera_deg)

    def neck_range_deg(self, options: Options) -> tuple[Floats, Floats]:
        """The lowest (yaw, pitch) that the neck can reach, and the highest."""
        limits = np.array([options.head_yaw_limit_deg, options.head_pitch_limit_deg])
        if options.head_yaw_limit_deg == 180:
            limits[0] = np.inf
        middle = np.array([self.rest_deg(options)[0], 0])
        if options.head_rest_deg is None and self.may_be_joint_angles:
            # A pose of 30 is a neck that starts turned, or else a compass heading. This range is safe for both.
            return (middle - limits).clip(-limits, limits), (middle + limits).clip(-limits, limits)
        return middle - limits, middle + limits

    def off_rest(self, options: Options) -> OffRest:
        """How far the camera has turned from the body's direction, once it is known to be one that turns."""
        if not (self.has_poses or self.has_turned):
            return None
        yaw, pitch = np.radians(wrapped(self.camera_deg - self.rest_deg(options))).tolist()
        focal_x, focal_y = self.viewpoint.lens.focal
        return yaw * focal_x, -pitch * focal_y

    def _turned(self, viewpoint: Viewpoint, direction_deg: Floats, options: Options) -> Self:
        camera_deg = self.camera_deg + wrapped(direction_deg - self.camera_deg)
        reach_deg = options.head_yaw_limit_deg + OVERSHOOT_DEG
        first_deg = self.first_deg.copy()
        if options.head_yaw_limit_deg < 180:
            first_deg[0] = min(max(first_deg[0], camera_deg[0] - reach_deg), camera_deg[0] + reach_deg)
        return replace(
            self,
            viewpoint=viewpoint,
            camera_deg=camera_deg,
            first_deg=first_deg,
            may_be_joint_angles=self.may_be_joint_angles and abs(camera_deg[0]) <= reach_deg,
            has_turned=self.has_turned or float(np.abs(camera_deg - self.first_deg).max()) > TURNED_DEG,
        )
