import numpy as np
import pytest

from streamer.categories import BUILT_IN
from streamer.saliency.centre import frame_centre_channels
from streamer.saliency.presets import Presets
from streamer.saliency.readout import SHIPPED, Channels, load_readouts


@pytest.fixture(scope="module")
def moments(needs_torch, data_dir):
    from streamer.research.training.readout_examples import drawn_moments

    return list(drawn_moments(data_dir, Presets(), clips=6))


def test_the_readout_learns_and_the_stored_one_gives_the_same_map(moments, tmp_path):
    import torch

    from streamer.research.training import fit_readout

    fitted = fit_readout.fit(moments, steps=40)
    categories = [one.category for one in moments]
    before, after = (
        fit_readout.scores(each, moments, categories)[0].mean() for each in (fit_readout.TrainedReadout(), fitted)
    )
    assert after < 0.7 * before

    fit_readout.write(fitted, tmp_path)
    stored = load_readouts(tmp_path / SHIPPED.name)
    for one in moments[::7]:
        centre = frame_centre_channels(one.activity.shape[:0:-1])
        served = stored[one.category](Channels(one.content.transpose(1, 2, 0), centre, one.activity, one.liveliness))
        inputs = BUILT_IN.index(one.category), np.float32(one.liveliness), one.content, one.activity
        trained = fitted(*(torch.tensor(each)[None] for each in inputs))[0].detach().numpy()
        assert served / served.mean() == pytest.approx(trained, rel=0.02, abs=1e-3)
