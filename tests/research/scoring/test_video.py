"""Accuracy on real clips that nothing was fitted on."""

import numpy as np
import pytest

from streamer.models import shipped_models
from streamer.options import Options
from streamer.research import recordings
from streamer.research.scoring import video


@pytest.mark.parametrize(
    ("data_set", "names", "least_nss", "least_agreement"),
    [
        ("film", ("HESJU_30a", "Spide_8a"), 3.3, 0.5),
        ("hevc", ("BasketballDrive", "FourPeople"), 2.2, 0.28),
        ("ascmn", ("ascmn_02", "ascmn_24"), 1.6, 0.7),
    ],
)
def test_the_map_and_the_eyes_are_where_people_look(data_dir, data_set, names, least_nss, least_agreement):
    clips = [clip for clip in recordings.load(data_dir / data_set, "test") if clip.name in names]
    scores = video.score(clips, Options(observers=300, seed=0), shipped_models()).iloc[0]
    assert scores.nss > least_nss
    assert scores.agreement > least_agreement


def test_a_crowd_on_one_spot_is_together_and_a_scattered_one_is_not(data_dir):
    clip = recordings.load(data_dir / "ascmn", "train")[0]
    assert video.inter_observer_nss(clip, np.full((30, 2), 0.4)) > 10
    assert abs(video.inter_observer_nss(clip, np.random.default_rng(0).random((30, 2)))) < 0.6
