from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.saliency.network import STILL_AREA_PX, VIDEO_AREA_PX
from streamer.saliency.schedule import Pass, Situation, next_pass

VIDEO = Situation(1, at_rest=False, moved=True, changed=True, running=False, since_pass_ms=340, frame_interval_ms=33)
STILL = replace(VIDEO, at_rest=True, moved=False, since_pass_ms=2500)


def test_video_is_seen_small_in_the_background_and_a_still_is_seen_large():
    assert next_pass(VIDEO).area_px == VIDEO_AREA_PX
    assert next_pass(VIDEO).lag_ms > 0
    assert next_pass(STILL).area_px == STILL_AREA_PX


@pytest.mark.parametrize(
    "now",
    [
        replace(VIDEO, since_pass_ms=200),
        replace(VIDEO, running=True),
        replace(STILL, changed=False),
        replace(STILL, since_pass_ms=1000),
    ],
)
def test_no_pass_is_wasted(now):
    assert next_pass(now) is None


def test_a_picture_that_has_no_output_gets_one_at_once_and_a_cheap_one_under_overload():
    new = replace(STILL, in_view=0, since_pass_ms=0)
    assert next_pass(new) == Pass(STILL_AREA_PX, 0)
    assert next_pass(replace(new, overloaded=True)) == Pass(VIDEO_AREA_PX, 0)


@given(st.floats(0, 1), st.booleans(), st.floats(0, 5000), st.floats(1, 1000))
def test_whatever_the_footage_a_live_stream_leaves_most_of_the_time_to_others(in_view, at_rest, since_ms, took_ms):
    now = replace(VIDEO, in_view=in_view, at_rest=at_rest, since_pass_ms=since_ms, turnaround_ms=took_ms)
    assert next_pass(now) is None or since_ms >= 3 * took_ms
    assert next_pass(replace(now, since_pass_ms=3001)) is not None


def test_a_live_stream_waits_for_its_turn_unless_it_has_no_output():
    assert next_pass(replace(VIDEO, next_turn_ms=1000)) is None
    assert next_pass(replace(VIDEO, next_turn_ms=300)) is not None
    assert next_pass(replace(VIDEO, next_turn_ms=1000, in_view=0)) is not None
