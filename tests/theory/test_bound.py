import math

import numpy as np
import pytest
from theory.closed_forms import unit_bound

import krbench as kb
from krbench._theory import bound
from krbench._theory.bound import bound_peak, bound_rate, harmonic_logarithm

BOUND = ["variance_bound"]
KERNELS = {"rbf": kb.kernels.RBF(), "poly": kb.kernels.Polynomial()}


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_bound_is_the_trace_formula_on_both_sides_of_d(kernel, pool, on_pool, monkeypatch):
    monkeypatch.setattr(bound, "qr_rows", lambda columns: 7)
    grid = {"n": [1, 5, 12, 13, 14, 80], "ridge": [0, 0.1], "ridge_decay": [0, 0.5]}
    table = kb.run(on_pool(kernel=KERNELS[kernel], extras=BOUND, **grid))
    expected = [unit_bound(kernel, pool, pool[: r.n], r.n * r.lam) for r in table.itertuples()]
    np.testing.assert_allclose(table["variance_bound"], expected, rtol=1e-10)


@pytest.mark.parametrize("gamma", [0, 0.7])
def test_a_gamma_set_by_hand_replaces_the_kernels(gamma, pool, on_pool):
    table = kb.run(on_pool(estimator=kb.estimators.Linearized(gamma), extras=BOUND))
    assert table["variance_bound"][0] == pytest.approx(
        unit_bound("rbf", pool, pool[:10], 0.1, gamma)
    )


def test_it_is_averaged_over_the_training_sets_that_fit(pool, on_pool):
    table = kb.run(on_pool(n=[20, 30, 50], decomposition="resample", extras=BOUND))
    for row, starts in zip(table.itertuples(), ([0, 20, 40, 60], [0, 40], [0]), strict=True):
        each = [unit_bound("rbf", pool, pool[s : s + row.n], 0.01 * row.n) for s in starts]
        assert row.variance_bound == pytest.approx(np.mean(each))


def test_it_scales_with_the_noise_only_where_that_is_known(pool, on_pool, capsys):
    unit = unit_bound("rbf", pool, pool[:10], 0.1)
    known = kb.run(on_pool(y=pool[:, :3], noise=2, decomposition="noise", extras=BOUND))
    assert known["variance_bound"][0] == pytest.approx(2**2 * 3 * unit)
    assert "per unit" not in capsys.readouterr().err
    unknown = kb.run(on_pool(y=pool[:, :3], noise=2, extras=BOUND))
    assert unknown["variance_bound"][0] == pytest.approx(unit)
    assert "per unit of noise variance" in capsys.readouterr().err


def test_synthetic_noise_is_known_under_any_decomposition():
    def value(noise):
        data = kb.data.Synthetic(d=5, noise=noise)
        settings = {"n": 8, "ridge": 0.1, "n_test": 5, "trials": 1, "decomposition": "none"}
        return kb.run(kb.Experiment(data=data, extras=BOUND, **settings))["variance_bound"][0]

    assert value(3) == pytest.approx(9 * value(1))


def test_at_b_zero_it_is_the_trace_of_the_pseudoinverse(pool, on_pool):
    table = kb.run(on_pool(kernel=kb.kernels.Linear(), n=[6, 12, 40], ridge=0, extras=BOUND))
    expected = [(np.linalg.pinv(pool[:n]) ** 2).sum() for n in table["n"]]
    np.testing.assert_allclose(table["variance_bound"], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [(kb.kernels.NTK(), "no linearization"), (kb.kernels.Polynomial(offset=0), "β > 0")],
)
def test_a_kernel_without_a_bound_is_refused_before_any_trial(kernel, message, on_pool, tmp_path):
    with pytest.raises(kb.KrbenchError, match=message):
        kb.run([on_pool(), on_pool(kernel=kernel, extras=BOUND)], tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("decay", "a", "law", "constant"),
    [
        # The constants are those of the integrals that the sums approach.
        ("polynomial", 1, lambda i: i**-2, math.pi / 4),
        ("polynomial", 2, lambda i: i**-4, math.pi / 16 / math.sin(math.pi / 4)),
        ("exponential", 0.05, lambda i: np.exp(-0.05 * i), 1 / 0.05),
    ],
)
def test_each_rate_is_the_sum_up_to_its_constant(decay, a, law, constant):
    for n, b in ((2000, 0.1), (5000, 3), (40000, 1e-2)):
        values = n * law(np.arange(1.0, n + 1))
        total = (values / (b + values) ** 2).sum()
        assert total / bound_rate(decay, n, b, n, a) == pytest.approx(constant, rel=0.1)


def test_the_exponential_rate_stops_at_the_rank():
    values = 50 * np.exp(-0.01 * np.arange(1, 51))
    total = (values / (2 + values) ** 2).sum()
    assert total == pytest.approx(bound_rate("exponential", 50, 2, 50, 0.01) / 0.01, rel=0.02)


def test_the_harmonic_rate_is_short_of_a_logarithm():
    for n, b in ((2000, 100), (50000, 2000)):
        values = n / np.arange(1.0, n + 1)
        ratio = (values / (b + values) ** 2).sum() / bound_rate("harmonic", n, b, n, 1)
        assert ratio == pytest.approx(harmonic_logarithm(n, b, n) - 1, rel=0.01)


@pytest.mark.parametrize(("decay", "a"), [("isotropic", 1), ("polynomial", 0.5)])
def test_other_decays_have_no_rate(decay, a):
    with pytest.raises(kb.KrbenchError, match="has a rate for"):
        bound_rate(decay, 10, 1, 10, a)


@pytest.mark.parametrize(
    ("ridge", "decay", "gamma"),
    [(0.01, 1 / 3, 0.1), (0.002, 0, 1), (0.1, 0.45, 0.5), (0.01, 0.5, 0.1), (0, 0, 1), (1, 0.2, 0)],
)
def test_n_star_is_where_the_harmonic_rate_is_largest(ridge, decay, gamma):
    n = np.geomspace(1e-3, 1e7, 100_001)
    top = np.argmax(n / (ridge * n ** (1 - decay) + gamma) ** 2)
    expected = {0: 0, len(n) - 1: math.inf}.get(top, n[top])
    assert bound_peak(ridge, decay, gamma) == pytest.approx(expected, rel=1e-3)
