"""Many live cameras at once, none of which waits for its replies."""

import asyncio
import math
import time
from contextlib import AsyncExitStack

import msgpack
import numpy as np
from websockets.asyncio.client import ClientConnection

from streamer.bench import Row
from streamer.bench.footage import FPS, Footage
from streamer.bench.server_process import ServerProcess

USUAL_LOAD = 0.4  # of the cameras whose frames the cores could do no more than decode
LAST_REPLY_WITHIN_S = 0.5


def usual_cameras(footage: Footage, cores: int) -> int:
    return max(1, round(USUAL_LOAD * cores * 1000 / FPS / footage.mean_decode_ms()))


async def measure(server: ServerProcess, footage: Footage, cameras: int, seconds: float) -> Row:
    """A frame's delay counts from when it was due, so a client that is held up hides nothing."""
    delays_s: list[list[float]] = [[] for _ in range(cameras)]
    async with AsyncExitStack() as stack:
        sockets = [await stack.enter_async_context(server.connect(observers=15, maps=1)) for _ in range(cameras)]
        cpu_s = server.cpu_s()
        zero_s = time.perf_counter()

        def due_s(camera: int, number: int) -> float:
            return zero_s + (number + camera / cameras) / FPS

        async def film(camera: int, socket: ClientConnection) -> None:
            for number in range(round(seconds * FPS)):
                await asyncio.sleep(due_s(camera, number) - time.perf_counter())
                await socket.send(msgpack.packb({"type": "frame"} | footage.frame(number + 7 * camera)))

        async def listen(camera: int, socket: ClientConnection) -> None:
            async for data in socket:
                message = msgpack.unpackb(data)
                if message["type"] == "gaze" and message["id"] is not None:
                    delays_s[camera].append(time.perf_counter() - due_s(camera, message["id"]))

        listeners = [asyncio.create_task(listen(*each)) for each in enumerate(sockets)]
        await asyncio.gather(*(film(*each) for each in enumerate(sockets)))
        cores_used = (server.cpu_s() - cpu_s) / (time.perf_counter() - zero_s)
        await asyncio.sleep(LAST_REPLY_WITHIN_S)
        rates = [len(each) / seconds for each in delays_s]
        delays_ms = 1000 * np.concatenate(delays_s)
        memory_mb = server.memory_mb()
    await asyncio.gather(*listeners, return_exceptions=True)
    median_ms, p99_ms = np.percentile(delays_ms, [50, 99]) if len(delays_ms) else (math.nan, math.nan)
    return {
        "live 720p cameras": f"{cameras} at {FPS} fps",
        "least fps": min(rates),
        "most fps": max(rates),
        "median age ms": median_ms,
        "p99 age ms": p99_ms,
        "cores used": cores_used,
        "memory MB": memory_mb,
    }


async def at_rest(server: ServerProcess, seconds: float) -> Row:
    cpu_s = server.cpu_s()
    await asyncio.sleep(seconds)
    return {
        "server": "with no client",
        "ready s": server.ready_s,
        "cores used": (server.cpu_s() - cpu_s) / seconds,
        "memory MB": server.memory_mb(),
    }
