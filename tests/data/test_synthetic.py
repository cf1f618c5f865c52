import numpy as np
import pytest
from data.opening import opened, refused, said
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from krbench import KrbenchError
from krbench.data import Synthetic

DESIGNS = ["gaussian", "rademacher", "student", "sphere", "orthogonal"]
TARGETS = ["linear", "sin_sqnorm", "sin_norm", "source"]
I = np.arange(1.0, 7)  # noqa: E741


@pytest.mark.parametrize("design", DESIGNS)
@given(st.sampled_from(TARGETS), st.integers(1, 40), st.integers(1, 25), st.integers(0, 3))
def test_a_smaller_n_is_a_prefix(design, target, d, n, resample):
    data = Synthetic(d=d, design=design, target=target, pool=100)
    pairs = [
        (opened(data).train(1, 2, n, resample), opened(data).train(1, 2, 25, resample)),
        (opened(data).test(1, 2, n), opened(data).test(1, 2, 25)),
    ]
    for short, long in pairs:
        for field in "xyf":
            assert_array_equal(getattr(short, field), getattr(long, field)[:n])


@pytest.mark.parametrize("design", ["gaussian", "orthogonal"])
def test_seeds_trials_sets_and_test_rows_share_no_draw(design):
    source = opened(Synthetic(d=3, design=design, pool=40))
    draws = [source.train(0, 0, 10, resample) for resample in range(4)]
    draws += [source.train(1, 0, 10), source.train(0, 1, 10), source.test(0, 0, 10)]
    assert len(np.unique([rows.x for rows in draws])) == 7 * 30
    assert len(np.unique([(rows.y - rows.f).round(10) for rows in draws])) == 7 * 10


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("decay", "variances"),
    [
        ("harmonic", 1 / I),
        ("isotropic", I**0),
        ("polynomial", I**-1.4),
        ("exponential", np.exp(-0.7 * I)),
    ],
)
def test_rows_have_the_stated_covariance_target_and_noise(design, decay, variances):
    n = 40_000
    source = opened(Synthetic(d=6, decay=decay, rate=0.7, design=design, pool=n, noise=2))
    rows = source.train(0, 0, n)
    t = rows.x / np.sqrt(variances)
    # Five standard errors of Student's second moment, whose variance is 3.
    assert_allclose(t.T @ t / n, np.eye(6), atol=5 * np.sqrt(3 / n))
    assert_allclose([rows.f.var(), (rows.y - rows.f).var()], [1, 4], rtol=5 * np.sqrt(3 / n))
    assert_allclose(source.population.variances, variances)
    assert_allclose(rows.x @ source.population.weights, rows.f[:, 0], atol=1e-13)
    moments = source.moments()
    assert_allclose([moments.tau, moments.q], [variances.sum() / 6, (variances**2).sum() / 36])


@pytest.mark.parametrize(("design", "fourth"), [("gaussian", 3), ("rademacher", 1), ("student", 4)])
def test_designs_differ_in_their_tails(design, fourth):
    t = opened(Synthetic(decay="isotropic", design=design)).train(0, 0, 5000).x
    assert np.mean(t**4) == pytest.approx(fourth, rel=0.05)


def test_orthogonal_training_and_test_rows_make_orthogonal_columns():
    source = opened(Synthetic(d=7, design="orthogonal", decay="isotropic", pool=20))
    t = np.vstack([source.train(3, 1, 20).x, source.test(3, 1, 20).x])
    assert_allclose(t.T @ t / 40, np.eye(7), atol=1e-14)
    assert_array_equal(source.train(3, 1, 5, resample=1).x, t[10:15])
    assert (source.pool, source.test_pool, len(source.reference(99))) == (20, 20, 20)


def test_the_authors_protocol_has_a_constant_target():
    data = Synthetic(d=500, design="orthogonal", standardize_rows=True, target="sin_norm")
    source = opened(data)
    rows = source.train(0, 0, 50)
    assert_allclose(rows.x.mean(axis=1), 0, atol=1e-15)
    assert_allclose(rows.x.std(axis=1, ddof=1), 1)
    assert_allclose(rows.f, np.sin(np.sqrt(499)))
    assert source.moments().tau == pytest.approx(499 / 500)
    assert source.population is None


def test_sin_sqnorm():
    rows = opened(Synthetic(target="sin_sqnorm")).train(0, 0, 9)
    assert_allclose(rows.f[:, 0], np.sin((rows.x**2).sum(axis=1)), atol=1e-13)


def test_the_linear_target_keeps_unit_variance_on_standardised_rows():
    rows = opened(Synthetic(d=10, standardize_rows=True)).train(0, 0, 20_000)
    assert rows.f.var() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("r", [0.25, 0.5, 1])
def test_source_weights(r):
    weights = opened(Synthetic(d=6, target="source", smoothness=r)).population.weights
    expected = (1 / I) ** (r - 0.5) / np.sqrt(I)
    assert_allclose(weights, expected / np.sqrt(np.sum(expected**2 / I)))


def test_variances_that_underflow_leave_a_finite_target():
    source = opened(Synthetic(d=2000, decay="exponential", target="source", smoothness=0.1))
    assert np.isfinite(source.train(0, 0, 3).f).all()
    population = source.population
    assert np.sum(population.variances * population.weights**2) == pytest.approx(1)


def test_a_setting_with_no_effect_is_reported_and_leaves_the_id_alone():
    assert Synthetic(rate=3)._settings() == Synthetic()._settings()
    assert "data.rate=3.0 has no effect" in said(opened(Synthetic(rate=3)), warning=True)
    assert Synthetic(rate=3)._settings()["data.rate"] is None
    acting = Synthetic(decay="polynomial", rate=3)
    assert acting._settings()["data.rate"] == 3
    assert not opened(acting).notes


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"d": 0}, "data.d=0"),
        ({"d": 10**9}, "limit is 10,000,000"),
        ({"pool": 10**9}, "limit is 10,000,000"),
        ({"decay": "harmonik"}, "Did you mean harmonic"),
        ({"noise": -1}, "data.noise=-1"),
        ({"dimension": 3}, "data.dimension=3"),
        ({"design": "orthogonal", "pool": 49}, "at least 50"),
        ({"d": 1, "standardize_rows": True}, "at least 2 features"),
        ({"target": "source", "standardize_rows": True}, "no known smoothness"),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(KrbenchError, match=message):
        Synthetic(**settings)


def test_rows_that_cannot_be_drawn():
    refused(Synthetic(decay="exponential", rate=800), "data.rate=800", "underflows")
    signs = Synthetic(d=2, design="rademacher", decay="isotropic", standardize_rows=True)
    with pytest.raises(KrbenchError, match="a row came out constant"):
        opened(signs).train(0, 0, 50)
    with pytest.raises(KrbenchError, match="GB of memory"):
        opened(Synthetic(d=10**5)).train(0, 0, 10**9)
