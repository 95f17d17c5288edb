"""Fits the shape of saccades and the colour of the noise to labelled gaze samples, by simulated moments.

The model simulates each recorded saccade, both sets are measured in the same way, and the parameters are adjusted until
the measures agree. So what the tracker's noise and sampling add to a measure is not attributed to the eye.
"""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import welch
from scipy.stats import trim_mean

from streamer.arrays import Floats
from streamer.eyes.dynamics import FILE_NAME, Dynamics
from streamer.eyes.kinematics import Extrapolation, new_moves, vary_saccades
from streamer.eyes.noise import DRIFT_KNOTS_MS, NOISE_KNOTS_MS, coloured_noise
from streamer.eyes.pupil import Pupils
from streamer.eyes.random_numbers import Purpose, observer_keys
from streamer.eyes.samples import KINDS, Trace
from streamer.options import Options
from streamer.research.fitting.eyes import fit_flight
from streamer.research.fitting.waveforms import HZ, STEP_MS, WINDOW, Saccades, fixation_windows, labelled_tracks

_REPEATS = 8  # of each recorded saccade
_FIELD_DEG = 100
_FIRST_GUESS = {
    "duration_spread": 0.2,
    "speed_rise": 1.0,
    "speed_rise_spread": 0.3,
    "speed_fall": 3.0,
    "arc_deg": 0.3,
    "s_bend_deg": 0.1,
    "bend_exponent": 0.6,
    "overshoot_deg": 0.4,
    "overshoot_spread": 0.5,
    "overshoot_exponent": 0.2,
    "overshoot_sideways": 0.4,
    "wobble_period_ms": 25.0,
    "wobble_decay_ms": 10.0,
}


def rebuild(data: Path, out: Path) -> None:
    """Writes the parameters into the folder `out`. It uses still pictures only: pursuit would pass for drift."""
    tracks = labelled_tracks(data / "lund2013", video=False)
    saccades = Saccades.in_tracks(tracks)
    windows = fixation_windows(tracks)
    dynamics = fit_dynamics(saccades, windows)
    rounded = {name: np.round(value, 4).tolist() for name, value in asdict(dynamics).items()}
    (out / FILE_NAME).write_text(json.dumps(rounded, indent=1) + "\n")
    print(f"samples: {len(saccades.lengths):,} saccades and {len(windows):,} fixations of {len(tracks)} recordings")


def fit_dynamics(saccades: Saccades, windows_deg: Floats) -> Dynamics:
    """`windows_deg` are (fixations, samples, 2) stretches of rest."""
    noise_deg, drift_deg = np.split(_fit_bands(windows_deg), [len(NOISE_KNOTS_MS)])
    first = Dynamics(**_FIRST_GUESS, noise_bands_deg=noise_deg.tolist(), drift_bands_deg=drift_deg.tolist())
    wanted = _moments(saccades)

    def guess(log_factors: Floats) -> Dynamics:
        values = np.exp(log_factors) * list(_FIRST_GUESS.values())
        return replace(first, **dict(zip(_FIRST_GUESS, values.tolist(), strict=True)))

    def residuals(log_factors: Floats) -> Floats:
        return _moments(simulated_like(saccades, guess(log_factors))) - wanted

    def jacobian(log_factors: Floats) -> Floats:
        """The Jacobian, over long steps, since counts of samples change in jumps."""
        steps = 0.05 * np.eye(len(log_factors))
        return np.transpose([(residuals(log_factors + step) - residuals(log_factors - step)) / 0.1 for step in steps])

    return guess(least_squares(residuals, np.zeros(len(_FIRST_GUESS)), jacobian, bounds=(-2, 2), xtol=0.003).x)


