"""Where to look next, and for how long. The two presets differ only in how they score and pick a candidate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats
from streamer.eyes import candidates, terms
from streamer.eyes.biases import AMPLITUDE_BINS, polar_bins, start_cell
from streamer.eyes.category import Category
from streamer.eyes.history import History
from streamer.eyes.random_numbers import pick
from streamer.eyes.view import Features, View
from streamer.options import Options

_FLOOR = 1e-12  # keeps some candidate possible when the paper's terms rule all of them out
_DURATION_BIN_RATIO = terms.DURATION_EDGES_MS[1] / terms.DURATION_EDGES_MS[0]


@dataclass(frozen=True)
class Chooser:
    category: Category
    options: Options
    traits: Floats  # (traits, observers), in standard deviations

    @cached_property
    def _weights(self) -> tuple[terms.Weights, terms.Weights]:
        personal = dict(zip(terms.TRAITS, self.traits * self.category.trait_spread[:, None], strict=True))
        return self.category.still | personal, self.category.moving | personal

    @property
    def contenders(self) -> int:
        """How many places are drawn for a saccade, of which the most salient wins: the paper's Nc."""
        return self.options.candidates if self.options.eyes == "lemeur2016" else 1

    def target(self, history: History, view: View, draws: Floats, captured: NDArray[np.bool_]) -> Floats:
        """(observers, 2) places, from (observers, 3 + contenders) uniform numbers.

        A `captured` saccade is a reflex: it follows the map as closely as any other, but none of the viewing habits.
        """
        x, y = candidates.draw(history, view, candidates.spread(draws[:, :3]))
        features = view.at(x, y)
        scores = self._score(history, view, x, y, features, captured)
        scores += candidates.correction(history, view, x, y, features)
        rows = np.arange(len(x))
        drawn = pick(scores, draws[:, 3:])
        best = drawn[rows, features.salience[rows[:, None], drawn].argmax(axis=1)]
        return np.stack([x[rows, best], y[rows, best]], axis=1)

    def density(self, history: History, view: View) -> Floats:
        """The chance that one observer looks next at each cell of the map: what `target` draws from."""
        rows, columns = view.map.density.shape
        row, column = np.indices((rows, columns), np.float32).reshape(2, 1, -1)
        x = (column + 0.5) / columns
        y = (row + 0.5) / rows
        features = view.at(x, y)
        scores = self._score(history, view, x, y, features, captured=np.zeros(1, bool))[0]
        chances = np.exp(scores - scores.max(), dtype=np.float64)
        chances /= chances.sum()
        if self.contenders > 1:
            # The most salient of several draws; cells of equal salience share their level's chance.
            level = np.unique(features.salience[0], return_inverse=True)[1]
            mass = np.bincount(level, chances)
            chances *= (np.diff(mass.cumsum() ** self.contenders, prepend=0) / mass)[level]
        return chances.reshape(rows, columns)

    def duration_ms(self, history: History, view: View, draws: Floats) -> Floats:
        """For the fixations just begun, from (observers, 2) uniform numbers."""
        # Only the videos' recordings hold the opening fixation.
        as_video = _steady(history, view) | (history.count == 0)
        bins = pick(self._weigh(terms.duration_terms(history, view), as_video), draws[:, :1])[:, 0]
        return terms.DURATION_EDGES_MS[bins] * _DURATION_BIN_RATIO ** draws[:, 1]

    def flight_ms(self, amplitude_deg: Floats) -> Floats:
        """The main sequence (Bahill, Clark & Stark 1975)."""
        return self.category.flight[0] * np.maximum(amplitude_deg, 0.1) ** self.category.flight[1]

    def _score(
        self, history: History, view: View, x: Floats, y: Floats, features: Features, captured: NDArray[np.bool_]
    ) -> Floats:
        """The log of the density of going to each place, up to a constant."""
        if self.options.eyes != "default":
            return self._paper_score(history, view, x, y, features)
        found = terms.target_terms(history, view, x, y, features, self.category.usual_width_deg)
        as_video = _steady(history, view)
        scores = self._weigh(found, as_video)
        if captured.any():
            scores[captured] = self._weigh({name: found[name] for name in terms.MAP_TERMS}, as_video)[captured]
        return scores

    def _weigh(self, found: dict[str, terms.Term], as_video: NDArray[np.bool_]) -> Floats:
        still, moving = self._weights
        if as_video.all():
            return terms.score(found, moving)
        scores = terms.score(found, still)
        return np.where(as_video[:, None], terms.score(found, moving), scores) if as_video.any() else scores

    def _paper_score(self, history: History, view: View, x: Floats, y: Floats, features: Features) -> Floats:
        """Map x viewing bias x inhibition of return (Le Meur & Liu 2015; Le Meur & Coutrot 2016)."""
        remembered = self.options.inhibition_fixations
        places = history.places[:, : max(remembered, 1)]
        dx = (x[:, None] - places[..., :1]) * view.size_deg[0]
        dy = (y[:, None] - places[..., 1:]) * view.size_deg[1]

        amplitude, direction = polar_bins(dx[:, 0], dy[:, 0])
        bins = np.minimum(amplitude, AMPLITUDE_BINS - 1), direction
        if self.options.grid == 1:
            mass = self.category.pooled_biases[bins]
        else:
            mass = self.category.biases[start_cell(places[:, :1]), *bins]
        # The tables hold mass by polar bin, and a bin's area grows with its amplitude.
        bias = mass * (amplitude < AMPLITUDE_BINS) / (amplitude + 0.5)

        nearness = np.exp((dx * dx + dy * dy)[:, :remembered] / (-2 * self.options.inhibition_deg**2))
        strength = np.linspace(1, 0, remembered, endpoint=False, dtype=np.float32)[:, None]
        freedom = np.maximum(1 - np.nansum(nearness * strength, axis=1), 0)
        return np.log(features.salience * (bias * freedom + _FLOOR))


def _steady(history: History, view: View) -> NDArray[np.bool_]:
    """Recordings of pictures last a few seconds, so a longer viewing goes on as in the middle of a video."""
    return history.count >= (0 if view.map.moving else terms.STEADY_FROM)
