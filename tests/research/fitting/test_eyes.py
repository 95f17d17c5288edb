import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from streamer import InputError, Models, Simulator
from streamer.cli.main import app
from streamer.eyes.terms import Axis, Term
from streamer.research.fitting.logit import Choices, WeightTable
from streamer.research.fitting.viewing_biases import fit_biases, kernel_density
from tests.scenes import texture


def steps(amplitude_deg, direction_deg, count, cell=4):
    angle = np.radians(direction_deg)
    return pd.DataFrame(
        {"cell": [cell] * count, "dx_deg": amplitude_deg * np.cos(angle), "dy_deg": -amplitude_deg * np.sin(angle)}
    )


def test_the_kernel_wraps_around_in_direction():
    density = kernel_density(steps(5.1, 0, 500))
    assert np.unravel_index(density.argmax(), density.shape) == (20, 0)
    assert density[:, 355].sum() == pytest.approx(density[:, 5].sum())
    assert kernel_density(steps(5.1, 90, 500)).sum(axis=0).argmax() == 90


def test_a_cell_with_little_data_borrows_from_the_whole():
    biases, counts = fit_biases(pd.concat([steps(5, 0, 1000), steps(5, 180, 50, cell=0)]))
    leftward = biases[:, :, 90:270].sum(axis=(1, 2))
    assert list(counts) == [50, 0, 0, 0, 1000, 0, 0, 0, 0]
    assert leftward[[0, 1, 4]] == pytest.approx([0.25 + 0.75 * 50 / 1050, 50 / 1050, 0], abs=0.002)


def test_the_logit_recovers_the_weights_that_made_the_choices():
    random, truth = np.random.default_rng(0), np.array([-1.0, 0.0, 1.5])
    bins, values = random.integers(0, 3, (8000, 6)), random.normal(size=(8000, 6))
    chosen = (truth[bins] * values + random.gumbel(size=bins.shape)).argmax(axis=1)
    choices = Choices({"slope": WeightTable((Axis(3, "line"),), np.zeros(3), 0.1, 0.1)})
    choices.add({"slope": Term((bins,), values)}, np.zeros(bins.shape), chosen)
    assert choices.fit()["slope"] == pytest.approx(truth, abs=0.08)


def test_a_users_table_makes_a_category_that_behaves_like_it(tmp_path):
    """These viewers go down a column in slow, short steps, as no built-in category does."""
    random, rows = np.random.default_rng(0), []
    for page, person in np.ndindex(15, 8):
        x, y = 500, 400
        for _ in range(6):
            rows.append((page, person, x, y, random.lognormal(np.log(600), 0.2)))
            x, y = x + random.normal(0, 25), y + random.normal(60, 20)
    table = pd.DataFrame(rows, columns=["Seite", "Participant", "X", "Y", "Duration"])
    table.to_csv(tmp_path / "gaze.csv", sep=";", decimal=",", index=False)
    described = [str(tmp_path / "gaze.csv"), "--screen", "1000x800", "--width-deg", "30", "--column", "stimulus=Seite"]

    fitted = CliRunner().invoke(app, ["fit", *described, "--out", str(tmp_path / "lists.npz")], catch_exceptions=False)
    assert "* Fewer than 200" in fitted.output
    for eyes in ("default", "lemeur2016"):
        models = Models(categories={"lists": tmp_path / "lists.npz"})
        simulator = Simulator(
            models=models, category="lists", eyes=eyes, saliency="uniform", observers=200, width_deg=30, seed=0
        )
        simulator.change(inhibition_fixations=0)  # the paper's inhibition is no habit of theirs, and lengthens steps
        simulator.see(texture(1000, 800), 0)
        fixations = pd.DataFrame(simulator.advance(2200).fixations)
        moves = fixations.groupby("observer")[["x", "y"]].diff().dropna()
        assert np.mean(moves.y > moves.x.abs()) > 0.6  # a quarter, if all directions were alike
        assert np.hypot(moves.x, moves.y).median() == pytest.approx(65, rel=0.2)
        assert fixations.duration_ms.median() == pytest.approx(600, rel=0.12)

    (tmp_path / "config.toml").write_text(fitted.output[fitted.output.index("[categories]") :])
    divergence = {}
    for tag in ("lists", "natural"):
        arguments = ["evaluate", *described, "--config", str(tmp_path / "config.toml"), "--category", tag]
        divergence[tag] = float(
            CliRunner().invoke(app, arguments, catch_exceptions=False).output.split("eyes=default")[1].split()[0]
        )
    assert divergence["lists"] < 0.6 * divergence["natural"]


def test_too_little_data_is_refused_and_leaves_no_file(tmp_path):
    (tmp_path / "gaze.csv").write_text("x,y\n10,10\n50,50\n")
    arguments = [
        "fit",
        str(tmp_path / "gaze.csv"),
        "--screen",
        "99x99",
        "--width-deg",
        "9",
        "--out",
        str(tmp_path / "a"),
    ]
    with pytest.raises(InputError, match="found 1 saccades"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert [path.name for path in tmp_path.iterdir()] == ["gaze.csv"]
