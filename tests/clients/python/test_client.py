import asyncio
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from websockets.asyncio.client import connect

import gaze_client
from gaze_client import GazeError, Producer, Watcher, blocking, link
from gaze_client.address import Address
from streamer.simulator import Simulator
from tests.serving import jpeg, picture, serving, until


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


def test_the_blocking_face_gives_what_the_library_gives(server):
    library = Simulator(
        observers=2, seed=5, weights={"face": 2}, intrinsics=(300, 300, 160, 90), sample_hz=100, binocular=True
    )
    options = {"weights": {"face": 2}, "intrinsics": np.array([300, 300, 160, 90]), "sample_hz": 100, "binocular": True}
    with blocking.Producer(server.url, clock="frames", observers=2, seed=5, maps=True, **options) as stream:
        first = stream.see(picture(), np.float32(0))
        later = stream.advance(2000)
        stream.change(observers=3)
        assert stream.options["observers"] == 3
    assert np.array_equal(first.saliency, library.see(picture(), 0, capture_ms=0).saliency)
    expected = library.advance(2000)
    assert (later.fixations, later.head) == (expected.fixations, expected.head.tolist())
    for name in ("xy", "left_xy", "pupil_mm"):
        assert np.array_equal(getattr(later.samples[0], name), getattr(expected.samples, name), equal_nan=True)
    assert np.array_equal(later.samples[0].kind, expected.samples.kind)


async def test_arrays_of_any_layout_are_the_same_picture(server):
    async def map_of(image, **notes):
        async with Producer(server.url, maps=True, clock="frames") as stream:
            return np.asarray((await stream.see(image, t_ms=0, **notes)).saliency)

    plain = await map_of(picture())
    assert np.array_equal(await map_of(picture()[..., ::-1], rgb=True), plain)
    assert np.array_equal(await map_of(np.asfortranarray(picture())), plain)
    assert np.array_equal(await map_of(np.dstack([picture(), picture()[..., 0]])), plain)
    assert (await map_of(picture()[..., 0])).shape == plain.shape
    assert np.array_equal(await map_of(np.frombuffer(jpeg(), np.uint8)), await map_of(jpeg()))


async def test_a_refusal_raises_and_the_stream_goes_on(server):
    async with Producer(server.url) as stream:
        for image, notes, cause in (
            (None, {}, "NoneType"),
            ("cat.jpg", {}, "not str"),
            (picture() / 255, {}, "uint8"),
            (b"cut", {}, "JPEG"),
            (jpeg(), {"category": "kitchen"}, "kitchen"),
            (jpeg(), {"objects": [{"box": np.ones(4)}]}, "right > left"),
            (jpeg(), {"objects": [[0] * 1000] * 60}, "values at most"),
            (jpeg(), {"pose": object()}, "cannot send"),
            (bytes(2**26), {}, "the server takes"),
        ):
            with pytest.raises(GazeError, match=cause):
                await stream.see(image, **notes)
        with pytest.raises(GazeError, match="observer"):
            await stream.change(observer=2)
        bad_id = await stream.send(b"cut")
        with pytest.raises(GazeError) as error:
            await anext(stream)
        assert (error.value.code, error.value.id) == ("bad_image", bad_id)
        assert (await stream.see(jpeg(), id=np.int64(99))).id == 99


async def test_see_on_a_live_stream_loses_no_fixation_between_frames(server):
    fixations = []
    samples = []
    async with Producer(server.url, sample_hz=100) as stream:
        while len(fixations) < 4:
            gaze = await stream.see(jpeg())
            fixations = fixations + gaze.fixations
            samples = samples + gaze.samples
            await asyncio.sleep(0.3)
    assert [each["index"] for each in fixations] == list(range(len(fixations)))
    assert [each.start_ms for each in samples[1:]] == [each.start_ms + 10 * each.kind.shape[1] for each in samples[:-1]]


async def test_two_frames_at_most_are_unanswered():
    with serving(threads=1) as server:
        release = threading.Event()
        server.hub.threads.batch.submit(release.wait)
        async with Producer(server.url, clock="frames") as stream:
            sends = [asyncio.create_task(stream.send(jpeg(), t_ms)) for t_ms in range(3)]
            done, _ = await asyncio.wait(sends, timeout=0.3)
            release.set()
            assert done <= set(sends[:2])
            await asyncio.gather(*sends)
            await stream.drain()
        assert [gaze.id async for gaze in stream] == [0, 1, 2]


async def test_gaze_that_nobody_reads_is_bounded_and_counted(server, monkeypatch):
    monkeypatch.setattr(link, "MAX_UNREAD", 3)
    async with Producer(server.url, clock="frames") as stream:
        for number in range(10):
            await stream.send(jpeg(), 1000 * number)
        await stream.drain()
    kept = [gaze async for gaze in stream]
    assert len(kept) == 3 and kept[0].missed == kept[0].fixations[0]["index"] > 0


