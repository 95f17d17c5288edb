"""`gaze-streamer send`"""

import asyncio
import json
import math
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamer.cli.arguments import CategoryOption, ObserversOption, SeedOption, SetOption, asked_options
from streamer.errors import InputError

if TYPE_CHECKING:
    from gaze_client import Producer
    from streamer.frames.frame import Frame
    from streamer.frames.live import SourceState
    from streamer.frames.sources import Source

JPEG_QUALITY = 85
PICTURE_MS = 3000.0
LONGEST_STEP_MS = 1000  # a server starts the viewing afresh after a long gap, so a held frame is viewed in steps
CONNECT_S = 5.0  # how long past --seconds a camera is waited for


def send(
    source: Annotated[str, typer.Argument(help="A file, a camera's number or address, screen, screen:2 or scene.")],
    url: Annotated[str, typer.Option(help="The server, or one stream's own URL.")] = "ws://127.0.0.1:8765",
    name: Annotated[str | None, typer.Option(help="The stream's name, for watchers; made up by default.")] = None,
    token: Annotated[str | None, typer.Option(help="The server's token; or set GAZE_STREAMER_TOKEN.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long; 3 for a picture.")] = None,
    category: CategoryOption = None,
    observers: ObserversOption = None,
    seed: SeedOption = None,
    pairs: SetOption = None,
) -> None:
    """Stream a source to a server, and print each fixation as a line of JSON.

    A clip plays at its own pace, or with --set clock=frames as fast as it can, with no frame skipped.
    A camera that is down, or goes down, is waited for.
    """
    from gaze_client import GazeError, Producer
    from streamer.frames.locations import locate
    from streamer.frames.sources import open_source

    def tell(state: SourceState) -> None:
        news = "is up" if state.up else f"is down: {state.cause}. Trying again."
        typer.echo(f"{source_name} {news}", err=True)

    source_name = locate(source).name
    options = asked_options(pairs, category=category, observers=observers, seed=seed)
    try:
        with open_source(source, on_state=tell) as opened:
            asyncio.run(_stream(Producer(url, name, token=token, **options), opened, seconds))
    except GazeError as error:
        raise InputError(error.code, str(error)) from None


async def _stream(stream: Producer, source: Source, seconds: float | None) -> None:
    try:
        async with asyncio.TaskGroup() as tasks, stream:
            typer.echo(f"Sending {source.name} as stream {stream.name}", err=True)
            tasks.create_task(_print(stream))  # ends once the stream is closed and all of it is printed
            await _play(stream, source, seconds)
    except ExceptionGroup as faults:
        raise faults.exceptions[0] from None
    finally:
        source.stop()  # or the thread that waits for a frame would hold up the exit
    if source.bad_frames:
        typer.echo(f"{source.name}: damaged frames skipped: {source.bad_frames}", err=True)


async def _print(stream: Producer) -> None:
    async for gaze in stream:
        _print_fixations(gaze.fixations)


def _print_fixations(fixations: list[dict[str, Any]]) -> None:
    if fixations:
        typer.echo("\n".join(map(json.dumps, fixations)))


async def _play(stream: Producer, source: Source, seconds: float | None) -> None:
    assert stream.options
    live_clock = stream.options["clock"] == "live"
    limit_ms = math.inf if seconds is None else 1000 * seconds
    if seconds is not None:
        asyncio.get_running_loop().call_later(seconds + CONNECT_S, source.stop)
    zero_s = None  # when the first frame was sent
    shown_ms = 0.0

    async def view_until(t_ms: float) -> None:
        """Lets the last frame be viewed, up to a step before `t_ms` if the frames set the clock."""
        if live_clock and zero_s is not None:
            await asyncio.sleep(zero_s + t_ms / 1000 - time.monotonic())
        elif not live_clock:
            for step in range(1, math.ceil((t_ms - shown_ms) / LONGEST_STEP_MS)):
                await _advance(stream, shown_ms + step * LONGEST_STEP_MS)

    frames = source.frames()
    while True:
        timed = await asyncio.to_thread(next, frames, None)
        if timed is None or timed.t_ms > limit_ms:
            break
        image = await asyncio.to_thread(_file_bytes, timed.frame)
        if not source.live:
            await view_until(timed.t_ms)
        zero_s = zero_s or time.monotonic()
        shown_ms = timed.t_ms
        await stream.send(image, shown_ms)
    await stream.drain()

    if source.live:
        if timed is None:
            raise InputError("bad_source", f"{source.name}: it was down when the time was up")
        return
    if timed is None and shown_ms == 0:  # a picture, in whatever kind of file
        end_ms = PICTURE_MS if seconds is None else limit_ms
    elif timed is None:  # a clip that has ended
        end_ms = min(limit_ms, source.duration_ms or shown_ms)
    else:
        end_ms = limit_ms
    await view_until(end_ms)
    if not live_clock:
        await _advance(stream, end_ms)


async def _advance(stream: Producer, t_ms: float) -> None:
    _print_fixations((await stream.advance(t_ms)).fixations)


def _file_bytes(frame: Frame) -> bytes:
    import cv2

    if frame.file is not None:
        return frame.file
    return cv2.imencode(".jpg", frame.bgr(frame.size), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
