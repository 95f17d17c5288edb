"""The Python programs in the docs of 0.1.0 still run. Only the server's address and the LSL name are replaced."""

import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import tests.outlets  # noqa: F401 (keeps LSL on this machine)
from streamer.cli.main import app
from tests.serving import ask, jpeg, picture, producer, serving

STORED = Path(__file__).parent / "0.1.0"


class Enough(Exception):
    """Ends a program that would print for ever."""


def run(name, replaced=None, max_lines=None):
    """Runs a program, and gives the arguments of each of its `print` calls, and its variables."""
    source = (STORED / "programs" / name).read_text()
    for old, new in (replaced or {}).items():
        assert old in source
        source = source.replace(old, new)
    lines = []

    def keep_line(*values):
        lines.append(values)
        if len(lines) == max_lines:
            raise Enough

    variables = {"print": keep_line}
    with suppress(Enough):
        exec(compile(source, name, "exec"), variables)
    return lines, variables


def on_picture(x, y):
    return 0 <= x <= 640 and 0 <= y <= 480


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("photo.jpg", "photograph.jpg", "picture.jpg", "kitchen.jpg"):
        cv2.imwrite(name, picture(640, 480, at=(0.69, 0.71)))
    for name in ("dashboards.npz", "teacher.onnx"):
        shutil.copyfile(STORED / name, name)


def test_readme():
    [(fixations,)], _ = run("readme.py")
    assert {fixation["observer"] for fixation in fixations} == {0, 1, 2}


def test_library():
    lines, variables = run("library.py")
    assert len(lines) > 9
    assert all(on_picture(x, y) and duration_ms > 0 for _, x, y, duration_ms in lines)
    assert variables["density"].shape == variables["gaze"].saliency.shape
    assert variables["density"].sum() == pytest.approx(1, abs=1e-3)


def test_network():
    [(gaze_shape, attributes_shape)], _ = run("network.py")
    assert (gaze_shape[0], attributes_shape[-1]) == (2, 12)


def test_saliency():
    [(labels,)], _ = run("saliency.py")
    assert "cup" in labels


def test_asc_readers():
    CliRunner().invoke(app, ["simulate", "photo.jpg", "--seed", "1", "--out", "gaze.asc"], catch_exceptions=False)
    _, variables = run("simulate.py")
    assert variables["raw"].n_times > 1000
    assert len(variables["gaze"].events.frame) > 3


def test_blocking_client():
    with serving() as server:
        lines, _ = run("client_blocking.py", {"ws://127.0.0.1:8765": server.url})
    assert len(lines) > 9
    assert all(on_picture(x, y) and onset_ms <= 3000 for _, x, y, onset_ms in lines)


def test_async_client():
    with serving() as server:
        lines, _ = run("client_async.py", {"Producer(name": f"Producer({server.url!r}, name"}, max_lines=3)
    assert [on_picture(*eye) for _, eye in lines] == [True] * 3


def test_watcher():
    with serving() as server, producer(server, "camera") as camera:
        ask(camera, type="frame", image=jpeg(640, 480))
        lines, _ = run("client_watcher.py", {"ws://127.0.0.1:8765": server.url}, max_lines=3)
    assert [on_picture(*eye) for eye, _ in lines] == [True] * 3


def test_lsl():
    name = uuid4().hex
    with serving(lsl={"enabled": True, "name": name}) as server, producer(server) as camera:
        ask(camera, type="frame", image=jpeg(640, 480))
        lines, _ = run("lsl.py", {"gaze-streamer": name})
    times_s, x, y = np.transpose(lines)
    assert len(times_s) == 240
    assert on_picture(np.nanmedian(x), np.nanmedian(y))
