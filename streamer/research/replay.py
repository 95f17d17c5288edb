"""Shows a recorded stimulus to the simulator as the people were shown it."""

import zlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from streamer.errors import InputError
from streamer.eyes.category import Category
from streamer.fixations import FrameInfo
from streamer.frames.frame import Frame
from streamer.frames.sources import SourceFrame, open_source
from streamer.gaze import Fixation, Gaze
from streamer.geometry.lens import Lens
from streamer.models import Models
from streamer.options import Options
from streamer.research.recordings import Stimulus
from streamer.robot.posture import Posture
from streamer.saliency.model import Saliency
from streamer.saliency.saliency_map import SaliencyMap
from streamer.simulator import Simulator
from streamer.viewing import Presentation, Viewing


def stimulus_frames(stimulus: Stimulus) -> Iterator[SourceFrame]:
    """The one picture, or each frame of a clip at its time in the recordings."""
    if stimulus.path is None:
        raise InputError("bad_data", f"the stimulus {stimulus.name} has no file to show")
    with open_source(stimulus.path) as source:
        for count, frame in enumerate(source):
            yield SourceFrame(1000 * count / stimulus.fps if stimulus.fps else 0.0, frame.image)


def options_for(stimulus: Stimulus, options: Options, tags: Container[str] = ()) -> Options:
    """The stimulus sets `width_deg`, and the category if that is one of `tags`. Its name varies the seed."""
    category = stimulus.category if stimulus.category in tags else options.category
    seed = options.seed ^ zlib.crc32(stimulus.name.encode())
    return options.changed({"width_deg": stimulus.width_deg, "category": category, "seed": seed})


def play(stimulus: Stimulus, options: Options, models: Models) -> Iterator[Gaze]:
    """A gaze for each frame of a clip. A picture gives two: as it appears, and at the end of the viewing time."""
    simulator = Simulator(options_for(stimulus, options, models.tags), models=models)
    for t_ms, image in stimulus_frames(stimulus):
        yield simulator.see(image, t_ms)
    if not stimulus.fps:
        yield simulator.advance(stimulus.duration_ms)


def timed_maps(stimulus: Stimulus, saliency: Saliency, options: Options) -> Iterator[tuple[float, SaliencyMap]]:
    """The saliency half of `play`, with each frame's time."""
    return ((t_ms, saliency.see(Frame.of(image), t_ms, options)) for t_ms, image in stimulus_frames(stimulus))


def play_maps(
    footage: Sequence[tuple[float, SaliencyMap]],
    stimulus: Stimulus,
    category: Category,
    options: Options,
    end_ms: float,
) -> Iterator[Gaze]:
    """The eyes' half of `play`: all that they do until `end_ms` on given maps, the first of which comes at time 0."""
    info = FrameInfo(0, None, (stimulus.width, stimulus.height))
    posture = Posture.ahead(Lens.of(options, info.size))
    viewing = Viewing(0, Presentation(None, info, posture, footage[0][1], category, options), 0)
    for t_ms, saliency_map in footage[1:]:
        trace = viewing.run_to(t_ms)
        viewing.see(Presentation(None, info, posture, saliency_map, category, options))
        yield viewing.report(0, t_ms, trace)
    yield viewing.report(0, end_ms, viewing.run_to(end_ms))


def view_map(
    saliency_map: SaliencyMap, stimulus: Stimulus, category: Category, options: Options, end_ms: float
) -> list[Fixation]:
    """The fixations on one still map."""
    (gaze,) = play_maps([(0, saliency_map)], stimulus, category, options, end_ms)
    return gaze.fixations


def as_recorded(stimulus: Stimulus, fixations: Sequence[Fixation]) -> Stimulus:
    """The model's fixations as a laboratory keeps them: without the opening one, or one that the end cuts off."""
    table = pd.DataFrame(fixations).sort_values(["observer", "index"]).assign(after_gap=0)
    next_launch_ms = (table.onset_ms - table.saccade_ms).groupby(table.observer).shift(-1)
    table["duration_ms"] = (next_launch_ms - table.onset_ms).fillna(table.duration_ms)  # some end before their plan
    whole = table.onset_ms + table.duration_ms <= stimulus.duration_ms
    return replace(stimulus, fixations=table[(table["index"] > 0) & whole])
