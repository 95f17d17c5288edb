"""`gaze-streamer rebuild`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from streamer.cli.train import require_training_packages


class FittedPart(StrEnum):
    """In the order that they build on each other."""

    SAMPLES = "samples"
    READOUTS = "readouts"
    XU2014 = "xu2014"
    CLASSIFIER = "classifier"
    CATEGORIES = "categories"


def rebuild(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The folder that holds the data sets.")],
    only: Annotated[FittedPart | None, typer.Option(help="Fit this part alone.")] = None,
) -> None:
    """Fit the shipped tables again on the shipped network, and write them into the package. For maintainers."""
    from streamer.models import ASSETS
    from streamer.research.fitting import auto_category, built_in, saccade_dynamics, xu_svm

    rebuilders = {
        FittedPart.SAMPLES: saccade_dynamics.rebuild,
        FittedPart.XU2014: xu_svm.rebuild,
        FittedPart.CLASSIFIER: auto_category.rebuild,
        FittedPart.CATEGORIES: built_in.rebuild,
    }
    parts = [only] if only else list(FittedPart)
    if FittedPart.READOUTS in parts:  # the one part that needs PyTorch
        require_training_packages()
        from streamer.research.training import fit_readout

        rebuilders[FittedPart.READOUTS] = fit_readout.rebuild
    for part in parts:
        rebuilders[part](data, ASSETS)
