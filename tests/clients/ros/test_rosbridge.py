import base64
import contextlib
import dataclasses
import json
import math
import time

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from gaze_ros.messages import CameraImage, CameraInfo
from tests.clients.ros.bridge import Rosbridge
from tests.outlets import first, free_port
from tests.serving import jpeg, receive, serving, until, watcher

ROS2 = get_typestore(Stores.ROS2_JAZZY)
ROS1 = get_typestore(Stores.ROS1_NOETIC)
HEADER = {"stamp": {"sec": 1_700_000_000, "nanosec": 123_456_789}, "frame_id": "eye_optical"}
IMAGE = "/camera/image_raw/compressed"
INFO = "/camera/camera_info"


def checked(kind, fields, store=ROS2):
    """The fields, having gone through the real definition and its wire format, none missing and none spare."""

    def built(kind, fields):
        values = {}
        assert fields.keys() == dict(store.fielddefs[kind][1]).keys()
        for name, (_, detail) in store.fielddefs[kind][1]:
            value = fields[name]
            if isinstance(value, list):
                value = np.array(value, detail[0][1][0])
            values[name] = built(detail, value) if isinstance(value, dict) else value
        return store.types[kind](**values)

    back = dataclasses.asdict(store.deserialize_cdr(store.serialize_cdr(built(kind, fields), kind), kind))
    return json.loads(json.dumps(back, default=np.ndarray.tolist), object_hook=without_type)


def without_type(fields):
    return {name: value for name, value in fields.items() if name != "__msgtype__"}


def camera_info(fx=500.0, **changes):
    fields = {"header": HEADER, "width": 640, "height": 360, "distortion_model": "plumb_bob", "d": [0] * 5}
    fields |= {"k": [fx, 0, 299.5, 0, 480, 189.5, 0, 0, 1], "r": [1, 0, 0, 0, 1, 0, 0, 0, 1]}
    fields |= {"p": [450, 0, 319.5, 0, 0, 450, 179.5, 0, 0, 0, 1, 0], "binning_x": 0, "binning_y": 0}
    fields["roi"] = {"x_offset": 0, "y_offset": 0, "width": 0, "height": 0, "do_rectify": False}
    return checked("sensor_msgs/msg/CameraInfo", fields | changes)


def image(header=HEADER, data=None):
    fields = {"header": header, "format": "jpeg", "data": list(data or jpeg())}
    return checked("sensor_msgs/msg/CompressedImage", fields)


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


def next_target(bridge, *messages, topic="/gaze/target"):
    """Publishes these again and again, as a camera does, until there is a target."""

    def has_come():
        for message in messages:
            bridge.publish(*message)
        return not bridge.published[topic].empty()

    until(has_come)
    return first(bridge.published[topic])


def test_targets_are_true_points_with_their_images_header_and_outlast_faults(server):
    bridge = Rosbridge()
    with watcher(server, "robot") as watching, contextlib.ExitStack() as link:
        link.enter_context(bridge.running())
        with bridge.client("--url", server.url, "--name", "robot", "--distance-m", 2, "--target", "/look") as process:
            bridge.publish(INFO, camera_info())
            for fault in ({}, {"data": 7}, image(data=jpeg()[:300])):
                bridge.publish(IMAGE, fault)
            message = next_target(bridge, (IMAGE, image()), topic="/look")
            assert bridge.types["/look"] == "geometry_msgs/PointStamped"
            assert checked("geometry_msgs/msg/PointStamped", message) == message and message["header"] == HEADER

            # The pictures are half the calibrated size.
            x, y, z = message["point"].values()
            pixel = pytest.approx((150 + 250 * x / z, 95 + 240 * y / z))
            found = until(lambda: [f for f in receive(watching, "gaze")["fixations"] if (f["x"], f["y"]) == pixel])
            assert math.hypot(x, y, z) == pytest.approx(2)
            assert found[0]["capture_ms"] == pytest.approx(1_700_000_000_123.457, abs=0.01)

            link.close()
            later = HEADER | {"frame_id": "later"}
            with bridge.running():
                until(lambda: next_target(bridge, (IMAGE, image(later)), topic="/look")["header"] == later)
            assert process.poll() is None


