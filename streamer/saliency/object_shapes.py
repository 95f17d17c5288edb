"""Objects in a picture, with the five measures of shape of Xu et al. 2014."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints, Pixels
from streamer.geometry.planes import resized
from streamer.saliency.network import NetworkOutput
from streamer.saliency.saliency_map import ATTRIBUTES
from streamer.saliency.segments import PLAIN_OBJECTS, plain_segments

OBJECT_CHANNELS = ("size", "convexity", "solidity", "complexity", "eccentricity")
MIN_AREA_PX = 6  # a smaller patch has no shape
MIN_OBJECTNESS = 0.3
DETECTION_ZOOM = 4  # outlines are traced between the network's cells


@dataclass(frozen=True)
class SceneObject:
    """One object in a picture."""

    centre: tuple[float, float]  # fractions of the picture
    shape: tuple[float, ...]  # in the order of OBJECT_CHANNELS; size is the root of its share of the picture
    attributes: Floats  # (12,) from 0 to 1


def detected_objects(output: NetworkOutput) -> list[SceneObject]:
    """Each patch of the network's objects in which one attribute is the strongest."""
    rows, columns = output.objectness.shape
    size = DETECTION_ZOOM * columns, DETECTION_ZOOM * rows
    attributes = resized(output.attributes, size)
    kinds = (attributes.argmax(2) + 1) * (resized(output.objectness, size) > MIN_OBJECTNESS)
    return list(objects_in(kinds, attributes))


def plain_objects(bgr: Pixels, objectness: Floats, most: int = PLAIN_OBJECTS) -> list[SceneObject]:
    """Objects with no attribute, away from those that `objectness`, a map of any size from 0 to 1, shows."""
    rows, columns = bgr.shape[:2]
    taken = resized(objectness, (columns, rows)) > MIN_OBJECTNESS
    no_attributes = np.broadcast_to(np.float32(0), (rows, columns, len(ATTRIBUTES)))
    return list(objects_in(plain_segments(bgr, taken, most), no_attributes))


def objects_in(kinds: Ints, attributes: Floats | NDArray[np.bool_]) -> Iterator[SceneObject]:
    """Each connected patch of one kind in a (rows, columns) map, where 0 is the background.

    An object's attributes are the means over it of the (rows, columns, 12) `attributes`.
    """
    for kind in np.flatnonzero(np.bincount(kinds.ravel())[1:]) + 1:
        _, patches, boxes, centres = cv2.connectedComponentsWithStats((kinds == kind).view(np.uint8))
        for number, (left, top, width, height, area) in enumerate(boxes.tolist()):
            if number and area >= MIN_AREA_PX:
                box = np.s_[top : top + height, left : left + width]
                inside = patches[box] == number
                x, y = (centres[number] + 0.5) / kinds.shape[::-1]
                shape = math.sqrt(area / kinds.size), *_shape_measures(inside.view(np.uint8), area)
                yield SceneObject((x, y), shape, attributes[box][inside].mean(0))


def _shape_measures(mask: Ints, area: int) -> tuple[float, float, float, float]:
    """Convexity, solidity, complexity and eccentricity."""
    contour = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    hull = cv2.convexHull(contour)
    # Contours run through the centres of the edge's pixels, half a pixel inside the true outline.
    perimeter = cv2.arcLength(contour, closed=True) + math.pi
    hull_perimeter = cv2.arcLength(hull, closed=True) + math.pi
    hull_area = cv2.contourArea(hull) + hull_perimeter / 2
    moments = cv2.moments(mask, binaryImage=True)
    gap = math.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    eccentricity = math.sqrt(2 * gap / (moments["mu20"] + moments["mu02"] + gap))
    convexity = hull_perimeter / perimeter
    solidity = min(area / hull_area, 1)
    complexity = perimeter / math.sqrt(area)
    return convexity, solidity, complexity, eccentricity
