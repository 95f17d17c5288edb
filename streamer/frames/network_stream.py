"""One connection to a network camera."""

import math
import threading
import time
from collections.abc import Callable, Iterator

import av
from av.container import InputContainer

from streamer.errors import InputError
from streamer.frames.backlog import Backlog, JitterBuffer
from streamer.frames.decoder import SEGMENT_WAIT_S, SILENCE_S, Decoder
from streamer.frames.frame import Frame

SEGMENTED_FORMATS = ("hls", "dash")
STOP_CHECK_S = 0.1
KEYFRAME_WAIT_S = 60  # cameras that save bandwidth send one as seldom as twice a minute


class NetworkStream:
    """Reads packets on a thread of its own, so that they never pile up unseen in a socket's buffer.

    It takes the container over, and closes it. Raises `InputError` if that holds no video.
    """

    def __init__(self, container: InputContainer, on_bad_frame: Callable[[], None]) -> None:
        self._container = container
        self._on_bad_frame = on_bad_frame
        try:
            self._decoder = Decoder(container, low_delay=True)
        except InputError:
            container.close()
            raise
        self._is_segmented = container.format.name in SEGMENTED_FORMATS
        self._backlog: Backlog[av.Packet[av.stream.Stream]] = Backlog()
        self._changed = threading.Condition()
        self._last_arrival_s = time.monotonic()
        self._last_frame_s = time.monotonic()
        self._end_cause = ""
        self._finished = threading.Event()

    def frames(self, stopped: threading.Event) -> Iterator[Frame]:
        """Gives frames until `stopped` is set. Raises `InputError` when the stream ends or stalls."""
        threading.Thread(target=self._read, name="camera reader", daemon=True).start()
        try:
            while (packet := self._next_packet(stopped)) is not None:
                try:
                    frames = self._decode(packet)
                except av.FFmpegError, InputError:
                    self._on_bad_frame()
                    continue
                for frame in frames:
                    yield frame
                    self._last_frame_s = time.monotonic()
        finally:
            self._finished.set()

    def _decode(self, packet: av.Packet[av.stream.Stream]) -> list[Frame]:
        stream = self._decoder.stream
        if stream.codec_context.name == "mjpeg":  # as a file it is decoded at reduced size, and checked for damage
            return [Frame.from_file(bytes(packet))]
        return [self._decoder.frame(decoded) for decoded in stream.decode(packet)]

    def _next_packet(self, stopped: threading.Event) -> av.Packet[av.stream.Stream] | None:
        patience_s = SEGMENT_WAIT_S if self._is_segmented else SILENCE_S
        with self._changed:
            while not stopped.is_set():
                now_s = time.monotonic()
                if now_s - self._last_frame_s > KEYFRAME_WAIT_S:
                    raise InputError("bad_source", "data comes, but no frame of it can be decoded")
                packet = self._backlog.take(now_s)
                if packet is not None:
                    return packet
                if now_s - self._last_arrival_s > patience_s:
                    raise InputError("bad_source", f"no picture has come for {patience_s} s")
                if self._end_cause and self._backlog.next_due_s == math.inf:
                    raise InputError("bad_source", self._end_cause)
                self._changed.wait(min(STOP_CHECK_S, self._backlog.next_due_s - now_s))
        return None

    def _read(self) -> None:
        cause = "the stream ended"
        try:
            self._queue_packets()
        except av.FFmpegError as error:
            cause = f"the stream broke off ({error.strerror})"
        finally:
            with self._changed:
                self._end_cause = cause
                self._changed.notify()
            self._finished.wait()  # the decoder is part of the container
            self._container.close()

    def _queue_packets(self) -> None:
        video = self._decoder.stream
        for stream in self._container.streams:
            if stream is not video:  # or HLS would fetch every quality that it offers
                stream.discard = av.stream.Discard.all
        jitter_buffer = JitterBuffer()
        for packet in self._container.demux():
            if self._finished.is_set():
                return
            if packet.stream is not video or not packet.size:
                continue
            now_s = time.monotonic()
            due_s = now_s
            if self._is_segmented:
                due_s = jitter_buffer.due_s(float((packet.dts or packet.pts or 0) * packet.time_base), now_s)
            with self._changed:
                self._backlog.put(packet, due_s, packet.is_keyframe, now_s)
                self._last_arrival_s = now_s
                self._changed.notify()
