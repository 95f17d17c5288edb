"""Lets a file appear only when it is whole."""

import os
import secrets
import shutil
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamer.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path`, which takes its place only if nothing goes wrong.

    Raises `InputError` at once if `path` could not be written in the usual way.
    """
    try:
        target = Path(os.path.realpath(path))  # through a link, as any other write would go
        draft = target.with_name(f".{secrets.token_hex(4)}.part")
        _check_replaceable(target, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    except OSError as error:
        raise InputError("bad_output", f"{path}: cannot write it ({error.strerror})") from None
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _check_replaceable(target: Path, path: Path) -> None:
    try:
        mode = target.stat().st_mode  # `exists` would hide a name that is too long, or a folder that is closed
    except FileNotFoundError:
        return
    if not stat.S_ISREG(mode):
        raise InputError("bad_output", f"{path}: this is a {'folder' if stat.S_ISDIR(mode) else 'device'}; name a file")
    # Renaming asks only for the folder's permission, and the superuser has access to everything.
    if not os.access(target, os.W_OK) or not mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
        raise InputError("bad_output", f"{path}: it is read-only")


@contextmanager
def tidy_on_signals() -> Iterator[None]:
    """Turns SIGTERM and SIGHUP into an exit, as Ctrl-C is, so that drafts are removed. For the main thread only."""

    def leave(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        sys.exit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    caught = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup ignores SIGHUP
    for number in caught:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
