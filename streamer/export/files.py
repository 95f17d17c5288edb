"""Views each input and writes every output, so that a file appears only when it is whole."""

import sqlite3
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import av
from tqdm import tqdm

from streamer.errors import InputError
from streamer.export import plan
from streamer.export.eyelink import EyeLinkFile
from streamer.export.maps import MapArray, MapVideo
from streamer.export.pictures import Overlay, Summary
from streamer.export.playback import PICTURE_MS, Writer, view
from streamer.export.region_report import RegionReport
from streamer.export.replace import replacing
from streamer.export.rows import Row, TableFile, fixation_rows, sample_rows
from streamer.frames.sources import SCENE_CLIP, open_source
from streamer.models import Models
from streamer.options import Options
from streamer.regions import Region
from streamer.simulator import Simulator

# These hold one viewing each. They are made from a path and the trial.
WRITERS: dict[str, Callable[[Path, _Trial], Writer]] = {
    ".mp4": lambda path, trial: Overlay(path),
    ".png": lambda path, trial: Summary(path, trial.length_ms),
    ".asc": lambda path, trial: EyeLinkFile(path, trial.options, trial.stimulus),
    ".map.mp4": lambda path, trial: MapVideo(path),
    ".npy": lambda path, trial: MapArray(path, with_times=False),
    ".npz": lambda path, trial: MapArray(path, with_times=True),
}
FORMATS = (".csv", ".jsonl", *WRITERS)


@dataclass(frozen=True)
class Outcome:
    failed: list[str] = field(default_factory=list)  # the files of a folder that were left out
    region_rows: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class _Export:
    """One viewing."""

    source: str | Path
    options: Options
    outputs: dict[Path, str]  # its own files, each with its format
    trial_number: int = 0  # the same observers make other choices in each trial


@dataclass(frozen=True)
class _Trial:
    """What is known of a viewing once its source is open."""

    stimulus: str
    options: Options
    length_ms: float  # 0 if unknown


@dataclass(frozen=True)
class _Table:
    path: Path
    content: str  # fixations, samples or regions
    file: TableFile


def export(
    spec: str,
    outs: Sequence[Path],
    options: Options,
    models: Models,
    limit_ms: float | None,
    own_regions: Mapping[str, Sequence[Region]] | None = None,
) -> Outcome:
    """Simulates a source or a folder. `own_regions` adds regions to single files, by their names.

    A bad file in a folder is reported and left out. Any other fault raises `InputError` or `OSError`.
    """
    formats = {out: plan.format_of(out, FORMATS) for out in outs}
    models.check(options)
    is_folder = spec != "scene" and Path(spec).is_dir()
    own_outs = {out: ending for out, ending in formats.items() if ending in WRITERS}
    jobs = _jobs(spec, is_folder, own_outs, options)
    jobs = _with_own_regions(jobs, own_regions or {})
    contents = ["fixations"]
    contents += ["samples"] if options.sample_hz else []
    contents += ["regions"] if any(job.options.regions for job in jobs) else []
    table_paths = [(_beside(out, content), content) for out in formats if out not in own_outs for content in contents]
    written = [path for path, _ in table_paths] + [path for job in jobs for path in job.outputs]
    plan.refuse_clashes(written, [Path(job.source) for job in jobs])

    outcome = Outcome()
    with ExitStack() as stack, ThreadPoolExecutor(1) as network_thread:
        tables = [_open_table(path, content, stack) for path, content in table_paths]
        for job in tqdm(jobs, unit="file", disable=None if is_folder else True):
            try:
                simulator = Simulator(job.options, models=models, executor=network_thread, trial=job.trial_number)
                outcome.region_rows.extend(_export_one(job, simulator, tables, limit_ms))
            except InputError as error:
                if not is_folder:
                    raise
                for table in tables:
                    table.file.roll_back()
                outcome.failed.append(str(job.source))
                tqdm.write(f"gaze-streamer: {error}", file=sys.stderr)
        if len(outcome.failed) == len(jobs):
            raise InputError("bad_source", f"{spec}: all of its {len(jobs)} files were left out")
    return outcome


