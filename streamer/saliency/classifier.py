"""`category=auto`: picks the category from the network's embedding, smoothed over time so that it does not flicker."""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from streamer.arrays import Floats

SHIPPED = Path(__file__).parent.parent / "assets" / "classifier.json"
MEMORY_MS = 1500  # the time constant of the smoothing
LEAD_TO_SWITCH = 0.3  # in smoothed probability, over the present category


@dataclass(frozen=True)
class Classifier:
    """A multinomial logistic regression."""

    categories: tuple[str, ...]
    weights: Floats  # (categories, D)
    biases: Floats  # (categories,)

    def probabilities(self, embedding: Floats) -> Floats:
        """One for each of `categories`, given a (D,) embedding."""
        logits = (self.weights * embedding).sum(1) + self.biases
        odds: Floats = np.exp(logits - logits.max())
        return odds / float(odds.sum())


@cache
def shipped_classifier() -> Classifier:
    stored = json.loads(SHIPPED.read_text())
    return Classifier(tuple(stored["categories"]), np.array(stored["weights"]), np.array(stored["biases"]))


class CategoryGuess:
    """One stream's category. The first picture decides at once; after that, a change must last about a second."""

    def __init__(self, classifier: Classifier | None = None) -> None:
        self._classifier = classifier or shipped_classifier()
        self.category = "natural"  # until the first picture
        self.reset()

    def reset(self) -> None:
        """Forget the scene, so that the next picture decides."""
        self._smoothed: Floats = np.zeros(len(self._classifier.categories))
        self._t_ms = -math.inf
        self._chosen: int | None = None

    def update(self, embedding: Floats, t_ms: float) -> str:
        """The category, given `NetworkOutput.embedding` of the picture at this stream time."""
        share = -math.expm1(min(self._t_ms - t_ms, 0) / MEMORY_MS)
        self._smoothed += share * (self._classifier.probabilities(embedding) - self._smoothed)
        self._t_ms = t_ms
        if self._chosen is None or self._smoothed.max() > self._smoothed[self._chosen] + LEAD_TO_SWITCH:
            self._chosen = int(self._smoothed.argmax())
        self.category = self._classifier.categories[self._chosen]
        return self.category
