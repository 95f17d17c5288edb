"""Plays a source to a simulator as fast as it will go, and tells each fixation once its true length is known."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

from streamer.eyes.blinks import LONGEST_BLINK_MS, OPEN_AT_EDGES_MS
from streamer.eyes.samples import Trace
from streamer.frames.frame import Frame
from streamer.frames.sources import Source, TimedFrame
from streamer.gaze import Fixation, Gaze
from streamer.options import Options
from streamer.screen import Screen
from streamer.simulator import Simulator

PICTURE_MS = 3000  # as long as people viewed each photograph in the recordings
LONG_STEP_MS = 1000  # a longer wait for the next frame is cut up, so that samples come in small lots
# An overlay keeps moving while a frame is held for longer than this.
SMOOTH_HOLD_MS = 110
SMOOTH_STEP_MS = 1000 / 30


class EndedFixation(Fixation):
    """Here `duration_ms` is how long it really lasted."""

    truncated: bool  # the viewing ended first
    width: int  # of the frame that x and y count in
    height: int
    category: str


@dataclass(frozen=True)
class Step:
    """One moment of a viewing, with the fixations that have ended since the step before."""

    frame: Frame
    gaze: Gaze
    ended: list[EndedFixation] = field(default_factory=list)
    # The eyes' path, a little late: by then it is known whether the viewing ends in the middle of a blink.
    traces: list[Trace] = field(default_factory=list)
    new_frame: bool = False  # `frame` comes into view now
    last: bool = False  # the viewing's end, at which nothing more is shown


class Writer(Protocol):
    def add(self, step: Step) -> None: ...

    def close(self) -> None:
        """Frees what it holds. The file is whole only if the last step has been added."""


def view(
    source: Source, simulator: Simulator, limit_ms: float | None = None, *, smooth: bool = False
) -> Generator[Step]:
    """A clip is viewed to its end or to `limit_ms`; a picture for `limit_ms`, or `PICTURE_MS`, or to a tall page's end.

    With `smooth`, steps come at a video's rate even while a frame is held. The gaze is the same either way.
    """
    under_way: dict[int, EndedFixation] = {}
    held: deque[Trace] = deque()
    for step in _play(source, simulator, limit_ms, smooth):
        gaze = step.gaze
        for fixation in gaze.fixations:
            earlier = under_way.get(fixation["observer"])
            if earlier:
                earlier["duration_ms"] = fixation["onset_ms"] - fixation["saccade_ms"] - earlier["onset_ms"]
                step.ended.append(earlier)
            under_way[fixation["observer"]] = {
                **fixation,
                "truncated": False,
                "width": gaze.width,
                "height": gaze.height,
                "category": gaze.category,
            }
        if step.last:
            step.ended.extend(_cut_off(fixation, gaze.t_ms) for fixation in under_way.values())
        held.append(gaze.trace)
        now_ms = gaze.trace.end_ms
        while held and (step.last or held[0].end_ms < now_ms - LONGEST_BLINK_MS - OPEN_AT_EDGES_MS):
            step.traces.append(replace(held.popleft(), recording_ms=now_ms))
        yield step


def _cut_off(fixation: EndedFixation, end_ms: float) -> EndedFixation:
    left_ms = end_ms - fixation["onset_ms"]
    planned_ms = fixation["duration_ms"]
    return {**fixation, "duration_ms": min(planned_ms, left_ms), "truncated": left_ms < planned_ms}


def _play(source: Source, simulator: Simulator, limit_ms: float | None, smooth: bool) -> Iterator[Step]:
    def hold(timed: TimedFrame, until_ms: float) -> Iterator[Step]:
        """The steps between a frame and the next, each short enough for the simulator."""
        held_ms = until_ms - timed.t_ms
        count = math.ceil(held_ms / min(LONG_STEP_MS, simulator.gap_limit_ms / 2))
        if smooth and held_ms > SMOOTH_HOLD_MS:
            count = max(count, round(held_ms / SMOOTH_STEP_MS))
        for number in range(1, count):
            yield Step(timed.frame, simulator.advance(timed.t_ms + held_ms * number / count))

    shown: TimedFrame | None = None
    end_ms = None
    for timed in source.frames():
        if limit_ms is not None and timed.t_ms >= limit_ms:
            end_ms = limit_ms
            break
        if shown:
            yield from hold(shown, timed.t_ms)
        yield Step(timed.frame, simulator.see(timed.frame, timed.t_ms), new_frame=True)
        shown = timed
    assert shown, "a source gives a frame or raises"
    if shown.t_ms == 0:  # one frame: a picture, in whatever kind of file
        end_ms = limit_ms or _picture_ms(shown.frame, simulator.options)
    elif end_ms is None:
        end_ms = max(shown.t_ms, min(source.duration_ms or 0, limit_ms or math.inf))
    yield from hold(shown, end_ms)
    yield Step(shown.frame, simulator.advance(end_ms), last=True)


def _picture_ms(frame: Frame, options: Options) -> float:
    """A tall page is viewed until it would return to its top, or its lower parts would seem to draw no gaze."""
    screen = Screen.of(frame, options, 0, None)
    if not screen.is_page:
        return PICTURE_MS
    lower = screen.scrolled()
    while lower.top_px:
        screen = lower
        lower = screen.scrolled()
    return screen.scroll_ms
