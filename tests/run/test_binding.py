"""Settings that are worked out from the data read no test input."""

import json

import plain
import pytest

import krbench as kb


@pytest.mark.parametrize(
    ("settings", "key", "word"),
    [
        ({"kernel": kb.kernels.RBF("median")}, "kernel.lengthscale", "median"),
        ({"estimator": kb.estimators.Linearized()}, "estimator.gamma", "auto"),
    ],
)
def test_each_rotating_fold_works_out_its_own(settings, key, word):
    x, y, _, _ = plain.rows(60, 3)

    def experiment(x):
        data = kb.data.Arrays(x, y, split="rotate", scale="none")
        return kb.Experiment(data, n=20, ridge=0.1, trials=2, decomposition="none", **settings)

    tested = (x[:, None] == kb.fit(experiment(x), trial=1).x_test).all(2).any(1)
    before, after = (kb.run(experiment(each)) for each in (x, x * (1 + 4 * tested[:, None])))
    assert before[key][1] == after[key][1] and before.train_mse[1] == after.train_mse[1]
    assert before[key][0] != after[key][0]
    assert json.loads(before.automatic[0])[key] == word
