"""Holds a live stream's packets between the network and the decoder, and keeps the delay from growing."""

import math
from collections import deque
from typing import NamedTuple

MAX_DELAY_S = 1.0  # when the decoder is further behind than this, it starts again at the next keyframe
MAX_STEP_S = 5.0  # a longer step between timestamps is a break in them
MAX_AHEAD_S = 60.0
REVIEW_S = 20.0  # longer than a segment, so that each review sees the buffer at its lowest
MARGIN_S = 0.5


class _Entry[Packet](NamedTuple):
    packet: Packet
    due_s: float
    is_keyframe: bool


class Backlog[Packet]:
    """A queue that drops what is late, but only so that what remains can still be decoded. It has no clock or lock."""

    def __init__(self) -> None:
        self._entries: deque[_Entry[Packet]] = deque()
        self._needs_keyframe = False

    @property
    def next_due_s(self) -> float:
        return self._entries[0].due_s if self._entries else math.inf

    def put(self, packet: Packet, due_s: float, is_keyframe: bool, now_s: float) -> None:
        self._entries.append(_Entry(packet, due_s, is_keyframe))
        self._drop_late(now_s)

    def take(self, now_s: float) -> Packet | None:
        """The next packet to decode, if one is due."""
        self._drop_late(now_s)
        return self._entries.popleft().packet if self.next_due_s <= now_s else None

    def _drop_late(self, now_s: float) -> None:
        entries = self._entries
        newest_keyframe = 0
        for position, entry in enumerate(entries):
            if entry.due_s > now_s:
                break
            if entry.is_keyframe:
                newest_keyframe = position
        for _ in range(newest_keyframe):
            entries.popleft()
        while entries:
            is_late = entries[0].due_s < now_s - MAX_DELAY_S
            self._needs_keyframe = is_late or (self._needs_keyframe and not entries[0].is_keyframe)
            if not self._needs_keyframe:
                break
            entries.popleft()


class JitterBuffer:
    """Spreads out packets that come a segment at a time, as in HLS, by their timestamps.

    A late packet puts off all that follow. Delay that then proves needless is taken back.
    """

    def __init__(self) -> None:
        self._stamp_s = math.inf
        self._due_s = -math.inf
        self._review_s = -math.inf
        self._least_wait_s = 0.0

    def due_s(self, stamp_s: float, now_s: float) -> float:
        """When to decode the packet with this timestamp, which came at `now_s`."""
        step_s = stamp_s - self._stamp_s
        self._stamp_s = stamp_s
        self._due_s += step_s if 0 <= step_s <= MAX_STEP_S else 0
        self._due_s = min(max(self._due_s, now_s), now_s + MAX_AHEAD_S)
        self._least_wait_s = min(self._least_wait_s, self._due_s - now_s)
        if now_s >= self._review_s:
            self._due_s -= max(0.0, self._least_wait_s - MARGIN_S)
            self._review_s = now_s + REVIEW_S
            self._least_wait_s = math.inf
        return self._due_s
