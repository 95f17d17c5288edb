"""Drawn scenes in which it is plain where anybody would look."""

import cv2
import numpy as np
import pytest

from streamer import Simulator
from streamer.eyes.samples import KINDS
from streamer.research import recordings
from streamer.research.stimulus_files import read_picture
from tests.saliency.scenes import correlation
from tests.scenes import with_target

PPD = 640 / 32
PLAIN = np.full((360, 640, 3), (170, 180, 175), np.uint8)


@pytest.fixture(scope="module")
def photographs(data_dir):
    stimuli = [one for one in recordings.load(data_dir / "osie", "train") if one.held_out][-3:]
    return [cv2.resize(read_picture(one), (640, 360), interpolation=cv2.INTER_AREA) for one in stimuli]


def watch(pictures, fps, **options):
    simulator = Simulator(observers=300, seed=0, width_deg=32, **options)
    return [simulator.see(picture, 1000 * count / fps) for count, picture in enumerate(pictures)]


def near(gazes, places):
    """(frames, observers): whether the eyes are within two degrees."""
    eyes = np.array([gaze.eyes for gaze in gazes])
    return np.linalg.norm(eyes - np.reshape(places, (-1, 1, 2)), axis=2) < 2 * PPD


def circling(fps, speed_dps, seconds=4):
    angle = np.arange(seconds * fps) / fps * speed_dps / 6.5
    return (320, 180) + 6.5 * PPD * np.column_stack([np.cos(angle), np.sin(angle)])


def test_a_lone_thing_is_looked_at():
    picture = cv2.rectangle(PLAIN.copy(), (530, 290), (546, 306), (90, 40, 0), -1)
    assert near(watch([picture] * 11, 10), (538, 298)).any(axis=0).mean() > 0.9


def test_a_bright_button_is_seen_and_a_faint_one_is_not():
    picture = PLAIN.copy()
    cv2.rectangle(picture, (90, 160), (170, 190), (0, 130, 255), -1)
    cv2.rectangle(picture, (470, 160), (550, 190), (174, 184, 179), -1)
    gazes = watch([picture] * 11, 10)
    assert near(gazes, (130, 175)).any(axis=0).mean() > 0.9
    assert near(gazes, (510, 175)).any(axis=0).mean() < 0.3


@pytest.mark.parametrize("odd", [{"colour": (200, 60, 0)}, {"axes": (28, 10)}, {"angle": 100}])
def test_the_odd_one_is_found(odd):
    picture = PLAIN.copy()
    for x, y in np.ndindex(7, 4):
        looks = {"colour": (0, 90, 200), "axes": (14, 5), "angle": 20} | (odd if (x, y) == (5, 1) else {})
        cv2.ellipse(picture, (65 + 85 * x, 52 + 85 * y), looks["axes"], looks["angle"], 0, 360, looks["colour"], -1)
    assert near(watch([picture] * 16, 10), (490, 137)).any(axis=0).mean() > 0.6


@pytest.mark.parametrize(("fps", "speed_dps"), [(5, 5), (15, 10), (30, 15), (60, 10)])
def test_a_lone_moving_thing_is_held(fps, speed_dps):
    path = circling(fps, speed_dps)
    gazes = watch([with_target(PLAIN, x, y, 14) for x, y in path], fps)
    assert near(gazes[fps:], path[fps:]).mean() > 0.75


def test_saccades_lead_a_moving_thing_and_pursuit_is_a_little_slower_than_it():
    gazes = watch([with_target(PLAIN, 60 + 6 * k, 120, 14) for k in range(85)], 30, sample_hz=120, drift_deg=0)[25:]
    landings = np.array([(one["x"], one["y"], one["onset_ms"]) for gaze in gazes for one in gaze.fixations])
    ahead_px = landings[:, 0] - (60 + 0.18 * landings[:, 2])
    on_it = np.hypot(ahead_px, landings[:, 1] - 120) < 3 * PPD
    assert abs(np.median(ahead_px[on_it])) < 0.5 * PPD  # aimed where it was seen, they would trail by 1.5 degrees

    x = np.concatenate([gaze.samples.xy[..., 0] for gaze in gazes], axis=1)
    pursuing = np.concatenate([gaze.samples.kind for gaze in gazes], axis=1) == KINDS.index("pursuit")
    assert pursuing.mean() > 0.6
    assert 0.75 < np.diff(x)[pursuing[:, 1:] & pursuing[:, :-1]].mean() * 120 / 180 < 0.98


def test_the_eyes_go_along_with_a_slow_pan(photographs):
    wide = cv2.resize(photographs[0], (1000, 360))
    gazes = watch([wide[:, 4 * k : 4 * k + 640] for k in range(80)], 30, sample_hz=120, drift_deg=0)[20:]
    pursuing = np.concatenate([gaze.samples.kind for gaze in gazes], axis=1) == KINDS.index("pursuit")
    assert pursuing.mean() > 0.6


def test_a_moving_thing_on_a_photograph_is_held(photographs):
    path = circling(30, 10)
    held = [near(watch([with_target(one, *xy, 14) for xy in path], 30)[30:], path[30:]).mean() for one in photographs]
    assert np.mean(held) > 0.55


def test_most_look_at_a_thing_that_appears_in_the_corner_of_a_photograph(photographs):
    runs = [watch([one] * 40 + [with_target(one, 110, 290, 24)] * 15, 20) for one in photographs]
    assert np.mean([near(gazes[40:], (110, 290)).any(axis=0) for gazes in runs]) > 0.7


@pytest.mark.parametrize("fault", ["exposure", "flicker", "noise", "clock"])
def test_a_poor_camera_leaves_the_map_as_it_is(photographs, fault):
    random, photograph = np.random.default_rng(0), photographs[0]

    def spoilt(count):
        if fault == "clock":
            return cv2.putText(photograph.copy(), f"09:15:{count // 20:02}", (500, 345), 0, 0.7, (255, 255, 255), 2)
        gain = {
            "exposure": 0.7 ** (count // 12 % 3),
            "flicker": 1 + 0.12 * np.cos(np.arange(360) / 14 + 2 * count)[:, None, None],
            "noise": 0.3,
        }[fault]
        return (photograph * gain + random.normal(0, 5 * (fault == "noise"), (360, 640, 1))).clip(0, 255).astype("u1")

    clean = watch([photograph], 20)[0].saliency
    assert np.mean([correlation(clean, gaze.saliency) for gaze in watch(map(spoilt, range(70)), 20)]) > 0.85
