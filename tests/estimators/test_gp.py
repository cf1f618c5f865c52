"""The Gaussian-process core against its formulas, written out naively."""

import pickle
from functools import partial

import numpy as np
import plain
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from refits import restricted, unscaled_variance, with_intercept
from scipy.spatial.distance import cdist
from scipy.stats import norm
from torch import tensor

from krbench import kernels
from krbench.estimators import ARD, Training, Tuned, _gp
from krbench.estimators._gp import likelihood

UNITS = np.array([0.7, 2, 5, 1])


class Cauchy(kernels.Radial):
    def profile(self, t):
        return 1 / (1 + 4 * t)


def matern(r):
    return (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)


def scaled(formula, metric="euclidean"):
    return lambda logs, a, b: formula(cdist(*(x / UNITS / np.exp(logs) for x in (a, b)), metric))


def radial(kernel, formula):
    return _gp.Euclidean(UNITS, partial(kernel._with_slopes, d=4)), scaled(formula)


def summed(logs, a, b):
    parts = matern(cdist(a / UNITS, b / UNITS)), np.exp(-cdist(a / UNITS, b / UNITS, "cityblock"))
    return np.tensordot(np.exp(logs) / np.exp(logs).sum(), parts, 1)


SMOOTH, ROUGH = (kind(UNITS).kernel(np.zeros(4)) for kind in (_gp.Euclidean, _gp.CityBlock))
FAMILIES = {
    "rbf": radial(kernels.RBF(), lambda r: np.exp(-(r**2) / 2)),
    "laplace": radial(kernels.Laplace(), lambda r: np.exp(-r)),
    "matern": (_gp.Euclidean(UNITS), scaled(matern)),
    "matern 5/2": radial(
        kernels.Matern(nu=2.5), lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r)
    ),
    "rq": radial(kernels.RationalQuadratic(alpha=0.3), lambda r: (1 + r**2 / 0.6) ** -0.3),
    "own": radial(Cauchy(), lambda r: 1 / (1 + r**2)),
    "city block": (_gp.CityBlock(UNITS), scaled(lambda r: np.exp(-r), "cityblock")),
    "sum": (_gp.WeightedSum([SMOOTH, ROUGH]), summed),
}


def rows(n, seed=0):
    """With copies, a binary feature, and outputs of unlike sizes."""
    x, y, new, _ = plain.rows(n, 4, outputs=2, seed=seed)
    x[:, 3], x[2] = 3.0 * (x[:, 3] > 0), x[0]
    x[2, 3] = x[0, 3]
    return x, y * [1, 30] + [2, 0], new


def slopes(function, at):
    return [(function(at + step) - function(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))]


def naive(formula, x, y, logs):
    return restricted(formula(logs[:-1], x, x), y, np.exp(logs[-1]))


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(
    ("n", "scipy", "tolerance"), [(40, 0, 1e-8), (40, 1, 1e-8), (200, 1, 3e-5)]
)
def test_the_likelihood_and_its_gradient(name, n, scipy, tolerance, monkeypatch):
    """From 200 rows on it is in float32."""
    monkeypatch.setattr(likelihood, "_through_scipy", lambda matrix: scipy)
    (family, formula), (x, y, _) = FAMILIES[name], rows(n)
    logs = np.log([*np.linspace(0.8, 1.5, len(family.bounds)), 0.03])
    value, gradient = likelihood.objective(family.on(tensor(x)), tensor(y), logs)
    assert value == approx(naive(formula, x, y, logs), abs=tolerance)
    assert gradient == approx(slopes(partial(naive, formula, x, y), logs), abs=tolerance)
    assert family.kernel(logs[:-1])(tensor(x), tensor(x)).numpy() == approx(
        formula(logs[:-1], x, x)
    )


@pytest.mark.parametrize("columns", [[3, 3, 3, 3], [0, 1, 2, 0]])
def test_the_city_block_kernel_where_every_feature_is_binary_or_none(columns):
    (family, formula), (x, y, _) = FAMILIES["city block"], rows(20)
    x, logs = x[:, columns], np.log([1, 1, 1, 1, 0.1])
    gradient = likelihood.objective(family.on(tensor(x)), tensor(y), logs)[1]
    assert gradient == approx(slopes(partial(naive, formula, x, y), logs), abs=1e-8)


