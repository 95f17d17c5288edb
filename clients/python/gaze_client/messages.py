"""Messages as Python values. Arrays are shaped memoryviews, which `numpy.asarray` takes without a copy."""

from dataclasses import dataclass
from typing import Any

Fields = dict[str, Any]


class GazeError(Exception):
    """The server refused something, or cannot be reached.

    `code` is one of the protocol's error codes, or the client's own: `bad_url`, `unreachable`, `unauthorized`,
    `forbidden`, `not_found`, `replaced`, `dropped` or `closed`. `id` is that of the refused message, if there is one.
    """

    def __init__(self, code: str, message: str, id: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.id = id


@dataclass
class Samples:
    """An unbroken stretch of gaze samples. Sample k is at `start_ms + k * step_ms`."""

    start_ms: float
    step_ms: float
    xy: "memoryview[float]"  # (observers, count, 2) pixels; NaN in a blink
    kind: "memoryview[int]"  # (observers, count): 0 fixation, 1 saccade, 2 pursuit, 3 blink
    pupil_mm: "memoryview[float] | None" = None  # (observers, count); NaN in a blink
    left_xy: "memoryview[float] | None" = None  # with binocular=True: like `xy`, which is the right eye


@dataclass
class Gaze:
    """What the eyes did since the last one. Positions are pixels of a `width` x `height` frame."""

    id: int | None  # of the message that it answers
    epoch: int  # changes when the viewing starts afresh, and after a reconnection
    t_ms: float  # the stream's time
    category: str
    width: int
    height: int
    fixations: list[Fields]  # those that began, in order of onset; docs/protocol.md lists their keys
    eyes: list[list[float]]  # each observer's [x, y] at `t_ms`
    head: list[list[float]] | None  # with a lens: each observer's head target, as [yaw_deg, pitch_deg]
    saliency: "memoryview[float] | None"  # (rows, columns), with maps=True
    samples: list[Samples]  # stretches that follow each other, with sample_hz
    missed: int = 0  # fixations that were lost just before this, because nobody read them in time
    eye_rays: list[list[float]] | None = None  # with a lens: `eyes` as unit vectors from the camera
    stale: bool = False  # with a lens: frames have stopped, so the head rests
    width_deg: float | None = None  # the visual angle that the frame's width is taken to span


def gaze_from(fields: Fields, epoch: int) -> Gaze:
    """A `gaze` message as a `Gaze`."""
    saliency = fields.get("saliency")
    samples = fields.get("samples")
    return Gaze(
        **{name: fields[name] for name in ("id", "t_ms", "category", "width", "height", "fixations", "eyes")},
        epoch=epoch,
        head=fields.get("head"),
        saliency=_map_from(saliency) if saliency else None,
        samples=[_samples_from(samples)] if samples else [],
        eye_rays=fields.get("eye_rays"),
        width_deg=fields.get("width_deg"),
        stale=fields.get("stale", False),
    )


def _map_from(fields: Fields) -> "memoryview[float]":
    return memoryview(fields["data"]).cast("f", (fields["height"], fields["width"]))


def _samples_from(fields: Fields) -> Samples:
    count = fields["count"]
    shape = len(fields["kind"]) // count, count
    return Samples(
        fields["start_ms"],
        fields["step_ms"],
        xy=memoryview(fields["xy"]).cast("f", (*shape, 2)),
        kind=memoryview(fields["kind"]).cast("B", shape),
        pupil_mm=memoryview(fields["pupil_mm"]).cast("f", shape) if "pupil_mm" in fields else None,
        left_xy=memoryview(fields["left_xy"]).cast("f", (*shape, 2)) if "left_xy" in fields else None,
    )


def image_fields(image: Any, rgb: bool) -> Fields:
    """The fields of a `frame` message that hold an image file's bytes, or an array of pixels."""
    try:
        view = memoryview(image)
    except TypeError:
        cause = f"an image is the bytes of a file or an array of pixels, not {type(image).__name__}"
        raise GazeError("bad_image", cause) from None
    shape = view.shape or ()
    channels = shape[2] if len(shape) == 3 else 1
    if view.format != "B" or not 1 <= len(shape) <= 3 or channels not in (1, 3, 4) or not view.nbytes:
        wanted = "an array must be uint8, of shape (height, width) or (height, width, 3 or 4)"
        raise GazeError("bad_image", f"{wanted}; this has shape {shape} and items of type {view.format!r}")
    if channels == 4:
        return image_fields(image[:, :, :3], rgb)
    data = view.cast("B") if view.c_contiguous else image.tobytes()
    if len(shape) == 1:
        return {"image": data}
    colour_encoding = "rgb8" if rgb else "bgr8"
    encoding = "mono8" if channels == 1 else colour_encoding
    return {"image": data, "encoding": encoding, "width": shape[1], "height": shape[0]}


def plain(value: Any) -> Any:
    """Turns NumPy's numbers and arrays, such as a detector's boxes, into values that msgpack and JSON can hold."""
    if not hasattr(value, "tolist"):
        raise GazeError("bad_message", f"cannot send {type(value).__name__} {value!r:.40}")
    return value.tolist()
