"""What the samples hold beyond the path from fixation to fixation."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer import Simulator
from streamer.eyes.dynamics import fitted_dynamics
from streamer.eyes.samples import KINDS
from streamer.options import Options

FIXATION, SACCADE, PURSUIT, BLINK = range(len(KINDS))
CLEAN = {"drift_deg": 0, "noise_deg": 0, "blinks_per_min": 0, "wobble_gain": 0, "microsaccades_per_s": 0}
PPD = 10
BLACK, GREY, WHITE = (np.full((180, 320), level, np.uint8) for level in (0, 128, 255))


def watching(picture=GREY, **options):
    simulator = Simulator(**{"saliency": "uniform", "seed": 5, "width_deg": 32, "sample_hz": 1000} | options)
    simulator.see(picture, 0)
    return simulator


def staring(picture=GREY, x=160, **options):
    simulator = watching(picture, **CLEAN | options)
    simulator.look_at(x=x, y=90, hold_ms=1e6)
    return simulator


def runs(mask):
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def test_the_default_sizes_of_noise_and_drift_are_the_fitted_ones():
    assert Options().noise_deg == pytest.approx(math.hypot(*fitted_dynamics().noise_bands_deg), abs=0.001)
    assert Options().drift_deg == pytest.approx(math.hypot(*fitted_dynamics().drift_bands_deg), abs=0.005)


@given(st.lists(st.floats(0, 3000) | st.sampled_from([100, 1200, 1300]), max_size=8), st.sampled_from([59.94, 500]))
def test_both_eyes_and_the_pupil_are_the_same_however_time_is_cut(cuts, hz):
    halves = np.hstack([BLACK[:, :160], WHITE[:, 160:]])

    def record(times_ms):
        simulator = watching(halves, sample_hz=hz, observers=3, binocular=True, blinks_per_min=60)
        gazes = [simulator.advance(t_ms) for t_ms in times_ms if t_ms < 1230]
        gazes.append(simulator.see(halves[:, ::-1], 1230))
        gazes += [simulator.advance(t_ms) for t_ms in [*times_ms, 3000] if t_ms >= 1230]
        return [np.hstack([getattr(gaze.samples, name) for gaze in gazes]) for name in ("xy", "left_xy", "pupil_mm")]

    for whole, pieces in zip(record([]), record(sorted(cuts)), strict=True):
        np.testing.assert_array_equal(whole, pieces)


def test_any_rate_and_any_audience_sample_the_same_eye():
    trace = watching(observers=3).advance(3000).trace
    fast = trace.sample(1000)
    slow = trace.sample(125, 1, binocular=True)
    np.testing.assert_array_equal(fast.xy[:1, ::8], slow.xy)
    np.testing.assert_array_equal(fast.pupil_mm[:1, ::8], slow.pupil_mm)
    assert fast.left_xy is None


@pytest.mark.parametrize("rate", [0.5, 2])
def test_microsaccades_are_small_quick_mostly_sideways_and_as_frequent_as_set(rate):
    simulator = staring(microsaccades_per_s=rate, observers=5)
    simulator.advance(100)
    samples = simulator.advance(40_100).samples
    assert (samples.kind == FIXATION).all()
    jerks = [
        (xy[end] - xy[start], end - start) for xy in samples.xy / PPD for start, end in runs(np.diff(xy, axis=0).any(1))
    ]
    vectors_deg, durations_ms = map(np.array, zip(*jerks, strict=True))
    assert len(jerks) == pytest.approx(5 * 40 * rate, rel=0.05)
    assert 0.1 < np.hypot(*vectors_deg.T).min() < np.hypot(*vectors_deg.T).max() < 1
    assert 10 < np.median(durations_ms) < 20
    assert np.abs(vectors_deg[:, 0]).mean() > 2 * np.abs(vectors_deg[:, 1]).mean()


def test_a_saccade_starts_where_the_microsaccades_left_the_eye():
    plain, jerky = (watching(**CLEAN | {"microsaccades_per_s": n}).advance(30_000).samples for n in (0, 4))
    offset_deg = (jerky.xy - plain.xy)[0] / PPD
    launches = runs(plain.kind[0] == SACCADE)[:, 0]
    assert (np.hypot(*offset_deg[launches - 1].T) > 0.1).mean() > 0.2
    assert np.hypot(*np.diff(offset_deg, axis=0).T).max() < 0.12


def test_the_lid_drags_the_gaze_down_and_shrinks_the_pupil_around_a_blink():
    blinking, open_eyed = (staring(blinks_per_min=n).advance(20_000).samples for n in (30, 0))
    blinks = runs(blinking.kind[0] == BLINK)
    assert len(blinks) == 10 and (np.diff(blinks) >= 99).all() and (np.diff(blinks) <= 301).all()
    assert np.array_equal(np.isnan(blinking.pupil_mm), blinking.kind == BLINK)
    drag_deg = (blinking.xy - open_eyed.xy)[0, :, 1] / PPD
    share = (blinking.pupil_mm / open_eyed.pupil_mm)[0]
    for start, end in blinks:
        assert drag_deg[start - 41] == 0 < drag_deg[start - 20] < 1 < drag_deg[start - 1]
        assert drag_deg[end] > 1 > drag_deg[min(end + 50, 19_999)] > 0
        assert share[start - 41] == 1 and share[start - 1] < 0.7 and share[end] < 0.7


def test_the_left_eye_goes_with_the_right_but_has_its_own_noise():
    samples = watching(binocular=True, observers=20, blinks_per_min=0).advance(5000).samples
    gap_deg = (samples.left_xy - samples.xy) / PPD
    assert np.abs(gap_deg).max() < 1.5
    assert gap_deg[..., 0].mean(axis=1).std() == pytest.approx(0.2, rel=0.4)
    resting = staring(binocular=True, noise_deg=0.1).advance(5000).samples
    left = resting.left_xy[0, 100:, 0]
    right = resting.xy[0, 100:, 0]
    assert abs(np.corrcoef(left, right)[0, 1]) < 0.15 and left.std() == pytest.approx(right.std(), rel=0.1)


def test_the_pupil_answers_light_late_and_narrows_faster_than_it_widens():
    def half_way_ms(before, after):
        changed, unchanged = (staring(before, observers=50) for _ in range(2))
        changed.see(after, 1030)
        unchanged.see(before, 1030)
        one, other = (each.advance(7030).samples.pupil_mm for each in (changed, unchanged))
        change_mm = np.abs(one - other).mean(axis=0)
        assert 200 <= np.flatnonzero(change_mm)[0] <= 300
        # Watson & Yellott's formula gives these for 1 and 100 cd/m2 over 32 by 18 degrees.
        assert one[:, -1].mean() == pytest.approx(3.51 if after is WHITE else 6.03, rel=0.04)
        return np.argmax(change_mm > change_mm[-1] / 2)

    assert 400 < half_way_ms(BLACK, WHITE) < 650 < 800 < half_way_ms(WHITE, BLACK) < 1100


def test_the_pupil_follows_the_light_at_the_gaze_not_the_whole_frame():
    halves = np.hstack([BLACK[:, :160], WHITE[:, 160:]])
    on_dark, on_bright = (staring(halves, x).advance(5000).samples.pupil_mm[0, -1] for x in (30, 290))
    assert on_dark > 1.5 * on_bright


def test_observers_may_come_and_go_without_moving_the_others_pupils():
    steady, changing = (watching(WHITE, observers=2, blinks_per_min=0) for _ in range(2))
    for t_ms, observers in ((420, 5), (450, 1), (460, 3), (900, 2)):
        changing.change(observers=observers)
        one, other = (each.advance(t_ms).samples.pupil_mm for each in (steady, changing))
        assert np.array_equal(one[0], other[0])
        assert len(other) == observers and (other > 2).all() and (other < 5).all()
