"""The flags that describe a user's own recordings, shared by `fit` and `evaluate`."""

import functools
import inspect
import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from streamer.errors import InputError
from streamer.research.reading.hints import Box, Hints

TimeUnit = Literal["s", "ms", "us", "ns"]
COLUMN_HELP = (
    "Your header for x, y, stimulus, observer, trial, index, onset_ms, end_ms, duration_ms, eye, valid or kind, "
    "or `none`. May be repeated."
)
PLACEMENT_HELP = "Where the stimuli lay on the screen: fill, fit, centre, or LEFT,TOP,RIGHT,BOTTOM in pixels."


def _flag(name: str, explanation: str, **settings: Any) -> Any:
    return typer.Option(name, help=explanation, rich_help_panel="Your own recordings", **settings)


def hints_from_flags(
    columns: Annotated[list[str] | None, _flag("--column", COLUMN_HELP, metavar="NAME=HEADER")] = None,
    stimuli: Annotated[Path | None, _flag("--stimuli", "A folder with the pictures or clips that are named.")] = None,
    screen: Annotated[str | None, _flag("--screen", "The screen's size in pixels.", metavar="WIDTHxHEIGHT")] = None,
    placement: Annotated[str | None, _flag("--placement", PLACEMENT_HELP)] = None,
    width_deg: Annotated[
        float | None, _flag("--width-deg", "The stimuli's width in degrees of visual angle.", min=1, max=360)
    ] = None,
    ppd: Annotated[float | None, _flag("--ppd", "Or the screen's pixels per degree.", min=0.1, max=1000)] = None,
    video: Annotated[bool, _flag("--video", "The stimuli were videos, and are not at hand.")] = False,
    samples: Annotated[bool, _flag("--samples", "Each row is a gaze sample: find the fixations in them.")] = False,
    origin: Annotated[
        Literal["top-left", "bottom-left", "centre-y-up", "centre-y-down"] | None,
        _flag("--origin", "Where on the screen x and y are 0."),
    ] = None,
    position_unit: Annotated[
        Literal["px", "fraction", "percent", "deg"] | None, _flag("--position-unit", "The unit of x and y.")
    ] = None,
    time_unit: Annotated[TimeUnit | None, _flag("--time-unit", "The unit of start, end and sample times.")] = None,
    duration_unit: Annotated[TimeUnit | None, _flag("--duration-unit", "The unit of durations.")] = None,
    eye: Annotated[str | None, _flag("--eye", "The eye to keep where there are two: left or right.")] = None,
    valid: Annotated[
        list[str] | None, _flag("--valid", "What marks a good row in the column `valid`. May be repeated.")
    ] = None,
    skip: Annotated[
        list[str] | None, _flag("--skip", "A stimulus to leave out, such as 'instruction*'. May be repeated.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, _flag("--decimal", "The decimal mark, if the table leaves it open.")
    ] = None,
) -> Hints:
    if width_deg and ppd:
        raise InputError("bad_option", "give --width-deg or --ppd, not both")
    return Hints(
        headers=dict(map(_name_and_header, columns or [])),
        decimal=decimal,
        stimuli=stimuli,
        screen_px=_screen_px(screen) if screen else None,
        width_deg=width_deg,
        video=video,
        ppd=ppd,
        placement=_placement(placement) if placement else None,
        origin=origin,
        position_unit=position_unit,
        time_unit=time_unit,
        duration_unit=duration_unit,
        eye=eye,
        valid=tuple(valid or ()),
        skip=tuple(skip or ()),
        samples=samples,
    )


def with_hint_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the flags of `hints_from_flags` in place of a command's argument `hints`."""
    flags = inspect.signature(hints_from_flags).parameters
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "hints"]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        hints = hints_from_flags(**{name: arguments.pop(name) for name in flags})
        command(hints=hints, **arguments)

    run.__signature__ = inspect.Signature([*own, *flags.values()])  # type: ignore[attr-defined]
    return run


def _name_and_header(column: str) -> tuple[str, str]:
    name, _, header = column.partition("=")
    if not header.strip():
        raise InputError("bad_option", "--column takes NAME=HEADER, such as x=GazeX")
    return name.strip().lower(), header.strip()


def _screen_px(screen: str) -> tuple[int, int]:
    size = re.fullmatch(r"\s*(\d{1,6})\s*[xX*\N{MULTIPLICATION SIGN}]\s*(\d{1,6})\s*", screen)
    if not size:
        raise InputError("bad_option", f"--screen takes WIDTHxHEIGHT, such as 1920x1080, not {screen!r}")
    return int(size[1]), int(size[2])


def _placement(placement: str) -> str | Box:
    word = placement.strip().lower().replace("center", "centre")
    if word in ("fill", "fit", "centre"):
        return word
    with suppress(ValueError):
        left, top, right, bottom = map(float, word.split(","))
        if 1 <= right - left < math.inf and 1 <= bottom - top < math.inf:
            return left, top, right, bottom
    raise InputError("bad_option", f"--placement takes fill, fit, centre or LEFT,TOP,RIGHT,BOTTOM, not {word!r}")
