"""Microsaccades, in pairs: one away from the fixation's place, and the next one back."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.eyes.constants import MICROSACCADE_DEG, MICROSACCADE_MS, MICROSACCADE_PAUSE_MS, MICROSACCADE_TILT_DEG
from streamer.eyes.random_numbers import uniforms

_PAIRS_A_FIXATION = 2**28  # more than the longest fixation can hold


def offset_deg(keys: Ints, number: Ints, since_ms: Floats, per_s: float) -> Floats:
    """(m, 2): how far microsaccades have taken the eye, `since_ms` into the fixation with this `number`.

    All three arrays have the shape (m,). A fixation is cut into equal slots, each with one microsaccade in it.
    """
    slot_ms = 1000 / per_s
    pair, in_pair_ms = np.divmod(np.maximum(since_ms, 0), 2 * slot_ms)
    step = number * _PAIRS_A_FIXATION + pair.astype(np.int64)
    # Neighbouring samples mostly share a pair, which is drawn once.
    is_new = np.ones(len(step), bool)
    is_new[1:] = (step[1:] != step[:-1]) | (keys[1:] != keys[:-1])
    drawn = is_new.cumsum() - 1
    draws = uniforms(keys[is_new], step[is_new], 5).T

    start_ms = MICROSACCADE_PAUSE_MS + draws[:2] * (slot_ms - MICROSACCADE_PAUSE_MS - MICROSACCADE_MS)
    start_ms[1] += slot_ms
    tilt = np.radians(MICROSACCADE_TILT_DEG) * np.sqrt(3) / np.pi * np.log(draws[2] / (1 - draws[2]))  # logistic
    length_deg = np.interp(draws[3], (0, 1), MICROSACCADE_DEG) * np.sign(draws[4] - 0.5)
    vector_deg = np.stack([length_deg * np.cos(tilt), length_deg * np.sin(tilt)], axis=1).astype(np.float32)

    phase = ((in_pair_ms - start_ms.take(drawn, axis=1)) / MICROSACCADE_MS).clip(0, 1).astype(np.float32)
    out, back = phase**3 * (10 + phase * (6 * phase - 15))  # minimum jerk
    return vector_deg.take(drawn, axis=0) * (out - back)[:, None]
