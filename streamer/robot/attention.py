"""What a robot attends to beyond the map: its partners in a conversation, and people whom it has not seen lately."""

import math
from dataclasses import replace

import numpy as np

from streamer.arrays import Floats
from streamer.eyes.view import View
from streamer.frames.scaling import size_of
from streamer.geometry.displacement import cell_centres
from streamer.geometry.orientation import Viewpoint
from streamer.options import Options
from streamer.robot.conversation import Conversation, Cues, Focus
from streamer.robot.people import People, Person
from streamer.robot.posture import Posture
from streamer.saliency.saliency_map import SaliencyMap

# All are chosen, not fitted.
SEARCH_AFTER_MS = 5000.0  # since a person was last seen, and since the last search
LONGEST_SEARCH_MS = 4000.0
LOOK_AT_FOUND_MS = 1200.0  # how long a person who has been found again is looked at
FOCUS_SPREAD_DEG = 0.8


def in_conversation(options: Options) -> bool:
    return options.conversation is not None or options.sound_yaw_deg is not None


class Attention:
    """`focus` is where all the observers should look, or None while the map decides."""

    def __init__(self, seed: int) -> None:
        self.focus: Focus | None = None
        self.people_in_view = False
        self._people = People()
        self._conversation = Conversation(np.random.default_rng(seed))
        self._search: Focus | None = None
        self._search_start_ms = -math.inf
        self._search_end_ms = -math.inf

    def see(
        self, t_ms: float, saliency_map: SaliencyMap, gain: Floats | None, posture: Posture, options: Options
    ) -> None:
        """Notes who is where. `gain` is what the map was multiplied by."""
        if in_conversation(options) or posture.has_poses or posture.has_turned:
            self._people.see(t_ms, saliency_map, gain, posture.viewpoint, self.focus.person if self.focus else None)
        self.focus = None

    def choose(self, t_ms: float, eye: Floats, posture: Posture, options: Options) -> None:
        """Sets the focus, after `see`. `eye` is the first observer's (1, 2) place, or is empty if it has none yet."""
        bans = [region for region in options.regions if region.in_world and not region.weight]

        def is_allowed(direction_deg: Floats) -> bool:
            return not any(ban.contains(direction_deg[None])[0] for ban in bans)

        people = [person for person in self._people.known if is_allowed(person.direction_deg)]
        self.people_in_view = any(person.in_view for person in people)
        if in_conversation(options):
            sound_deg = None
            if options.sound_yaw_deg is not None:
                sound_deg = np.array([options.sound_yaw_deg, posture.rest_deg(options)[1]])
                if not is_allowed(sound_deg):
                    sound_deg = None
            gaze_deg = posture.viewpoint.directions(eye)[0] if len(eye) else posture.camera_deg
            cues = Cues(t_ms, options.conversation or "idle", people, sound_deg, gaze_deg, posture.viewpoint)
            self.focus = self._conversation.update(cues)
        if self.focus is None and posture.has_turned:
            self.focus = self._look_for_someone(t_ms, people)

    def narrowed(self, view: View, viewpoint: Viewpoint) -> View:
        """The view for the eyes: a map that holds nothing but the focus, if there is one."""
        if self.focus is None:
            return view
        size = size_of(view.map.density)
        (place,), _ = viewpoint.places(self.focus.eyes_deg[None])
        spread = np.maximum(FOCUS_SPREAD_DEG / view.size_deg, 0.7 / np.array(size))
        steps = (cell_centres(size) - place.astype(np.float32)) / spread.astype(np.float32)
        density = np.exp(-0.5 * np.minimum(steps[..., 0] ** 2 + steps[..., 1] ** 2, 80))
        return replace(view, map=replace(view.map, density=density / density.sum()))

    def _look_for_someone(self, t_ms: float, people: list[Person]) -> Focus | None:
        """Turns to where the person who has been missing longest was last seen, and stays briefly if they are there."""
        search = self._search
        if search:
            if search.person.seen_ms <= self._search_start_ms or search.person.missed_ms:
                self._search_end_ms = t_ms
            if search.person in people and t_ms < min(search.until_ms, self._search_end_ms + LOOK_AT_FOUND_MS):
                return search
            self._search = None
            self._search_end_ms = t_ms
        missing = min(people, key=lambda person: person.seen_ms, default=None)
        if missing and t_ms - max(missing.seen_ms, self._search_end_ms) >= SEARCH_AFTER_MS:
            self._search = Focus(missing, t_ms + LONGEST_SEARCH_MS)
            self._search_start_ms = t_ms
            self._search_end_ms = t_ms
        return self._search
