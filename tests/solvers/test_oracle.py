"""Every kernel, estimator and route against naive refits."""

import numpy as np
import oracle
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.kernel_ridge import KernelRidge

import krbench as kb

LINEARIZABLE = [*oracle.RADIAL, *oracle.INNER]
KERNELS = [*LINEARIZABLE, "ntk"]
ALL = ["noise_gain", "loo_mse", "gcv_mse", "dof"]


def check(table, data, kernel_at, extras=(), gamma=0.0):
    """Each of the `extras` must be a column."""
    x, y, x_test, y_test = data
    (centred,) = set(table["data.center"])
    for row in table.itertuples():
        k, shift, n = kernel_at(row.n), plain.shift(row) + gamma, row.n
        expected = oracle.scores(k, x[:n], y[:n], x_test, y_test, shift, centred)
        if "loo_mse" in extras:
            expected["loo_mse"] = oracle.leave_one_out(k, x[:n], y[:n], shift, centred)
        if n - expected["dof"] > 1e-3:
            expected["gcv_mse"] = expected["train_mse"] / (1 - expected["dof"] / n) ** 2
        elif "gcv_mse" in extras:  # 0/0, so take its limit
            free = np.eye(n) - centred / n
            inverse = np.linalg.inv(k(x[:n], x[:n]) + shift * np.eye(n)) @ free
            expected["gcv_mse"] = n * ((inverse @ y[:n]) ** 2).sum() / np.trace(inverse) ** 2
        for name in ["test_mse", "train_mse", *extras]:
            assert getattr(row, name) == approx(expected[name], rel=1e-8, abs=1e-14), (name, row)


def run(data, name="rbf", center=False, **settings):
    return plain.run(plain.arrays(*data, center=center), name, **settings)


def rows(n, d, **settings):
    """Centring leaves these inputs as they are, and moves the labels."""
    x, y, x_test, y_test = plain.rows(n, d, **settings)
    return x - x.mean(0), y + 3, x_test, y_test + 3


centring = pytest.mark.parametrize("center", [False, True])


def test_every_registered_kernel_has_an_oracle():
    assert set(KERNELS) == set(kb.kernels._REGISTRY) - {"gpytorch"}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("estimator", [kb.estimators.KRR(), kb.estimators.Interpolant()])
@centring
def test_exact_estimators(name, estimator, center):
    data = rows(41, 12, outputs=2)
    grid = {"n": [5, 20, 40], "ridge": [0, 0.01], "ridge_decay": [0, 1 / 3, 1]}
    table = run(data, name, center, estimator=estimator, extras=ALL, **grid)
    assert len(table) == (18 if estimator.name == "krr" else 3)
    assert table.lam.to_numpy() == approx(table.ridge * table.n**-table.ridge_decay, rel=1e-15)
    check(table, data, lambda n: oracle.kernel(name), ALL)


@pytest.mark.parametrize("name", LINEARIZABLE)
@pytest.mark.parametrize("gamma", ["auto", 0, 0.3])
@centring
def test_linearized(name, gamma, center):
    data = rows(40, 12)
    estimator = kb.estimators.Linearized(gamma=gamma)
    table = run(
        data, name, center, estimator=estimator, n=[6, 9, 25, 40], ridge=[0, 0.1], extras=ALL
    )
    k, (alpha, beta, own) = oracle.linearized(name, data[0])
    used = own if gamma == "auto" else gamma
    check(table, data, lambda n: k, ALL, used)
    assert list(table.loc[0, ["alpha", "beta", "gamma"]]) == approx([alpha, beta, used], rel=1e-10)
    exact = oracle.kernel(name)(data[0], data[0])
    gap = np.linalg.norm(exact - k(data[0], data[0]) - used * np.eye(40), 2)
    assert table.linearization_error[0] == approx(gap / np.linalg.norm(exact, 2), rel=1e-8)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_linearized_does_not_depend_on_the_units_of_x(unit):
    x, y, x_test, y_test = plain.rows(60, 20)

    def risk(c):
        data, estimator = (c * x, y, c * x_test, y_test), kb.estimators.Linearized()
        return plain.run(data, kb.kernels.RBF(4 * c), estimator=estimator, ridge=1e-3).test_mse[0]

    assert risk(unit) == approx(risk(1), rel=1e-10)


