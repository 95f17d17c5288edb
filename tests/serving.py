"""Real servers on free ports, and the smallest client, for any test.

with serving(limits={"streams": 2}) as server, producer(server, clock="frames") as socket:
    reply = ask(socket, type="frame", t_ms=0, image=jpeg())
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlencode
from uuid import uuid4

import cv2
import msgpack
import numpy as np
from websockets.sync.client import connect

from streamer.server.app import running
from streamer.server.settings import Settings
from streamer.server.streams.clock import Clock

PATIENCE_S = 60


class ManualClock(Clock):
    """Stands still until it is wound on. Wind it on the event loop's thread."""

    def __init__(self):
        self._now_s = 0.0
        self._timers = {}

    def now_s(self):
        return self._now_s

    def call_at(self, due_s, callback):
        key = object()
        self._timers[key] = (due_s, callback)
        return SimpleNamespace(cancel=lambda: self._timers.pop(key, None))

    def wind(self, seconds):
        self._now_s += seconds
        for key, (due_s, callback) in list(self._timers.items()):
            if due_s <= self._now_s and self._timers.pop(key, None):
                callback()


@contextmanager
def serving(**settings):
    """A `Server` (.url, .http_url, .port, .token, .hub) on a thread of this process."""
    started, stop = Future(), Future()

    async def run():
        try:
            async with running(Settings(**{"port": 0} | settings)) as server:
                started.set_result(server)
                await asyncio.wrap_future(stop)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(asyncio.run, run())
        try:
            yield started.result(PATIENCE_S)
        finally:
            stop.set_result(None)
            ended.result(PATIENCE_S)


@contextmanager
def serving_process(*arguments, **environment):
    """`gaze-streamer serve ARGUMENTS` as a process: .url, .http_url, .port, .process, and .printed so far."""
    command = [sys.executable, "-m", "streamer", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=os.environ | environment
    ) as process:
        try:
            printed = ""
            while not (found := re.search(r"ws(s?://\S+:(\d+))/v1", printed)):
                printed += (line := process.stdout.readline())
                assert line, f"the server did not start: {printed}"
            yield SimpleNamespace(
                url=f"ws{found[1]}", http_url=f"http{found[1]}", port=int(found[2]), process=process, printed=printed
            )
        finally:
            process.kill()


def open_socket(server, path, **keywords):
    return connect(server.url + path, max_size=None, compression=None, proxy=None, open_timeout=PATIENCE_S, **keywords)


@contextmanager
def _greeted(server, path, options):
    with open_socket(server, f"{path}?{urlencode(options)}", close_timeout=1) as socket:
        socket.hello = receive(socket)
        assert socket.hello["type"] == "hello", socket.hello
        yield socket


def producer(server, name=None, **options):
    """A socket whose first message is already in `.hello`."""
    return _greeted(server, f"/v1/streams/{name or uuid4().hex}", options)


def watcher(server, name, **options):
    return _greeted(server, f"/v1/streams/{name}/watch", options)


def send(socket, **message):
    socket.send(msgpack.packb(message))


def receive(socket, *types):
    """The next message, or the next of one of these types."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        data = socket.recv(timeout=deadline - time.monotonic())
        message = json.loads(data) if isinstance(data, str) else msgpack.unpackb(data)
        if not types or message["type"] in types:
            return message


def reply(socket):
    """The next message that was asked for."""
    while (message := receive(socket))["type"] == "gaze" and message["id"] is None:
        pass
    return message


def ask(socket, **message):
    send(socket, **({"id": -1} if message.get("type") == "advance" else {}) | message)
    return reply(socket)


def get(server, path, **headers):
    """The (status, body) of a plain HTTP request."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(server.http_url + path, headers=headers), timeout=PATIENCE_S) as found:
            return found.status, found.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def until(condition):
    """Waits for `condition()` to be true, and gives its value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


@contextmanager
def occupied(threads):
    """Keeps a pool of one thread busy, so that requests wait."""
    started = threading.Event()
    release = threading.Event()
    threads.submit(lambda: (started.set(), release.wait()))
    try:
        assert started.wait(PATIENCE_S)  # a turn that was queued earlier could still take a request
        yield
    finally:
        release.set()


def picture(width=320, height=180, at=(0.75, 0.3)):
    """A grey BGR picture with one red disc, at these fractions of its width and height."""
    pixels = np.full((height, width, 3), 128, np.uint8)
    return cv2.circle(pixels, (round(at[0] * width), round(at[1] * height)), max(1, height // 14), (0, 0, 255), -1)


def jpeg(*arguments, **keywords):
    return cv2.imencode(".jpg", picture(*arguments, **keywords))[1].tobytes()
