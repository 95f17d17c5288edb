"""The terms of the fitted eyes. Fitting and simulating both read them from here.

An alternative (a place to look at, or a duration) scores the sum of its terms, and is chosen by the softmax of the
scores: a conditional logit (McFadden 1974). A term is a table of weights, looked up by some bins, times a value.
The bins are part of the category file's format.
"""

from typing import Literal, NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.eyes.biases import start_cell
from streamer.eyes.history import History
from streamer.eyes.view import Features, View
from streamer.geometry.planes import clamp


class Axis(NamedTuple):
    size: int
    neighbours: Literal["line", "ring", "none"]  # which bins a fit keeps alike


class Term(NamedTuple):
    bins: tuple[Ints, ...]  # each broadcasts to (observers, alternatives)
    value: Floats | None = None

    def flat_bins(self, shape: tuple[int, ...]) -> Ints | int:
        """Places in the flattened table, which are several times quicker to look up."""
        flat = self.bins[0] if self.bins else 0
        for axis in range(1, len(shape)):
            flat = flat * shape[axis] + self.bins[axis]
        return flat


DISTANCE = Axis(24, "line")  # thirds of an octave from 0.25 degrees; the last also stands for "no such place"
OCTAVE = Axis(9, "line")  # the same, by whole octaves
DIRECTION = Axis(36, "ring")
SECTOR = Axis(16, "ring")
TURN = Axis(6, "line")  # from straight on to straight back
CELL = Axis(9, "none")
STAGE = Axis(7, "line")  # by the fixation's number in its scene; the last is steady viewing
DURATION = Axis(48, "line")
SPAN = Axis(12, "line")  # the same, by fours

TABLES: dict[str, tuple[Axis, ...]] = {
    "falloff": (),
    "saccade": (DISTANCE, DIRECTION),
    "saccade_by_cell": (CELL, OCTAVE, SECTOR),
    "amplitude_by_stage": (STAGE, DISTANCE),
    "direction_by_stage": (STAGE, SECTOR),
    "amplitude_by_last": (OCTAVE, DISTANCE),
    "amplitude_by_duration": (SPAN, OCTAVE),
    "amplitude_by_screen": (DISTANCE,),
    "amplitude_by_salience": (OCTAVE,),
    "amplitude_by_face": (OCTAVE,),
    "turn_by_last": (OCTAVE, DIRECTION),
    "turn_by_amplitude": (TURN, OCTAVE),
    "turn_by_duration": (SPAN, TURN),
    "return_to_last": (OCTAVE, DISTANCE),
    "return_to_recent": (OCTAVE, DISTANCE),
    "return_to_older": (STAGE, DISTANCE),
    "salience_by_stage": (STAGE,),
    "salience_by_amplitude": (OCTAVE,),
    "face_by_stage": (STAGE,),
    "text_by_stage": (STAGE,),
    "centre_by_stage": (STAGE,),
    "rightward_by_stage": (STAGE,),
    "downward_by_stage": (STAGE,),
    "duration": (DURATION,),
    "duration_by_stage": (STAGE, DURATION),
    "duration_by_amplitude": (OCTAVE, SPAN),
    "duration_by_turn": (TURN, SPAN),
    "duration_by_last": (SPAN, SPAN),
    "duration_by_salience": (SPAN,),
    "duration_by_face": (SPAN,),
    "duration_by_text": (SPAN,),
}
type Weights = dict[str, Floats]
# Terms with one weight an observer, drawn once: the steady differences between people.
TRAITS = ("reach", "focus", "patience")
MAP_TERMS = ("salience_by_stage", "salience_by_amplitude")  # their sum is the power of the map

