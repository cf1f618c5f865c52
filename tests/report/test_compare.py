import itertools

import numpy as np
import pandas as pd
import pytest
from report.by_hand import FIXED, ROTATE, SYNTHETIC, made, on, stacked
from scipy import stats

import krbench as kb
from krbench._analysis.spread import Spread

RNG = np.random.default_rng(0)
LUCK = RNG.normal(5, 1, 10)
THREE = {
    name: LUCK + RNG.normal(gap, 0.1, 10) for name, gap in zip("abc", (0.4, 0, 0.05), strict=True)
}


def by_model(table, **arguments):
    return kb.compare(table, **arguments).set_index("model")


def stepped_down(p_values):
    ordered = sorted(p_values.values())
    steps = [(len(ordered) - place) * p for place, p in enumerate(ordered)]
    return {key: min(1, max(steps[: ordered.index(p) + 1])) for key, p in p_values.items()}


@pytest.mark.parametrize(
    ("protocol", "words"),
    [(SYNTHETIC, "new rows"), (FIXED, "rows alone"), (FIXED | {"pool_rows": None}, "check that n")],
)
def test_independent_trials_get_the_paired_t_test(protocol, words, capsys):
    table = made(THREE, protocol=protocol)
    tests = {x + y: stats.ttest_rel(THREE[x], THREE[y]) for x, y in ("ab", "cb", "ac")}
    p_values = stepped_down({pair: test.pvalue for pair, test in tests.items()})
    result = by_model(table)
    assert list(result.index) == list("bca") and list(result["rank"]) == [1, 2, 3]
    assert list(result) == [
        "data",
        "n",
        "mean",
        "stderr",
        "difference",
        "low",
        "high",
        "p_value",
        "rank",
    ]
    for name in "ac":
        row, values = result.loc[name], THREE[name]
        assert [row["mean"], row.stderr] == pytest.approx([values.mean(), stats.sem(values)])
        assert [row.low, row.high] == pytest.approx(list(tests[name + "b"].confidence_interval()))
        assert row.difference == pytest.approx(values.mean() - THREE["b"].mean())
        assert row.p_value == pytest.approx(p_values[name + "b"], rel=1e-6)
    assert words in capsys.readouterr().err

    named = by_model(table, reference="c")
    p_values = stepped_down({pair: tests[pair].pvalue for pair in ("cb", "ac")})
    assert list(named.p_value[["b", "a"]]) == pytest.approx([p_values["cb"], p_values["ac"]])
    assert named.difference["b"] < 0 == named.difference["c"]


@pytest.mark.parametrize(("trials", "n_test"), [(10, 100), (7, 30)])
def test_rotating_folds_get_the_corrected_test(trials, n_test, capsys):
    values = {name: THREE[name][:trials] for name in "ab"}
    row = by_model(made(values, [400], ROTATE, n_test=n_test)).loc["a"]
    folds = [np.mean((values["a"] - values["b"])[fold::5]) for fold in range(5)]
    t = stats.t(4, np.mean(folds), np.sqrt(np.var(folds, ddof=1) * (1 / 5 + n_test / 400)))
    assert [row.low, row.high, row.p_value] == pytest.approx([*t.interval(0.95), 2 * t.cdf(0)])
    assert row["data"] == "pol" and "test fold rotates" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (made(THREE, [201], FIXED), "nearly the same fit"),
        (made(THREE, [201], ROTATE, seed=lambda rows: rows.trial, test_fold=0), "nearly the same"),
        (made(THREE, protocol=FIXED, resamples=4, fits=1).drop(columns="pool_rows"), "nearly the"),
        (made(THREE, protocol=FIXED | {"data.shuffle": False}), "share their rows"),
        (made(THREE).query("trial == 0"), "One trial"),
    ],
)
def test_trials_that_are_no_separate_evidence_give_no_interval(table, words, capsys):
    result = kb.compare(table)
    assert result[["stderr", "low", "high", "p_value"]].isna().all(axis=None)
    assert result.difference.max() > 0 and words in capsys.readouterr().err


def p_values_of_two_features(weights, repeats):
    """Least squares on one feature against another, on 200 rows in five folds, with 20 trials."""
    rng, folds = np.random.default_rng(1), np.arange(20) % 5
    rows = made({"a": folds}, protocol=ROTATE, pool_rows=160, n_test=40)
    index = pd.MultiIndex.from_frame(rows[["seed", "trial"]])
    for _ in range(repeats):
        x = rng.normal(size=(200, 2))
        y, errors = (x @ weights + rng.normal(size=200))[:, None], []
        for fold in folds:
            test = np.arange(200) % 5 == fold
            train = rng.permutation(np.flatnonzero(~test))[:100]
            slopes = (x * y)[train].sum(0) / (x[train] ** 2).sum(0)
            errors.append(((x * slopes - y)[test] ** 2).mean(0))
        spread = Spread(pd.DataFrame(errors, index), rows, 100)
        yield spread.p_value(spread.draws @ [1, -1])


def test_equal_models_are_rarely_told_apart_and_unequal_ones_mostly():
    assert np.mean([p < 0.05 for p in p_values_of_two_features([1, 1], 400)]) <= 0.07
    assert np.mean([p < 0.05 for p in p_values_of_two_features([1, 0], 100)]) >= 0.8


def test_rounding_is_a_tie():
    result = kb.compare(made({"a": LUCK, "b": LUCK * (1 + 1e-13)}))
    assert list(result["rank"]) == [1, 1] and result.p_value.max() == 1


