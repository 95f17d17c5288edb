"""Open Gaze's calibration, acted out: simulated eyes need none, but programs wait for it."""

import asyncio
import math
from collections.abc import Callable

from streamer.server.opengaze.wire import Fields

DEFAULT_POINTS = ((0.5, 0.5), (0.85, 0.15), (0.85, 0.85), (0.15, 0.85), (0.15, 0.15))
MAX_POINTS = 32
# A fraction of the screen, along each axis. PyGaze takes it for the tracker's noise, and divides by it.
ERROR = 0.002


class MockCalibration:
    def __init__(self, send: Callable[[str, Fields], None]) -> None:
        self.points = list(DEFAULT_POINTS)
        self._send = send
        self._valid_points = 0
        self._task: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    def add(self, x: float, y: float) -> None:
        if len(self.points) >= MAX_POINTS:
            raise ValueError("too many points")
        self.points.append((x, y))

    def listing(self) -> Fields:
        fields: dict[str, float] = {"PTS": len(self.points)}
        for n, (x, y) in enumerate(self.points, 1):
            fields |= {f"X{n}": x, f"Y{n}": y}
        return fields

    def summary(self, width_px: float, height_px: float) -> Fields:
        error_px = ERROR * math.hypot(width_px, height_px) if self._valid_points else 0.0
        return {"AVE_ERROR": error_px, "VALID_POINTS": self._valid_points}

    def start(self, point_s: float) -> None:
        self.stop()
        self._task = asyncio.create_task(self._act(list(self.points), point_s))

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = None

    async def _act(self, points: list[tuple[float, float]], point_s: float) -> None:
        steps: list[Fields] = [{"PT": n, "CALX": x, "CALY": y} for n, (x, y) in enumerate(points, 1)]
        # A Gazepoint tracker opens a repeated calibration with the last point, and PyGaze counts on that.
        for step in (steps[-1:] if self._valid_points else []) + steps:
            self._send("CAL", {"ID": "CALIB_START_PT", **step})
            await asyncio.sleep(point_s)
            self._send("CAL", {"ID": "CALIB_RESULT_PT", **step})
        result: dict[str, str | int | float] = {"ID": "CALIB_RESULT"}
        for n, (x, y) in enumerate(points, 1):
            result |= {f"CALX{n}": x, f"CALY{n}": y}
            for eye, error in (("L", -ERROR), ("R", ERROR)):
                result |= {f"{eye}X{n}": x + error, f"{eye}Y{n}": y + error, f"{eye}V{n}": 1}
        self._valid_points = len(points)
        self._send("CAL", result)