def simulated_like(saccades: Saccades, dynamics: Dynamics) -> Saccades:
    """The model's saccades over the same distances and on the same main sequence, each several times."""
    scale_ms, exponent = fit_flight(saccades.amplitudes_deg, saccades.lengths * STEP_MS)
    chords_deg = np.tile(saccades.chords_deg, (_REPEATS, 1))
    count = len(chords_deg)
    observer = np.arange(count)
    keys = observer_keys(0, 0, count)
    centre = np.full((count, 2), 0.5)
    resting = new_moves(observer, np.full(count, -1001.0), np.full(count, -1000.0), centre, centre)
    launch_ms = STEP_MS * (1 + np.random.default_rng(0).random(count))
    onset_ms = launch_ms + scale_ms * np.hypot(*chords_deg.T) ** exponent
    flying = new_moves(observer, launch_ms, onset_ms, centre, centre + chords_deg / _FIELD_DEG)
    vary_saccades(flying, keys[Purpose.FLIGHT], dynamics)

    options = Options(
        width_deg=_FIELD_DEG,
        drift_deg=math.hypot(*dynamics.drift_bands_deg),
        noise_deg=math.hypot(*dynamics.noise_bands_deg),
        microsaccades_per_s=0,
        blinks_per_min=0,
    )
    moves = [resting, flying]
    end_ms = (WINDOW + 1) * STEP_MS
    pupils = Pupils().run_to(end_ms, moves, None, np.ones(2))
    trace = Trace(
        moves, STEP_MS, end_ms, Extrapolation(), pupils, keys, options, 0, (_FIELD_DEG, _FIELD_DEG), dynamics=dynamics
    )
    samples = trace.sample(HZ)
    return Saccades.kept(samples.xy.astype(float), (samples.kind == KINDS.index("saccade")).sum(axis=1))


def _moments(saccades: Saccades) -> Floats:
    """The statistics that are matched, scaled so that a difference of 0.1 is about a tenth of each."""
    duration = saccades.trend("duration_ms")
    peak = saccades.trend("peak_dps")
    bend = saccades.trend("bend_deg")
    wobble = saccades.trend("wobble_deg")
    measures = saccades.measures
    course = trim_mean(saccades.after_deg[..., 0] - saccades.amplitudes_deg[:, None], 0.05)  # some end in a blink
    course = (course - course[-5:].mean()) / np.ptp(course)
    figures = [
        np.log(duration.spread),
        np.log(peak.size),
        np.log(np.median(measures["peak_phase"])),
        np.log(np.std(measures["peak_phase"])) / 4,  # the model has none of the ripple that moves people's peaks
        np.log(bend.size),
        bend.exponent,
        np.log(np.mean(measures["s_bend_deg"] / measures["bend_deg"])),
        np.log(wobble.size),
        wobble.exponent,
        np.log(wobble.spread),
        np.log(np.median(measures["sideways_wobble_deg"])),
    ]
    return np.concatenate([np.array(figures), course / 2])


def _fit_bands(windows_deg: Floats) -> Floats:
    """The standard deviation of each band, so that the typical log spectrum matches; every octave counts alike."""
    count, length, _ = windows_deg.shape
    keys = observer_keys(0, 0, _REPEATS * count)[Purpose.NOISE]
    knots_ms = NOISE_KNOTS_MS + DRIFT_KNOTS_MS
    t_ms = np.arange(4 * length) * STEP_MS
    wanted = _log_spectrum(windows_deg)
    weights = np.arange(1, len(wanted) + 1) ** -0.5

    def residuals(sizes_deg: Floats) -> Floats:
        noise_deg = coloured_noise(keys, t_ms, knots_ms, sizes_deg.tolist()).reshape(-1, length, 2)
        return weights * (_log_spectrum(noise_deg.astype(float)) - wanted)

    return least_squares(residuals, np.full(len(knots_ms), 0.03), diff_step=0.01, bounds=(0, 1), xtol=1e-3).x


def _log_spectrum(windows_deg: Floats) -> Floats:
    power = welch(windows_deg, HZ, nperseg=windows_deg.shape[1], axis=1)[1].sum(axis=2)
    return np.log(power[:, 1:]).mean(axis=0)
