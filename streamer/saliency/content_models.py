"""What each preset makes of one picture: the part of a map that is too slow to compute for every frame."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from streamer.arrays import Floats
from streamer.frames.frame import Frame
from streamer.frames.scaling import Size
from streamer.geometry.planes import blurred, resized
from streamer.saliency.network import VIDEO_AREA_PX, Network, NetworkOutput, brightened, input_size
from streamer.saliency.own_model import OwnModel, free_input_size
from streamer.saliency.saliency_map import ATTRIBUTES
from streamer.saliency.scatter import extra_scatter
from streamer.saliency.visibility import local_contrast, visibility
from streamer.saliency.xu import xu_map

# Densities of gaze with a mean of 1, and the probability of a face. `ContentChannels` fills in the carried gaze.
CONTENT_CHANNELS = ("photograph_gaze", "webpage_gaze", "carried_gaze", "face")
MAP_CELL_PX = 4
FLOOR = 0.003  # of the mean density: no place is ruled out
# On held-out pictures the first costs next to nothing, and the second gains.
PHOTOGRAPH_HALF_CONTRAST = 0.02
WEBPAGE_HALF_CONTRAST = 0.05


@dataclass(frozen=True)
class Content:
    planes: Floats  # (rows, columns, CONTENT_CHANNELS) at `map_size`
    output: NetworkOutput


@lru_cache(maxsize=64)
def map_size(frame_size: Size) -> Size:
    """About 96 x 56 cells, in the frame's shape."""
    width, height = free_input_size(frame_size)
    return width // MAP_CELL_PX, height // MAP_CELL_PX


def network_content(network: Network, frame: Frame, width_deg: float, area_px: int) -> Content:
    bgr = frame.bgr(input_size(*frame.size, area_px))
    output = network(bgr, area_px)
    size = map_size(frame.size)
    photograph, webpage = (resized(np.exp(log_gaze - log_gaze.max()), size) for log_gaze in output.log_gaze)
    contrast = local_contrast(brightened(bgr), size, width_deg)
    photograph *= visibility(contrast, PHOTOGRAPH_HALF_CONTRAST)
    webpage *= visibility(contrast, WEBPAGE_HALF_CONTRAST)
    face = resized(output.attributes[..., ATTRIBUTES.index("face")], size)
    scatter = extra_scatter(width_deg)
    if scatter:
        photograph, webpage, face = (blurred(plane, scatter * size[0]) for plane in (photograph, webpage, face))
    return _content({"photograph_gaze": _density(photograph), "webpage_gaze": _density(webpage), "face": face}, output)


def xu_content(network: Network, frame: Frame, width_deg: float, area_px: int) -> Content:
    """Always at the one size that its SVM was trained at."""
    bgr = frame.bgr(input_size(*frame.size, VIDEO_AREA_PX))
    output = network(bgr, VIDEO_AREA_PX)
    density = resized(xu_map(bgr, output, width_deg), map_size(frame.size))
    return _content({"photograph_gaze": _density(density)}, output)


def own_content(model: OwnModel, network: Network, frame: Frame, width_deg: float, area_px: int) -> Content:
    """The network still runs beside a user's model, for labels, weights and the category."""
    density = model(frame, map_size(frame.size))
    output = network(frame.bgr(input_size(*frame.size, area_px)), area_px)
    return _content({"photograph_gaze": _density(density)}, output)


def _content(planes: dict[str, Floats], output: NetworkOutput) -> Content:
    absent = np.zeros_like(planes["photograph_gaze"])
    return Content(np.stack([planes.get(name, absent) for name in CONTENT_CHANNELS], axis=2), output)


def _density(plane: Floats) -> Floats:
    """About 1 where a place gets its even share."""
    return np.add(plane / max(float(plane.mean()), 1e-30), FLOOR, dtype=np.float32)
