"""The default encoding beside scikit-learn's, set up by hand: python benchmarks/encoding.py FOLDER

FOLDER holds the tables and their sets.csv. For each table with words or gaps, `tuned` trains on
the same rows under each encoding: two draws of 300 in each of five folds.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import krbench as kb

N, FOLDS, DRAWS, TEST_ROWS = 300, 5, 2, 1000


def by_hand(scale_words: bool):
    """The scaler acts on the numbers alone, or on every feature."""
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    words = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (words, make_column_selector(dtype_include="category")),
    )
    return make_pipeline(columns, StandardScaler(with_std=scale_words))


def error(x, y, x_test, y_test, **settings) -> float:
    data = kb.data.Arrays(x, y, x_test, y_test, copies="ignore", **settings)
    tuned = kb.estimators.Tuned()
    experiment = kb.Experiment(data, estimator=tuned, n=N, trials=DRAWS, decomposition="none")
    return kb.run(experiment).test_mse.mean()


def errors(train, test) -> dict[str, float]:
    x, x_test = (rows.frame.select_dtypes(exclude="datetime") for rows in (train, test))
    found = {"ours": error(x, train.y, x_test, test.y)}
    for name, scale_words in (("numbers scaled", False), ("all scaled", True)):
        steps = by_hand(scale_words).fit(x)
        encoded = steps.transform(x), train.y, steps.transform(x_test), test.y
        found[name] = error(*encoded, scale="none")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    logging.getLogger("krbench").setLevel(logging.ERROR)
    sets = pd.read_csv(folder / "sets.csv", keep_default_na=False).query("text + gaps > 0")
    print("Our test MSE over that of each encoding by hand:")
    ratios = {}
    for row in sets.itertuples():
        target = int(row.target) if row.target.isdecimal() else row.target
        drop = [name for name in row.drop.split(";") if name]
        path = folder / row.set / Path(row.path).name
        source = kb.data.File(path, target=target, drop=drop, split="rotate")._open(folder)
        folds = [
            errors(source.train(0, trial, source.pool), source.test(0, trial, TEST_ROWS))
            for trial in range(FOLDS)
        ]
        means = pd.DataFrame(folds).mean()
        ratios[row.set] = means.pop("ours") / means
        print(row.set, ratios[row.set].round(3).to_dict(), flush=True)
    print("geometric mean", np.exp(np.log(pd.DataFrame(ratios).T).mean()).round(3).to_dict())


if __name__ == "__main__":
    main()
