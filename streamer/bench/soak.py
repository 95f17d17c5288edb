"""Clients of every kind come and go, politely or not, while the server's memory is watched."""

import asyncio
import itertools
import random
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import msgpack
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from streamer.bench import Row
from streamer.bench.footage import Footage
from streamer.bench.server_process import ServerProcess
from streamer.categories import BUILT_IN

REPORTS = 10
FPS = 5
VISIT_S = (1, 10)
SIZES = ((1280, 720), (1280, 720), (640, 480), (360, 640))
OPTIONS = {
    "clock": ("live", "live", "frames"),
    "observers": (1, 15, 200),
    "category": (*BUILT_IN, "auto"),
    "saliency": ("default", "default", "xu2014", "uniform"),
    "maps": (0, 1),
    "sample_hz": (0, 0, 0, 250),
}


async def measure(server: ServerProcess, footage: Footage, minutes: float, streams: int) -> AsyncIterator[Row]:
    chance = random.Random(0)
    visits = itertools.count()

    async def read(socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            async for _ in socket:
                pass

    async def visit() -> None:
        """One producer and one watcher. Every other name is new, and the rest are taken over from each other."""
        count = next(visits)
        name = f"soak{count if count % 2 else -chance.randrange(streams)}"
        options = {option: chance.choice(values) for option, values in OPTIONS.items()}
        size = chance.choice(SIZES)
        first = chance.randrange(len(footage.jpegs))
        watching = server.connect(f"{name}/watch", format=chance.choice(["msgpack", "json"]), preview=count % 2)
        async with watching as watcher, server.connect(name, **options) as producer:
            reading = [producer, watcher] if chance.random() < 0.8 else [producer]
            readers = [asyncio.create_task(read(socket)) for socket in reading]
            with suppress(ConnectionClosed):
                for number in range(round(FPS * chance.uniform(*VISIT_S))):
                    frame = footage.frame(first + number, size) if chance.random() < 0.98 else {"image": b"broken"}
                    await producer.send(msgpack.packb(frame | {"type": "frame", "t_ms": 1000 * number / FPS}))
                    await asyncio.sleep(1 / FPS)
            if chance.random() < 0.3:
                producer.transport.abort()
                watcher.transport.abort()
        await asyncio.gather(*readers)

    async def visitors() -> None:
        while True:
            await visit()

    start_s = time.monotonic()
    tasks = [asyncio.create_task(visitors()) for _ in range(streams)]
    try:
        for report in range(1, REPORTS + 1):
            wait_s = start_s + 60 * minutes * report / REPORTS - time.monotonic()
            for ended in (await asyncio.wait(tasks, timeout=wait_s, return_when=asyncio.FIRST_EXCEPTION))[0]:
                ended.result()
            metrics = server.metrics()
            yield {
                "soak": f"after {(time.monotonic() - start_s) / 60:.1f} minutes",
                "frames": round(metrics["gaze_frames_total"]),
                "streams": round(metrics["gaze_streams"]),
                "watchers": round(metrics["gaze_watchers"]),
                "failures": round(metrics.get("gaze_errors_total internal", 0)),
                "memory MB": server.memory_mb(),
            }
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
