"""Prints a paper's tables and saves its figures."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure


def show(title: str, table: pd.DataFrame) -> None:
    print(f"{title}\n{table.to_string(float_format='{:.3f}'.format, na_rep='')}\n", flush=True)


@contextmanager
def panels(
    titles: list[str], columns: int, path: Path, size_in: tuple[float, float] = (3.4, 3.4), **kind: str
) -> Iterator[list[Any]]:
    """Axes to draw on, each of that size. The figure is saved on leaving."""
    rows = math.ceil(len(titles) / columns)
    figure = Figure((size_in[0] * columns, size_in[1] * rows), layout="constrained")
    yield [figure.add_subplot(rows, columns, place, **kind) for place in range(1, len(titles) + 1)]
    for axes, title in zip(figure.axes, titles, strict=False):
        axes.set_title(title, y=1)  # left to place itself, a polar plot's title is lost
    figure.savefig(path, dpi=100)
