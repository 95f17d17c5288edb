import json
import signal
import subprocess
import sys

import pytest

from streamer.frames.sources import SCENE_CLIP
from tests.frames.cameras import free_port, mjpeg_camera
from tests.serving import jpeg, producer, receive, serving, watcher


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


def start(*arguments):
    command = [sys.executable, "-m", "streamer", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def fixations_of(*arguments):
    with start("send", *arguments) as process:
        printed, said = process.communicate()
    assert process.returncode == 0, said
    return [json.loads(line) for line in printed.splitlines()]


def last_words(process):
    with process:
        said = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in said
    return said.splitlines()[-1]


def test_a_clip_plays_live_under_its_name(server):
    with watcher(server, "clip") as onlooker:
        found = fixations_of(
            SCENE_CLIP, "--url", server.url, "--name", "clip", "--seconds", 1, "--category", "landscape"
        )
        gaze = receive(onlooker, "gaze")
    assert (gaze["category"], gaze["fixations"]) == ("landscape", found[:1])
    assert [each["index"] for each in found] == list(range(len(found)))


def test_a_picture_is_viewed_for_a_while_and_repeatably(server, tmp_path):
    picture = tmp_path / "disc.jpg"
    picture.write_bytes(jpeg())
    arguments = (picture, "--url", server.url, "--observers", 2, "--seed", 1, "--set", "clock=frames")
    found = fixations_of(*arguments)
    assert found == fixations_of(*arguments)
    assert len({(each["observer"], each["index"]) for each in found}) == len(found)
    assert {each["observer"] for each in found} == {0, 1} and 2000 < found[-1]["onset_ms"] <= 3000


def test_what_goes_wrong_is_told_in_one_line(server, tmp_path):
    broken = tmp_path / "broken.jpg"
    broken.write_bytes(jpeg()[:700])
    assert "JPEG" in last_words(start("send", broken, "--url", server.url))
    assert "no such file" in last_words(start("send", tmp_path / "absent.mp4", "--url", server.url))
    assert "observer" in last_words(start("send", "scene", "--url", server.url, "--set", "observer=2"))
    assert "NAME=VALUE" in last_words(start("serve", "--set", "observers"))
    assert "--port" in last_words(start("serve", "--port", server.port))


def test_ctrl_c_stops_it_quietly(server):
    with start("send", "scene", "--url", server.url) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]


def test_a_live_source_stops_when_its_stream_is_taken(server):
    process = start("send", "scene", "--url", f"{server.url}/v1/streams/mine")
    assert json.loads(process.stdout.readline())["index"] == 0
    with producer(server, "mine"):
        assert "another producer" in last_words(process)


def test_a_camera_is_waited_for_at_the_start_and_after_it_drops(server):
    port = free_port()
    with start("send", f"http://user:secret@127.0.0.1:{port}/video", "--url", server.url) as process:
        try:
            for _ in range(2):
                assert f"http://127.0.0.1:{port} is down" in next(line for line in process.stderr if "down" in line)
                with mjpeg_camera(lambda: [jpeg()] * 100, port):
                    assert any("is up" in line for line in process.stderr)
                    assert "onset_ms" in json.loads(process.stdout.readline())
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]


def test_a_camera_that_never_comes_up_is_a_failure(server):
    process = start("send", f"rtsp://127.0.0.1:{free_port()}/door", "--url", server.url, "--seconds", 0)
    assert "down" in last_words(process)


def test_a_slide_held_for_over_a_minute_is_viewed_throughout(server, tmp_path, require_program):
    words = "-v error -f lavfi -i testsrc=s=160x90:r=1/70:d=140 -bf 0"
    subprocess.run([require_program("ffmpeg"), *words.split(), tmp_path / "slides.mp4"], check=True)
    found = fixations_of(tmp_path / "slides.mp4", "--url", server.url, "--set", "clock=frames")
    assert [each["index"] for each in found] == list(range(len(found)))
    assert {int(each["onset_ms"] // 10_000) for each in found} == set(range(14))
