"""What a user can set on a viewing, and what can come with a frame."""

import math
import secrets
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from streamer.errors import validating
from streamer.regions import Pitch, Pixel, Regions

MAX_OBSERVERS = 5000
MAX_OBJECTS = 256
MAX_SAMPLES_A_STEP = 1_000_000  # of all observers together

# Xu et al. 2014, in the bit order of the OSIE masks.
Attribute = Literal[
    "text",
    "face",
    "emotion",
    "sound",
    "smell",
    "taste",
    "touch",
    "motion",
    "operability",
    "watchability",
    "touched",
    "gazed",
]
Tag = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=64)]
Weight = Annotated[float, Field(ge=0, le=1000)]
FocalLength = Annotated[float, Field(ge=1, le=1e6)]
Heading = Annotated[float, Field(ge=-1e6, le=1e6)]  # a yaw, which may count whole turns
Coefficient = Annotated[float, Field(ge=-1e6, le=1e6)]

# The names of ROS's CameraInfo, and how many coefficients OpenCV takes for each.
DistortionModel = Literal["plumb_bob", "rational_polynomial", "equidistant"]
_COEFFICIENT_COUNTS = {"plumb_bob": (0, 4, 5), "rational_polynomial": (0, 8, 12, 14), "equidistant": (0, 4)}


def _split_list(value: Any) -> Any:
    """A URL or a flag spells a list as `a,b,c`."""
    if not isinstance(value, str):
        return value
    return value.split(",") if value.strip() else ()


def _split_pairs(value: Any) -> Any:
    """A URL or a flag spells a mapping as `text:3,face:0.5`."""
    if not isinstance(value, str):
        return value
    weights = {}
    for pair in value.split(","):
        if pair.strip():
            name, _, weight = pair.partition(":")
            weights[name.strip().lower()] = weight
    return weights


def _width_deg_of_lens(options: dict[str, Any]) -> float:
    """A camera's own field of view if it is known, or else the screen of the recordings."""
    if not options.get("intrinsics"):
        return options.get("fov_deg") or 33.0
    fx, _, cx, _ = options["intrinsics"]
    half_width = cx / fx if options.get("distortion_model") == "equidistant" else math.atan(cx / fx)
    return min(max(1.0, math.degrees(2 * half_width)), 360.0)


