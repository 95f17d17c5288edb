"""The eyes' conditional density, for researchers who compare models by likelihood."""

from dataclasses import dataclass

import numpy as np

from streamer.arrays import Floats
from streamer.eyes.category import Category
from streamer.eyes.choice import Chooser
from streamer.eyes.history import HISTORY_LENGTH, History
from streamer.eyes.terms import TRAITS
from streamer.eyes.view import View
from streamer.options import Options


@dataclass(frozen=True)
class Forecast:
    """What `Gaze.next_density` needs to know of one frame."""

    category: Category
    options: Options
    view: View

    def density(self, path: Floats, duration_ms: float) -> Floats:
        """The probability of each cell of the map as an average observer's next target.

        `path` is the (n, 2) scanpath so far, in fractions of the frame. Its last fixation lasted `duration_ms`.
        """
        history = History.along(path[-HISTORY_LENGTH:], np.full(len(path), duration_ms))[-1:]
        history.count[:] = len(path) - 1
        chooser = Chooser(self.category, self.options, np.zeros((len(TRAITS), 1)))
        return chooser.density(history, self.view)
