"""Runs a user's ONNX saliency model."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.errors import InputError
from streamer.frames.frame import Frame
from streamer.frames.scaling import Size
from streamer.saliency.network import input_size, input_tensor, open_session

CONTRACT = (
    "it must take one float32 (1, 3, height, width) RGB picture from 0 to 1, and first give a map with no negatives"
)
# For a model that takes any size: about so many pixels, with sides that are multiples of the step.
FREE_AREA_PX = 384 * 224
FREE_STEP_PX = 32


def free_input_size(frame_size: Size) -> Size:
    """The (width, height) that a frame is scaled to, for a model that takes any size."""
    return input_size(*frame_size, FREE_AREA_PX, FREE_STEP_PX)


class OwnModel:
    """A user's model. It is run once as it loads, so that a bad one raises `InputError` before any stream needs it."""

    def __init__(self, path: Path, providers: Sequence[str] | None) -> None:
        if not path.is_file():
            raise InputError("bad_model", f"there is no saliency model at {path}")
        try:
            self._session = open_session(path, providers)
            (self._input,) = self._session.get_inputs()
            trial = self._run(Frame.from_array(np.random.default_rng(0).integers(0, 256, (36, 64, 3), np.uint8)))
        except Exception as error:  # The runtime's errors share no base class.
            raise InputError("bad_model", f"{path.name} does not run: {CONTRACT} ({error})") from None
        if trial.ndim != 2 or not np.isfinite(trial).all() or trial.min() < -0.01 * trial.max():
            raise InputError(
                "bad_model",
                f"{path.name} gave shape {trial.shape}, from {trial.min():g} to {trial.max():g}: {CONTRACT}",
            )

    def __call__(self, frame: Frame, size: Size) -> Floats:
        """The model's map of the frame, at `size`. It is never negative, and not normalised."""
        found = np.nan_to_num(self._run(frame), posinf=0).clip(0)
        shrinks = found.shape[1] > size[0]
        return cast(Floats, cv2.resize(found, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR))

    def _run(self, frame: Frame) -> Floats:
        *_, height, width = self._input.shape  # a side that may have any length is a name, not a number
        free_width, free_height = free_input_size(frame.size)
        if not isinstance(width, int):
            width = free_width
        if not isinstance(height, int):
            height = free_height
        picture = input_tensor(frame.bgr((width, height)))
        return np.asarray(self._session.run(None, {self._input.name: picture})[0], np.float32).squeeze()
