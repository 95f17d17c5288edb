import numpy as np
import pandas as pd
import pytest

from streamer.research.papers.xu2014 import SALIENT_SHARES, hit_rates, reproduce
from streamer.research.scoring import map_metrics


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_the_area_under_the_roc_curve_is_the_auc(levels):
    random = np.random.default_rng(0)
    saliency = np.sort(random.integers(0, levels, (30, 40))).astype(float)
    points = random.random((50, 2)) ** 0.5
    rates = hit_rates(saliency, points)
    assert (rates[0], rates[-1]) == pytest.approx((0, 1))
    assert np.trapezoid(rates, SALIENT_SHARES) == pytest.approx(map_metrics.auc(saliency, points), abs=0.002)


@pytest.mark.filterwarnings("ignore")  # so few pictures lack some rare attributes
def test_a_part_of_osie_shows_the_papers_main_findings(data_dir, tmp_path, capsys):
    source = data_dir / "osie"
    folder = tmp_path / "osie"
    folder.mkdir()
    for name in ("stimuli", "attributes", "fixations.csv"):
        (folder / name).symlink_to(source / name)
    stimuli = pd.read_csv(source / "stimuli.csv", dtype=str)
    part = pd.concat([stimuli[stimuli.split == "train"].head(100), stimuli[stimuli.split == "test"].head(20)])
    part.to_csv(folder / "stimuli.csv", index=False)

    reproduce(tmp_path, tmp_path / "figures")

    lines = capsys.readouterr().out.splitlines()
    first = next(k for k, line in enumerate(lines) if line.startswith("Figure 11"))
    pixel, with_objects, whole, _, people = (float(line.split()[-4]) for line in lines[first + 3 : first + 8])
    assert 0.5 < pixel < with_objects < whole < people
    assert pixel < with_objects - 0.1
    first = next(k for k, line in enumerate(lines) if line.startswith("Figure 9b"))
    pixel_layer, object_layer, semantic_layer = (float(line.split()[2]) for line in lines[first + 3 : first + 6])
    assert pixel_layer < object_layer < semantic_layer  # with the marked masks and the usual plain objects
    assert len(list((tmp_path / "figures").glob("figure-*.png"))) == 7
