"""The parts of a robot, put together for one viewing. Times count from the viewing's start."""

import math

import numpy as np

from streamer.arrays import Floats
from streamer.frames.frame import Frame
from streamer.options import Options
from streamer.robot.attention import Attention, in_conversation
from streamer.robot.head_control import HeadController
from streamer.robot.order import Order
from streamer.robot.overlay import OverlayDetector
from streamer.robot.posture import Posture


class Robot:
    """Its directions belong to one frame of reference, so make a new one when the first pose comes."""

    def __init__(self, t_ms: float, posture: Posture, options: Options) -> None:
        self.overlay = OverlayDetector()
        self.attention = Attention(options.seed)
        self.is_stale = False
        self._head = HeadController(t_ms)
        self._t_ms = t_ms
        self._frame_ms = t_ms
        self._has_halted = False
        self.configure(posture, options)

    @staticmethod
    def is_needed(options: Options) -> bool:
        return options.has_lens or in_conversation(options)

    @property
    def head_deg(self) -> Floats:
        """(observers, 2) yaw and pitch. The yaw counts whole turns as the client's poses do."""
        return self._head.angles_deg + np.array([self.posture.whole_turns_deg, 0])

    @property
    def next_update_ms(self) -> float:
        """When `head_deg` or `is_stale` should next be reported, if no frame comes first."""
        return min(self._head.next_update_ms, math.inf if self.is_stale else self._stale_from_ms)

    def configure(self, posture: Posture, options: Options) -> None:
        self.posture = posture
        self._options = options
        if options.observers != len(self._head.angles_deg):
            self._head.resize(options.observers, posture)

    def see(self, frame: Frame, t_ms: float) -> None:
        """Call `configure` with the frame's posture first."""
        if self._options.has_lens:
            self.overlay.see(frame, self.posture.viewpoint)
        self._frame_ms = t_ms
        self.is_stale = False
        self._has_halted = False

    def run_to(self, t_ms: float, eyes: Floats, order: Order | None) -> None:
        """Moves the necks. `eyes` are the (observers, 2) places looked at by then, and `order` holds at the start."""
        head = self._head
        posture = self.posture
        options = self._options
        elapsed_ms = t_ms - self._t_ms
        self.is_stale = t_ms >= self._stale_from_ms
        if order and order.in_world:
            # A direction in the world needs no picture.
            head.turn_to(order.target[0], 0, posture, options)
            self._has_halted = False
        halt_ms = max(self._stale_from_ms, self._t_ms, order.until_ms if order else -math.inf)
        if t_ms >= halt_ms and not self._has_halted:
            head.run_to(halt_ms, options)
            head.stop(posture, options)
            self._has_halted = True
        head.run_to(t_ms, options)
        self._t_ms = t_ms
        if self.is_stale or order:
            return
        focus = self.attention.focus
        if focus:
            head.turn_to(focus.person.direction_deg, options.head_dead_zone_deg, posture, options)
        else:
            head.follow(posture.viewpoint.directions(eyes), elapsed_ms, self.attention.people_in_view, posture, options)

    @property
    def _stale_from_ms(self) -> float:
        return self._frame_ms + self._options.stale_ms
