"""Reads a table as spreadsheets and eye trackers save it: any separator or decimal mark, and notes above the header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from streamer.errors import InputError
from streamer.research.reading.headers import Column, Header, parse_header
from streamer.text import read_text

MAX_TABLE_BYTES = 2**30
NO_COLUMN = "none"
_HEADER_WITHIN_LINES = 100
_MAX_HEADER_LENGTH = 200
_CELLS_OF_FIRST_ROWS = 5_000_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # the extension is no guide: Data Viewer calls text .xls
_EMPTY = ("", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none")
# A mark is surely the decimal one if the number could not be read with it as a mark of thousands.
_SURELY_DECIMAL = r"{0}(?:\d{{1,2}}|\d{{4,}})(?:$|[eE])|(?:\d{{4}}|^-?0|\D\d{{3}}){0}\d"

Sheet = Iterable[Sequence[str]]


@dataclass(frozen=True)
class Spreadsheet:
    """A table as it was read: the columns that were looked for and found, and the text of the others."""

    path: Path
    rows: pd.DataFrame  # indexed by line number; numbers are floats, and an empty cell is NaN
    headers: dict[str, Header]
    others: pd.DataFrame  # the text of the other columns, under their own headers; of a huge file, only the start

    def error(self, message: str, line: object = None) -> InputError:
        """An error to raise, which names the file and perhaps a line."""
        place = f"{self.path}, line {line}" if line else self.path
        return InputError("bad_table", f"{place}: {message}")


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError("too_large", f"{path} is over {MAX_TABLE_BYTES:,} bytes; export fixations, not samples")


def read_table(
    path: Path, columns: Mapping[str, Column], chosen: Mapping[str, str], decimal: str | None = None
) -> Spreadsheet:
    """Those of `columns` that a text file or a workbook has. `chosen` gives a user's own headers for some.

    Raises `InputError` if a required or chosen column is missing, or a number cannot be read in exactly one way.
    """
    check_size(path)
    try:
        return table_from(path, _sheets(path), columns, chosen, decimal)
    except (csv.Error, CalamineError) as error:
        raise InputError("bad_table", f"{path} cannot be read as a table: {error}") from None


def table_from(
    path: Path, sheets: Iterable[Sheet], columns: Mapping[str, Column], chosen: Mapping[str, str], decimal: str | None
) -> Spreadsheet:
    """As `read_table`, from the first of `sheets` that has a row with all the needed headers."""
    needed = [name for name, column in columns.items() if column.required or chosen.get(name, NO_COLUMN) != NO_COLUMN]
    nearest: dict[str, int] = {}
    for sheet in sheets:
        lines = enumerate(sheet, 1)
        for _, top in islice(lines, _HEADER_WITHIN_LINES):
            headers = [parse_header(text[:_MAX_HEADER_LENGTH]) for text in top]
            places = _find_columns(headers, columns, chosen)
            if all(name in places for name in needed):
                cells, first_rows = _cells(path, top, lines, list(places.values()))
                return _table(path, cells.set_axis(list(places), axis=1), first_rows, headers, places, columns, decimal)
            nearest = max(nearest, places, key=len)
    name = next(name for name in needed if name not in nearest)
    advice = f"name yours with --column {name}=HEADER"
    if name == "x" and "t_ms" not in columns:
        advice += ", or say --samples if each row is a gaze sample"
    raise InputError("bad_table", f"{path} has no column called {chosen.get(name, name)!r}; {advice}")


def _sheets(path: Path) -> Iterable[Sheet]:
    """The file's rows, in each way that it might be meant: each sheet, or each separator."""
    with path.open("rb") as file:
        is_workbook = file.read(4) in _WORKBOOK_SIGNATURES
    if is_workbook:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine")
        return (sheet.to_numpy().tolist() for sheet in sheets.values())
    text = read_text(path)
    return (csv.reader(io.StringIO(text, newline=""), delimiter=mark, skipinitialspace=True) for mark in ",;\t| ")


def _find_columns(headers: list[Header], columns: Mapping[str, Column], chosen: Mapping[str, str]) -> dict[str, int]:
    """The position among `headers` of each of the `columns` that is there."""
    places = {}
    for name, column in columns.items():
        if chosen.get(name) == NO_COLUMN:
            continue
        spellings = [chosen[name]] if name in chosen else [name, *column.aliases]
        for wanted in map(parse_header, spellings):
            fitting = [place for place, header in enumerate(headers) if header.name == wanted.name]
            # Tobii gives one place in several units.
            exact = [place for place in fitting if headers[place].text.casefold() == wanted.text.casefold()]
            in_unit = [place for place in fitting if headers[place].unit == (wanted.unit or "px")]
            if fitting:
                places[name] = (exact or in_unit or fitting)[0]
                break
    return places


