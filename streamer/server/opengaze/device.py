"""The Gazepoint tracker that one client sees: its variables, and what setting them does."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from streamer.server.opengaze.mock_calibration import DEFAULT_POINTS, MockCalibration
from streamer.server.opengaze.records import TICKS_A_SECOND, Recorder
from streamer.server.opengaze.wire import Command, Fields
from streamer.server.streams.hub import Hub
from streamer.server.tracker import LOST_AFTER_S, Sample, Tracker

ENABLE = "ENABLE_SEND_"
MAX_GROUPS = 64
MAX_NUMBER = 1e6
# PyGaze cannot send while it waits to receive, so a silent tracker holds its commands up for seconds, and it then
# sends them twice. A client that opens as PyGaze does is never left in silence. Others expect no line unasked.
PYGAZE_OPENING = [ENABLE + group for group in ("COUNTER", "CURSOR", "EYE_LEFT")]
KEEP_ALIVE_EVERY_S = 0.02


class Device:
    def __init__(self, hub: Hub, send: Callable[[str, Fields], None]) -> None:
        self._hub = hub
        self._send = send
        self._recorder = Recorder(time.perf_counter())
        self._calibration = MockCalibration(send)
        self._enabled: set[str] = set()
        self._tracking: asyncio.Task[None] | None = None
        self._recorded = asyncio.Event()
        self._opening: list[str] = []
        self._keeping_alive: asyncio.Task[None] | None = None
        self._variables: dict[str, dict[str, Any]] = {
            "CALIBRATE_SHOW": {"STATE": 0},
            "CALIBRATE_TIMEOUT": {"VALUE": 1.25},
            "CALIBRATE_DELAY": {"VALUE": 0.5},
            "TRACKER_DISPLAY": {"STATE": 0},
            "SCREEN_SIZE": {"X": 0, "Y": 0, "WIDTH": 1920, "HEIGHT": 1080},
        }
        hz = hub.settings.opengaze.hz
        self._constants: dict[str, Fields] = {
            "TIME_TICK_FREQUENCY": {"FREQ": TICKS_A_SECOND},
            "CAMERA_SIZE": {"WIDTH": 752, "HEIGHT": 480},
            "PRODUCT_ID": {"VALUE": "GP3" if hz == 60 else "GP3HD", "BUS": "NONE", "RATE": hz},
            "SERIAL_ID": {"VALUE": "simulated"},
            "COMPANY_ID": {"VALUE": "gaze-streamer"},
            "API_ID": {"VALUE": "2.4"},
            "TRACKER_ID": {"ACTIVE_ID": 1, "MAX_ID": 1, "SEARCH": "NONE"},
        }

    async def obey(self, command: Command) -> None:
        """Sends the one ACK or NACK."""
        try:
            if command.verb == "SET":
                await self._set(command.id, command.fields)
            found = self._get(command.id)
        except KeyError, ValueError:
            found = None
        else:
            # Clients wait for an ACK even to what means nothing here, such as a trigger for other hardware.
            if command.verb == "SET" and (found is None or command.id == "USER_DATA"):
                found = command.fields
        self._send("NACK" if found is None else "ACK", {"ID": command.id, **(found or {})})
        if len(self._opening) < len(PYGAZE_OPENING) and command.id not in self._opening:
            self._opening.append(command.id)
            if self._opening == PYGAZE_OPENING:
                self._keeping_alive = asyncio.create_task(self._keep_alive())

    def close(self) -> None:
        self._calibration.stop()
        self._stop_tracking()
        if self._keeping_alive:
            self._keeping_alive.cancel()

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(KEEP_ALIVE_EVERY_S)
            if self._tracking is None:
                self._send("ACK", {"ID": "KEEP_ALIVE"})

    def _get(self, id: str) -> Fields | None:
        calibration = self._calibration
        screen = self._variables["SCREEN_SIZE"]
        match id:
            case "ENABLE_SEND_DATA":
                return {"STATE": self._tracking is not None}
            case _ if id.startswith(ENABLE):
                return {"STATE": id.removeprefix(ENABLE) in self._enabled}
            case "CALIBRATE_START":
                return {"STATE": calibration.running}
            case "CALIBRATE_CLEAR" | "CALIBRATE_RESET":
                return {"PTS": len(calibration.points)}
            case "CALIBRATE_ADDPOINT":
                return calibration.listing()
            case "CALIBRATE_RESULT_SUMMARY":
                return calibration.summary(screen["WIDTH"], screen["HEIGHT"])
            case "USER_DATA":
                return {"VALUE": self._recorder.user_data}
        return self._variables.get(id) or self._constants.get(id)

    async def _set(self, id: str, fields: dict[str, str]) -> None:
        """Raises `KeyError` or `ValueError` for a field that is missing or wrong."""
        match id:
            case "ENABLE_SEND_DATA":
                await (self._start_recording() if _state(fields) else self._stop_recording())
            case _ if id.startswith(ENABLE):
                if not _state(fields):
                    self._enabled.discard(id.removeprefix(ENABLE))
                elif len(self._enabled) < MAX_GROUPS:
                    self._enabled.add(id.removeprefix(ENABLE))
            case "CALIBRATE_START" if _state(fields):
                self._calibration.start(sum(self._variables[f"CALIBRATE_{of}"]["VALUE"] for of in ("DELAY", "TIMEOUT")))
            case "CALIBRATE_START":
                self._calibration.stop()
            case "CALIBRATE_CLEAR" | "CALIBRATE_RESET":
                self._calibration.points = list(DEFAULT_POINTS) if id == "CALIBRATE_RESET" else []
            case "CALIBRATE_ADDPOINT":
                self._calibration.add(_number(fields["X"]), _number(fields["Y"]))
            case "USER_DATA" if _number(fields.get("DUR", "0")):
                self._recorder.markers.append((time.perf_counter(), fields["VALUE"]))
            case "USER_DATA":
                self._recorder.user_data = fields["VALUE"]
            case _ if id in self._variables:
                variable = self._variables[id]
                variable |= {name: type(old)(_number(fields.get(name, str(old)))) for name, old in variable.items()}

    async def _start_recording(self) -> None:
        if self._tracking is None:
            settings = self._hub.settings.opengaze
            self._recorder.resume()
            tracking = asyncio.create_task(Tracker(self._hub, settings.stream, settings.hz, self._record).run())
            await asyncio.sleep(0)
            if tracking.done():  # the server had no room for a watcher
                tracking.result()
            self._tracking = tracking

    async def _stop_recording(self) -> None:
        """A marker that was set just before the stop still gets its record."""
        give_up_s = time.perf_counter() + 2 * LOST_AFTER_S
        while self._tracking and self._recorder.markers and time.perf_counter() < give_up_s:
            self._recorded.clear()
            await self._recorded.wait()
        self._stop_tracking()

    def _stop_tracking(self) -> None:
        if self._tracking:
            self._tracking.cancel()
        self._tracking = None

    def _record(self, samples: list[Sample]) -> None:
        for sample in samples if self._tracking else ():
            self._send("REC", self._recorder.record(sample, self._enabled))
        self._recorded.set()


def _number(text: str) -> float:
    number = float(text)
    if not abs(number) <= MAX_NUMBER:  # also NaN
        raise ValueError("out of range")
    return number


def _state(fields: dict[str, str]) -> bool:
    return bool(_number(fields["STATE"]))
