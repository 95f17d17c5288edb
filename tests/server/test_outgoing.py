import json

import msgpack
import numpy as np
import pytest

from streamer.options import MAX_OBSERVERS
from streamer.server.streams.outgoing import FEW_OBSERVERS, Form, Message


@pytest.mark.parametrize("observers", [1, FEW_OBSERVERS, FEW_OBSERVERS + 1, MAX_OBSERVERS])
def test_eyes_unpack_to_the_same_lists_for_any_crowd(observers):
    eyes = np.random.default_rng(0).random((observers, 2)) * 1280
    message = Message({"type": "gaze", "eyes": eyes, "stale": False})
    expected = {"type": "gaze", "eyes": eyes.tolist(), "stale": False}
    assert msgpack.unpackb(message.packed(Form("msgpack"))) == expected
    assert json.loads(message.packed(Form("json"))) == expected
