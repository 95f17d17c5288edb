"""Head targets, as a client gets them. The servos are perfect, and a detector's object says where to look."""

import math

import numpy as np
import pytest

from streamer import Simulator
from tests.scenes import box, texture

PICTURE = texture(320, 180)
STEP_MS = 40


def heads(simulator, frames, pose_of=lambda yaw: yaw, yaw=0.0, x=300, start=0):
    found = []
    for count in range(start, start + frames):
        gaze = simulator.see(PICTURE, count * STEP_MS, pose={"yaw_deg": pose_of(yaw)}, objects=[box(x, 90, 8)])
        found.append(gaze.head[0])
        yaw = gaze.head[0, 0]
    return np.array(found)


def robot(**options):
    return Simulator(fov_deg=60, saliency="uniform", seed=1, **options)


@pytest.mark.parametrize("heading", [0, 120, 180, -170, 350])
def test_a_steady_heading_gives_a_target_near_it(heading):
    assert heads(robot(), 80, lambda _: heading, x=160)[:, 0] == pytest.approx(heading, abs=3)


@pytest.mark.parametrize(("dead_zone_deg", "turns"), [(14, False), (5, True)])
def test_the_head_stays_put_while_the_eyes_are_inside_its_dead_zone(dead_zone_deg, turns):
    ten_degrees_right_px = 160 + 160 * math.tan(math.radians(10)) / math.tan(math.radians(30))
    path = heads(robot(head_dead_zone_deg=dead_zone_deg), 150, pose_of=lambda _: 0, x=ten_degrees_right_px)
    if turns:
        assert path[-1] == pytest.approx((10, 0), abs=2)
    else:
        assert not path.any()


def test_a_free_neck_goes_through_180_degrees_and_is_spelt_as_the_poses_are():
    yaw = heads(robot(head_yaw_limit_deg=180), 400, lambda yaw: (yaw + 180) % 360 - 180, yaw=150)[:, 0]
    steps = (np.diff(yaw) + 180) % 360 - 180
    assert steps.sum() > 200 and steps.min() > -1 and np.abs(yaw).max() < 185
    assert np.abs(np.diff(steps)).max() <= 250 * (STEP_MS / 1000) ** 2


@pytest.mark.parametrize(
    ("first", "options", "limit"),
    [(0, {}, 40), (30, {}, 40), (120, {}, 160), (30, {"head_rest_deg": (50, 0)}, 90)],
)
def test_the_range_is_about_the_body_and_safe_for_joint_angles(first, options, limit):
    yaw = heads(robot(head_yaw_limit_deg=40, head_dead_zone_deg=3, **options), 200, yaw=first)[:, 0]
    assert limit - 3 <= yaw[-1] <= yaw.max() <= limit + 1e-5


def test_the_range_goes_along_when_the_body_turns():
    simulator = robot()
    for count in range(150):
        gaze = simulator.see(PICTURE, count * STEP_MS, pose={"yaw_deg": min(2 * count, 170)})
    assert gaze.head[0, 0] > 150


def test_the_first_pose_may_come_late():
    simulator = robot()
    simulator.see(PICTURE, 0)
    assert heads(simulator, 20, lambda _: 120, x=160, start=1)[:, 0] == pytest.approx(120, abs=3)


def test_when_frames_stop_the_head_comes_to_rest_and_says_so():
    simulator = robot(head_speed_dps=5)
    path = list(heads(simulator, 50))
    last_frame_ms = 49 * STEP_MS
    while (t_ms := simulator.next_head_ms) < math.inf:
        gaze = simulator.advance(t_ms)
        assert gaze.stale == (t_ms >= last_frame_ms + 1000) and t_ms < last_frame_ms + 1200
        path.append(gaze.head[0])
    assert gaze.stale and 0 < np.diff(path, axis=0)[50:70, 0].min() <= np.abs(np.diff(path, axis=0)).max() <= 0.2001
    assert simulator.advance(20_000).head[0] == pytest.approx(gaze.head[0])
    assert not simulator.see(PICTURE, 20_000).stale


def test_a_stream_without_a_lens_has_no_head():
    simulator = Simulator(saliency="uniform", conversation="idle")
    gaze = simulator.see(PICTURE, 0)
    assert (gaze.head, gaze.eye_rays, simulator.advance(5000).stale) == (None, None, False)
    assert simulator.next_head_ms == math.inf
