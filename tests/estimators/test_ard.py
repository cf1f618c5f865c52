"""`ard` against the marginal likelihood, written out naively."""

import json
from functools import partial

import numpy as np
import oracle
import plain
import pytest
import torch
from pytest import approx
from refits import with_intercept
from scipy.spatial.distance import cdist

import krbench as kb
from krbench import kernels
from krbench.estimators import ARD
from krbench.estimators._ard import objective

X, _, X_TEST, _ = plain.rows(80, 3)
NOISE = 0.1 * np.random.default_rng(1).standard_normal((80, 1))
DATA = X, 7 + np.sin(2 * X[:, :1]) + NOISE, X_TEST, 7 + np.sin(2 * X_TEST[:, :1])


class Cauchy(kernels.Radial):
    def profile(self, t):
        return 1 / (1 + 3 * t)


def matern(r):
    return (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)


def naive(formula, x, y, logs):
    z = x / np.exp(logs[:-1])
    system = formula(cdist(z, z)) + np.exp(logs[-1]) * np.eye(len(x))
    g = np.linalg.inv(system)
    p = g - np.outer(g.sum(0), g.sum(0)) / g.sum()
    return np.log(np.trace(y.T @ p @ y) / len(x)) + np.linalg.slogdet(system)[1] / len(x)


def slopes(function, at):
    return [(function(at + step) - function(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))]


@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        (kernels.RBF(), lambda r: np.exp(-(r**2) / 2)),
        (kernels.Laplace(), lambda r: np.exp(-r)),
        (kernels.Matern(), matern),
        (kernels.Matern(nu=2.5), lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r)),
        (kernels.RationalQuadratic(alpha=0.3), lambda r: (1 + r**2 / 0.6) ** -0.3),
        (Cauchy(), lambda r: 1 / (1 + r**2)),
    ],
)
def test_the_objective_and_its_gradient(kernel, formula):
    x, y, _, _ = plain.rows(210, 3, outputs=2)  # more than one panel
    x[5] = x[200] = x[0]
    logs, with_slopes = np.log([0.7, 2, 5, 0.03]), partial(kernel._with_slopes, d=3)
    value, gradient = objective(with_slopes, torch.tensor(x), torch.tensor(y), logs)
    assert value == approx(naive(formula, x, y, logs), rel=1e-9)
    assert gradient == approx(slopes(partial(naive, formula, x, y), logs), abs=1e-7)


def test_it_finds_the_feature_that_matters_and_fits_with_what_it_reports():
    table = plain.run(DATA, "matern", estimator=ARD(rows=60), n=[40, 60, 80])
    assert table.chosen_lengthscales[0] != table.chosen_lengthscales[1]
    assert table.chosen_lengthscales[1] == table.chosen_lengthscales[2]
    assert "kernel.lengthscale" not in table
    for row in table.itertuples():
        scales, shift = np.array(json.loads(row.chosen_lengthscales)), row.lam * row.n
        assert 10 * scales[0] < scales[1:].min()
        z, y = X[: row.n] / scales, DATA[1][: row.n]
        gram, cross = matern(cdist(z, z)), matern(cdist(X_TEST / scales, z))
        assert row.test_mse == approx(oracle.mse(with_intercept(gram, cross, y, shift), DATA[3]))
        likelihood = partial(naive, matern, X[: row.n][:60], y[:60])
        assert slopes(likelihood, np.log([*scales, shift])) == approx([0] * 4, abs=2e-3)


def test_a_profile_of_ones_own_does_as_the_same_built_in_kernel():
    mine, ours = (plain.run(DATA, kernel, estimator=ARD()) for kernel in (Cauchy(), "rq"))
    assert mine.test_mse[0] == approx(ours.test_mse[0], rel=0.01)


@pytest.mark.parametrize("kernel", [kernels.Laplace(norm=1), kernels.Linear(), kernels.NTK()])
def test_other_kernels_are_refused(kernel):
    with pytest.raises(kb.KrbenchError, match="estimator=ard needs"):
        plain.run(DATA, kernel, estimator=ARD())


def test_a_profile_that_autograd_cannot_follow_is_refused():
    class Detached(kernels.Radial):
        def profile(self, t):
            return torch.exp(-t.detach()) / (1 + t)

    with pytest.raises(kb.KrbenchError, match="autograd"):
        plain.run(DATA, Detached(), estimator=ARD())


def test_it_says_what_it_ignores(capsys):
    plain.run(plain.arrays(*DATA, group=np.arange(80) // 2), kernels.RBF(3), estimator=ARD(), n=9)
    said = capsys.readouterr().err
    assert "cannot respect data.group" in said and "ignores kernel.lengthscale" in said
