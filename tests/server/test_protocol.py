"""What a well-behaved producer and its watchers get."""

import json
from base64 import b64decode, b64encode

import cv2
import msgpack
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from streamer.simulator import Simulator
from tests.serving import PATIENCE_S, ask, get, jpeg, picture, producer, receive, reply, send, until, watcher


def map_of(gaze):
    found = gaze["saliency"]
    data = b64decode(found["data"], validate=True) if isinstance(found["data"], str) else found["data"]
    return np.frombuffer(data, "<f4").reshape(found["height"], found["width"])


def test_hello_tells_the_options_as_resolved(server):
    with producer(server, category=" WebPage", observers=2000, weights="text:3") as socket:
        options, limits = socket.hello["options"], socket.hello["limits"]
        assert (options["category"], options["weights"], options["clock"]) == ("webpage", {"text": 3}, "live")
        assert limits["gap_ms"] == Simulator(observers=2000).gap_limit_ms
        assert limits["message_bytes"] > 3840 * 2160 * 3 * 4 / 3
        assert {"auto", "landscape"} <= set(socket.hello["categories"])
        assert "uniform" in socket.hello["presets"] and "face" in socket.hello["attributes"]
    with producer(server) as other:
        assert other.hello["options"]["seed"] != options["seed"]


def test_the_server_gives_the_fixations_of_the_library_whatever_came_before(server):
    frames = [(1.7e12 + 40 * number, jpeg(at=(0.2 + number / 50, 0.4))) for number in range(25)]
    library = Simulator(observers=4, seed=7)
    expected = [library.see(image, t_ms, capture_ms=t_ms).fixations for t_ms, image in frames]
    expected.append(library.advance(1.7e12 + 3000).fixations)
    for _ in range(2):
        with producer(server, "again", clock="frames", observers=4, seed=7) as socket:
            for t_ms, image in frames:  # all at once: none may be skipped
                send(socket, type="frame", t_ms=t_ms, image=image)
            send(socket, type="advance", t_ms=1.7e12 + 3000, id=25)
            replies = [receive(socket) for _ in expected]
        assert [each["id"] for each in replies] == list(range(26))
        assert [each["fixations"] for each in replies] == expected


def test_json_says_what_msgpack_says(server):
    options = {"clock": "frames", "seed": 1, "maps": 1}
    with producer(server, **options) as binary, producer(server, format="json", **options) as text:
        expected = ask(binary, type="frame", t_ms=0, image=jpeg())
        text.send(json.dumps({"type": "frame", "t_ms": 0, "image": b64encode(jpeg()).decode()}))
        found = json.loads(text.recv(decode=None))
    assert np.array_equal(map_of(found), map_of(expected))
    assert map_of(found).sum() == pytest.approx(1, abs=1e-4)
    assert found | {"saliency": None} == expected | {"saliency": None}


def test_with_json_a_binary_message_is_a_bare_image(server):
    with producer(server, format="json") as socket:
        socket.send(jpeg(200, 100))
        gaze = reply(socket)
    assert (gaze["id"], gaze["width"], gaze["height"]) == (0, 200, 100)


def test_raw_pixels_give_the_map_of_their_file(server):
    maps = []
    for fields in (
        {"image": cv2.imencode(".png", picture())[1].tobytes()},
        {"image": picture().tobytes(), "encoding": "bgr8", "width": 320, "height": 180},
        {"image": picture()[..., ::-1].tobytes(), "encoding": "rgb8", "width": 320, "height": 180},
    ):
        with producer(server, maps=1, clock="frames") as socket:
            maps.append(map_of(ask(socket, type="frame", t_ms=0, **fields)))
    assert np.allclose(maps[0], maps[1]) and np.allclose(maps[0], maps[2])


@pytest.mark.parametrize("encoding", ["yuyv", "uyvy", "nv12"])
def test_a_cameras_own_pixels_are_taken_with_padded_rows(server, encoding):
    grey = cv2.cvtColor(picture(), cv2.COLOR_BGR2GRAY)
    neutral = np.full_like(grey, 128)
    planes = {"yuyv": np.dstack([grey, neutral]), "uyvy": np.dstack([neutral, grey])}
    rows = planes[encoding].reshape(180, -1) if encoding in planes else np.vstack([grey, neutral[:90]])
    maps = []
    for padded in (rows, np.pad(rows, [(0, 0), (0, 64)])):
        raw = {"image": padded.tobytes(), "encoding": encoding, "width": 320, "height": 180, "step": padded.shape[1]}
        with producer(server, maps=1) as socket:
            maps.append(map_of(ask(socket, type="frame", **raw)))
    assert np.array_equal(*maps)


