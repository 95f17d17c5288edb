"""Writes pictures as an MP4 that browsers play."""

from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from streamer.arrays import Pixels

TICKS_PER_MS = 90
BT709 = 1  # FFmpeg's number for these primaries and this transfer curve
LONGEST_SIDE = 3840  # browsers' decoders stop near here


def playable_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1, LONGEST_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


class Movie:
    """H.264 in 4:2:0 with the index in front. Frames keep their own times; all take the first one's size, made even."""

    def __init__(self, path: Path, *, preset: str = "veryfast", crf: int = 23) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"})
        self._stream = self._container.add_stream("libx264", rate=30, options={"preset": preset, "crf": str(crf)})
        self._converter = VideoReformatter()  # kept, because setting one up costs as much as using it
        self._last_tick = -1

    def add(self, image: Pixels, t_ms: float, size: tuple[int, int] | None = None) -> None:
        """`image` is BGR. With the first one, `size` may set another width and height for the video."""
        codec = self._stream.codec_context
        if self._last_tick < 0:
            codec.width, codec.height = (side + side % 2 for side in size or image.shape[1::-1])
            codec.pix_fmt = "yuv420p"
            codec.time_base = Fraction(1, 1000 * TICKS_PER_MS)
            codec.colorspace = codec.color_primaries = codec.color_trc = BT709
            codec.thread_type = "AUTO"
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(image, format="bgr24"),
            codec.width,
            codec.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        frame.time_base = codec.time_base
        self._last_tick = max(self._last_tick + 1, round(t_ms * TICKS_PER_MS))
        frame.pts = self._last_tick
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._last_tick >= 0:
                self._container.mux(self._stream.encode(None))
