"""One stream's simulator under either clock: requests in, messages out. It runs on one worker thread at a time."""

import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, cast

from streamer.arrays import Floats
from streamer.errors import InputError
from streamer.frames.frame import Frame
from streamer.gaze import Gaze
from streamer.models import Models
from streamer.server.stream_options import StreamOptions
from streamer.server.streams.capacity import Capacity
from streamer.server.streams.clock import Clock, LiveTime
from streamer.server.streams.coarse_lock import LEASE_S
from streamer.server.streams.inbox import Waiting
from streamer.server.streams.incoming import AdvanceRequest, FrameRequest, LookAtRequest, OptionsRequest
from streamer.server.streams.outgoing import Form, Message, Slice, error_message, gaze_message
from streamer.server.streams.previews import PreviewFrame
from streamer.server.streams.threads import Threads
from streamer.simulator import Simulator

TICK_MS = 20
MAX_SLEEP_MS = 1000
MAX_LIVE_STEP_MS = 2 * MAX_SLEEP_MS
# One observer's fixations are told on time. A crowd's are gathered, for so long that at 30 fps the frames carry them.
GATHER_MS_PER_OBSERVER = 5
MAX_GATHER_MS = 45
# A long step of time is cut into slices of about a thousand fixations at most.
MAX_SLICE_MS = 2000
MAX_SLICE_OBSERVER_MS = 300_000
HUGE_PIXELS = 4096 * 2304  # more than any 4K frame

log = logging.getLogger(__name__)


