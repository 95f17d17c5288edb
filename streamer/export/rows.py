"""Fixations and samples as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TextIO

import numpy as np

from streamer.arrays import Floats
from streamer.export.playback import Step
from streamer.eyes.samples import KINDS

type Row = dict[str, Any]
_FORMULA = r'(?=[ "]*[-=+@\t\r])'  # a spreadsheet would run a cell that starts so, unless a ' comes first
_DECIMALS = {"x": 2, "y": 2, "ray_x": 6, "ray_y": 6, "ray_z": 6}
_USUAL_DECIMALS = 3  # of milliseconds and degrees


def fixation_rows(step: Step) -> Iterator[Row]:
    for fixation in step.ended:
        row: Row = dict(fixation)
        del row["capture_ms"]  # it is the frame's own time only on a live clock
        if "ray" in row:
            row["ray_x"], row["ray_y"], row["ray_z"] = row.pop("ray")
        yield {
            name: round(value, _DECIMALS.get(name, _USUAL_DECIMALS)) if isinstance(value, float) else value
            for name, value in row.items()
        }


def sample_rows(step: Step) -> Iterator[Row]:
    for trace in step.traces:
        samples = trace.sample(trace.options.sample_hz)
        times_ms = samples.t_ms.round(3).tolist()
        x, y = _cells(np.moveaxis(samples.xy, 2, 0), 2)
        columns = {
            "x": x,
            "y": y,
            "kind": np.take(KINDS, samples.kind).tolist(),
            "pupil_mm": _cells(samples.pupil_mm, 3),
        }
        if samples.left_xy is not None:
            columns["left_x"], columns["left_y"] = _cells(np.moveaxis(samples.left_xy, 2, 0), 2)
        names = ["t_ms", *columns]
        for observer, own in enumerate(zip(*columns.values(), strict=True)):
            for cells in zip(times_ms, *own, strict=True):
                yield {"observer": observer, **dict(zip(names, cells, strict=True))}


def _cells(values: Floats, decimals: int) -> list[Any]:
    """Nested lists, with None for NaN."""
    return np.where(np.isnan(values), np.array(None), values.astype(np.float64).round(decimals)).tolist()


class TableFile:
    """One table for any number of viewings, told apart by its `stimulus` column. `file` must be seekable."""

    def __init__(self, file: TextIO, *, as_csv: bool) -> None:
        self._file = file
        self._csv = csv.writer(file, lineterminator="\n") if as_csv else None
        self._whole_until = 0
        self._has_header = False

    def write(self, stimulus: str, rows: Iterable[Row]) -> None:
        for row in rows:
            if self._csv is None:
                self._file.write(json.dumps({"stimulus": stimulus, **row}) + "\n")
                continue
            if not self._has_header:
                self._csv.writerow(["stimulus", *row])
                self._has_header = True
            self._file.write(_first_cell(stimulus))
            self._csv.writerow([_later_cell(cell) if isinstance(cell, str) else cell for cell in row.values()])

    def commit(self) -> None:
        """Keeps the rows so far."""
        self._whole_until = self._file.tell()

    def roll_back(self) -> None:
        """Takes back the rows since the last `commit`."""
        self._file.seek(self._whole_until)
        self._file.truncate()
        self._has_header = self._whole_until > 0


@lru_cache(16)
def _first_cell(text: str) -> str:
    """With its comma. It is quoted if it holds any separator, since many spreadsheets split at semicolons or tabs."""
    text = re.sub(f"^{_FORMULA}", "'", text)
    return '"' + text.replace('"', '""') + '",' if re.search(r'[,;|"\s]', text) else f"{text},"


@lru_cache(1024)
def _later_cell(text: str) -> str:
    """A spreadsheet that splits at another separator does not see quotes in mid-line, so each part must be safe."""
    return re.sub(rf"(^|[;|\t\r\n]){_FORMULA}", r"\1'", text)
