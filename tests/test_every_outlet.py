"""One target, off centre in a frame that is not square, is found at its place through every way out."""

import base64
import time
from uuid import uuid4

import cv2
import numpy as np
import pytest

from tests.clients.ros.bridge import Rosbridge
from tests.outlets import Mosquitto, OpenGazeClient, first, free_port, lsl_inlet
from tests.saliency.test_own_model import RED, model_file
from tests.serving import PATIENCE_S, receive, serving, until, watcher

WIDTH = 640
HEIGHT = 360
FOCAL_PX = 1000
TARGET = (480, 100)  # swapped, flipped or scaled by the wrong side, it would be 100 pixels off or more


def picture():
    pixels = cv2.circle(np.zeros((HEIGHT, WIDTH, 3), np.uint8), TARGET, 24, (0, 0, 255), -1)
    return cv2.imencode(".png", pixels)[1].tobytes()


def test_the_target_is_at_its_place_through_every_outlet(require_program, tmp_path):
    info = {"width": WIDTH, "height": HEIGHT, "k": [FOCAL_PX, 0, WIDTH / 2, 0, FOCAL_PX, HEIGHT / 2, 0, 0, 1]}
    opengaze_port = free_port()
    lsl_name = uuid4().hex
    with (
        Mosquitto(require_program, tmp_path).running() as broker,
        serving(
            mqtt={"url": broker.url},
            opengaze={"port": opengaze_port},
            lsl={"enabled": True, "name": lsl_name},
            presets={"red": model_file(tmp_path, "1, 3, 90, 160", RED)},  # so that nothing but the target is salient
        ) as server,
        Rosbridge().running() as bridge,
        watcher(server, "scene") as watching,
        broker.subscribed("gaze/scene/fixation") as published,
        OpenGazeClient(opengaze_port) as opengaze,
        lsl_inlet(lsl_name) as inlet,
    ):
        broker.await_status("online")
        opengaze.enable("POG_FIX", "POG_BEST", "DATA")

        def has_looked_enough():
            bridge.publish("/camera/camera_info", info)
            bridge.publish("/camera/image_raw/compressed", {"data": base64.b64encode(picture()).decode()})
            time.sleep(0.1)  # the camera's pace
            return bridge.targets.qsize() >= 16

        with bridge.client("--url", f"{server.url}/v1/streams/scene?seed=1&saliency=red"):
            until(has_looked_enough)

        fixations = []
        records = []
        rows = []
        while len(fixations) < 15:
            fixations += receive(watching, "gaze")["fixations"]
        while len(records) < 120:
            record = opengaze.record()
            if record["FPOGV"]:
                records.append(record)
        while len(rows) < 240:
            row, _ = inlet.pull_sample(PATIENCE_S)
            if row[4]:  # the channel `confidence`
                rows.append(row)
        points = [first(bridge.targets)["point"] for _ in range(15)]
        places = {
            "websocket": [(each["x"], each["y"]) for each in fixations],
            "MQTT": [(each["x"], each["y"]) for each in (first(published) for _ in range(15))],
            "ROS": [(WIDTH / 2 + FOCAL_PX * p["x"] / p["z"], HEIGHT / 2 + FOCAL_PX * p["y"] / p["z"]) for p in points],
            "Open Gaze BPOG": [(each["BPOGX"] * WIDTH, each["BPOGY"] * HEIGHT) for each in records],
            "Open Gaze FPOG": [(each["FPOGX"] * WIDTH, each["FPOGY"] * HEIGHT) for each in records],
            "LSL": [row[:2] for row in rows],
        }
    found = {outlet: tuple(np.median(each, axis=0)) for outlet, each in places.items()}
    assert found == dict.fromkeys(places, pytest.approx(TARGET, abs=30))
