"""Whom a robot looks at in a conversation, and when it looks away.

The timings are taken from published studies of people. None is fitted here.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamer.arrays import Floats
from streamer.geometry.orientation import Viewpoint, wrapped
from streamer.robot.people import Person, nearest

Role = Literal["idle", "listening", "speaking"]

# How often people look away from their partner, and for how long (Andrist, Mutlu & Gleicher 2013).
AWAY_EVERY_MS = {"listening": 7210.0, "speaking": 4750.0}
AWAY_MS = {"idle": 1140.0, "listening": 1140.0, "speaking": 1960.0}
# How much of a listener's gaze at people goes to the speaker (Vertegaal, Slagter, van der Veer & Nijholt 2000).
SPEAKER_SHARE = 0.88
# The length of eye contact that people like best (Binetti, Harrison, Coutrot, Johnston & Mareschal 2016).
IDLE_CONTACT_MS = 3300.0

# These are chosen, not published.
SPREAD = 0.25  # each time is up to this much longer or shorter than its mean
AWAY_DEG = 8.0  # from the edge of the face
VOICE_WITHIN_DEG = 15.0  # how well an array of microphones tells a direction
NEW_SPEAKER_RATIO = 1.5  # without a sound: how much more salient than the speaker a face must be to take over
SHORTEST_TURN_MS = 800.0
_AVERSION_DIRECTIONS = np.array([(1, 0), (-1, 0), (0.7, -0.7), (-0.7, -0.7), (0.7, 0.7), (-0.7, 0.7)])


@dataclass(frozen=True, eq=False)
class Focus:
    """A person to face, and where the eyes go meanwhile. Each new one interrupts the fixation under way."""

    person: Person
    until_ms: float
    glance_at: Person | None = None
    away_deg: Floats | None = None  # from the person

    @property
    def eyes_deg(self) -> Floats:
        direction_deg = (self.glance_at or self.person).direction_deg
        return direction_deg if self.away_deg is None else direction_deg + self.away_deg


@dataclass(frozen=True)
class Cues:
    """What the robot knows at one moment."""

    t_ms: float
    role: Role
    people: list[Person]
    sound_deg: Floats | None  # its yaw, and the pitch at which to look for a voice with no face
    gaze_deg: Floats  # where the eyes are
    viewpoint: Viewpoint


class Conversation:
    """A state machine that gives one `Focus` after another. With None the eyes are free."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._role: Role | None = None
        self._queue: list[Focus] = []  # the present focus, and those that follow it
        self._partner: Person | None = None
        self._partner_since_ms = -math.inf
        self._voice: Person | None = None  # stands in for a speaker whose face is not known
        self._addressed: list[Person] = []  # the one addressed longest ago comes first

    def update(self, now: Cues) -> Focus | None:
        if now.role != self._role:
            self._role = now.role
            self._queue = []
            self._partner_since_ms = -math.inf
            self._partner = None
        self._queue = [focus for focus in self._queue if focus.until_ms > now.t_ms]
        if now.role == "idle":
            self._idle(now)
        elif now.role == "listening":
            self._listen(now)
        else:
            self._speak(now)
        return self._queue[0] if self._queue else None

    def _idle(self, now: Cues) -> None:
        """The eyes are free, but turn to a new sound, and do not stare."""
        voice = self._voice
        source = self._source_of_sound(now)
        if source and self._voice is not voice:
            self._queue = [Focus(source, now.t_ms + IDLE_CONTACT_MS)]
            self._partner = source
            self._partner_since_ms = now.t_ms
        if self._queue:
            return
        looked_at = nearest(now.people, now.gaze_deg, within_deg=2)
        if looked_at is not self._partner:
            self._partner = looked_at
            self._partner_since_ms = now.t_ms
        elif looked_at and now.t_ms - self._partner_since_ms >= IDLE_CONTACT_MS:
            self._queue = [self._look_away(looked_at, now.t_ms, now)]
            self._partner = None

    def _listen(self, now: Cues) -> None:
        speaker = self._source_of_sound(now) or self._likely_speaker(now)
        if speaker is not self._partner:
            self._partner = speaker
            self._partner_since_ms = now.t_ms
            self._queue = []
        if self._queue or not speaker:
            return
        contact_ms = self._contact_ms("listening")
        end_ms = now.t_ms + contact_ms
        others = [person for person in now.people if person is not speaker and person.in_view]
        if others:
            glance_ms = now.t_ms + contact_ms * SPEAKER_SHARE * self._random.uniform(0.3, 0.7)
            other = others[self._random.integers(len(others))]
            self._queue = [
                Focus(speaker, glance_ms),
                Focus(speaker, glance_ms + contact_ms * (1 - SPEAKER_SHARE), other),
            ]
        self._queue += [Focus(speaker, end_ms), self._look_away(speaker, end_ms, now)]

    def _speak(self, now: Cues) -> None:
        """Each listener is looked at in turn."""
        if self._queue and self._queue[0].person in now.people:
            return
        self._queue = []
        self._addressed = [person for person in self._addressed if person in now.people]
        newcomers = sorted((one for one in now.people if one not in self._addressed), key=lambda one: -one.interest)
        if not now.people:
            return
        listener = newcomers[0] if newcomers else self._addressed.pop(0)
        self._addressed.append(listener)
        end_ms = now.t_ms + self._contact_ms("speaking")
        self._queue = [Focus(listener, end_ms), self._look_away(listener, end_ms, now)]

    def _source_of_sound(self, now: Cues) -> Person | None:
        sound_deg = now.sound_deg
        if sound_deg is None:
            self._voice = None
            return None

        def off_deg(person: Person) -> float:
            return abs(float(wrapped(person.direction_deg[0] - sound_deg[0])))

        if not self._voice or off_deg(self._voice) > VOICE_WITHIN_DEG:
            self._voice = Person(sound_deg, 0, now.t_ms, now.t_ms)
        closest = min(now.people, key=off_deg, default=None)
        return closest if closest and off_deg(closest) <= VOICE_WITHIN_DEG else self._voice

    def _likely_speaker(self, now: Cues) -> Person | None:
        """The most salient face, since the map favours one that talks."""
        best = max(now.people, key=lambda person: (person.in_view, person.interest), default=None)
        if best is None or self._partner is None or self._partner not in now.people:
            return best
        has_had_a_turn = now.t_ms - self._partner_since_ms >= SHORTEST_TURN_MS
        return best if has_had_a_turn and best.interest > NEW_SPEAKER_RATIO * self._partner.interest else self._partner

    def _look_away(self, person: Person, start_ms: float, now: Cues) -> Focus:
        """A gaze aversion: to a place in view where nobody is, if there is one."""
        steps_deg = self._random.permutation(_AVERSION_DIRECTIONS) * (person.radius_deg + AWAY_DEG)
        directions_deg = person.direction_deg + steps_deg
        is_empty = np.array([not nearest(now.people, direction, AWAY_DEG / 2) for direction in directions_deg])
        _, in_view = now.viewpoint.places(directions_deg)
        merit = 2 * is_empty + in_view
        return Focus(person, start_ms + self._varied(AWAY_MS[now.role]), away_deg=steps_deg[merit.argmax()])

    def _contact_ms(self, role: Role) -> float:
        return self._varied(AWAY_EVERY_MS[role] - AWAY_MS[role])

    def _varied(self, mean_ms: float) -> float:
        return mean_ms * self._random.uniform(1 - SPREAD, 1 + SPREAD)