def test_an_uncalibrated_camera_gives_no_target_and_says_what_to_do(server):
    with Rosbridge().running() as bridge, bridge.client("--url", server.url) as process:
        bridge.publish(INFO, camera_info(fx=0.0))
        bridge.publish(IMAGE, image())
        until(lambda: "--fov-deg" in process.stderr.readline())
        assert bridge.targets.empty()


def test_a_field_of_view_stands_in_and_an_image_needs_no_header(server):
    with Rosbridge().running() as bridge, bridge.client("--url", server.url, "--fov-deg", 60, "--image", "/pics"):
        message = next_target(bridge, ("/pics", {"data": base64.b64encode(jpeg()).decode()}))
    assert message["header"] == {"frame_id": ""} and message["point"]["z"] > 0.8


def test_a_camera_that_starts_later_with_sensor_qos_is_heard(server):
    with Rosbridge().running() as bridge, bridge.client("--url", server.url):
        bridge.start_sensor(INFO)
        bridge.start_sensor(IMAGE)
        assert next_target(bridge, (INFO, camera_info()), (IMAGE, image()))["header"] == HEADER


def test_a_slow_link_gets_fewer_pictures_so_that_none_queue_up(server):
    """The camera makes four times what the link carries."""
    data = base64.b64encode(jpeg()).decode()
    bridge = Rosbridge(bytes_a_second=8 * len(data))
    with bridge.running(), bridge.client("--url", server.url, "--fov-deg", 60) as process:
        behind = []
        for count in range(300):
            bridge.publish(IMAGE, {"data": data, "header": {"stamp": {"sec": count, "nanosec": 0}}})
            time.sleep(1 / 30)  # the camera's pace
            while not bridge.targets.empty():
                behind.append(count - bridge.targets.get()["header"]["stamp"]["sec"])
        until(lambda: "slow" in process.stderr.readline())
    assert np.median(behind[-5:]) < 60  # with a queue, the last targets would be over 200 pictures behind


def test_a_server_that_is_not_there_is_one_line():
    with Rosbridge().client("--url", f"ws://127.0.0.1:{free_port()}") as process:
        printed = process.communicate()[1]
    assert printed.startswith("gaze-ros: cannot reach") and printed.count("\n") == 1 and process.returncode == 1


def test_ros_1_spells_stamps_and_matrices_its_own_way():
    assert CameraImage.read({"data": [1, 2], "header": {"stamp": {"secs": 2, "nsecs": 5_000_000}}}).capture_ms == 2005
    info = camera_info()
    old = {name: info[name.lower()] for name, _ in ROS1.fielddefs["sensor_msgs/msg/CameraInfo"][1]}
    assert "K" in old and CameraInfo.read(old, rectified=False) == CameraInfo.read(info, rectified=False)


def test_the_lens_follows_rectification_cropping_and_binning():
    assert CameraInfo.read(camera_info(), rectified=True).options(None)["intrinsics"] == [450, 450, 320, 180]
    roi = {"x_offset": 100, "y_offset": 40, "width": 400, "height": 200, "do_rectify": False}
    cropped = CameraInfo.read(camera_info(roi=roi, binning_x=2, binning_y=2), rectified=False)
    assert cropped.options((200, 100))["intrinsics"] == [250, 240, 100, 75]


@pytest.mark.parametrize(
    ("model", "given", "rectified", "expected"),
    [
        ("plumb_bob", [0.1, 0, 0, 0, 0], False, ("plumb_bob", [0.1, 0, 0, 0, 0])),
        ("plumb_bob", [0.1, 0, 0, 0, 0], True, ("plumb_bob", [])),
        ("", [], False, ("plumb_bob", [])),
        ("rational_polynomial", [0] * 5, False, ("plumb_bob", [])),
        ("equidistant", [0] * 4, False, ("equidistant", [0] * 4)),
        ("equidistant", [0.1, 0, 0, 0, 0], False, ("equidistant", [0.1, 0, 0, 0])),
    ],
)
def test_distortion_is_passed_on_unless_the_pictures_are_rectified(model, given, rectified, expected):
    options = CameraInfo.read(camera_info(distortion_model=model, d=given), rectified).options(None)
    assert (options["distortion_model"], options["distortion"]) == expected
