import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from streamer.server.streams import coarse_lock
from streamer.server.streams.coarse_lock import CoarseLock

PATIENCE_S = 30


def take(lock):
    with lock.held():
        pass


async def test_a_worker_waits_until_the_loop_has_served_its_sockets(monkeypatch):
    monkeypatch.setattr(coarse_lock, "LEASE_S", 2 * PATIENCE_S)
    lock = CoarseLock()
    with ThreadPoolExecutor(1) as worker:
        lock.hold_for_loop()
        lock.hold_for_loop()
        step = worker.submit(take, lock)
        assert not wait([step], 0.05).done
        await asyncio.wait_for(asyncio.wrap_future(step), PATIENCE_S)


async def test_a_step_that_never_ends_stalls_neither_a_worker_nor_the_loop():
    lock = CoarseLock()
    with lock.held():
        worker = threading.Thread(target=take, args=[lock], daemon=True)
        worker.start()
        worker.join(PATIENCE_S)
        assert not worker.is_alive()
        lock.hold_for_loop()
        await asyncio.sleep(0)


def test_a_step_that_fails_lets_go(monkeypatch):
    monkeypatch.setattr(coarse_lock, "LEASE_S", 2 * PATIENCE_S)
    lock = CoarseLock()
    with pytest.raises(ValueError), lock.held():
        raise ValueError
    worker = threading.Thread(target=take, args=[lock], daemon=True)
    worker.start()
    worker.join(PATIENCE_S)
    assert not worker.is_alive()
