"""Takes gaze from a window's pixels to those of its tall page, and joins the gaze from before and after a scroll."""

from dataclasses import dataclass, replace

import numpy as np

from streamer.arrays import Floats
from streamer.eyes.forecast import Forecast
from streamer.eyes.kinematics import Moves
from streamer.eyes.pupil import PupilPath
from streamer.frames.scaling import size_of
from streamer.gaze import Gaze
from streamer.geometry.planes import resized
from streamer.screen import Screen

MAX_MAP_ROWS = 2048


@dataclass(frozen=True)
class _Window:
    top: float  # both in heights of the page
    height: float

    def moves_on_page(self, moves: Moves) -> Moves:
        moves = moves.copy()
        for name in ("origin", "aim"):
            moves[name][:, 1] = self.top + self.height * moves[name][:, 1]
        moves["velocity"][:, 1] *= self.height
        return moves

    def density_on_page(self, density: Floats) -> Floats:
        """The window's map as a map of the whole page, which is zero outside the window."""
        columns, rows = size_of(density)
        page = np.zeros((min(round(rows / self.height), MAX_MAP_ROWS), columns), np.float32)
        first = min(round(self.top * len(page)), len(page) - 1)
        part = page[first : first + max(round(self.height * len(page)), 1)]
        part[:] = resized(density, size_of(part)) + 1e-12
        return page / page.sum()


@dataclass(frozen=True)
class _PageForecast(Forecast):
    window: _Window

    def density(self, path: Floats, duration_ms: float) -> Floats:
        in_window = (path - np.array([0, self.window.top])) / (1, self.window.height)
        return self.window.density_on_page(super().density(in_window.clip(0, 1), duration_ms))


class PageGaze:
    """Converts a `Gaze` on the window into one on the page.

    It gives the same array for as long as the map stays the same, since the server detects a new map by identity.
    """

    def __init__(self) -> None:
        self._window: _Window | None = None
        self._window_map: Floats | None = None
        self._page_map: Floats = np.zeros((0, 0))

    def __call__(self, gaze: Gaze, screen: Screen) -> Gaze:
        size = screen.frame.size
        window = _Window(screen.top_px / size[1], screen.visible.height / size[1])
        if gaze.saliency is not self._window_map or window != self._window:
            self._window = window
            self._window_map = gaze.saliency
            self._page_map = window.density_on_page(gaze.saliency)
        for fixation in gaze.fixations:
            fixation["y"] += screen.top_px
        forecast = gaze.forecast
        return replace(
            gaze,
            height=size[1],
            eyes=gaze.eyes + np.array([0, screen.top_px]),
            saliency=self._page_map,
            trace=replace(gaze.trace, moves=list(map(window.moves_on_page, gaze.trace.moves)), size_px=size),
            forecast=_PageForecast(forecast.category, forecast.options, forecast.view, window),
        )


def joined(earlier: Gaze, later: Gaze) -> Gaze:
    """Two consecutive gazes as one, in the pixels of the later. The earlier one's fixations are scaled in place."""
    for fixation in earlier.fixations:
        fixation["x"] *= later.width / earlier.width
        fixation["y"] *= later.height / earlier.height
    trace = earlier.trace.in_frame((later.width, later.height))
    if later.trace.end_ms > later.trace.start_ms:
        pupils = _joined_pupils(trace.pupils, later.trace.pupils)
        trace = replace(later.trace, start_ms=trace.start_ms, moves=trace.moves + later.trace.moves, pupils=pupils)
    return replace(later, fixations=earlier.fixations + later.fixations, trace=trace)


def _joined_pupils(earlier: PupilPath, later: PupilPath) -> PupilPath:
    before = earlier.diameters_mm[: later.first_tick - earlier.first_tick]
    return PupilPath(earlier.first_tick, np.concatenate([before, later.diameters_mm]))
