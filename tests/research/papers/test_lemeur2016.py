import numpy as np
import pandas as pd

from streamer.research.papers import lemeur2016


def test_peacocks_distance_is_the_largest_surplus_in_a_quadrant():
    one = np.array([[4, 0], [0, 4]])
    other = np.array([[1, 3], [3, 1]])
    assert lemeur2016.peacock_statistic(one, other) == 3 / 8
    assert lemeur2016.peacock_statistic(one, one) == 0


def test_a_few_pictures_show_the_papers_main_findings(data_dir, tmp_path, monkeypatch):
    for name in lemeur2016.SETS:
        (tmp_path / name).mkdir()
        for part in ("stimuli", "fixations.csv"):
            (tmp_path / name / part).symlink_to(data_dir / name / part)
        stimuli = pd.read_csv(data_dir / name / "stimuli.csv", dtype=str)
        stimuli[stimuli.split == "test"].head(4).to_csv(tmp_path / name / "stimuli.csv", index=False)
    tables = []
    monkeypatch.setattr(lemeur2016, "show", lambda title, table: tables.append(table))
    monkeypatch.setattr(lemeur2016, "KS_PERMUTATIONS", 50)
    monkeypatch.setattr(lemeur2016, "SHUFFLES", 3)

    lemeur2016.reproduce(tmp_path, tmp_path / "figures")

    differences, alone, _, with_saliency = tables
    assert differences.p["natural against webpage"] < 0.02 < differences.p["natural against natural"]
    natural = alone.xs("natural", level="biases").mean()
    assert natural["N = 3"] > max(natural["N = 1"], natural["N = 3, shuffled"]) + 0.05
    assert abs(with_saliency["osie", "cc"]["N = 3, natural"] - with_saliency["osie", "cc"]["N = 1"]) < 0.05
    assert len(list((tmp_path / "figures").glob("figure-*.png"))) == 8
