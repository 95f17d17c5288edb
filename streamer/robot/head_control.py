"""When a robot's head turns, and where to. Eyes jump several times a second; the head waits until they settle."""

import math

import numpy as np

from streamer.arrays import Floats
from streamer.geometry.orientation import wrapped
from streamer.options import Options
from streamer.robot.neck import Neck
from streamer.robot.posture import Posture

# These are chosen, not fitted.
FOLLOW_AFTER_MS = 800.0  # the head follows eyes that have been outside the dead zone for this long
SMOOTHING_MS = 250.0  # it goes to their mean direction over about this time
PEOPLE_DEAD_ZONE_DEG = 15.0  # the dead zone while people are in view: turning to each would lose sight of the others
SHORTFALL = 0.6  # of that dead zone: the head then stops so far short of its goal, and leaves the rest to the eyes
UPDATE_EVERY_MS = 40.0  # between frames, while the neck moves; at 30 fps the frames' replies do it all


class HeadController:
    """One head an observer. Angles are (observers, 2) arrays of yaw and pitch in the world, in degrees."""

    def __init__(self, t_ms: float) -> None:
        self._neck = Neck(t_ms)
        self._t_ms = t_ms
        self._mean_gaze_deg: Floats = np.zeros((0, 2))
        self._outside_ms: Floats = np.zeros(0)  # how long each gaze has been outside the dead zone
        self.angles_deg: Floats = np.zeros((0, 2))

    @property
    def next_update_ms(self) -> float:
        return self._t_ms + UPDATE_EVERY_MS if self._neck.is_moving else math.inf

    def resize(self, observers: int, posture: Posture) -> None:
        """New heads start where the camera points."""
        start_deg = np.full((observers, 2), posture.camera_deg)
        self._neck.resize(observers, posture.camera_deg)
        self._mean_gaze_deg = np.concatenate([self._mean_gaze_deg, start_deg])[:observers]
        self._outside_ms = np.concatenate([self._outside_ms, np.zeros(observers)])[:observers]
        self.angles_deg = np.concatenate([self.angles_deg, start_deg])[:observers]

    def run_to(self, t_ms: float, options: Options) -> None:
        self.angles_deg = self._neck.run_to(t_ms, options.head_speed_dps, options.head_acceleration_dps2)
        self._t_ms = t_ms

    def follow(
        self, gaze_deg: Floats, elapsed_ms: float, people_in_view: bool, posture: Posture, options: Options
    ) -> None:
        """Sets a new goal for each head whose eyes have settled outside its dead zone.

        `gaze_deg` is where the eyes have pointed for the last `elapsed_ms`.
        """
        dead_zone_deg = options.head_dead_zone_deg
        shortfall_deg = 0.0
        if people_in_view:
            dead_zone_deg = max(dead_zone_deg, min(PEOPLE_DEAD_ZONE_DEG, options.width_deg / 4))
            shortfall_deg = SHORTFALL * dead_zone_deg
        gaze_deg = self._reachable(gaze_deg, posture, options)
        self._mean_gaze_deg += (gaze_deg - self._mean_gaze_deg) * -math.expm1(-elapsed_ms / SMOOTHING_MS)
        is_outside = self._is_beyond(self._mean_gaze_deg, dead_zone_deg)
        self._outside_ms = (self._outside_ms + elapsed_ms) * is_outside
        due = self._outside_ms >= FOLLOW_AFTER_MS
        self._outside_ms[due] = 0
        to_rest_deg = wrapped(posture.rest_deg(options) - self._mean_gaze_deg)
        share = shortfall_deg / np.maximum(np.hypot(*to_rest_deg.T), max(shortfall_deg, 1e-9))
        self._set_goal(due, self._mean_gaze_deg + share[:, None] * to_rest_deg, posture, options)

    def turn_to(self, direction_deg: Floats, slack_deg: float, posture: Posture, options: Options) -> None:
        """Turns at once to a (2,) direction, if that is further off than `slack_deg`."""
        self._mean_gaze_deg = self._reachable(direction_deg[None], posture, options)
        self._outside_ms[:] = 0
        self._set_goal(self._is_beyond(self._mean_gaze_deg, slack_deg), self._mean_gaze_deg, posture, options)

    def stop(self, posture: Posture, options: Options) -> None:
        """Brakes every neck as hard as its limits allow."""
        self._neck.stop(options.head_acceleration_dps2)
        self._neck.goal_deg = self._neck.goal_deg.clip(*posture.neck_range_deg(options))

    def _reachable(self, direction_deg: Floats, posture: Posture, options: Options) -> Floats:
        """The nearest direction that each neck can reach. One that turns freely takes the shorter way round."""
        low, high = posture.neck_range_deg(options)
        near_deg = self.angles_deg if math.isinf(high[0]) else np.broadcast_to((low + high) / 2, self.angles_deg.shape)
        # A direction just past one limit may lie behind the body's back. The neck must not swing to the other limit.
        on_this_side = self.angles_deg + wrapped(direction_deg - self.angles_deg)
        about_the_body = near_deg + wrapped(direction_deg - near_deg)
        out_of_reach = (about_the_body < low) | (about_the_body > high)
        is_near = np.abs(on_this_side - self.angles_deg) < 90
        return np.where(out_of_reach & is_near, on_this_side, about_the_body).clip(low, high)

    def _is_beyond(self, direction_deg: Floats, slack_deg: float) -> np.ndarray:
        return np.hypot(*(direction_deg - self._neck.goal_deg).T) > slack_deg

    def _set_goal(self, which: np.ndarray, goal_deg: Floats, posture: Posture, options: Options) -> None:
        goal_deg = np.where(which[:, None], goal_deg, self._neck.goal_deg)
        self._neck.goal_deg = goal_deg.clip(*posture.neck_range_deg(options))
