import json

import numpy as np

from streamer.research import recordings
from streamer.research.fitting import xu_svm
from streamer.research.scoring import map_metrics
from streamer.saliency.network import VIDEO_AREA_PX, Network
from streamer.saliency.xu import SHIPPED, xu_channels


def test_the_svm_finds_the_channel_that_tells_whatever_its_scale(data_dir):
    random = np.random.default_rng(0)
    pictures = []
    stimuli = recordings.load(data_dir / "osie", "train")[:20]
    for one in stimuli:
        people = map_metrics.fixation_density(one, map_metrics.points_of(one, one.fixations))
        telling = people / people.max() + random.normal(0, 0.1, people.shape)
        pictures.append(np.array([random.random(people.shape), telling / 100]))
    fitted = xu_svm.fit(xu_svm.samples_at(xu_svm.sampled_places(stimuli), pictures))
    assert fitted.standard[1] > 10 * abs(fitted.standard[0])
    assert fitted.raw[1] > 1000 * abs(fitted.raw[0])


def test_the_shipped_weights_are_those_that_the_shipped_network_gives(data_dir, tmp_path):
    xu_svm.rebuild(data_dir, tmp_path)
    rebuilt, shipped = (json.loads(path.read_text())["weights"] for path in (tmp_path / SHIPPED.name, SHIPPED))
    assert list(rebuilt) == list(shipped)
    # Single weights differ between processors, since the channels of shape nearly repeat each other. Their sums do not.
    network = Network()
    for one in recordings.load(data_dir / "osie", "train")[:10]:
        bgr = xu_svm.small_picture(one)
        channels = xu_channels(bgr, network(bgr, VIDEO_AREA_PX), one.width_deg)
        maps = [np.tensordot(list(weights.values()), channels, 1).ravel() for weights in (rebuilt, shipped)]
        assert np.corrcoef(maps)[0, 1] > 0.995
