"""That the benchmarks run and count what they say. They are far too short here to mean anything."""

import subprocess
import sys

import numpy as np
import pytest

from streamer.bench import load, mqtt, suite, trips
from streamer.bench.footage import Footage, decoded
from streamer.bench.server_process import started
from streamer.errors import InputError
from streamer.frames.sources import SCENE_CLIP
from tests.outlets import Mosquitto


@pytest.fixture(scope="module")
def footage():
    return Footage(SCENE_CLIP, 3)


@pytest.fixture(scope="module")
def server():
    with started() as running:
        yield running


def test_footage_turns_round_at_its_ends(footage):
    assert [footage.frame(number)["image"] for number in range(6)] == [footage.jpegs[i] for i in (0, 1, 2, 1, 0, 1)]
    raw, png = footage.frame(1, (64, 36), "raw"), footage.frame(1, (64, 36), "png")
    assert np.array_equal(np.frombuffer(raw["image"], np.uint8).reshape(36, 64, 3), decoded(png["image"]))


@pytest.mark.parametrize("case", trips.CASES, ids=lambda case: case.name)
async def test_each_round_trip_is_really_made(server, footage, case):
    before = server.metrics()["gaze_frames_total"]
    async with trips.websocket_trips(server, case) as trip:
        row = await trips.measure(server, footage, 3, case, trip)
    assert server.metrics()["gaze_frames_total"] - before == 3
    assert 0 < row["simulate"] < row["decodes"]


async def test_load_counts_only_frames_that_got_gaze(server, footage):
    before = server.metrics()["gaze_frames_total"]
    row = await load.measure(server, footage, cameras=1, seconds=0.5)
    assert row["least fps"] * 0.5 <= server.metrics()["gaze_frames_total"] - before <= 15


async def test_a_trip_through_a_broker(footage, require_program, tmp_path):
    broker = Mosquitto(require_program, tmp_path)
    with pytest.raises(InputError, match="broker"):
        await mqtt.measure(broker.url, footage, 12)
    with broker.running():
        row = await mqtt.measure(broker.url, footage, 12)
    assert 0 < row["simulate"] < row["decodes"]


async def test_a_soak_reports_as_it_goes(footage):
    rows = [row async for row in suite.soak_rows(footage, minutes=0.04, streams=3)]
    assert len(rows) == 10 and rows[-1]["frames"] >= rows[0]["frames"] and rows[-1]["failures"] == 0


def test_the_command_prints_a_table():
    command = [sys.executable, "-m", "streamer", "bench", "--only", "library", "--seconds", "0.1"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip().splitlines()
    assert lines[1].startswith("one plain decode") and lines[3].split()[-1] == "decodes"
    assert len(lines) > 8 and all(float(line.split()[-1]) >= 0 for line in lines[4:])
