"""Reads a still stimulus, and the attribute masks that OSIE has beside it."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.errors import InputError
from streamer.research.recordings import Stimulus
from streamer.saliency.saliency_map import ATTRIBUTES


def read_picture(stimulus: Stimulus) -> NDArray[np.uint8]:
    """The (height, width, 3) BGR pixels."""
    return np.asarray(_read(_path(stimulus), cv2.IMREAD_COLOR), np.uint8)


def read_attribute_bits(stimulus: Stimulus) -> NDArray[np.uint16]:
    """(height, width), with one bit for each of ATTRIBUTES."""
    path = _path(stimulus).parent.parent / "attributes" / f"{stimulus.name}.png"
    return np.asarray(_read(path, cv2.IMREAD_UNCHANGED), np.uint16)


def read_masks(stimulus: Stimulus) -> NDArray[np.bool_]:
    """The (12, height, width) masks, in the order of ATTRIBUTES."""
    bits = read_attribute_bits(stimulus)
    return np.stack([bits & (1 << bit) != 0 for bit in range(len(ATTRIBUTES))])


def _path(stimulus: Stimulus) -> Path:
    if stimulus.path is None:
        raise InputError("bad_data", f"stimulus {stimulus.name} has no picture: its `file` in stimuli.csv is empty")
    return stimulus.path


def _read(path: Path, flags: int) -> cv2.typing.MatLike:
    pixels = cv2.imread(str(path), flags) if path.is_file() else None
    if pixels is None:
        raise InputError("bad_data", f"{path} is missing, or is not a picture")
    return pixels
