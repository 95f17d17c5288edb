"""From a tracker's coordinates to a stimulus's own pixels: the unit, the origin, and where on the screen it lay."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from streamer.arrays import Floats
from streamer.errors import InputError
from streamer.research.reading.hints import Box, Hints
from streamer.research.reading.spreadsheet import Spreadsheet
from streamer.research.reading.units import refuse_mixed_units

POSITION_UNITS = ("px", "fraction", "percent", "deg")
# Where (0, 0) lies, as fractions of the screen from its top left, and which way y grows.
_ORIGINS = {
    "top-left": ((0, 0), 1),
    "bottom-left": ((0, 1), -1),
    "centre-y-up": ((0.5, 0.5), -1),
    "centre-y-down": ((0.5, 0.5), 1),
}
_PLACEMENTS = "--placement fill, fit, centre or LEFT,TOP,RIGHT,BOTTOM"
ENOUGH_TO_JUDGE = 50  # fixations

type Size = tuple[float, float]


@dataclass(frozen=True)
class Coordinates:
    """What a file's x and y mean."""

    unit: str = "px"
    origin: str = "top-left"


@dataclass(frozen=True)
class Layout:
    """How one stimulus was shown, in the screen's pixels."""

    screen: Size
    box: Box
    ppd: float
    scale: float  # the stimulus's own pixels for each of the screen's

    @property
    def size(self) -> tuple[int, int]:
        """In the stimulus's own pixels."""
        left, top, right, bottom = self.box
        return round((right - left) * self.scale), round((bottom - top) * self.scale)

    def to_stimulus(self, xy: Floats, coordinates: Coordinates) -> Floats:
        """(n, 2) places as the file has them, in the stimulus's own pixels from its top left."""
        screen = np.array(self.screen, float)
        px_per_unit = {"px": 1, "fraction": screen, "percent": screen / 100, "deg": self.ppd}[coordinates.unit]
        zero, y_sign = _ORIGINS[coordinates.origin]
        return (xy * px_per_unit * (1, y_sign) + screen * zero - self.box[:2]) * self.scale


def coordinates_of(table: Spreadsheet, rows: pd.DataFrame, hints: Hints) -> Coordinates:
    """The unit and origin of the whole file: from a hint, or else the header, or else the size of the numbers.

    Raises `InputError` if they are unclear, or contradict the hints.
    """
    header = table.headers["x"]
    sizes = rows[["x", "y"]].abs().max(axis=1)
    guessed_unit = "fraction" if sizes.quantile(0.75) < 2 else "px"
    unit = hints.position_unit or header.unit or guessed_unit
    if unit not in POSITION_UNITS or (not hints.position_unit and table.headers["y"].unit != header.unit):
        raise table.error(
            f"{header.text} and {table.headers['y'].text} are not both in one of {', '.join(POSITION_UNITS)}; "
            "name other columns with --column x=HEADER and --column y=HEADER, or give --position-unit"
        )
    origin = hints.origin or header.origin
    if unit == "deg" and not origin:
        raise table.error("degrees may count from anywhere; give --origin")
    is_placed = hints.placement not in (None, "fill")
    if header.relative_to == "stimulus" and (is_placed or (hints.stimuli and hints.screen_px)):
        raise table.error(f"{header.text} is measured on the stimulus itself; leave out --screen and --placement")
    if hints.stimuli and not hints.screen_px and (header.relative_to == "screen" or is_placed):
        raise table.error(f"{header.text} is measured on the whole screen; give its size with --screen")
    refuse_mixed_units(table, rows, sizes, "x")
    return Coordinates(unit, origin or "top-left")


def layout_of(name: str, own_size: Size | None, own_ppd: float | None, hints: Hints) -> Layout:
    """How the stimulus `name` was shown. Raises `InputError` if the hints leave that open.

    `own_size` and `own_ppd` are in the stimulus's own pixels, or None if unknown.
    """
    screen = hints.screen_px or own_size
    if screen is None or min(screen) < 1:
        raise InputError("bad_table", f"the size of {name} is unknown; give --screen WIDTHxHEIGHT, or --stimuli")
    box = _box(name, screen, own_size, hints.placement)
    shown_width = box[2] - box[0]
    scale = own_size[0] / shown_width if own_size else 1
    if hints.width_deg:
        ppd = shown_width / hints.width_deg
    elif hints.ppd:
        ppd = hints.ppd
    else:
        ppd = (own_ppd or 0) / scale
    if ppd <= 0:
        raise InputError("bad_table", f"the visual angle of {name} is unknown; give --width-deg or --ppd")
    return Layout(screen, box, ppd, scale)


def _box(name: str, screen: Size, own_size: Size | None, placement: str | Box | None) -> Box:
    if isinstance(placement, tuple):
        return placement
    if placement == "fill" or (placement is None and own_size in (None, screen)):
        return 0, 0, *screen
    if own_size is None:
        raise InputError("bad_option", f"--placement {placement} needs the size of {name}; give --stimuli")
    if placement is None:
        raise InputError(
            "bad_table",
            f"{name} is {own_size[0]:g} x {own_size[1]:g} pixels and the screen {screen[0]:g} x {screen[1]:g}; "
            f"say where it lay with {_PLACEMENTS}",
        )
    zoom = min(screen[0] / own_size[0], screen[1] / own_size[1]) if placement == "fit" else 1
    left = (screen[0] - zoom * own_size[0]) / 2
    top = (screen[1] - zoom * own_size[1]) / 2
    return left, top, screen[0] - left, screen[1] - top


def refuse_misplaced(table: Spreadsheet, places: Floats, is_settled: bool) -> None:
    """Refuses (n, 2) `places`, in fractions of their stimuli, that do not lie as people's gaze does.

    `is_settled` says that the user has told where the stimuli lay, so that only the impossible is refused.
    """
    is_before = (places < 0).any(axis=1)
    is_beyond = (places > 1).any(axis=1)
    outside = (is_before | is_beyond).mean()
    flags = f"check --screen, --origin and --position-unit, and say where they lay with {_PLACEMENTS}"
    is_impossible = len(places) >= 10 and outside > 0.5
    can_doubt = len(places) >= ENOUGH_TO_JUDGE and not is_settled
    # On a larger screen a stimulus leaves a margin at the top left, and its gaze spills over at the bottom right.
    is_shifted = is_beyond.sum() >= max(2, 0.005 * len(places)) and (np.quantile(places, 0.01, axis=0) > 0.15).all()
    if is_impossible or (can_doubt and outside > 0.08):
        raise table.error(f"{outside:.0%} of the fixations lie outside their stimuli; {flags}")
    if can_doubt and is_shifted:
        raise table.error(f"the fixations seem shifted to the bottom right of their stimuli; {flags}")
    if can_doubt and (np.quantile(places, 0.98, axis=0) < 0.6).all():
        raise table.error(f"the fixations cover only one corner of their stimuli; {flags}")
