"""Plans the training examples, and runs the frozen backbone over each of them once."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import tqdm

from streamer.arrays import Floats, Pixels
from streamer.errors import InputError
from streamer.frames.scaling import Size, scaled
from streamer.research.drawn.degradation import degraded
from streamer.research.training import drawn_stills
from streamer.research.training.backbone import FEATURE_LIMIT
from streamer.research.training.example import DRAWN, MASKS, Example
from streamer.research.training.recorded import load_recorded
from streamer.saliency import network
from streamer.saliency.network import STILL_AREA_PX, VIDEO_AREA_PX

# Views of each picture at the size for stills, and at that for video. Pages are few; crowds are a narrow kind of scene.
VIEWS = {"osie": (2, 4), "mit1003": (2, 3), "sun": (1, 2), "eyecrowd": (1, 1), "fiwi": (8, 6)}
SOURCES = (DRAWN, *VIEWS)
LONE_THINGS, ODD_ONES, WRITTEN = (250, 400), (700, 600), (350, 400)  # drawn pictures, at the same two sizes
AREAS_PX = (STILL_AREA_PX, VIDEO_AREA_PX)
LEAST_SPANS = (0.8, 0.5)  # a video shows more close-ups than the photographs do
ASPECTS = np.array([3 / 4, 1, 4 / 3, 16 / 9])  # few, since a batch has one shape
# Further views at the size for video, as wide and as close as a film's shots.
WIDE_VIEWS = {"osie": 3, "mit1003": 2}
WIDE_SHAPES = ((16, 9), (2, 1), (12, 5))
LEAST_WIDE_SPAN = 0.4
DRAWN_SIZES = ((640, 360), (640, 360), (560, 420))
PHOTOGRAPHS_FOR_PAGES = 150
FEATURE_STEP = FEATURE_LIMIT / 127

type Recipe = tuple[Callable[[Generator], Example], Size]  # what makes an example, and the size that it is seen at


class Prepared(NamedTuple):
    """An example as the head takes it, with its targets on the head's grids."""

    bgr: Pixels
    features: NDArray[np.int8]  # in units of FEATURE_STEP
    source: int  # index into SOURCES
    head: int
    window: Floats
    gaze: Floats  # sums to 1, or is all zero if unknown
    masks: Pixels  # (MASKS, rows, columns) from 0 to 255
    known: NDArray[np.bool_]  # (MASKS,)


def recipes(data: Path) -> Iterator[Recipe]:
    absent = [name for name in VIEWS if not (data / name).is_dir()]
    if absent:
        raise InputError("bad_data", f"training needs these data sets as folders in {data}: {', '.join(absent)}")
    random = np.random.default_rng(0)
    recorded = {name: load_recorded(data / name) for name in VIEWS}
    for name, counts in VIEWS.items():
        for picture in recorded[name]:
            own_aspect = picture.stimulus.width / picture.stimulus.height
            nearest = ASPECTS[np.abs(np.log(ASPECTS / own_aspect)).argmin()]
            for count, area_px, least_span in zip(counts, AREAS_PX, LEAST_SPANS, strict=True):
                for number in range(count):
                    aspect = 16 / 9 if number % 2 and area_px == VIDEO_AREA_PX and nearest >= 1 else nearest
                    span = random.uniform(least_span, 1) if number else 1
                    size = network.input_size(round(900 * aspect), 900, area_px)
                    yield partial(picture.view, aspect=aspect, span=span), size

    photographs = [picture.with_text_mask() for picture in recorded["osie"][:PHOTOGRAPHS_FOR_PAGES]]
    written = partial(drawn_stills.written, photographs=photographs)
    kinds: list[tuple[Callable[..., Example], tuple[int, int]]]
    kinds = [(drawn_stills.lone_things, LONE_THINGS), (drawn_stills.odd_one_out, ODD_ONES), (written, WRITTEN)]
    for draw, counts in kinds:
        for count, area_px in zip(counts, AREAS_PX, strict=True):
            for number in range(count):
                size = DRAWN_SIZES[number % len(DRAWN_SIZES)]
                yield partial(draw, size=size), network.input_size(*size, area_px)

    for name, count in WIDE_VIEWS.items():
        for picture in recorded[name] * count:
            width, height = WIDE_SHAPES[random.integers(len(WIDE_SHAPES))]
            view = partial(picture.view, aspect=width / height, span=random.uniform(LEAST_WIDE_SPAN, 1))
            yield view, network.input_size(width, height, VIDEO_AREA_PX)


def prepare(planned: list[Recipe], backbone_path: Path) -> list[Prepared]:
    backbone = network.open_session(backbone_path)
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as threads:
        prepared = threads.map(partial(_prepared, backbone), planned, range(len(planned)))
        return list(tqdm(prepared, "Features", len(planned), mininterval=5))


def _prepared(backbone: onnxruntime.InferenceSession, recipe: Recipe, seed: int) -> Prepared:
    make, size = recipe
    random = np.random.default_rng(seed)
    example = make(random)
    bgr = network.brightened(degraded(random, scaled(example.bgr, size), strength=random.random()))
    features = backbone.run(["features"], {"picture": network.input_tensor(bgr)})[0][0]

    def on_grid(plane: Floats, cells: int) -> Floats:
        grid = cells * size[0] // network.PATCH_PX, cells * size[1] // network.PATCH_PX
        return np.asarray(cv2.resize(plane, grid, interpolation=cv2.INTER_AREA), np.float32)

    nothing = np.zeros((1, 1), np.float32)
    gaze = on_grid(nothing if example.gaze is None else example.gaze, network.GAZE_CELLS)
    masks = [on_grid(example.masks.get(index, nothing), network.ATTRIBUTE_CELLS) for index in range(MASKS)]
    return Prepared(
        bgr,
        np.rint(features / FEATURE_STEP).astype(np.int8),
        SOURCES.index(example.source),
        example.head,
        np.array(example.window, np.float32),
        gaze / max(float(gaze.sum()), 1e-12),
        np.rint(255 * np.array(masks)).astype(np.uint8),
        np.isin(range(MASKS), list(example.masks)),
    )
