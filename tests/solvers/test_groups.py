"""Leaving out whole groups, against refits."""

from dataclasses import replace

import numpy as np
import oracle
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import krbench as kb
from krbench._solvers.leave_out import left_out_mse
from krbench._solvers.matrices import Matrices
from krbench._solvers.problem import Cell, Problem, System
from krbench._solvers.solve import solve
from krbench.estimators._exact import _Inputs


def system(name, d):
    k = oracle.kernel(name)
    features = _Inputs(d) if name == "linear" else None
    return System(lambda a, b: torch.from_numpy(k(a.numpy(), b.numpy())), True, features)


def problem(x, y, groups):
    x, y = torch.from_numpy(x), torch.from_numpy(y)
    codes = None if groups is None else torch.from_numpy(groups)
    return Problem(x, y, x[:2], frozenset({"loo_mse"}), groups=codes)


def check(name, x, y, groups, sizes, shifts, centred):
    cells = [Cell(n, shift) for n in sizes for shift in shifts]
    asked = replace(problem(x, y, groups), centred=centred)
    fits = list(solve(system(name, x.shape[1]), asked, cells))
    assert len(fits) == len(cells)
    for fit in fits:
        n, shift = fit.cell
        k = oracle.kernel(name)
        expected = oracle.leave_one_out(k, x[:n], y[:n], shift, centred, groups[:n])
        assert fit.columns["loo_mse"] == approx(expected, rel=1e-8, nan_ok=True), fit.cell


def uneven(n, largest, seed=0):
    rng = np.random.default_rng(seed)
    return np.repeat(rng.permutation(n), rng.integers(1, largest + 1, n))[:n]


@pytest.mark.parametrize(
    ("route", "name", "sizes", "shifts"),
    [
        ("prefix", "laplace", [3, 50, 193, 260], [0.0]),
        ("cholesky", "rbf", [210], [0.1]),
        ("path", "rbf", [70], [0.0, 1e-3, 1]),
        ("features", "linear", [8, 14, 25, 260], [0.0, 1e-3]),
    ],
)
@pytest.mark.parametrize("centred", [False, True])
def test_every_route(route, name, sizes, shifts, centred, only_route):
    only_route(route)
    x, y, *_ = plain.rows(260, 12, outputs=2)
    check(name, x, y + 3, uneven(260, 9), sizes, shifts, centred)


@given(
    name=st.sampled_from(["laplace", "linear"]),
    largest=st.sampled_from([1, 3, 12]),
    shift=st.sampled_from([0.0, 1e-3]),
    seed=st.integers(0, 999),
    centred=st.booleans(),
)
def test_repeated_rows_and_features_that_one_group_has(name, largest, shift, seed, centred):
    x, y, *_ = plain.rows(40, 6, seed=seed)
    groups = uneven(40, largest, seed)
    x[groups != groups[20], :2] = 0
    x[1], x[30] = x[0], x[5]
    check(name, x, y, groups, [25, 40], [shift], centred)


def test_a_group_of_leverage_near_one(monkeypatch):
    monkeypatch.setattr("krbench._solvers.refits.batch_rows", lambda columns: 7)
    x, y, *_ = plain.rows(30, 3)
    groups = np.arange(30) // 4
    x[groups != 7, 2] *= 1e-5
    errors = [
        x[out] @ np.linalg.lstsq(x[~out], y[~out])[0] - y[out]
        for out in groups == np.arange(8)[:, None]
    ]
    [fit] = solve(system("linear", 3), problem(x, y, groups), [Cell(30, 0.0)])
    assert fit.columns["loo_mse"] == approx((np.vstack(errors) ** 2).mean(), rel=1e-8)


@pytest.mark.parametrize("groups", [None, uneven(30, 5) % 7])
def test_with_an_intercept(groups):
    x, y, *_ = plain.rows(30, 4)
    sizes, matrix = [1, 11, 30], oracle.kernel("rbf")(x, x) + 0.1 * np.eye(30)
    weights, border, expected = np.zeros((30, 3, 1)), np.zeros((30, 3)), []

    def bordered(rows):
        ones = np.ones((len(rows), 1))
        whole = np.block([[matrix[np.ix_(rows, rows)], ones], [ones.T, 0]])
        return np.split(np.linalg.solve(whole, np.vstack([y[rows], [0]])), [-1])

    for index, n in enumerate(sizes[1:], 1):
        rows, codes = np.arange(n), np.arange(n) if groups is None else groups[:n]
        weights[:n, index] = bordered(rows)[0]
        ones = np.linalg.solve(matrix[:n, :n], np.ones(n))
        border[:n, index], total = ones / ones.sum() ** 0.5, 0
        for out in codes == np.unique(codes)[:, None]:
            a, intercept = bordered(rows[~out])
            total += (
                (matrix[np.ix_(rows[out], rows[~out])] @ a + intercept - y[:n][out]) ** 2
            ).sum()
        expected.append(total / n)
    given = problem(x, y, groups)
    inverse = Matrices(system("rbf", 4), given, 30, False).gram(30, 8).factor_(0.1).invert_()
    found = left_out_mse(inverse, sizes, torch.tensor(weights), given.groups, torch.tensor(border))
    assert found[:, 0].tolist() == approx([np.nan, *expected], rel=1e-8, nan_ok=True)


@pytest.mark.parametrize("estimator", [kb.estimators.KRR(), kb.estimators.Nystrom(30)])
def test_a_run_leaves_out_the_groups_of_its_data(estimator):
    x, y, *_ = data = plain.rows(60, 6)
    groups = np.arange(60) // 5
    grouped = plain.arrays(*data, group=groups)
    row = plain.run(grouped, estimator=estimator, ridge=1e-3, extras=["loo_mse"]).iloc[0]
    k = oracle.kernel("rbf")
    k = k if estimator.name == "krr" else oracle.nystrom(k, x[:30])
    assert row.loo_mse == approx(oracle.leave_one_out(k, x, y, 0.06, groups=groups), rel=1e-8)
