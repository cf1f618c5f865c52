import numpy as np
import pytest
from data.opening import RAW, all_testing, all_training, opened, refused, said
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from krbench.data import Arrays

RNG = np.random.default_rng(0)
X, Y = RNG.normal(5, [1, 10, 100], (40, 3)), RNG.normal(2000, 10, 40)
X_TEST, Y_TEST = RNG.normal(50, 7, (12, 3)), RNG.normal(0, 1, 12)


def numbered(rows, **settings):
    ids = np.arange(rows)
    return opened(Arrays(ids, ids, scale="none", center=False, **settings))


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(
    ("scale", "divisor"), [("none", 1), ("standard", X.std(axis=0)), ("range", np.ptp(X, axis=0))]
)
def test_statistics_come_from_the_whole_training_pool(scale, divisor, center):
    source = opened(Arrays(X, Y, X_TEST, Y_TEST, scale=scale, center=center, shuffle=False))
    for rows, x, y in (
        (source.train(0, 0, 4), X[:4], Y[:4]),
        (all_testing(source), X_TEST, Y_TEST),
    ):
        assert_allclose(rows.x, (x - center * X.mean(axis=0)) / divisor, rtol=1e-12)
        assert_array_equal(rows.y[:, 0], y)
    assert source.centred == center


@pytest.mark.parametrize("shape", [(3000, 50), (5, 50), (50, 3000), (1, 1)])
def test_moments_are_those_of_the_rows_handed_out(shape):
    x = np.random.default_rng(1).gamma(2, size=shape)
    source = opened(Arrays(x, x[:, 0], x + 9, x[:, 0], scale="range", center=shape[0] > 1))
    rows, d = all_training(source).x, shape[1]
    eigenvalues = np.linalg.svd(rows, compute_uv=False) ** 2 / len(rows)
    moments = source.moments()
    assert_allclose(
        [moments.tau, moments.q], [eigenvalues.sum() / d, (eigenvalues**2).sum() / d**2]
    )


def test_the_held_out_fifth_is_fixed_and_feeds_no_statistic():
    source = numbered(100)
    held_out = set(all_testing(source).x[:, 0])
    assert len(held_out) == 20
    assert held_out != set(range(80, 100))
    assert set(source.test(5, 7, 20).x[:, 0]) == held_out
    assert set(source.train(5, 7, 80).x[:, 0]) == set(range(100)) - held_out
    assert set(source.reference(1000)[:, 0]) == set(range(100)) - held_out
    standardised = all_training(opened(Arrays(np.arange(100), np.arange(100))))
    assert_allclose(standardised.x.mean(), 0, atol=1e-13)
    assert standardised.x.std() == pytest.approx(1, rel=1e-14)


def test_each_trial_has_its_own_order_unless_shuffling_is_off():
    source, ordered = numbered(100), numbered(100, shuffle=False)
    for draw in (source.train, source.test):
        assert len({tuple(draw(*key, 8).x[:, 0]) for key in [(0, 0), (0, 1), (1, 0)]}) == 3
    for rows in (ordered.train(3, 4, 80), ordered.test(3, 4, 20)):
        assert (np.diff(rows.x[:, 0]) > 0).all()
        assert_array_equal(rows.x, rows.y)


