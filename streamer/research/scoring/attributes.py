"""Scores the network's attributes against OSIE's masks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from streamer.geometry.planes import resized
from streamer.research.recordings import Stimulus
from streamer.research.stimulus_files import read_masks, read_picture
from streamer.saliency.network import Network
from streamer.saliency.saliency_map import ATTRIBUTES

PIXELS_APART = 8


def average_precisions(stimuli: Sequence[Stimulus], network: Network) -> pd.DataFrame:
    """For each attribute and for any object, over the pixels of all the pictures. Chance is the share marked."""
    truths = []
    guesses = []
    for stimulus in stimuli:
        masks = read_masks(stimulus)[:, PIXELS_APART // 2 :: PIXELS_APART, PIXELS_APART // 2 :: PIXELS_APART]
        output = network(read_picture(stimulus))
        guess = resized(np.dstack([output.attributes, output.objectness]), (masks.shape[2], masks.shape[1]))
        truths.append(np.array([*masks, masks.any(0)]).reshape(len(masks) + 1, -1))
        guesses.append(guess.reshape(-1, guess.shape[2]).T)
    pairs = zip(np.hstack(truths), np.hstack(guesses), strict=True)
    rows = [(average_precision_score(truth, guess), truth.mean()) for truth, guess in pairs]
    return pd.DataFrame(rows, [*ATTRIBUTES, "any object"], ["average precision", "chance"])