@pytest.mark.parametrize("name", ["rbf", "laplace", "poly", "ntk"])
@centring
def test_nystrom(name, center):
    data, k = rows(60, 8), oracle.kernel(name)
    estimator = kb.estimators.Nystrom(centers=15)
    table = run(
        data, name, center, estimator=estimator, n=[9, 15, 30, 60], ridge=[0, 1e-3], extras=ALL
    )
    reduced = oracle.nystrom(k, data[0][:15])
    check(table, data, lambda n: k if n <= 15 else reduced, ALL)
    assert set(table.route[table.n > 15]) == {"features"}


def test_nystrom_is_stable_at_small_ridges():
    """Against least squares on [K_nm; √shift·R], with K_mm = RᵀR of condition number 1e10."""
    x, y, x_test, y_test = data = plain.rows(3000, 2)
    k, centres = oracle.kernel("rbf"), x[:60]
    table = plain.run(data, estimator=kb.estimators.Nystrom(60), ridge=[0, 1e-14, 1e-9])
    root = np.linalg.cholesky(k(centres, centres)).T
    assert np.linalg.cond(root) > 1e4
    for row in table[table["rank"] >= 60].itertuples():
        stacked = np.vstack([k(x, centres), plain.shift(row) ** 0.5 * root])
        weights = np.linalg.lstsq(stacked, np.vstack([y, np.zeros((60, 1))]), rcond=0)[0]
        assert row.test_mse == approx(oracle.mse(k(x_test, centres) @ weights, y_test), rel=1e-7)
    assert (table["rank"] >= 60).any()


@centring
def test_random_features(center):
    data = rows(50, 6)
    estimator = kb.estimators.RandomFeatures(features=20)
    table = run(
        data, "rbf", center, estimator=estimator, n=[8, 15, 30, 50], ridge=[0, 1e-2], extras=ALL
    )

    def draws(purpose):
        key = (0, *f"fourier {purpose}".encode())
        return np.random.default_rng(np.random.SeedSequence(0, spawn_key=key))

    waves = draws("directions").standard_normal((20, 6)).T / np.sqrt(3)
    phases = draws("phases").uniform(0, 2 * np.pi, 20)
    check(
        table,
        data,
        lambda n: lambda a, b: np.cos(a @ waves + phases) @ np.cos(b @ waves + phases).T / 10,
        ALL,
    )


@pytest.mark.parametrize(
    ("route", "name", "settings"),
    [
        ("prefix", "rbf", {"n": [1, 191, 192, 193, 450], "ridge": 1e-2, "ridge_decay": 1}),
        ("prefix", "laplace", {"n": "lin:10:450:8", "extras": ["noise_gain", "dof", "gcv_mse"]}),
        ("prefix", "laplace", {"n": [20, 450], "extras": ["noise_gain"]}),
        ("prefix", "linear", {"n": [10, 20, 25], "ridge": 1, "ridge_decay": 1}),
        ("cholesky", "rbf", {"n": [200, 450], "ridge": [1e-3, 0.1], "extras": ["noise_gain"]}),
        ("band", "rbf", {"n": [130, 450], "ridge": "log:1e-4:1:3"}),
        ("anchor", "rbf", {"n": [130, 450], "ridge": [1e-3, 1.5e-3, 2e-3]}),
        ("path", "rbf", {"n": 300, "ridge": "log:1e-4:1:5", "extras": ["noise_gain", "dof"]}),
        ("features", "linear", {"n": [10, 31, 450], "ridge": [0, 1e-3], "extras": ["dof"]}),
    ],
)
@centring
def test_routes_across_panel_edges(route, name, settings, center, only_route):
    only_route(route)
    data = rows(450, 30, outputs=2, n_test=250)
    table = run(data, name, center, **settings)
    assert set(table.route) == {route}
    check(table, data, lambda n: oracle.kernel(name), settings.get("extras", ()))