def test_models_stand_at_a_size_that_they_share():
    table = made({"a": [[3, 2, 0.1]] * 2, "b": [[4, 1, 9]] * 2}, [10, 20, 30])
    table = table.query("n < 30 or estimator == 'a'")
    assert kb.compare(table)[["model", "n"]].to_numpy().tolist() == [["b", 20], ["a", 20]]
    assert list(kb.compare(table, n="all").model) == list("abba")
    assert list(kb.compare(table, n=10.0)["mean"]) == [3, 4]
    with pytest.raises(kb.KrbenchError, match=r"not run for b\. All models share 10, 20"):
        kb.compare(table, n=30)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"n_test": 50},
        {"n": 50},
        {"data.noise": 0.5},
        {"data.flip": 0.1},
        {"data.split": "3"},
        {"data_digest": "edited"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_rows_that_met_other_data_are_not_paired(change):
    table = stacked(
        made({"a": LUCK}, protocol=ROTATE), made({"b": LUCK}, protocol=ROTATE, **change)
    )
    with pytest.raises(kb.KrbenchError, match=r"same (data|rows)|share no size"):
        kb.compare(table)


def test_a_sweep_over_the_data_is_compared_within_each_value_and_scaling_is_the_models():
    noisy = stacked(*(made(THREE, **{"data.noise": noise}) for noise in (0.5, 2)))
    result = kb.compare(noisy)
    assert list(result["data"].unique()) == ["synthetic, noise=0.5", "synthetic, noise=2"]
    assert list(result.model) == list("bca") * 2
    scaled = [made({"a": THREE[s[0]]}, protocol=FIXED | {"data.scale": s}) for s in ("a", "b")]
    assert kb.compare(stacked(*scaled)).p_value.min() < 0.01


def test_missing_trials_are_dropped_for_all_and_a_repeated_row_counts_once(capsys):
    table = made(THREE)
    result = kb.compare(stacked(table.query("estimator != 'a' or trial > 2"), table[-3:]))
    assert "only the 7 trials" in capsys.readouterr().err
    pd.testing.assert_frame_equal(result, kb.compare(table.query("trial > 2")))


@pytest.mark.parametrize(
    "damage", [{"status": "failed"}, {"status": "unconverged"}, {"test_mse": np.nan}], ids=str
)
def test_a_model_with_a_bad_trial_has_no_mean(damage, capsys):
    table = made(THREE)
    table.loc[12, list(damage)] = list(damage.values())
    result = kb.compare(table)
    assert "b on synthetic is left out at n = 100" in capsys.readouterr().err
    assert result.model[2] == "b" and result.loc[2, "mean":].isna().all()
    others = kb.compare(table.query("estimator != 'b'"))
    pd.testing.assert_frame_equal(result[:2], others, check_dtype=False)
    assert kb.compare(table, reference="b").difference.isna().all()


def test_a_reference_is_named_by_any_parts_that_tell_it_apart():
    table = stacked(*(made({"tuned": THREE[name]}, kernel=name) for name in "ab"))
    assert by_model(table, reference="a").difference["a, tuned"] == 0
    for reference, words in (("tuned", "several"), ("forest", '"a, tuned", "b, tuned"')):
        with pytest.raises(kb.KrbenchError, match=words):
            kb.compare(table, reference=reference)


@pytest.mark.parametrize("arguments", [{"n": "most"}, {"n": 0}, {"metric": "n"}, {"metric": "mse"}])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(kb.KrbenchError, match=f"^{next(iter(arguments))}="):
        kb.compare(made(THREE), **arguments)


def test_ranks_count_only_the_sets_that_have_every_model():
    means = {"p": [[1, 2, 4], [3, 1, 2]], "q": [[800, 100, 100], [1, 2, np.nan]], "r": [[1, 9]] * 2}
    table = stacked(
        *(
            made(dict(zip("abc", np.transpose(values), strict=False)), [10, 20], on(name))
            for name, values in means.items()
        )
    )
    result = kb.ranks(table).sort_values(["n", "model"])
    assert result[["n", "model"]].to_numpy().tolist() == [
        *map(list, itertools.product([10, 20], "abc"))
    ]
    assert list(result["rank"]) == [2, 1.75, 2.25, 3, 1, 2]
    assert list(result.ratio) == pytest.approx([8**0.5, 2**0.5, 2, 3, 1, 2])
    assert list(result.sets) == [2, 2, 2, 1, 1, 1]
    with pytest.raises(kb.KrbenchError, match="No data set has every model"):
        kb.ranks(table.query("experiment not in ('ap', 'aq')"))


def test_a_tie_at_many_times_the_error_is_pointed_out(capsys):
    result = by_model(made({"a": [1, 1.1, 0.9, 1, 1], "b": [1.2, 1.3, 90, 1.2, 1.1]}))
    assert result.p_value["b"] > 0.05
    assert "over twice its error: b on synthetic" in capsys.readouterr().err


def test_forecasts_from_two_pilots_add_no_model():
    x = np.random.default_rng(0).normal(size=(100, 3))
    shared = {"data": kb.data.Arrays(x, x[:, 0], split="rotate"), "ridge": 1e-3, "trials": 2}
    models = [kb.estimators.KRR(), kb.estimators.Mean()]
    measured = kb.run([kb.Experiment(estimator=m, n=[10, 20], **shared) for m in models])
    forecasts = kb.forecast([kb.Experiment(n=[100, 200], pilot=p, **shared) for p in (30, 60)])
    pd.testing.assert_frame_equal(kb.compare(stacked(measured, forecasts)), kb.compare(measured))
    assert (kb.rates(forecasts, y="forecast_mse").slope < 0).all()
