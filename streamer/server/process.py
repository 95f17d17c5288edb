"""Sets up a whole process for serving. A program that embeds `running` in its own keeps its own set-up."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from streamer.server.app import Server, running
from streamer.server.settings import Settings

STOP_WITHIN_S = 1.2
LARGEST_REUSED_BYTES = 31 * 2**20
OPEN_FILES = 10_240  # as many as macOS allows; the usual 256 or 1,024 is fewer than the limit on watchers


def serve_until_stopped(settings: Settings, on_ready: Callable[[Server], object]) -> None:
    """Returns after a clean stop on SIGINT or SIGTERM."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streamer").setLevel(settings.log_level.upper())
    run(_serve(settings, on_ready))


def run(main: Coroutine[Any, Any, None]) -> None:
    """`asyncio.run`, tuned for many streams."""
    # The streams' threads fill the cores already.
    cv2.setNumThreads(1)
    threadpool_limits(1)
    # Once glibc has freed a block this large, it reuses smaller ones and stops paying for fresh pages with each frame.
    bytes(LARGEST_REUSED_BYTES)
    if sys.platform == "win32":
        new_loop = asyncio.SelectorEventLoop  # the benchmark's MQTT client cannot run on the default one
    else:
        import resource

        from uvloop import new_event_loop as new_loop

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 <= most < OPEN_FILES else OPEN_FILES, most))
    asyncio.run(main, loop_factory=new_loop)


async def _serve(settings: Settings, on_ready: Callable[[Server], object]) -> None:
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
    async with running(settings) as server:
        gc.freeze()  # so that no collection stops the streams to walk the libraries' objects
        on_ready(server)
        await stop.wait()
        # Clients are told before this. A thread deep in a huge picture cannot be interrupted, and has nothing to save.
        deadline = threading.Timer(STOP_WITHIN_S, os._exit, [0])
        deadline.daemon = True
        deadline.start()
