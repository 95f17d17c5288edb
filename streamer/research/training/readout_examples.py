"""Runs stimuli through the saliency model, and keeps its channels beside the gaze on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm, trange

from streamer.arrays import Floats, Pixels
from streamer.categories import BUILT_IN
from streamer.frames.frame import Frame
from streamer.geometry.planes import resized
from streamer.options import Options
from streamer.research import recordings
from streamer.research.drawn.shapes import gaze_on
from streamer.research.recordings import Stimulus
from streamer.research.replay import timed_maps
from streamer.research.scoring import map_metrics
from streamer.research.scoring.saliency import moments
from streamer.research.stimulus_files import read_picture
from streamer.research.training import drawn_clips
from streamer.research.training.example import DRAWN
from streamer.saliency.centre import frame_centre_channels
from streamer.saliency.model import Saliency
from streamer.saliency.presets import Presets
from streamer.saliency.readout import Channels

# What a whole set counts for. The crowds are one narrow kind of photograph.
SET_WEIGHTS = {
    "osie": 1,
    "mit1003": 1,
    "sun": 0.7,
    "eyecrowd": 0.3,
    "fiwi": 0.3,
    "find": 0.6,
    "hevc": 1.5,
    "ascmn": 0.8,
}
DRAWN_WEIGHT = 4.0
UNEVENTFUL_WEIGHT = 0.3  # of a drawn moment in which nothing takes the gaze, against one in which something does
DRAWN_CLIPS = 260
DRAWN_EVERY_MS = 200
PHOTOGRAPHS = 200
# The readout works cell by cell, so all examples can be stretched to one shape.
MAP_SIZE = (96, 56)
GRID_SIZE = (40, 22)


@dataclass(frozen=True)
class ReadoutExample:
    """One picture, or one moment of a clip."""

    source: str
    stimulus: str
    category: str
    weight: float
    channels: Channels  # at MAP_SIZE and GRID_SIZE
    gaze: Floats  # at MAP_SIZE. Where it sums to less than 1, the rest goes where it would on a still.


def recorded_examples(data: Path, presets: Presets) -> Iterator[ReadoutExample]:
    """From the training stimuli whose gaze the network has not learnt."""
    for name, set_weight in SET_WEIGHTS.items():
        stimuli = [one for one in recordings.load(data / name, "train") if one.path and one.held_out]
        for stimulus in tqdm(stimuli, name, leave=False, disable=None):
            yield from examples_of(name, stimulus, set_weight / len(stimuli), presets)


def examples_of(source: str, stimulus: Stimulus, weight: float, presets: Presets) -> list[ReadoutExample]:
    saliency = Saliency(presets)
    found = []
    for _, people in moments(stimulus, timed_maps(stimulus, saliency, Options(width_deg=stimulus.width_deg))):
        gaze = np.zeros(MAP_SIZE[::-1], np.float32)
        np.add.at(gaze, map_metrics.cells_of(map_metrics.points_of(stimulus, people), MAP_SIZE), 1 / len(people))
        found.append((_channels(saliency), gaze))
    return [ReadoutExample(source, stimulus.name, stimulus.category, weight / len(found), *moment) for moment in found]


def drawn_examples(data: Path, presets: Presets, clips: int = DRAWN_CLIPS) -> Iterator[ReadoutExample]:
    stimuli = [one for name in ("osie", "sun") for one in recordings.load(data / name, "train")[: PHOTOGRAPHS // 2]]
    photographs: list[Pixels] = [read_picture(one) for one in stimuli]
    weight = DRAWN_WEIGHT / clips * DRAWN_EVERY_MS / drawn_clips.DURATION_MS
    options = Options(width_deg=drawn_clips.WIDTH_DEG)
    for number in trange(clips, desc=DRAWN, leave=False, disable=None):
        random = np.random.default_rng(number)
        saliency = Saliency(presets)
        due_ms = 200.0  # until then nothing can be known of motion
        for frame in drawn_clips.drawn_clip(random, photographs):
            saliency.see(Frame.of(frame.bgr), frame.t_ms, options)
            if frame.t_ms >= due_ms:
                due_ms += DRAWN_EVERY_MS
                gaze = np.zeros(MAP_SIZE[::-1], np.float32)
                if frame.share:
                    gaze += frame.share * gaze_on(frame.centre_px, frame.radius_px, drawn_clips.SIZE, MAP_SIZE)
                own_weight = weight * max(frame.share, UNEVENTFUL_WEIGHT)
                yield ReadoutExample(
                    DRAWN, str(number), str(random.choice(BUILT_IN)), own_weight, _channels(saliency), gaze
                )


def _channels(saliency: Saliency) -> Channels:
    channels = saliency.channels()
    return channels._replace(
        content=np.array([resized(plane, MAP_SIZE) for plane in channels.content]),
        centre=frame_centre_channels(GRID_SIZE),
        activity=resized(channels.activity, GRID_SIZE),
        edges=resized(channels.edges, GRID_SIZE),
    )