DURATION_EDGES_MS = np.geomspace(20, 6000, DURATION.size + 1)
_LOG_DURATIONS = np.log(np.sqrt(DURATION_EDGES_MS[1:] * DURATION_EDGES_MS[:-1]) / 250)[None]
_DURATIONS = np.arange(DURATION.size)[None]
_SPANS = _DURATIONS // 4
_OCTAVE_OF = (np.arange(DISTANCE.size) + 2) // 3
_TURN_OF = np.minimum(np.minimum(np.arange(36), 36 - np.arange(36)) // 3, TURN.size - 1)
_STAGE_OF = np.repeat(np.arange(STAGE.size), [1, 1, 1, 2, 3, 12, 1])
_RINGS = {axis: np.arange(2 * axis.size) % axis.size for axis in (DIRECTION, SECTOR)}  # quicker than `%`
STEADY_FROM = len(_STAGE_OF) - 1  # the first fixation of the last stage
_REMEMBERED = 12
_FAINT_SALIENCE = 0.05  # a fixated place counts as at least this salient


def score(terms: dict[str, Term], weights: Weights) -> Floats:
    total: Floats | np.floating | float = 0
    for name, term in terms.items():
        weight = weights[name].take(term.flat_bins(weights[name].shape))
        total = total + (weight if term.value is None else weight * term.value)
    return np.asarray(total)


def target_terms(
    history: History, view: View, x: Floats, y: Floats, features: Features, usual_deg: float
) -> dict[str, Term]:
    """For (observers, alternatives) places to go to next. `usual_deg` is the width of the recordings' screens."""
    places = history.places[:, :_REMEMBERED] * view.size_deg
    from_x, from_y = np.ascontiguousarray(places.T)[..., None]
    # (remembered places, observers, alternatives)
    dx = x * view.size_deg[0] - from_x
    dy = y * view.size_deg[1] - from_y
    angle = np.arctan2(-dy[0], dx[0])
    squared = np.add(np.square(dx, out=dx), np.square(dy, out=dy), out=dx)
    squared[2], squared[3] = np.fmin(squared[2], squared[3]), np.fmin.reduce(squared[4:])
    amplitude, to_last, to_recent, to_older = distance_bin(squared[:4])
    octave = _OCTAVE_OF.take(amplitude)
    sector = ring_bin(angle, SECTOR)
    log_amplitude = 0.5 * np.log(squared[0] + 0.1)
    log_salience = np.log(features.salience)

    last_octave, last_angle, had_saccade = _step(places[:, :1] - places[:, 1:2])
    turn = ring_bin(angle - last_angle, DIRECTION)
    rough_turn = _TURN_OF.take(turn)
    span, timed = _span(history)
    here = view.at(history.places[:, :1, 0], history.places[:, :1, 1])
    stage = stage_of(history.count[:, None])
    observer = history.observer[:, None]
    screen = np.float32(min(max(np.log(view.size_deg[0] / usual_deg), -1), 0.7))
    rest_x, rest_y = view.at_rest(x, y)
    origin = history.places[:, :1]
    if view.map.off_rest:
        origin = np.stack(view.at_rest(origin[..., 0], origin[..., 1]), axis=-1).clip(0, 1)
    return {
        "falloff": Term((), log_amplitude),
        "saccade": Term((amplitude, ring_bin(angle, DIRECTION))),
        "saccade_by_cell": Term((start_cell(origin), octave, sector)),
        "direction_by_stage": Term((stage, sector)),
        "amplitude_by_stage": Term((stage, amplitude)),
        "amplitude_by_last": Term((last_octave, amplitude), had_saccade),
        "amplitude_by_duration": Term((span, octave), timed),
        "amplitude_by_screen": Term((amplitude,), np.asarray(screen)),
        "amplitude_by_salience": Term((octave,), np.log(np.maximum(here.salience, _FAINT_SALIENCE))),
        "amplitude_by_face": Term((octave,), here.face),
        "turn_by_last": Term((last_octave, turn), had_saccade),
        "turn_by_amplitude": Term((rough_turn, octave), had_saccade),
        "turn_by_duration": Term((span, rough_turn), timed),
        "return_to_last": Term((last_octave, to_last)),
        "return_to_recent": Term((octave, to_recent)),
        "return_to_older": Term((stage, to_older)),
        "salience_by_stage": Term((stage,), log_salience),
        "salience_by_amplitude": Term((octave,), log_salience),
        "face_by_stage": Term((stage,), features.face),
        "text_by_stage": Term((stage,), features.text),
        "centre_by_stage": Term((stage,), 4 * ((rest_x - 0.5) ** 2 + (rest_y - 0.5) ** 2)),
        "rightward_by_stage": Term((stage,), rest_x),
        "downward_by_stage": Term((stage,), rest_y),
        "reach": Term((observer,), log_amplitude),
        "focus": Term((observer,), log_salience),
    }


def duration_terms(history: History, view: View) -> dict[str, Term]:
    """For the duration bins of the fixations just begun. `history.duration_ms` is still that of the ones before."""
    octave, angle, had_saccade = _step((history.places[:, :2] - history.places[:, 1:3]) * view.size_deg)
    turn = _TURN_OF[ring_bin(angle[:, :1] - angle[:, 1:], DIRECTION)]
    span, timed = _span(history, earlier=1)
    features = view.at(history.places[:, :1, 0], history.places[:, :1, 1])
    chosen = had_saccade[:, :1]
    return {
        "duration": Term((_DURATIONS,)),
        "duration_by_stage": Term((stage_of(history.count[:, None]), _DURATIONS)),
        "duration_by_amplitude": Term((octave[:, :1], _SPANS), chosen),
        "duration_by_turn": Term((turn, _SPANS), had_saccade[:, 1:]),
        "duration_by_last": Term((span, _SPANS), timed),
        "duration_by_salience": Term((_SPANS,), chosen * np.log(np.maximum(features.salience, _FAINT_SALIENCE))),
        "duration_by_face": Term((_SPANS,), chosen * features.face),
        "duration_by_text": Term((_SPANS,), chosen * features.text),
        "patience": Term((history.observer[:, None],), _LOG_DURATIONS),
    }


def duration_bin(duration_ms: Floats) -> Ints:
    return DURATION_EDGES_MS[1:-1].searchsorted(duration_ms)


def distance_bin(squared_deg: Floats) -> Ints:
    return clamp(1.5 * np.log2(squared_deg + 1e-6) + 7, DISTANCE.size)


def ring_bin(angle: Floats, axis: Axis) -> Ints:
    """Bins are centred on the horizontal and the vertical, where saccades crowd."""
    return _RINGS[axis].take(np.rint(angle * (axis.size / (2 * np.pi))).astype(np.intp))


def _step(step_deg: Floats) -> tuple[Ints, Floats, Floats]:
    """Earlier saccades' octave and angle, and 1 where there was one."""
    dx = step_deg[..., 0]
    dy = step_deg[..., 1]
    squared = dx * dx + dy * dy
    known = np.isfinite(squared)
    return _OCTAVE_OF[distance_bin(squared)], np.where(known, np.arctan2(-dy, dx), 0), known.astype(np.float32)


def _span(history: History, earlier: int = 0) -> tuple[Ints, Floats]:
    """The last duration's bin, and 1 where it counts. An opening fixation's does not: recordings leave it out."""
    counts = (history.count > earlier) & np.isfinite(history.duration_ms)
    return duration_bin(history.duration_ms[:, None]) // 4, counts[:, None].astype(np.float32)


def stage_of(count: Ints) -> Ints:
    return _STAGE_OF.take(count, mode="clip")
