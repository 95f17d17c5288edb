"""Opens video with FFmpeg, and turns its packets into frames."""

import av
from av.container import InputContainer

from streamer.errors import InputError
from streamer.frames.display_orientation import AS_STORED, Orientation
from streamer.frames.frame import Frame
from streamer.frames.limits import MAX_PIXELS, check_size
from streamer.frames.video_picture import VideoPicture

SILENCE_S = 5  # a connection that brings nothing for this long is taken to be dead
SEGMENT_WAIT_S = 30  # but HLS asks for nothing while it waits for the next segment


def open_video(location: str) -> InputContainer:
    """Opens a file's absolute path or an address. Raises `InputError`, without quoting the location."""
    try:
        if "://" in location:
            return av.open(location, "r", options=_network_options(location), timeout=SEGMENT_WAIT_S)
        return av.open(location, "r")
    except av.FFmpegError as error:
        # Not str(error), which quotes the location with its password.
        raise InputError("bad_source", f"cannot open it as a video ({error.strerror})") from None


def is_live(container: InputContainer) -> bool:
    """Whether what an address gives is a camera's stream, and not a recording."""
    return not container.duration or container.format.name == "rtsp"


def _network_options(address: str) -> dict[str, str]:
    silence_us = str(SILENCE_S * 1_000_000)
    options = {
        "rw_timeout": silence_us,
        # By default FFmpeg studies a stream for seconds before it gives the first frame.
        "analyzeduration": "500000",
        "fpsprobesize": "0",
        "live_start_index": "-2",  # HLS starts one segment before the newest
    }
    if address.startswith("rtsp"):
        # TCP first, since UDP loses packets and smears frames; UDP if the camera has nothing else.
        options |= {"rtsp_flags": "prefer_tcp", "timeout": silence_us, "allowed_media_types": "video"}
    return options


class Decoder:
    """Decodes a container's main video stream. Raises `InputError` if there is none."""

    def __init__(self, container: InputContainer, *, low_delay: bool) -> None:
        # FFmpeg would play a text file as terminal art, and a song's cover as a video.
        videos = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not videos or container.format.name == "tty":
            raise InputError("bad_source", "it holds no video")
        # An animated AVIF holds a still of itself too.
        self.stream = next((stream for stream in videos if stream.frames != 1), videos[0])
        # With a thread for each frame, the decoder holds several frames back.
        self.stream.codec_context.thread_type = "SLICE" if low_delay else "AUTO"
        self.stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        if self.stream.codec_context.name == "mjpeg":  # or it would give half a picture without a word
            self.stream.codec_context.options["err_detect"] = "explode"
        self._orientation: Orientation | None = None
        self._checked_colours: tuple[str, int] | None = None

    def frame(self, decoded: av.VideoFrame) -> Frame:
        """The frame as a player shows it. Raises `InputError` if it is too large, or its colours are unknown."""
        if self._orientation is None:
            matrix = decoded.side_data.get("DISPLAYMATRIX")
            self._orientation = AS_STORED if matrix is None else Orientation.from_display_matrix(bytes(matrix))
        picture = VideoPicture(decoded, self._orientation, float(self.stream.sample_aspect_ratio or 1))
        check_size(*picture.size)
        colours = (decoded.format.name, decoded.colorspace)
        if colours != self._checked_colours:  # a Frame must not fail later, on whichever thread reads it
            try:
                picture.bgr((16, 16))
            except av.FFmpegError:
                cause = "its colour space cannot be converted; encode it with BT.709 or BT.2020"
                raise InputError("bad_source", cause) from None
            self._checked_colours = colours
        return Frame(picture.size, picture)
