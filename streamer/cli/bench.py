"""`gaze-streamer bench`"""

import signal
from collections.abc import AsyncIterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from streamer.bench import Row

FOOTAGE_FRAMES = 150


class Part(StrEnum):
    library = "library"
    trips = "trips"
    load = "load"


def bench(
    clip: Annotated[Path | None, typer.Argument(help="A clip of your own; the built-in scene by default.")] = None,
    only: Annotated[list[Part] | None, typer.Option(help="Run just this part. May be repeated.")] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, help="How much footage each line plays.")] = 5,
    mqtt: Annotated[str | None, typer.Option(metavar="URL", help="Also time a trip through this broker.")] = None,
    soak: Annotated[
        float | None, typer.Option(metavar="MINUTES", min=0.01, help="Instead, watch memory as clients come and go.")
    ] = None,
    soak_streams: Annotated[int, typer.Option(min=1, max=100, help="How many come and go at once.")] = 6,
) -> None:
    """Time this machine: the library, each kind of round trip, and many cameras at once.

    Costs are in decodes. One is the time that OpenCV takes, in the same run, to decode the same frame as a 720p JPEG.
    """
    from streamer.bench import suite
    from streamer.bench.footage import Footage, keep_freed_memory
    from streamer.frames.sources import SCENE_CLIP
    from streamer.server.process import run

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its server is stopped too
    keep_freed_memory()
    footage = Footage(clip or SCENE_CLIP, FOOTAGE_FRAMES)
    rows = (
        suite.soak_rows(footage, soak, soak_streams) if soak else suite.rows(footage, only or list(Part), seconds, mqtt)
    )
    run(_print(rows))


async def _print(rows: AsyncIterator[Row]) -> None:
    """Each line as it comes, under a new heading whenever the columns change."""
    heading: list[str] = []
    async for row in rows:
        if list(row) != heading:
            heading = list(row)
            typer.echo("\n" + _line(heading, heading))
        typer.echo(_line([f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row.values()], heading))


def _line(cells: list[str], heading: list[str]) -> str:
    figures = (cell.rjust(max(len(title), 7)) for cell, title in zip(cells[1:], heading[1:], strict=True))
    return "  ".join([cells[0].ljust(30), *figures])
