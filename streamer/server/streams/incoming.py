"""What a producer sends: bytes or text in, one checked request out."""

import binascii
from collections.abc import Sized
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, cast

import msgpack
import msgspec
import pydantic_core
from pydantic import Field, InstanceOf, PlainValidator, StrictInt, model_validator

from streamer.errors import InputError, validating
from streamer.frames.frame import Frame
from streamer.frames.limits import MAX_PIXELS
from streamer.options import MAX_OBJECTS, ClientObject, LookAt, Pose, Strict, Tag
from streamer.server.stream_options import Format

# A few bytes unpack to a large object, so a message's size alone does not bound its cost.
MAX_VALUES = 50_000
MAX_LIST_LENGTH = 1024
MIN_ID = -(2**63)
MAX_ID = 2**63 - 1
LARGE_BYTES = 2**20  # a smaller message never waits, and is never refused, for want of memory


def _check_bytes(value: Any) -> bytes | memoryview:
    if not isinstance(value, bytes | memoryview):
        raise ValueError("must be bytes, or in JSON their base64")
    return value


Bytes = Annotated[bytes | memoryview, PlainValidator(_check_bytes)]
Id = Annotated[StrictInt, Field(ge=MIN_ID, le=MAX_ID)]
Time = Annotated[float, Field(strict=True)]


class FrameRequest(Strict):
    image: Bytes = Field(repr=False)
    id: Id | None = None
    t_ms: Time | None = None
    category: Tag | None = None
    encoding: Annotated[str, Field(min_length=1, max_length=16)] | None = None
    width: StrictInt | None = None
    height: StrictInt | None = None
    step: StrictInt | None = None
    objects: Annotated[list[ClientObject], Field(max_length=MAX_OBJECTS)] | None = None
    pose: Pose | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.encoding and (self.width is None or self.height is None):
            raise ValueError("raw pixels need width and height beside encoding")
        if self.step is not None and not self.encoding:
            raise ValueError("step is for raw pixels, which need encoding, width and height")
        return self

    @property
    def notes(self) -> dict[str, Any]:
        """The keywords for `Simulator.see`."""
        notes = {
            "id": self.id,
            "capture_ms": self.t_ms,
            "category": self.category,
            "objects": self.objects,
            "pose": self.pose,
        }
        return {name: value for name, value in notes.items() if value is not None}

    def decode(self, previous: Frame | None, max_pixels: int = MAX_PIXELS) -> Frame:
        """Raises `InputError`, with the code `too_large` for a file whose header states more than `max_pixels`."""
        if self.encoding and self.width is not None and self.height is not None:
            return Frame.from_raw(cast(bytes, self.image), self.encoding, self.width, self.height, self.step)
        return Frame.from_file(bytes(self.image), previous, max_pixels)


class CameraFrame(FrameRequest):
    """A frame from one of the server's own cameras, which comes decoded."""

    image: Bytes = b""
    frame: InstanceOf[Frame]

    def decode(self, previous: Frame | None, max_pixels: int = MAX_PIXELS) -> Frame:
        return self.frame


class AdvanceRequest(Strict):
    t_ms: Time
    id: Id | None = None


class LookAtRequest(LookAt):
    id: Id | None = None


class OptionsRequest(Strict):
    changes: dict[str, Any]
    id: Id | None = None


Request = FrameRequest | AdvanceRequest | LookAtRequest | OptionsRequest
_FRAME_KEY: Any = Literal["type", *FrameRequest.model_fields]
_split_frame = msgspec.msgpack.Decoder(dict[_FRAME_KEY, msgspec.Raw]).decode


def unpack(data: bytes | str, format: Format) -> dict[Any, Any]:
    """A websocket message's fields, not yet checked. Raises `InputError`."""
    if isinstance(data, bytes) and format == "json":
        return {"type": "frame", "image": data}
    if isinstance(data, str) and format == "msgpack":
        raise InputError("bad_message", "this stream takes binary msgpack; connect with format=json to send text")
    if isinstance(data, str):
        return unpack_json(data)
    return unpack_msgpack(data, advice="to send bare image files, connect with format=json")


def _as_map(fields: Any) -> dict[Any, Any]:
    if not isinstance(fields, dict):
        raise InputError("bad_message", 'a message is a map, such as {"type": "frame", "image": ...}')
    return fields


def id_of(fields: dict[Any, Any]) -> int | None:
    """The id to answer with, even if the rest of the message is wrong."""
    found = fields.get("id")
    return found if type(found) is int and MIN_ID <= found <= MAX_ID else None


def parse(fields: dict[Any, Any]) -> Request:
    """Raises `InputError`, naming the field that is wrong."""
    rest = dict(fields)
    kind = rest.pop("type", None)
    with validating("bad_message"):
        if kind == "frame":
            if isinstance(rest.get("image"), str):
                rest["image"] = _from_base64(rest["image"])
            return FrameRequest.model_validate(rest)
        if kind == "advance":
            return AdvanceRequest.model_validate(rest)
        if kind == "look_at":
            return LookAtRequest.model_validate(rest)
        if kind == "options":
            return OptionsRequest(id=rest.pop("id", None), changes=rest)
    found = f", not {kind[:32]!r}" if isinstance(kind, str) else ""
    raise InputError("bad_message", f"type must be frame, advance, look_at or options{found}")


def _from_base64(text: str) -> bytes:
    try:
        return binascii.a2b_base64(text)
    except ValueError:
        raise InputError("bad_message", "image must be bytes, or in JSON their base64") from None


def _too_many_values() -> InputError:
    return InputError("too_large", f"a message may hold {MAX_VALUES} values at most")


def unpack_json(text: str) -> dict[Any, Any]:
    """Raises `InputError`."""
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise _too_many_values()
    try:
        fields = pydantic_core.from_json(text)
    except (ValueError, TypeError) as error:
        raise InputError("bad_message", f"not valid JSON: {error}") from None
    return _as_map(fields)


def unpack_msgpack(data: bytes, advice: str) -> dict[Any, Any]:
    """Raises `InputError`, with the transport's `advice` if the data is something else."""
    if len(data) > LARGE_BYTES:
        # The image stays where it is, since a copy of a raw 4K frame would hold up the event loop for milliseconds.
        with suppress(msgspec.DecodeError, RecursionError, KeyError, UnicodeDecodeError):
            parts = _split_frame(data)
            image = msgspec.msgpack.decode(parts.pop("image"), type=memoryview)
            return _unpack_counting(msgspec.msgpack.encode(parts), advice) | {"image": image}
    return _unpack_counting(data, advice)


def _unpack_counting(data: bytes, advice: str) -> dict[Any, Any]:
    values = 0

    def counted[Container: Sized](container: Container) -> Container:
        nonlocal values
        values += len(container) + 1
        if values > MAX_VALUES:
            raise _too_many_values()
        return container

    try:
        fields = msgpack.unpackb(
            data, list_hook=counted, object_hook=counted, max_array_len=MAX_LIST_LENGTH, max_map_len=64, max_ext_len=0
        )
    except InputError:
        raise
    except ValueError, TypeError, msgpack.UnpackException:
        raise InputError("bad_message", f"not one msgpack map of ordinary size; {advice}") from None
    return _as_map(fields)
