from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.models import shipped_models
from streamer.options import Options
from streamer.research import recordings
from streamer.research.scoring import scanpath_metrics, scanpaths

paths = st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=8).map(np.array)


@given(paths, paths)
def test_scanmatch_is_symmetric_and_at_most_that_of_a_path_with_itself(one, other):
    assert scanpath_metrics.scanmatch(one, other) == pytest.approx(scanpath_metrics.scanmatch(other, one))
    assert 0 <= scanpath_metrics.scanmatch(one, other) <= scanpath_metrics.scanmatch(one, one) == 1


def test_scanmatch_counts_order_and_length():
    left = (0.1, 0.5)
    right = (0.9, 0.5)
    assert scanpath_metrics.scanmatch(np.array([left, right]), np.array([right, left])) == 0.5
    assert scanpath_metrics.scanmatch(np.array([left]), np.array([left, right, right, right])) == 0.25


def test_saccades_with_no_bin_in_common_are_one_bit_apart():
    rightward = pd.DataFrame({"cell": [4], "dx_deg": [3.0], "dy_deg": [0.0], "amplitude_deg": [3.0]})
    assert scanpath_metrics.saccade_divergence(rightward, rightward) == 0
    assert scanpath_metrics.saccade_divergence(rightward, rightward.assign(dx_deg=-3.0)) == pytest.approx(1)


def test_people_are_told_from_shuffled_paths_and_not_from_people(data_dir):
    stimuli = recordings.load(data_dir / "osie", "train")[:200]
    shuffled = [replace(one, fixations=one.fixations.sample(frac=1, random_state=0)) for one in stimuli[100:]]
    assert scanpath_metrics.tell_apart(stimuli[:100], stimuli[100:]) < 0.6
    assert scanpath_metrics.tell_apart(stimuli[:100], shuffled) > 0.8


def test_the_default_eyes_are_more_like_people_than_the_papers(data_dir):
    stimuli = [one for one in recordings.load(data_dir / "osie", "train") if one.held_out][:30]
    default, paper = (
        scanpaths.score(stimuli, Options(eyes=eyes, observers=30, seed=0), shipped_models()).iloc[0]
        for eyes in ("default", "lemeur2016")
    )
    assert default.tell_apart < 0.65 < 0.8 < paper.tell_apart
    assert default.saccade_js < 0.9 * paper.saccade_js
    assert default.next_bits > max(paper.next_bits, 2)
    assert default.gaze_cc > 0.75
