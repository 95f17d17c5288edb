"""One unbroken viewing: maps, orders and time in, gaze out. The simulator starts a new one for each epoch."""

import math
from dataclasses import dataclass, replace

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.eyes.category import Category
from streamer.eyes.constants import SACCADE_DELAY_MS
from streamer.eyes.crowd import Crowd, Landings
from streamer.eyes.forecast import Forecast
from streamer.eyes.pupil import Pupils
from streamer.eyes.samples import Trace
from streamer.eyes.view import View
from streamer.fixations import FixationQueue, FrameInfo
from streamer.frames.frame import Frame
from streamer.frames.scaling import size_of
from streamer.gaze import Gaze
from streamer.options import LookAt, Options
from streamer.robot.order import Order
from streamer.robot.posture import Posture
from streamer.robot.robot import Robot
from streamer.saliency.region_map import RegionMap
from streamer.saliency.saliency_map import SaliencyMap


@dataclass(frozen=True)
class Presentation:
    """The newest frame, and all that decides how it is viewed."""

    frame: Frame | None  # None where only its map was kept
    info: FrameInfo
    posture: Posture
    map: SaliencyMap
    category: Category
    options: Options


class Viewing:
    """A step is `run_to`, perhaps `see` or `look_at`, then `report`. Inside, time counts from the first frame."""

    _map: SaliencyMap  # with the regions in it
    _view: View  # what the eyes choose from

    def __init__(self, t_ms: float, shown: Presentation, restarts: int, trial: int = 0) -> None:
        self.shown = shown
        self._zero_ms = t_ms
        self._now_ms = 0.0
        self._crowd = Crowd(shown.options.seed, restarts, trial)
        self._pupils = Pupils()
        self._fixations = FixationQueue(t_ms)
        self._regions: RegionMap | None = None
        self._robot: Robot | None = None
        self._order: Order | None = None
        self._reaction_due = False  # the crowd has not yet seen the newest frame
        self._crowd.configure(shown.category, shown.options)
        self._show(shown, is_new_frame=True)
        self._resize_crowd()

    @property
    def next_onset_ms(self) -> float:
        reaction_ms = self._now_ms + SACCADE_DELAY_MS if self._reaction_due else math.inf
        launch_ms = min(self._crowd.next_launch_ms, reaction_ms)
        return min(self._zero_ms + launch_ms, self._fixations.next_onset_ms)

    @property
    def next_head_ms(self) -> float:
        return self._zero_ms + self._robot.next_update_ms if self._robot and self.shown.options.has_lens else math.inf

    @property
    def can_prepare(self) -> bool:
        return self._reaction_due or self._crowd.has_plans_due

    def prepare(self) -> None:
        """Does the work on the newest frame that its own gaze did not need. When this is called changes nothing."""
        self._react()
        self._crowd.plan_ahead(self._view)

    def run_to(self, t_ms: float) -> Trace:
        """Moves the eyes on the frames seen so far."""
        self._react()
        crowd = self._crowd
        start_ms = self._now_ms
        end_ms = t_ms - self._zero_ms
        self._now_ms = end_ms
        moves = [crowd.moves.copy()]
        for landings, made in crowd.run_to(self._view, end_ms):
            self._queue_fixations(landings)
            moves.append(made)
        if self._robot:
            self._robot.run_to(end_ms, crowd.eyes(end_ms), self._order)
        if self._order and self._order.until_ms <= end_ms:
            self._order = None
        shown = self.shown
        pupils = self._pupils.run_to(end_ms, moves, shown.frame, self._view.size_deg)
        return Trace(
            moves,
            start_ms,
            end_ms,
            crowd.extrapolation,
            pupils,
            crowd.keys,
            shown.options,
            self._zero_ms,
            shown.info.size,
        )

    def see(self, shown: Presentation) -> None:
        """Takes the next frame."""
        if shown.info.size != self.shown.info.size:
            self._fixations.rescale(self.shown.info.size, shown.info.size)
        focus = self._robot and self._robot.attention.focus
        self._show(shown, is_new_frame=True)
        if self._order:
            self._crowd.hold_at(self._order.place(shown.posture.viewpoint), self._now_ms)
        else:
            self._reaction_due = True
            # Eyes take time to react, so it does not show in this frame's gaze. But for these it does.
            if self._robot or self._view.ban or shown.options.observers != len(self._crowd):
                self._react()
            if self._robot and self._robot.attention.focus is not focus:
                self._crowd.interrupt(self._now_ms)
            self._leave_ban()
        self._resize_crowd()

    def replace(self, shown: Presentation) -> None:
        """Takes the last frame with another map or other options. Time does not advance."""
        self._react()
        self._show(shown, is_new_frame=False)
        self._crowd.drop_plans()
        if not self._order:
            self._leave_ban()
        self._resize_crowd()

    def scroll(self, share: float) -> None:
        """After `see`: the window has moved down a page by this share of its height."""
        self._react()
        self._order = None
        landings = self._crowd.scroll(share, self._view, self._now_ms)
        self._fixations.withdraw(landings)
        self._queue_fixations(landings)

    def look_at(self, look_at: LookAt) -> None:
        shown = self.shown
        if look_at.hold_ms:
            viewpoint = shown.posture.viewpoint if shown.options.has_lens else None
            self._order = Order.of(look_at, self._now_ms, viewpoint, shown.info.size, self._order)
            self._follow_order(np.arange(len(self._crowd)))
        elif self._order:
            self._order = None
            self._crowd.interrupt(self._now_ms)

    def report(self, epoch: int, t_ms: float, trace: Trace) -> Gaze:
        shown = self.shown
        eyes = self._crowd.eyes(self._now_ms)
        robot = self._robot if shown.options.has_lens else None
        has_arrived = self._order is not None and self._order.arrival_ms <= self._now_ms
        return Gaze(
            epoch,
            t_ms,
            self._map.category,
            *shown.info.size,
            width_deg=shown.options.width_deg,
            fixations=self._fixations.take_begun(t_ms),
            eyes=eyes * shown.info.size,
            saliency=self._map.density,
            head=robot.head_deg if robot else None,
            eye_rays=self._rays(eyes, self._order if has_arrived else None),
            stale=robot.is_stale if robot else False,
            trace=trace.in_frame(shown.info.size),
            forecast=Forecast(shown.category, shown.options, self._view),
        )

    def _react(self) -> None:
        if self._reaction_due:
            self._reaction_due = False
            self._crowd.see(self._view, self._now_ms)

    def _show(self, shown: Presentation, is_new_frame: bool) -> None:
        """Makes the view for the eyes: the map, then the regions, then what the robot ignores and attends to."""
        options = shown.options
        if options is not self.shown.options or shown.category is not self.shown.category:
            self._crowd.configure(shown.category, options)
        self.shown = shown
        self._regions = self._regions_for(shown)
        robot = self._robot_for(shown)
        self._robot = robot
        gain = self._regions.gain if self._regions else None
        if robot:
            if is_new_frame and shown.frame:
                robot.see(shown.frame, self._now_ms)
            gain = robot.overlay.applied_to(gain, size_of(shown.map.density))
        self._map = shown.map
        if gain is not None:
            density = shown.map.density * gain
            self._map = replace(shown.map, density=density / density.sum())
        width, height = shown.info.size
        size_deg = np.array([options.width_deg, options.width_deg * height / width], np.float32)
        self._view = View(self._map, size_deg, self._regions.ban if self._regions else None)
        if robot:
            if is_new_frame:
                robot.attention.see(self._now_ms, self._map, gain, shown.posture, options)
            if is_new_frame and not self._order:
                robot.attention.choose(self._now_ms, self._crowd.eyes(self._now_ms)[:1], shown.posture, options)
            self._view = robot.attention.narrowed(self._view, shown.posture.viewpoint)

    def _regions_for(self, shown: Presentation) -> RegionMap | None:
        if not shown.options.regions:
            return None
        wanted = shown.options.regions, shown.info.size, size_of(shown.map.density)
        regions = self._regions if self._regions and self._regions.made_for == wanted else RegionMap(*wanted)
        regions.turn_to(shown.posture.viewpoint)
        return regions

    def _robot_for(self, shown: Presentation) -> Robot | None:
        if not Robot.is_needed(shown.options):
            return None
        if not self._robot or self._robot.posture.has_poses != shown.posture.has_poses:
            return Robot(self._now_ms, shown.posture, shown.options)
        self._robot.configure(shown.posture, shown.options)
        return self._robot

    def _resize_crowd(self) -> None:
        before = len(self._crowd)
        observers = self.shown.options.observers
        if observers != before:
            self._fixations.keep_observers(observers)
            self._queue_fixations(self._crowd.resize(self._view, self._now_ms))
            self._follow_order(np.arange(before, observers))

    def _follow_order(self, observer: Ints) -> None:
        order = self._order
        if order and len(observer):
            place = order.place(self.shown.posture.viewpoint)
            landings = self._crowd.send_to(observer, place, self._view, self._now_ms, order.arrival_ms, order.until_ms)
            self._fixations.withdraw(landings)
            self._queue_fixations(landings, order)

    def _leave_ban(self) -> None:
        landings = self._crowd.leave_ban(self._view, self._now_ms) if self._view.ban else None
        if landings:
            self._fixations.withdraw(landings)
            self._queue_fixations(landings)

    def _queue_fixations(self, landings: Landings, order: Order | None = None) -> None:
        labels = self._map.labels(landings.place)
        if self._regions:
            own = {thing.label for thing in self._map.objects} - {None}
            pairs = zip(labels, self._regions.labels(landings.place), strict=True)
            labels = [label if label in own else region or label for label, region in pairs]
        self._fixations.add(landings, self.shown.info, labels, self._rays(landings.place, order))

    def _rays(self, places: Floats, order: Order | None) -> Floats | None:
        """An order's ray is its own, also where that is out of view."""
        if not self.shown.options.has_lens:
            return None
        viewpoint = self.shown.posture.viewpoint
        if order and order.in_world:
            return viewpoint.rays(order.target).repeat(len(places), axis=0)
        return viewpoint.lens.rays(places)
