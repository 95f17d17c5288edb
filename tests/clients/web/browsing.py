"""What the page's tests share: reading the stage's pixels, and a link that can be held up or cut."""

import json
import socket
import socketserver
import threading
from base64 import b64decode
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.serving import ask, get, jpeg, receive, until, watcher

AMBER = (86, 201, 251)
RED = (0, 0, 255)
GREY = (128, 128, 128)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
QUIET += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def decoded(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)


def shot(page):
    """The stage in BGR, without the words that lie over it."""
    url = page.locator("#stage").evaluate("canvas => canvas.toDataURL()")
    return decoded(b64decode(url.partition(",")[2]))[..., :3]


def box(image, colour, tolerance=35):
    """The top left corner and the size of all that has this colour, or None."""
    mask = cv2.inRange(image, np.subtract(colour, tolerance), np.add(colour, tolerance))
    left, top, width, height = cv2.boundingRect(mask)
    return (np.array([left, top]), np.array([width, height])) if width else None


def centre(image, colour):
    found = box(image, colour)
    return None if found is None else found[0] + found[1] / 2


def summary(server, name):
    return next((found for found in json.loads(get(server, "/v1/streams")[1])["streams"] if found["name"] == name), {})


def options_of(server, name):
    """A stream's options as the server has them, or {} while it is not running."""
    with watcher(server, name) as watching:
        return receive(watching, "stream")["options"] or {}


def await_options(server, name, **wanted):
    until(lambda: wanted.items() <= options_of(server, name).items())


def expect_status(page, word):
    expect(page.locator("#link")).to_have_text(word)


def expect_notice(page, text):
    expect(page.locator("#notice")).to_contain_text(text)


def open_live(page, server, query=""):
    page.goto(f"{server.http_url}/{query}")
    expect(page.locator("#polar .lit")).to_have_count(1)
    expect_status(page, "Live")


def open_paused(page, server, query=""):
    """A paused scene costs far less than a moving one."""
    open_live(page, server, query)
    page.keyboard.press("p")
    expect_status(page, "Paused")


def draw_gaze_to(robot, size, fractions, label="thing"):
    """Shows a grey frame whose one object is at these fractions, and gives the gaze once the eyes are on it."""
    thing = {"box": np.multiply(fractions, size * 2).tolist(), "weight": 1000, "label": label}
    ask(robot, type="frame", t_ms=0, image=jpeg(*size), objects=[thing])
    for t_ms in range(100, 60_000, 100):
        gaze = ask(robot, type="advance", t_ms=t_ms)
        if gaze["fixations"] and gaze["fixations"][-1]["label"] == label:
            return gaze
    raise AssertionError("the eyes never came")


def choose_file(page, name, mime_type, data):
    page.set_input_files("#chooser", {"name": name, "mimeType": mime_type, "buffer": data})


@contextmanager
def relayed(server):
    """A way to the server at `.http_url`. Bytes wait while `.flowing` is clear. After `.cut()`, the connections that
    were open lose all that is sent and never learn of it, as when a cable is pulled."""
    flowing = threading.Event()
    flowing.set()
    opened = []
    severed = set()

    def pump(source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and flowing.wait():
                if source not in severed:
                    sink.sendall(data)
            if source not in severed:
                sink.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", server.port)) as upstream:
                opened.extend([self.request, upstream])
                forwards = threading.Thread(target=pump, args=(self.request, upstream))
                forwards.start()
                pump(upstream, self.request)
                forwards.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as relay:
        threading.Thread(target=relay.serve_forever).start()
        try:
            http_url = f"http://127.0.0.1:{relay.server_address[1]}"
            yield SimpleNamespace(http_url=http_url, flowing=flowing, cut=lambda: severed.update(opened))
        finally:
            relay.shutdown()
            flowing.set()
            for each in opened:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
