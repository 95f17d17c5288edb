"""Has threads use the interpreter a whole step at a time, and not call by call.

A frame makes hundreds of short calls to NumPy and OpenCV, each of which drops the GIL and wakes any thread that waits
for it. Two threads that do so at once get less done than one alone (the convoy effect).
"""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

LEASE_S = 0.015  # several times an ordinary frame's step


class CoarseLock:
    """It guards no data. Nobody waits for a holder whose lease is over, so a long step cannot stall the others."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._taken_s = 0.0
        self._loop_has_asked = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """For a worker thread."""
        acquired = self._acquire()
        try:
            yield
        finally:
            if acquired:
                self._lock.release()

    def hold_for_loop(self) -> None:
        """For the event loop, which keeps it while it serves all the sockets that are ready."""
        if not self._loop_has_asked:
            self._loop_has_asked = True
            asyncio.get_running_loop().call_soon(self._release_for_loop, self._acquire())

    def _release_for_loop(self, acquired: bool) -> None:
        self._loop_has_asked = False
        if acquired:
            self._lock.release()

    def _acquire(self) -> bool:
        lease_left_s = self._taken_s + LEASE_S - time.monotonic()
        acquired = self._lock.acquire(timeout=max(lease_left_s, 0))
        if acquired:
            self._taken_s = time.monotonic()
        return acquired
