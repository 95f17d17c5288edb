import itertools
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from streamer.errors import InputError
from streamer.export.movie import Movie
from streamer.frames.sources import SCENE_CLIP, open_source

UNEVEN_MS = [0, 40, 50, 300, 333, 1000]
THREE_SECONDS = ["-f", "lavfi", "-i", "testsrc2=s=160x90:r=10:d=3"]


def red_corner():
    image = np.zeros((96, 160, 3), np.uint8)
    image[:32, :32] = (0, 0, 255)
    return image


@pytest.fixture
def clip(tmp_path):
    path = tmp_path / "12:30 é.mp4"
    with closing(Movie(path)) as movie:
        for t_ms in UNEVEN_MS:
            movie.add(red_corner(), t_ms)
    return path


@pytest.fixture
def ffmpeg(require_program):
    return lambda *words: subprocess.run([require_program("ffmpeg"), "-v", "error", *map(str, words)], check=True)


def read(spec, count=None):
    with open_source(spec) as source:
        return source, list(itertools.islice(source, count))


def first_frame(path):
    with open_source(path) as source:
        return next(source.frames()).frame


@pytest.fixture
def photograph(tmp_path):
    cv2.imwrite(str(tmp_path / "photograph.png"), first_frame(SCENE_CLIP).bgr((320, 180)))
    return tmp_path / "photograph.png"


def test_a_title_in_another_encoding_is_passed_over(clip, ffmpeg, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", "-metadata", "title=cafe", tmp_path / "titled.mkv")
    (tmp_path / "titled.mkv").write_bytes((tmp_path / "titled.mkv").read_bytes().replace(b"cafe", b"caf\xe9"))
    assert len(read(tmp_path / "titled.mkv")[1]) == len(UNEVEN_MS)


def test_a_clip_keeps_its_own_times_and_colours(clip, monkeypatch):
    monkeypatch.chdir(clip.parent)
    source, shots = read(clip.name)
    assert (source.live, source.frame_count) == (False, 6)
    assert [shot.t_ms for shot in shots] == UNEVEN_MS
    assert np.abs(shots[0].image[8, 8] - np.array([0, 0, 255])).max() < 8


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_turned_or_mirrored_clip_is_as_ffmpeg_shows_it(clip, ffmpeg, tmp_path, turn, mirrored):
    with av.open(str(clip)) as plain, av.open(str(tmp_path / "turned.mp4"), "w") as turned:
        stream = turned.add_stream_from_template(plain.streams.video[0])
        stream.set_display_rotation(turn, hflip=mirrored)
        for packet in plain.demux():
            if packet.dts is not None:
                packet.stream = stream
                turned.mux(packet)
    ffmpeg("-i", tmp_path / "turned.mp4", "-frames:v", 1, tmp_path / "shown.png")
    shown = cv2.imread(str(tmp_path / "shown.png"))
    frame = first_frame(tmp_path / "turned.mp4")
    assert cv2.absdiff(frame.bgr(frame.size), shown).mean() < 2
    assert np.array_equal(frame.grey(frame.size) > 25, shown[..., 2] > 128)


@pytest.mark.parametrize(
    "settings",
    [
        "-pix_fmt yuv420p",
        "-pix_fmt yuvj420p",
        "-pix_fmt yuv422p10le",
        "-pix_fmt yuv444p -vf scale=out_color_matrix=bt709 -colorspace bt709",
        "-c:v png",
        "-c:v rawvideo -pix_fmt uyvy422",
    ],
)
def test_any_pixel_format_reads_as_the_picture_that_it_was_made_from(ffmpeg, tmp_path, photograph, settings):
    ffmpeg("-i", photograph, *settings.split(), "-crf", 5, tmp_path / "clip.mov")
    frame = first_frame(tmp_path / "clip.mov")
    twin = first_frame(photograph)
    assert cv2.absdiff(frame.bgr((80, 45)), twin.bgr((80, 45))).mean() < 3
    assert cv2.absdiff(frame.grey((80, 45)), twin.grey((80, 45))).mean() < 3


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_is_close_to_its_ordinary_twin(ffmpeg, tmp_path, photograph, transfer):
    to_hdr = f"zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv444p10le"
    tags = ["-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc"]
    ffmpeg("-i", photograph, "-vf", to_hdr, *tags, "-crf", 5, tmp_path / "hdr.mp4")
    frame = first_frame(tmp_path / "hdr.mp4")
    twin = first_frame(photograph)
    assert cv2.absdiff(frame.bgr(frame.size), twin.bgr(frame.size)).mean() < 4
    assert cv2.absdiff(frame.grey(frame.size), twin.grey(frame.size)).mean() < 4


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "flv", "ts", "wmv"])
@pytest.mark.parametrize("settings", ["", "-output_ts_offset 100", "-f lavfi -i sine=d=5"])
def test_a_clip_lasts_as_long_as_its_frames(ffmpeg, tmp_path, caplog, suffix, settings):
    ffmpeg(*THREE_SECONDS, *settings.split(), tmp_path / f"clip.{suffix}")
    source, shots = read(tmp_path / f"clip.{suffix}")
    assert [shot.t_ms for shot in shots] == pytest.approx(np.arange(30) * 100)
    assert (source.duration_ms, source.bad_frames, caplog.text) == (pytest.approx(3000), 0, "")


