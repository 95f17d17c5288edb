"""What the server tells: each message is built once, and packed once for each form that somebody wants."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from streamer.arrays import Floats
from streamer.errors import InputError
from streamer.eyes.samples import Samples
from streamer.gaze import Gaze
from streamer.server.stream_options import Format

SAMPLE_ARRAYS = {"xy": "<f4", "kind": "u1", "pupil_mm": "<f4", "left_xy": "<f4"}  # and how each is sent
FEW_OBSERVERS = 100  # for more, `_packed_pairs` is quicker than lists
# Type bytes from msgpack's specification.
_ARRAY_16 = 0xDC
_ARRAY_OF_TWO = 0x92
_FLOAT_64 = 0xCB
_PACKED_PAIR = np.dtype([("type", "u1"), ("numbers", [("type", "u1"), ("value", ">f8")], 2)])


def _plain(value: Any) -> Any:
    """For NumPy's numbers and arrays."""
    return value.tolist()


to_msgpack = msgspec.msgpack.Encoder(enc_hook=_plain).encode
to_json = msgspec.json.Encoder(enc_hook=_plain).encode  # bytes become base64, and NaN becomes null


class Form(NamedTuple):
    """How a client wants its messages."""

    format: Format = "msgpack"
    maps: bool = False


class Slice(NamedTuple):
    """An early part of a long step of time, kept until the reply is whole."""

    fixations: bytes  # in msgpack, which takes a quarter of the memory of the dictionaries
    fixation_count: int
    samples: Samples | None

    @classmethod
    def of(cls, gaze: Gaze, size_px: tuple[int, int]) -> Self:
        """`size_px` is the width and height of the reply's frame, to which positions are scaled."""
        fixations: Sequence[Any] = gaze.fixations
        samples = gaze.samples
        if size_px != (gaze.width, gaze.height):
            scale_x = size_px[0] / gaze.width
            scale_y = size_px[1] / gaze.height
            fixations = [{**each, "x": each["x"] * scale_x, "y": each["y"] * scale_y} for each in gaze.fixations]
            samples = samples and samples.scaled(scale_x, scale_y)
        return cls(to_msgpack(fixations), len(fixations), samples)

    def packed_fixations(self, format: Format) -> list[msgspec.Raw]:
        if format == "msgpack":
            return msgspec.msgpack.decode(self.fixations, type=list[msgspec.Raw])
        return [msgspec.Raw(to_json(each)) for each in msgspec.msgpack.decode(self.fixations)]


@dataclass(eq=False, slots=True)
class Message:
    fields: dict[str, Any]
    stream: str = ""
    gaze: Gaze | None = None  # for outlets; it leaves out what came in `slice` messages
    sample_hz: float = 0  # of `gaze.samples`
    saliency: Floats | None = None  # for those who want maps
    slices: Sequence[Slice] = ()  # their fixations go before those in `fields`
    asked: bool = False  # it answers one of the producer's messages
    framed: dict[Form, bytes] = field(default_factory=dict)  # where a transport keeps its wrapping of `packed`
    _packed: dict[Form, bytes] = field(default_factory=dict)

    @property
    def type(self) -> str:
        return self.fields["type"]

    @property
    def fixation_count(self) -> int:
        return len(self.fields.get("fixations", ())) + sum(each.fixation_count for each in self.slices)

    def packed(self, form: Form) -> bytes:
        """As msgpack, or as JSON in UTF-8."""
        if self.saliency is None:
            form = Form(form.format)
        if form not in self._packed:
            encode = to_json if form.format == "json" else to_msgpack
            self._packed[form] = encode(self._fields_for(form))
        return self._packed[form]

    def _fields_for(self, form: Form) -> dict[str, Any]:
        fields = dict(self.fields)
        if self.slices:
            earlier = [fixation for each in self.slices for fixation in each.packed_fixations(form.format)]
            fields["fixations"] = earlier + fields["fixations"]
        if form.format == "msgpack" and len(fields.get("eyes", ())) > FEW_OBSERVERS:
            fields["eyes"] = _packed_pairs(fields["eyes"])
        if form.maps and self.saliency is not None:
            rows, columns = self.saliency.shape
            fields["saliency"] = {"width": columns, "height": rows, "data": _bytes(self.saliency, "<f4")}
        return fields


type Deliver = Callable[[Message], None]  # called on the event loop, so it must not block


def error_message(error: InputError, id: int | None = None, stream: str = "") -> Message:
    text = str(error).encode(errors="replace").decode()  # it may quote input that is not valid Unicode
    return Message({"type": "error", "id": id, "code": error.code, "message": text}, stream, asked=True)


def gaze_message(gaze: Gaze, id: int | None, stream: str, sample_hz: float, slices: Sequence[Slice] = ()) -> Message:
    fields: dict[str, Any] = {
        "type": "gaze",
        "id": id,
        "epoch": gaze.epoch,
        "t_ms": gaze.t_ms,
        "category": gaze.category,
        "width": gaze.width,
        "height": gaze.height,
        "width_deg": gaze.width_deg,
        "fixations": gaze.fixations,
        "eyes": gaze.eyes,
    }
    if gaze.head is not None:
        fields |= {"head": gaze.head, "eye_rays": gaze.eye_rays, "stale": gaze.stale}
    if sample_hz:
        parts = [each.samples for each in slices] + [gaze.samples]
        fields |= _sample_fields([part for part in parts if part and len(part.t_ms)], sample_hz)
    return Message(fields, stream, gaze, sample_hz, slices=slices)


def _sample_fields(parts: list[Samples], sample_hz: float) -> dict[str, Any]:
    if not parts:
        return {}
    samples: dict[str, Any] = {
        "start_ms": float(parts[0].t_ms[0]),
        "step_ms": 1000 / sample_hz,
        "count": sum(len(part.t_ms) for part in parts),
    }
    for name, dtype in SAMPLE_ARRAYS.items():
        arrays = [getattr(part, name) for part in parts]
        if arrays[0] is not None:
            samples[name] = _bytes(np.concatenate(arrays, axis=1), dtype)
    return {"samples": samples}


def _packed_pairs(pairs: Floats) -> msgspec.Raw:
    """The msgpack of an (n, 2) array's `tolist()`, for n below 65,536."""
    rows = np.empty(len(pairs), _PACKED_PAIR)
    rows["type"] = _ARRAY_OF_TWO
    rows["numbers"]["type"] = _FLOAT_64
    rows["numbers"]["value"] = pairs
    return msgspec.Raw(struct.pack(">BH", _ARRAY_16, len(pairs)) + rows.tobytes())


def _bytes(array: Any, dtype: str) -> memoryview:
    return np.ascontiguousarray(array, dtype).data.cast("B")
