"""Reads recordings of people: a data set's folder, or a laboratory's own export. See docs/fitting.md."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streamer.errors import InputError
from streamer.frames.sources import open_source
from streamer.research.reading.asc import is_asc, read_asc
from streamer.research.reading.coordinates import (
    ENOUGH_TO_JUDGE,
    Coordinates,
    coordinates_of,
    layout_of,
    refuse_misplaced,
)
from streamer.research.reading.detection import detect_fixations
from streamer.research.reading.fixation_table import AGAIN, fixations_of, samples_of
from streamer.research.reading.headers import FIXATION_COLUMNS, SAMPLE_COLUMNS, STIMULUS_COLUMNS
from streamer.research.reading.hints import Hints
from streamer.research.reading.row_filter import usable_rows
from streamer.research.reading.spreadsheet import Spreadsheet, read_table

HELD_OUT_ONE_IN = 6
USUAL_FPS = 30.0
USUAL_FIXATION_MS = 300  # gives a viewing its length where the recording has no times
LEAST_MEDIAN_AMPLITUDE_DEG = 0.75  # people's is 2 to 5 degrees on pictures, pages and clips
_FIXATION_FIELDS = ["observer", "index", "x", "y", "onset_ms", "duration_ms", "after_gap"]

type Facts = dict[str, Any]  # what is known of one stimulus, by the names in STIMULUS_COLUMNS


@dataclass(frozen=True)
class Stimulus:
    """One picture or clip, and the fixations that people made on it."""

    name: str
    path: Path | None  # None where only the gaze was recorded
    width: int
    height: int
    ppd: float  # pixels per degree of visual angle
    category: str
    split: str
    duration_ms: float
    fps: float | None  # None for a still picture
    # observer, index, x, y, onset_ms, duration_ms, after_gap; in order of observer and index; NaN where unknown
    fixations: pd.DataFrame
    sampled: bool = False  # the rows are gaze samples, each held until the next: they say where, but show no saccades

    @property
    def width_deg(self) -> float:
        return self.width / self.ppd

    @property
    def held_out(self) -> bool:
        """Whether the network's training leaves out people's gaze on this, so that its map here is not overfitted."""
        return self.fps is not None or self.split != "train" or zlib.crc32(self.name.encode()) % HELD_OUT_ONE_IN == 0


@dataclass(frozen=True)
class Recording:
    """What was read from one file or folder."""

    source: Path
    stimuli: list[Stimulus]
    notes: list[str]  # how it was read: the columns, the units, and what was left out

    @property
    def observers(self) -> set[str]:
        return {name for stimulus in self.stimuli for name in stimulus.fixations.observer.unique()}

    def describe(self) -> str:
        """A few lines by which a user can tell whether it was read as they meant."""
        fixations = pd.concat([stimulus.fixations for stimulus in self.stimuli])
        lines = [
            *self.notes,
            f"Found: {len(self.observers):,} viewers, {len(self.stimuli):,} stimuli, {len(fixations):,} fixations",
        ]
        amplitudes_deg = _amplitudes_deg(self.stimuli)
        if len(amplitudes_deg):
            lines.append(
                f"Median amplitude: {amplitudes_deg.median():.2f} degrees, of {len(amplitudes_deg):,} saccades"
            )
        if fixations.duration_ms.notna().any():
            lines.append(f"Median duration: {fixations.duration_ms.median():.0f} ms")
        return "\n  ".join([str(self.source), *lines])


def load(source: Path, split: str | None, hints: Hints | None = None) -> list[Stimulus]:
    """The stimuli that `read` finds, with the same arguments and errors."""
    return read(source, split, hints).stimuli


def read(source: Path, split: str | None, hints: Hints | None = None) -> Recording:
    """Reads a data set's folder, a table, or an EyeLink `.asc` file.

    It keeps the stimuli of one split, such as `train` or `test`, or with `None` all. Those that name no split are in
    `train`. `hints` say what the file does not. The fixations come out in milliseconds and the stimulus's own pixels.
    Raises `InputError`, naming the flag that settles it, for what is ambiguous or humanly impossible.
    """
    hints = hints or Hints()
    if (source / "gaze.csv.gz").is_file() and not (source / "fixations.csv").exists():
        rows = _held_samples(source / "gaze.csv.gz")
        stimuli = _stimuli(source, rows, split, Coordinates(), replace(hints, samples=False))
        return Recording(source, [replace(stimulus, sampled=True) for stimulus in stimuli], ["Rows: gaze samples"])

    table, hints = _table(source / "fixations.csv" if source.is_dir() else source, hints)
    used = (name if header.text == name else f"{name}={header.text}" for name, header in table.headers.items())
    notes = [f"Columns used: {', '.join(used)}", f"Columns not used: {', '.join(table.others.columns) or 'none'}"]
    rows = usable_rows(table, hints, notes)
    rows = samples_of(rows, table, hints, notes) if hints.samples else fixations_of(rows, table, hints, notes)
    coordinates = coordinates_of(table, rows, hints)
    notes.append(f"Places: in {coordinates.unit}, with the origin {coordinates.origin}")
    stimuli = _stimuli(source, rows, split, coordinates, hints)
    left_out = rows.stimulus.nunique() - len(stimuli)
    if left_out:
        notes.append(f"Left out: {left_out:,} stimuli of another split, not in stimuli.csv, or with no fixation")
    if stimuli:
        _refuse_impossible(table, stimuli, is_settled=source.is_dir() or hints.placement is not None)
    return Recording(source, stimuli, notes)


def pooled(recordings: Sequence[Recording]) -> list[list[Stimulus]]:
    """Each recording's stimuli. Files of one viewer each, as trackers save them, are joined into one study."""
    viewers = [{name.partition(AGAIN)[0] for name in recording.observers} for recording in recordings]
    if len(recordings) == 1 or any(len(names) > 1 for names in viewers):
        return [recording.stimuli for recording in recordings]
    joined: dict[tuple[str, int, int], Stimulus] = {}
    for number, recording in enumerate(recordings):
        for stimulus in recording.stimuli:
            key = stimulus.name, stimulus.width, stimulus.height
            fixations = stimulus.fixations.assign(observer=f"{number:04d} " + stimulus.fixations.observer)
            earlier = [joined[key].fixations] if key in joined else []
            joined[key] = replace(stimulus, fixations=pd.concat([*earlier, fixations], ignore_index=True))
    return [list(joined.values())]


