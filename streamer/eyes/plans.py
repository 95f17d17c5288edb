"""Each observer's next saccade, from when it is planned until it starts."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Ints
from streamer.eyes.choice import Chooser
from streamer.eyes.constants import LOST_INTEREST_SHARE, REACTION_SPREAD_MS, SACCADE_DELAY_MS
from streamer.eyes.history import History
from streamer.eyes.random_numbers import uniforms
from streamer.eyes.view import View

PLAN = np.dtype(
    [
        ("place", float, 2),  # fractions of the frame; it moves along with what it is part of
        ("duration_ms", float),  # of the fixation there
        ("salience", float),  # of the place when it was chosen
        ("least_salience", float),  # should the place fall below this, the observer leaves it early
        ("reaction_ms", float),  # and takes this long to do so
    ]
)
type Plans = NDArray[np.void]


class Cause(IntEnum):
    """Why a saccade is made."""

    CHOICE = 0  # the fixation has run its time
    CATCH_UP = 1  # its target has slipped away
    CAPTURE = 2  # its place has lost its salience to something else


def make_plans(chooser: Chooser, history: History, view: View, keys: Ints, number: Ints, cause: Ints) -> Plans:
    """For the fixations with this `number`, each with its `Cause`. `history` is a copy, and is changed."""
    draws = uniforms(keys, number, 7 + chooser.contenders)
    place = chooser.target(history, view, draws[:, 4:], captured=cause == Cause.CAPTURE)
    catching_up = cause == Cause.CATCH_UP
    place[catching_up] = history.places[catching_up, 0]
    history.arrive(slice(None), place)
    plans = np.empty(len(keys), PLAN)
    plans["place"] = place
    plans["duration_ms"] = chooser.duration_ms(history, view, draws[:, :2])
    plans["salience"] = view.salience(*place.T)
    plans["least_salience"] = LOST_INTEREST_SHARE * draws[:, 2] * plans["salience"]
    plans["reaction_ms"] = SACCADE_DELAY_MS + REACTION_SPREAD_MS * draws[:, 3]
    return plans
