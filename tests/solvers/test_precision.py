"""The `imprecise` column and the extras, against arithmetic of 120 digits."""

from decimal import Decimal, localcontext

import numpy as np
import oracle
import plain
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx

import krbench as kb
from krbench.estimators import KRR, GradientFlow, Nystrom, Truncated

KERNELS = {
    "rbf": kb.kernels.RBF,
    "laplace": kb.kernels.Laplace,
    "poly": lambda _: kb.kernels.Polynomial(5),
    "linear": lambda _: kb.kernels.Linear(),
}


def exact(array):
    return np.vectorize(Decimal, otypes=[object])(np.asarray(array, float))


def exact_kernel(name, lengthscale, a, b):
    if name in ("poly", "linear"):
        t = a @ b.T / a.shape[1]
        return t if name == "linear" else (1 + t) ** 5
    t = ((a[:, None] - b) ** 2).sum(2) / Decimal(lengthscale) ** 2
    return np.exp(-t / 2 if name == "rbf" else -np.sqrt(t))


def inverse(matrix):
    n = len(matrix)
    both = np.hstack([matrix, exact(np.eye(n))])
    for i in range(n):
        row = both[i] / both[i, i]
        both -= np.outer(both[:, i], row)
        both[i] = row
    return both[:, n:]


def exact_scores(name, lengthscale, data, shift, centers=None):
    """No eigenvalue is dropped. A shift of 1e-50 stands for the limit at 0."""
    with localcontext(prec=120):
        x, y, x_test, y_test = map(exact, data)
        n, shift = len(x), Decimal(shift) or Decimal("1e-50")
        matrix = exact_kernel(name, lengthscale, np.vstack([x, x_test]), x)
        if centers and centers < n:
            middle = inverse(matrix[:centers, :centers] + exact(1e-80 * np.eye(centers)))
            matrix = matrix[:, :centers] @ middle @ matrix[:n, :centers].T
        g = inverse(matrix[:n] + shift * exact(np.eye(n)))
        smoother = matrix[n:] @ g
        scores = {
            "test_mse": ((smoother @ y - y_test) ** 2).mean(),
            "noise_gain": (smoother**2).sum() / len(x_test),
            "loo_mse": ((g @ y / g.diagonal()[:, None]) ** 2).mean(),
            "gcv_mse": ((g @ y) ** 2).mean() / g.diagonal().mean() ** 2,
            "dof": n - shift * g.trace(),
        }
    return {key: float(value) for key, value in scores.items()}


def hard_case(seed):
    """Smooth kernels, tiny shifts, repeated rows and features of unlike sizes."""
    rng = np.random.default_rng(seed)
    n, d, name = rng.integers(4, 25), rng.choice([1, 2, 5, 30]), rng.choice(list(KERNELS))
    x, y, x_test, y_test = plain.rows(n, d, seed=seed, n_test=8)
    if rng.random() < 0.3:
        x = x[rng.integers(0, n // 2, n)]
    units = 10 ** rng.uniform(-6, 0, d) if name == "linear" else 1
    ridges = [0, *10 ** rng.uniform(-15, -6, 2)]
    centers = int(rng.integers(2, n)) if rng.random() < 0.25 else None
    return name, 10 ** rng.uniform(0, 2), (x * units, y, x_test * units, y_test), ridges, centers


def check_digits(seed):
    name, lengthscale, data, ridges, centers = hard_case(seed)
    estimator = Nystrom(centers) if centers else KRR()
    extras = ["noise_gain", "loo_mse", "gcv_mse", "dof"] if seed % 2 else []
    grid = {"n": [len(data[0]) - 1, len(data[0])], "ridge": ridges, "ridge_decay": 1}
    table = plain.run(data, KERNELS[name](lengthscale), estimator=estimator, extras=extras, **grid)
    for row in table[~table.imprecise.astype(bool)].itertuples():
        rows = (data[0][: row.n], data[1][: row.n], *data[2:])
        expected = exact_scores(name, lengthscale, rows, row.ridge, centers)
        for column in ["test_mse", *extras]:
            if not (column == "loo_mse" and np.isnan(row.loo_mse) and row.status != "ok"):
                assert getattr(row, column) == approx(expected[column], rel=1e-4), (column, row)
    return table


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6))
@example(seed=364)  # the rank rule cuts between eigenvalues that lie far apart
@example(seed=548)  # the same, among Nyström's centres
def test_a_row_that_is_not_flagged_has_four_digits(seed):
    check_digits(seed)


