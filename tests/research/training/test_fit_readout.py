import numpy as np
import pytest

from streamer.saliency.presets import Presets
from streamer.saliency.readout import graph_inputs, load_readouts


@pytest.fixture(scope="module")
def examples(needs_torch, data_dir):
    from streamer.research.training.readout_examples import drawn_examples

    return list(drawn_examples(data_dir, Presets(), clips=6))


def test_the_readout_learns_and_the_stored_one_gives_the_same_map(examples, tmp_path):
    import torch

    from streamer.research.training import fit_readout
    from streamer.research.training.export import export_readout
    from streamer.research.training.readout_model import ReadoutModel

    fitted = fit_readout.fit(examples, steps=40)
    categories = [one.category for one in examples]
    before, after = (
        fit_readout.scores(each, examples, categories).divergence.mean() for each in (ReadoutModel(), fitted)
    )
    assert after < 0.7 * before

    export_readout(fitted, examples[0].channels, tmp_path / "readout.onnx")
    stored = load_readouts(tmp_path / "readout.onnx")
    for one in examples[::7]:
        served = stored[one.category](one.channels)
        inputs = {name: torch.tensor(array) for name, array in graph_inputs(one.channels, one.category).items()}
        trained = fitted(**inputs)[0][0, 0].detach().numpy()
        assert served.sum() == pytest.approx(1, abs=1e-4)
        assert np.allclose(served * served.size, trained * trained.size, rtol=0.02, atol=1e-3)
