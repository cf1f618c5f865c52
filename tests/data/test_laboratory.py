"""The sphere and its harmonics, and a user's own target and covariance."""

import tracemalloc

import numpy as np
import pytest
from data.opening import opened, refused, said
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import sqrtm
from scipy.stats import ortho_group

from krbench import KrbenchError
from krbench.data import Synthetic

SPHERE = {"design": "sphere", "decay": "isotropic"}
SIGMA = np.array([[2, 1, 0], [1, 2, 0.5], [0, 0.5, 1]])


def test_the_sphere_has_radius_root_d_before_it_is_scaled():
    round_, scaled = (opened(Synthetic(d=5, **each)) for each in (SPHERE, {"design": "sphere"}))
    t = round_.train(0, 0, 50).x
    assert_allclose((t**2).sum(axis=1), 5)
    assert_allclose(scaled.train(0, 0, 50).x, t / np.sqrt(np.arange(1, 6)))
    assert (round_.sphere, scaled.sphere) == (True, False)
    assert_array_equal(round_.energies, [0, 1])
    constant = opened(Synthetic(d=5, target="sin_norm", **SPHERE))
    assert_allclose(constant.energies, constant.test(0, 0, 1).f[0] ** 2)


def test_on_the_circle_the_energies_are_those_of_the_fourier_series():
    energies = [0.5, 2, 0, 1, 3]
    rows = opened(Synthetic(d=2, target="harmonics", energies=energies, **SPHERE)).train(0, 0, 99)
    waves = np.exp(1j * np.outer(np.angle(rows.x @ [1, 1j]), np.arange(-6, 7)))
    powers = np.abs(np.linalg.lstsq(waves, rows.f[:, 0], rcond=None)[0][6:]) ** 2
    assert_allclose(powers * [1, 2, 2, 2, 2, 2, 2], [*energies, 0, 0], atol=1e-12)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_each_degree_has_its_energy_and_nothing_of_a_lower_degree(degree):
    n, energies = 10_000, 4 * np.eye(4)[degree]
    source = opened(Synthetic(d=6, target="harmonics", energies=energies, **SPHERE))
    rows = source.train(0, 0, n)
    f, x = rows.f[:, 0], np.column_stack([np.ones(n), rows.x])
    assert np.mean(f**2) == pytest.approx(4, abs=5 * np.std(f**2) / np.sqrt(n))
    lower = f[:, None] * [x[:, :1], x, (x[:, None] * x[:, :, None]).reshape(n, -1)][degree - 1]
    assert (np.abs(lower.mean(axis=0)) < 5 * lower.std(axis=0) / np.sqrt(n)).all()
    assert_array_equal(source.train(0, 0, 7).f, rows.f[:7])
    assert source.population is None


@pytest.mark.parametrize("target", ["linear", "source"])
def test_a_covariance_matrix_and_another_for_the_test_rows(target):
    white = opened(Synthetic(d=3, decay="isotropic"))
    data = Synthetic(covariance=SIGMA, test_covariance=[4, 1, 0], target=target, smoothness=1)
    source = opened(data)
    train, test, root = source.train(0, 0, 200), source.test(0, 0, 9), sqrtm(SIGMA)
    assert_allclose(train.x, white.train(0, 0, 200).x @ root, atol=1e-13)
    assert_allclose(test.x, white.test(0, 0, 9).x * [2, 1, 0])
    weights = np.array([1, -1, 1]) if target == "linear" else root @ np.arange(1, 4) ** -0.5
    for rows in (train, test):
        assert_allclose(rows.f[:, 0], rows.x @ weights / np.sqrt(weights @ SIGMA @ weights))
    assert_array_equal(source.train(0, 0, 3).x, train.x[:3])
    assert_allclose([*vars(source.moments()).values()], [5 / 3, (SIGMA**2).sum() / 9])
    assert source.population is None


def test_a_singular_covariance_gives_rows_of_its_rank():
    basis = ortho_group.rvs(6, random_state=0)[:, :2]
    source = opened(Synthetic(covariance=basis @ basis.T))
    assert np.linalg.matrix_rank(source.train(0, 0, 20).x) == source.feature_rank(20) == 2


def test_a_covariance_is_kept_and_known_by_its_values():
    given = SIGMA.copy()
    data = Synthetic(covariance=given)
    given[0, 0] = 3
    assert data == Synthetic(d=3, covariance=SIGMA.tolist()) != Synthetic(covariance=given)
    assert data._settings() != Synthetic(covariance=given)._settings()
    assert len({Synthetic(covariance=np.diag([1, 2])), Synthetic(covariance=[1, 2])}) == 1
    assert "no effect" in said(opened(Synthetic(covariance=[1, 2], decay="isotropic")), True)


def test_a_users_function_may_have_several_outputs_and_write_to_its_argument():
    def squares(x):
        x **= 2
        return x[:, :2]

    source = opened(Synthetic(d=3, target=squares))
    rows = source.train(0, 0, 5)
    assert_array_equal(rows.x, opened(Synthetic(d=3)).train(0, 0, 5).x)
    assert_array_equal(rows.f, rows.x[:, :2] ** 2)
    assert (source.outputs, source.population) == (2, None)


def test_a_function_is_in_the_id_by_what_it_computes():
    def identity(body, **names):
        return str(Synthetic(d=3, target=eval(f"lambda x: {body}", names))._settings())

    assert identity("x[:, 0] * c", c=2) == identity("x[:, 0] * c", c=2, unused=1)
    assert identity("x[:, 0] * c", c=2) != identity("x[:, 0] * c", c=3)
    # These differ only on rows that are too rare for any probe.
    assert identity("x[:, 0].clip(-6, 6)") != identity("x[:, 0].clip(-7, 7)")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[0] * x[1], "all the rows at once"),
        (lambda x: x[:, 9], "IndexError"),
        (lambda x: np.where(x[:, 0] > 0, 1, np.nan), "finite real number"),
        (lambda x: x[:, 0] / x[:, 0].std(), "that row alone"),
        (lambda x: np.random.default_rng().normal(size=len(x)), "data.noise"),
    ],
)
def test_a_faulty_function_is_refused(function, message):
    refused(Synthetic(d=3, target=function), "data.target=<lambda>", message)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "harmonics", "design": "sphere"}, "data.decay=isotropic"),
        ({"target": "harmonics", "test_covariance": [1, 2], **SPHERE}, "isotropic sphere"),
        ({"energies": [1, -1]}, "at least 0"),
        ({"energies": range(10**9)}, "at most 20"),
        ({"d": 4, "covariance": SIGMA}, "for 3 features, and data.d is 4"),
        ({"covariance": [1, 2], "test_covariance": SIGMA}, "test_covariance is for 3"),
        ({"covariance": [1, -1]}, "no variance below 0"),
        ({"covariance": [[1, 2], [3]]}, "square matrix"),
        ({"covariance": np.triu(SIGMA)}, "not symmetric"),
        ({"covariance": [[1, 2], [2, 1]]}, "not positive semi-definite"),
        ({"covariance": np.ones((2, 2))}, "it is 0 on rows of this covariance"),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(KrbenchError, match=message):
        opened(Synthetic(**settings))


@pytest.mark.parametrize(
    "settings", [{"standardize_rows": True}, {"design": "orthogonal", "pool": 5000}]
)
def test_the_datas_own_work_is_counted(settings):
    tracemalloc.start()
    source = opened(Synthetic(d=60, **settings))
    source.moments(), source.train(0, 0, 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak / 1.5 < source.work_bytes(20) < 2 * peak
