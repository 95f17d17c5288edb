"""Reads the text files that users bring."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import charset_normalizer
from bs4.dammit import UnicodeDammit

from streamer.errors import InputError


def _decoded(path: Path) -> UnicodeDammit:
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])


def read_text(path: Path) -> str:
    """The file's text: as its byte order mark says, or else as UTF-8 if that is valid, or else as Windows-1252."""
    return _decoded(path).unicode_markup or ""


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's values. Raises `tomllib.TOMLDecodeError`, or `InputError` if its encoding leaves one in doubt."""
    decoded = _decoded(path)
    text = decoded.unicode_markup or ""
    if "\0" not in text:  # NULs mean UTF-16 with no byte order mark
        values = tomllib.loads(text)
        is_unicode = str(decoded.original_encoding).startswith("utf")
        if is_unicode or json.dumps(values, ensure_ascii=False, default=str).isascii():
            return values
        # Legacy encodings cannot be told apart for sure, and a misread name or password would fail far from here.
        likeliest_text = str(charset_normalizer.from_path(path).best())
        with suppress(tomllib.TOMLDecodeError):
            if decoded.original_encoding == "windows-1252" and tomllib.loads(likeliest_text) == values:
                return values
    raise InputError("bad_encoding", f"the encoding of {path} cannot be told for sure: save it as UTF-8")
