"""The worker threads. Each kind of work has its own, so that quick work never queues behind slow work."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from streamer.server.streams.coarse_lock import CoarseLock

NETWORK_NICENESS = 7


def _yield_to_frames() -> None:
    """On a busy machine frames come before the network, which then runs less often."""
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        os.nice(NETWORK_NICENESS)


class Threads:
    def __init__(self, cores: int) -> None:
        half = max(1, cores // 2)
        self.live = ThreadPoolExecutor(cores, "live")  # turns of streams with clock=live
        self.batch = ThreadPoolExecutor(cores, "batch")  # turns of streams with clock=frames
        # Huge pictures, and streams whose turns take long. That these threads are few also bounds the memory.
        self.slow = ThreadPoolExecutor(half, "slow")
        self.network = ThreadPoolExecutor(half, "network", initializer=_yield_to_frames)
        self.previews = ThreadPoolExecutor(half, "previews")
        self.coarse_lock = CoarseLock()

    def close(self) -> None:
        """Drops the work that waits, and waits for the work under way."""
        for pool in (self.live, self.batch, self.slow, self.previews, self.network):
            pool.shutdown(cancel_futures=True)
