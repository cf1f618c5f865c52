"""A precomputed kernel gives what the same kernel gives on the rows themselves."""

import numpy as np
import pytest
from data.opening import all_training, opened, refused, said
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

import krbench as kb
from krbench.data import Arrays, Gram

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = 5 + np.sin(X[:, 0]) + 0.1 * RNG.normal(size=60)
K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / (2 * 1.5**2))


def changed(index, value):
    gram = K.copy()
    gram[index] = value
    return gram


@pytest.mark.parametrize(
    ("estimator", "split"),
    [("KRR", "fixed"), ("KRR", "rotate"), ("Tuned", "last"), ("Nystrom", "fixed")],
)
def test_it_equals_the_same_kernel_on_arrays(estimator, split):
    model = getattr(kb.estimators, estimator)(**({"centers": 8} if estimator == "Nystrom" else {}))
    grid = {"n": [10, 20, 48], "ridge": [1e-4, 1e-1], "trials": 2, "extras": ["loo_mse"]}
    rows = Arrays(X, Y, scale="none", split=split)
    expected = kb.run(kb.Experiment(rows, kb.kernels.RBF(1.5), model, **grid))
    table = kb.run(kb.Experiment(Gram(K, Y, split=split), kb.kernels.Linear(), model, **grid))
    for name in ("test_mse", "train_mse", "loo_mse", "bias", "variance", "lam"):
        assert_allclose(table[name], expected[name], rtol=1e-7, err_msg=name)
    assert table.variance[table.n == 10].gt(0).all()
    assert (set(table.kernel), set(table.d)) == ({"precomputed"}, {0})


@pytest.mark.parametrize(
    "settings",
    [
        {"estimator": kb.estimators.RandomFeatures()},
        {"estimator": kb.estimators.Linearized()},
        {"extras": ["variance_bound"]},
    ],
)
def test_what_needs_features_is_refused_before_the_run(settings):
    with pytest.raises(kb.KrbenchError, match="features"):
        kb.run(kb.Experiment(Gram(K, Y), n=10, **settings), dry_run=True)


def test_a_file_equals_the_arrays_and_every_entry_is_in_the_digest(tmp_path):
    np.savez(tmp_path / "t.npz", y=Y, K=K, names=np.arange(3))
    source = opened(Gram(path=tmp_path / "t.npz"))
    assert source.digest == opened(Gram(K, Y)).digest
    assert "left out names" in said(source)
    assert not said(source, warning=True)
    assert source.digest != opened(Gram(changed((59, 59), 2), Y)).digest


def test_the_matrix_is_copied_and_only_the_target_is_centred():
    gram = K.copy()
    source = opened(Gram(gram, Y))
    gram *= 2
    assert_array_equal(source.gram, K)
    rows = all_training(source)
    chosen = Y[rows.x[:, 0].astype(int)]
    assert_allclose(rows.y[:, 0], chosen)


def test_words_are_class_labels():
    source = opened(Gram(K, ["a", "b", "c"] * 20, classes=["a", "c"]))
    rows = all_training(source)
    assert_allclose(rows.y, rows.x % 3 - 1)


@pytest.mark.parametrize(
    "gram",
    [
        X @ X.T,
        np.ones((60, 60)),
        np.zeros((60, 60)),
        rbf_kernel(X + 10, gamma=0.01),
        rbf_kernel(X.astype(np.float32), gamma=0.01),
    ],
)
def test_rounding_and_low_rank_are_no_fault(gram):
    source = opened(Gram(gram, Y))
    warned = said(source, warning=True)
    # A constant kernel sees every row as the same one.
    assert not warned if np.ptp(gram) else warned.startswith("100%") and "definite" not in warned
    assert_array_equal(source.gram, source.gram.T)


@pytest.mark.parametrize("gram", [euclidean_distances(X), changed((59, 59), 0.5), -K])
def test_an_indefinite_matrix_is_named(gram):
    warning = said(opened(Gram(gram, Y)), warning=True)
    assert "not positive semi-definite" in warning
    assert f"{np.linalg.eigvalsh(gram)[0]:.3g}" in warning


@pytest.mark.parametrize(
    ("gram", "y", "phrase"),
    [
        (changed((3, 7), 2), Y, "not symmetric: K[3, 7] is 2"),
        (np.tril(K), Y, "not symmetric"),
        (changed((3, 7), np.nan), Y, "K[3, 7] is not a finite"),
        (K[:, :50], Y, "shape (60, 50)"),
        (K.reshape(60, 6, 10), Y, "square"),
        (K, Y[:50], "60 rows and data.y has 50"),
        (K, [*Y[:59], np.nan], "row 59 (from 0) is missing"),
    ],
)
def test_mistakes(gram, y, phrase):
    refused(Gram(gram, y), phrase)


def test_mistakes_in_a_file(tmp_path):
    np.savez(tmp_path / "t.npz", kernel=K, y=Y)
    refused(Gram(path=tmp_path / "t.npz"), "no variable K, only: kernel, y")
    np.save(tmp_path / "t.npy", K)
    refused(Gram(path=tmp_path / "t.npy"), "reads an npz")


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({}, "data.path"),
        ({"K": K}, "both K and y"),
        ({"K": K, "y": Y, "path": "t.npz"}, "either"),
        ({"K": K, "y": Y, "scale": "standard"}, "data.scale=standard"),
        ({"K": K, "y": Y, "components": 2}, "no features"),
    ],
)
def test_bad_settings_are_refused_on_construction(settings, phrase):
    with pytest.raises(kb.KrbenchError, match=phrase):
        Gram(**settings)


def test_test_rows_that_also_train_are_found():
    thrice = np.repeat(np.arange(60), 3)
    data = Gram(K[thrice][:, thrice], Y[thrice], copies="ignore")
    assert "also train" in said(opened(data), warning=True)
    assert "also train" not in said(opened(Gram(K, Y)))
