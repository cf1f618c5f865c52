"""The tutorial's table of settings from other libraries, against those libraries."""

import gpytorch
import gpytorch.kernels as gk
import numpy as np
import plain
import pytest
import torch
from pytest import approx
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

import krbench as kb
from krbench import kernels

D = 4
X, Y, X_TEST, Y_TEST = DATA = plain.rows(40, D)


def ours(kernel, ridge, **settings):
    return plain.run(DATA, kernel, ridge=ridge, ridge_decay=1, **settings).test_mse[0]


def mse(predictions):
    return np.mean((np.ravel(predictions) - Y_TEST[:, 0]) ** 2)


@pytest.mark.parametrize(
    ("theirs", "kernel", "ridge"),
    [
        ({"kernel": "rbf", "gamma": 0.7}, kernels.RBF(1.4**-0.5), 0.3),
        ({"kernel": "rbf"}, kernels.RBF(), 0.3),
        ({"kernel": "poly", "degree": 2, "coef0": 0.4}, kernels.Polynomial(2, 0.4), 0.3),
        ({"kernel": "poly"}, kernels.Polynomial(), 0.3),
        ({"kernel": "linear"}, kernels.Linear(), 0.3 / D),
        ({"kernel": "laplacian", "gamma": 0.7}, kernels.Laplace(1 / 0.7, norm=1), 0.3),
        ({"kernel": "laplacian"}, kernels.Laplace(norm=1), 0.3),
    ],
)
def test_kernel_ridge(theirs, kernel, ridge):
    expected = mse(KernelRidge(alpha=0.3, **theirs).fit(X, Y).predict(X_TEST))
    assert ours(kernel, ridge) == approx(expected, rel=1e-10)


def test_kernel_approximations():
    def theirs(features):
        ridge = Ridge(0.3, fit_intercept=False).fit(features.transform(X), Y)
        return mse(ridge.predict(features.transform(X_TEST)))

    nystrom = theirs(Nystroem(n_components=9, gamma=1 / D).fit(X[:9]))
    assert ours("rbf", 0.3, estimator=kb.estimators.Nystrom(9)) == approx(nystrom, rel=1e-9)
    # The draws differ, and each is within about 1% of the exact kernel's error.
    fourier = theirs(RBFSampler(gamma=1 / D, n_components=20_000, random_state=0).fit(X))
    features = kb.estimators.RandomFeatures(20_000)
    assert ours("rbf", 0.3, estimator=features) == approx(fourier, rel=0.05)


class Process(gpytorch.models.ExactGP):
    def __init__(self, module):
        likelihood = gpytorch.likelihoods.GaussianLikelihood()
        super().__init__(torch.tensor(X), torch.tensor(Y[:, 0]), likelihood)
        self.covariance = gk.ScaleKernel(module)

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.covariance(x))


@pytest.mark.parametrize("lengthscale", [1.5, [1, 1.5, 2, 4]])
@pytest.mark.parametrize(
    ("theirs", "arguments", "kernel", "settings"),
    [
        (gk.RBFKernel, {}, kernels.RBF, {}),
        (gk.MaternKernel, {"nu": 0.5}, kernels.Laplace, {}),
        (gk.MaternKernel, {"nu": 1.5}, kernels.Matern, {}),
        (gk.MaternKernel, {}, kernels.Matern, {"nu": 2.5}),
        (gk.RQKernel, {}, kernels.RationalQuadratic, {"alpha": np.log(2)}),
    ],
)
def test_a_gaussian_process(theirs, arguments, kernel, settings, lengthscale):
    process = Process(theirs(ard_num_dims=D, **arguments)).double()
    process.likelihood.noise, process.covariance.outputscale = torch.tensor([0.5, 2.0]).double()
    process.covariance.base_kernel.lengthscale = torch.tensor(lengthscale).double()
    with torch.no_grad():
        expected = mse(process.eval()(torch.tensor(X_TEST)).mean.numpy())
    # GPyTorch's own distances are off by 4e-8 on coincident points.
    assert ours(kernel(lengthscale, **settings), 0.5 / 2) == approx(expected, rel=1e-6)
