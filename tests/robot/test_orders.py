"""`look_at`, `regions` and objects with a life."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer import InputError, Simulator
from tests.scenes import box, texture, with_target

WORLD = texture(900, 360)
CENTRE = (220, 100, 420, 260)


def scene(t_ms):
    """A disc that moves at about 7 degrees a second."""
    return with_target(WORLD[:, :640], 60 + 0.13 * t_ms, 200)


def table(gazes):
    return pd.DataFrame([fixation for gaze in gazes for fixation in gaze.fixations])


def assert_unbroken(fixations):
    for _, path in fixations.groupby("observer"):
        assert path["index"].tolist() == list(range(len(path)))
        assert ((path.onset_ms - path.saccade_ms).to_numpy()[1:] >= path.onset_ms.to_numpy()[:-1] - 1e-6).all()


@pytest.mark.parametrize("options", [{}, {"fov_deg": 120}, {"eyes": "lemeur2016", "sample_hz": 100}])
def test_an_order_is_obeyed_within_100_ms_held_through_motion_and_a_cut_and_then_ends(options):
    simulator = Simulator(observers=40, seed=1, **options)
    gazes = [simulator.see(scene(t_ms), t_ms) for t_ms in range(0, 1001, 50)]
    gazes.append(simulator.look_at(x=600, y=30, hold_ms=1000))
    for t_ms in range(1050, 3600, 50):
        gazes.append(simulator.see(scene(t_ms) if t_ms < 1500 else 255 - scene(t_ms)[::-1], t_ms))
        if 1100 <= t_ms <= 2050:
            assert gazes[-1].eyes == pytest.approx(np.full((40, 2), (600, 30)))
    assert np.median(np.hypot(*(gazes[-1].eyes - (600, 30)).T)) > 30
    assert_unbroken(table(gazes))
    assert len(table(gazes).query("1000 < onset_ms < 2080")) == 40


def test_an_order_can_be_lifted_and_reaches_observers_who_come_later():
    simulator = Simulator(seed=1)
    simulator.see(scene(0), 0)
    simulator.look_at(x=600, y=30, hold_ms=1e6)
    simulator.change(observers=5)
    assert simulator.look_at(5000, hold_ms=0).eyes == pytest.approx(np.full((5, 2), (600, 30)))
    assert {fixation["observer"] for fixation in simulator.advance(5300).fixations} == set(range(5))


def test_a_quick_run_of_orders_still_lands():
    simulator = Simulator(seed=1)
    gazes = [simulator.see(scene(0), 0)]
    gazes += [simulator.look_at(t_ms, x=100 + t_ms / 2, y=50, hold_ms=100) for t_ms in range(0, 1000, 5)]
    assert gazes[-1].eyes[0] == pytest.approx((597, 50), abs=30)
    assert np.diff(table(gazes).onset_ms).max() <= 100
    assert_unbroken(table(gazes))


def test_an_order_stays_in_the_world_and_turns_the_head_to_what_is_out_of_view():
    simulator = Simulator(fov_deg=60, seed=1, saliency="uniform")
    simulator.see(scene(0), 0, pose={"yaw_deg": 200})
    simulator.look_at(yaw_deg=-90, pitch_deg=10, hold_ms=5000)
    gaze = simulator.advance(100)
    assert (gaze.fixations[-1]["yaw_deg"], gaze.eyes[0, 0]) == pytest.approx((70, 640))
    for t_ms in range(100, 3000, 50):
        yaw, pitch = gaze.head[0]
        gaze = simulator.see(scene(0), t_ms, pose={"yaw_deg": yaw, "pitch_deg": pitch})
    assert gaze.head[0] == pytest.approx((270, 10))
    assert gaze.eyes[0] == pytest.approx((320, 180), abs=0.01)
    assert gaze.eye_rays[0] == pytest.approx((0, 0, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ({"x": 1, "hold_ms": 5}, "x together with y"),
        ({"hold_ms": 5}, "one target"),
        ({"x": 1, "y": 2}, "hold_ms"),
        ({"yaw_deg": 1, "pitch_deg": 2, "hold_ms": 5}, "fov_deg"),
    ],
)
def test_a_wrong_order_is_named_and_takes_no_time(order, cause):
    simulator = Simulator(saliency="uniform")
    simulator.see(scene(0), 0)
    with pytest.raises(InputError, match=cause):
        simulator.look_at(500, **order)
    assert simulator.advance(1).t_ms == 1


def inside(fixations, left, top, right, bottom):
    return fixations.x.between(left, right) & fixations.y.between(top, bottom)


@pytest.mark.parametrize("eyes", ["default", "lemeur2016"])
def test_no_fixation_lands_in_a_ban_from_the_first_one_on_though_a_target_crosses_it(eyes):
    simulator = Simulator(observers=60, seed=1, eyes=eyes, regions=[{"box": CENTRE, "weight": 0}])
    fixations = table(simulator.see(scene(t_ms), t_ms) for t_ms in range(0, 4000, 40))
    assert len(fixations) > 300 and not inside(fixations, *CENTRE).any()
    assert_unbroken(fixations)


def test_a_ban_holds_from_the_moment_it_is_set():
    picture = with_target(WORLD[:, :640], 320, 180)
    simulator = Simulator(observers=300, seed=1)
    before = [simulator.see(picture, 0), simulator.advance(1000)]
    simulator.change(regions=[{"polygon": [(220, 100), (420, 100), (420, 260), (220, 260)], "weight": 0}])
    after = [simulator.advance(1100), simulator.advance(3000)]
    assert inside(table(before), *CENTRE).mean() > 0.5
    assert not inside(table(after), *CENTRE).any()
    flying = [each["observer"] for each in after[1].fixations if each["onset_ms"] - each["saccade_ms"] < 1100]
    assert not inside(pd.DataFrame(after[0].eyes, columns=["x", "y"]).drop(flying), *CENTRE).any()
    assert_unbroken(table(before + after))


def test_regions_in_the_world_stay_there_as_the_camera_turns():
    ban = {"yaw_deg": (170, -175), "pitch_deg": (-90, 90), "weight": 0}
    door = {"yaw_deg": (-170, -160), "pitch_deg": (-90, 90), "label": "door"}
    simulator = Simulator(observers=60, seed=1, fov_deg=60, saliency="uniform", regions=[ban, door])
    fixations = table(simulator.see(scene(0), 40 * n, pose={"yaw_deg": 165 + n / 3}) for n in range(90))
    yaw_deg = 165 + fixations.frame_id / 3 + fixations.yaw_deg
    assert not yaw_deg.between(170, 185).any()
    assert (yaw_deg.between(190, 200) == (fixations.label == "door")).all() and (fixations.label == "door").any()


def test_a_weight_multiplies_the_odds_and_1_only_labels():
    def viewed(**region):
        simulator = Simulator(observers=200, seed=1, regions=[{"box": (0, 0, 320, 360), **region}] if region else [])
        gazes = simulator.see(WORLD[:, :640], 0), simulator.advance(5000)
        return table(gazes), gazes[0].saliency[:, : gazes[0].saliency.shape[1] // 2].sum()

    def odds(share):
        return share / (1 - share)

    (plain, plain_share) = viewed()
    (labelled, _) = viewed(label="left")
    (weighed, share) = viewed(weight=3)
    assert labelled.x.equals(plain.x) and ((labelled.label == "left") == (labelled.x < 320)).all()
    assert odds(share) / odds(plain_share) == pytest.approx(3, rel=0.01)
    assert 2 < odds((weighed.x < 320).mean()) / odds((plain.x < 320).mean()) < 6


pixels = st.one_of(st.floats(-50, 700), st.sampled_from([-1e6, 1e6]))
weights = st.sampled_from([0, 1e-30, 1, 1000])
shapes = st.one_of(
    st.fixed_dictionaries({"weight": weights, "polygon": st.lists(st.tuples(pixels, pixels), min_size=3, max_size=5)}),
    st.fixed_dictionaries({"weight": weights, "box": st.sampled_from([(-1e6, -1e6, 1e6, 1e6), (0, 0, 636, 360)])}),
    st.fixed_dictionaries({"weight": weights, "yaw_deg": st.just((10, 9.9)), "pitch_deg": st.just((-90, 90))}),
)


@given(st.lists(shapes, max_size=4))
@pytest.mark.filterwarnings("error")
def test_any_regions_leave_a_map_and_eyes_in_the_frame(regions):
    simulator = Simulator(observers=3, seed=1, saliency="uniform", regions=regions)
    assert simulator.see(scene(0), 0).saliency.sum() == pytest.approx(1, abs=1e-4)
    assert inside(table([simulator.advance(2000)]), 0, 0, 640, 360).all()


def time_on_a_dull_moving_thing(every, **life):
    simulator = Simulator(observers=30, seed=1)
    near = []
    for count in range(90):
        x = 80 + 4 * count
        picture = with_target(WORLD[:, :640], 320, 280)
        picture[60:120, x - 30 : x + 30] = WORLD[:60, 700:760]
        objects = [box(x, 90, radius=30) | life] if count % every == 0 else []
        eyes = simulator.see(picture, count * 1000 / 30, objects=objects).eyes
        near.append(np.hypot(*(eyes - (x, 90)).T) < 45)
    return np.mean(near[30:])


def test_an_object_with_a_life_holds_the_eyes_between_detections():
    assert time_on_a_dull_moving_thing(every=5, life_ms=300) > time_on_a_dull_moving_thing(every=1) - 0.03 > 0.85


def test_an_object_moves_with_the_picture_until_its_life_ends():
    simulator = Simulator(saliency="uniform")
    peaks = []
    for count in range(14):
        objects = [] if count else [box(300, 100) | {"life_ms": 500}]
        saliency = simulator.see(WORLD[:, 6 * count :][:, :640], 40 * count, objects=objects).saliency
        peaks.append((saliency.max() * saliency.size, saliency.max(axis=0).argmax() * 640 / saliency.shape[1]))
    assert peaks[12][0] > 50 and peaks[12][1] == pytest.approx(300 - 72, abs=12)
    assert peaks[13][0] < 2
