"""Settles the unit of a column of times, once for a file. Refuses impossible times, and units that are mixed."""

import pandas as pd

from streamer.research.reading.headers import MS_PER_UNIT
from streamer.research.reading.spreadsheet import Spreadsheet

# Each range spans less than a factor of 1000, so at most one unit puts a median inside it.
FIXATION_MS = (40, 5000)
SAMPLE_STEP_MS = (0.3, 110)
_MOST_RATIO = 100  # between one viewing's usual value and the file's
_OWN_HEADERS = ("onset_ms", "duration_ms")  # users copy these names from our docs, and may put seconds under them


def time_unit(table: Spreadsheet, name: str, spans: pd.Series, asked: str | None, human_ms: tuple[float, float]) -> str:
    """The unit of the column `name`: the one `asked` for, or its header's, or the only one that is humanly possible.

    `spans` are lengths of time in that unit, whose median must lie in `human_ms`; if not, `InputError` is raised.
    """
    header = table.headers[name]
    stated = asked
    if not stated and header.unit in MS_PER_UNIT and header.text not in _OWN_HEADERS:
        stated = header.unit
    if spans.isna().all():
        return stated or "ms"
    median = spans.median()
    for unit in [stated] if stated else MS_PER_UNIT:
        if human_ms[0] <= median * MS_PER_UNIT[unit] <= human_ms[1]:
            return unit
    flag = "--duration-unit" if name == "duration_ms" else "--time-unit"
    thing = "fixations" if human_ms == FIXATION_MS else "samples"
    other = "say --samples" if human_ms == FIXATION_MS else "leave out --samples"
    raise table.error(
        f"{header.text} gives {thing} a median of {median:g} {stated or 'units'}, where {human_ms[0]:g} to "
        f"{human_ms[1]:g} ms is possible; check {flag} and --column {name}=HEADER, or {other}"
    )


def refuse_mixed_units(table: Spreadsheet, rows: pd.DataFrame, sizes: pd.Series, name: str) -> None:
    """Exports that were pasted together may differ in their units. `sizes` are the magnitudes in the column `name`."""
    viewings = sizes[sizes > 0].groupby([rows.stimulus, rows.observer])
    ratios = viewings.transform("median") / sizes[sizes > 0].median()
    is_odd = ~ratios.between(1 / _MOST_RATIO, _MOST_RATIO) & (viewings.transform("size") >= 3)
    if is_odd.any():
        message = f"this viewing's {table.headers[name].text} is {ratios[is_odd].iloc[0]:.3g} times the others'"
        raise table.error(f"{message}; give the whole file one unit, or leave it out with --skip", is_odd.idxmax())