@given(
    name=st.sampled_from([*oracle.RADIAL, *oracle.INNER, "ntk"]),
    estimator=st.sampled_from([KRR(), Nystrom(40), GradientFlow(), Truncated()]),
    extras=st.sets(st.sampled_from(["noise_gain", "dof"])),
    seed=st.integers(0, 99),
)
def test_ordinary_rows_are_not_flagged(name, estimator, extras, seed):
    x, *_ = data = plain.rows(120, 15, seed=seed)
    x[100] = x[0]
    grid = {"n": [5, 15, 60, 120], "ridge": [0, 1e-7, 1e-3]}
    assert not plain.run(data, name, estimator=estimator, extras=extras, **grid).imprecise.any()


@pytest.mark.parametrize("others", [[], ["log:1e-3:1:30"]])
def test_repeated_rows_under_a_tiny_ridge(others):
    data = [0, 0, 1, 1, 2, 2], [1, -1, 2, 0, 0, 3], [0.5, 1.5], [0.5, 1.25]
    table = plain.run(data, ridge=[1e-15, 1e-14, 1e-8, *others])
    assert list(table.imprecise[:3]) == [True, True, False]
    assert table.test_mse[2] == approx(0.0234031, rel=1e-5)


def test_a_tiny_ridge_is_harmless_on_a_well_conditioned_matrix():
    table = plain.run(plain.rows(400, 20), ridge=[1e-15, 1e-13, "log:1e-3:1:30"])
    assert not table.imprecise.any()


def test_only_the_sizes_that_hold_a_near_duplicate_are_flagged():
    x, *_ = data = plain.rows(60, 10)
    x[40] = x[0] + 3e-6
    table = plain.run(data, n=[20, 40, 41, 60])
    assert set(table.route) == {"prefix"}
    assert list(table.imprecise) == [False, False, True, True]


@pytest.mark.parametrize("name", ["rbf", "linear"])
@pytest.mark.parametrize("ridge", [1e3, 1e12, 1e18])
def test_the_extras_do_not_cancel_under_a_huge_ridge(name, ridge):
    data, extras = plain.rows(20, 25), ["loo_mse", "gcv_mse", "dof"]
    row = plain.run(data, KERNELS[name](3), ridge=ridge, extras=extras).iloc[0]
    expected = exact_scores(name, 3, data, 20 * ridge)
    assert list(row[extras]) == approx([expected[each] for each in extras], rel=1e-10, abs=0)


@pytest.mark.parametrize("outlier", [-3, -30, -820, -1e5])
@pytest.mark.parametrize("place", [0, 4])
def test_leave_one_out_beside_an_outlier_equals_refits_or_is_empty(outlier, place):
    x = np.insert([1, 0.5, -0.4, -0.3], place, outlier)[:, None]
    data = x, np.insert([1, -1, 0.5, 2], place, 0)[:, None], [[0.1]], [[0.0]]
    row = plain.run(data, KERNELS["poly"](1), ridge=1e-3, ridge_decay=1, extras=["loo_mse"]).iloc[0]
    if row.status == "ok":
        assert row.loo_mse == approx(exact_scores("poly", 1, data, 1e-3)["loo_mse"], rel=1e-4)
    else:
        assert np.isnan(row.loo_mse) and row.imprecise
