"""One producer's stream: takes its messages, gets them turns on the worker threads, and hands out the results."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

from streamer.errors import InputError
from streamer.models import Models
from streamer.server.metrics import Metrics, Stages
from streamer.server.stream_options import Format, StreamOptions
from streamer.server.streams.audience import Audience
from streamer.server.streams.clock import Clock, Timer
from streamer.server.streams.inbox import ENOUGH_WAITING, Inbox, Waiting
from streamer.server.streams.incoming import FrameRequest, Request, id_of, parse, unpack
from streamer.server.streams.outgoing import Deliver, Form, Message, error_message
from streamer.server.streams.player import Player
from streamer.server.streams.previews import Previews
from streamer.server.streams.threads import Threads

SLOW_TURN_S = 0.05  # a stream whose turns take this much CPU time on average goes to the slow threads
NEW_TURN_WEIGHT = 0.2  # in that average
BRAKE_S = 0.01


class Stream:
    """Made by `Hub.produce`. It lives on the event loop, but for `_take_turn` and `_prepare`.

    A stream has one turn at a time, after which it joins the back of the queue, so streams share fairly.
    """

    def __init__(
        self,
        player: Player,
        deliver: Deliver,
        *,
        audience: Audience,
        threads: Threads,
        models: Models,
        metrics: Metrics,
        clock: Clock,
    ) -> None:
        self.name = player.name
        self.player = player
        self.closed = False
        self.epoch: int | None = None  # of the last gaze that was told
        self.unanswered = 0
        self._deliver = deliver
        self._audience = audience
        self._threads = threads
        self._models = models
        self._metrics = metrics
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        self._inbox = Inbox(newest_wins=player.live)
        self._previews = Previews(self.name, audience, threads.previews, clock)
        self._frame_count = 0
        self._in_turn = False
        self._has_newcomer = False
        self._timer: Timer | None = None
        # The request in hand, and the steps that are left of its answer.
        self._taken: Waiting | None = None
        self._steps: Iterator[Message | None] | None = None

    @property
    def options(self) -> StreamOptions:
        return self.player.options

    @property
    def has_room(self) -> bool:
        """Whether a transport that can hold messages back should pass on another."""
        return len(self._inbox) < ENOUGH_WAITING

    @property
    def image_bytes(self) -> int:
        """Of the frames that are not answered yet."""
        taken = self._taken
        return self._inbox.image_bytes + (taken.image_bytes if taken else 0)

    def receive(self, data: bytes | str, format: Format) -> bool:
        """Takes a message as it came over the wire. See `submit`."""
        self._hold_coarse_lock()
        started_s = time.perf_counter()
        try:
            fields = unpack(data, format)
        except InputError as error:
            self._tell(error_message(error, None, self.name))
            return False
        useful = self.submit(fields)
        self._metrics.parse.observe(time.perf_counter() - started_s)
        return useful

    def submit(self, fields: dict[Any, Any], reply_to: Deliver | None = None) -> bool:
        """Takes a message's fields. The one reply, be it an error, goes to `reply_to` or else to the producer.

        Returns False if the message was refused or cost an earlier frame its place.
        """
        if fields.get("type") == "frame":
            if fields.get("id") is None:
                fields = fields | {"id": self._frame_count}
            self._frame_count += 1
        try:
            return self.put(parse(fields), reply_to)
        except InputError as error:
            self._tell(error_message(error, id_of(fields), self.name), reply_to)
            return False

    def put(self, request: Request, reply_to: Deliver | None = None) -> bool:
        """Like `submit`, for a request that is parsed already. Raises `InputError` if it is refused at once."""
        if self.closed:
            return False
        # Checked now, since the tag counts even if the frame is dropped.
        if isinstance(request, FrameRequest) and request.category not in (None, self.options.category):
            self._models.check(self.options.changed({"category": request.category}))
        overtaken = self._inbox.put(request, self._clock.now_s(), reply_to or self._deliver)
        if self._in_turn and isinstance(request, FrameRequest):
            self.player.stop_waiting()
        self._queue_turn()
        if overtaken is None:
            self.unanswered += 1
            return True
        self._metrics.dropped.inc()
        self._tell(Message({"type": "dropped", "id": overtaken.id}, self.name, asked=True))
        return False

    def welcome(self) -> None:
        """A listener has come, who may want the present map or picture, or a steady tick."""
        self._has_newcomer = True
        self._previews.forget_sent()
        self._previews.offer(self.player.shown)
        if not self._in_turn:
            self._go_on()

    def close(self) -> None:
        """For `Hub.end`. Work that is under way stops with its turn."""
        self.closed = True
        self._inbox.clear()
        self._previews.close()
        self._set_timer(None)
        self._deliver = lambda _: None  # the producer holds this stream, and a cycle would keep both for long

    def _hold_coarse_lock(self) -> None:
        if self.player.live:
            self._threads.coarse_lock.hold_for_loop()

    def _go_on(self) -> None:
        if self._steps or self._inbox:
            self._queue_turn()
        elif self.player.can_prepare:
            self._in_turn = True
            self._loop.call_soon(self._pool().submit, self._prepare)  # once the last reply is on its way
        else:
            self._set_timer(self.player.next_tick_s(steady=self._audience.subscriptions(self.name).tick))

    def _set_timer(self, due_s: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if due_s is None else self._clock.call_at(due_s, self._queue_turn)

    def _queue_turn(self) -> None:
        if self._in_turn or self.closed:
            return
        subscriptions = self._audience.subscriptions(self.name)
        if not self.player.live and any(is_behind(self.name) for is_behind in subscriptions.brakes):
            self._set_timer(self._clock.now_s() + BRAKE_S)
            return
        self._set_timer(None)
        self._in_turn = True
        if self._has_newcomer:
            self._has_newcomer = False
            self.player.forget_told_map()
        self._pool().submit(self._take_turn, subscriptions.forms)

    def _pool(self) -> Executor:
        if self.player.has_huge_frame or self.player.mean_turn_s > SLOW_TURN_S:
            return self._threads.slow
        return self._threads.live if self.player.live else self._threads.batch

    def _prepare(self) -> None:
        """On a worker thread, while the stream has nothing to answer."""
        self.player.prepare()
        self._loop.call_soon_threadsafe(self._end_preparing)

    def _end_preparing(self) -> None:
        self._in_turn = False
        if not self.closed:
            self._go_on()

    def _take_turn(self, forms: frozenset[Form]) -> None:
        """On a worker thread: one step of a request's answer or, with no request, a tick of the live clock."""
        if self.closed:
            return
        cpu_s = time.thread_time()
        if self._steps is None:
            self._taken = self._inbox.take()
            self._steps = self._taken and self.player.answer(self._taken)
        wait_s = self._clock.now_s() - self._taken.arrived_s if self._taken else 0
        started_s = time.perf_counter()
        message = next(self._steps) if self._steps else self.player.tick()
        simulated_s = time.perf_counter()
        if message and message.type == "gaze":
            message = self.player.pack(message, forms)
        stages = Stages(wait_s, simulated_s - started_s, time.perf_counter() - simulated_s)
        self.player.mean_turn_s += NEW_TURN_WEIGHT * (time.thread_time() - cpu_s - self.player.mean_turn_s)
        self._loop.call_soon_threadsafe(self._end_turn, message, stages)

    def _end_turn(self, message: Message | None, stages: Stages) -> None:
        if self.closed:
            return
        self._hold_coarse_lock()
        taken = self._taken
        if taken and message and message.asked:
            self._taken = None
            self._steps = None
            self.unanswered -= 1
        if message:
            self._tell(message, taken.reply_to if taken else None)
        if self.closed:
            return
        if taken and not self._taken and isinstance(taken.request, FrameRequest):
            self._metrics.delay.observe(self._clock.now_s() - taken.arrived_s)
            if message and message.gaze:
                self._metrics.count_frame(stages)
            self._previews.offer(self.player.shown)
        self._in_turn = False
        # A tick that failed would fail again, so the clock then rests until the next message.
        if taken or self._inbox or (message and message.gaze):
            self._go_on()

    def _tell(self, message: Message, reply_to: Deliver | None = None) -> None:
        kind = message.type
        if kind == "error":
            self._metrics.errors.labels(message.fields["code"]).inc()
        if message.gaze:
            if self.epoch is None:
                self._audience.set_playing(self.name, True)
            self.epoch = message.gaze.epoch
        if kind != "slice":
            (reply_to or self._deliver)(message)
        if message.gaze:
            self._metrics.fixations.inc(len(message.gaze.fixations))
        if kind not in ("error", "dropped"):
            self._audience.publish(message)
