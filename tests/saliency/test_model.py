import math
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from itertools import islice, pairwise

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.errors import InputError
from streamer.frames.frame import Frame
from streamer.frames.sources import SCENE_CLIP, open_source
from streamer.options import Options
from streamer.research import recordings
from streamer.research.replay import stimulus_frames
from streamer.saliency import passes
from streamer.saliency.content_models import CONTENT_CHANNELS
from streamer.saliency.model import Saliency
from streamer.saliency.presets import Presets
from tests.saliency.scenes import around, correlation, shot, texture, turn_between
from tests.scenes import with_target


@pytest.fixture(scope="module")
def scene():
    with open_source(SCENE_CLIP) as source:
        return [image for _, image in islice(source, 61)]


@pytest.fixture
def looks(monkeypatch):
    """The frames that the network is given: it alone reads colour."""
    seen, bgr = [], Frame.bgr
    monkeypatch.setattr(Frame, "bgr", lambda frame, size: seen.append(frame) or bgr(frame, size))
    return seen


class Swamped(Executor):
    """Takes work up, and finishes it only when told to."""

    def __init__(self):
        self.taken = []

    def submit(self, work):
        future = Future()
        future.set_running_or_notify_cancel()
        self.taken.append((future, work))
        return future

    def finish(self):
        while self.taken:
            future, work = self.taken.pop()
            future.set_result(work())


def content(saliency, name):
    return np.log(saliency.channels().content[CONTENT_CHANNELS.index(name)])


def drifting(count, fps=30):
    return [shot(thing_at=(150 + 120 * k / fps, 180)) for k in range(count)]


def test_an_executor_changes_nothing_and_every_frame_has_its_own_map(presets, watch):
    pictures = drifting(30)
    with ThreadPoolExecutor(2) as executor:
        threaded = [one.density.tobytes() for one in watch(pictures, saliency=Saliency(presets, executor))]
    assert threaded == [one.density.tobytes() for one in watch(pictures)]
    assert len(set(threaded)) == len(pictures)


def test_a_stream_may_run_on_its_own_executors_only_thread(presets, watch):
    with ThreadPoolExecutor(1) as executor:
        assert len(executor.submit(watch, drifting(20), saliency=Saliency(presets, executor)).result(60)) == 20


def test_ten_and_sixty_frames_a_second_agree(watch, looks):
    slow, slow_looks = watch(drifting(21, 10), 10)[-1], len(looks)
    fast = watch(drifting(121, 60), 60)[-1]
    assert correlation(slow.density, fast.density) > 0.9
    assert slow_looks == pytest.approx(7, abs=1)
    assert len(looks) - slow_looks == pytest.approx(7, abs=1)


def test_the_map_is_steady(watch, scene):
    maps = watch(scene)[6:]  # by then the paper plane has come into view, which is meant to be sudden
    pairs = [(before, after) for before, after in pairwise(maps) if not after.cut]
    likeness = [correlation(before.density, after.density) for before, after in pairs]
    assert np.median(likeness) > 0.98
    assert min(likeness) > 0.9  # while the plane takes the gaze over from the portrait


def test_an_unchanged_picture_is_looked_at_once(watch, looks):
    maps = watch([shot()] * 40)
    assert len(looks) == 1
    assert all(found is maps[0] for found in maps)


def test_the_last_change_is_looked_at_though_the_picture_then_stands_still(watch):
    pictures = drifting(3)
    assert correlation(watch(pictures + pictures[-1:] * 200)[-1].density, watch(pictures[-1:])[0].density) > 0.999


@pytest.mark.parametrize(
    ("second", "fps"),
    [(texture(3), 1000), (shot(thing_at=(99, 99)), 1), (shot()[:, :300], 30)],
    ids=["unrelated", "much later", "another shape"],
)
def test_a_new_picture_gets_its_own_map_at_once(watch, second, fps):
    assert np.array_equal(watch([shot(), second], fps)[1].density, watch([second])[0].density)


