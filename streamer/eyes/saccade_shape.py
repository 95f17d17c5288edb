"""How a real saccade leaves the straight line: it curves, overshoots, and wobbles to rest."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.eyes.dynamics import REFERENCE_DEG, Dynamics
from streamer.eyes.kinematics import Moves, progress
from streamer.eyes.random_numbers import normal_pairs

_LARGEST_DRAW = 2.5  # standard deviations
_SMALL_DEG = 1.0  # the fit saw no smaller saccades, so below this all deviations shrink with the amplitude


def deviation_deg(
    moves: Moves, keys: Ints, chord_deg: Floats, index: Ints, t_ms: Floats, dynamics: Dynamics, wobble_gain: float
) -> Floats:
    """The eye's offset from the straight path at the (n,) times, as (observers, n, 2).

    `index` (observers, n) names the move under way at each time. `keys` and `chord_deg`, the vector from a saccade's
    start to its end, have a row for each move.
    """
    draws = normal_pairs(keys, moves["number"], 2).clip(-_LARGEST_DRAW, _LARGEST_DRAW).T[..., None]
    amplitude_deg = np.maximum(np.hypot(*chord_deg.T), _SMALL_DEG)[:, None]
    along = chord_deg / amplitude_deg
    across = along[:, ::-1] * (1, -1)
    size = amplitude_deg / REFERENCE_DEG

    bend = across * size**dynamics.bend_exponent
    arc_deg = bend * dynamics.arc_deg * draws[0]
    s_bend_deg = bend * dynamics.s_bend_deg * draws[1]
    reach_deg = (
        dynamics.overshoot_deg * size**dynamics.overshoot_exponent * np.exp(dynamics.overshoot_spread * draws[2])
    )
    overshoot_deg = wobble_gain * reach_deg * (along + across * dynamics.overshoot_sideways * draws[3])

    under_way = moves.take(index)
    done = progress(under_way, t_ms)
    since_ms = np.maximum(t_ms - under_way["onset_ms"], 0).astype(np.float32)
    wobble = np.exp(-since_ms / dynamics.wobble_decay_ms) * np.cos(2 * np.pi / dynamics.wobble_period_ms * since_ms)

    def part(vector_deg: Floats, share: Floats) -> Floats:
        return vector_deg.astype(np.float32).take(index, axis=0) * share[..., None]

    return (
        part(arc_deg, np.sin(np.pi * done))
        + part(s_bend_deg, np.sin(2 * np.pi * done))
        + part(overshoot_deg, done * wobble)
    )
