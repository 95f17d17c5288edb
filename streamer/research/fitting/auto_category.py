"""Fits the classifier of `category=auto` on the network's embeddings, and reports how often it is right."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from tqdm import tqdm

from streamer.arrays import Floats, Pixels
from streamer.categories import BUILT_IN
from streamer.frames.frame import Frame
from streamer.frames.scaling import scaled
from streamer.research import recordings
from streamer.research.drawn.degradation import degraded
from streamer.research.recordings import Stimulus
from streamer.research.replay import stimulus_frames
from streamer.saliency.classifier import SHIPPED, Classifier
from streamer.saliency.network import STILL_AREA_PX, VIDEO_AREA_PX, Network
from streamer.saliency.saliency_map import ATTRIBUTES

# The most stimuli that are taken from each set. Natural photographs are plenty.
SETS = {"osie": 200, "mit1003": 200, "eyecrowd": 200, "sun": None, "fiwi": None, "find": None, "hevc": None}
FRAMES_A_CLIP = 6
# Crops of each picture. In these sets only clips and pages are wide, and the classifier must not learn that.
CROPS = {"natural": 1, "webpage": 4, "conversation": 4, "landscape": 1}
CROP_ASPECTS = (1, 4 / 3, 16 / 9)
LEAST_HEIGHT_PX = 170  # of a crop; the landscapes are small files, and blur must not give them away
ATTRIBUTE_EMPHASIS = 5  # the share of faces and text generalises better than the rest of the embedding
INVERSE_PENALTY = 0.01  # scikit-learn's C
CLIP_WEIGHT = 10  # a natural clip counts as so many photographs
# Of the weight in the fit. The few conversations need the most, or new ones would pass for photographs.
SHARES = {"natural": 0.25, "webpage": 0.12, "conversation": 0.38, "landscape": 0.25}
FOLDS = 3


@dataclass(frozen=True)
class Embedded:
    stimulus: Stimulus
    whole: Floats  # (frames, D)
    cropped: Floats  # (crops, D)


def rebuild(data: Path, out: Path) -> None:
    """Writes the classifier into the folder `out`, and prints the share of stimuli that it gets right."""
    train = embed(data, "train")
    test = embed(data, "test")
    classifier = fit(train)
    stored = {
        "categories": classifier.categories,
        "weights": classifier.weights.round(4).tolist(),
        "biases": classifier.biases.round(4).tolist(),
    }
    (out / SHIPPED.name).write_text(json.dumps(stored) + "\n")
    for title, found in (("Cross-validated on train", cross_validate(train)), ("Test", guesses(classifier, test))):
        print(f"{title}\n{pd.crosstab(found.category, found.guess).to_string()}\n")


def embed(data: Path, split: str) -> list[Embedded]:
    """The network's embeddings of each stimulus of one split, whole and in degraded crops."""
    network = Network()
    random = np.random.default_rng(0)
    found = []
    stimuli = [one for name, most in SETS.items() for one in recordings.load(data / name, split)[:most]]
    for stimulus in tqdm([one for one in stimuli if one.path and one.category in BUILT_IN], split, disable=None):
        pictures = list(_pictures(stimulus))
        crops = [_crop(picture, random) for picture in pictures for _ in range(CROPS[stimulus.category])]
        # As in a stream: the first frame at the size for stills, and later ones at the smaller size for video.
        whole = [network(one, VIDEO_AREA_PX if k else STILL_AREA_PX).embedding for k, one in enumerate(pictures)]
        cropped = [network(one, VIDEO_AREA_PX).embedding for one in crops]
        found.append(Embedded(stimulus, np.array(whole), np.array(cropped)))
    return found


def fit(examples: Sequence[Embedded]) -> Classifier:
    """Each category has its fixed share of the weight, however many stimuli and frames it has."""
    views = [np.concatenate([example.whole, example.cropped]) for example in examples]
    counts = [len(each) for each in views]
    table = pd.DataFrame(
        [(each.stimulus.category, CLIP_WEIGHT if each.stimulus.fps else 1) for each in examples],
        columns=["category", "weight"],
    )
    shares = table.category.map(SHARES) * table.weight / table.groupby("category").weight.transform("sum")
    embeddings = np.concatenate(views).astype(np.float64)
    mean = embeddings.mean(0)
    deviation = embeddings.std(0) + 1e-3
    deviation[: len(ATTRIBUTES)] /= ATTRIBUTE_EMPHASIS
    model = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000).fit(
        (embeddings - mean) / deviation, table.category.repeat(counts), (len(examples) * shares / counts).repeat(counts)
    )
    weights = model.coef_ / deviation
    return Classifier(tuple(model.classes_), weights, model.intercept_ - weights @ mean)


def guesses(classifier: Classifier, examples: Sequence[Embedded]) -> pd.DataFrame:
    """Each stimulus's category, and the most probable one over its frames."""
    beliefs = [np.mean([classifier.probabilities(frame) for frame in each.whole], 0) for each in examples]
    guessed = [classifier.categories[belief.argmax()] for belief in beliefs]
    return pd.DataFrame({"category": [each.stimulus.category for each in examples], "guess": guessed})


def cross_validate(examples: Sequence[Embedded]) -> pd.DataFrame:
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    parts = folds.split(examples, [each.stimulus.category for each in examples])
    tables = [guesses(fit([examples[k] for k in kept]), [examples[k] for k in left]) for kept, left in parts]
    return pd.concat(tables, ignore_index=True)


def _pictures(stimulus: Stimulus) -> Iterator[Pixels]:
    due_ms = 0.0
    for t_ms, image in stimulus_frames(stimulus):
        if t_ms >= due_ms:
            due_ms += stimulus.duration_ms / FRAMES_A_CLIP
            yield Frame.of(image).bgr((stimulus.width, stimulus.height))


def _crop(picture: Pixels, random: np.random.Generator) -> Pixels:
    rows, columns = picture.shape[:2]
    aspect = random.choice(CROP_ASPECTS)
    height = random.uniform(0.7, 1) * min(rows, columns / aspect)
    top, left = random.uniform(0, (rows - height, columns - height * aspect))
    crop = picture[int(top) : int(top + height), int(left) : int(left + height * aspect)]
    height_px = random.uniform(LEAST_HEIGHT_PX, 2 * LEAST_HEIGHT_PX)
    return degraded(random, scaled(crop, (round(height_px * aspect), round(height_px))))
