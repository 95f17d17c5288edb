"""Which rows of an export count: those of one eye, on a stimulus, with a valid place."""

import re
from fnmatch import fnmatchcase

import pandas as pd

from streamer.research.reading.hints import Hints
from streamer.research.reading.spreadsheet import Spreadsheet

_CALIBRATION = r"(eye ?tracker )?(calibration|validation)"
_FIXATION = r"e?fix(?:a|ations?)?(?: [lr])?|visual intake"
_LOSS = r".*(?:blink|not ?found).*"
_EVENT = rf"{_FIXATION}|{_LOSS}|e?sacc.*|unclassified|.*pursuit"
_EYES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_VALID = {"1", "true", "valid", "yes"}
_INVALID = {"0", "false", "invalid", "no", ""}
_LOST_FROM = 32767  # trackers write 0, -1 or a huge number where they have lost the eye


def usable_rows(table: Spreadsheet, hints: Hints, notes: list[str]) -> pd.DataFrame:
    """The table's rows with a stimulus, an observer and a trial each. What is left out is added to `notes`.

    `x` and `y` are NaN in a row that is not valid or is no fixation, and `lost` marks a blink or a lost eye.
    """
    rows = _on_stimuli(table, hints, notes)
    for name in ("observer", "trial"):
        if name not in rows:
            continue
        nameless = rows[name].isna() & rows.x.notna()
        if nameless.any():
            raise table.error(f"{name} is empty; fill it in, or say --column {name}=none", nameless.idxmax())
    if "stimulus" not in rows and "trial" in rows:
        rows = rows.assign(stimulus=rows.trial)
        notes.append("Stimuli: no column names them, so each trial is taken for one")
    defaults = {"stimulus": table.path.stem, "observer": "1", "trial": "1", "split": "train"}
    rows = rows.reindex(columns=rows.columns.union(list(defaults)))
    rows = rows.astype(dict.fromkeys(defaults, object)).fillna(defaults)
    rows = _of_one_eye(rows, table, hints.eye, notes)

    kind = _kinds(rows, table, hints, notes)
    is_other_event = ~kind.str.fullmatch(_FIXATION)
    is_invalid = _invalid(rows, table, hints) & ~is_other_event
    other_kinds = ", ".join(name or "unnamed" for name in kind[is_other_event].unique()[:8])
    _note_left_out(notes, is_other_event, f"of other events ({other_kinds})")
    _note_left_out(notes, is_invalid, "that are not valid")
    _note_left_out(notes, (rows.x.isna() | rows.y.isna()) & ~is_other_event & ~is_invalid, "with no place")
    rows = rows.assign(lost=kind.str.fullmatch(_LOSS))
    rows.loc[is_other_event | is_invalid, ["x", "y"]] = float("nan")
    if rows[["x", "y"]].dropna().empty:
        raise table.error("no row of a fixation has an x and a y")
    return rows


def _kinds(rows: pd.DataFrame, table: Spreadsheet, hints: Hints, notes: list[str]) -> pd.Series:
    """Each row's kind of event, in lower case."""
    if "kind" in rows:
        kind = rows.kind.astype(str).str.normalize("NFKC").str.lower().str.strip(".:")
        if kind[rows.kind.notna()].str.fullmatch(_EVENT).mean() >= 0.5:
            return kind.fillna("")
        # A header such as `Category` may tell something else.
        message = f"{table.headers['kind'].text} does not name fixations and saccades"
        if "kind" in hints.headers:
            raise table.error(f"{message}; keep rows by any mark with --column valid=HEADER and --valid VALUE")
        notes.append(f"Not used after all: {message}")
    return pd.Series("fixation", rows.index)


def _note_left_out(notes: list[str], left_out: pd.Series, which: str) -> None:
    if left_out.any():
        notes.append(f"Left out: {left_out.sum():,} rows {which}")


def _on_stimuli(table: Spreadsheet, hints: Hints, notes: list[str]) -> pd.DataFrame:
    rows = table.rows
    if "stimulus" not in rows:
        return rows
    is_between = rows.stimulus.isna()
    # If most names are followed by an empty cell, each is probably written once, above its rows.
    if is_between.shift(-1, fill_value=False)[~is_between].mean() > 0.5:
        raise table.error("stimulus is empty; name it in each of its rows", is_between.idxmax())
    skipped = [
        name
        for name in rows.stimulus.dropna().unique()
        if re.fullmatch(_CALIBRATION, name, re.IGNORECASE)
        or any(fnmatchcase(name.casefold(), pattern.casefold()) for pattern in hints.skip)
    ]
    is_skipped = rows.stimulus.isin(skipped)
    _note_left_out(notes, is_between, "with no stimulus")
    _note_left_out(notes, is_skipped, f"of {', '.join(skipped)}")
    return rows[~is_between & ~is_skipped]


def _of_one_eye(rows: pd.DataFrame, table: Spreadsheet, asked: str | None, notes: list[str]) -> pd.DataFrame:
    """Keeps the eye that was asked for, since a step between eyes is no saccade. A viewing of one eye stays whole."""
    if "eye" not in rows:
        if asked:
            raise table.error("--eye needs a column that tells the eye; name it with --column eye=HEADER")
        return rows
    eye = rows.eye.str.lower().replace(_EYES)
    has_several = eye.groupby([rows.stimulus, rows.observer, rows.trial]).transform("nunique") > 1
    if not has_several.any():
        return rows
    eyes = sorted(eye[has_several].dropna().unique())
    kept = _EYES.get(asked.lower(), asked.lower()) if asked else None
    if kept not in eyes:
        raise table.error(f"it holds more than one eye; choose with --eye {' or --eye '.join(eyes[:4])}")
    is_other = has_several & (eye != kept)
    _note_left_out(notes, is_other, "of the other eye")
    return rows[~is_other]


def _invalid(rows: pd.DataFrame, table: Spreadsheet, hints: Hints) -> pd.Series:
    is_lost = (rows.x.abs() >= _LOST_FROM) & (rows.y.abs() >= _LOST_FROM)
    if not (hints.origin or "").startswith("centre"):
        is_lost |= (rows.x == rows.y) & rows.x.isin([0, -1])
    if "valid" not in rows:
        if hints.valid:
            raise table.error("--valid needs a column of validity; name it with --column valid=HEADER")
        return is_lost
    marks = rows.valid.fillna("").str.lower()
    is_valid = marks.isin({mark.lower() for mark in hints.valid} or _VALID)
    # Some trackers count from 0 for the best.
    if not hints.valid and (not marks.isin(_VALID | _INVALID).all() or is_valid.mean() < 0.5):
        found = ", ".join(marks.value_counts().index[:6])
        raise table.error(f"{table.headers['valid'].text} holds {found}; say which rows are good with --valid VALUE")
    return is_lost | ~is_valid
