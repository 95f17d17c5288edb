"""The motion of a pan-tilt neck towards its goal, within limits on speed and acceleration."""

import numpy as np

from streamer.arrays import Floats

# The acceleration is constant within each tick, so the path keeps its limits at whatever times it is read.
TICK_MS = 20.0
_TICK_S = TICK_MS / 1000
_AXIS_SHARES = np.array([0.8, 0.6])  # of the acceleration, for yaw and pitch; their squares sum to 1
_AT_GOAL_DEG = 1e-6


class Neck:
    """One neck an observer. Angles are (observers, 2) arrays of yaw and pitch in degrees; yaw does not wrap.

    Set `goal_deg` at any time. The neck gets there as soon as its limits allow, and stops without overshoot.
    """

    def __init__(self, t_ms: float = 0.0) -> None:
        self.goal_deg: Floats = np.zeros((0, 2))
        self._tick_end_ms = t_ms
        # At the end of the present tick:
        self._angles_deg: Floats = np.zeros((0, 2))
        self._velocity_dps: Floats = np.zeros((0, 2))
        self._acceleration_dps2: Floats = np.zeros((0, 2))

    @property
    def is_moving(self) -> bool:
        """Whether any neck is under way, or about to be."""
        is_off_goal = (np.abs(self.goal_deg - self._angles_deg) > _AT_GOAL_DEG).any()
        return bool(is_off_goal or self._velocity_dps.any() or self._acceleration_dps2.any())

    def resize(self, observers: int, start_deg: Floats) -> None:
        """Drops necks, or adds resting ones at the (2,) `start_deg`."""

        def resized(rows: Floats, new_row: Floats | float) -> Floats:
            return np.concatenate([rows, np.full((observers, 2), new_row)])[:observers]

        self.goal_deg = resized(self.goal_deg, start_deg)
        self._angles_deg = resized(self._angles_deg, start_deg)
        self._velocity_dps = resized(self._velocity_dps, 0)
        self._acceleration_dps2 = resized(self._acceleration_dps2, 0)

    def stop(self, acceleration_dps2: float) -> None:
        """Makes each goal the nearest place at which that neck can halt."""
        braking_deg = self._velocity_dps * np.abs(self._velocity_dps) / (2 * acceleration_dps2 * _AXIS_SHARES)
        self.goal_deg = self._angles_deg + braking_deg

    def run_to(self, t_ms: float, speed_dps: float, acceleration_dps2: float) -> Floats:
        """The angles at `t_ms`, which never decreases."""
        while self._tick_end_ms < t_ms:
            if not self.is_moving:
                self._tick_end_ms = float(np.ceil(t_ms / TICK_MS)) * TICK_MS
                break
            self._tick(speed_dps, acceleration_dps2 * _AXIS_SHARES)
        early_s = (self._tick_end_ms - t_ms) / 1000
        return self._angles_deg - (self._velocity_dps - self._acceleration_dps2 * early_s / 2) * early_s

    def _tick(self, speed_dps: float, acceleration_dps2: Floats) -> None:
        velocity = self._velocity_dps
        step_dps = acceleration_dps2 * _TICK_S
        # Whatever the new velocity is, the present one adds half a tick of travel.
        left_deg = self.goal_deg - self._angles_deg - velocity * _TICK_S / 2
        # The highest speed from which whole ticks of braking, and a last part of one, cover just what is left.
        steps = np.abs(left_deg) / (step_dps * _TICK_S)
        whole = np.floor(np.sqrt(0.25 + 2 * steps) - 0.5)
        safe_dps = step_dps * (whole / 2 + steps / (whole + 1))
        wanted = np.where(np.abs(left_deg) > _AT_GOAL_DEG, np.copysign(safe_dps, left_deg), 0)
        # A limit that was just lowered is reached by braking, too.
        top_dps = np.maximum(speed_dps, np.hypot(*velocity.T) - step_dps.min())[:, None]
        wanted = _no_faster_than(wanted, top_dps)
        new_velocity = _no_faster_than(np.clip(wanted, velocity - step_dps, velocity + step_dps), top_dps)

        self._angles_deg = self._angles_deg + (velocity + new_velocity) * _TICK_S / 2
        self._acceleration_dps2 = (new_velocity - velocity) / _TICK_S
        self._velocity_dps = new_velocity
        self._tick_end_ms += TICK_MS


def _no_faster_than(velocity: Floats, top: Floats) -> Floats:
    return velocity * (top / np.maximum(np.hypot(*velocity.T)[:, None], top))
