"""A frame's round trip through a server, one frame at a time, for each kind of input and output."""

import json
import math
import secrets
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import msgpack

from streamer.bench import Row
from streamer.bench.footage import FPS, HD, Encoding, Footage
from streamer.bench.server_process import ServerProcess
from streamer.errors import InputError

USUAL_OPTIONS = {"clock": "frames", "observers": 15, "maps": 1, "seed": 0}
STAGES = ("parse", "wait", "simulate", "pack")
UHD = (3840, 2160)

# Sends a frame message, and gives the reply.
type Trip = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]


@dataclass(frozen=True)
class Case:
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    size: tuple[int, int] = HD
    encoding: Encoding = "jpeg"
    watchers: int = 0
    still: bool = False


CASES = (
    Case("720p JPEG"),
    Case("1 observer, no map", {"observers": 1, "maps": 0}),
    Case("1,000 observers", {"observers": 1000}),
    Case("unchanged frame", still=True),
    Case("240p JPEG", size=(426, 240)),
    Case("1080p JPEG", size=(1920, 1080)),
    Case("4K JPEG", size=UHD),
    Case("720p PNG", encoding="png"),
    Case("240p raw", size=(426, 240), encoding="raw"),
    Case("720p raw", encoding="raw"),
    Case("4K raw", size=UHD, encoding="raw"),
    Case("JSON", {"format": "json"}),
    Case("samples at 1,000 Hz", {"sample_hz": 1000}),
    Case("rays and head targets", {"fov_deg": 60}),
    Case("500 watchers", watchers=500),
    Case("saliency=xu2014", {"saliency": "xu2014"}),
    Case("saliency=uniform", {"saliency": "uniform"}),
    Case("eyes=lemeur2016", {"eyes": "lemeur2016"}),
    Case("category=auto", {"category": "auto"}),
)


@asynccontextmanager
async def websocket_trips(server: ServerProcess, case: Case) -> AsyncIterator[Trip]:
    """A trip ends when the producer and every watcher have the gaze."""
    name = secrets.token_hex(8)
    async with AsyncExitStack() as stack:
        socket = await stack.enter_async_context(server.connect(name, **USUAL_OPTIONS | case.options))
        await socket.recv()
        watchers = [await stack.enter_async_context(server.connect(f"{name}/watch")) for _ in range(case.watchers)]
        for watcher in 2 * watchers:  # `hello` and `stream`
            await watcher.recv()

        async def trip(message: dict[str, Any]) -> dict[str, Any]:
            if case.options.get("format") == "json":
                await socket.send(json.dumps(message | {"image": b64encode(message["image"]).decode()}))
            else:
                await socket.send(msgpack.packb(message))
            data = await socket.recv()
            reply: dict[str, Any] = json.loads(data) if isinstance(data, str) else msgpack.unpackb(data)
            for watcher in watchers if reply["type"] == "gaze" else ():
                await watcher.recv()
            return reply

        yield trip


async def measure(server: ServerProcess, footage: Footage, frames: int, case: Case, trip: Trip) -> Row:
    """Every figure is in decodes. One follows each trip, so that both see the same machine.

    The first frame is not counted. The stages and the CPU time are the server's own, from its metrics.
    """

    async def trip_ms(number: int) -> float:
        message = footage.frame(0 if case.still else number, case.size, case.encoding)
        message |= {"type": "frame", "t_ms": 1000 * number / FPS}
        start_s = time.perf_counter()
        reply = await trip(message)
        if reply["type"] != "gaze":
            raise InputError("bench_failed", f"{case.name}: the server answered {reply}")
        return 1000 * (time.perf_counter() - start_s)

    await trip_ms(0)
    before = server.metrics()
    pairs = [(await trip_ms(number), footage.decode_ms(number)) for number in range(1, frames)]
    after = server.metrics()
    trips_ms, decodes_ms = map(sum, zip(*pairs, strict=True))

    def in_decodes(metric: str) -> float:
        return 1000 * (after.get(metric, math.nan) - before.get(metric, math.nan)) / decodes_ms

    row: Row = {"round trip": case.name, "decodes": trips_ms / decodes_ms}
    for stage in STAGES:
        row[stage] = in_decodes(f"gaze_stage_seconds_sum {stage}")
    return row | {"server CPU": in_decodes("process_cpu_seconds_total")}