def _table(path: Path, hints: Hints) -> tuple[Spreadsheet, Hints]:
    columns = SAMPLE_COLUMNS if hints.samples else FIXATION_COLUMNS
    unknown = set(hints.headers) - set(columns)
    if unknown:
        raise InputError("bad_option", f"no column is called {min(unknown)!r}; use {', '.join(columns)}")
    if is_asc(path):
        return read_asc(path, hints)
    return read_table(path, columns, hints.headers, hints.decimal), hints


def _held_samples(path: Path) -> pd.DataFrame:
    """A data set's gaze samples in the form of fixations, each centred on its time."""
    table = pd.read_csv(path, dtype={"stimulus": str, "observer": str}).dropna(subset=["x", "y"])
    viewings = table.groupby(["stimulus", "observer"])
    step_ms = viewings.t_ms.diff().median()
    return table.assign(index=viewings.cumcount(), onset_ms=table.t_ms - step_ms / 2, duration_ms=step_ms, after_gap=1)


def _stimuli(
    source: Path, rows: pd.DataFrame, split: str | None, coordinates: Coordinates, hints: Hints
) -> list[Stimulus]:
    by_name = {str(name): own_rows for name, own_rows in rows.groupby("stimulus")}
    if source.is_dir():
        facts = _listed_facts(source, hints.decimal)
    else:
        facts = [{"stimulus": name, "split": own_rows.split.iloc[0]} for name, own_rows in by_name.items()]
    facts = [row for row in facts if row.get("stimulus") in by_name]
    if split is not None:
        facts = [row for row in facts if row.get("split", "train").lower() == split]
    if hints.stimuli:
        files = sorted(path.name for path in hints.stimuli.iterdir() if path.is_file())
        for number, row in enumerate(facts):
            if "path" not in row:
                facts[number] = _facts_of_file(_file_of(row["stimulus"], hints.stimuli, files)) | row
    stimuli = [_stimulus(row, by_name[row["stimulus"]], coordinates, hints) for row in facts]
    if hints.width_deg and hints.placement in ("fit", "centre"):
        shown = {round(layout_of(one.name, (one.width, one.height), None, hints).ppd, 1) for one in stimuli}
        if len(shown) > 1:
            raise InputError("bad_option", "the stimuli were shown at different widths; give --ppd, not --width-deg")
    return [stimulus for stimulus in stimuli if len(stimulus.fixations)]