def _jobs(spec: str, is_folder: bool, own_outs: dict[Path, str], options: Options) -> list[_Export]:
    if not is_folder:
        return [_Export(SCENE_CLIP if spec == "scene" else spec, options, own_outs)]
    files = plan.inputs_in(Path(spec), list(own_outs))
    outputs = [(plan.outputs_for(files, out, ending), ending) for out, ending in own_outs.items()]
    return [
        # The name numbers the trial, so that a file's gaze stays the same when others are added.
        _Export(path, options, {paths[number]: ending for paths, ending in outputs}, plan.name_hash(path))
        for number, path in enumerate(files)
    ]


def _with_own_regions(jobs: list[_Export], own_regions: Mapping[str, Sequence[Region]]) -> list[_Export]:
    names = [Path(job.source).name for job in jobs]
    unknown = set(own_regions) - set(names)
    if unknown:
        raise InputError("bad_option", f"regions are given for {min(unknown)!r}, but no input has that name")
    return [
        replace(job, options=job.options.changed({"regions": [*job.options.regions, *own_regions[name]]}))
        if name in own_regions
        else job
        for job, name in zip(jobs, names, strict=True)
    ]


def _beside(out: Path, content: str) -> Path:
    return out if content == "fixations" else out.with_stem(f"{out.stem}.{content}")


def _open_table(path: Path, content: str, stack: ExitStack) -> _Table:
    draft = stack.enter_context(replacing(path))
    file = draft.open("w", encoding="utf-8", errors="backslashreplace", newline="")
    stack.push(_closer(path, file.close))
    return _Table(path, content, TableFile(file, as_csv=path.suffix.lower() == ".csv"))


def _export_one(job: _Export, simulator: Simulator, tables: Sequence[_Table], limit_ms: float | None) -> list[Row]:
    """Returns the report on its regions."""
    report = RegionReport(job.options.regions, job.options.observers)
    with ExitStack() as drafts, ExitStack() as stack:
        source = stack.enter_context(open_source(job.source))
        if source.live and limit_ms is None:
            raise InputError("bad_source", f"{source.name} never ends; say how long to view it with --duration")
        lengths_ms = [length for length in (limit_ms, source.duration_ms) if length]
        length_ms = min(lengths_ms, default=PICTURE_MS if source.frame_count == 1 else 0)
        stimulus = Path(source.name).name
        trial = _Trial(stimulus, job.options, length_ms)
        writers = {}
        for path, ending in job.outputs.items():
            with _writing(path):
                writers[path] = WRITERS[ending](drafts.enter_context(replacing(path)), trial)
            stack.push(_closer(path, writers[path].close))
        bar = tqdm(desc=stimulus, total=round(length_ms / 1000, 1) or None, unit="s", leave=False, disable=None)
        stack.enter_context(bar)
        steps = view(source, simulator, limit_ms, smooth=".mp4" in job.outputs.values())
        for step in stack.enter_context(closing(steps)):
            report.add(step)
            for path, writer in writers.items():
                with _writing(path):
                    writer.add(step)
            for table in tables:
                if table.content != "regions":
                    _write(table, stimulus, (sample_rows if table.content == "samples" else fixation_rows)(step))
            bar.update(round(step.gaze.t_ms / 1000, 1) - bar.n)
    if source.bad_frames:
        tqdm.write(f"{source.name}: skipped {source.bad_frames} of its frames, which were damaged", file=sys.stderr)
    region_rows = list(report.rows())
    for table in tables:
        _write(table, stimulus, iter(region_rows if table.content == "regions" else ()), commit=True)
    return [{"stimulus": stimulus, **row} for row in region_rows]


def _write(table: _Table, stimulus: str, rows: Iterator[Row], *, commit: bool = False) -> None:
    try:
        table.file.write(stimulus, rows)
        if commit:
            table.file.commit()
    except OSError as error:  # not an InputError, after which a folder would go on
        raise OSError(f"{table.path}: cannot write it ({error.strerror})") from None


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Names the output when a disk is full, whichever library finds that out."""
    try:
        yield
    except (OSError, av.FFmpegError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError("bad_output", f"{path}: cannot write it ({cause})") from None


def _closer(path: Path, close: Callable[[], None]) -> Callable[..., None]:
    """For an `ExitStack`. If closing fails after another fault, that first fault is the one to tell."""

    def on_exit(_kind: object, fault: BaseException | None, _traceback: object) -> None:
        try:
            with _writing(path):
                close()
        except InputError:
            if fault is None:
                raise

    return on_exit
