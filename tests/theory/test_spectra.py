import io

import numpy as np
import pandas as pd
import pytest
from theory.closed_forms import matrices

import krbench as kb
from krbench._cli import main
from krbench._theory.spectra import fitted_decay

INDEX = np.arange(1.0, 41)
SMALL = {"n": 5, "ridge": 0.1, "n_test": 5, "trials": 1}


@pytest.fixture
def spectra_of(tmp_path):
    def run(experiments):
        kb.run(experiments, tmp_path)
        return kb.load(tmp_path, table="spectra")

    return run


def assert_describes(rows, matrix, exact):
    assert rows["index"].tolist() == list(range(1, len(matrix) + 1))
    np.testing.assert_allclose(rows["eigenvalue"], np.linalg.eigvalsh(matrix)[::-1], atol=1e-11)
    for column, order in (("spectral_distance", 2), ("frobenius_distance", "fro")):
        np.testing.assert_allclose(rows[column], np.linalg.norm(matrix - exact, order), atol=1e-11)


@pytest.mark.parametrize("kernel", [kb.kernels.RBF(), kb.kernels.Polynomial()])
def test_eigenvalues_and_distances_are_those_of_the_formulas(kernel, pool, on_pool, spectra_of):
    table = spectra_of(on_pool(kernel=kernel, spectrum=30))
    expected = matrices(kernel.name, pool, pool[:30])
    assert set(table["matrix"]) == set(expected)
    assert set(table["n"]) == {30}
    for name, rows in table.groupby("matrix"):
        assert_describes(rows, expected[name], expected["K"])


def test_the_stand_in_holds_the_estimators_gamma(pool, on_pool, spectra_of):
    estimator = kb.estimators.Linearized(gamma=0.25)
    table = spectra_of(on_pool(kernel=kb.kernels.Polynomial(), estimator=estimator, spectrum=30))
    expected = matrices("poly", pool, pool[:30])
    rows = table[table["matrix"] == "stand_in"]
    assert_describes(rows, expected["X_tilde"] + 0.25 * np.eye(30), expected["K"])


def test_the_stand_in_of_nystrom_is_its_low_rank_matrix(pool, on_pool, spectra_of):
    table = spectra_of(on_pool(estimator=kb.estimators.Nystrom(centers=8), spectrum=30))
    exact = matrices("rbf", pool, pool[:30])["K"]
    low_rank = exact[:, :8] @ np.linalg.solve(exact[:8, :8], exact[:8])
    assert_describes(table[table["matrix"] == "stand_in"], low_rank, exact)


def test_random_features_have_their_rank_and_approach_the_kernel(on_pool, spectra_of):
    estimators = [kb.estimators.RandomFeatures(count) for count in (6, 20_000)]
    table = spectra_of([on_pool(estimator=each, spectrum=30) for each in estimators])
    few, many = (
        rows for _, rows in table.query("matrix == 'stand_in'").groupby("estimator.features")
    )
    assert (few["eigenvalue"] > 1e-10).sum() == 6
    assert many["frobenius_distance"].max() / 30 < 2 / np.sqrt(20_000)


def test_a_kernel_without_a_linearization_stores_k_alone(on_pool, spectra_of):
    assert set(spectra_of(on_pool(kernel=kb.kernels.NTK(), spectrum=9))["matrix"]) == {"K"}


@pytest.mark.parametrize(
    ("values", "law", "rate"),
    [
        (7 / INDEX, "harmonic", 0.5),
        (7 * INDEX**-3, "polynomial", 1.5),
        (INDEX**-0.5, "polynomial", 0.25),
        (7 * np.exp(-0.3 * INDEX), "exponential", 0.3),
    ],
)
def test_an_exact_law_is_recovered(values, law, rate):
    assert fitted_decay(values) == pytest.approx({"decay": law, "decay_rate": rate, "decay_r2": 1})


def test_a_cliff_fits_badly_and_a_flat_or_short_spectrum_not_at_all():
    assert fitted_decay(np.where(INDEX < 20, 1, 1e-6))["decay_r2"] < 0.8
    assert fitted_decay(np.ones(40))["decay"] is None
    assert fitted_decay(1 / INDEX[:3])["decay"] is None


@pytest.mark.parametrize(
    ("decay", "rate"), [("harmonic", 0.5), ("polynomial", 1), ("exponential", 1)]
)
def test_the_fit_finds_the_datas_decay_past_the_means_eigenvalue(decay, rate, spectra_of):
    data = kb.data.Synthetic(d=150, decay=decay)
    table = spectra_of(kb.Experiment(data=data, spectrum=200, **SMALL))
    fits = table.drop_duplicates("matrix").set_index("matrix").loc[["X_tilde", "linear"]]
    assert fits["decay_first"].tolist() == [2, 1]
    assert fits["decay"].tolist() == [decay, decay]
    np.testing.assert_allclose(fits["decay_rate"], rate, rtol=0.1)


def test_a_spectrum_beyond_memory_is_refused_by_name(monkeypatch):
    monkeypatch.setattr("krbench._base.device.available_bytes", lambda: 10**9)
    with pytest.raises(kb.KrbenchError, match=r"spectrum=30000: this needs .* of memory"):
        kb.run(kb.Experiment(spectrum=30_000, **SMALL))


def test_the_figure_draws_medians_without_the_mean_or_rounding_errors(spectra_of):
    data = kb.data.Synthetic(d=6)
    kernels = [kb.kernels.RBF(), kb.kernels.NTK()]
    settings = SMALL | {"trials": 3, "spectrum": 20}
    table = spectra_of([kb.Experiment(data=data, kernel=each, **settings) for each in kernels])
    for given in (table, pd.read_csv(io.StringIO(table.to_csv(index=False)))):
        ntk, rbf = kb.plot(given).axes
        assert [len(axes.lines) for axes in (ntk, rbf)] == [1, 4]
        exact = table.query("kernel == 'rbf' and matrix == 'K'").groupby("index")["eigenvalue"]
        np.testing.assert_allclose(rbf.lines[0].get_ydata(), exact.median()[1:])
        assert list(rbf.lines[3].get_xdata()) == [1, 2, 3, 4, 5, 6]
    with pytest.raises(kb.KrbenchError, match="do not apply"):
        kb.plot(table, y="bias")
    with pytest.raises(kb.KrbenchError, match="all their columns"):
        kb.plot(table[["eigenvalue"]])


def test_a_command_writes_the_table_and_the_figure(tmp_path):
    assert main(["data.d=3", "n=5", "n_test=5", "trials=1", "spectrum=2", f"out={tmp_path}"]) == 0
    assert len(pd.read_csv(tmp_path / "spectra.csv")) == 4 * 2
    assert (tmp_path / "spectra.png").read_bytes().startswith(b"\x89PNG")
