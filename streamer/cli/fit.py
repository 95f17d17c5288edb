"""`gaze-streamer fit`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from streamer.categories import BuiltInCategory
from streamer.cli.recording_flags import with_hint_flags
from streamer.errors import InputError
from streamer.research.reading.hints import Hints


@with_hint_flags
def fit(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="RECORDINGS...", exists=True, help="Tables, .asc files, or data sets' folders."),
    ],
    out: Annotated[Path, typer.Option(help="The category file to write, such as dashboards.npz.")],
    like: Annotated[
        BuiltInCategory,
        typer.Option(help="The built-in category to start from. It fills in for what your data cannot tell."),
    ] = "natural",
    only: Annotated[str | None, typer.Option(help="Keep the stimuli of this category in stimuli.csv.")] = None,
    *,
    hints: Hints,
) -> None:
    """Fit a category of your own to recordings of people. Stimuli in another split than `train` are left out."""
    from streamer.export.replace import replacing, tidy_on_signals
    from streamer.models import shipped_models
    from streamer.research import recordings
    from streamer.research.fitting.eyes import fit_category
    from streamer.research.fitting.viewing_biases import describe

    found = []
    for source in sources:
        recording = recordings.read(source, "train", hints)
        stimuli = [stimulus for stimulus in recording.stimuli if not only or stimulus.category == only.lower()]
        if not stimuli:
            raise InputError("bad_data", f"{source} has no {only or 'usable'} stimulus in the split `train`")
        found.append(replace(recording, stimuli=stimuli))
        print(found[-1].describe(), end="\n\n", flush=True)
    studies = recordings.pooled(found)
    if len(studies) < len(found):
        print(f"The {len(found)} files hold one viewer each, and are fitted as one study.\n")
    models = shipped_models()
    with tidy_on_signals(), replacing(out) as draft:
        category = fit_category(studies, replace(models.category(like), like=like), models.saliency, trained_on=False)
        category.save(draft)
    print(describe(category.cell_saccades))
    print(f"\nWrote {out}. To use it, put these lines in a file that you pass as --config:\n")
    print(f"[categories]\n{json.dumps(out.stem)} = {json.dumps(str(out.resolve()))}")
