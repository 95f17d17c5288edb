"""Where the eye points at any instant: in a saccade, at rest, or in smooth pursuit."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints
from streamer.eyes.dynamics import Dynamics
from streamer.eyes.random_numbers import normal_pairs
from streamer.geometry.planes import within_frame

# A saccade and the fixation after it. Places are fractions of the frame. `aim` is where the eye points, or would if
# it had landed, at the time of the newest frame. From there it moves on at `velocity`, in frames a millisecond.
MOVE = np.dtype(
    [
        ("observer", np.intp),
        ("launch_ms", float),
        ("onset_ms", float),
        ("origin", float, 2),
        ("aim", float, 2),
        ("velocity", float, 2),
        ("profile", np.float32, 2),  # the exponents of `progress`
        ("number", np.intp),  # of the fixation
        ("held_ms", float),  # how long the fixation before lasted
    ]
)
type Moves = NDArray[np.void]


@dataclass(frozen=True)
class Extrapolation:
    """The time for which pursuit goes on after the newest frame. If no frame comes by its end, the eyes stop."""

    start_ms: float = 0.0
    duration_ms: float = 0.0

    def elapsed_ms(self, t_ms: Floats | float) -> Floats:
        return np.minimum(np.subtract(t_ms, self.start_ms), self.duration_ms)


def new_moves(observer: Ints, launch_ms: Floats, onset_ms: Floats, origin: Floats, aim: Floats) -> Moves:
    moves = np.zeros(len(observer), MOVE)
    moves["observer"] = observer
    moves["launch_ms"] = launch_ms
    moves["onset_ms"] = onset_ms
    moves["origin"] = origin
    moves["aim"] = aim
    moves["profile"] = 1
    return moves


def vary_saccades(moves: Moves, keys: Ints, dynamics: Dynamics, longest_ms: float = math.inf) -> None:
    """Gives each saccade, in place, a random speed profile and a random duration around the main sequence's."""
    draws = normal_pairs(keys, moves["number"])
    flight_ms = (moves["onset_ms"] - moves["launch_ms"]) * np.exp(dynamics.duration_spread * draws[:, 0])
    moves["onset_ms"] = moves["launch_ms"] + np.minimum(flight_ms, longest_ms)
    moves["profile"][:, 0] = 1 + dynamics.speed_rise * np.exp(dynamics.speed_rise_spread * draws[:, 1])
    moves["profile"][:, 1] = 1 + dynamics.speed_fall


def aim_at(moves: Moves, t_ms: Floats | float, extrapolation: Extrapolation) -> Floats:
    """Where the eye points once each move's saccade is over. Pursuit stops at the frame's edge."""
    moved = moves["aim"] + moves["velocity"] * extrapolation.elapsed_ms(t_ms)[..., None]
    return within_frame(moved)


def progress(moves: Moves, t_ms: Floats | float) -> Floats:
    """The share of each saccade's way that is done. Speed rises fast and falls slowly: Kumaraswamy's distribution."""
    phase = (t_ms - moves["launch_ms"]) / (moves["onset_ms"] - moves["launch_ms"])
    phase = np.minimum(np.maximum(phase, 0), 1, dtype=np.float32)
    return 1 - (1 - phase ** moves["profile"][..., 0]) ** moves["profile"][..., 1]


def position(moves: Moves, t_ms: Floats | float, extrapolation: Extrapolation) -> Floats:
    """Where the eye points during each move, without the small deviations that only the samples show."""
    return moves["origin"] + (aim_at(moves, t_ms, extrapolation) - moves["origin"]) * progress(moves, t_ms)[..., None]


def move_indices(observer: Ints, launch_ms: Floats, t_ms: Floats, observers: int) -> Ints:
    """(observers, n): the index of the move that is under way at each of the (n,) times.

    `observer` and `launch_ms` have one entry a move: first each observer's first move, then the later ones in order.
    """
    # Each move's index is written at its first sample; the running maximum carries it to the next move.
    indices = np.zeros((observers, len(t_ms) + 1), np.intp)
    indices[:, 0] = np.arange(observers)
    np.maximum.at(indices, (observer, t_ms.searchsorted(launch_ms)), np.arange(len(observer)))
    return np.maximum.accumulate(indices[:, :-1], axis=1)
