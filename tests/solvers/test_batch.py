"""Resampled sets that are fitted as one batch, against a refit of each."""

import numpy as np
import oracle
import plain
import pytest
from pytest import approx

import krbench as kb
from krbench._solvers import batch

STARTS = np.array([0, 4, 2, 6, 1, 5, 3, 7]) / 8


def check(data, name="laplace", center=False, **settings):
    x, y, x_test, y_test = data
    arrays = plain.arrays(x, y, x_test, y_test, center=center, copies="ignore")
    table = plain.run(arrays, name, decomposition="resample", resamples=8, **settings)
    x, x_test, k = x - center * x.mean(0), x_test - center * x.mean(0), oracle.kernel(name)
    for row in table.itertuples():
        sets = [slice(start, start + row.n) for start in (STARTS[: row.fits] * len(x)).astype(int)]
        shift, both = plain.shift(row), np.vstack([x_test, x])
        fits = np.array([oracle.smoother(k, x[s], both, shift, center) @ y[s] for s in sets])
        tests, trains = np.split(fits, [len(x_test)], axis=1)
        train_mse = np.mean([oracle.mse(fit[s], y[s]) for fit, s in zip(trains, sets, strict=True)])
        assert row.test_mse == approx(np.mean([oracle.mse(fit, y_test) for fit in tests]), rel=1e-8)
        assert row.variance == approx(tests.var(0, ddof=1).sum(1).mean(), rel=1e-8)
        assert row.train_mse == approx(train_mse, rel=1e-8, abs=1e-14)
    return table


@pytest.mark.parametrize("center", [False, True])
def test_sizes_with_different_numbers_of_sets(center):
    x, y, x_test, y_test = plain.rows(400, 5, outputs=2)
    grid = {"n": [1, 7, 50, 90, 200], "ridge": [0, 0.01], "ridge_decay": [0, 1]}
    table = check((x, y + 3, x_test, y_test + 3), center=center, **grid)
    assert set(table.route) == {"batch"}
    assert set(table.fits) == {2, 4, 8}


def test_sets_that_do_not_fit_in_memory_together(monkeypatch):
    monkeypatch.setattr(batch, "_MOST_BYTES", 30_000)
    table = check(plain.rows(400, 5), n=[10, 30, 200], ridge=0.01)
    assert ["batch" in route for route in table.route] == [True, True, False]


def test_a_singular_set_is_left_to_a_route_for_any_rank():
    x, *_ = data = plain.rows(160, 5)
    x[95] = x[83]
    table = check(data, n=[10, 20], ridge=[0, 0.01]).set_index(["n", "ridge"])
    assert list(table.query("status != 'ok'").index) == [(20, 0)]
    assert table.route[20, 0] == "batch+path"


@pytest.mark.parametrize("kernel", [kb.kernels.RBF(), kb.kernels.Polynomial(3, offset=-1)])
def test_doubtful_fits_are_flagged_as_they_are_alone(kernel):
    """With `seconds`, each fit is made alone."""
    data, grid = plain.rows(240, 2), {"n": [5, 20, 40, 60], "ridge": [0, 1e-14, 1e-3]}
    together, alone = (
        plain.run(data, kernel, decomposition="resample", resamples=4, extras=extras, **grid)
        for extras in ([], ["seconds"])
    )
    assert not alone.route.str.contains("batch").any()
    assert (alone.imprecise | (alone.status != "ok")).any()
    for column in ("status", "imprecise", "rank"):
        assert list(together[column]) == list(alone[column])


def test_nystrom_is_batched_only_while_it_is_exact():
    settings = {"n": [10, 11], "ridge": 0.01, "decomposition": "resample"}
    table = plain.run(plain.rows(80, 5), estimator=kb.estimators.Nystrom(10), **settings)
    assert list(table.route) == ["batch", "features"]