def test_a_4k_raw_frame_is_taken(server):
    with producer(server) as socket:
        gaze = ask(socket, type="frame", image=bytes(3840 * 2160 * 3), encoding="bgr8", width=3840, height=2160)
    assert (gaze["type"], gaze["width"]) == ("gaze", 3840)


def test_live_eyes_keep_moving_on_one_frame(server):
    with producer(server) as socket:
        first = ask(socket, type="frame", id=41, t_ms=123456.5, image=jpeg())
        fixations = first["fixations"]
        while len(fixations) < 4:
            gaze = receive(socket)
            assert gaze["id"] is None
            assert all(fixation["onset_ms"] <= gaze["t_ms"] for fixation in gaze["fixations"])
            fixations += gaze["fixations"]
    assert first["t_ms"] == 0
    assert [each["index"] for each in fixations] == list(range(len(fixations)))
    assert {(each["frame_id"], each["capture_ms"]) for each in fixations} == {(41, 123456.5)}


def test_samples_join_with_no_gap(server):
    with producer(server, observers=2, sample_hz=500) as socket:
        send(socket, type="frame", image=jpeg())
        next_ms = 0
        while next_ms < 300:
            if samples := receive(socket).get("samples"):
                assert (samples["start_ms"], samples["step_ms"]) == (next_ms, 2)
                xy = np.frombuffer(samples["xy"], "<f4").reshape(2, samples["count"], 2)
                blinks = np.frombuffer(samples["kind"], "u1").reshape(2, -1) == 3
                assert np.array_equal(np.isnan(xy).any(axis=2), blinks)
                next_ms += 2 * samples["count"]


def test_samples_carry_the_pupil_and_on_request_the_left_eye(server):
    library = Simulator(seed=4, sample_hz=100, binocular=True)
    library.see(jpeg(), 0)
    expected = library.advance(3000)
    with producer(server, clock="frames", seed=4, sample_hz=100, binocular=1) as socket:
        ask(socket, type="frame", t_ms=0, image=jpeg())
        gaze = ask(socket, type="advance", t_ms=3000)
        ask(socket, type="options", binocular=False)
        assert "left_xy" not in ask(socket, type="advance", t_ms=3100)["samples"]
    assert gaze["width_deg"] == expected.width_deg
    for name in ("xy", "left_xy", "pupil_mm"):
        sent = np.frombuffer(gaze["samples"][name], "<f4")
        assert sent == pytest.approx(getattr(expected.samples, name).ravel(), rel=1e-4, nan_ok=True)


def test_a_lens_a_pose_and_objects_reach_the_simulator(server):
    cup = {"box": [240, 20, 300, 80], "label": "cup", "weight": 1000}
    with producer(server, clock="frames", fov_deg=60, observers=5, seed=0) as socket:
        first = ask(socket, type="frame", t_ms=0, image=jpeg(), objects=[cup], pose={"yaw_deg": 30})
        later = ask(socket, type="advance", t_ms=3000)
    assert np.allclose(first["head"], [[30, 0]] * 5)
    on_cup = [each for each in later["fixations"] if each["label"] == "cup"]
    assert on_cup and all(each["yaw_deg"] > 0 and each["pitch_deg"] > 0 for each in on_cup)


@pytest.mark.parametrize("clock", ["frames", "live"])
def test_an_order_is_answered_and_obeyed(server, clock):
    with producer(server, clock=clock, observers=2) as socket:
        assert ask(socket, type="look_at", id=1, x=40, y=150, hold_ms=5000)["code"] == "no_frame"
        ask(socket, type="frame", t_ms=0, image=jpeg())
        assert "one target" in ask(socket, type="look_at", id=2, hold_ms=5000)["message"]
        gaze = ordered = ask(socket, type="look_at", id=3, x=40, y=150, hold_ms=5000)
        while gaze["t_ms"] < ordered["t_ms"] + 150:
            gaze = ask(socket, type="frame", t_ms=150, image=jpeg())
    assert (ordered["type"], ordered["id"]) == ("gaze", 3)
    assert np.allclose(gaze["eyes"], [[40, 150]] * 2, atol=5)


