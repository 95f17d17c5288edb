import cv2
import numpy as np
import pytest

from streamer.options import Options
from streamer.saliency.activity import ACTIVITY_CHANNELS
from streamer.saliency.model import Saliency
from tests.saliency.scenes import HEIGHT, WIDTH, around, shot, texture, turn_between

UNIFORM = Options(saliency="uniform")
PLACES = np.array([[[0.5, 0.5], [0.8, 0.2], [0.9, 0.9]]])


@pytest.mark.parametrize(("deg_a_frame", "frames"), [(0.1, 40), (0.5, 30), (3, 8), (12, 2)])
def test_a_turning_camera_is_followed_and_is_no_cut(watch, deg_a_frame, frames):
    yaws = deg_a_frame * np.arange(frames + 1)
    maps = watch([shot(yaw, thing_at=(200, 200)) for yaw in yaws], options=UNIFORM)
    total = np.eye(3)
    for found in maps:
        total = total if found.camera is None else found.camera @ total
    measured, true = (cv2.perspectiveTransform(PLACES, move) - PLACES for move in (total, turn_between(0, yaws[-1])))
    assert np.abs(measured - true).max() < 0.06 * np.abs(true).max()
    assert not any(found.cut for found in maps)


@pytest.mark.parametrize("ground", [shot(), np.full((HEIGHT, WIDTH, 3), 90, np.uint8)])
def test_a_moving_thing_is_not_the_camera(watch, ground):
    pictures = [ground.copy() for _ in range(12)]
    for k, picture in enumerate(pictures):
        picture[100:260, 100 + 5 * k : 260 + 5 * k] = texture(5, 160, 160)
    assert all(found.camera is None and not found.cut for found in watch(pictures, options=UNIFORM))


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize("pan_dps", [0, 10])
def test_flow_is_a_things_own_movement(watch, fps, pan_dps):
    times = np.arange(fps // 2 + 1) / fps
    pictures = [shot(pan_dps * t, thing_at=(290 + 60 * t, 200 - 80 * t)) for t in times]
    flow = watch(pictures, fps, options=UNIFORM)[-1].flow * (WIDTH, HEIGHT) * fps
    assert around(flow, 320, 160, 12).mean(axis=(0, 1)) == pytest.approx([60 + 554 * np.radians(pan_dps), -80], rel=0.3)
    assert np.abs(around(flow, 100, 200)).max() < 10


def test_sensor_noise_is_no_movement(watch):
    random = np.random.default_rng(0)
    maps = watch([(shot() + random.normal(0, 4, (HEIGHT, WIDTH, 3))).clip(0, 255).astype(np.uint8) for _ in range(8)])
    assert all(not one.moving and one.flow is None and one.camera is None for one in maps)


def test_a_cut_is_told_once_and_a_change_of_light_is_none(watch):
    pictures = [shot(0), shot(1), shot(2), texture(7), texture(7), texture(7) // 2]
    assert [found.cut for found in watch(pictures, options=UNIFORM)] == [False, False, False, True, False, False]


def shaking(k):
    return np.random.default_rng(k).normal(0, 0.6, 2)


@pytest.mark.parametrize("pose", [lambda k: (0, 0), lambda k: (0.4 * k, 0), shaking], ids=["fixed", "pan", "shake"])
def test_motion_stands_out_at_the_thing_alone(presets, watch, pose):
    watch([shot(*pose(k), thing_at=(400 + 4 * k, 180)) for k in range(20)], saliency=(saliency := Saliency(presets)))
    channels = saliency.channels()
    assert channels.liveliness > 0.8
    motion = channels.activity[..., ACTIVITY_CHANNELS.index("recent_change")]
    assert around(motion, 465, 180, 24).mean() > 5 * motion[:, : motion.shape[1] // 2].mean()


def test_an_onset_draws_gaze_and_then_fades(watch):
    with_thing = shot(thing_at=(160, 250))
    maps = watch([shot()] * 10 + [with_thing] * 200)
    alone = watch([with_thing])[0]
    share = [around(found.density, 160, 250).sum() for found in (maps[9], maps[16], maps[-1], alone)]
    assert share[1] > 2 * share[0]
    assert share[1] > 1.3 * share[2]
    assert share[2] == pytest.approx(share[3], rel=0.1)
    assert (maps[16].moving, maps[-1].moving) == (True, False)
