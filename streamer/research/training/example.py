"""One picture to train on, with what is known about it."""

from dataclasses import dataclass, field

from streamer.arrays import Floats, Pixels
from streamer.saliency.network import PHOTOGRAPH
from streamer.saliency.saliency_map import ATTRIBUTES

ANY_OBJECT = len(ATTRIBUTES)  # the mask that follows those of the attributes
MASKS = ANY_OBJECT + 1
FACE = ATTRIBUTES.index("face")
TEXT = ATTRIBUTES.index("text")
DRAWN = "drawn"


@dataclass(frozen=True)
class Example:
    """Its maps span the whole picture, each at any size."""

    bgr: Pixels
    source: str = DRAWN  # or the data set
    gaze: Floats | None = None  # not normalised
    masks: dict[int, Floats] = field(default_factory=dict)  # from 0 to 1, by the index of those that are known
    head: int = PHOTOGRAPH
    # Left, top, right and bottom of this view on the screen that people saw, which runs from -1 to 1.
    window: tuple[float, float, float, float] = (-1, -1, 1, 1)
