import numpy as np
import pytest

from streamer import InputError, Models, Simulator
from streamer.categories import BUILT_IN
from streamer.eyes.category import Category
from streamer.models import ASSETS, built_in_category


@pytest.mark.parametrize("tag", BUILT_IN)
def test_each_category_has_nine_distributions_that_lead_back_to_the_centre(tag):
    biases = built_in_category(tag).biases
    assert biases.shape == (9, 80, 360)
    assert biases.sum(axis=(1, 2)) == pytest.approx(np.ones(9), abs=1e-4)
    rightward = (biases * np.arange(80)[:, None] * np.cos(np.radians(np.arange(360)))).sum(axis=(1, 2)).reshape(3, 3)
    upward = (biases * np.arange(80)[:, None] * np.sin(np.radians(np.arange(360)))).sum(axis=(1, 2)).reshape(3, 3)
    assert (rightward[:, 0] > 0).all() and (rightward[:, 2] < 0).all()
    assert (upward[0] < 0).all() and (upward[2] > 0).all()


def test_a_saved_category_runs_under_the_users_tag_as_the_original_does(tmp_path):
    built_in_category("webpage").save(tmp_path / "mine")
    models = Models(categories={" Dashboards": tmp_path / "mine"})
    picture = np.random.default_rng(0).integers(0, 255, (90, 160, 3), np.uint8)
    runs = []
    for tag in ("dashboards", "webpage"):
        simulator = Simulator(models=models, category=tag, seed=1)
        assert simulator.see(picture, 0).category == tag
        runs.append(simulator.advance(3000).fixations)
    assert runs[0] == runs[1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3}, "version 3"),
        ({"still.saccade": np.zeros(3)}, "saccade is damaged"),
        ({"flight": np.array([np.nan, 1])}, "flight is damaged"),
        ({"like": "moon"}, "moon"),
        ({"like": np.array([{}], object)}, "pickle"),
        ({"padding": np.zeros(5_000_000)}, "too large"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, change, cause):
    np.savez_compressed(tmp_path / "bad.npz", **dict(np.load(ASSETS / "natural.npz")) | change)
    with pytest.raises(InputError, match=cause):
        Category.load(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    "content", [None, b"", b"x,y\n1,2\n", (ASSETS / "natural.npz").read_bytes()[:5000]], ids=range(4)
)
def test_a_file_that_is_no_category_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "mine.npz").write_bytes(content)
    with pytest.raises(InputError, match=r"mine\.npz"):
        Category.load(tmp_path / "mine.npz")
