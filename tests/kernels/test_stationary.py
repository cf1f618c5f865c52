"""Lengthscales for each feature, the ℓ₁ distance, and formulas that keep their digits."""

import numpy as np
import oracle
import plain
import pytest
import torch
from pytest import approx
from scipy.spatial.distance import cdist, pdist

import krbench as kb
from krbench.estimators._base import Context
from krbench.kernels import RBF, Laplace, RationalQuadratic
from krbench.kernels._bound import BoundKernel

DATA = plain.rows(30, 4)
X, SCALES = DATA[0], np.array([0.5, 1, 3, 9])
RADIAL = [kb.kernels._REGISTRY[name] for name in oracle.RADIAL]


def bind(kernel):
    return BoundKernel(kernel, plain.arrays(*DATA)._open(None), torch.device("cpu"))


def gram(kernel, x=X):
    return bind(kernel)(torch.tensor(x), torch.tensor(x)).numpy()


@pytest.mark.parametrize("cls", RADIAL)
@pytest.mark.parametrize("estimator", [kb.estimators.Interpolant(), kb.estimators.Nystrom(9)])
def test_a_lengthscale_for_each_feature_rescales_it(cls, estimator):
    table = plain.run(DATA, cls(SCALES), estimator=estimator)
    scaled = X / SCALES, DATA[1], DATA[2] / SCALES, DATA[3]
    expected = plain.run(scaled, cls(1), estimator=estimator).test_mse[0]
    assert table.test_mse[0] == approx(expected, rel=1e-8)
    assert table["kernel.lengthscale"][0] == "[0.5,1.0,3.0,9.0]"


@pytest.mark.parametrize(
    ("lengthscale", "scales"), [(SCALES, SCALES), ("median", np.median(pdist(X, "cityblock")))]
)
def test_the_first_norm(lengthscale, scales):
    expected = np.exp(-cdist(X / scales, X / scales, "cityblock"))
    assert gram(Laplace(lengthscale, norm=1)) == approx(expected, rel=1e-10)


@pytest.mark.parametrize("kernel", [Laplace(3, norm=1), Laplace(SCALES, norm=1), RBF(SCALES)])
def test_they_have_fourier_features_and_no_linearization(kernel):
    """Each entry is a mean of 200,000 terms of variance at most 1, so 0.012 is five deviations."""
    system = kb.estimators.RandomFeatures(200_000)._system_at(Context(bind(kernel), 0, 0), 8)
    x = torch.tensor(X[:8])
    assert system.kernel(x, x).numpy() == approx(gram(kernel, X[:8]), abs=0.012)
    with pytest.raises(kb.KrbenchError, match=r"(norm=1|for each feature) has no linearization"):
        plain.run(DATA, kernel, estimator=kb.estimators.Linearized())


@pytest.mark.parametrize("alpha", [1e12, 1e15, 1e300])
def test_rq_tends_to_rbf(alpha):
    assert gram(RationalQuadratic(alpha=alpha)) == approx(gram(RBF()), rel=1e-10)


@pytest.mark.parametrize("cls", RADIAL)
@pytest.mark.parametrize("lengthscale", [3.7, SCALES])
def test_inputs_far_from_the_origin_keep_their_digits(cls, lengthscale):
    x = np.round(3 * X)
    assert gram(cls(lengthscale), x + 1.7e12) == approx(gram(cls(lengthscale), x), rel=1e-10)


def test_rows_too_wide_to_try_are_refused_before_they_are_drawn(monkeypatch):
    monkeypatch.setattr("krbench.kernels._bound.available_bytes", lambda: 10**8)
    with pytest.raises(kb.KrbenchError, match=r"d=20000.*memory"):
        plain.run(kb.data.Synthetic(d=20_000), RBF("median"), n=5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bind(RBF([1, 2])), "2 values, for 4 features"),
        (lambda: RBF([1, 0]), "above 0"),
        (lambda: RBF([[1, 2]]), "finite number"),
        (lambda: Laplace(norm=3), "1 or 2"),
        (lambda: kb.kernels.NTK(10**6), "1,000"),
        (lambda: kb.kernels.Polynomial(10**6), "1,000"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(kb.KrbenchError, match=message):
        make()