@pytest.mark.parametrize("told", [False, True])
def test_the_map_is_carried_with_the_camera_between_looks(presets, told):
    saliency, turn = Saliency(presets), turn_between(0, 6)
    saliency.see(Frame.of(shot()), 0, Options())
    before = content(saliency, "photograph_gaze")
    found = saliency.see(Frame.of(shot(6)), 33, Options(), camera=turn if told else None)
    after = content(saliency, "photograph_gaze")
    shift = round(before.shape[1] * 554 * np.radians(6) / 640)
    middle = np.arange(before.shape[1] // 3, 2 * before.shape[1] // 3)
    assert correlation(before[:, middle + shift], after[:, middle]) > 0.97
    assert (found.camera is turn) == told


def test_the_map_stays_on_a_subject_that_the_camera_follows(presets):
    saliency, places = Saliency(presets), []
    for k in range(11):
        picture = with_target(cv2.addWeighted(shot(k), 0.4, shot(k), 0, 70), 320, 180, radius=40)
        saliency.see(Frame.of(picture), 33 * k, Options())
        gaze = content(saliency, "photograph_gaze")
        places.append(640 * gaze.max(axis=0).argmax() / gaze.shape[1])
    assert places == pytest.approx([320] * 11, abs=30)


def test_a_narrow_frame_gets_a_broader_map(watch):
    picture = with_target(cv2.addWeighted(shot(), 0.4, shot(), 0, 70), 320, 180)
    narrow, usual = (watch([picture], options=Options(width_deg=deg))[0].density for deg in (8, 32))
    assert narrow.max() < 0.5 * usual.max()
    assert around(narrow, 320, 180).mean() > 2 * narrow.mean()


def test_a_live_stream_goes_on_without_a_network_that_is_stuck_even_at_a_cut(presets, watch, looks):
    saliency = Saliency(presets, executor := Swamped(), live=True)
    maps = watch([*drifting(45), texture(3)], saliency=saliency)
    assert looks == []
    assert len(executor.taken) == 2  # no queue builds up
    assert maps[-1].cut
    assert maps[-1].density.sum() == pytest.approx(1)
    assert around(maps[-2].density, 326, 180).sum() > 0.3  # motion alone finds the thing


def test_a_live_still_that_was_not_waited_for_gets_its_map_without_another_frame(presets, watch):
    saliency = Saliency(presets, executor := Swamped(), live=True)
    (early,) = watch([shot()], saliency=saliency)
    assert early.attributes is None
    assert saliency.refresh(saliency.next_refresh_ms) is None
    executor.finish()
    assert np.array_equal(saliency.refresh(saliency.next_refresh_ms).density, watch([shot()])[0].density)
    assert saliency.next_refresh_ms == math.inf


def test_a_newer_frame_ends_the_wait_for_a_stills_map(presets, watch, monkeypatch):
    monkeypatch.setattr(passes, "STILL_WAIT_S", 3600)
    saliency = Saliency(presets, Swamped(), live=True)
    with ThreadPoolExecutor(1) as thread:
        seeing = thread.submit(watch, [shot()], saliency=saliency)
        while not wait([seeing], 0.02).done:
            saliency.stop_waiting()
    assert seeing.result()[0].attributes is None


def test_a_live_video_that_stops_becomes_a_still(presets, watch):
    saliency, pictures = Saliency(presets, executor := Swamped(), live=True), drifting(10)
    latest = watch(pictures, saliency=saliency)[-1]
    while saliency.next_refresh_ms < 60_000:
        executor.finish()
        latest = saliency.refresh(saliency.next_refresh_ms) or latest
    assert np.array_equal(latest.density, watch(pictures[-1:])[0].density)


def test_uniform_is_flat_and_needs_no_network(watch, looks):
    found = watch(drifting(10), options=Options(saliency="uniform", category="auto"))[-1]
    assert np.ptp(found.density) == 0
    assert (looks, found.category, found.labels([[0.5, 0.5]])) == ([], "natural", [None])


@pytest.mark.parametrize(
    "changes", [{"category": "webpage"}, {"saliency": "xu2014"}, {"saliency": "uniform"}, {"weights": {"face": 0.1}}]
)
def test_options_take_effect_without_a_new_frame(presets, watch, scene, changes):
    saliency, options = Saliency(presets), Options(**changes)
    (before,) = watch(scene[:1], saliency=saliency)
    after = saliency.reweigh(options)
    assert np.array_equal(after.density, watch(scene[:1], options=options)[0].density)
    assert not np.array_equal(after.density, before.density)
    assert np.array_equal(saliency.reweigh(Options()).density, before.density)


def test_a_users_category_takes_the_readout_that_it_is_like(watch, scene):
    saliency = Saliency(Presets(like={"menus": "webpage"}))
    (own,) = watch(scene[:1], saliency=saliency, options=Options(category="menus"))
    assert own.category == "menus"
    assert np.array_equal(own.density, watch(scene[:1], options=Options(category="webpage"))[0].density)


def test_auto_follows_the_scene(data_dir, watch):
    page, photograph = (recordings.load(data_dir / name, "train")[0].path.read_bytes() for name in ("fiwi", "osie"))
    maps = watch([page, page, photograph], options=Options(category="auto"))
    assert [found.category for found in maps] == ["webpage", "webpage", "natural"]


def test_the_speaking_face_gets_most_gaze(data_dir, presets):
    stimulus = next(one for one in recordings.load(data_dir / "find", "train") if one.name == "find_025")
    faces = pd.read_csv(data_dir / "find" / "faces.csv.gz").query("stimulus == @stimulus.name").set_index("frame")
    saliency, options, hits = Saliency(presets), Options(category="conversation"), []
    for k, (t_ms, image) in enumerate(stimulus_frames(stimulus)):
        density = saliency.see(Frame.of(image), t_ms, options).density
        if k % 25 == 24 and faces.loc[k].speaking.sum() == 1:
            shares = [
                around(density, (f.x0 + f.x1) / 2, (f.y0 + f.y1) / 2, 25).sum() for f in faces.loc[k].itertuples()
            ]
            hits.append(faces.loc[k].speaking.iloc[np.argmax(shares)])
    assert np.mean(hits) > 0.6  # of three faces


def test_an_unknown_preset_is_refused(presets):
    with pytest.raises(InputError, match="default, xu2014, uniform"):
        presets["itti"]


@given(
    st.lists(
        st.tuples(
            st.sampled_from([(1, 1), (3000, 2), (9, 700), (64, 48), (64, 48), (64, 48)]),
            st.sampled_from([0, 1, 2, "black", "white"]),
            st.sampled_from([0, 0.001, 33, 170, 5000]),
            st.sampled_from(["default", "default", "uniform", "xu2014"]),
            st.sampled_from([None, None, 1, 80, 179]),
        ),
        max_size=6,
    )
)
@pytest.mark.filterwarnings("error")
def test_any_run_of_frames_gives_distributions(presets, steps):
    saliency, t_ms = Saliency(presets), 1.7e12
    for size, content, elapsed_ms, preset, yaw_deg in steps:
        flat = isinstance(content, str)
        picture = np.full((9, 9, 3), 255 * (content == "white"), np.uint8) if flat else shot(content)
        t_ms += elapsed_ms
        camera = yaw_deg and turn_between(0, yaw_deg)
        found = saliency.see(Frame.of(cv2.resize(picture, size)), t_ms, Options(saliency=preset), (), camera)
        assert found.density.dtype == np.float32
        assert found.density.min() > 0
        assert found.density.sum() == pytest.approx(1, abs=1e-4)
        assert found.flow is None or np.isfinite(found.flow).all()
        assert len(found.labels([[0, 0], [1, 1], [-3, 7]])) == 3
