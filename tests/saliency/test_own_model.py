import numpy as np
import onnx
import onnx.parser
import pytest

from streamer.errors import InputError
from streamer.options import Options
from streamer.saliency.model import Saliency
from streamer.saliency.presets import Presets
from tests.saliency.scenes import around

RED = "red = Gather <axis = 1> (picture, zero)"


def model_file(folder, shape, body):
    text = f"""<ir_version: 8, opset_import: ["": 17]>
    own (float[{shape}] picture) => (float[?, ?, ?] red) <int64 zero = {{0}}> {{ {body} }}"""
    path = folder / "own.onnx"
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.mark.parametrize("shape", ["1, 3, 48, 64", "1, 3, 600, 900", "n, 3, height, width"])
def test_a_users_model_gives_the_map(tmp_path, watch, shape):
    presets = Presets({"red": model_file(tmp_path, shape, RED)})
    picture = np.zeros((360, 640, 3), np.uint8)
    picture[80:120, 80:120] = (0, 0, 255)
    picture[200:240, 400:440] = (255, 0, 0)
    red, blank = watch([picture, 0 * picture], 1, saliency=Saliency(presets), options=Options(saliency="red"))
    assert "red" in presets.names
    assert around(red.density, 100, 100).sum() > 0.99
    assert np.ptp(blank.density) == 0


@pytest.mark.parametrize(
    ("shape", "body", "words"),
    [
        ("1, 48, 64, 3", RED, "does not run"),
        ("1, 3, 48, 64", "part = Gather <axis = 1> (picture, zero) red = Neg (part)", "no negatives"),
        ("1, 3, 48, 64", "red = Gather (picture, zero)", r"shape \(3, 48, 64\)"),
    ],
)
def test_a_model_that_breaks_the_contract_is_refused_as_it_loads(tmp_path, shape, body, words):
    with pytest.raises(InputError, match=words):
        Presets({"own": model_file(tmp_path, shape, body)})


def test_other_mistakes_are_named(tmp_path):
    path = model_file(tmp_path, "1, 3, 48, 64", RED)
    text = tmp_path / "notes.onnx"
    text.write_text("no model")
    with pytest.raises(InputError, match="no saliency model at"):
        Presets({"own": tmp_path / "missing.onnx"})
    with pytest.raises(InputError, match=r"notes\.onnx does not run"):
        Presets({"own": text})
    with pytest.raises(InputError, match="built in"):
        Presets({"default": path})
    with pytest.raises(InputError, match="CPUExecutionProvider"):
        Presets(providers=["AbacusExecutionProvider"])