class Player:
    def __init__(
        self,
        name: str,
        options: StreamOptions,
        epoch: int,
        models: Models,
        threads: Threads,
        capacity: Capacity,
        clock: Clock,
    ) -> None:
        self.name = name
        self.live = options.clock == "live"
        self.t_ms: float | None = None  # how far the eyes have come; None before the first frame
        self.shown: PreviewFrame | None = None
        self.has_huge_frame = False  # the next step of `answer` decodes one
        self.mean_turn_s = 0.0  # of CPU time, which the stream keeps up to date
        self._simulator = Simulator(options, models=models, executor=threads.network, live=self.live, epoch=epoch)
        self._coarse_lock = threads.coarse_lock
        self._capacity = capacity
        self._live_time = LiveTime(clock)
        self._told_map: Floats | None = None

    @property
    def options(self) -> StreamOptions:
        return cast(StreamOptions, self._simulator.options)

    @property
    def gap_limit_ms(self) -> float:
        return self._simulator.gap_limit_ms

    def answer(self, waiting: Waiting) -> Iterator[Message | None]:
        """Works on a request in short steps, each of which may give a message. The last is the reply. Never raises."""
        request = waiting.request
        try:
            if waiting.dropped_tag and waiting.dropped_tag != self.options.category:
                self._simulator.change(category=waiting.dropped_tag)
            if isinstance(request, FrameRequest):
                reply = yield from self._see(request)
            elif isinstance(request, AdvanceRequest):
                reply = yield from self._advance(request)
            elif isinstance(request, LookAtRequest):
                reply = self._look_at(request)
            else:
                reply = yield from self._change(request)
        except Exception as error:
            reply = self._failure(error, request.id)
        reply.asked = True
        yield reply

    def tick(self) -> Message:
        """Moves a live stream's eyes up to now. Never raises."""
        try:
            with self._step_lock():
                return self._told(self._simulator.advance(self._now_ms()), None)
        except Exception as error:
            return self._failure(error, None)

    @property
    def can_prepare(self) -> bool:
        """A live stream prepares with each frame: a turn of its own would queue, and hold up the next frame."""
        return not self.live and self._simulator.can_prepare

    def prepare(self) -> None:
        """Uses the time between two requests to shorten the next. Never raises."""
        try:
            self._simulator.prepare()
        except Exception:
            log.exception("stream %s failed between messages", self.name)

    def stop_waiting(self) -> None:
        """From the event loop: another frame has come, so the one in hand is no still whose map is worth a wait."""
        self._simulator.stop_waiting()

    def pack(self, message: Message, forms: Iterable[Form]) -> Message:
        """Packs it for the producer and in these forms, so that the event loop need not. Never raises."""
        try:
            for form in (Form(self.options.format, self.options.maps), *forms):
                message.packed(form)
        except Exception as error:
            return self._failure(error, message.fields["id"])
        return message

    def next_tick_s(self, steady: bool) -> float | None:
        """When, on the server's clock, a live stream next has something to tell."""
        if not self.live or self.t_ms is None:
            return None
        if steady or self.options.sample_hz:
            return self._live_time.due_s(self.t_ms + TICK_MS)
        gather_ms = min(GATHER_MS_PER_OBSERVER * self.options.observers, MAX_GATHER_MS)
        quiet_ms = self._simulator.next_onset_ms - self.t_ms + 1  # timers may fire a millisecond early
        head_ms = max(self._simulator.next_head_ms - self.t_ms + 1, TICK_MS)
        return self._live_time.due_s(self.t_ms + min(max(quiet_ms, gather_ms), head_ms, MAX_SLEEP_MS))

    def forget_told_map(self) -> None:
        """Puts the map into the next `gaze` even if it has not changed."""
        self._told_map = None

    def _see(self, request: FrameRequest) -> Generator[Message | None, None, Message]:
        if not self.live and request.t_ms is None:
            raise InputError("bad_time", "with clock=frames every frame needs t_ms")
        frame = yield from self._decode(request)
        t_ms = self._now_ms() if self.live or request.t_ms is None else request.t_ms
        slices = yield from self._approach(t_ms, (frame.width, frame.height))
        with self._step_lock():  # not while decoding, which needs no GIL
            gaze = self._simulator.see(frame, t_ms, **request.notes)
            if self.live:
                self._simulator.prepare()
        self.shown = PreviewFrame(frame, request.id, t_ms)
        self.forget_told_map()
        return self._told(gaze, request.id, slices)

    def _decode(self, request: FrameRequest) -> Generator[None, None, Frame]:
        previous = self.shown.frame if self.shown else None
        try:
            return request.decode(previous, max_pixels=HUGE_PIXELS)
        except InputError as error:
            if error.code != "too_large":
                raise
        self.has_huge_frame = True
        yield None
        self.has_huge_frame = False
        return request.decode(previous)

    def _advance(self, request: AdvanceRequest) -> Generator[Message, None, Message]:
        if self.live:
            raise InputError("bad_message", "advance needs clock=frames; on a live stream the time runs by itself")
        slices = yield from self._approach(request.t_ms)
        return self._told(self._simulator.advance(request.t_ms), request.id, slices)

    def _approach(self, t_ms: float, size_px: tuple[int, int] | None = None) -> Generator[Message, None, list[Slice]]:
        """Runs the eyes to within one slice of `t_ms`. In between, other streams have turns and this one may end."""
        slices: list[Slice] = []
        # The simulator refuses a step past its limit, or starts afresh.
        if self.t_ms is None or t_ms - self.t_ms > self.gap_limit_ms:
            return slices
        slice_ms = min(MAX_SLICE_MS, MAX_SLICE_OBSERVER_MS / self.options.observers)
        while self.t_ms + slice_ms < t_ms:
            gaze = self._simulator.advance(self.t_ms + slice_ms)
            self.t_ms = gaze.t_ms
            slices.append(Slice.of(gaze, size_px or (gaze.width, gaze.height)))
            yield Message({"type": "slice"}, self.name, gaze, self.options.sample_hz)
        return slices

    def _look_at(self, request: LookAtRequest) -> Message:
        order = request.model_dump(exclude={"id"}, exclude_none=True)
        return self._told(self._simulator.look_at(self._now_ms() if self.live else None, **order), request.id)

    def _change(self, request: OptionsRequest) -> Generator[Message, None, Message]:
        wanted = self.options.changed(request.changes)
        for name in ("clock", "format"):
            if getattr(wanted, name) != getattr(self.options, name):
                raise InputError("bad_option", f"{name} cannot change while a stream runs; connect again to set it")
        if self.live and self.t_ms is not None:
            yield self.tick()  # so that the options hold from now, and not from the last tick
        self._capacity.resize(self, max(wanted.observers, self.options.observers))
        try:
            self._simulator.change(**request.changes)
        finally:
            self._capacity.resize(self, self.options.observers)
        self.forget_told_map()
        fields: dict[str, Any] = {"type": "options", "id": request.id, "options": self.options.model_dump()}
        return Message(fields, self.name)

    def _step_lock(self) -> AbstractContextManager[None]:
        """Not for a stream whose steps are long, or wait for the network as those with clock=frames do."""
        is_quick = self.live and self.mean_turn_s < LEASE_S
        return self._coarse_lock.held() if is_quick else nullcontext()

    def _now_ms(self) -> float:
        return self._live_time.now_ms(self.t_ms, min(MAX_LIVE_STEP_MS, 0.99 * self.gap_limit_ms))

    def _told(self, gaze: Gaze, id: int | None, slices: list[Slice] | None = None) -> Message:
        self.t_ms = gaze.t_ms
        message = gaze_message(gaze, id, self.name, self.options.sample_hz, slices or ())
        if gaze.saliency is not self._told_map:
            message.saliency = gaze.saliency
            self._told_map = gaze.saliency
        return message

    def _failure(self, error: Exception, id: int | None) -> Message:
        if not isinstance(error, InputError):
            log.error("stream %s failed on a message", self.name, exc_info=error)
            error = InputError("internal", "the server failed on this; see its log")
        return error_message(error, id, self.name)