def _listed_facts(folder: Path, decimal: str | None) -> list[Facts]:
    """The rows of a data set's `stimuli.csv`, without their empty cells."""
    listed = []
    for row in read_table(folder / "stimuli.csv", STIMULUS_COLUMNS, {}, decimal).rows.to_dict("records"):
        facts = {str(key): value for key, value in row.items() if pd.notna(value)}
        if "file" in facts:
            facts["path"] = folder / facts["file"]
        listed.append(facts)
    return listed


def _stimulus(facts: Facts, rows: pd.DataFrame, coordinates: Coordinates, hints: Hints) -> Stimulus:
    name = facts["stimulus"]
    own_size = None
    if facts.get("width", 0) >= 1 and facts.get("height", 0) >= 1:
        own_size = facts["width"], facts["height"]
    layout = layout_of(name, own_size, facts.get("ppd"), hints)
    ppd = layout.ppd * layout.scale
    x, y = layout.to_stimulus(rows[["x", "y"]].to_numpy(), coordinates).T
    rows = rows.assign(x=x, y=y)
    fixations = detect_fixations(rows, ppd) if hints.samples else rows[_FIXATION_FIELDS]
    viewings = fixations.groupby("observer")
    spans_ms = np.fmax(viewings.duration_ms.sum(), viewings.onset_ms.max() - viewings.onset_ms.min())
    span_ms = pd.Series(spans_ms).median()
    return Stimulus(
        name,
        facts.get("path"),
        *layout.size,
        ppd,
        facts.get("category", "").lower(),
        facts.get("split", "train").lower(),
        facts.get("duration_ms", span_ms or USUAL_FIXATION_MS * viewings.size().median()),
        facts.get("fps", USUAL_FPS if hints.video and "path" not in facts else None),
        fixations,
    )


def _file_of(name: str, folder: Path, files: Sequence[str]) -> Path:
    """The one of the folder's `files` that is called `name`, with or without its extension."""
    plain = name.casefold()
    found = [file for file in files if file.casefold() == plain]
    found = found or [file for file in files if file.casefold().rpartition(".")[0] == plain]
    if len(found) > 1 and name not in found:
        raise InputError("bad_table", f"the stimulus {name!r} may be {' or '.join(found)}; keep one in {folder}")
    if not found:
        raise InputError("bad_table", f"{folder} has no file for the stimulus {name!r}; leave it out with --skip")
    return folder / (name if name in found else found[0])


def _facts_of_file(path: Path) -> Facts:
    with open_source(path) as source:
        frame = next(source.frames()).frame
        facts = {"path": path, "width": frame.width, "height": frame.height}
        if source.duration_ms and source.frame_count:
            return facts | {"fps": 1000 * source.frame_count / source.duration_ms, "duration_ms": source.duration_ms}
        return facts


def _amplitudes_deg(stimuli: Sequence[Stimulus]) -> pd.Series:
    fixations = pd.concat([stimulus.fixations for stimulus in stimuli], ignore_index=True)
    ppd = np.repeat([stimulus.ppd for stimulus in stimuli], [len(stimulus.fixations) for stimulus in stimuli])
    amplitudes = pd.Series(np.hypot(fixations.x.diff(), fixations.y.diff()) / ppd)
    return amplitudes[(fixations["index"] > 0) & (fixations.after_gap == 0)]


def _refuse_impossible(table: Spreadsheet, stimuli: Sequence[Stimulus], is_settled: bool) -> None:
    places = np.concatenate([one.fixations[["x", "y"]].to_numpy() / (one.width, one.height) for one in stimuli])
    refuse_misplaced(table, places, is_settled)
    amplitudes_deg = _amplitudes_deg(stimuli)
    if len(amplitudes_deg) >= ENOUGH_TO_JUDGE and amplitudes_deg.median() < LEAST_MEDIAN_AMPLITUDE_DEG:
        raise table.error(
            f"its saccades have a median of {amplitudes_deg.median():.2f} degrees, far below people's; say --samples "
            "if the rows are samples, or --column eye=HEADER if they hold two eyes, or check --width-deg"
        )
