"""Where the people around a robot are, by their faces, also once they are out of view."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from streamer.arrays import Floats
from streamer.frames.scaling import size_of
from streamer.geometry.displacement import cell_centres, displaced
from streamer.geometry.orientation import Viewpoint, degrees_apart
from streamer.geometry.planes import resized
from streamer.saliency.saliency_map import ATTRIBUTES, SaliencyMap, outline

# All are chosen, not fitted.
UPDATE_EVERY_MS = 120.0
FACE_PROBABILITY = 0.4
SAME_PERSON_DEG = 7.0  # a face this near to a known one, beyond its radius, is that person's
KNOWN_AFTER_MS = 300.0  # a face seen for less is taken for a false alarm
MEMORY_MS = 20_000.0
GONE_AFTER_MS = 1000.0  # of being missed in plain view; three times as long while the head turns to look
CLEAR_VIEW_REACH = 0.4  # of the frame from its middle: nearer the edge, a face may be cut off
INTEREST_MS = 400.0  # the time over which a person's share of the map is averaged
MAX_PEOPLE = 32


@dataclass(eq=False)
class Person:
    direction_deg: Floats  # yaw and pitch in the world
    radius_deg: float
    first_seen_ms: float
    seen_ms: float
    interest: float = 0.0  # their share of the saliency map, which is highest for whoever speaks
    missed_ms: float = 0.0
    in_view: bool = True


class _Face(NamedTuple):
    place: Floats  # of its middle
    width: float  # of the frame
    share: float  # of the map


class People:
    def __init__(self) -> None:
        self._people: list[Person] = []
        self._t_ms = -math.inf

    @property
    def known(self) -> list[Person]:
        return [person for person in self._people if person.seen_ms - person.first_seen_ms >= KNOWN_AFTER_MS]

    def see(
        self, t_ms: float, saliency_map: SaliencyMap, gain: Floats | None, viewpoint: Viewpoint, sought: Person | None
    ) -> None:
        """Faces where `gain`, a plane of the map's size, is nearly 0 do not count. `sought` is being looked at."""
        if t_ms - self._t_ms < UPDATE_EVERY_MS:
            return
        elapsed_ms = min(t_ms - self._t_ms, GONE_AFTER_MS)
        self._t_ms = t_ms
        unmatched = self._people.copy()
        for face in _faces(saliency_map, gain):
            (direction_deg,) = viewpoint.directions(face.place[None])
            radius_deg = math.degrees(face.width / 2 / viewpoint.lens.focal[0])
            person = nearest(unmatched, direction_deg, SAME_PERSON_DEG)
            if person:
                unmatched.remove(person)
            elif nearest(self._people, direction_deg, 0):  # another piece of a face already counted
                continue
            else:
                person = Person(direction_deg, radius_deg, t_ms, t_ms, face.share)
                self._people.append(person)
            person.direction_deg = direction_deg
            person.radius_deg = radius_deg
            person.interest += (face.share - person.interest) * -math.expm1(-elapsed_ms / INTEREST_MS)
            person.seen_ms = t_ms
            person.missed_ms = 0
            person.in_view = True
        for person in unmatched:
            (place,), (in_view,) = viewpoint.places(person.direction_deg[None])
            person.in_view = bool(in_view)
            if in_view and np.abs(place - 0.5).max() < CLEAR_VIEW_REACH:
                person.missed_ms += elapsed_ms
            elif person is sought:
                person.missed_ms += elapsed_ms / 3
        kept = [one for one in self._people if one.missed_ms < GONE_AFTER_MS and t_ms - one.seen_ms < MEMORY_MS]
        self._people = kept[:MAX_PEOPLE]


def nearest(people: list[Person], direction_deg: Floats, within_deg: float) -> Person | None:
    """The one nearest to a direction, if that lies within so many degrees of their face's edge."""
    if not people:
        return None
    apart_deg = degrees_apart(np.array([person.direction_deg for person in people]), direction_deg)
    person = people[apart_deg.argmin()]
    return person if apart_deg.min() <= person.radius_deg + within_deg else None


def _faces(saliency_map: SaliencyMap, gain: Floats | None) -> list[_Face]:
    """The client's own faces if it gives any, and otherwise the network's. The most salient come first."""
    density = saliency_map.density
    size = np.array(size_of(density))
    boxes = [
        np.array([outline(thing).min(axis=0), outline(thing).max(axis=0)]) / saliency_map.frame_size
        for thing in saliency_map.objects
        if "face" in thing.attributes and thing.weight
    ]
    faces = []
    for box in boxes or _network_faces(saliency_map):
        corners = box.clip(0, 1)
        place = corners.mean(axis=0)
        column, row = np.minimum(place * size, size - 1).astype(int)
        if gain is None or gain[row, column] > 0.01:
            # With a margin of one cell.
            left, top = (corners[0] * size - 1).clip(0).astype(int)
            right, bottom = (corners[1] * size + 2).astype(int)
            faces.append(_Face(place, corners[1, 0] - corners[0, 0], float(density[top:bottom, left:right].sum())))
    return sorted(faces, key=lambda face: -face.share)[:MAX_PEOPLE]


def _network_faces(saliency_map: SaliencyMap) -> list[Floats]:
    """Boxes as [[left, top], [right, bottom]], in fractions of the frame."""
    if saliency_map.attributes is None:
        return []
    size = size_of(saliency_map.density)
    field = saliency_map.to_attributes
    probability = resized(saliency_map.attributes[..., ATTRIBUTES.index("face")], size)
    is_face = displaced(probability, field) > FACE_PROBABILITY
    if field is not None:  # the network has not seen what came into view since it ran
        is_face &= (np.abs(cell_centres(size) + resized(field, size) - 0.5) <= 0.5).all(axis=2)
    stats = np.asarray(cv2.connectedComponentsWithStats(is_face.astype(np.uint8))[2])[1:]
    return [np.array([[left, top], [left + width, top + height]]) / size for left, top, width, height, _ in stats]
