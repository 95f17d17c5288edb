"""`gaze-streamer simulate`"""

import math
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.arguments import (
    CategoryOption,
    ConfigOption,
    ObserversOption,
    SeedOption,
    SetOption,
    options_and_models,
)
from streamer.errors import InputError, validating

if TYPE_CHECKING:
    from streamer.regions import Region

OUT_HELP = (
    "A file to write: .csv or .jsonl (fixations), .mp4 (overlay), .png (scanpaths and heat map), .asc (EyeLink), or "
    "each frame's saliency map as .map.mp4, .npy or .npz. May be repeated. Without it, CSV is printed."
)
DURATION_HELP = "How long to view a picture (3 by default; a tall page to its end), or the most to view of a clip."
SAMPLES_HELP = "Also write gaze samples at this rate, as NAME.samples.csv beside NAME.csv. Sets the rate of .asc too."
REGION_HELP = "An area of interest to report on, in pixels, such as logo=0,0,200,80. May be repeated."
REGIONS_HELP = "A JSON file of areas of interest: a list, or a list for each input's name."
FEW_OBSERVERS = 100


def simulate(
    source: Annotated[str, typer.Argument(metavar="INPUT", help="A picture, a clip, a folder of them, or `scene`.")],
    outs: Annotated[list[Path] | None, typer.Option("--out", metavar="FILE", help=OUT_HELP)] = None,
    category: CategoryOption = None,
    observers: ObserversOption = None,
    seed: SeedOption = None,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help=DURATION_HELP)] = None,
    sample_hz: Annotated[float | None, typer.Option(help=SAMPLES_HELP)] = None,
    boxes: Annotated[list[str] | None, typer.Option("--region", metavar="NAME=L,T,R,B", help=REGION_HELP)] = None,
    regions_file: Annotated[Path | None, typer.Option("--regions", metavar="FILE", help=REGIONS_HELP)] = None,
    pairs: SetOption = None,
    config: ConfigOption = None,
) -> None:
    """Simulate people viewing a picture, a clip or a folder, with no server."""
    import cv2
    from threadpoolctl import threadpool_limits

    from streamer.export.files import export
    from streamer.export.region_report import describe
    from streamer.export.replace import tidy_on_signals

    if duration is not None and not 0 < duration < math.inf:
        raise InputError("bad_option", "--duration must be a number of seconds above 0")
    options, models = options_and_models(
        config, pairs, category=category, observers=observers, seed=seed, sample_hz=sample_hz
    )
    if options.sample_hz and not outs:
        raise InputError("bad_option", "samples go into a file of their own; add --out gaze.csv")
    common_regions, own_regions = _read_regions(regions_file) if regions_file else ((), {})
    if boxes or common_regions:
        options = options.changed({"regions": [*options.regions, *common_regions, *map(_box_region, boxes or [])]})

    # Decoding and the network fill the other cores.
    cv2.setNumThreads(1)
    threadpool_limits(1)
    with tidy_on_signals(), tempfile.TemporaryDirectory() as folder:
        printed = Path(folder, "fixations.csv")
        outcome = export(source, outs or [printed], options, models, duration and duration * 1000, own_regions)
        if not outs:
            with printed.open("rb") as table:
                typer.get_binary_stream("stdout").writelines(table)
    if outcome.region_rows:
        typer.echo(describe(outcome.region_rows), err=not outs)
        if options.observers < FEW_OBSERVERS:
            typer.echo("For narrower intervals, add --observers 500.", err=True)
    typer.echo(f"Done, with --seed {options.seed}.", err=True)
    if outcome.failed:
        raise InputError("bad_source", f"{len(outcome.failed)} of the files in {source} were left out")


def _box_region(flag: str) -> dict[str, object]:
    label, _, box = flag.rpartition("=")
    if not label or box.count(",") != 3:
        raise InputError("bad_option", f"--region takes NAME=LEFT,TOP,RIGHT,BOTTOM in pixels, not {flag!r}")
    return {"label": label, "box": box.split(",")}


def _read_regions(path: Path) -> tuple[tuple[Region, ...], dict[str, tuple[Region, ...]]]:
    """The regions of every input, and those of single files by their names."""
    from pydantic import TypeAdapter

    from streamer.regions import Regions
    from streamer.text import read_text

    text = read_text(path)
    try:
        with validating("bad_option"):
            if text.lstrip().startswith("{"):
                return (), TypeAdapter(dict[str, Regions]).validate_json(text)
            return TypeAdapter(Regions).validate_python(text), {}
    except InputError as error:
        raise InputError(error.code, f"{path}: {error}") from None
