"""The share of the machine that the network gets for live streams, all of them together."""

import threading

NETWORK_SHARE = 1 / 6  # of the cores' time; the frames need the rest
LONGEST_WAIT_MS = 8000


class PassBudget:
    """A lone stream may use the whole share, and many streams take turns. Any number of threads may call it at once."""

    def __init__(self, cores: int) -> None:
        # Held by a live stream that waits for a still's map. Half of the cores always stay free for video.
        self.may_wait = threading.Semaphore(max(1, cores // 2))
        self._cores = cores
        self._lock = threading.Lock()
        self._spent_until_ms = 0.0

    def charge(self, begun_ms: float, ended_ms: float) -> float:
        """Counts a pass that ran between these times of a monotonic clock. Gives when its stream has a turn again."""
        with self._lock:
            spent_ms = (ended_ms - begun_ms) / (NETWORK_SHARE * self._cores)
            self._spent_until_ms = min(max(self._spent_until_ms, begun_ms) + spent_ms, ended_ms + LONGEST_WAIT_MS)
            return self._spent_until_ms
