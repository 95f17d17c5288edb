"""When the eyelids close. Time is cut into equal slots, each with one blink somewhere in it."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.eyes.constants import BLINK_CLOSING_MS, BLINK_LOST_MS, BLINK_OPENING_MS
from streamer.eyes.random_numbers import uniforms

# The eyes are open for this long after a recording's start and before its end. The smoothing filters of event
# detectors, such as REMoDNaV's, fail on missing samples there.
OPEN_AT_EDGES_MS = 100.0
LONGEST_BLINK_MS = BLINK_CLOSING_MS + BLINK_LOST_MS[1] + BLINK_OPENING_MS


def lid_closure(keys: Ints, t_ms: Floats, per_min: float, recording_ms: float) -> Floats:
    """How far the lids are closed at the (n,) times, for the observers with these random `keys`.

    The result is (observers, n) float32: 0 for open eyes, rising to 1 where the tracker has lost the pupil.
    """
    if not per_min:
        return np.zeros((len(keys), len(t_ms)), np.float32)
    slot_ms = 60_000 / per_min
    slots, slot = np.unique((t_ms // slot_ms).astype(int), return_inverse=True)
    draws = uniforms(keys[:, None], slots, 2)
    duration_ms = BLINK_CLOSING_MS + np.interp(draws[..., 0], (0, 1), BLINK_LOST_MS) + BLINK_OPENING_MS
    start_ms = slots * slot_ms + OPEN_AT_EDGES_MS + draws[..., 1] * (slot_ms - OPEN_AT_EDGES_MS - duration_ms)
    end_ms = start_ms + duration_ms
    start_ms[end_ms > recording_ms - OPEN_AT_EDGES_MS] = np.inf
    closing = (t_ms - start_ms[:, slot]) / BLINK_CLOSING_MS
    opening = (end_ms[:, slot] - t_ms) / BLINK_OPENING_MS
    return np.square(np.minimum(closing, opening).clip(0, 1)).astype(np.float32)