def test_a_robot_is_told_unasked_when_its_frames_have_stopped(server):
    with producer(server, fov_deg=60, stale_ms=200) as socket:
        fresh = ask(socket, type="frame", image=jpeg())
        assert fresh["stale"] is False and np.linalg.norm(fresh["eye_rays"][0]) == pytest.approx(1)
        assert until(lambda: (gaze := receive(socket))["stale"] and gaze)["t_ms"] >= 200


def test_no_fixation_is_numbered_twice_as_observers_go_and_come(server):
    with producer(server, clock="frames", observers=3) as socket:
        replies = [ask(socket, type="frame", t_ms=0, image=jpeg())]
        for second, observers in enumerate((3, 1, 3, 2, 4), 1):
            ask(socket, type="options", observers=observers)
            replies.append(ask(socket, type="advance", t_ms=1000 * second))
    keys = [(gaze["epoch"], each["observer"], each["index"]) for gaze in replies for each in gaze["fixations"]]
    assert len(set(keys)) == len(keys) and {observer for _, observer, _ in keys} == {0, 1, 2, 3}


def test_options_change_in_their_turn_and_are_confirmed(server):
    with producer(server, clock="frames", seed=3) as socket:
        assert "saliency" not in ask(socket, type="frame", t_ms=0, image=jpeg())
        confirmed = ask(socket, type="options", id=9, observers=3, maps=True, seed=3)
        assert (confirmed["type"], confirmed["id"], confirmed["options"]["observers"]) == ("options", 9, 3)
        gaze = ask(socket, type="advance", t_ms=10)
        assert (len(gaze["eyes"]), gaze["epoch"], "saliency" in gaze) == (3, 0, True)
        assert "saliency" not in ask(socket, type="advance", t_ms=20)
        assert ask(socket, type="frame", t_ms=30, image=jpeg(), category=" Landscape ")["category"] == "landscape"
        assert ask(socket, type="frame", t_ms=40, image=jpeg())["category"] == "landscape"


def test_a_frame_after_a_long_gap_starts_a_new_epoch(server):
    with producer(server, clock="frames") as socket:
        ask(socket, type="frame", t_ms=0, image=jpeg())
        gaze = ask(socket, type="frame", t_ms=socket.hello["limits"]["gap_ms"] + 1, image=jpeg())
    assert (gaze["epoch"], gaze["fixations"][0]["index"]) == (1, 0)


def test_watchers_get_the_gaze_each_in_their_own_form(server):
    with watcher(server, "seen") as plain, watcher(server, "seen", format="json", maps=1) as rich:
        assert receive(plain) == {"type": "stream", "name": "seen", "running": False, "options": None}
        with producer(server, "seen", clock="frames", observers=2) as socket:
            ask(socket, type="frame", t_ms=0, image=b"cut")
            gaze = ask(socket, type="frame", t_ms=0, image=jpeg())
        assert receive(plain)["options"] == socket.hello["options"]
        assert receive(plain) == gaze
        assert receive(plain)["running"] is False
        with_map = receive(rich, "gaze")
    assert map_of(with_map).sum() == pytest.approx(1, abs=1e-4)
    assert with_map["fixations"] == gaze["fixations"]


def test_a_late_watcher_of_a_still_gets_its_map_and_picture(server):
    with producer(server, "still") as socket:
        ask(socket, type="frame", id=5, image=jpeg(1280, 720))
        for _ in range(2):
            with watcher(server, "still", maps=1, preview=1) as late:
                seen = {}
                while "preview" not in seen or "saliency" not in seen:
                    message = receive(late)
                    seen["saliency" if "saliency" in message else message["type"]] = message
            preview = seen["preview"]
            pixels = cv2.imdecode(np.frombuffer(preview["image"], np.uint8), cv2.IMREAD_COLOR)
            assert (preview["frame_id"], pixels.shape) == (5, (270, 480, 3))
            assert pixels[81, 360, 2] > 200


def test_the_last_frame_gets_its_picture_and_a_tall_page_stays_legible(server):
    with watcher(server, "tall", preview=1) as curious, producer(server, "tall", clock="frames") as socket:
        for image in (jpeg(), jpeg(), jpeg(600, 2400)):
            ask(socket, type="frame", t_ms=0, image=image)
        while (preview := receive(curious, "preview"))["frame_id"] != 2:
            pass
    assert (preview["width"], preview["height"]) == (240, 960)


def test_a_watcher_may_ask_for_a_heartbeat(server):
    with watcher(server, "quiet", heartbeat=1) as socket:
        assert [receive(socket)["type"] for _ in range(2)] == ["stream", "heartbeat"]


