"""Saccades and fixations cut out of labelled gaze samples, and measures of their shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from streamer.arrays import Floats, Ints
from streamer.eyes.dynamics import REFERENCE_DEG

HZ = 500
STEP_MS = 1000 / HZ
WINDOW = 80  # samples, from the last one before a saccade
_AFTER = 20  # samples after a saccade, in which it wobbles
_REST = 100  # samples of a fixation that are taken, after the wobble
_SETTLING = 10  # samples at a fixation's start that are left out
_LEAST_AMPLITUDE_DEG = 1.0


class Track(NamedTuple):
    """One viewing at HZ."""

    xy_deg: Floats  # (n, 2)
    labels: NDArray[np.str_]  # (n,) "fixation", "saccade" and others

    def runs(self, label: str) -> list[slice]:
        """The unbroken stretches of samples with this label."""
        return [run for (run,) in ndimage.find_objects(ndimage.label(self.labels == label)[0])]


class Trend(NamedTuple):
    """A power law in the amplitude."""

    size: float  # at REFERENCE_DEG
    exponent: float
    spread: float  # the standard deviation of the logarithm about it


def labelled_tracks(folder: Path, *, video: bool) -> list[Track]:
    """A data set's recordings at HZ, of its clips or of its pictures, from the train split."""
    stimuli = pd.read_csv(folder / "stimuli.csv").query("split == 'train'")
    samples = pd.read_csv(folder / "gaze.csv.gz").merge(stimuli[stimuli.fps.notna() == video], on="stimulus")
    return [
        Track(rows[["x", "y"]].div(rows.ppd, axis=0).to_numpy(), rows.label.to_numpy(str))
        for _, rows in samples.groupby(["stimulus", "observer"])
        if abs(rows.t_ms.diff().median() - STEP_MS) < 0.1
    ]


def fixation_windows(tracks: Sequence[Track]) -> Floats:
    """(fixations, samples, 2): an equally long stretch of each fixation that is long enough."""
    fixations = [track.xy_deg[run][_SETTLING:] for track in tracks for run in track.runs("fixation")]
    windows = np.array([xy[:_REST] for xy in fixations if len(xy) >= _REST])
    return windows[np.isfinite(windows).all(axis=(1, 2))]


@dataclass(frozen=True)
class Saccades:
    windows_deg: Floats  # (saccades, WINDOW, 2)
    lengths: Ints  # samples in flight; the window's first is before them

    @classmethod
    def in_tracks(cls, tracks: Sequence[Track]) -> Self:
        runs = [(track.xy_deg, run) for track in tracks for run in track.runs("saccade")]
        runs = [(xy, run) for xy, run in runs if 0 < run.start <= len(xy) - WINDOW]
        windows_deg = np.array([xy[run.start - 1 :][:WINDOW] for xy, run in runs])
        return cls.kept(windows_deg, np.array([run.stop - run.start for _, run in runs]))

    @classmethod
    def kept(cls, windows_deg: Floats, lengths: Ints) -> Self:
        """Those that are whole, fit in their window, and are large enough to have a shape."""
        is_whole = np.isfinite(windows_deg).all(axis=(1, 2)) & (lengths > 2) & (lengths < WINDOW - _AFTER)
        whole = cls(windows_deg[is_whole], lengths[is_whole])
        is_large = whole.amplitudes_deg > _LEAST_AMPLITUDE_DEG
        return cls(whole.windows_deg[is_large], whole.lengths[is_large])

    @cached_property
    def chords_deg(self) -> Floats:
        return self.windows_deg[np.arange(len(self.lengths)), self.lengths + 1] - self.windows_deg[:, 0]

    @cached_property
    def amplitudes_deg(self) -> Floats:
        return np.hypot(*self.chords_deg.T)

    @cached_property
    def paths_deg(self) -> Floats:
        """The windows, turned so that each saccade starts at 0 and runs along x."""
        paths = (self.windows_deg - self.windows_deg[:, :1]) @ (1, 1j)  # as complex numbers, which a division rotates
        turned = paths / (self.chords_deg @ (1, 1j))[:, None]
        return np.stack([turned.real, turned.imag], axis=2) * self.amplitudes_deg[:, None, None]

    @cached_property
    def after_deg(self) -> Floats:
        """The paths from each saccade's end."""
        return np.take_along_axis(self.paths_deg, (self.lengths[:, None] + 1 + np.arange(_AFTER))[..., None], axis=1)

    @cached_property
    def measures(self) -> dict[str, Floats]:
        """One value for each saccade."""
        phase = np.arange(WINDOW) / (self.lengths[:, None] + 1)
        in_flight = phase <= 1
        smooth_deg = ndimage.convolve1d(self.paths_deg, [0.25, 0.5, 0.25], axis=1, mode="nearest")
        speed_dps = np.linalg.norm(np.gradient(smooth_deg, 1 / HZ, axis=1), axis=2) * in_flight
        sideways_deg = self.paths_deg[..., 1] * in_flight
        wobble_deg = np.ptp(self.after_deg, axis=1)
        return {
            "duration_ms": self.lengths * STEP_MS,
            "peak_dps": speed_dps.max(axis=1),
            "peak_phase": speed_dps.argmax(axis=1) / (self.lengths + 1),
            "bend_deg": np.abs(sideways_deg).max(axis=1),
            "s_bend_deg": np.minimum(sideways_deg.max(axis=1), -sideways_deg.min(axis=1)),
            "wobble_deg": wobble_deg[:, 0],
            "sideways_wobble_deg": wobble_deg[:, 1],
        }

    def trend(self, measure: str) -> Trend:
        log_amplitude = np.log(self.amplitudes_deg / REFERENCE_DEG)
        log_value = np.log(self.measures[measure])
        exponent, log_size = np.polyfit(log_amplitude, log_value, 1)
        return Trend(math.exp(log_size), exponent, float(np.std(log_value - log_size - exponent * log_amplitude)))