@pytest.mark.parametrize("overlap", [0, 1 - 1e-2, 1 - 1e-5])
def test_many_rows_of_independent_or_nearly_equal_features(overlap):
    """Sums serve the first two. In the last they would lose ten digits, and must be refused."""
    x, y, x_test, y_test = plain.rows(4000, 5)
    x[:, 1] = overlap * x[:, 0] + (1 - overlap) * x[:, 1]
    for row in plain.run((x, y, x_test, y_test), "linear", n=[300, 4000]).itertuples():
        weights = np.linalg.lstsq(x[: row.n], y[: row.n])[0]
        assert row.test_mse == approx(oracle.mse(x_test @ weights, y_test), rel=1e-8)
        assert row.train_mse == approx(oracle.mse(x[: row.n] @ weights, y[: row.n]), rel=1e-8)


@centring
def test_streaming_in_small_blocks_changes_nothing(monkeypatch, center):
    for module in ("matrices", "routes.features"):
        monkeypatch.setattr(f"krbench._solvers.{module}.stream_rows", lambda columns: 7)
    monkeypatch.setattr("krbench._solvers.refits.batch_rows", lambda columns: 7)
    monkeypatch.setattr("krbench._solvers.routes.features.qr_rows", lambda columns: 11)
    monkeypatch.setattr("krbench._solvers.matrices.panel_width", lambda n: 8)
    monkeypatch.setattr("krbench._solvers.matrices._CACHE_ELEMENTS", 64)
    data = rows(45, 6)
    for name, ridge in [("laplace", [0, 0.1]), ("laplace", "log:1e-3:1:12"), ("linear", [0, 0.1])]:
        table = run(data, name, center, n=[4, 17, 45], ridge=ridge, extras=ALL)
        check(table, data, lambda n, name=name: oracle.kernel(name), ALL)


def test_krr_equals_scikit_learn():
    x, y, x_test, y_test = data = plain.rows(300, 10)
    table = plain.run(data, n=[50, 300], ridge=[1e-3, 1], ridge_decay=1)
    for row in table.itertuples():
        model = KernelRidge(alpha=row.ridge, kernel="rbf", gamma=0.1).fit(x[: row.n], y[: row.n])
        assert row.test_mse == approx(oracle.mse(model.predict(x_test), y_test), rel=1e-10)


def test_gcv_at_zero_ridge_is_the_limit_of_small_ridges():
    for name, n in [("laplace", 30), ("linear", 8)]:
        table = plain.run(plain.rows(n, 12), name, ridge=[0, 1e-11], extras=["gcv_mse"])
        assert table.gcv_mse[0] == approx(table.gcv_mse[1], rel=1e-7)


@given(
    name=st.sampled_from(["laplace", "matern", "linear"]),
    sizes=st.sets(st.integers(2, 40), min_size=1, max_size=5),
    ridges=st.sets(st.sampled_from([0, 1e-3, 0.02, 0.5, 7]), min_size=1),
    decay=st.sampled_from([0, 0.5, 1]),
    extras=st.sets(st.sampled_from(["noise_gain", "dof"])),
    seed=st.integers(0, 99),
    center=st.booleans(),
)
def test_any_grid(name, sizes, ridges, decay, extras, seed, center):
    data = rows(40, 50, seed=seed)
    table = run(data, name, center, n=sizes, ridge=ridges, ridge_decay=decay, extras=extras)
    assert len(table) == len(sizes) * len(ridges)
    check(table, data, lambda n: oracle.kernel(name), extras)
