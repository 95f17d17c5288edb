import csv
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pygaze._eyetracker.opengaze import OpenGazeTracker

from streamer.server.opengaze.tcp import MAX_CLIENTS
from streamer.server.opengaze.wire import MAX_LINE_BYTES, element, parse
from tests.outlets import OpenGazeClient, free_port
from tests.serving import ask, jpeg, producer, serving, until


@contextmanager
def tracker(**opengaze):
    with serving(opengaze={"port": (port := free_port())} | opengaze) as server:
        yield server, port


@contextmanager
def showing(server, name=None, at=(0.75, 0.3), **options):
    """A live stream on which one object draws all the gaze."""
    x, y = 320 * at[0], 180 * at[1]
    with producer(server, name, **options) as stream:
        ask(stream, type="frame", image=jpeg(at=at), objects=[{"box": [x - 8, y - 8, x + 8, y + 8], "weight": 1000}])
        yield stream


@pytest.fixture(scope="module")
def port():
    with tracker() as (server, port), showing(server):
        yield port


def is_cut_off(client):
    with suppress(ConnectionResetError):
        return client.lines.read() == b""
    return True


def test_pygaze_calibrates_twice_and_records(port, tmp_path):
    pygaze = OpenGazeTracker(port=port, logfile=tmp_path / "gaze.tsv")
    try:
        assert pygaze.calibrate_delay(0.01) and pygaze.calibrate_timeout(0.02) and pygaze.calibrate_clear()
        assert pygaze.calibrate_addpoint(0.1, 0.9) and pygaze.calibrate_addpoint(0.5, 0.2)
        assert pygaze.get_calibration_points() == [(0.1, 0.9), (0.5, 0.2)]
        for _ in range(2):
            result = pygaze.calibrate()
            assert [(point["CALX"], point["LV"]) for point in result] == [(0.1, True), (0.5, True)]
            assert 0 < abs(result[0]["LX"] - 0.1) < 0.01
        assert pygaze.calibrate_result_summary()[1] == "2"
        assert float(pygaze.get_time_tick_frequency()) == 1e9
        until(lambda: "KEEP_ALIVE" in pygaze._acknowledgements)  # PyGaze has no public view of what it has received
        pygaze.start_recording()
        until(lambda: pygaze.sample() == pytest.approx((0.75, 0.3), abs=0.05) and pygaze.pupil_size())
        messages = ["trial 1", 'a<b & "c" é', "two\nlines", "end"]
        for message in messages:
            pygaze.log(message)
        pygaze.stop_recording()
    finally:
        pygaze.close()
    rows = list(csv.DictReader((tmp_path / "gaze.tsv").read_text().splitlines(), delimiter="\t"))
    assert [int(row["CNT"]) for row in rows] == list(range(1, len(rows) + 1))
    assert [row["USER"] for row in rows if row["USER"] != "0"] == [text.replace("\n", " ") for text in messages]
    assert all(value for row in rows for value in row.values())


@pytest.mark.parametrize("hz", [60, 150])
def test_records_are_evenly_spaced_and_mark_fixations_and_blinks(hz):
    with tracker(hz=hz) as (server, port), OpenGazeClient(port) as client, showing(server, blinks_per_min=60):
        assert client.ask('<GET ID="PRODUCT_ID" />').get("RATE") == str(hz)
        client.enable("TIME", "TIME_TICK", "POG_FIX", "POG_BEST", "BLINK", "DATA")
        records = [client.record()]
        while records[-1]["FPOGID"] < 4 or not records[-1]["BKDUR"]:
            records.append(client.record())
    assert "LPOGX" not in records[0]
    assert np.diff([record["TIME"] for record in records]) == pytest.approx(1 / hz, abs=2e-5)
    assert np.diff([record["TIME_TICK"] for record in records]) == pytest.approx(1e9 / hz, rel=1e-3)
    fixating = [record for record in records if record["FPOGV"]]
    assert all(record["FPOGS"] + record["FPOGD"] == pytest.approx(record["TIME"], abs=1e-4) for record in fixating)
    assert {(record["BPOGV"], record["FPOGV"]) for record in records if record["BKID"]} == {(0, 0)}
    assert any(record["BPOGV"] and not record["FPOGV"] for record in records), "no saccade"


