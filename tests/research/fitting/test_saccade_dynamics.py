import numpy as np
import pytest

from streamer import Simulator
from streamer.eyes.dynamics import fitted_dynamics
from streamer.eyes.samples import KINDS
from streamer.research.fitting.saccade_dynamics import fit_dynamics, simulated_like
from streamer.research.fitting.waveforms import HZ, Saccades, Track, fixation_windows, labelled_tracks
from tests.scenes import texture


@pytest.fixture(scope="module")
def simulated():
    simulator = Simulator(seed=2, observers=10, sample_hz=HZ, width_deg=32, blinks_per_min=0, microsaccades_per_s=0)
    simulator.see(texture(), 0)
    samples = simulator.advance(15_000).samples
    return [
        Track(xy / 20.0, np.take(KINDS, kind)) for xy, kind in zip(samples.xy.astype(float), samples.kind, strict=True)
    ]


def shape_of(saccades):
    sizes = {name: saccades.trend(name).size for name in ("peak_dps", "bend_deg", "wobble_deg")}
    return sizes | {
        "duration_spread": saccades.trend("duration_ms").spread,
        "peak_phase": np.median(saccades.measures["peak_phase"]),
    }


def test_a_viewings_saccades_are_shaped_like_peoples(simulated, data_dir):
    people = Saccades.in_tracks(labelled_tracks(data_dir / "lund2013", video=False))
    assert shape_of(Saccades.in_tracks(simulated)) == pytest.approx(shape_of(people), rel=0.2)


def test_the_shapes_hold_on_the_clips_which_the_fit_never_saw(data_dir):
    people = Saccades.in_tracks(labelled_tracks(data_dir / "lund2013", video=True))
    assert shape_of(simulated_like(people, fitted_dynamics())) == pytest.approx(shape_of(people), rel=0.25)


def test_the_fit_finds_the_numbers_that_made_the_samples(simulated):
    found = vars(fit_dynamics(Saccades.in_tracks(simulated[:6]), fixation_windows(simulated)))
    for name in ("duration_spread", "arc_deg", "overshoot_deg", "wobble_period_ms", "noise_bands_deg"):
        assert found[name] == pytest.approx(vars(fitted_dynamics())[name], rel=0.25), name
