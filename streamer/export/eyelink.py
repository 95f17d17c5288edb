"""EyeLink's ASC text, one recording block an observer. Not from a tracker, and its header and each block say so."""

import heapq
import math
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamer.export.playback import Step
from streamer.eyes.samples import KINDS
from streamer.options import Options

DEFAULT_HZ = 500
AREA_UNITS_PER_MM2 = 100  # an EyeLink's are arbitrary, and of about this size
SAMPLE = np.dtype([("t_ms", "f8"), ("RIGHT", "f4", 2), ("LEFT", "f4", 2), ("pupil_area", "f4"), ("blink", "?")])
type TimedLine = tuple[float, str]
type Samples = NDArray[np.void]


class EyeLinkFile:
    """Observers come side by side but are written one after another, so they wait in a temporary database."""

    def __init__(self, path: Path, options: Options, stimulus: str) -> None:
        self._path = path
        self._options = options
        self._stimulus = stimulus.encode("unicode_escape").decode()  # one line of ASCII
        self._hz = max(1, round(options.sample_hz or DEFAULT_HZ))  # the format's rate is a whole number
        self._eyes = ["LEFT", "RIGHT"] if options.binocular else ["RIGHT"]
        self._spool = sqlite3.connect("")
        self._spool.executescript(
            "CREATE TABLE samples (observer, data); CREATE TABLE fixations (observer, onset, duration, flight, x, y);"
            "CREATE INDEX s ON samples (observer); CREATE INDEX f ON fixations (observer);"
        )

    def add(self, step: Step) -> None:
        for trace in step.traces:
            samples = trace.sample(self._hz)
            packed = np.zeros(samples.kind.shape, SAMPLE)
            packed["t_ms"] = samples.t_ms
            packed["RIGHT"] = samples.xy
            if samples.left_xy is not None:
                packed["LEFT"] = samples.left_xy
            packed["pupil_area"] = AREA_UNITS_PER_MM2 * np.pi / 4 * samples.pupil_mm**2
            packed["blink"] = samples.kind == KINDS.index("blink")
            self._spool.executemany("INSERT INTO samples VALUES (?, ?)", enumerate(row.tobytes() for row in packed))
        self._spool.executemany(
            "INSERT INTO fixations VALUES (:observer, :onset_ms, :duration_ms, :saccade_ms, :x, :y)", step.ended
        )
        if step.last:
            with self._path.open("w", encoding="ascii") as file:
                file.write(f"** SYNTHETIC GAZE: simulated, not recorded from people (seed {self._options.seed})\n")
                file.write(f"** DATE: {time.asctime()}\n** RECORDED BY gaze-streamer\n**\n\n")
                for observer in range(self._options.observers):
                    file.writelines(self._block(observer, step))

    def close(self) -> None:
        self._spool.close()

    def _block(self, observer: int, last: Step) -> Iterator[str]:
        gaze = last.gaze
        hz = self._hz
        start = observer * (math.ceil(gaze.t_ms / 1000) + 1) * 1000
        ppd = gaze.width / gaze.width_deg
        query = "SELECT {} WHERE observer = ? ORDER BY rowid"
        lots = self._spool.execute(query.format("data FROM samples"), [observer])
        samples = np.frombuffer(b"".join(data for (data,) in lots), SAMPLE)

        eyes = "\t".join(self._eyes)
        initials = "".join(eye[0] for eye in self._eyes)
        setting = f"GAZE\t{eyes}\tRATE\t{hz:.2f}\tTRACKING\tCR\tFILTER\t0"
        screen = f"0 0 {gaze.width - 1} {gaze.height - 1}"
        yield f"MSG\t{start} DISPLAY_COORDS {screen}\nMSG\t{start} TRIALID {observer}\n"
        yield f"MSG\t{start} RECCFG CR {hz} 0 0 {initials}\nMSG\t{start} GAZE_COORDS {screen}\n"
        yield f"START\t{start} \t{eyes}\tSAMPLES\tEVENTS\nPRESCALER\t1\nVPRESCALER\t1\nPUPIL\tAREA\n"
        yield f"EVENTS\t{setting}\nSAMPLES\t{setting}\nMSG\t{start} SYNTHETIC_OBSERVER_{observer}\n"
        events = []
        for eye in self._eyes:
            fixations = self._spool.execute(query.format("onset, duration, flight, x, y FROM fixations"), [observer])
            events += [_fixations_and_saccades(fixations, samples, eye, start, ppd), _blinks(samples, eye, start)]
        lines = heapq.merge(*events, _samples(samples, self._eyes, start), key=lambda line: line[0])
        yield from (text for _, text in lines)
        yield f"END\t{_ms(start + gaze.t_ms)} \tSAMPLES\tEVENTS\tRES\t{ppd:.2f}\t{ppd:.2f}\n"
        for name, value in {"stimulus": self._stimulus, "observer": observer}.items():
            yield f"MSG\t{_ms(start + gaze.t_ms)} !V TRIAL_VAR {name} {value}\n"


