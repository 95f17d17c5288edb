"""Carries the newest picture and each order to the server, and the gaze back. It knows no ROS library."""

import asyncio
import itertools
import json
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from gaze_client import Gaze, GazeError, Producer
from gaze_ros.config import Config
from gaze_ros.messages import MALFORMED, CameraImage, CameraInfo, Fields, Size
from gaze_ros.poses import PoseHistory
from gaze_ros.publishing import GazePublisher, Publish, SentPicture
from gaze_ros.running import log, run_together, warn

# A camera's streams, of which only the newest message counts. The node also takes a raw Image.
SENSORS = {
    "image": "sensor_msgs/CompressedImage",
    "camera_info": "sensor_msgs/CameraInfo",
    "pose": "geometry_msgs/PoseStamped",
}
ORDERS = {"look_at": "geometry_msgs/PointStamped", "options": "std_msgs/String", "objects": "std_msgs/String"}
MAX_WAITING_OPTIONS = 64
STALENESS_EVERY_S = 0.1

Item = TypeVar("Item")


class Relay:
    """Give it each ROS message with `take`, on the event loop's thread, while `run` runs."""

    def __init__(self, config: Config, publish: Publish) -> None:
        self._config = config
        options: Fields = {"clock": "live"}
        if config.fov_deg:
            options["fov_deg"] = config.fov_deg
        if config.pose and "head_rest_deg" not in config.url:
            options["head_rest_deg"] = (0, 0)  # the poses are in the body's own frame
        self._producer = Producer(config.url, config.name or None, **options)
        self._publisher = GazePublisher(config, publish)
        self._pictures: asyncio.Queue[CameraImage] = asyncio.Queue(1)
        self._look_ats: asyncio.Queue[Fields] = asyncio.Queue(1)
        self._options: asyncio.Queue[Fields] = asyncio.Queue(MAX_WAITING_OPTIONS)
        self._poses = PoseHistory()
        self._calibration: CameraInfo | None = None
        self._size: Size | None = None  # of the pictures, which only the server decodes
        self._camera_frame: str | None = None
        self._objects: list[Fields] = []
        self._told_lens_options: Fields = {}
        self._ids = itertools.count()

    async def run(self, serve_ros: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Connects to the server, then runs beside `serve_ros`. Raises `GazeError` if the stream is lost."""
        async with self._producer:
            log.info("%s -> stream %s -> %s", self._config.image, self._producer.name, self._config.target)
            await run_together(
                serve_ros(),
                self._send_pictures(),
                self._send_look_ats(),
                self._send_options(),
                self._publish_gaze(),
                self._publish_staleness(),
            )

    def take(self, name: str, message: Fields) -> None:
        """`name` is one of `SENSORS` or `ORDERS`. A malformed message is logged and skipped."""
        try:
            match name:
                case "image":
                    _put_newest(self._pictures, CameraImage.read(message))
                case "camera_info":
                    # By ROS's naming rules, a topic of undistorted pictures is called image_rect.
                    self._calibration = CameraInfo.read(message, rectified="image_rect" in self._config.image)
                case "pose":
                    self._poses.add(message)
                case "look_at":
                    _put_newest(self._look_ats, self._look_at_order(message))
                case "options":
                    _put_newest(self._options, {**json.loads(message["data"])})
                case "objects":
                    self._objects = json.loads(message["data"])
        except MALFORMED as error:
            warn(f"a message on {self._config.topic(name)} was left out", f"{error!r:.200}")

    def _look_at_order(self, message: Fields) -> Fields:
        point = tuple(float(message["point"][axis]) for axis in "xyz")
        frame_id = message.get("header", {}).get("frame_id", "")
        hold = {"hold_ms": 1000 * self._config.hold_s}
        if not any(point):
            return {"hold_ms": 0}
        if frame_id == self._poses.frame_id:
            return hold | self._poses.direction_to(point)
        if frame_id in ("", self._camera_frame):
            return hold | {"ray": point}
        raise ValueError(f"the frame {frame_id} is neither the pictures' nor the poses'; transform the point to one")

    def _lens_options(self) -> Fields:
        if self._calibration:
            return self._calibration.options(self._size)
        if self._config.fov_deg:
            return {"fov_deg": self._config.fov_deg, "intrinsics": None, "distortion": []}
        return {}

    async def _send_pictures(self) -> None:
        while True:
            picture = await self._pictures.get()
            try:
                await self._send_picture(picture)
            except (GazeError, OverflowError) as error:  # msgpack has no room for every number that JSON has
                warn("a picture was not sent", error)

    async def _send_picture(self, picture: CameraImage) -> None:
        lens_options = self._lens_options()
        if not lens_options:
            warn(f"no calibrated CameraInfo on {self._config.camera_info} yet", "if none will come, set --fov-deg")
            return
        pose = self._poses.at(picture.capture_ms)
        if self._config.pose and not pose:
            # Without it, the head's angles would count from somewhere else.
            warn(f"no pose on {self._config.pose} near a picture's stamp", "such pictures are left out")
            return
        if lens_options != self._told_lens_options:
            await self._producer.change(**lens_options)
            self._told_lens_options = lens_options

        id = next(self._ids)
        # A header with no stamp is published with the present time.
        header = picture.header or {"frame_id": self._calibration.frame_id if self._calibration else ""}
        self._camera_frame = header.get("frame_id")
        self._publisher.remember(id, SentPicture(header, lens_options))
        objects = self._objects
        self._objects = []
        await self._producer.send(picture.data, picture.capture_ms, id=id, pose=pose, objects=objects, **picture.layout)

    async def _send_look_ats(self) -> None:
        while True:
            order = await self._look_ats.get()
            try:
                self._publish(await self._producer.look_at(**order))
            except GazeError as error:
                warn("an order to look was refused", error)

    async def _send_options(self) -> None:
        while True:
            options = await self._options.get()
            try:
                await self._producer.change(**options)
            except (GazeError, TypeError, OverflowError) as error:
                warn("options were refused", error)

    async def _publish_gaze(self) -> None:
        while True:
            try:
                self._publish(await anext(self._producer))
            except GazeError as error:
                if error.id is None:
                    raise
                warn("a picture was refused", error)

    def _publish(self, gaze: Gaze) -> None:
        self._size = gaze.width, gaze.height
        if self._producer.options:
            self._publisher.stale_s = self._producer.options["stale_ms"] / 1000
        self._publisher.publish(gaze, self._lens_options())

    async def _publish_staleness(self) -> None:
        while True:
            self._publisher.publish_staleness()
            await asyncio.sleep(STALENESS_EVERY_S)


def _put_newest(queue: asyncio.Queue[Item], item: Item) -> None:
    if queue.full():
        queue.get_nowait()
    queue.put_nowait(item)
