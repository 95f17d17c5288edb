"""What belongs to the world and what to the camera, when the camera turns."""

import cv2
import numpy as np
import pytest

from streamer import Simulator
from tests.scenes import box, texture, with_target

WALL = with_target(texture(1600, 900), 900, 420)
FOCAL_PX = 160 / np.tan(np.radians(30))


def photograph(yaw_deg):
    """Through a lens of 60 degrees."""
    camera = np.array([[FOCAL_PX, 0, 160], [0, FOCAL_PX, 120], [0, 0, 1]])
    wall = np.array([[400, 0, 800], [0, 400, 450], [0, 0, 1]])
    turn = cv2.Rodrigues(np.radians([0.0, -yaw_deg, 0.0]))[0]
    return cv2.warpPerspective(WALL, camera @ turn @ np.linalg.inv(wall), (320, 240))


def test_a_lens_leaves_the_map_as_it_is():
    plain, with_lens = (Simulator(width_deg=60, **lens).see(photograph(0), 0) for lens in ({}, {"fov_deg": 60}))
    assert np.array_equal(plain.saliency, with_lens.saliency)


def test_the_pull_is_to_the_bodys_direction_and_not_to_the_frames_middle():
    def mean_x(yaw_deg):
        simulator = Simulator(fov_deg=60, head_rest_deg=(100, 0))
        saliency = simulator.see(texture(320, 240), 0, pose={"yaw_deg": yaw_deg}).saliency
        return saliency.sum(axis=0) @ np.linspace(0, 1, saliency.shape[1])

    assert mean_x(115) + 0.03 < mean_x(100) < mean_x(85) - 0.03


@pytest.mark.parametrize("posed", [True, False])
def test_a_burnt_in_clock_is_ignored_once_the_camera_has_turned(posed):
    simulator = Simulator(fov_deg=60, seed=1)
    shares = []
    for count in range(70):
        yaw_deg = np.clip(count - 20, 0, 14)
        picture = cv2.putText(photograph(yaw_deg), f"12:00:{count // 25:02}", (30, 60), 0, 0.7, (255, 255, 255), 2)
        saliency = simulator.see(picture, 40 * count, pose={"yaw_deg": yaw_deg} if posed else None).saliency
        saliency = cv2.resize(saliency, (320, 240)) * saliency.size / (320 * 240)
        shares.append((saliency[35:70, 25:135].sum(), saliency[70:130, 130:190].sum()))
    assert shares[19][0] > 0.1
    assert shares[-1][0] < 0.01 and shares[-1][1] > 0.2


@pytest.mark.parametrize("has_left", [False, True])
def test_a_person_out_of_view_is_looked_for_again_and_forgotten_if_gone(has_left):
    simulator = Simulator(fov_deg=60, saliency="uniform", seed=1)
    yaw_deg = 0.0
    path = []
    for t_ms in range(0, 30_000, 100):
        # A face at -20 degrees, and a thing at 45 that the head is sent to and that holds it there.
        things = [(45, {"weight": 1000})]
        if t_ms < 3000 or not has_left:
            things.append((-20, {"weight": 1, "attributes": ["face"]}))
        in_view = [(np.radians(yaw - yaw_deg), notes) for yaw, notes in things if abs(yaw - yaw_deg) < 28]
        objects = [box(160 + FOCAL_PX * np.tan(angle), 120, 10) | notes for angle, notes in in_view]
        yaw_deg = simulator.see(photograph(yaw_deg), t_ms, pose={"yaw_deg": yaw_deg}, objects=objects).head[0, 0]
        if t_ms in (1000, 11_000):
            simulator.look_at(yaw_deg=45, pitch_deg=0, hold_ms=2000)
        path.append(yaw_deg)
    assert path[30] > 40 and min(path[30:110]) < -10
    assert (min(path[140:]) > 20) == has_left
