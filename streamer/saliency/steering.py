"""Lets a client steer the map: by weights on the attributes, and by objects from its own detector."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import Size, size_of
from streamer.geometry.displacement import displaced
from streamer.geometry.planes import resized
from streamer.options import Attribute, ClientObject, Options
from streamer.saliency.saliency_map import ATTRIBUTES, SaliencyMap, outline

LEAST_WEIGHT = 1e-4  # stands for 0, so that a map that is suppressed all over is still a map
MAX_LOG_GAIN = 14
# An attribute's weight applies in part between these two probabilities.
ABSENT = 0.05
PRESENT = 0.25
OBJECT_SHARE = 0.3  # of the gaze, before renormalising, that an object of weight 1 draws at least
SUBPIXEL_BITS = 4


def steered(plain: SaliencyMap, options: Options) -> SaliencyMap:
    """The map under the stream's `weights`, and with its frame's objects."""
    density = plain.density
    if options.weights and plain.attributes is not None:
        gain = attribute_gain(plain.attributes, options.weights, size_of(density))
        density = density * displaced(gain, plain.to_attributes)
    if plain.objects:
        density = with_objects(density / density.sum(), plain.objects, options.weights, plain.frame_size)
    return plain if density is plain.density else replace(plain, density=density / density.sum())


def attribute_gain(attributes: Floats, weights: Mapping[Attribute, float], size: Size) -> Floats:
    """A plane of `size` to multiply the density by, given the (rows, columns, 12) probabilities of the attributes."""
    total = np.zeros(attributes.shape[:2], np.float32)
    for name, weight in weights.items():
        presence = np.clip((attributes[..., ATTRIBUTES.index(name)] - ABSENT) / (PRESENT - ABSENT), 0, 1)
        total += presence * math.log(max(weight, LEAST_WEIGHT))
    return np.exp(resized(total.clip(-MAX_LOG_GAIN, MAX_LOG_GAIN), size))


def with_objects(
    density: Floats, objects: Sequence[ClientObject], weights: Mapping[Attribute, float], frame_size: Size
) -> Floats:
    """The density, not normalised, with each object made salient and weighted. Where they overlap, the smaller wins."""
    size = np.array(density.shape[::-1])
    result = density.copy()
    shapes = [(outline(thing) * (size / frame_size), thing) for thing in objects]
    for corners, thing in sorted(shapes, key=lambda shape: -np.ptp(shape[0], axis=0).prod()):
        left, top = np.floor(corners.min(axis=0)).clip(0, size).astype(int)
        right, bottom = np.ceil(corners.max(axis=0)).clip(0, size).astype(int)
        if right <= left or bottom <= top:
            continue
        inside = np.ones((bottom - top, right - left), np.uint8)
        if thing.polygon:
            points = ((corners - (left + 0.5, top + 0.5)).clip(-2000, 2000) * 2**SUBPIXEL_BITS).astype(np.int32)
            inside[:] = 0
            cv2.fillPoly(inside, [points], (1,), shift=SUBPIXEL_BITS)
        # People look at the middle of a thing.
        rows, columns = inside.shape
        blob = inside * np.outer(cv2.getGaussianKernel(rows, rows / 4), cv2.getGaussianKernel(columns, columns / 4))
        window = np.s_[top:bottom, left:right]
        lacking = max(0.0, OBJECT_SHARE - float((density[window] * inside).sum()))
        gain = thing.weight * math.prod(weights.get(name, 1) for name in set(thing.attributes))
        salient = density[window] + blob * (lacking / max(blob.sum(), 1e-12))
        np.copyto(result[window], salient * min(max(gain, LEAST_WEIGHT), math.exp(MAX_LOG_GAIN)), where=inside > 0)
    return result
