"""The kernels' formulas, and users' own kernels."""

import math
from dataclasses import dataclass
from itertools import pairwise
from types import SimpleNamespace

import gpytorch.kernels as gk
import numpy as np
import oracle
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.distance import cdist, pdist

import krbench as kb
from krbench.estimators._base import Context
from krbench.kernels import GPyTorch
from krbench.kernels._bound import BoundKernel
from krbench.kernels._distances import squared_distances

DATA = plain.rows(30, 4)
X = DATA[0]
R = cdist(X, X)
BUILT_IN = [cls for cls in kb.kernels._REGISTRY.values() if cls is not GPyTorch]
LINEARIZED = kb.estimators.Linearized()
# Raised inside GPyTorch's grid kernels.
pytestmark = pytest.mark.filterwarnings("ignore:Sparse invariant", "ignore:torch.sparse")


def bind(kernel, data=DATA):
    return BoundKernel(kernel, plain.arrays(*data)._open(None), torch.device("cpu"))


def gram(kernel, x=X):
    return bind(kernel, (x, x[:, 0], x, x[:, 0]))(torch.tensor(x), torch.tensor(x)).numpy()


@pytest.mark.parametrize("cls", BUILT_IN)
def test_contract(cls):
    """What every registered kernel must do."""
    matrix, x = gram(cls()), torch.tensor(X)
    assert matrix.dtype == np.float64
    assert matrix == approx(oracle.kernel(cls.name)(X, X), rel=1e-12, abs=1e-14)
    assert bind(cls())(x[:7], x).numpy() == approx(matrix[:7], rel=1e-12, abs=1e-14)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (kb.kernels.RBF("median"), np.exp(-(R**2) / 2 / np.median(pdist(X)) ** 2)),
        (kb.kernels.Laplace(25.3), np.exp(-R / 25.3)),
        (kb.kernels.Matern(5**0.5, nu=2.5), (1 + R + R**2 / 3) * np.exp(-R)),
        (kb.kernels.RationalQuadratic(2, alpha=0.3), (1 + R**2 / 2.4) ** -0.3),
        (kb.kernels.Polynomial(degree=2, offset=0.1), (0.1 + X @ X.T / 4) ** 2),
        (kb.kernels.Exponential(scale=0.7), np.exp(0.7 * X @ X.T / 4)),
    ],
)
def test_parameters_reach_the_formula(kernel, expected):
    assert gram(kernel) == approx(expected, rel=1e-10)


@given(seed=st.integers(0, 999), offset=st.sampled_from([0, 1e6]), d=st.integers(1, 30))
def test_distances_keep_their_digits(seed, offset, d):
    rng = np.random.default_rng(seed)
    x = offset + rng.standard_normal((20, d))
    x = np.vstack([x, x[:5], x[:5] + 1e-7])
    ours = squared_distances(torch.tensor(x[10:]), torch.tensor(x)).numpy()
    assert ours == approx(cdist(x[10:], x, "sqeuclidean"), rel=1e-12, abs=0)


@pytest.mark.parametrize("name", oracle.RADIAL)
def test_fourier_features_average_to_the_kernel(name):
    """Each entry is a mean of 200,000 terms of variance at most 1, so 0.012 is five deviations."""
    kernel, x = bind(kb.kernels._REGISTRY[name]()), torch.tensor(X[:8])
    system = kb.estimators.RandomFeatures(200_000)._system_at(Context(kernel, 0, 0), 8)
    assert system.kernel(x, x).numpy() == approx(oracle.kernel(name)(X[:8], X[:8]), abs=0.012)


@pytest.mark.parametrize(("depth", "width", "networks"), [(1, 100_000, 2), (2, 1000, 40)])
def test_ntk_is_the_tangent_kernel_of_a_wide_network(depth, width, networks):
    x, rng, grams = torch.tensor(X[:4]), np.random.default_rng(0), []
    for _ in range(networks):
        sizes = [4, *[width] * depth, 1]
        shapes = pairwise(sizes)
        layers = [torch.tensor(rng.standard_normal(shape), requires_grad=True) for shape in shapes]
        hidden = x @ layers[0] / 2
        for layer in layers[1:]:
            hidden = hidden.relu() @ layer * math.sqrt(2 / width)
        slopes = [torch.autograd.grad(output, layers, retain_graph=True) for output in hidden[:, 0]]
        jacobian = torch.stack([torch.cat([part.flatten() for part in row]) for row in slopes])
        grams.append((jacobian @ jacobian.T).numpy())
    ours = gram(kb.kernels.NTK(depth), X[:4])
    assert np.linalg.norm(np.mean(grams, 0) - ours) < 0.03 * np.linalg.norm(ours)


