"""Frames from this computer's own cameras and screens."""

import os
import sys
import threading
import time
from collections.abc import Generator
from pathlib import Path

import cv2
import mss
import numpy as np

from streamer.errors import InputError
from streamer.frames.frame import Frame
from streamer.frames.pixels import ArrayPicture, converted
from streamer.frames.scaling import size_of

SCREEN_FPS = 30
WAYLAND_ADVICE = "Wayland hides the screen from programs; log in with X11, or share the screen from the demo page"


def camera_frames(device: int | str, stopped: threading.Event) -> Generator[Frame]:
    """From a camera's number or its path under /dev, until `stopped` is set. Raises `InputError` if it gives none."""
    failure = InputError("bad_source", "it gives no picture; is it plugged in, allowed and not in use?")
    # OpenCV would print a warning for each of its backends, at every attempt.
    path = Path(device if isinstance(device, str) else f"/dev/video{device}")
    if sys.platform == "linux" and not os.access(path, os.R_OK | os.W_OK):
        raise failure
    camera = cv2.VideoCapture(device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
    try:
        while not stopped.is_set():
            has_image, image = camera.read()
            if not has_image:
                raise failure
            pixels = np.asarray(image, np.uint8)
            yield Frame(size_of(pixels), ArrayPicture(pixels))
    finally:
        camera.release()


def screen_frames(number: int, stopped: threading.Event) -> Generator[Frame]:
    """From monitor `number`, counted from 1, or all of them for 0. Raises `InputError` if it cannot be captured."""
    on_wayland = "WAYLAND_DISPLAY" in os.environ or os.environ.get("XDG_SESSION_TYPE") == "wayland"
    try:
        with mss.MSS() as screens:
            if number >= len(screens.monitors):
                sizes = [f"{each['width']} x {each['height']}" for each in screens.monitors[1:]]
                choices = ", ".join(f"screen:{count} ({size})" for count, size in enumerate(sizes, 1))
                raise InputError("bad_source", f"no such monitor; choose from {choices}")
            monitor = screens.monitors[number]
            # Wayland's stand-in for X11 either refuses, or shows a black screen.
            if on_wayland and not np.asarray(screens.grab(monitor))[..., :3].any():
                raise InputError("bad_source", WAYLAND_ADVICE)
            while not stopped.is_set():
                due_s = time.monotonic() + 1 / SCREEN_FPS
                pixels = converted(np.asarray(screens.grab(monitor)), cv2.COLOR_BGRA2BGR)
                yield Frame(size_of(pixels), ArrayPicture(pixels))
                stopped.wait(due_s - time.monotonic())
    except mss.ScreenShotError as error:
        cause = WAYLAND_ADVICE if on_wayland else f"cannot capture it ({error}); is there a display?"
        raise InputError("bad_source", cause) from None
