"""Turns the server's gaze into ROS messages."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from gaze_client import Gaze
from gaze_ros.config import Config
from gaze_ros.messages import Fields, joint_state, point_stamped

OUTPUTS = {
    "target": "geometry_msgs/PointStamped",
    "eyes": "geometry_msgs/PointStamped",
    "eye_state": "std_msgs/String",
    "head": "sensor_msgs/JointState",
    "stale": "std_msgs/Bool",
}
EYE_STATES = ("fixation", "saccade", "pursuit", "blink")
REMEMBERED_PICTURES = 256

Publish = Callable[[str, Fields], None]  # takes a name of OUTPUTS and a message


@dataclass(frozen=True)
class SentPicture:
    header: Fields
    lens_options: Fields
    at_s: float = field(default_factory=time.monotonic)


class GazePublisher:
    """Publishes for the first observer. A ray goes out with the header of the picture that it belongs to."""

    def __init__(self, config: Config, publish: Publish) -> None:
        self.stale_s = 1.0
        self._config = config
        self._publish = publish
        self._sent: dict[int, SentPicture] = {}
        self._answered: SentPicture | None = None
        self._eye_state: int | None = None

    def remember(self, id: int, picture: SentPicture) -> None:
        self._sent[id] = picture
        self._sent.pop(id - REMEMBERED_PICTURES, None)

    def publish(self, gaze: Gaze, lens_options: Fields) -> None:
        """`lens_options` describe the lens as it is now known. Rays that were computed with others are left out."""
        if gaze.id is not None:
            self._answered = self._sent.get(gaze.id, self._answered)

        def publish_ray(name: str, picture: SentPicture | None, ray: list[float]) -> None:
            if picture and self._is_fresh(picture) and picture.lens_options == lens_options:
                self._publish(name, point_stamped(picture.header, ray, self._config.distance_m))

        for fixation in gaze.fixations:
            if fixation["observer"] == 0 and "ray" in fixation:
                publish_ray("target", self._sent.get(fixation["frame_id"]), fixation["ray"])
        if gaze.eye_rays:
            publish_ray("eyes", self._answered, gaze.eye_rays[0])
        if gaze.head:
            self._publish("head", joint_state([self._config.pan_joint, self._config.tilt_joint], gaze.head[0]))
        for samples in gaze.samples:
            per_observer = samples.kind.nbytes // len(samples.kind)
            for state in samples.kind.tobytes()[:per_observer]:
                if state != self._eye_state:
                    self._eye_state = state
                    self._publish("eye_state", {"data": EYE_STATES[state]})

    def publish_staleness(self) -> None:
        """Judged here and not by the server, so that it is also published when the server is gone."""
        self._publish("stale", {"data": not (self._answered and self._is_fresh(self._answered))})

    def _is_fresh(self, picture: SentPicture) -> bool:
        return time.monotonic() - picture.at_s <= self.stale_s
