"""One `fit` makes an estimator. It gets honest columns, or none."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from pytest import approx
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsRegressor

import krbench as kb
from krbench.estimators import Cost, Estimator, Fitted, Training


@dataclass
class Constant(Fitted):
    value: complex

    def predict(self, x):
        return np.full(len(x), self.value)


@dataclass(frozen=True)
class Median(Estimator):
    def fit(self, train):
        return Constant(np.median(train.y))


EXPERIMENT = kb.Experiment(kb.data.Synthetic(d=3), estimator=Median(), n=[5, 9], trials=1)


def test_its_variance_is_that_of_its_refits():
    source = EXPERIMENT.data._open(None)
    for row in kb.run(EXPERIMENT).itertuples():
        medians = [np.median(source.train(0, 0, row.n, fold).y) for fold in range(4)]
        assert (row.decomposition, row.variance) == ("resample", approx(np.var(medians, ddof=1)))


def test_it_has_one_row_for_each_size_whatever_the_ridge_and_the_kernel():
    table = kb.run(EXPERIMENT)
    assert list(table.n) == [5, 9] and set(table.kernel) == {"none"}
    assert table[["ridge", "ridge_decay", "lam"]].isna().all(axis=None)
    assert table.equals(kb.run(replace(EXPERIMENT, ridge=7, kernel=kb.kernels.Laplace())))


def test_an_extra_that_it_cannot_give_is_empty_with_a_note(capsys):
    extras = ["noise_gain", "variance_bound", "loo_mse", "dof", "coverage"]
    table = kb.run(replace(EXPERIMENT, extras=[*extras, "forecast"], spectrum=5))
    assert table[[*extras, "forecast_mse"]].isna().all(axis=None)
    said = capsys.readouterr().err
    assert said.count("estimator=median cannot give it") == 6 and "gives no deviation" in said


def test_what_needs_linearity_is_refused():
    with pytest.raises(kb.KrbenchError, match=r"decomposition=noise.*not linear"):
        kb.run(replace(EXPERIMENT, decomposition="noise"))
    with pytest.raises(kb.KrbenchError, match=r"estimator=median.*Measure"):
        kb.forecast(EXPERIMENT)


@pytest.mark.parametrize("wrong", [1e200, 1 + 1j, np.nan, "words"])
def test_a_wrong_prediction_fails_its_own_row_alone(wrong):
    class Faulty(Estimator):
        def fit(self, train):
            return Constant(wrong if train.n == 9 else 0.0)

    table = kb.run(replace(EXPERIMENT, estimator=Faulty(), n=[5, 9, 12]))
    assert list(table.status) == ["ok", "failed", "ok"]
    assert list(table.test_mse.isna()) == [False, True, False]


def test_a_model_that_writes_to_its_rows_changes_no_other_fit():
    class Scribbler(Median):
        def fit(self, train):
            fitted = super().fit(train)
            train.y[:] = 1e6
            return fitted

    scribbled = kb.run(replace(EXPERIMENT, estimator=Scribbler()))
    assert scribbled.test_mse.equals(kb.run(EXPERIMENT).test_mse)


def test_a_curve_may_share_work_and_a_cost_is_checked():
    class Running(Estimator):
        def fit(self, train):
            raise AssertionError("curve serves every cell")

        def curve(self, train, cells):
            sums = train.y.cumsum()
            return (Constant(sums[cell.n - 1] / cell.n) for cell in cells)

    class Greedy(Median):
        def cost(self, n, shape):
            return Cost(flops=0, bytes=1e15 * n)

    table = kb.run([replace(EXPERIMENT, estimator=e) for e in (Running(), kb.estimators.Mean())])
    assert list(table.test_mse[:2]) == approx(list(table.test_mse[2:]))
    with pytest.raises(kb.KrbenchError, match="of memory"):
        kb.run(replace(EXPERIMENT, estimator=Greedy()))


def test_any_object_that_predicts_is_a_fit():
    class Neighbours(Estimator):
        def fit(self, train):
            return KNeighborsRegressor(3).fit(train.x, train.y)

    wrapped = kb.estimators.Sklearn(KNeighborsRegressor(3))
    table = kb.run([replace(EXPERIMENT, estimator=each) for each in (Neighbours(), wrapped)])
    assert list(table.test_mse[:2]) == approx(list(table.test_mse[2:]))


def test_a_kernel_model_fits_plain_arrays():
    rng = np.random.default_rng(0)
    x, y, new = rng.normal(size=(30, 2)), rng.normal(size=30), rng.normal(size=(5, 2))
    y -= y.mean()
    fitted = kb.estimators.KRR().fit(Training(x, y, kernel=kb.kernels.RBF(1.0), ridge=0.01))
    direct = KernelRidge(alpha=0.3, kernel="rbf", gamma=0.5).fit(x, y)
    assert fitted.predict(new)[:, 0] == approx(direct.predict(new))


def test_estimators_nest():
    class Doubled(Estimator):
        """Tuned lengthscales follow the inputs, so doubling them changes nothing."""

        uses_kernel = True

        def fit(self, train):
            inner = kb.estimators.Tuned().fit(replace(train, x=2 * train.x))
            plain = kb.estimators.Tuned().fit(replace(train))
            assert inner.predict(2 * train.x) == approx(plain.predict(train.x))
            return plain

    table = kb.run(replace(EXPERIMENT, estimator=Doubled(), kernel=kb.kernels.Laplace(), n=20))
    assert (table.status[0], table.kernel[0]) == ("ok", "laplace") and table.lam[0] > 0
