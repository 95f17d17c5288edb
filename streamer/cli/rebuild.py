"""`gaze-streamer rebuild`."""

from enum import StrEnum
from importlib import import_module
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


_RECIPES = {
    FittedPart.SAMPLES: "fitting.dynamics",
    FittedPart.READOUTS: "training.readout",
    FittedPart.XU2014: "fitting.xu",
    FittedPart.CLASSIFIER: "fitting.classifier",
    FittedPart.CATEGORIES: "fitting.built_in",
}


def rebuild(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The folder that holds the data sets.")],
    only: Annotated[FittedPart | None, typer.Option(help="Fit this part alone.")] = None,
) -> None:
    """Fit the shipped tables again on the shipped network, and write them into the package. For maintainers."""
    from streamer.models import ASSETS

    if only in (None, FittedPart.READOUTS):
        require_training_packages()
    for part in [only] if only else FittedPart:
        import_module(f"streamer.research.{_RECIPES[part]}").rebuild(data, ASSETS)
