import numpy as np
import pandas as pd
import pymovements
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymovements.transforms.numpy import pos2vel

from streamer import Simulator
from streamer.eyes.constants import BLINK_CLOSING_MS
from streamer.eyes.samples import KINDS
from tests.scenes import box, texture, with_target

FIXATION, SACCADE, PURSUIT, BLINK = range(len(KINDS))
SMOOTH = {"wobble_gain": 0, "microsaccades_per_s": 0}
CLEAN = SMOOTH | {"drift_deg": 0, "noise_deg": 0, "blinks_per_min": 0}
PPD = 640 / 32


def still(*times_ms, **options):
    simulator = Simulator(**{"saliency": "uniform", "seed": 3, "width_deg": 32, "sample_hz": 1000} | options)
    return [simulator.see(texture(), 0), *map(simulator.advance, times_ms)]


def joined(gazes):
    """t_ms, xy and kind."""
    return [
        np.concatenate([getattr(g.samples, name) for g in gazes], axis)
        for name, axis in (("t_ms", 0), ("xy", 1), ("kind", 1))
    ]


def main_sequence(amplitude_deg, values):
    """The median near 2, 5 and 10 degrees."""
    return np.array([np.median(values[np.abs(np.log(amplitude_deg / near)) < 0.2]) for near in (2, 5, 10)])


@given(st.lists(st.floats(0, 6000), max_size=8), st.sampled_from([30, 59.94, 250, 1000]))
def test_samples_are_the_same_however_time_is_cut(cuts, hz):
    whole, pieces = (joined(still(*sorted(times), 6000, sample_hz=hz, observers=2)) for times in ([], cuts))
    assert whole[0] == pytest.approx(np.arange(np.ceil(6 * hz)) * 1000 / hz)
    for one, other in zip(whole, pieces, strict=True):
        np.testing.assert_array_equal(one, other)


def test_clean_samples_lie_on_the_fixations_and_fly_between_them():
    gazes = still(5000, **CLEAN)
    t_ms, (xy,), (kind,) = joined(gazes)
    for fixation in gazes[1].fixations:
        since_ms = t_ms - fixation["onset_ms"]
        held = (since_ms >= 0) & (since_ms < fixation["duration_ms"])
        assert np.abs(xy[held] - (fixation["x"], fixation["y"])).max() < 0.01
        assert (kind[held] == FIXATION).all()
        assert (kind[(since_ms < 0) & (since_ms > -fixation["saccade_ms"])] == SACCADE).all()


def test_blinks_drift_and_noise_are_as_set():
    _, xy, kind = joined(still(60_000, sample_hz=100, observers=20, blinks_per_min=20))
    assert (np.diff((kind == BLINK).astype(int)) == 1).sum() == pytest.approx(20 * 20, abs=20)
    assert (np.isnan(xy).all(axis=2) == (kind == BLINK)).all()
    clean = joined(still(5000, **CLEAN))[1]
    for option, least_step, most_step in (("noise_deg", 0.3, 0.5), ("drift_deg", 0.01, 0.04)):
        offset_deg = (joined(still(5000, **CLEAN | {option: 0.3}))[1] - clean) / PPD
        assert offset_deg.std() == pytest.approx(0.3, rel=0.35)
        assert least_step < np.diff(offset_deg, axis=1).std() / 0.3 < most_step


def test_saccades_follow_peoples_main_sequence(data_dir):
    gazes = still(30_000, observers=30, **CLEAN)
    t_ms, xy, _ = joined(gazes)
    speed_dps = np.linalg.norm(np.diff(xy, axis=1), axis=2) * 1000 / PPD
    ours = pd.DataFrame(gazes[1].fixations)
    amplitude_deg = np.hypot(*ours.groupby("observer")[["x", "y"]].diff().to_numpy().T) / PPD
    flights = zip(
        ours.observer, *(t_ms.searchsorted(t) for t in (ours.onset_ms - ours.saccade_ms, ours.onset_ms)), strict=True
    )
    peak_dps = np.array([speed_dps[who, start:end].max() for who, start, end in flights])
    for name in ("lund2013", "gazecom"):  # which differ from each other by up to 40%
        people = pd.read_csv(data_dir / name / "saccades.csv.gz")
        for model, theirs in ((ours.saccade_ms, people.duration_ms), (peak_dps, people.peak_velocity_dps)):
            assert main_sequence(amplitude_deg, model) == pytest.approx(
                main_sequence(people.amplitude_deg, theirs), rel=0.3
            )


def test_an_outside_detector_finds_the_fixations_again():
    gazes = still(60_000, sample_hz=500, **SMOOTH)
    t_ms, (xy,), (kind,) = joined(gazes)
    velocity = pos2vel(xy / PPD, sampling_rate=500, method="smooth")
    events = pymovements.events.ivt(velocity, timesteps=t_ms.astype(int), velocity_threshold=25, minimum_duration=50)
    onsets_ms = np.array([float(onset) for onset in events.frame["onset"]])
    ours = pd.DataFrame(gazes[1].fixations)
    ours = ours[ours.onset_ms < t_ms[-1] - 60]
    # The lid drags the gaze before it hides the eye.
    blink_ms = t_ms[kind == BLINK]
    unblinking = [not ((t - 60 < blink_ms) & (blink_ms < t + 60 + BLINK_CLOSING_MS)).any() for t in ours.onset_ms]
    clear = ours[(ours.duration_ms > 60) & (np.hypot(ours.x.diff(), ours.y.diff()) > 0.5 * PPD) & np.array(unblinking)]
    assert np.mean([np.abs(onsets_ms - onset_ms).min() < 10 for onset_ms in clear.onset_ms]) > 0.97


@pytest.mark.parametrize("fps", [15, 60])
@pytest.mark.parametrize("what_moves", ["target", "camera"])
def test_the_eye_keeps_up_with_its_target(what_moves, fps):
    simulator = Simulator(seed=1, observers=10, width_deg=32, sample_hz=200, **CLEAN)
    world = texture(1000)
    gazes = []
    for t_ms in np.arange(0, 2500, 1000 / fps):
        shift = round(6 * PPD * t_ms / 1000)
        left = 300 - shift if what_moves == "camera" else 0
        frame = with_target(world[:, left : left + 640], 150 + shift, 180, radius=36)
        gazes.append(simulator.see(frame, t_ms, objects=[box(150 + shift, 180, 10)]))
    t_ms, xy, kind = joined(gazes)
    near = np.hypot(xy[..., 0] - 150 - 6 * PPD * t_ms / 1000, xy[..., 1] - 180) < 1.5 * PPD
    following = (near & (t_ms > 800) & (kind != SACCADE))[:, 1:] & (kind != SACCADE)[:, :-1]
    assert following.mean() > 0.4
    assert np.mean(kind[:, 1:][following] == PURSUIT) > 0.85
    assert np.diff(xy[..., 0])[following].mean() * 200 / PPD == pytest.approx(6, rel=0.2)
