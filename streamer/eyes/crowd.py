"""All the observers of one viewing, moved together. Times count from the viewing's start."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.eyes import pursuit
from streamer.eyes.biases import start_cell
from streamer.eyes.category import Category
from streamer.eyes.choice import Chooser
from streamer.eyes.constants import (
    CATCH_UP_DEG,
    CATCH_UP_MS,
    PLAN_EVERY_MS,
    PURSUIT_GAIN,
    SACCADE_DELAY_MS,
    START_SPREAD_DEG,
)
from streamer.eyes.dynamics import fitted_dynamics
from streamer.eyes.history import History
from streamer.eyes.kinematics import MOVE, Extrapolation, Moves, aim_at, new_moves, position, vary_saccades
from streamer.eyes.plans import PLAN, Cause, make_plans
from streamer.eyes.random_numbers import Purpose, normal_pairs, observer_keys, uniforms
from streamer.eyes.terms import TRAITS
from streamer.eyes.view import View
from streamer.geometry.homography import transform_points
from streamer.options import Options

_LONGEST_EXTRAPOLATION_MS = 250.0
_SHORTEST_FIXATION_MS = 30.0
_REMEMBER_EVERY_MS = 15.0  # bounds the views that are kept, however fast frames come
# An ordered fixation may be far longer than any that the next one's duration was fitted on.
_LONGEST_REMEMBERED_MS = 1000.0

_OBSERVER = np.dtype(
    [
        ("launch_ms", float),  # when the next saccade starts
        ("planned", bool),  # whether `next` holds it
        ("cause", np.int8),  # its `Cause`
        ("next", PLAN),
        ("next_velocity", float, 2),  # of its target, in frames a millisecond
        ("current", PLAN),
    ]
)


class Landings(NamedTuple):
    """Fixations whose saccade has started, one row each."""

    observer: Ints
    number: Ints
    place: Floats
    onset_ms: Floats
    duration_ms: Floats
    saccade_ms: Floats
    cell: Ints


class Crowd:
    """Starts empty: `configure`, then `resize`, brings the observers in."""

    def __init__(self, seed: int, viewing: int, trial: int = 0) -> None:
        self._seed = seed
        self._viewing = viewing
        self._trial = trial
        self.keys = observer_keys(seed, viewing, 0)
        self._traits: Floats = np.zeros((len(TRAITS), 0), np.float32)
        self._chooser: Chooser
        self._numbers = np.zeros(0, np.intp)  # of each one's latest fixation, also for those who have left
        self._history = History.opening(np.arange(0), np.zeros((0, 2)))
        self._state = np.zeros(0, _OBSERVER)
        self.moves: Moves = np.zeros(0, MOVE)
        self.extrapolation = Extrapolation()
        self._pursuing = False
        self._planned_until_ms = 0.0
        self._frame_interval_ms = 1.0
        self._to_plan = np.zeros(0, np.intp)
        self._recent_views: deque[tuple[float, View]] = deque()  # with their times, back to one SACCADE_DELAY_MS old

    def __len__(self) -> int:
        return len(self.moves)

    @property
    def next_launch_ms(self) -> float:
        return float(self._state["launch_ms"].min())

    def configure(self, category: Category, options: Options) -> None:
        if options.observers > len(self._numbers):
            self.keys = observer_keys(self._seed, self._viewing, options.observers, self._trial)
            self._traits = normal_pairs(self.keys[Purpose.TRAITS], np.array(0), 2).T[: len(TRAITS)]
            self._numbers = np.append(self._numbers, np.full(options.observers - len(self._numbers), -1))
        self._chooser = Chooser(category, options, self._traits)

    def resize(self, view: View, t_ms: float) -> Landings:
        """Drops or adds observers to match the options. Gives the opening fixations of the new ones."""
        options = self._chooser.options
        observer = np.arange(len(self), options.observers)
        keys = self.keys[Purpose.TRAITS, observer]
        step = np.array(1 + 2 * self._trial)
        if options.start == "random":
            place = uniforms(keys, step, 2)
        else:
            place = np.clip(0.5 + START_SPREAD_DEG * normal_pairs(keys, step) / view.size_deg, 0, 1)
        if view.ban:
            place = view.ban.avoided(place)
        history = History.opening(observer, place)
        duration_ms = self._chooser.duration_ms(history, view, uniforms(keys, step + 1, 2))
        onset_ms = np.full(len(observer), t_ms)
        state = np.zeros(len(observer), _OBSERVER)
        state["launch_ms"] = onset_ms + duration_ms

        kept = slice(options.observers)
        self._history = History.joined([self._history[kept], history])
        self._state = np.concatenate([self._state[kept], state])
        self.moves = np.concatenate([self.moves[kept], new_moves(observer, onset_ms - 1, onset_ms, place, place)])
        self._numbers[observer] += 1
        self.moves["number"][observer] = self._numbers[observer]
        no_flight = np.zeros(len(observer))
        return Landings(observer, self._numbers[observer], place, onset_ms, duration_ms, no_flight, start_cell(place))

    def run_to(self, view: View, t_ms: float) -> list[tuple[Landings, Moves]]:
        """Makes all the saccades that start before `t_ms`, in rounds."""
        self.plan_ahead(view)
        state = self._state
        rounds: list[tuple[Landings, Moves]] = []
        while len(due := (state["launch_ms"] < t_ms).nonzero()[0]):
            if not state["planned"][due].all():
                self._plan_in_time(due[~state["planned"][due]], view)
            rounds.append(self._launch(due, view))
        return rounds

    @property
    def has_plans_due(self) -> bool:
        return len(self._to_plan) > 0

    def plan_ahead(self, view: View) -> None:
        """Plans, on the newest frame, the saccades that start soon after it. When this is called changes nothing."""
        observer = self._to_plan[self._to_plan < len(self)]
        self._to_plan = self._to_plan[:0]
        self._plan_in_time(observer, view)

    def drop_plans(self) -> None:
        """The saccades that have not started are planned anew."""
        self._state["planned"] = False
        self._recent_views.clear()

    def see(self, view: View, t_ms: float) -> None:
        """Takes a new frame: targets move along with it, and the eyes answer what has changed."""
        elapsed_ms = t_ms - self.extrapolation.start_ms
        self._frame_interval_ms = max(elapsed_ms, 1.0)
        self._remember(view, t_ms)
        if self._pursuing or view.map.camera is not None or view.map.flow is not None:
            self._track(view, t_ms, self._frame_interval_ms)
        self.extrapolation = Extrapolation(t_ms, min(2 * elapsed_ms, _LONGEST_EXTRAPOLATION_MS))
        if view.map.cut:
            self._notice_cut(view, t_ms)
        else:
            self._notice_fading(view, t_ms)
        # A batch also takes those who start before the next batch is ready.
        if t_ms + SACCADE_DELAY_MS + elapsed_ms / 2 >= self._planned_until_ms:
            self._planned_until_ms = t_ms + SACCADE_DELAY_MS + PLAN_EVERY_MS
        unplanned = ~self._state["planned"] & (self._state["launch_ms"] < self._planned_until_ms)
        self._to_plan = unplanned.nonzero()[0]

    def interrupt(self, t_ms: float) -> None:
        """Every fixation ends as soon as a new saccade can be made."""
        self.drop_plans()
        self._state["cause"] = Cause.CHOICE
        self._end_early(np.arange(len(self)), t_ms + SACCADE_DELAY_MS)

    def send_to(
        self, observer: Ints, place: Floats, view: View, t_ms: float, latest_onset_ms: float, until_ms: float
    ) -> Landings:
        """Saccades to one (1, 2) place start at once, whatever the map says, and the eyes stay until `until_ms`."""
        plans = np.zeros(len(observer), PLAN)
        plans["place"] = place
        self._state["next"][observer] = plans
        self._state["next_velocity"][observer] = 0
        longest_ms = max(latest_onset_ms - t_ms, 1.0)
        landings = self._launch_now(observer, replace(view, ban=None), t_ms, longest_ms)
        duration_ms = np.maximum(until_ms - landings.onset_ms, 1.0)
        self._history.duration_ms[observer] = np.minimum(duration_ms, _LONGEST_REMEMBERED_MS)
        self._state["launch_ms"][observer] = landings.onset_ms + duration_ms
        return landings._replace(duration_ms=duration_ms)

    def hold_at(self, place: Floats, t_ms: float) -> None:
        """In place of `see` after `send_to`: the eyes answer nothing in the frame, and their target is now here."""
        self.moves["aim"] = self._history.places[:, 0] = place
        self.extrapolation = Extrapolation(t_ms, 0.0)
        self.drop_plans()

    def leave_ban(self, view: View, t_ms: float) -> Landings | None:
        """Eyes that are in the view's ban, or on their way there, start for somewhere else at once."""
        assert view.ban
        aim = aim_at(self.moves, np.maximum(self.moves["onset_ms"], t_ms), self.extrapolation)
        observer = view.ban.covers(aim).nonzero()[0]
        if not len(observer):
            return None
        self._state["cause"][observer] = Cause.CHOICE
        self._plan(observer, view)
        return self._launch_now(observer, view, t_ms, math.inf)

    def scroll(self, share: float, view: View, t_ms: float) -> Landings:
        """The picture has moved up by this share of its height. All go on from where they were, or from its edge."""
        for places in (self.moves["origin"], self.moves["aim"], self._history.places[:, 0]):
            places[:, 1] = (places[:, 1] - share).clip(0, 1)
        observer = np.arange(len(self))
        self.drop_plans()
        self._state["cause"] = Cause.CHOICE
        self._plan(observer, view)
        return self._launch_now(observer, view, t_ms, math.inf)

    def eyes(self, t_ms: float) -> Floats:
        return position(self.moves, t_ms, self.extrapolation)

    def _remember(self, view: View, t_ms: float) -> None:
        views = self._recent_views
        if not views or t_ms - views[-1][0] >= _REMEMBER_EVERY_MS:
            views.append((t_ms, view))
        while len(views) > 1 and views[1][0] <= t_ms - SACCADE_DELAY_MS:
            views.popleft()

    def _plan_in_time(self, observer: Ints, view: View) -> None:
        """After a very short fixation the newest frame comes too late to aim a saccade, so an earlier one does."""
        is_early = self._state["launch_ms"][observer] < self.extrapolation.start_ms + SACCADE_DELAY_MS
        if self._recent_views and is_early.any():
            self._plan(observer[is_early], self._recent_views[0][1])
            observer = observer[~is_early]
        if len(observer):
            self._plan(observer, view)

    def _plan(self, observer: Ints, view: View) -> None:
        state = self._state
        keys = self.keys[Purpose.SACCADE, observer]
        number = self._numbers[observer] + 1
        cause = state["cause"][observer]
        state["next"][observer] = make_plans(self._chooser, self._history[observer], view, keys, number, cause)
        # Until the next frame says more, the target is taken to go on as it came.
        places = state["next"]["place"][observer]
        in_world = self._chooser.options.has_lens
        state["next_velocity"][observer] = pursuit.velocity_at(places, view, self._frame_interval_ms, in_world)
        state["planned"][observer] = True

    def _launch_now(self, observer: Ints, view: View, t_ms: float, longest_ms: float) -> Landings:
        """A saccade in flight is turned aside, and the new fixation takes the number of the one that never began."""
        moves = self.moves[observer]
        in_flight = moves["onset_ms"] > t_ms
        self._numbers[observer] -= in_flight
        self.moves["aim"][observer] = position(moves, t_ms, self.extrapolation)
        self.moves["velocity"][observer] = 0
        self._state["launch_ms"][observer] = t_ms
        landings, _ = self._launch(observer, view, longest_ms)
        return landings._replace(saccade_ms=landings.saccade_ms + in_flight * (t_ms - moves["launch_ms"]))

    def _launch(self, observer: Ints, view: View, longest_ms: float = math.inf) -> tuple[Landings, Moves]:
        state = self._state[observer]
        launch_ms = state["launch_ms"]
        plan = state["next"]
        if view.ban:
            plan["place"] = view.ban.avoided(plan["place"])
        origin = aim_at(self.moves[observer], launch_ms, self.extrapolation)
        usual_ms = self._chooser.flight_ms(np.hypot(*((plan["place"] - origin) * view.size_deg).T))
        moves = new_moves(observer, launch_ms, launch_ms + usual_ms, origin, plan["place"])
        moves["number"] = self._numbers[observer] + 1
        moves["held_ms"] = launch_ms - self.moves["onset_ms"][observer]
        vary_saccades(moves, self.keys[Purpose.FLIGHT, observer], fitted_dynamics(), longest_ms)
        onset_ms = moves["onset_ms"]
        saccade_ms = onset_ms - launch_ms
        # The saccade lands where a moving target will be by then, with the eye already at its speed.
        moves["velocity"] = PURSUIT_GAIN * state["next_velocity"]
        if view.ban:
            moves["velocity"][view.ban.covers(aim_at(moves, onset_ms, self.extrapolation))] = 0
        self.moves[observer] = moves

        self._history.arrive(observer, plan["place"])
        self._history.duration_ms[observer] = plan["duration_ms"]
        self._numbers[observer] += 1
        self._state["current"][observer] = plan
        self._state["launch_ms"][observer] = onset_ms + plan["duration_ms"]
        self._state["planned"][observer] = False
        self._state["cause"][observer] = Cause.CHOICE
        place = aim_at(moves, onset_ms, self.extrapolation)
        number = self._numbers[observer]
        return Landings(observer, number, place, onset_ms, plan["duration_ms"], saccade_ms, start_cell(origin)), moves

    def _track(self, view: View, t_ms: float, elapsed_ms: float) -> None:
        """Keeps targets on what they are part of and remembered places fixed in the scene, and sets the pursuit."""
        state = self._state
        moves = self.moves
        remembered = self._history.places
        camera = view.map.camera
        before = np.concatenate([remembered[:, 0], state["next"]["place"]])
        salience = np.concatenate([state["current"]["salience"], state["next"]["salience"]])
        in_world = self._chooser.options.has_lens
        after = pursuit.followed(before, salience, view, elapsed_ms, in_world)
        moves["aim"] = aim_at(moves, t_ms, self.extrapolation)
        if camera is not None:
            remembered[:] = transform_points(camera, remembered)
            if in_world:
                # The head has turned, not a picture on a screen, and a reflex holds the eye still in the world.
                for places in (before, moves["aim"], moves["origin"]):
                    places[:] = np.nan_to_num(transform_points(camera, places), nan=0.5).clip(0, 1)
        count = len(self)
        velocity = (after - before) / elapsed_ms
        remembered[:, 0] = after[:count]
        state["next"]["place"] = after[count:]
        state["next_velocity"] = velocity[count:]
        moves["velocity"] = pursuit.eye_velocity(moves["velocity"], velocity[:count], elapsed_ms)
        self._pursuing = bool(velocity.any() or moves["velocity"].any())

        slipped = pursuit.longer_than((after[:count] - moves["aim"]) * view.size_deg, CATCH_UP_DEG)
        behind = (slipped & (state["launch_ms"] > t_ms + CATCH_UP_MS)).nonzero()[0]
        if len(behind):
            state["cause"][behind] = Cause.CATCH_UP
            self._end_early(behind, t_ms + CATCH_UP_MS)

    def _notice_fading(self, view: View, t_ms: float) -> None:
        """Observers leave early what has lost its salience, because it is gone or something else has taken it."""
        current = self._state["current"]
        has_faded = view.salience(*self._history.places[:, 0].T) < current["least_salience"]
        can_react = self._state["launch_ms"] >= t_ms + SACCADE_DELAY_MS
        faded = (has_faded & can_react).nonzero()[0]
        if len(faded):
            self._state["cause"][faded] = Cause.CAPTURE
            self._end_early(faded, t_ms + current["reaction_ms"][faded])

    def _notice_cut(self, view: View, t_ms: float) -> None:
        """A new scene is looked at like a new picture: the old one is forgotten, and a fixation may end early."""
        state = self._state
        self._history = History.opening(self._history.observer, self._history.places[:, 0])
        draws = uniforms(self.keys[Purpose.CUT, : len(self)], self._numbers[: len(self)], 2)
        reaction_ms = np.maximum(self._chooser.duration_ms(self._history, view, draws), SACCADE_DELAY_MS)
        state["planned"] &= state["launch_ms"] < t_ms + SACCADE_DELAY_MS
        state["cause"] = Cause.CHOICE
        state["current"]["least_salience"] = 0
        self._end_early(np.arange(len(self)), t_ms + reaction_ms)

    def _end_early(self, observer: Ints, launch_ms: Floats | float) -> None:
        """Brings these observers' next saccades forward, if they were due later, and has them planned anew."""
        launch_ms = np.maximum(launch_ms, self.moves["onset_ms"][observer] + _SHORTEST_FIXATION_MS)
        sooner = launch_ms < self._state["launch_ms"][observer]
        self._state["launch_ms"][observer[sooner]] = launch_ms[sooner]
        self._state["planned"][observer[sooner]] = False