def _ms(t_ms: float) -> str:
    return f"{t_ms:.3f}".rstrip("0").rstrip(".")


def _event(name: str, eye: str, start: int, begin_ms: float, end_ms: float, details: str = "") -> Iterator[TimedLine]:
    begin = _ms(start + begin_ms)
    end = _ms(start + end_ms)
    yield begin_ms, f"S{name} {eye[0]} {begin}\n"
    yield end_ms, f"E{name} {eye[0]} {begin}\t{end}\t{_ms(end_ms - begin_ms)}{details}\n"


def _samples(samples: Samples, eyes: list[str], start: int) -> Iterator[TimedLine]:
    # Always with a decimal point: pymovements cannot read whole numbers here.
    seen = "\t%7.1f\t%7.1f\t%7.1f" * len(eyes)
    lost = "\t   .\t   .\t    0.0" * len(eyes)
    flags = "." * (1 + 2 * len(eyes))
    for first in range(0, len(samples), 10_000):
        lot = samples[first : first + 10_000]
        columns = np.column_stack([lot[name] for eye in eyes for name in (eye, "pupil_area")])
        for t_ms, values, blink in zip(lot["t_ms"].tolist(), columns.tolist(), lot["blink"].tolist(), strict=True):
            yield t_ms, f"{_ms(start + t_ms)}{lost if blink else seen % tuple(values)}\t{flags}\n"


def _blinks(samples: Samples, eye: str, start: int) -> Iterator[TimedLine]:
    edges = np.flatnonzero(np.diff(samples["blink"], prepend=False, append=False))
    for first, after in edges.reshape(-1, 2):
        yield from _event("BLINK", eye, start, samples["t_ms"][first], samples["t_ms"][after - 1])


def _fixations_and_saccades(
    rows: sqlite3.Cursor, samples: Samples, eye: str, start: int, ppd: float
) -> Iterator[TimedLine]:
    times_ms = np.ascontiguousarray(samples["t_ms"])
    seen = samples[~samples["blink"]]  # never empty, as a viewing starts with open eyes
    seen_ms = np.ascontiguousarray(seen["t_ms"])
    shift_x, shift_y = (seen[eye] - seen["RIGHT"]).mean(axis=0, dtype=float).tolist()
    before: tuple[float, float] | None = None
    for onset_ms, duration_ms, flight_ms, right_x, right_y in rows:
        x = right_x + shift_x
        y = right_y + shift_y
        if before and flight_ms:
            first, after = np.searchsorted(times_ms, [onset_ms - flight_ms, onset_ms])
            flight = samples[max(first - 1, 0) : after + 1]
            speeds = np.hypot(*np.diff(flight[eye], axis=0).T) / np.diff(flight["t_ms"])
            from_x, from_y = before
            distance = math.hypot(x - from_x, y - from_y)
            peak_dps = np.nanmax([*speeds, distance / flight_ms]) * 1000 / ppd
            details = f"\t{from_x:7.1f}\t{from_y:7.1f}\t{x:7.1f}\t{y:7.1f}\t{distance / ppd:7.2f}\t{peak_dps:7.0f}"
            yield from _event("SACC", eye, start, onset_ms - flight_ms, onset_ms, details)
        # A fixation with no sample of its own takes the pupil of the last one before it.
        first, after = np.searchsorted(seen_ms, [onset_ms, onset_ms + duration_ms])
        area = seen["pupil_area"][max(min(first, after - 1), 0) : max(after, 1)].mean()
        yield from _event("FIX", eye, start, onset_ms, onset_ms + duration_ms, f"\t{x:7.1f}\t{y:7.1f}\t{area:.0f}")
        before = x, y
