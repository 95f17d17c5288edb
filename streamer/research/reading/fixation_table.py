"""Turns an export's rows into scanpaths: one row a fixation, in order, with times in milliseconds."""

import numpy as np
import pandas as pd

from streamer.research.reading.headers import MS_PER_UNIT
from streamer.research.reading.hints import Hints
from streamer.research.reading.spreadsheet import Spreadsheet
from streamer.research.reading.units import FIXATION_MS, SAMPLE_STEP_MS, refuse_mixed_units, time_unit

VIEWING = ["stimulus", "observer"]
AGAIN = " again "  # joins an observer's name and the number of a repeated viewing
_TRIAL = [*VIEWING, "trial"]
_LATEST_FIRST_ONSET_MS = 3000  # if viewings usually begin later, the clock is the whole recording's


def fixations_of(rows: pd.DataFrame, table: Spreadsheet, hints: Hints, notes: list[str]) -> pd.DataFrame:
    """The fixations in `usable_rows`. Each viewing gets an observer name of its own, and `index` counts from 0."""
    rows = rows.reindex(columns=rows.columns.union(["index", "onset_ms", "end_ms", "duration_ms", "after_gap"]))
    fixations = _one_row_each(rows)
    _refuse_unread_names(fixations, table, hints)
    _refuse_unread_durations(fixations, table, hints)
    fixations = _in_viewings(fixations, table, ["index", "onset_ms"], notes)
    fixations["index"] = fixations.groupby(VIEWING).cumcount()

    if "duration_ms" in table.headers:
        unit = time_unit(table, "duration_ms", fixations.duration_ms, hints.duration_unit, FIXATION_MS)
        fixations["duration_ms"] *= MS_PER_UNIT[unit]
        notes.append(f"Durations: in {unit}")
        refuse_mixed_units(table, fixations, fixations.duration_ms, "duration_ms")
    if "onset_ms" in table.headers:
        onsets = fixations.groupby(VIEWING).onset_ms
        steps = (onsets.diff(2) / 2).fillna(onsets.diff())  # over two rows, so that two eyes' rows do not mislead
        unit = time_unit(table, "onset_ms", steps, hints.time_unit, FIXATION_MS)
        if "duration_ms" not in table.headers:
            fixations["duration_ms"] = (fixations.end_ms - fixations.onset_ms) * MS_PER_UNIT[unit]
        fixations["onset_ms"] = _from_viewings_start(fixations, fixations.onset_ms, unit, notes)
        _refuse_overlaps(fixations, table)
    return fixations


def samples_of(rows: pd.DataFrame, table: Spreadsheet, hints: Hints, notes: list[str]) -> pd.DataFrame:
    """The valid gaze samples in `usable_rows`, in viewings as `fixations_of` makes them."""
    samples = rows.dropna(subset=["x", "y", "t_ms"])
    _refuse_unread_names(samples, table, hints)
    is_repeat = samples.groupby(_TRIAL).t_ms.diff() == 0
    if is_repeat.mean() > 0.25:
        raise table.error("many samples share a time; if they are of two eyes, give --column eye=HEADER and --eye")
    samples = _in_viewings(samples[~is_repeat], table, ["t_ms"], notes)
    unit = time_unit(table, "t_ms", samples.groupby(VIEWING).t_ms.diff(), hints.time_unit, SAMPLE_STEP_MS)
    return samples.assign(t_ms=_from_viewings_start(samples, samples.t_ms, unit, notes))


def _one_row_each(rows: pd.DataFrame) -> pd.DataFrame:
    """Some trackers write a fixation again for each of its samples. The last row has its final place and duration."""
    has_place = rows.x.notna() & rows.y.notna()
    losses = rows.lost.cumsum()[has_place]
    rows = rows[has_place]

    def unchanged(*names: str) -> pd.Series:
        hashes = pd.util.hash_pandas_object(rows[list(names)], index=False).to_numpy()
        return pd.Series(np.append(False, hashes[1:] == hashes[:-1]), rows.index)

    same_onset = unchanged("onset_ms") & rows.onset_ms.notna()
    is_repeat = unchanged(*_TRIAL, "index") & (same_onset | unchanged("x", "y", "duration_ms"))
    is_last = ~is_repeat.shift(-1, fill_value=False)
    follows_loss = (losses.diff() > 0) | (rows.after_gap > 0)
    return rows[is_last].assign(
        onset_ms=rows.onset_ms[~is_repeat].to_numpy(), after_gap=follows_loss[~is_repeat].to_numpy(int)
    )


