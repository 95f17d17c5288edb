"""Reads what a user typed to name a source."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from streamer.errors import InputError
from streamer.frames.image_files import is_picture

SCENE_CLIP = Path(__file__).parents[1] / "assets" / "scene.mp4"


class Location(NamedTuple):
    kind: Literal["picture", "clip", "scene", "address", "camera", "screen"]
    target: str  # an absolute path, an address with its password, or a camera's or a monitor's number
    name: str  # fit for a message: it holds no password


def locate(spec: str | Path) -> Location:
    """A `Path` is always a file. Raises `InputError` if a file is missing."""
    if isinstance(spec, Path):
        return _file(spec)
    if spec == "scene":
        return Location("scene", str(SCENE_CLIP), spec)
    if re.fullmatch(r"screen(:[0-9]{1,4})?", spec):
        return Location("screen", spec.partition(":")[2] or "1", spec)
    if re.fullmatch(r"[0-9]{1,4}|/dev/video[0-9]+|/dev/v4l/.+", spec):
        return Location("camera", spec, f"camera {spec}")
    if "://" in spec:
        scheme, _, rest = spec.strip().partition("://")
        return Location("address", f"{scheme.lower()}://{rest}", f"{scheme.lower()}://{_host(rest)}")
    return _file(spec)


@contextmanager
def naming(location: Location) -> Iterator[None]:
    """Puts the source's name before the cause of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"{location.name}: {error}") from None


def read_picture(location: Location) -> bytes:
    try:
        return Path(location.target).read_bytes()
    except OSError as error:
        raise InputError("bad_source", f"cannot read it ({error.strerror})") from None


def _file(spec: str | Path) -> Location:
    path = Path(spec).expanduser()
    try:
        mode = path.stat().st_mode
    except ValueError:  # a null character, which a config can hold
        raise InputError("bad_source", "no such file; its name holds a character that no path may") from None
    except OSError as error:
        if re.search(r":.*@|pass\w*=|pwd=", str(spec), re.IGNORECASE):  # a mistyped address, with its password
            raise InputError("bad_source", "no such file; a camera's address starts with rtsp:// or http://") from None
        cause = "no such file" if isinstance(error, FileNotFoundError) else f"cannot read it ({error.strerror})"
        raise InputError("bad_source", f"{spec}: {cause}") from None
    if stat.S_ISDIR(mode):
        raise InputError("bad_source", f"{spec}: this is a folder; name a picture or a clip in it")
    # An absolute path, so that FFmpeg never reads the start of `12:30.mp4` as a protocol.
    return Location("picture" if stat.S_ISREG(mode) and is_picture(path) else "clip", str(path.absolute()), str(spec))


def _host(after_scheme: str) -> str:
    """The host and port alone: cameras take a password before an `@`, in the path or in the query."""
    authority, *tail = re.split("[/?#]", after_scheme, maxsplit=1)
    # With an `@` further on, there is no telling the host from a piece of the password.
    return "..." if "@" in "".join(tail) else authority.rpartition("@")[2]
