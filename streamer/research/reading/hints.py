"""What a user says about their recordings. Each field is a flag of `fit` and `evaluate`; see docs/fitting.md."""

from dataclasses import dataclass, field
from pathlib import Path

type Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class Hints:
    """What the files do not say themselves. A hint overrules a header."""

    headers: dict[str, str] = field(default_factory=dict)  # the user's header for a column, or "none"
    decimal: str | None = None
    stimuli: Path | None = None  # a folder of pictures or clips, named as in the table
    screen_px: tuple[int, int] | None = None
    width_deg: float | None = None  # of a stimulus as it was shown
    video: bool = False  # the stimuli that are not at hand were videos
    ppd: float | None = None  # the screen's pixels per degree
    placement: str | Box | None = None  # fill, fit, centre, or a box on the screen
    origin: str | None = None  # top-left, bottom-left, centre-y-up or centre-y-down
    position_unit: str | None = None  # px, fraction, percent or deg
    time_unit: str | None = None  # s, ms, us or ns, of the start and end times
    duration_unit: str | None = None
    eye: str | None = None  # left or right
    valid: tuple[str, ...] = ()  # the values that mark a good row in the column `valid`
    skip: tuple[str, ...] = ()  # names of stimuli to leave out, with * for any text
    samples: bool = False  # the rows are gaze samples