def test_clients_come_back_with_their_options_after_a_restart():
    with ExitStack() as clients:
        with serving() as server:
            stream = clients.enter_context(blocking.Producer(server.url, "a", clock="frames"))
            watcher = clients.enter_context(blocking.Watcher(server.url, "a", preview=True))
            stream.change(observers=4)
            before = stream.see(jpeg(), 0, category="webpage")
            assert next(watcher).fixations == before.fixations
            assert until(lambda: watcher.preview).startswith(b"\xff\xd8")
        with serving(port=server.port) as server:
            until(lambda: server.hub.audience.count("a"))
            after = stream.see(jpeg(), 40)
            assert next(watcher).epoch == after.epoch == before.epoch + 1
            assert (after.category, len(after.eyes)) == ("webpage", 4)


async def test_a_frame_in_flight_is_sent_again_over_the_new_link(monkeypatch):
    sockets = []

    async def connect_and_note(*arguments, **keywords):
        sockets.append(await connect(*arguments, **keywords))
        return sockets[-1]

    monkeypatch.setattr(link, "connect", connect_and_note)
    with serving(threads=1) as server:
        release = threading.Event()
        server.hub.threads.live.submit(release.wait)
        async with Producer(server.url) as stream:
            seeing = asyncio.create_task(stream.see(jpeg()))
            await asyncio.sleep(0)
            sockets[0].transport.abort()
            release.set()
            assert (await seeing).id == 0


async def test_patience_runs_out():
    with ExitStack() as stack:
        server = stack.enter_context(serving())
        async with Watcher(server.url, "a", patience_s=0) as watcher:
            await asyncio.to_thread(stack.close)
            with pytest.raises(GazeError, match="gaze-streamer serve"):
                await anext(watcher)


async def test_a_replaced_producer_stays_away(server):
    async with Producer(server.url, "taken") as old, Producer(server.url, "taken") as new:
        for call in (anext(old), old.see(jpeg())):
            with pytest.raises(GazeError, match="another producer"):
                await call
        assert (await new.see(jpeg())).id == 0


def test_a_first_connection_fails_at_once_with_its_cause(monkeypatch):
    def cause(url, **keywords):
        with pytest.raises(GazeError) as error, blocking.Producer(url, **keywords):
            pass
        assert "wrong-token" not in str(error.value)
        return error.value.code

    with serving(token="right") as server:
        assert cause(server.url) == cause(f"{server.url}?token=wrong-token") == "unauthorized"
        assert cause(server.page_url, observer=2) == "bad_option"
        assert cause(server.url, token="right", name="no spaces") == "not_found"
        assert cause("mqtt://127.0.0.1") == cause("ws://127.0.0.1:port") == "bad_url"
        monkeypatch.setenv("GAZE_STREAMER_TOKEN", "right")
        with blocking.Producer(f"127.0.0.1:{server.port}") as stream:
            assert stream.see(jpeg()).id == 0
    assert cause(server.url) == "unreachable"
    with pytest.raises(GazeError, match="name of the stream"):
        Watcher(server.url)
    with pytest.raises(GazeError, match="`with` block"):
        stream.see(jpeg())


def test_a_streams_own_url_names_it_and_its_options():
    address = Address.parse("https://lab.example/gaze/v1/streams/cam?observers=3&token=t", None, None, str)
    assert address.token == "t"
    assert address.url("", {"seed": 1}) == "wss://lab.example/gaze/v1/streams/cam?observers=3&seed=1&format=msgpack"


def test_an_order_moves_the_eyes(server):
    with blocking.Producer(server.url, clock="frames") as stream:
        stream.see(jpeg(), 0)
        stream.look_at(hold_ms=1000, x=40, y=150)
        assert stream.advance(500).eyes[0] == pytest.approx([40, 150], abs=5)


def test_regions_are_asked_for_in_the_url(server):
    regions = [{"label": "all", "box": np.array([0, 0, 320, 180])}]
    for asked, labels in ((regions, ["all"]), ([], [])):
        with blocking.Producer(server.url, regions=asked) as stream:
            assert [region["label"] for region in stream.options["regions"]] == labels


def test_it_runs_on_msgpack_and_websockets_alone(server, tmp_path):
    for package in (gaze_client, sys.modules["msgpack"], sys.modules["websockets"]):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    program = f"""
from gaze_client.blocking import Producer
with Producer("{server.url}", maps=True) as stream:
    print(stream.see({jpeg()!r}).saliency.ndim)
"""
    found = subprocess.run([sys.executable, "-S", "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (found.stdout, found.stderr) == ("2\n", "")
