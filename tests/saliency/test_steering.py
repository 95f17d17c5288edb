import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.geometry.planes import resized
from streamer.options import ClientObject, Options
from streamer.research import recordings
from streamer.research.stimulus_files import read_masks
from streamer.saliency.model import Saliency
from streamer.saliency.saliency_map import ATTRIBUTES, SaliencyMap
from streamer.saliency.steering import attribute_gain
from tests.saliency.scenes import around, shot

CORNER = (20, 20, 100, 100)


def odds(share):
    return share / (1 - share)


@pytest.mark.parametrize(("name", "weight"), [("text", 3), ("face", 0.5)])
def test_a_weight_multiplies_the_odds_of_its_attribute(data_dir, watch, name, weight):
    ratios = []
    for stimulus in [one for one in recordings.load(data_dir / "osie", "train") if one.held_out][:40]:
        mask = read_masks(stimulus)[ATTRIBUTES.index(name)].astype(np.float32)
        if mask.mean() > 0.01:
            maps = [watch([stimulus.path.read_bytes()], options=Options(weights={name: w}))[0] for w in (1, weight)]
            plain, steered = ((one.density * resized(mask, one.density.shape[::-1])).sum() for one in maps)
            ratios.append(odds(steered) / odds(plain))
    # By people's masks it falls short: the network misses some things, and gaze beside a thing gains too.
    assert 0.5 < np.log(np.median(ratios)) / np.log(weight) < 1.1


def test_a_weight_applies_in_full_where_its_attribute_is_seen():
    attributes = np.zeros((1, 3, 12), np.float32)
    attributes[0, 0, :2] = 0.9
    attributes[0, 1, 0] = 0.9
    assert attribute_gain(attributes, {"text": 3, "face": 0.5}, (3, 1))[0] == pytest.approx([1.5, 3, 1])


@pytest.mark.parametrize("preset", ["default", "uniform"])
def test_a_clients_object_draws_gaze_by_its_weight(watch, preset):
    def share(weight, **options):
        thing = ClientObject(box=CORNER, weight=weight, attributes=["taste"])
        found = watch([shot()], options=Options(saliency=preset, **options), objects=[thing])[0]
        return around(found.density, 60, 60, 47).sum()

    assert 0.15 < share(1) < 0.35
    assert odds(share(3)) / odds(share(1)) == pytest.approx(3, rel=0.1)
    assert share(1, weights={"taste": 3}) == pytest.approx(share(3), rel=0.1)


def test_weight_zero_suppresses_a_place(watch):
    (found,) = watch([shot()], objects=[ClientObject(polygon=[(0, 0), (320, 0), (320, 360), (0, 360)], weight=0)])
    assert found.density[:, : found.density.shape[1] // 2].sum() < 0.001


def test_objects_last_for_their_frame_alone(presets, watch):
    saliency = Saliency(presets)
    picture = shot()
    (plain,) = watch([picture], saliency=saliency)
    (steered,) = watch([picture], saliency=saliency, objects=[ClientObject(box=CORNER)])
    assert not np.array_equal(steered.density, plain.density)
    assert np.array_equal(watch([picture], saliency=saliency)[0].density, plain.density)


def test_labels_prefer_the_smallest_object_then_the_strongest_attribute():
    attributes = np.zeros((2, 2, 12), np.float32)
    attributes[1, 0, :2] = (0.6, 0.9)
    attributes[1, 1, 0] = 0.1
    objects = (
        ClientObject(polygon=[(0, 0), (20, 0), (0, 20)], label="cup"),
        ClientObject(box=(0, 0, 100, 40), label="table"),
        ClientObject(box=(150, 0, 200, 40), attributes=["taste"]),
    )
    found = SaliencyMap(np.ones((1, 1)), attributes, "natural", objects=objects, frame_size=(200, 100))
    pixels = np.array([(5, 5), (15, 15), (160, 5), (20, 90), (180, 90)])
    assert found.labels(pixels / (200, 100)) == ["cup", "table", "taste", "face", None]
    assert found.labels(np.empty((0, 2))) == []


PIXEL = st.one_of(st.floats(-50, 700), st.sampled_from([-1e6, 1e6]))


@given(
    st.lists(
        st.builds(
            ClientObject,
            polygon=st.lists(st.tuples(PIXEL, PIXEL), min_size=3, max_size=6),
            weight=st.sampled_from([0, 1, 1000]),
            attributes=st.sampled_from([[], list(ATTRIBUTES)]),
            label=st.just("thing"),
        ),
        max_size=4,
    ),
    st.sampled_from([0, 1000]),
)
@pytest.mark.filterwarnings("error")
def test_any_steering_leaves_a_distribution(watch, objects, weight):
    options = Options(weights=dict.fromkeys(ATTRIBUTES, weight))
    (found,) = watch([shot()], options=options, objects=objects)
    assert found.density.min() >= 0
    assert found.density.sum() == pytest.approx(1, abs=1e-4)
    assert len(found.labels([[0.5, 0.5]])) == 1