def test_each_eye_has_its_own_place_and_the_pupil_moves(port):
    with OpenGazeClient(port) as client:
        client.enable("POG_LEFT", "POG_RIGHT", "POG_BEST", "PUPILMM", "EYE_LEFT", "DATA")
        records = []
        while len(records) < 30:
            record = client.record()
            records += [record] if record["BPOGV"] else []
    left, right, best, pupil_mm, pupil_m = (
        np.array([record[name] for record in records]) for name in ("LPOGX", "RPOGX", "BPOGX", "LPMM", "LPUPILD")
    )
    assert 0 < np.abs(left - right).mean() < 0.04
    assert best == pytest.approx((left + right) / 2, abs=2e-5)
    assert 1.5 < pupil_mm.min() < pupil_mm.max() < 8
    assert pupil_m == pytest.approx(pupil_mm / 1000, abs=1e-5)


def look_until(client, x):
    """Gives the times of the records read, the last of which is near `x`, or with None is not valid."""
    times = []

    def is_there():
        times.append((record := client.record())["TIME"])
        return record["BPOGV"] and abs(record["BPOGX"] - x) < 0.05 if x else not record["BPOGV"]

    until(is_there)
    return times


def test_it_follows_the_newest_stream_on_one_unbroken_clock():
    with tracker() as (server, port), OpenGazeClient(port) as client:
        client.enable("TIME", "POG_BEST", "DATA")
        times = look_until(client, None)
        with showing(server, at=(0.2, 0.5), blinks_per_min=0):
            times += look_until(client, 0.2)
            with showing(server, at=(0.8, 0.5), blinks_per_min=0):
                times += look_until(client, 0.8)
            times += look_until(client, 0.2)
        times += look_until(client, None)
    assert np.diff(times) == pytest.approx(1 / 60, abs=2e-5)


def test_it_follows_a_named_stream_and_no_other():
    with (
        tracker(stream="mine") as (server, port),
        OpenGazeClient(port) as client,
        showing(server, "mine", at=(0.2, 0.5)),
        showing(server, "other", at=(0.8, 0.5)),
    ):
        client.enable("TIME", "POG_BEST", "DATA")
        look_until(client, 0.2)


def test_a_stream_far_faster_than_real_time_floods_nobody():
    with tracker() as (server, port), OpenGazeClient(port) as client, producer(server, clock="frames") as stream:
        client.enable("TIME_TICK", "POG_BEST", "DATA")
        ask(stream, type="frame", t_ms=1.7e12, image=jpeg())
        for minute in range(1, 4):
            ask(stream, type="advance", t_ms=1.7e12 + 60_000 * minute)
        client.socket.sendall(b'<SET ID="ENABLE_SEND_DATA" STATE="0" />\r\n')
        while (line := client.read("REC", "ACK")).tag == "REC":
            assert int(line.get("TIME_TICK")) / 1e9 < time.perf_counter() + 1 / 60, "a record from the future"


@pytest.mark.parametrize(
    ("line", "tag", "fields"),
    [
        ('<SET ID="ENABLE_SEND_GSR" STATE="1" />', "ACK", {"ID": "ENABLE_SEND_GSR", "STATE": "1"}),
        ('<GET ID="TIME_TICK_FREQUENCY"  />', "ACK", {"FREQ": "1000000000"}),
        ('<SET ID="TTL_WRITE" CHANNEL="1" VALUE="0"/>', "ACK", {"CHANNEL": "1"}),
        ('\r\n<SET ID="SCREEN_SIZE" X="-800" WIDTH = "800.0" />', "ACK", {"X": "-800", "WIDTH": "800"}),
        ('<SET ID="USER_DATA" VALUE="a &amp; b" />', "ACK", {"VALUE": "a & b"}),
        ('<GET ID="NONSENSE" />', "NACK", {"ID": "NONSENSE"}),
        ('<SET ID="CALIBRATE_DELAY" VALUE="nan" />', "NACK", {"ID": "CALIBRATE_DELAY"}),
        ('<SET ID="CALIBRATE_ADDPOINT" X="0.5" />', "NACK", {"ID": "CALIBRATE_ADDPOINT"}),
        ('<SET ID="API_ID"', "NACK", {"ID": "UNREADABLE"}),
    ],
)
def test_each_line_gets_one_answer(port, line, tag, fields):
    with OpenGazeClient(port) as client:
        client.ask('<GET ID="API_ID" />')
        answer = client.ask(line)
        assert answer.tag == tag and answer.attrib.items() >= fields.items()
        assert client.ask('<GET ID="SERIAL_ID" />').get("ID") == "SERIAL_ID"


