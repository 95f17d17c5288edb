"""`gaze-streamer evaluate`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from streamer.cli.arguments import (
    CategoryOption,
    ConfigOption,
    ObserversOption,
    SetOption,
    asked_options,
    options_and_models,
)
from streamer.cli.recording_flags import with_hint_flags
from streamer.errors import InputError
from streamer.research.reading.hints import Hints

OBSERVERS = 60


class Scored(StrEnum):
    MAPS = "maps"
    SCANPATHS = "scanpaths"
    VIDEO = "video"


@with_hint_flags
def evaluate(
    data: Annotated[Path, typer.Argument(exists=True, help="A data set's folder, a table, or an .asc file.")],
    split: Annotated[
        str | None,
        typer.Option(help="Which stimuli to score: a split's name, or `all`. By default `test`, if there is one."),
    ] = None,
    only: Annotated[Scored | None, typer.Option(help="Print one of the tables.")] = None,
    category: CategoryOption = None,
    observers: ObserversOption = None,
    pairs: SetOption = None,
    config: ConfigOption = None,
    *,
    hints: Hints,
) -> None:
    """Score the maps and the scanpaths against people's. Each stimulus has its own category, unless one is given."""
    from streamer.research import recordings
    from streamer.research.scoring import saliency, scanpaths, video

    asked = asked_options(pairs, category=category, observers=observers)
    if "width_deg" in asked:
        raise InputError("bad_option", "width_deg comes from each stimulus's width and ppd, or from --width-deg")
    flags = {"observers": OBSERVERS, "seed": 0} | asked
    options, models = options_and_models(config, None, **flags)
    recording = recordings.read(data, None, hints)
    everything = recording.stimuli
    if not split:
        split = "test" if any(stimulus.split == "test" for stimulus in everything) else "all"
    chosen = [stimulus for stimulus in everything if split in ("all", stimulus.split)]
    if not chosen:
        raise InputError("bad_data", f"{data} has no stimulus in the split {split!r}; try --split all")
    if "category" in asked:
        chosen = [replace(stimulus, category=options.category) for stimulus in chosen]
    pictured = [stimulus for stimulus in chosen if stimulus.path]
    if only in (Scored.MAPS, Scored.VIDEO) and not pictured:
        raise InputError("bad_data", "maps are scored on pictures or clips; name their folder with --stimuli")

    if not data.is_dir():
        print(recording.describe(), end="\n\n")
    print(f"{data.resolve().name}, split {split}: {len(chosen)} stimuli, {len(pictured)} with a picture or a clip")
    tables = (
        (Scored.MAPS, saliency.score, pictured),
        (Scored.SCANPATHS, scanpaths.score, [stimulus for stimulus in chosen if not stimulus.sampled]),
        (Scored.VIDEO, video.score, [stimulus for stimulus in pictured if video.can_score(stimulus, options)]),
    )
    for what, score, stimuli in tables:
        if stimuli and only in (None, what):
            scores = score(stimuli, options, models)
            print(f"\n{scores.to_string(float_format='{:.3f}'.format, na_rep='-', index_names=False)}", flush=True)
