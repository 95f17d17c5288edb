"""Reads EyeLink's ASC text as a table: the tracker's own fixations, or its samples."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from streamer.errors import InputError
from streamer.research.reading.detection import import_pymovements
from streamer.research.reading.headers import FIXATION_COLUMNS, SAMPLE_COLUMNS
from streamer.research.reading.hints import Hints
from streamer.research.reading.spreadsheet import Spreadsheet, check_size, table_from
from streamer.text import read_text

_MESSAGE = re.compile(r"MSG\s+[\d.]+\s+(?:-?\d+\s+)?(?:!V\s+)?(TRIALID|TRIAL_VAR|IMGLOAD|DISPLAY_COORDS)[\s=]+(.*\S)")
_START = re.compile(r"START\s+(\d+(?:\.\d+)?)\s+(.*)")
_EVENT_HEADERS = ["kind", "eye", "CURRENT_FIX_START", "CURRENT_FIX_DURATION", "CURRENT_FIX_X", "CURRENT_FIX_Y"]
_SAMPLE_HEADERS = ["eye", "time [ms]", "x [DACS px]", "y [DACS px]"]
# A trial's variable that happens to be called `index` or `valid` tells nothing of the gaze.
_READ_COLUMNS = ("x", "y", "stimulus", "observer", "trial", "eye", "split", "kind", "onset_ms", "duration_ms", "t_ms")


@dataclass
class _Block:
    """One recording, from START to END."""

    start_ms: float
    eyes: list[str]
    variables: dict[str, str]  # shared by the blocks of one trial, and often written after them
    events: list[list[str]] = field(default_factory=list)


def is_asc(path: Path) -> bool:
    return path.suffix.lower() == ".asc"


def read_asc(path: Path, hints: Hints) -> tuple[Spreadsheet, Hints]:
    """The table, in which each of a trial's variables is a column, and `hints` with the file's screen size added.

    Raises `InputError` if the file holds no recording, or its screen is not the one in `hints`.
    """
    check_size(path)
    text = read_text(path)
    blocks, screen_px = _blocks(text)
    if not blocks:
        raise InputError("bad_table", f"{path} has no START line, as EyeLink's ASC files do; call a table .csv or .txt")
    if screen_px and hints.screen_px not in (None, screen_px):
        message = (
            f"it was recorded on a screen of {screen_px[0]} x {screen_px[1]}; leave out --screen, and see --placement"
        )
        raise InputError("bad_table", f"{path}: {message}")
    if not hints.samples and not any(block.events for block in blocks):
        raise InputError("bad_table", f"{path} has no EFIX lines; say --samples to find fixations in its samples")

    names = list(dict.fromkeys(name for block in blocks for name in block.variables))
    labels = [[str(k), *(block.variables.get(name, "") for name in names)] for k, block in enumerate(blocks, 1)]
    if hints.samples:
        headers = _SAMPLE_HEADERS
        columns = SAMPLE_COLUMNS
        chosen = {}
        rows = [row + labels[number] for number, row in _samples(text, blocks)]
    else:
        headers = _EVENT_HEADERS
        columns = FIXATION_COLUMNS
        chosen = dict(zip(["onset_ms", "duration_ms", "x", "y"], _EVENT_HEADERS[2:], strict=True))
        rows = [row + label for block, label in zip(blocks, labels, strict=True) for row in block.events]
    columns = {name: column for name, column in columns.items() if name in _READ_COLUMNS}
    sheet = [[*headers, "trial", *names], *rows]
    table = table_from(path, [sheet], columns, chosen | hints.headers, decimal=".")
    return table, replace(hints, screen_px=hints.screen_px or screen_px)


def _blocks(text: str) -> tuple[list[_Block], tuple[int, int] | None]:
    """Events are read here: pymovements keeps no fixation's place, and drops those left of or above the screen."""
    blocks: list[_Block] = []
    variables: dict[str, str] = {}
    screen_px = None
    is_recording = False
    for line in io.StringIO(text, newline=None):
        started = _START.match(line)
        message = _MESSAGE.match(line)
        if line.startswith(("EFIX", "EBLINK")) and blocks:
            word, eye, start, _, duration, x, y, *_ = line.split() + ["."] * 6
            kind = "fixation" if word == "EFIX" else "blink"
            blocks[-1].events.append([kind, eye, start, duration, x, y])
        elif line.startswith("END"):
            is_recording = False
            if "TRIALID" not in variables:
                variables = {}
        elif started:
            eyes = [eye for eye in ("LEFT", "RIGHT") if eye in started[2]]
            if "TRIALID" not in variables:  # then nothing says which block the messages between blocks belong to
                variables = {}
            blocks.append(_Block(float(started[1]), eyes, variables))
            is_recording = True
        elif message:
            word, value = message.groups()
            if word == "TRIALID":
                variables = {"TRIALID": value}
                if is_recording:  # the trial begins inside a recording that is under way
                    blocks.append(_Block(float(line.split()[1]), blocks[-1].eyes, variables))
            elif word == "TRIAL_VAR":
                name, _, value = value.replace("\t", " ").partition(" ")
                variables[name] = value
            elif word == "IMGLOAD":
                file = re.sub(r"^\S+\s+|(\s+-?\d+){0,4}$", "", value)  # between how and where it is drawn
                variables["IMGLOAD"] = PureWindowsPath(file).name
            else:
                screen_px = _screen_px(value) or screen_px
    return blocks, screen_px


def _screen_px(display_coords: str) -> tuple[int, int] | None:
    corners = re.findall(r"-?\d+(?:\.\d+)?", display_coords)
    if len(corners) != 4:
        return None
    left, top, right, bottom = map(float, corners)
    # The corners are the last pixels, or with some programs one beyond them. Screens have even sizes.
    return int(right - left + 1) // 2 * 2, int(bottom - top + 1) // 2 * 2


def _samples(text: str, blocks: list[_Block]) -> Iterator[tuple[int, list[str]]]:
    """Each sample of each eye, with the number of its block."""
    with warnings.catch_warnings(action="ignore"):  # it warns of each detail of the tracker that a file lacks
        samples = import_pymovements().gaze.from_asc(io.StringIO(text)).samples
    times_ms = samples["time"].to_numpy()
    numbers = np.searchsorted([block.start_ms for block in blocks], times_ms, side="right") - 1
    for number, t_ms, places in zip(numbers.tolist(), times_ms.tolist(), samples["pixel"].to_list(), strict=True):
        eyes = ["LEFT", "RIGHT"] if len(places) == 4 else blocks[number].eyes or [""]
        for eye, x, y in zip(eyes, places[0::2], places[1::2], strict=False):
            yield number, [eye, str(t_ms), str(x), str(y)]