def test_a_web_pages_request_is_cut_off_before_its_body_is_obeyed(port):
    body = '\r\n<SET ID="ENABLE_SEND_DATA" STATE="1" />\r\n'
    with OpenGazeClient(port) as client:
        client.socket.sendall(f"POST / HTTP/1.1\r\nOrigin: http://page.example\r\n\r\n{body}".encode())
        assert is_cut_off(client)


@pytest.mark.parametrize("filling", [b"x", b"\n", b"x\n"])
def test_an_endless_line_is_cut_off(port, filling):
    with OpenGazeClient(port) as client:
        client.ask('<GET ID="API_ID" />')
        client.socket.sendall(filling * (MAX_LINE_BYTES + 1))
        assert is_cut_off(client)


def test_one_client_too_many_is_told_so_and_so_is_one_watcher_too_many():
    port = free_port()
    with serving(opengaze={"port": port, "stream": "a"}, limits={"watchers": 0}), ExitStack() as stack:
        for _ in range(MAX_CLIENTS):
            client = stack.enter_context(OpenGazeClient(port))
            assert client.ask('<SET ID="ENABLE_SEND_DATA" STATE="1" />').tag == "NACK"
        assert stack.enter_context(OpenGazeClient(port)).read("NACK").get("ID") == "TOO_MANY_CLIENTS"


def test_a_client_that_floods_and_never_reads_is_held_back_alone(port):
    with OpenGazeClient(port) as flooding, OpenGazeClient(port) as client:
        flooding.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        flooding.socket.settimeout(0.5)
        with pytest.raises(TimeoutError):
            flooding.socket.sendall(b'<GET ID="CALIBRATE_ADDPOINT" />\r\n' * 500_000)
        client.enable("POG_BEST", "DATA")
        until(lambda: client.record()["BPOGV"])


def test_it_keeps_to_loopback_whatever_the_websockets_address_is():
    with serving(host="127.0.0.2", opengaze={"port": (port := free_port())}):
        listening = [each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]


PIECES = ["<", "SET ", "GET ", "ID", "=", '"', " ", "/>", "&", "&#0;", "<!DOCTYPE", "\x00", "\ufffe", "é", "A", "1"]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@settings(max_examples=300)
@given(st.binary(max_size=100) | TEXT.map(str.encode) | TEXT.map(lambda text: f'<SET ID="A" B="{text}" />'.encode()))
@example(b'<SET ID="A" B="' + b'" ' * 2000 + b"x/>")
@example(b"<SET " + b" " * 4000 + b"x/>")
@example(b"<SET " + b'A="' * 1300 + b"/>")
def test_any_line_is_refused_or_can_be_echoed_as_xml(line):
    if command := parse(line):
        echo = element("ACK", {"ID": command.id} | command.fields)
        assert echo.count(b"\n") == 1 and len(echo) < 10 * len(line) + 20
        assert ElementTree.fromstring(echo).get("ID") == command.id


IDS = ["USER_DATA", "SCREEN_SIZE", "ENABLE_SEND_DATA", "ENABLE_SEND_", "API_ID", "X"]
IDS += [f"CALIBRATE_{what}" for what in ("START", "CLEAR", "ADDPOINT", "DELAY", "TIMEOUT", "RESULT_SUMMARY")]
FIELDS = st.dictionaries(
    st.sampled_from(["STATE", "VALUE", "X", "Y", "WIDTH", "DUR"]),
    st.sampled_from(["1", "0", "-1", "", "1e999", "nan", "9" * 500, "é<"]),
)


@given(st.lists(st.tuples(st.sampled_from(["GET", "SET"]), st.sampled_from(IDS), FIELDS), min_size=8, max_size=20))
def test_any_commands_in_any_order_are_each_answered(port, commands):
    with OpenGazeClient(port) as client:
        for verb, id, fields in commands:
            assert client.ask(element(verb, {"ID": id} | fields).decode().strip()).get("ID") == id
