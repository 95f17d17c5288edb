from itertools import groupby

import numpy as np
import pytest

from streamer.research import recordings
from streamer.research.stimulus_files import read_picture
from streamer.saliency.classifier import CategoryGuess, Classifier
from streamer.saliency.network import Network

TWO = Classifier(("natural", "webpage"), np.array([[-1.0], [1.0]]), np.zeros(2))
PHOTOGRAPH = np.array([-3.0])
PAGE = np.array([3.0])


def test_the_first_picture_decides_at_once_and_so_does_the_first_after_a_reset():
    guess = CategoryGuess(TWO)
    assert guess.update(PAGE, 1.7e12) == "webpage"
    assert guess.update(PHOTOGRAPH, 1.7e12 + 200) == "webpage"
    guess.reset()
    assert guess.update(PHOTOGRAPH, 1.7e12 + 400) == "natural"


def test_a_doubtful_scene_does_not_flicker():
    guess = CategoryGuess(TWO)
    embeddings = np.random.default_rng(0).normal(0, 0.3, (300, 1))
    assert len(list(groupby(embeddings[:, 0] > 0))) > 100
    assert len({guess.update(embedding, 200 * k) for k, embedding in enumerate(embeddings)}) == 1


@pytest.mark.parametrize("period_ms", [20, 200])
def test_a_lasting_change_is_followed_after_the_same_time_at_any_rate(period_ms):
    guess = CategoryGuess(TWO)
    guess.update(PHOTOGRAPH, 0)
    assert 1400 < next(t_ms for t_ms in range(0, 9000, period_ms) if guess.update(PAGE, t_ms) == "webpage") <= 1600


@pytest.mark.parametrize("name", ["osie", "fiwi"])
def test_the_shipped_classifier_matches_the_shipped_network(data_dir, name):
    network = Network()
    stimuli = recordings.load(data_dir / name, "train")[:30]
    right = [CategoryGuess().update(network(read_picture(one)).embedding, 0) == one.category for one in stimuli]
    assert np.mean(right) >= 0.85