@given(st.integers(20, 200), st.integers(1, 16), st.integers(1, 8))
def test_resampled_sets_are_disjoint_and_grow_by_prefixes(rows, n, most):
    source = numbered(rows, noise=1)
    sets = [source.train(0, 1, n, rows) for rows in range(source.disjoint_sets(n, most))]
    assert len(np.unique([rows.x for rows in sets])) == n * len(sets)
    for index, rows in enumerate(sets):
        assert_array_equal(rows.x, rows.f)
        assert_array_equal(source.train(0, 1, n // 2 + 1, index).y, rows.y[: n // 2 + 1])


def test_noise_is_added_to_training_and_test_labels():
    source = numbered(50_000, noise=3)
    train, test = (rows.y - rows.f for rows in (source.train(0, 0, 10_000), all_testing(source)))
    assert_allclose([train.std(), test.std()], 3, rtol=0.04)
    assert abs(np.corrcoef(train[:, 0], test[:, 0])[0, 1]) < 0.05
    assert_array_equal(source.test(0, 0, 7).y, all_testing(source).y[:7])


@pytest.mark.parametrize("scale", ["standard", "range"])
def test_a_constant_feature_is_left_unscaled(scale):
    rounded = np.where(np.arange(40) % 2, 0.3, 0.1 + 0.2)
    x = np.column_stack([np.full(40, 0.1), rounded, np.zeros(40), X[:, 0] * 1e-30])
    source = opened(Arrays(x, Y, scale=scale))
    rows = all_training(source).x
    assert np.abs(rows[:, :3]).max() < 1e-16
    assert np.ptp(rows[:, 3]) >= 0.999
    assert "3 of the 4 features" in said(source)


def test_a_large_mean_costs_the_deviation_no_digits():
    x = 1e12 + np.arange(40.0)
    assert all_training(opened(Arrays(x, Y, x, Y))).x.std() == pytest.approx(1, rel=1e-13)


def test_one_row_can_train_if_another_tests():
    source = opened(Arrays([1], [1], [3], [4], **RAW))
    assert (all_training(source).x.item(), all_testing(source).y.item()) == (1, 4)
    refused(Arrays([1], [1]), "none to test on")


def test_statistics_that_overflow_are_refused():
    refused(Arrays(X * 1e200, Y), "overflows")


def test_rows_handed_out_are_copies():
    x, y = X.copy(), Y.copy()
    rows = all_training(opened(Arrays(x, y, X_TEST, Y_TEST, **RAW)))
    x[:], y[:] = 0, 0
    assert_array_equal(rows.x, X)
    assert_array_equal(rows.f[:, 0], Y)


def totals(rows, whole):
    shares = np.random.default_rng(2).dirichlet(np.ones(12), rows).astype(np.float32)
    return (shares * np.float32(whole)).cumsum(axis=1)[:, -1]


@pytest.mark.parametrize("saved", [np.float64, lambda column: column.astype(str).astype(float)])
@pytest.mark.parametrize("scale", ["standard", "range"])
@pytest.mark.parametrize("whole", [1, 100])
def test_float32_rounding_is_not_scaled_up_into_a_feature(saved, scale, whole):
    column = saved(totals(40, whole))
    assert np.ptp(column) > 0
    ours, exact = (
        opened(Arrays(np.column_stack([X, last]), Y, scale=scale, center=whole == 1))
        for last in (column, np.full(40, whole))
    )
    for rows in (all_training, all_testing):
        assert_array_equal(rows(ours).x, rows(exact).x)
    assert "Feature 3 (counting from 0)" in said(ours)


@pytest.mark.parametrize(
    "column", [1e7 + np.arange(40) % 3, 1 + 1e-8 * Y, 1e-8 * totals(40, 1) - 1e-8]
)
def test_a_narrow_feature_that_is_not_rounding_is_scaled(column):
    assert all_training(opened(Arrays(column, Y))).x.std() == pytest.approx(1)


@pytest.mark.parametrize("shape", [(5000, 6), (12, 30)])
@pytest.mark.parametrize(("scale", "center"), [("standard", True), ("none", False)])
def test_components_are_scikit_learns(shape, scale, center):
    rng, d = np.random.default_rng(3), shape[1]
    x, x_test = np.split(rng.normal(4, 1, (shape[0] + 9, d)) @ rng.normal(size=(d, d)), [-9])
    data = Arrays(
        x, x[:, 0], x_test, Y[:9], scale=scale, center=center, shuffle=False, components=4
    )
    source, divisor = opened(data), x.std(axis=0) if scale == "standard" else 1
    pca = PCA(4, svd_solver="full").fit(x / divisor)
    assert source.d == 4
    assert_allclose(all_training(source).x, pca.transform(x / divisor), atol=1e-10)
    assert_allclose(source.encoder(x_test), pca.transform(x_test / divisor), atol=1e-10)
    assert_array_equal(source.train(0, 0, 3).x, all_training(source).x[:3])


def test_too_many_components():
    refused(Arrays(X, Y, components=4), "data.components=4", "only 3 features")
    refused(Arrays(X.T, Y[:3], components=3), "data.components=3", "only 2 training rows")


@pytest.mark.parametrize("classes", [2, 4])
def test_flipped_labels_go_evenly_to_the_other_classes_in_training_alone(classes):
    def labels(rows):
        y = rows.y
        return y.argmax(axis=1) if classes > 2 else y[:, 0] > 0

    truth = np.arange(10_000) % classes
    source = opened(Arrays(truth, truth, classes="all", flip=0.3, scale="none"))
    mean, train, test = (
        -source.encoder(np.zeros((1, 1))),
        all_training(source),
        all_testing(source),
    )
    assert_array_equal(labels(test), np.rint(test.x + mean)[:, 0])
    steps = (labels(train) - np.rint(train.x + mean)[:, 0].astype(int)) % classes
    assert np.count_nonzero(steps) == 2400
    assert_allclose(np.bincount(steps)[1:], 2400 / (classes - 1), atol=5 * np.sqrt(2400) / 2)
    assert_array_equal(source.train(0, 0, 50).y, train.y[:50])


def test_only_class_labels_can_be_flipped():
    refused(Arrays(X, Y, flip=0.1), "data.flip=0.1", "class labels")


@pytest.mark.parametrize("split", ["fixed", "rotate"])
def test_rows_in_the_datas_own_units(split):
    source = opened(Arrays(X, Y, split=split))
    own, rows = source.for_trial(3), source.test(1, 3, 5)
    x, y = rows.frame.to_numpy(), rows.y
    assert {(*row, *label) for row, label in zip(x, y, strict=True)} < set(
        zip(*X.T, Y, strict=True)
    )
    assert_array_equal(own.encoder(x), source.test(1, 3, 5).x)
    assert_array_equal(y, source.test(1, 3, 5).y)


def test_the_features_rank_is_given_only_where_the_rows_show_it():
    dependent = np.column_stack([X, X[:, 0] - X[:, 1], np.ones(40)])
    assert opened(Arrays(dependent, Y)).feature_rank(10) == 3
    assert opened(Arrays(X, Y)).feature_rank(2) == 3
    assert opened(Arrays(X.T, Y[:3], X.T, Y[:3])).feature_rank(3) == 40


def test_a_label_is_text():
    assert Arrays(X, Y, label=2024)._settings()["data.label"] == "2024"


def test_the_description_for_the_report():
    about = opened(Arrays(X, Y, split="last", components=2, scale="range")).about
    assert about["rows"] == "32 to train and 8 to test"
    assert "2 principal components" in about["features"]
    assert "centred and divided by its range" in about["scaling"]
    assert "last fifth" in about["test rows"]