def test_linearization_improves_with_the_dimension():
    errors = []
    for d in (50, 200):
        source = kb.data.Synthetic(d=d, decay="isotropic")._open(None)
        context = Context(BoundKernel(kb.kernels.RBF(), source, torch.device("cpu")), 0, 0)
        system, x = LINEARIZED._resolve(context.kernel)._system_at(context, d), context.inputs(d)
        surrogate = system.kernel(x, x).numpy() + system.implicit_ridge * np.eye(d)
        errors.append(np.linalg.norm(oracle.kernel("rbf")(x, x) - surrogate, 2))
    assert errors[1] < 0.8 * errors[0] < 0.4


@dataclass(frozen=True)
class Cauchy(kb.kernels.Radial):
    width: float = 1.0

    def profile(self, t):
        return 1 / (1 + t / self.width)


@pytest.mark.parametrize("estimator", [kb.estimators.KRR(), LINEARIZED, kb.estimators.Nystrom(9)])
def test_a_profile_is_all_a_kernel_needs(estimator):
    settings = {"estimator": estimator, "n": [8, 30], "ridge": [0, 0.1]}
    mine, ours = plain.run(DATA, Cauchy(), **settings), plain.run(DATA, "rq", **settings)
    assert mine.test_mse.to_numpy() == approx(ours.test_mse.to_numpy(), rel=1e-8)
    assert (mine.kernel[0], mine["kernel.width"][0]) == ("cauchy", 1.0)


def test_gpytorch_sums_products_and_ard():
    module = gk.ScaleKernel(gk.RBFKernel(ard_num_dims=4)) + gk.MaternKernel(0.5) * gk.LinearKernel()
    values = {
        "kernels.0.outputscale": 30.1,
        "kernels.0.base_kernel.lengthscale": [1, 2, 3.7, 4],
        "kernels.1.kernels.0.lengthscale": 2,
        "kernels.1.kernels.1.variance": 0.5,
    }
    scaled = X / [1, 2, 3.7, 4]
    expected = 30.1 * np.exp(-(cdist(scaled, scaled) ** 2) / 2) + np.exp(-R / 2) * (X @ X.T) / 2
    assert gram(GPyTorch(module, values)) == approx(expected, rel=1e-12)
    row = plain.run(DATA, GPyTorch(module, values)).iloc[0]
    assert row["kernel.module.kernels.0.outputscale"] == 30.1
    assert row["kernel.module.kernels.0.base_kernel.lengthscale"] == "[1.0,2.0,3.7,4.0]"
    assert module.kernels[0].raw_outputscale.dtype == torch.float32  # the user's is untouched


def test_gpytorch_from_a_mapping():
    rbf = {"_target_": "gpytorch.kernels.RBFKernel", "lengthscale": 3.7, "active_dims": [0, 2]}
    scaled = {"_target_": "gpytorch.kernels.ScaleKernel", "outputscale": 2, "base_kernel": rbf}
    poly = {"_target_": "gpytorch.kernels.PolynomialKernel", "power": 2, "offset": 1}
    spec = {"_target_": "gpytorch.kernels.AdditiveKernel", "kernels": [scaled, poly]}
    near = cdist(X[:, [0, 2]], X[:, [0, 2]])
    assert gram(GPyTorch(spec)) == approx(2 * np.exp(-(near**2) / 2 / 3.7**2) + (1 + X @ X.T) ** 2)
    for wrong, message in [
        ({"lenghtscale": 3}, "Did you mean"),
        ({"lengthscale": -1}, "constraint"),
    ]:
        with pytest.raises(kb.KrbenchError, match=message):
            GPyTorch(rbf | wrong)


def test_a_gpytorch_module_is_linearized_only_if_it_has_a_profile():
    mine = plain.run(DATA, GPyTorch(gk.RBFKernel(), {"lengthscale": 2**0.5}), estimator=LINEARIZED)
    assert mine.test_mse[0] == approx(plain.run(DATA, estimator=LINEARIZED).test_mse[0], rel=1e-9)
    ard = GPyTorch(gk.RBFKernel(ard_num_dims=4), {"lengthscale": [1, 2, 3, 4]})
    for kernel in (ard, kb.kernels.NTK()):
        with pytest.raises(kb.KrbenchError, match="no linearization"):
            plain.run(DATA, kernel, estimator=LINEARIZED)


def test_a_changed_kernel_never_resumes_old_results(tmp_path):
    class Hidden:
        rate = 1.0

    def profile(formula):
        return type("Mine", (kb.kernels.Radial,), {"profile": formula})()

    def identify(kernel):
        return plain.run(DATA, kernel, out=tmp_path).experiment[0]

    state, module = Hidden(), gk.RBFKernel()
    wrapped, stateful = GPyTorch(module), profile(lambda self, t: torch.exp(-state.rate * t))
    kernels = [wrapped, stateful, Cauchy(), Cauchy(1 + 1e-15), GPyTorch(gk.MaternKernel(1.5))]
    kernels += [GPyTorch(gk.MaternKernel(2.5)), profile(lambda self, t: 1 / (1 + t))]
    kernels += [profile(lambda self, t: torch.where(t < 1e9, 1 / (1 + t), 0))]
    ids = [identify(kernel) for kernel in kernels]
    assert ids == [identify(kernel) for kernel in kernels]
    module.lengthscale, state.rate = 2.0, 1.001
    ids += [identify(wrapped), identify(stateful)]
    assert len(set(ids)) == len(ids)


