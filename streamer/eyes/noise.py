"""Coloured noise as a function of time alone, so that it is the same at any sampling rate and in any steps.

It is a sum of bands. Each runs straight between random values at evenly spaced times, its knots.
"""

from collections.abc import Sequence

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.eyes.random_numbers import normal_pairs

# The four spacings are chosen to fit the spectrum of recorded fixations.
NOISE_KNOTS_MS = (2.0, 6.0)
DRIFT_KNOTS_MS = (32.0, 100.0)

_BAND_STRIDE = 2**52  # keeps the bands' random numbers apart
_BAND_VARIANCE = 2 / 3  # on average between two knots of variance 1


def coloured_noise(keys: Ints, t_ms: Floats, knots_ms: Sequence[float], sizes: Sequence[float]) -> Floats:
    """(observers, n, 2) float32, for (observers,) keys and (n,) times. `sizes` are the bands' standard deviations."""
    # The shift keeps samples at round times from always falling on a knot, where the variance is largest.
    before, share = np.divmod(t_ms / np.array(knots_ms)[:, None] + 0.211, 1)
    steps = before.astype(np.int64) + _BAND_STRIDE * np.arange(len(knots_ms))[:, None]
    needed = np.union1d(steps, steps + 1)
    values = normal_pairs(keys[:, None], needed)
    gains = np.array(sizes)[:, None] / np.sqrt(_BAND_VARIANCE)
    first_weights = (gains * (1 - share)).astype(np.float32)[..., None]
    second_weights = (gains * share).astype(np.float32)[..., None]
    total = np.zeros((len(keys), len(t_ms), 2), np.float32)
    for band, knot in enumerate(needed.searchsorted(steps)):
        total += values.take(knot, axis=1) * first_weights[band]
        total += values.take(knot + 1, axis=1) * second_weights[band]
    return total
