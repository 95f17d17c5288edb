"""The library's calls, on one thread, with no server."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

from streamer.bench import Row
from streamer.bench.footage import FPS, Footage, decoded
from streamer.simulator import Simulator

type TimedCall = Callable[[Any, float], object]  # takes a frame and its time in ms


def measure(footage: Footage, frames: int) -> Iterator[Row]:
    """The network's time is in these figures; a server runs it in the background."""

    def timed(name: str, step: TimedCall, prepare: Callable[[bytes], Any] = bytes) -> Row:
        times_ms = []
        decodes_ms = []
        for number in range(frames):
            image = prepare(footage.frame(number)["image"])
            start_s = time.perf_counter()
            step(image, 1000 * number / FPS)
            times_ms.append(1000 * (time.perf_counter() - start_s))
            decodes_ms.append(footage.decode_ms(number))
        return {"library, 720p": name, "decodes": statistics.mean(times_ms[1:]) / statistics.mean(decodes_ms[1:])}

    def advancing(observers: int) -> TimedCall:
        simulator = Simulator(observers=observers, seed=0)
        simulator.see(footage.jpegs[0], 0)
        return lambda _, t_ms: simulator.advance(t_ms)

    yield timed("see(JPEG), 15 observers", Simulator(observers=15, seed=0).see)
    yield timed("see(array), 15 observers", Simulator(observers=15, seed=0).see, prepare=decoded)
    yield timed("see(JPEG), 1,000 observers", Simulator(observers=1000, seed=0).see)
    for preset in ("xu2014", "uniform"):
        yield timed(f"see(JPEG), saliency={preset}", Simulator(observers=15, seed=0, saliency=preset).see)
    yield timed("advance, 15 observers", advancing(15))
    yield timed("advance, 1,000 observers", advancing(1000))