def test_a_search_ends_where_the_likelihood_and_the_prior_balance():
    (family, formula), (x, y, _) = FAMILIES["matern"], rows(50)
    with_constant = tensor(np.column_stack([1e200 * y, np.ones(50)]))
    found = _gp.search(family, tensor(x), with_constant, prior=_gp.Spread(0.5), least_gain=1e-10)

    def posterior(logs):
        return naive(formula, x, y, logs) + 4 * logs[:-1].var() / 0.5**2 / y.size

    end = np.append(found.logs, np.log(found.shift))
    assert slopes(posterior, end) == approx([0] * 5, abs=1e-4)


@settings(max_examples=10)
@given(seed=st.integers(0, 999), n=st.integers(7, 24), grouped=st.booleans(), own=st.booleans())
def test_a_process_equals_the_refits(seed, n, grouped, own):
    x, y, new = rows(n, seed)
    labels = np.repeat(np.arange(7), [2, 4, 1, 5, 3, 3, 6])[:n] if grouped else np.arange(n)
    shifts = np.linspace(0.01, 0.2, n) if own else np.full(n, 0.05)
    groups = tensor(labels) if grouped else None
    fitted = _gp.solve(
        SMOOTH, tensor(x), tensor(y), tensor(shifts) if own else 0.05, groups, torch.tanh
    )
    kernel = partial(scaled(matern), 0)
    gram, cross = kernel(np.tanh(x), np.tanh(x)), kernel(np.tanh(new), np.tanh(x))
    residuals, variances = np.empty_like(y), np.empty((n, 1))
    for group in set(labels):
        out, kept = labels == group, labels != group
        refit = gram[kept][:, kept], gram[out][:, kept]
        residuals[out] = y[out] - with_intercept(*refit, y[kept], shifts[kept])
        variances[out, 0] = unscaled_variance(*refit, 1, shifts[kept]) + shifts[out]
    fit = (y * (y - with_intercept(gram, gram, y, shifts)) / shifts[:, None]).sum(0)
    scale = (residuals**2 / variances).mean(0) if grouped else fit / (n - 1)
    expected = np.outer(unscaled_variance(gram, cross, 1, shifts) + 0.05, scale)
    for process in (fitted, pickle.loads(pickle.dumps(fitted))):
        assert process.predict(tensor(new)).numpy() == approx(
            with_intercept(gram, cross, y, shifts), 1e-8
        )
        assert process.left_out.residuals.numpy() == approx(residuals, rel=1e-8)
        assert process.variance(tensor(new), 0.05 if own else None).numpy() == approx(
            expected, rel=1e-8
        )


def test_a_process_pickles_without_its_factor():
    x, y, new = map(tensor, rows(300))
    process = _gp.solve(ROUGH, x, y, 0.1)
    variances, saved = process.variance(new), pickle.dumps(process)
    assert len(saved) < 8 * 300**2 / 10
    assert torch.equal(pickle.loads(saved).variance(new), variances)


@pytest.mark.parametrize("estimator", [Tuned([0.5, 2], [1e-3, 0.1]), ARD(rows=30)], ids=str)
def test_the_deviations_of_a_run_and_of_a_saved_fit_equal_the_formula(estimator):
    x, y, x_test, y_test = data = plain.rows(40, 3, outputs=2)
    table = plain.run(data, "matern", estimator=estimator, n=[12, 35, 40], extras=["test_nlpd"])
    for _, row in table.iterrows():
        train = Training(x, y, kernel=kernels.Matern())
        fit = pickle.loads(pickle.dumps(estimator.fit(train.first(row.n))))
        scales = fit.chosen.get("chosen_lengthscales") or fit.chosen["chosen_lengthscale"]
        z, own, shift = x[: row.n] / scales, y[: row.n], row.lam * row.n
        gram, cross = matern(cdist(z, z)), matern(cdist(x_test / scales, z))
        scale = (own * (own - with_intercept(gram, gram, own, shift))).sum(0) / shift / (row.n - 1)
        deviations = np.outer(unscaled_variance(gram, cross, 1, shift) + shift, scale) ** 0.5
        assert fit.deviation(x_test) == approx(deviations, rel=1e-8)
        densities = norm.logpdf(y_test, with_intercept(gram, cross, own, shift), deviations)
        assert row.test_nlpd == approx(-densities.sum(1).mean(), rel=1e-8)
