"""Counter-based random numbers: a function of the observer and the step, not of the order of the calls.

So a seed gives the same gaze however time is cut into steps, and whoever else is watching.
"""

from enum import IntEnum

import numpy as np

from streamer.arrays import Floats, Ints

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_DRAWS = np.arange(64, dtype=np.uint64)


class Purpose(IntEnum):
    """What the numbers are for. Each use has a sequence of its own, so switching one on does not change the others."""

    TRAITS = 0
    SACCADE = 1
    CUT = 2
    LEFT_EYE = 3
    NOISE = 4
    BLINK = 5
    FLIGHT = 6
    SACCADE_SHAPE = 7
    MICROSACCADE = 8
    PUPIL = 9


def _mix(state: Ints) -> Ints:
    """SplitMix64's output function (Steele, Lea & Flood 2014)."""
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
    state = (state ^ (state >> 27)) * 0x94D049BB133111EB
    return state ^ (state >> 31)


def observer_keys(seed: int, viewing: int, observers: int, trial: int = 0) -> Ints:
    """(purposes, observers) keys, each the start of its own sequence. Only the traits are the same in all trials."""
    root = np.random.SeedSequence([seed, viewing]).generate_state(len(Purpose), np.uint64)
    if trial:
        of_trial = np.random.SeedSequence([seed, viewing], spawn_key=[trial]).generate_state(len(Purpose), np.uint64)
        root = np.where(np.arange(len(Purpose)) == Purpose.TRAITS, root, of_trial)
    return _mix(root[:, None] + np.arange(observers, dtype=np.uint64) * _GOLDEN)


def uniforms(keys: Ints, step: Ints, count: int) -> Floats:
    """Up to 64 numbers in (0, 1), along a new last axis, for each key at each step."""
    position = step.astype(np.uint64)[..., None] * len(_DRAWS) + _DRAWS[:count]
    return ((_mix(keys[..., None] + position * _GOLDEN) >> 12) + 0.5) * 2.0**-52


def normal_pairs(keys: Ints, step: Ints, pairs: int = 1) -> Floats:
    """Standard normal numbers, two a pair along a new last axis (Box & Muller 1958)."""
    draws = uniforms(keys, step, 2 * pairs).astype(np.float32)
    radius = np.sqrt(-2 * np.log(draws[..., :pairs]))
    angle = 2 * np.pi * draws[..., pairs:]
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)


def pick(scores: Floats, draws: Floats) -> Ints:
    """Columns drawn from the softmax of each row of (n, m) `scores`, one for each of the (n, k) `draws`."""
    cumulative = np.exp(scores - scores.max(axis=1, keepdims=True)).cumsum(axis=1)
    return (cumulative[:, None, :] < draws[:, :, None] * cumulative[:, None, -1:]).sum(axis=2)
