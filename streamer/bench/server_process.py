"""The server that is being measured. It has a process of its own, so that it shares no lock with the clients."""

import math
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode

from prometheus_client.parser import text_string_to_metric_families
from websockets.asyncio.client import connect

from streamer.errors import InputError
from streamer.server.settings import ENV_PREFIX


@dataclass(frozen=True)
class ServerProcess:
    port: int
    ready_s: float

    def connect(self, path: str | None = None, **options: Any) -> connect:
        url = f"ws://127.0.0.1:{self.port}/v1/streams/{path or secrets.token_hex(8)}?{urlencode(options)}"
        return connect(url, compression=None, max_size=None, proxy=None, open_timeout=60, close_timeout=1)

    def metrics(self) -> dict[str, float]:
        """By name, followed by any labels' values."""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/metrics")
            families = text_string_to_metric_families(connection.getresponse().read().decode())
        return {
            " ".join([each.name, *each.labels.values()]): each.value for found in families for each in found.samples
        }

    # The metrics hold these two on Linux alone.
    def cpu_s(self) -> float:
        return self.metrics().get("process_cpu_seconds_total", math.nan)

    def memory_mb(self) -> float:
        return self.metrics().get("process_resident_memory_bytes", math.nan) / 1e6


@contextmanager
def started(**settings: str) -> Iterator[ServerProcess]:
    """A server on a free loopback port, with default settings but for these, which are spelt as in the environment."""
    kept = tuple(f"{ENV_PREFIX}MQTT__{name}" for name in ("USER", "PASSWORD", "CA_FILE"))
    environment = {name: value for name, value in os.environ.items() if name in kept or not name.startswith(ENV_PREFIX)}
    environment |= {ENV_PREFIX + name.upper(): value for name, value in settings.items()}
    command = [sys.executable, "-m", "streamer", "serve", "--port", "0"]
    start_s = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stdout
            found = next(filter(None, (re.search(r"ws://127\.0\.0\.1:(\d+)", line) for line in process.stdout)), None)
            if found is None:
                raise InputError("no_server", "the server did not start; it said why above")
            yield ServerProcess(int(found[1]), time.perf_counter() - start_s)
        finally:
            process.terminate()