@pytest.mark.parametrize("format", ["msgpack", "json"])
def test_a_long_step_gets_one_whole_reply_in_the_new_frames_pixels(server, format):
    library = Simulator(observers=3, seed=2, sample_hz=50)
    library.see(jpeg(), 0, capture_ms=0)
    expected = library.see(jpeg(640, 360), 7000, capture_ms=7000)
    with (
        watcher(server, f"long-{format}", format=format) as onlooker,
        producer(server, f"long-{format}", clock="frames", observers=3, seed=2, sample_hz=50) as socket,
    ):
        ask(socket, type="frame", t_ms=0, image=jpeg())
        ask(socket, type="frame", t_ms=7000, image=jpeg(640, 360))
        _, gaze = receive(onlooker, "gaze"), receive(onlooker, "gaze")
    assert gaze["fixations"] == [pytest.approx(fixation) for fixation in expected.fixations]
    xy = gaze["samples"]["xy"] if format == "msgpack" else b64decode(gaze["samples"]["xy"])
    assert np.frombuffer(xy, "<f4").reshape(3, 350, 2) == pytest.approx(expected.samples.xy, rel=1e-4, nan_ok=True)


def test_a_message_may_come_in_fragments(server):
    data = msgpack.packb({"type": "frame", "image": jpeg(), "objects": None, "pose": None})
    with producer(server) as socket:
        socket.send([data[:100], data[100:]])
        assert reply(socket)["type"] == "gaze"


def test_only_those_who_ask_get_pictures(server):
    with watcher(server, "shy") as plain, watcher(server, "shy", preview=1) as curious:
        with producer(server, "shy", clock="frames") as socket:
            ask(socket, type="frame", t_ms=0, image=jpeg())
            assert ask(socket, type="advance", t_ms=1)["type"] == "gaze"
            receive(curious, "preview")
        assert [receive(plain)["type"] for _ in range(5)] == ["stream", "stream", "gaze", "gaze", "stream"]


def test_watchers_get_every_frame_of_a_producer_that_left_without_waiting(server):
    with watcher(server, "hasty") as onlooker:
        with producer(server, "hasty", clock="frames") as socket:
            socket.close_timeout = PATIENCE_S  # a goodbye that is cut short resets the link, with whatever is in it
            for number in range(8):
                send(socket, type="frame", t_ms=500 * number, image=jpeg(at=(number / 8, 0.5)))
        seen = [receive(onlooker) for _ in range(11)]
    assert [each.get("running", each.get("id")) for each in seen] == [False, True, *range(8), False]


def test_a_new_producer_replaces_the_old_and_watchers_see_the_reset(server):
    with watcher(server, "taken") as onlooker, producer(server, "taken", clock="frames") as old:
        ask(old, type="frame", t_ms=5000, image=jpeg())
        with producer(server, "taken", clock="frames") as new:
            with pytest.raises(ConnectionClosed) as closed:
                receive(old)
            ask(new, type="frame", t_ms=0, image=jpeg())
            seen = [receive(onlooker) for _ in range(6)]
    assert closed.value.rcvd.code == 4000
    assert [each.get("running", each.get("epoch")) for each in seen] == [False, True, 0, False, True, 1]


def test_running_streams_are_listed(server):
    def listed():
        return {each["name"]: each for each in json.loads(get(server, "/v1/streams")[1])["streams"]}

    with producer(server, "listed", observers=3) as socket, watcher(server, "listed"):
        ask(socket, type="frame", image=jpeg())
        found = listed()["listed"]
    assert (found["observers"], found["width"], found["watchers"]) == (3, 320, 1)
    until(lambda: "listed" not in listed())


def test_metrics_count_frames_and_errors_and_name_no_stream(server):
    def count(name):
        return (
            server.hub.metrics.registry.get_sample_value(name, {"code": "bad_image"} if "errors" in name else {}) or 0
        )

    names = ("gaze_frames_total", "gaze_errors_total", "gaze_delay_seconds_count")
    before = list(map(count, names))
    with producer(server, "private-name", clock="frames") as socket:
        for image in (jpeg(), b"cut", jpeg()):
            ask(socket, type="frame", t_ms=0, image=image)
        status, text = get(server, "/metrics")
    assert np.subtract(list(map(count, names)), before).tolist() == [2, 1, 3]
    assert status == 200 and 'gaze_stage_seconds_sum{stage="simulate"}' in text and "private-name" not in text
    assert get(server, "/healthz") == (200, "ok\n")