@pytest.mark.parametrize("name", ["a.mkv", "a.flv", "a.avi", "a.mov"])
@pytest.mark.parametrize("filler", [b"", b"\0"])
def test_a_cut_clip_is_refused(ffmpeg, tmp_path, name, filler):
    ffmpeg(*THREE_SECONDS, "-g", 1, "-movflags", "+faststart", tmp_path / name)
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 2 // 3] + filler * (len(data) // 3))
    with pytest.raises(InputError, match=f"{name}: it is cut short"):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["a.ts", "a.wmv"])
def test_a_cut_clip_that_states_no_length_is_read_with_a_warning(ffmpeg, tmp_path, caplog, name):
    ffmpeg(*THREE_SECONDS, "-g", 1, tmp_path / name)
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 2 // 3 | 1])
    source, shots = read(tmp_path / name)
    assert source.duration_ms == pytest.approx(shots[-1].t_ms + 100)
    assert f"{name}: it seems to be cut short" in caplog.text


@pytest.mark.parametrize("codec", ["mjpeg", "libx264"])
def test_a_damaged_frame_is_skipped_and_counted(ffmpeg, tmp_path, codec):
    path = tmp_path / "clip.mov"
    ffmpeg(*THREE_SECONDS, "-c:v", codec, "-g", 1, path)
    with av.open(str(path)) as whole:
        tenth = bytes(list(whole.demux())[10])
    path.write_bytes(path.read_bytes().replace(tenth, bytes(len(tenth))))
    source, shots = read(path)
    assert [shot.t_ms for shot in shots] == [100 * number for number in range(30) if number != 10]
    assert source.bad_frames == 1


def test_a_slide_may_be_held_for_long_but_not_for_days(tmp_path):
    for name, last_ms in (("slides.mp4", 90_000), ("broken.mp4", 4_000_000)):
        with closing(Movie(tmp_path / name)) as movie:
            for t_ms in (0, 1000, last_ms):
                movie.add(red_corner(), t_ms)
    assert [shot.t_ms for shot in read(tmp_path / "slides.mp4")[1]] == [0, 1000, 90_000]
    with pytest.raises(InputError, match="jump by over an hour"):
        read(tmp_path / "broken.mp4")


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif"])
def test_an_animation_is_a_clip(tmp_path, suffix):
    first, *others = (Image.new("RGB", (64, 48), (level,) * 3) for level in (0, 100, 200))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=others, duration=200)
    shots = read(tmp_path / f"a.{suffix}")[1]
    assert [(shot.t_ms, round(shot.image.mean() / 100)) for shot in shots] == [(0, 0), (200, 1), (400, 2)]


@pytest.mark.parametrize("name", ["photo.HEIC", "photo.jpg", "photo"])
def test_a_tiled_heic_is_read_whole_under_any_name(tmp_path, name):
    """The file has tiles of the grey levels 0 and 80 above 160 and 240, and a quarter turn clockwise."""
    shutil.copy(Path(__file__).with_name("four_tiles.heic"), tmp_path / name)
    frame = first_frame(tmp_path / name)
    assert frame.size == (96, 128)
    assert np.abs(frame.grey(frame.size)[32::64, 24::48] - np.array([[160.0, 0], [240, 80]])).max() < 6


def test_a_colour_space_that_cannot_be_converted_is_refused(clip, ffmpeg, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", "-bsf:v", "h264_metadata=matrix_coefficients=14", tmp_path / "ictcp.mp4")
    with pytest.raises(InputError, match="colour space"):
        first_frame(tmp_path / "ictcp.mp4")


def test_wide_pixels_become_square(clip, ffmpeg, tmp_path):
    ffmpeg("-i", clip, "-vf", "setsar=2", tmp_path / "wide.mp4")
    assert read(tmp_path / "wide.mp4")[1][0].image.shape == (96, 320, 3)


def test_time_runs_on_through_joined_recordings(ffmpeg, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc=d=1:r=10:s=64x48", "-pix_fmt", "yuv420p", tmp_path / "part.ts")
    (tmp_path / "joined.ts").write_bytes((tmp_path / "part.ts").read_bytes() * 2)
    assert [shot.t_ms for shot in read(tmp_path / "joined.ts")[1]] == pytest.approx(np.arange(20) * 100)


def test_a_name_that_is_too_long_is_told_as_such(tmp_path):
    with pytest.raises(InputError, match="too long"):
        read(tmp_path / f"{'a' * 1000}.mp4")


def test_a_name_with_a_null_character_is_no_file():
    with pytest.raises(InputError, match="no such file"):
        read("a\0b.mp4")


def test_a_picture_is_handed_on_as_its_bytes(tmp_path):
    cv2.imwrite(str(path := tmp_path / "a.JPG"), red_corner())
    assert read(path)[1] == [(0, path.read_bytes())]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "no such file"),
        ("empty.mp4", b"", "cannot open"),
        ("notes.txt", b"Some words.\n" * 500, "no video"),
        ("cut.mp4", SCENE_CLIP.read_bytes()[:150_000], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(tmp_path / name)


def test_the_scene_is_live_and_its_loop_has_no_seam():
    source, shots = read("scene", 3)
    assert source.live
    assert shots[0].image.shape == (720, 1280, 3)
    with open_source(SCENE_CLIP) as loop:
        small = [shot.image[::8, ::8].copy() for shot in loop]
    assert (cv2.absdiff(small[0], small[-1]) > 40).mean() < 0.002
    assert (cv2.absdiff(small[0], small[220]) > 40).mean() > 0.01
