"""The Gaussian-process core against its formulas, written out naively."""

import pickle

import numpy as np
import plain
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from refits import unscaled_variance, with_intercept
from scipy.spatial.distance import cdist
from scipy.stats import norm
from torch import tensor

from krbench import kernels
from krbench.estimators import ARD, Training, Tuned
from krbench.estimators._gp.process import solve


def matern(r):
    return (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)


def kernel(a, b):
    return tensor(matern(cdist(a, b)))


@settings(max_examples=12)
@given(seed=st.integers(0, 999), n=st.integers(7, 24), grouped=st.booleans(), own=st.booleans())
def test_a_process_equals_the_refits(seed, n, grouped, own):
    x, y, new, _ = plain.rows(n, 4, outputs=2, seed=seed)
    x[2], y = x[0], y * [1, 30] + [2, 0]
    labels = np.repeat(np.arange(7), [2, 4, 1, 5, 3, 3, 6])[:n] if grouped else np.arange(n)
    labels = np.random.default_rng(seed).permutation(labels)
    shifts = np.linspace(0.01, 0.2, n) if own else np.full(n, 0.05)
    groups, shared = (tensor(labels), 0.3 * (seed % 2)) if grouped else (None, 0)
    shift = tensor(shifts) if own else 0.05
    fitted = solve(kernel, tensor(x), tensor(y), shift, groups, torch.tanh, shared)
    smooth, cross = (matern(cdist(np.tanh(rows), np.tanh(x))) for rows in (x, new))
    gram = smooth + shared * (labels[:, None] == labels)
    residuals, variances = np.empty_like(y), np.empty((n, 1))
    for group in set(labels):
        out, kept = labels == group, labels != group
        refit = gram[kept][:, kept], gram[out][:, kept]
        residuals[out] = y[out] - with_intercept(*refit, y[kept], shifts[kept])
        variances[out, 0] = unscaled_variance(*refit, 1, shifts[kept]) + shifts[out] + shared
    fit = (y * (y - with_intercept(gram, gram, y, shifts)) / shifts[:, None]).sum(0)
    scale = (residuals**2 / variances).mean(0) if grouped else fit / (n - 1)
    expected = np.outer(unscaled_variance(gram, cross, 1, shifts) + 0.05 + shared, scale)
    for process in (fitted, pickle.loads(pickle.dumps(fitted))):
        assert process.predict(tensor(new)).numpy() == approx(
            with_intercept(gram, cross, y, shifts), 1e-8
        )
        assert process.residuals().numpy() == approx(y - with_intercept(gram, smooth, y, shifts))
        assert process.left_out.residuals.numpy() == approx(residuals, rel=1e-8)
        assert process.variance(tensor(new), 0.05 if own else None).numpy() == approx(
            expected, rel=1e-8
        )


def test_a_process_pickles_without_its_factor():
    x, y, new, _ = map(tensor, plain.rows(300, 4))
    process = solve(kernel, x, y, 0.1)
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
