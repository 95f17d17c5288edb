import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.categories import BUILT_IN
from streamer.eyes.biases import polar_bins
from streamer.eyes.choice import Chooser
from streamer.eyes.history import History
from streamer.eyes.terms import TRAITS
from streamer.eyes.view import View
from streamer.geometry.planes import grid_cell
from streamer.models import built_in_category
from streamer.options import Options
from streamer.saliency.saliency_map import SaliencyMap

SIZE_DEG = np.float32([32, 24])


def view_of(density, size_deg=SIZE_DEG, moving=False):
    return View(SaliencyMap(density, None, "natural", moving=moving), np.float32(size_deg))


FLAT = view_of(np.full((72, 96), 1 / (72 * 96), np.float32))


def blobs(*places):
    y, x = (np.indices((72, 96)) + 0.5) / [[[72]], [[96]]]
    density = 0.003 + sum(k * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 0.003) for k, (a, b) in enumerate(places, 1))
    return view_of((density / density.sum()).astype(np.float32))


def chooser(tag="natural", **options):
    return Chooser(built_in_category(tag), Options(**options), np.zeros((len(TRAITS), 1)))


def after(path, copies=1):
    return History.along(np.array(path), np.full(len(path), 200.0))[np.full(copies, len(path) - 1)]


def targets(chooser, path, view, count=20_000):
    draws = np.random.default_rng(0).random((count, 3 + chooser.contenders))
    return chooser.target(after(path, count), view, draws, captured=np.zeros(count, bool))


@pytest.mark.parametrize("eyes", ["default", "lemeur2016"])
def test_the_candidates_draw_from_the_stated_density(eyes):
    model, view, path = (
        chooser(eyes=eyes),
        blobs((0.2, 0.3), (0.7, 0.6), (0.8, 0.2)),
        [(0.5, 0.5), (0.2, 0.3), (0.6, 0.6)],
    )
    stated = model.density(after(path), view).reshape(6, 12, 8, 12).sum(axis=(1, 3))
    drawn = np.zeros((6, 8))
    np.add.at(drawn.ravel(), grid_cell(drawn, *targets(model, path, view).T), 1 / 20_000)
    assert stated.sum() == pytest.approx(1)
    assert np.abs(drawn - stated).sum() / 2 < 0.06


@pytest.mark.parametrize("tag", BUILT_IN)
def test_biases_alone_give_the_papers_table_back(tag):
    wide = view_of(FLAT.map.density, (60, 60))
    model = chooser(tag, eyes="lemeur2016", inhibition_fixations=0)
    amplitude, direction = polar_bins(*((targets(model, [(0.5, 0.5)], wide) - 0.5) * 60).T)
    drawn = np.histogram2d(amplitude, direction, (10, 8), [(0, 80), (0, 360)])[0] / len(amplitude)
    table = model.category.biases[4].reshape(10, 8, 8, 45).sum(axis=(1, 3))
    assert np.abs(drawn - table).sum() / 2 < 0.12


def test_inhibition_keeps_the_papers_eyes_off_a_recent_place_and_then_wears_off():
    def chance_of_return(fixations_ago):
        path = [(0.3, 0.5)] + [(0.6, 0.5)] * fixations_ago
        return chooser(eyes="lemeur2016").density(after(path), FLAT)[33:39, 26:32].sum()

    assert chance_of_return(1) < 0.3 * chance_of_return(8)
    assert chance_of_return(8) == pytest.approx(chance_of_return(12))


def test_more_candidates_favour_the_most_salient_place():
    view = blobs((0.3, 0.5), (0.7, 0.5))
    right = [np.mean(targets(chooser(eyes="lemeur2016", candidates=n), [(0.5, 0.5)], view)[:, 0] > 0.5) for n in (1, 5)]
    assert right[1] > right[0] + 0.1


def test_with_one_grid_cell_a_corner_has_no_table_of_its_own():
    def mean_step(grid):
        wide = view_of(FLAT.map.density, (150, 150))
        return (targets(chooser(eyes="lemeur2016", grid=grid), [(0.2, 0.2)], wide).mean(axis=0) - 0.2) * 150

    assert np.abs(mean_step(1)).max() < 0.5
    assert mean_step(3).min() > 1.2


def test_default_eyes_return_to_the_last_place_but_avoid_a_ring_around_it():
    density = chooser().density(after([(0.5, 0.2), (0.3, 0.5), (0.5, 0.5)]), FLAT)
    assert density[35:37, 28:30].mean() > 1.3 * density[[30, 31, 40, 41], 28:30].mean()


def test_default_eyes_look_at_faces_first_and_text_later():
    weights = built_in_category("natural").still
    preference = weights["face_by_stage"] - weights["text_by_stage"]
    assert preference[0] > preference[4]


@given(
    st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=20),
    st.floats(1, 360),
    st.floats(0.01, 100),
    st.sampled_from(["default", "lemeur2016"]),
)
def test_targets_lie_on_the_frame_whatever_its_shape(path, width_deg, aspect, eyes):
    view = view_of(blobs((0.9, 0.9)).map.density, (width_deg, width_deg * aspect), moving=True)
    places = targets(chooser(eyes=eyes), path, view, 50)
    assert ((places >= 0) & (places <= 1)).all()


def test_a_captured_saccade_is_not_held_back_by_distance():
    view = blobs((0.92, 0.9))
    history = after([(0.5, 0.5), (0.1, 0.1)], 2000)
    draws = np.random.default_rng(0).random((2000, 4))
    chosen, captured = (chooser().target(history, view, draws, np.full(2000, flag)) for flag in (False, True))
    strays = [np.mean(np.hypot(*(places - (0.92, 0.9)).T) > 0.15) for places in (chosen, captured)]
    assert strays[1] < 0.5 * strays[0]
