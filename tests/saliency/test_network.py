from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.cbook import get_sample_data

from streamer.research import recordings
from streamer.research.scoring import map_metrics
from streamer.research.scoring.attributes import average_precisions
from streamer.research.stimulus_files import read_picture
from streamer.saliency.network import PHOTOGRAPH, SHIPPED, STILL_AREA_PX, WEBPAGE, Network, input_size, input_tensor
from streamer.saliency.saliency_map import ATTRIBUTES


@pytest.fixture(scope="module")
def network():
    return Network()


def portrait_at(left):
    """A 640 x 360 scene with a face whose centre is at (left + 64, 145)."""
    scene = np.full((360, 640, 3), 90, np.uint8)
    portrait = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    scene[100:250, left : left + 128] = cv2.resize(portrait, (128, 150), interpolation=cv2.INTER_AREA)
    return scene


def peak(plane):
    row, column = np.unravel_index(plane.argmax(), plane.shape)
    return (column + 0.5) / plane.shape[1], (row + 0.5) / plane.shape[0]


@given(st.integers(1, 20000), st.integers(1, 20000))
def test_every_shape_costs_about_the_same(width, height):
    size = input_size(width, height)
    assert size[0] % 14 == size[1] % 14 == 0
    assert size[0] * size[1] == pytest.approx(STILL_AREA_PX, rel=0.12)
    assert input_size(*size) == size
    if 1 / 3 < width / height < 3:
        assert size[0] / size[1] == pytest.approx(width / height, rel=0.25)


def test_the_tensor_is_rgb_from_0_to_1():
    tensor = input_tensor(np.full((64, 32, 3), (255, 51, 0), np.uint8))
    assert tensor.shape == (1, 3, 64, 32)
    assert tensor[0, :, 5, 5] == pytest.approx([0, 0.2, 1])


@pytest.mark.parametrize("shape", [(1, 1), (720, 1280), (1000, 750), (3, 4000), (4000, 3)])
def test_any_picture_gives_densities_and_probabilities(network, shape):
    output = network(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))
    width, height = input_size(*shape[::-1])
    assert output.log_gaze.shape == (2, 4 * height // 14, 4 * width // 14)
    assert output.attributes.shape == (*output.objectness.shape, 12) == (height // 7, width // 7, 12)
    assert np.exp(output.log_gaze).sum((1, 2)) == pytest.approx(1, abs=1e-3)
    assert 0 <= output.attributes.min() <= output.attributes.max() <= 1
    assert np.isfinite(output.embedding).all()


@pytest.mark.parametrize("left", [40, 440])
def test_a_face_is_found_and_looked_at(network, left):
    output, centre = network(portrait_at(left)), ((left + 64) / 640, 145 / 360)
    face = output.attributes[..., ATTRIBUTES.index("face")]
    assert face.max() > 0.7
    assert peak(face) == pytest.approx(centre, abs=0.07)
    assert peak(output.log_gaze[PHOTOGRAPH]) == pytest.approx(centre, abs=0.05)


def test_text_is_found(network):
    scene = portrait_at(40)
    cv2.putText(scene, "WAY OUT", (360, 200), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 3)
    text = network(scene).attributes[..., ATTRIBUTES.index("text")]
    assert text.max() > 0.5
    assert peak(text) == pytest.approx((0.69, 0.52), abs=0.14)


@pytest.mark.parametrize("level", [0, 100, 255])
def test_a_flat_frame_gives_a_broad_map_and_no_object(network, level):
    output = network(np.full((360, 640, 3), level, np.uint8))
    density = np.exp(output.log_gaze[PHOTOGRAPH])
    assert density.max() < 12 * density.mean()
    assert output.objectness.max() < 0.2


def test_threads_share_one_network(network):
    scenes = [portrait_at(40)[:, :width] for width in (200, 360, 480, 640)] * 2
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(network, scenes))
    for scene, output in zip(scenes, together, strict=True):
        assert np.array_equal(output.log_gaze, network(scene).log_gaze)


def test_the_file_is_small_and_names_no_folder():
    stored = SHIPPED.read_bytes()
    assert len(stored) < 30e6
    assert b"site-packages" not in stored


@pytest.mark.parametrize(("name", "head", "least"), [("osie", PHOTOGRAPH, 3.3), ("fiwi", WEBPAGE, 1.5)])
def test_the_maps_predict_people(network, data_dir, name, head, least):
    scores = [
        map_metrics.nss(np.exp(network(read_picture(one)).log_gaze[head]), map_metrics.points_of(one, one.fixations))
        for one in recordings.load(data_dir / name, "train")
        if one.held_out
    ]
    assert np.mean(scores) > least


def test_the_attributes_match_the_marked_ones(network, data_dir):
    table = average_precisions([one for one in recordings.load(data_dir / "osie", "train") if one.held_out], network)
    assert table.loc["face", "average precision"] > 0.7
    assert table.loc["text", "average precision"] > 0.5
    assert (table["average precision"] > table.chance).all()