class Strict(BaseModel):
    """Refuses unknown names and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Options(Strict):
    """The settings of one viewing. docs/settings.md explains each."""

    category: Tag = "natural"
    observers: int = Field(1, ge=1, le=MAX_OBSERVERS)
    # Below 2**53, so that a seed survives JavaScript.
    seed: int = Field(default_factory=lambda: secrets.randbits(32), ge=0, lt=2**53)
    # Either of these two describes a camera's lens, and adds rays and head targets.
    fov_deg: float | None = Field(None, ge=1, le=170)
    intrinsics: Annotated[tuple[FocalLength, FocalLength, Pixel, Pixel] | None, BeforeValidator(_split_list)] = None
    distortion_model: DistortionModel = "plumb_bob"
    distortion: Annotated[tuple[Coefficient, ...], Field(max_length=14), BeforeValidator(_split_list)] = ()
    width_deg: float = Field(default_factory=_width_deg_of_lens, ge=1, le=360)
    # The height of the window on a tall page: None picks one, and 0 shows the whole page at once.
    viewport_px: int | None = Field(None, ge=0, le=1_000_000)
    saliency: Tag = "default"
    weights: Annotated[dict[Attribute, Weight], BeforeValidator(_split_pairs)] = {}
    eyes: Literal["default", "lemeur2016"] = "default"
    start: Literal["centre", "random"] = "centre"
    regions: Regions = ()

    # eyes=lemeur2016
    candidates: int = Field(5, ge=1, le=32)
    inhibition_deg: float = Field(2.0, gt=0, le=20)
    inhibition_fixations: int = Field(8, ge=0, le=16)
    grid: int = 3

    # Gaze samples
    sample_hz: float = Field(0, ge=0, le=1000)
    binocular: bool = False
    drift_deg: float = Field(0.13, ge=0, le=2)  # this and the next are the totals of assets/dynamics.json
    noise_deg: float = Field(0.024, ge=0, le=5)
    wobble_gain: float = Field(1, ge=0, le=4)
    microsaccades_per_s: float = Field(1, ge=0, le=4)
    blinks_per_min: float = Field(12, ge=0, le=60)

    # A robot's head
    head_speed_dps: float = Field(60, gt=0, le=1000)
    head_acceleration_dps2: float = Field(250, ge=1, le=100_000)
    head_dead_zone_deg: float = Field(5, ge=0, le=90)
    head_yaw_limit_deg: float = Field(90, ge=0, le=180)
    head_pitch_limit_deg: float = Field(45, ge=0, le=90)
    head_rest_deg: Annotated[tuple[Heading, Pitch] | None, BeforeValidator(_split_list)] = None
    stale_ms: float = Field(1000, ge=1, le=60_000)

    # A robot's part in a conversation
    conversation: Literal["idle", "listening", "speaking"] | None = None
    sound_yaw_deg: Heading | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.grid not in (1, 3):
            raise ValueError("grid must be 1 or 3")
        counts = _COEFFICIENT_COUNTS[self.distortion_model]
        if len(self.distortion) not in counts:
            wanted = " or ".join(map(str, counts[1:]))
            raise ValueError(f"distortion needs {wanted} numbers for the distortion_model {self.distortion_model}")
        if self.distortion and not self.intrinsics:
            raise ValueError("distortion needs the intrinsics that were calibrated with it")
        if self.observers * self.sample_hz > MAX_SAMPLES_A_STEP:
            raise ValueError(f"observers times sample_hz must be {MAX_SAMPLES_A_STEP} at most")
        return self

    @property
    def has_lens(self) -> bool:
        return bool(self.fov_deg or self.intrinsics)

    def changed(self, changes: dict[str, Any]) -> Self:
        """A checked copy. Raises `InputError`, naming the option, if a name or a value is wrong."""
        with validating("bad_option"):
            kept = {name: getattr(self, name) for name in self.model_fields_set | {"seed"}}
            return self.model_validate(kept | changes)


class ClientObject(Strict):
    """Something that a client's own detector found, in pixels of the frame that it comes with."""

    box: tuple[Pixel, Pixel, Pixel, Pixel] | None = None  # left, top, right, bottom
    polygon: Annotated[list[tuple[Pixel, Pixel]], Field(min_length=3, max_length=1024)] | None = None
    attributes: Annotated[list[Attribute], Field(max_length=12)] = []
    label: Annotated[str, Field(max_length=128)] | None = None
    weight: Weight = 1.0
    life_ms: float = Field(0, ge=0, le=60_000)  # how long it outlasts that frame, moving with the picture

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.box is None) == (self.polygon is None):
            raise ValueError("an object needs either a box or a polygon")
        if self.box and (self.box[2] <= self.box[0] or self.box[3] <= self.box[1]):
            raise ValueError("a box is [left, top, right, bottom], with right > left and bottom > top")
        return self


class Pose(Strict):
    """Where the camera pointed when it took a frame: yaw to the right, then pitch up, then roll clockwise."""

    yaw_deg: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0


class LookAt(Strict):
    """An order to look at one target for `hold_ms`. With 0 it lets the eyes go, and needs no target."""

    hold_ms: float = Field(ge=0, le=1e9)
    # Pixels of the newest frame,
    x: Pixel | None = None
    y: Pixel | None = None
    # or a direction in the frame of the poses,
    yaw_deg: Heading | None = None
    pitch_deg: Pitch | None = None
    # or a direction from the camera as it stood for the newest frame: x right, y down, z forward.
    ray: tuple[Pixel, Pixel, Pixel] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.x is None) != (self.y is None) or (self.yaw_deg is None) != (self.pitch_deg is None):
            raise ValueError("look_at needs x together with y, or yaw_deg together with pitch_deg")
        targets = sum(target is not None for target in (self.x, self.yaw_deg, self.ray))
        if targets > 1 or (self.hold_ms and not targets):
            raise ValueError("look_at needs one target: x and y, or yaw_deg and pitch_deg, or a ray")
        if self.ray and not math.hypot(*self.ray) > 1e-9:
            raise ValueError("a ray of no length points nowhere")
        return self


class FrameNotes(Strict):
    """What may come with a frame, beside its pixels and its time."""

    id: int | None = None  # comes back as each fixation's `frame_id`; by default the frame's count, from 0
    category: Tag | None = None  # replaces the option from this frame on
    capture_ms: float | None = None  # the client's own time stamp, which is only handed back
    objects: list[ClientObject] = Field(default_factory=list, max_length=MAX_OBJECTS)
    pose: Pose | None = None
