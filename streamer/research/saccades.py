"""The saccades in a table of fixations, people's or the model's."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from streamer.eyes.biases import start_cell
from streamer.research.recordings import Stimulus

_CENTRAL_SHARE = 0.04  # of the width: first fixations that lie this near the centre are on a fixation cross


def with_opening(table: pd.DataFrame, stimulus: Stimulus) -> pd.DataFrame:
    """Puts back the fixation on the central cross, which most recordings of still pictures leave out."""
    firsts = table.groupby("observer", sort=False).head(1)
    x = stimulus.width / 2
    y = stimulus.height / 2
    if stimulus.fps or np.median(np.hypot(firsts.x - x, firsts.y - y)) < _CENTRAL_SHARE * stimulus.width:
        return table.sort_values("observer", kind="stable")
    openings = firsts.assign(x=x, y=y, duration_ms=np.nan, onset_ms=np.nan)
    return pd.concat([openings, table], ignore_index=True).sort_values("observer", kind="stable")


def saccades(stimuli: Iterable[Stimulus]) -> pd.DataFrame:
    """One row a saccade: observer, cell (0 to 8), dx_deg, dy_deg and amplitude_deg. None spans a blink or a loss."""
    found = []
    for stimulus in stimuli:
        ends = stimulus.fixations
        starts = ends.groupby("observer")[["x", "y"]].shift()
        kept = starts.x.notna() & (ends.after_gap == 0)
        starts = starts[kept]
        ends = ends[kept]
        columns = {
            "observer": ends.observer.astype(str),
            "cell": start_cell(starts.to_numpy() / (stimulus.width, stimulus.height)),
            "dx_deg": (ends.x - starts.x) / stimulus.ppd,
            "dy_deg": (ends.y - starts.y) / stimulus.ppd,
        }
        found.append(pd.DataFrame(columns))
    steps = pd.concat(found, ignore_index=True)
    return steps.assign(amplitude_deg=np.hypot(steps.dx_deg, steps.dy_deg))
