"""Finds fixations in gaze samples by a threshold on speed (I-VT; Salvucci & Goldberg 2000), with pymovements."""

from types import ModuleType

import numpy as np
import pandas as pd

from streamer.errors import InputError

THRESHOLD_DPS = 30
SPEED_WINDOW_MS = 20  # over less time, a tracker's noise alone passes the threshold
SHORTEST_FIXATION_MS = 50
LONGEST_HOLE_MS = 75  # a longer time with no samples is a blink or a loss
SHORTEST_SACCADE_DEG = 0.5  # nearer fixations, with only a moment between them, are one


def import_pymovements() -> ModuleType:
    try:
        import pymovements
    except ImportError:
        raise InputError("bad_option", "--samples needs pymovements; run: pip install pymovements") from None
    return pymovements


def detect_fixations(samples: pd.DataFrame, ppd: float) -> pd.DataFrame:
    """`samples` has observer, t_ms, x and y, in order. The result has the columns of `Stimulus.fixations`."""
    rows = [
        (observer, index, *fixation)
        for observer, viewing in samples.groupby("observer", sort=False)
        for index, fixation in enumerate(_fixations(viewing.t_ms.to_numpy(), viewing[["x", "y"]].to_numpy(), ppd))
    ]
    return pd.DataFrame(rows, columns=["observer", "index", "x", "y", "onset_ms", "duration_ms", "after_gap"])


def _fixations(t_ms: np.ndarray, xy: np.ndarray, ppd: float) -> list[tuple[float, float, float, float, int]]:
    if len(t_ms) < 2:
        return []
    step_ms = float(np.median(np.diff(t_ms)))
    # For each sample, the number of holes before it.
    holes = np.cumsum(np.diff(t_ms, prepend=t_ms[0]) > LONGEST_HOLE_MS + step_ms)
    window = max(1, round(SPEED_WINDOW_MS / step_ms))
    first = (np.arange(len(t_ms)) - (window + 1) // 2).clip(0, max(0, len(t_ms) - 1 - window))
    last = np.minimum(first + window, len(t_ms) - 1)
    velocity_dps = (xy[last] - xy[first]) / ppd / (t_ms[last] - t_ms[first])[:, None] * 1000
    velocity_dps[holes[first] != holes[last]] = np.nan
    events = import_pymovements().events.ivt(velocity_dps, minimum_duration=0, velocity_threshold=THRESHOLD_DPS)

    spans: list[slice] = []
    for start, end in events.frame.select("onset", "offset").rows():
        span = slice(start, end + 1)
        if spans and t_ms[start] - t_ms[spans[-1].stop - 1] <= LONGEST_HOLE_MS:
            distance_deg = np.linalg.norm(xy[span].mean(axis=0) - xy[spans[-1]].mean(axis=0)) / ppd
            if distance_deg < SHORTEST_SACCADE_DEG:
                span = slice(spans.pop().start, end + 1)
        spans.append(span)

    fixations: list[tuple[float, float, float, float, int]] = []
    holes_before = holes[0]
    for span in spans:
        duration_ms = t_ms[span.stop - 1] - t_ms[span.start] + step_ms
        if duration_ms >= SHORTEST_FIXATION_MS:
            x, y = xy[span].mean(axis=0)
            fixations.append((x, y, t_ms[span.start], duration_ms, int(holes[span.start] != holes_before)))
            holes_before = holes[span.stop - 1]
    return fixations