class Lopsided(gk.Kernel):
    def forward(self, x1, x2, **_):
        return x1[:, :1] @ x2[:, 1:2].T


class Normalised(kb.kernels.Radial):
    def profile(self, t):
        return torch.exp(-t / t.mean())


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (GPyTorch(Lopsided()), "not symmetric"),
        (Normalised(), "two rows alone"),
        (GPyTorch(gk.GridInterpolationKernel(gk.RBFKernel(), 5, num_dims=4)), "grid_bounds"),
        (GPyTorch(gk.RBFKernel(ard_num_dims=3)), "4 features"),
        (kb.kernels.Exponential(scale=1e4), "overflows"),
    ],
)
def test_a_faulty_kernel_is_refused(kernel, message):
    with pytest.raises(kb.KrbenchError, match=message):
        plain.run(DATA, kernel)


@pytest.mark.parametrize("kernel", [kb.kernels.NTK, kb.kernels.Polynomial])
def test_a_depth_or_degree_past_the_limit_is_refused(kernel):
    with pytest.raises(kb.KrbenchError, match="1,000"):
        kernel(10**6)


class Nugget(gk.Kernel):
    def __init__(self, size):
        super().__init__()
        self._options = SimpleNamespace(size=size)

    def forward(self, x1, x2, **options):
        squares = self.covar_dist(x1, x2, square_dist=True, **options)
        return torch.exp(-squares) + self._options.size * (squares == 0).double()


def test_a_change_too_small_to_see_in_the_values_changes_the_id():
    ids = {plain.run(DATA, GPyTorch(Nugget(size))).experiment[0] for size in (1e-14, 1e-13)}
    assert len(ids) == 2


def test_the_id_and_the_numbers_stay_when_the_kernel_does(monkeypatch):
    random_weights = GPyTorch(gk.RFFKernel(20))
    before = [plain.run(DATA, kernel, ridge=0.1) for kernel in (Cauchy(), random_weights)]
    monkeypatch.setitem(globals(), "width", 3)
    for kernel, table in zip((Cauchy(), random_weights), before, strict=True):
        assert plain.run(DATA, kernel, ridge=0.1).equals(table)


@pytest.mark.parametrize(
    "profile",
    [
        lambda self, t: t.sqrt() * torch.special.modified_bessel_k1(t.sqrt() + 1e-99),
        lambda self, t: torch.exp(-t.detach()),
        lambda self, t: torch.from_numpy(np.exp(-t.numpy())),
    ],
)
def test_a_profile_that_autograd_cannot_follow_is_not_linearized(profile):
    kernel = type("Mine", (kb.kernels.Radial,), {"profile": profile})()
    with pytest.raises(kb.KrbenchError, match="autograd"):
        plain.run(DATA, kernel, estimator=LINEARIZED)


@pytest.mark.parametrize("profile", [torch.exp, torch.tanh, torch.cos, torch.clone, torch.exp_])
@pytest.mark.parametrize("scale", [1e-3, 1, 3])
def test_smooth_profiles_are_linearized(profile, scale):
    kernel = type("Mine", (kb.kernels.InnerProduct,), {"profile": staticmethod(profile)})()
    with torch.inference_mode():
        table = plain.run((scale * X, *DATA[1:]), kernel, estimator=LINEARIZED)
    assert table.beta[0] == (0 if profile is torch.cos else 1)


def test_a_bounded_module_that_has_predicted_is_taken():
    module = gk.GridInterpolationKernel(gk.RBFKernel(), 5, grid_bounds=[(-4, 4)] * 4).double()
    expected = module.eval()(torch.tensor(X)).to_dense().detach().numpy()
    assert gram(GPyTorch(module)) == approx(expected, rel=1e-12)
    assert plain.run(DATA, GPyTorch(module), ridge=0.1).status[0] == "ok"


def test_subclasses_neither_lose_nor_refuse_their_settings():
    class Wide(kb.kernels.RBF):
        lengthscale = 5.0

    class Parent(kb.kernels.Radial):
        def __init__(self, rate):
            self.rate = rate

        def profile(self, t):
            return torch.exp(-self.rate * t)

    class Child(Parent):
        pass

    with pytest.raises(kb.KrbenchError, match="class attribute"):
        Wide()
    assert gram(Child(rate=2)) == approx(np.exp(-(R**2) / 2))
