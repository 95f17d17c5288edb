"""The columns that are read, the headers that trackers give them, and the units in those headers."""

import re
from dataclasses import dataclass, replace
from typing import Literal

MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
_SPELLINGS = {
    "s": "s sec secs seconds",
    "ms": "ms msec milliseconds",
    "us": "us \N{GREEK SMALL LETTER MU}s usec microseconds",
    "ns": "ns nanoseconds",
    "px": "px pix pixel pixels dacspx adcspx mcspx",
    "fraction": "fraction norm normalized normalised dacsnorm mcsnorm",
    "percent": "% percent",
    "deg": "deg degrees dva °",
    "mm": "mm dacsmm adcsmm",
    "cm": "cm",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}


@dataclass(frozen=True)
class Header:
    """A column's header, and what it tells of the values under it."""

    text: str
    name: str  # without its unit, letter case or punctuation
    unit: str | None = None
    origin: str | None = None
    relative_to: Literal["screen", "stimulus"] | None = None  # what the places span, if the header tells


def parse_header(text: str) -> Header:
    """`Fixation X [px]` and `fixation_x_px` have the same name and unit."""
    plain = text.strip().casefold()
    parts = re.fullmatch(r"(.+?)[\[(]([^\[(]*)[\])]", plain) or re.fullmatch(r"(.+)[\s_.-](\S+)", plain)
    spelling = re.sub(r"[\s_]", "", parts[2]) if parts else ""
    unit = _UNITS.get(spelling)
    without_unit = parts[1] if parts and unit else plain
    name = re.sub(r"[\W_]", "", without_unit)
    known = _FIXED_BY_MAKER.get(name, Header("", ""))
    header = replace(known, text=text.strip(), name=name, unit=unit or known.unit)
    # Tobii's coordinate systems: of the display area, and of the media.
    if spelling.startswith(("dacs", "adcs")):
        return replace(header, relative_to="screen")
    return replace(header, relative_to="stimulus") if spelling.startswith("mcs") else header


# Headers whose meaning their maker fixes: Gazepoint's, EyeLink Data Viewer's, Tobii's, SMI's and Pupil Core's.
_FIXED_BY_MAKER = {
    name: meaning
    for names, meaning in {
        "fpogx fpogy bpogx bpogy": Header("", "", "fraction", relative_to="screen"),
        "fpogs fpogd": Header("", "", "s"),
        "currentfixx currentfixy": Header("", "", "px", relative_to="screen"),
        "currentfixstart currentfixend currentfixduration": Header("", "", "ms"),
        "fixationpointx fixationpointy fixationpositionx fixationpositiony": Header("", "", relative_to="screen"),
        "normposx normposy": Header("", "", "fraction", origin="bottom-left"),
    }.items()
    for name in names.split()
}


@dataclass(frozen=True)
class Column:
    """A column that is looked for. Its own name is a header for it too."""

    aliases: tuple[str, ...] = ()  # the likeliest first
    numeric: bool = True
    required: bool = False


def _words(*aliases: str, required: bool = False) -> Column:
    return Column(aliases, numeric=False, required=required)


def _place(axis: str, *patterns: str) -> Column:
    return Column(tuple(pattern.format(axis) for pattern in patterns), required=True)


_STIMULUS = ("stimulus name", "presented stimulus name", "media name", "image", "picture", "media", "item", "imgload")
_OBSERVER = ("recording session label", "participant name", "participant", "subject", "user")
_OF_ANY_ROW = {
    "stimulus": _words(*_STIMULUS, "trialid"),
    "observer": _words(*_OBSERVER, "recording name", "recording id"),
    "trial": _words("trial index", "section id"),
    "eye": _words("eye used", "eye l/r"),
    "split": _words(),
}
_FIXATION_PLACES = (
    "current fix {}",
    "fixation point {}",
    "fixation position {}",
    "fixation {}",
    "fpog{}",
    "norm pos {}",
)
FIXATION_COLUMNS = {
    **{axis: _place(axis, *_FIXATION_PLACES) for axis in "xy"},
    **_OF_ANY_ROW,
    "index": Column(("current fix index", "fixation index", "fixation id", "fpogid", "eye movement type index")),
    "onset_ms": Column(
        (
            *("onset", "current fix start", "fpogs", "start", "start time", "start timestamp"),
            *("event start trial time", "recording timestamp"),
        )
    ),
    "end_ms": Column(("end", "current fix end", "end time", "end timestamp", "event end trial time")),
    "duration_ms": Column(
        (
            *("current fix duration", "gaze event duration", "eye movement event duration", "event duration"),
            *("fpogd", "fixation duration", "duration"),
        )
    ),
    "kind": _words("eye movement type", "gaze event type", "event type", "category", "event", "type"),
    "valid": _words("fpogv", "validity", "fixation detected on surface", "on surf"),
    "after_gap": Column(),
}
SAMPLE_COLUMNS = {
    **{axis: _place(axis, "gaze point {}", "gaze {}", "bpog{}", "norm pos {}") for axis in "xy"},
    **_OF_ANY_ROW,
    "t_ms": Column(("t", "time", "timestamp", "recording timestamp", "gaze timestamp"), required=True),
    "valid": _words("bpogv", "validity", "gaze detected on surface", "on surf"),
}
STIMULUS_COLUMNS = {
    "stimulus": _words(*_STIMULUS, required=True),
    **{name: _words() for name in ("file", "category", "split")},
    **{name: Column() for name in ("width", "height", "ppd", "duration_ms", "fps")},
}
