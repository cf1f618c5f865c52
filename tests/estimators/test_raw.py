"""Models that get a table as the user has it, against their direct fits."""

import numpy as np
import pandas as pd
import plain
import pytest
import torch
from pytest import approx
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import krbench as kb
from krbench.estimators import Boosting, Sklearn

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"size": RNG.normal(50, 9, 160), "rooms": RNG.integers(1, 6, 160)})
TABLE["wall"] = pd.Categorical(RNG.choice(["brick", "stone", "wood"], 160))
Y = (TABLE["size"] / 9 + TABLE["wall"].cat.codes % 2 * 3 + RNG.normal(size=160)).to_numpy()
TABLE.loc[::7, "size"] = np.nan
GROUPS = np.arange(120) // 4


def split(x, y):
    return x[:120], y[:120], x[120:], y[120:]


def run(estimator, x=TABLE, y=Y, n="all", **settings):
    data = kb.data.Arrays(*split(x, y), shuffle=False, **settings)
    return plain.run(data, estimator=estimator, n=n)


def direct(model, x=TABLE, y=Y, **arguments):
    x, y, x_test, y_test = split(x, y)
    return approx(np.mean((model.fit(x, y, **arguments).predict(x_test) - y_test) ** 2), rel=1e-6)


def by_name():
    steps = (SimpleImputer(strategy="median"), ["size"]), (OneHotEncoder(), ["wall"])
    return make_pipeline(make_column_transformer(*steps), Ridge())


def test_a_pipeline_picks_columns_by_name_and_fills_their_gaps(capsys):
    assert run(Sklearn(by_name(), raw=True)).test_mse[0] == direct(by_name())
    assert run(Sklearn(by_name())).status[0] == "failed"
    assert "raw=True" in capsys.readouterr().err


def test_a_file_reaches_it_as_a_frame_does(tmp_path):
    for name, rows in [("train", slice(120)), ("test", slice(120, None))]:
        TABLE.assign(y=Y)[rows].to_csv(tmp_path / f"{name}.csv", index=False)
    paths = {"path": tmp_path / "train.csv", "test_path": tmp_path / "test.csv"}
    data = kb.data.File(**paths, target="y", shuffle=False)
    assert plain.run(data, estimator=Sklearn(by_name(), raw=True)).test_mse[0] == direct(by_name())


@pytest.mark.parametrize("inside", [False, True])
def test_a_search_gets_the_groups(inside, capsys):
    def search(model, key):
        return GridSearchCV(model, {key: [0.1, 3, 30, 300]}, cv=GroupKFold(3))

    model, key = search(by_name(), "ridge__alpha"), "groups"
    if inside:
        model, key = make_pipeline(by_name()[0], search(Ridge(), "alpha")), "gridsearchcv__groups"
    assert run(Sklearn(model, raw=True), group=GROUPS).test_mse[0] == direct(model, **{key: GROUPS})
    assert "not told" not in capsys.readouterr().err


class Single(BaseEstimator):
    def fit(self, x, y):
        solve = torch.linalg.lstsq(torch.from_numpy(x), torch.from_numpy(y)[:, None])
        self.weights_ = solve.solution[:, 0].float()
        return self

    def predict(self, x):
        return (torch.from_numpy(x) @ self.weights_).numpy()


def test_arrays_stay_arrays_of_their_own_type():
    x, y = RNG.normal(size=(160, 3)).astype("float32"), Y.astype("float32")
    assert run(Sklearn(Single(), raw=True), x, y).test_mse[0] == direct(Single(), x, y)
    assert run(Sklearn(Single()), x, y).status[0] == "failed"
    model = kb.fit(kb.Experiment(kb.data.Arrays(x, y), estimator=Sklearn(Single(), raw=True)), 50)
    assert model.predict(model.x_test) == approx(model.model.predict(np.array(model.x_test)))


def test_boosting_takes_categories_and_gaps():
    model = HistGradientBoostingRegressor(min_samples_leaf=5, categorical_features="from_dtype")
    assert run(Boosting()).test_mse[0] == direct(model)


def test_boosting_does_without_a_column_that_is_empty_in_its_rows():
    late = pd.Series(Y).where(TABLE.index > 30) ** 2
    with_it = run(Boosting(), TABLE.assign(late=late, word=TABLE.wall.where(late > 0)), n=[1, 20])
    assert list(with_it.test_mse) == approx(list(run(Boosting(), n=[1, 20]).test_mse))
