"""The usual measures of areas of interest, each with its 95% confidence interval over the observers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from streamer.arrays import Floats
from streamer.export.playback import Step
from streamer.export.rows import Row
from streamer.regions import Region


class RegionReport:
    """Tallies one viewing. The opening fixation is forced, so it counts for no region."""

    def __init__(self, regions: Sequence[Region], observers: int) -> None:
        self._regions = regions
        shape = observers, len(regions)
        self._first_ms = np.full(shape, np.inf)
        self._dwell_ms = np.zeros(shape)
        self._visits = np.zeros(shape)
        self._is_inside = np.zeros(shape, bool)

    def add(self, step: Step) -> None:
        fixations = [fixation for fixation in step.ended if fixation["index"] > 0]
        if not fixations or not self._regions:
            return
        places = np.array([(fixation["x"], fixation["y"]) for fixation in fixations])
        labels = np.array([fixation["label"] or "" for fixation in fixations])
        # Only the simulator knows where the camera pointed, so its label tells of a region in the world.
        hits = [labels == region.label if region.in_world else region.contains(places) for region in self._regions]
        for fixation, is_inside in zip(fixations, np.transpose(hits), strict=True):
            observer = fixation["observer"]
            self._visits[observer] += is_inside & ~self._is_inside[observer]
            self._dwell_ms[observer, is_inside] += fixation["duration_ms"]
            self._first_ms[observer, is_inside & np.isinf(self._first_ms[observer])] = fixation["onset_ms"]
            self._is_inside[observer] = is_inside

    def rows(self) -> Iterator[Row]:
        """One for each region. The time to the first fixation is of those who saw it; the rest is of everyone."""
        for number, region in enumerate(self._regions):
            has_seen = self._visits[:, number] > 0
            measures = {
                "seen_share": (_share(has_seen), 4),
                "first_fixation_ms": (_mean(self._first_ms[has_seen, number]), 1),
                "dwell_ms": (_mean(self._dwell_ms[:, number]), 1),
                "visits": (_mean(self._visits[:, number]), 3),
            }
            row: Row = {"region": region.label or f"region {number + 1}", "observers": len(has_seen)}
            for name, (estimate, digits) in measures.items():
                for suffix, value in zip(("", "_low", "_high"), estimate, strict=True):
                    row[name + suffix] = None if math.isnan(value) else round(float(value), digits)
            yield row


def describe(rows: Sequence[Row]) -> str:
    """Rows with a `stimulus` each, as a table for a terminal."""

    def estimate(row: Row, name: str, spec: str) -> str:
        value, low, high = (row[name + suffix] for suffix in ("", "_low", "_high"))
        if value is None:
            return "-"
        return f"{value:{spec}}" if low is None else f"{value:{spec}} ({low:{spec}} to {high:{spec}})"

    specs = {"seen_share": ".0%", "first_fixation_ms": ".0f", "dwell_ms": ".0f", "visits": ".2f"}
    lines = [["Stimulus", "Region", "Seen by", "First fixation, ms", "Dwell, ms", "Visits"]]
    for row in rows:
        names = ["".join(filter(str.isprintable, row[name])) for name in ("stimulus", "region")]
        lines.append(names + [estimate(row, name, spec) for name, spec in specs.items()])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)


def _share(is_true: np.ndarray) -> tuple[float, float, float]:
    """With Wilson's interval, which holds near 0 and 1 too."""
    from scipy.stats import binomtest  # slow to load, and most runs have no regions

    low, high = binomtest(int(is_true.sum()), len(is_true)).proportion_ci(method="wilson")
    return float(is_true.mean()), low, high


def _mean(values: Floats) -> tuple[float, float, float]:
    """With Student's interval. None of these measures can be negative."""
    from scipy.stats import sem, t

    if len(values) < 2:
        return float(values[0]) if len(values) else math.nan, math.nan, math.nan
    mean = float(values.mean())
    margin = t.ppf(0.975, len(values) - 1) * sem(values) if np.ptp(values) else 0
    return mean, max(0, mean - margin), mean + margin
