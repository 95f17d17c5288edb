import numpy as np
import pytest

from streamer.eyes.pursuit import followed
from streamer.eyes.view import View
from streamer.motion.analyser import Motion
from streamer.saliency.saliency_map import SaliencyMap

PAN = np.array([[1, 0, -0.1], [0, 1, 0], [0, 0, 1]])
MIDDLE = np.array([[0.5, 0.5]])


def panned_with_peak_at(x):
    rows, columns = (np.indices((56, 96)) + 0.5) / [[[56]], [[96]]]
    density = 0.01 + np.exp(-((columns - x) ** 2 + (rows - 0.5) ** 2) / 0.005)
    saliency = SaliencyMap(density / density.sum(), None, "natural", motion=Motion(camera=PAN))
    return View(saliency, np.float32([32, 18]))


@pytest.mark.parametrize(
    ("peak_x", "in_world", "expected_x"),
    [(0.4, False, 0.4), (0.5, False, 0.5), (0.5, True, 0.4)],
    ids=["goes with the scene", "stays on a subject that the camera follows", "a turning head holds it in the world"],
)
def test_a_target_in_a_pan(peak_x, in_world, expected_x):
    chosen_salience = panned_with_peak_at(0.5).salience(*MIDDLE.T)
    place = followed(MIDDLE, chosen_salience, panned_with_peak_at(peak_x), 33, in_world)
    assert place[0] == pytest.approx([expected_x, 0.5])
