import numpy as np
import pandas as pd
import pytest
from scipy.stats import wasserstein_distance_nd

from streamer.research.recordings import Stimulus
from streamer.research.scoring import map_metrics

STIMULUS = Stimulus("made", None, 800, 600, 20, "natural", "test", 3000, None, pd.DataFrame())


def hill(x, y, sigma):
    rows, columns = np.mgrid[:150, :200]
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2)) + 0.01


K = np.arange(40)
SALIENCY = hill(70, 60, 25)
DENSITY = hill(90, 70, 15) + 0.5 * hill(160, 30, 10)
BASELINE = hill(100, 75, 50)
POINTS = (np.c_[50 + K * 37 % 70, 30 + K * 23 % 70] + 0.5) / (200, 150)
ELSEWHERE = (np.c_[K * 53 % 200, K * 31 % 150] + 0.5) / (200, 150)


def test_the_measures_agree_with_pysaliency():
    """The figures are what pysaliency 0.2.22 gives for these same maps and points."""
    assert map_metrics.nss(SALIENCY, POINTS) == pytest.approx(1.690400958)
    assert map_metrics.auc(SALIENCY, POINTS) == pytest.approx(0.886086667)
    assert map_metrics.shuffled_auc(SALIENCY, POINTS, ELSEWHERE) == pytest.approx(0.8840625)
    assert map_metrics.information_gain(SALIENCY, POINTS, BASELINE) == pytest.approx(0.757968789)
    assert map_metrics.cc(SALIENCY, DENSITY) == pytest.approx(0.551090740)
    assert map_metrics.sim(SALIENCY, DENSITY) == pytest.approx(0.529580938)


def test_emd_agrees_with_scipy():
    cells_deg = 2.0 * np.argwhere(np.ones((15, 20)))
    masses = [plane.reshape(15, 10, 20, 10).sum(axis=(1, 3)).ravel() for plane in (SALIENCY, DENSITY)]
    expected = wasserstein_distance_nd(cells_deg, cells_deg, *masses)
    assert map_metrics.emd(STIMULUS, SALIENCY, DENSITY) == pytest.approx(expected, rel=1e-3)
    assert map_metrics.emd(STIMULUS, DENSITY, 3 * DENSITY) == 0


def test_a_flat_map_scores_as_chance():
    flat = map_metrics.on_grid(STIMULUS, np.full((56, 96), 1 / 5376, np.float32))
    assert (map_metrics.nss(flat, POINTS), map_metrics.auc(flat, POINTS), map_metrics.cc(flat, DENSITY)) == (0, 0.5, 0)


def test_a_fixation_is_blurred_by_one_degree():
    across = map_metrics.fixation_density(STIMULUS, np.array([[0.501, 0.5]])).sum(axis=0)
    assert np.sqrt(across @ (np.arange(200) - 100) ** 2) == pytest.approx(200 / STIMULUS.width_deg, rel=0.01)
