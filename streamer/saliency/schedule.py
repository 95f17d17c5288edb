"""The one rule for when the network runs. It is a pure function of a stream's situation."""

from dataclasses import dataclass

from streamer.saliency.network import STILL_AREA_PX, VIDEO_AREA_PX

PERIOD_MS = 267
LAG_MS = 195  # long enough for a pass to end in the background while a file plays faster than real time
STILL_PERIOD_MS = 2000  # for a picture in which nothing moves, though noise or light changes it
REST_MS = 1000  # a picture without motion for this long is a still
# A turning camera brings in what the network has not seen. Below these shares seen, it runs early, or at once.
EARLY_IN_VIEW = 0.8
LEAST_IN_VIEW = 0.4
# A live stream pauses for at least so many times as long as its last pass took, waiting for a thread included.
PAUSE_RATIO = 2
LONGEST_PAUSE_MS = 2000


@dataclass(frozen=True)
class Situation:
    in_view: float  # the share of the frame that the output in use covers; 0 if there is none, or it is outdated
    at_rest: bool  # nothing has moved for REST_MS
    moved: bool  # since the last pass began
    changed: bool  # in any pixel, since the last pass at the size for stills began
    running: bool  # a pass is under way
    since_pass_ms: float  # since the last one began
    frame_interval_ms: float
    # These three are for live streams alone, so that the others repeat exactly.
    turnaround_ms: float = 0.0  # of the last pass, as if at the size for video
    next_turn_ms: float = 0.0  # in the budget that all live streams share, counted from when the last pass began
    overloaded: bool = False


@dataclass(frozen=True)
class Pass:
    area_px: int
    lag_ms: float  # stream time until its output comes into use


def next_pass(now: Situation) -> Pass | None:
    """The pass to begin on the newest frame, if any."""
    pause_ms = min(PAUSE_RATIO * now.turnaround_ms, LONGEST_PAUSE_MS)
    if now.since_pass_ms < now.turnaround_ms + pause_ms or now.running:
        return None
    if now.in_view < LEAST_IN_VIEW:
        return Pass(STILL_AREA_PX if now.at_rest and not now.overloaded else VIDEO_AREA_PX, lag_ms=0)
    if now.since_pass_ms < now.next_turn_ms:
        return None

    # The next frame may be too late, so each time is met by the nearest frame.
    soon_ms = now.since_pass_ms + now.frame_interval_ms / 2
    lag_ms = LAG_MS if now.frame_interval_ms < LAG_MS else 0
    if now.moved and (soon_ms >= PERIOD_MS or now.in_view < EARLY_IN_VIEW):
        return Pass(VIDEO_AREA_PX, lag_ms)
    if now.changed and now.at_rest and soon_ms >= STILL_PERIOD_MS:
        return Pass(STILL_AREA_PX, lag_ms * STILL_AREA_PX / VIDEO_AREA_PX)
    return None