def _cells(
    path: Path, top: Sequence[str], lines: Iterator[tuple[int, Sequence[str]]], wanted: list[int]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The text under the header `top`: all of the `wanted` columns, and the first rows of every column."""
    rows = {}
    first_rows: dict[int, list[str]] = {}
    for line, row in lines:
        if any(cell.strip() for cell in row[len(top) :]):
            message = f"it has {len(row)} cells under {len(top)} headers; is a separator inside a value?"
            raise InputError("bad_table", f"{path}, line {line}: {message}")
        cells = [row[place].strip() if place < len(row) else "" for place in wanted]
        if any(cells) and row != top:
            rows[line] = cells
            if len(first_rows) * len(top) < _CELLS_OF_FIRST_ROWS:
                first_rows[line] = [cell.strip() for cell in row[: len(top)]] + [""] * (len(top) - len(row))
    return (
        pd.DataFrame(list(rows.values()), list(rows), dtype=str, columns=range(len(wanted))),
        pd.DataFrame(list(first_rows.values()), list(first_rows), range(len(top)), object),
    )


def _table(
    path: Path,
    rows: pd.DataFrame,
    first_rows: pd.DataFrame,
    headers: list[Header],
    places: dict[str, int],
    columns: Mapping[str, Column],
    decimal: str | None,
) -> Spreadsheet:
    for place in places.values():
        twins = [other for other, header in enumerate(headers) if header == headers[place]]
        if any(not first_rows[other].equals(first_rows[place]) for other in twins):
            raise InputError("bad_table", f"{path} has two columns called {headers[place].text!r}; rename one")
    numeric = [name for name in places if columns[name].numeric]
    rows[numeric] = _numbers(rows[numeric], path, decimal)
    for name in rows.columns.difference(numeric):
        if rows[name].str.fullmatch(r"(\d+[.,]0)?").all():  # names that were once stored as floats
            rows[name] = rows[name].str[:-2]
    rows = rows.replace("", None)
    used = {name: place for name, place in places.items() if columns[name].required or rows[name].notna().any()}
    unused = [place for place, header in enumerate(headers) if header.text and place not in used.values()]
    others = first_rows[unused].set_axis([headers[place].text for place in unused], axis=1)
    return Spreadsheet(path, rows[list(used)], {name: headers[place] for name, place in used.items()}, others)


def _numbers(cells: pd.DataFrame, path: Path, decimal: str | None) -> pd.DataFrame:
    """The cells as floats. `decimal` is the decimal mark, or None to work it out from the numbers."""
    text = cells.stack()
    assert isinstance(text, pd.Series)
    # Most cells repeat, and the work on text is slow.
    codes, spellings = pd.factorize(text)
    spelt = pd.Series(spellings, dtype=str).str.normalize("NFKC")
    spelt = spelt.str.replace("\N{MINUS SIGN}", "-").str.replace(r"[\s']", "", regex=True)
    spelt = spelt.mask(spelt.str.lower().isin(_EMPTY), "")
    if decimal is None:
        sure = [mark for mark in ".," if spelt.str.contains(_SURELY_DECIMAL.format(re.escape(mark))).any()]
        with_comma = spelt[spelt.str.contains(r"\d,\d")]
        if len(sure) != 1 and len(with_comma):
            message = f"{path}: the comma in {with_comma.iloc[0]} may mark decimals or thousands"
            raise InputError("bad_table", f"{message}; say --decimal , or --decimal .")
        decimal = sure[0] if sure else "."
    thousands = re.escape("," if decimal == "." else ".") + r"(?=\d{3}(?!\d))"
    values = pd.to_numeric(spelt.str.replace(thousands, "", regex=True).str.replace(decimal, "."), errors="coerce")
    wrong = (~(values.abs() < float("inf")) & (spelt != "")).to_numpy()[codes]
    if wrong.any():
        line, name = text.index[wrong][0]
        cell = text[wrong].iloc[0]
        advice = "" if name in ("x", "y") else f"; mend it, or name another column with --column {name}=HEADER"
        raise InputError("bad_table", f"{path}, line {line}: {name} is {cell[:40]!r}, which is not a number{advice}")
    return pd.DataFrame(values.to_numpy(float)[codes].reshape(cells.shape), cells.index, cells.columns)
