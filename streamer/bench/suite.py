"""Runs the benchmarks in turn."""

from collections.abc import AsyncIterator, Collection

import cv2

from streamer.bench import Row, library, load, mqtt, soak, trips
from streamer.bench.footage import FPS, Footage
from streamer.bench.server_process import started

OVERLOAD = 3


async def rows(footage: Footage, parts: Collection[str], seconds: float, broker: str | None) -> AsyncIterator[Row]:
    """`seconds` is how much footage each line plays."""
    frames = max(2, round(seconds * FPS))
    yield {"the unit": "one plain decode, 720p JPEG", "ms": footage.mean_decode_ms()}
    if "library" in parts:
        for row in library.measure(footage, frames):
            yield row
    if "trips" in parts:
        with started() as server:
            for case in trips.CASES:
                async with trips.websocket_trips(server, case) as trip:
                    yield await trips.measure(server, footage, frames, case, trip)
    if broker:
        yield await mqtt.measure(broker, footage, frames)
    if "load" in parts:
        usual = load.usual_cameras(footage, cv2.getNumberOfCPUs())
        with started() as server:
            yield await load.at_rest(server, seconds)
            for cameras in sorted({1, usual, OVERLOAD * usual}):
                yield await load.measure(server, footage, cameras, seconds)


async def soak_rows(footage: Footage, minutes: float, streams: int) -> AsyncIterator[Row]:
    with started() as server:
        async for row in soak.measure(server, footage, minutes, streams):
            yield row