def _refuse_unread_names(rows: pd.DataFrame, table: Spreadsheet, hints: Hints) -> None:
    """Refuses a table with no stimulus or observer column if an unused column, made of long runs, looks like one."""
    missing = [name for name in VIEWING if name not in table.headers and name not in hints.headers]
    if not missing:
        return
    rows = rows[rows.index.isin(table.others.index)]
    known = [rows[name] for name in VIEWING if name in table.headers] or [pd.Series(0, rows.index)]
    for header, column in table.others.loc[rows.index].items():
        values = column.groupby(known)
        blocks = (column != values.shift()).sum()
        distinct = values.nunique().sum()
        if values.ngroups < distinct and blocks <= min(2 * distinct, len(rows) / 3) and (column != "").all():
            flags = " or ".join(f'--column {name}="{header}"' for name in missing)
            raise table.error(
                f"no column is known to name the {' or the '.join(missing)}, but {header!r} may; "
                f"say {flags}, or --column {missing[0]}=none"
            )


def _refuse_unread_durations(fixations: pd.DataFrame, table: Spreadsheet, hints: Hints) -> None:
    """Refuses a table with no durations if the numbers in an unused column are spread like durations."""
    if "duration_ms" in {*table.headers, *hints.headers} or {"onset_ms", "end_ms"} <= set(table.headers):
        return
    for header, column in table.others[table.others.index.isin(fixations.index)].items():
        values = pd.to_numeric(column.str.replace(",", "."), errors="coerce")
        is_human = any(80 <= values.median() * scale <= 1000 for scale in MS_PER_UNIT.values())
        # Unlike a clock or a count, durations fall about as often as they rise.
        if is_human and values.std() > 0.15 * values.mean() and (values.diff() < 0).mean() > 0.3:
            raise table.error(
                f'no column is known to hold durations, but {header!r} may; say --column duration_ms="{header}", '
                "or --column duration_ms=none"
            )


def _in_viewings(rows: pd.DataFrame, table: Spreadsheet, order: list[str], notes: list[str]) -> pd.DataFrame:
    """Sorts the rows by `order`, and gives each repeated viewing of a stimulus an observer name of its own.

    A viewing ends with its trial, when another stimulus comes between, or when a count that repeats starts again.
    """
    key = next((name for name in order if rows[name].notna().any()), None)
    place = rows[key] if key else pd.Series(range(len(rows)), rows.index)
    trial = rows.groupby(_TRIAL).ngroup()
    goes_on = trial == trial.groupby(rows.observer).shift()
    goes_back = place.groupby(trial).diff() <= 0
    is_in_order = goes_on.mean() >= 0.5 and goes_back.mean() < 0.3
    starts = ~goes_on & is_in_order
    repeats = pd.DataFrame({"trial": trial, "place": place}).dropna().duplicated()
    if repeats.any():
        if goes_back.mean() >= 0.3:
            raise table.error(
                f"line {repeats.idxmax()} repeats an earlier {table.headers[str(key)].text}; tell the viewings apart "
                "with --column observer=HEADER or --column trial=HEADER, or the eyes with --column eye=HEADER"
            )
        starts |= goes_back
    viewing = rows.groupby([trial, starts.groupby(trial).cumsum()], sort=False).ngroup()
    repeat = viewing.groupby([rows.stimulus, rows.observer]).rank(method="dense").astype(int) - 1
    if repeat.any():
        notes.append(f"Repeated viewings: {viewing[repeat > 0].nunique():,}, each counted as a further viewer's")
    rows = rows.assign(observer=rows.observer.mask(repeat > 0, rows.observer + AGAIN + repeat.astype(str)))
    return rows.sort_values(["observer", *order], kind="stable")


def _from_viewings_start(rows: pd.DataFrame, times: pd.Series, unit: str, notes: list[str]) -> pd.Series:
    viewings = times.groupby([rows.stimulus, rows.observer])
    if viewings.min().median() * MS_PER_UNIT[unit] > _LATEST_FIRST_ONSET_MS:
        notes.append(f"Times: in {unit} on a running clock, so each viewing is taken to begin with its first row")
        return (times - viewings.transform("min")) * MS_PER_UNIT[unit]
    notes.append(f"Times: in {unit} from the start of each viewing")
    return times * MS_PER_UNIT[unit]


def _refuse_overlaps(fixations: pd.DataFrame, table: Spreadsheet) -> None:
    """Refuses fixations that overlap in time, as those of two eyes or two viewers do."""
    until_next_ms = -fixations.groupby(VIEWING).onset_ms.diff(-1)
    overlaps = until_next_ms < 0.6 * fixations.duration_ms
    if overlaps.sum() > max(2, 0.1 * len(fixations)):
        raise table.error(
            f"{overlaps.mean():.0%} of the fixations overlap the next in time, as in line {overlaps.idxmax()}; tell "
            "eyes or viewings apart with --column eye=HEADER, observer=HEADER or trial=HEADER, or check --duration-unit"
        )
