import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report.by_hand import FIXED, ROTATE, made, on, stacked, with_parts
from scipy import stats

import krbench as kb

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


def test_independent_trials_get_the_paired_t_test_of_log_ratios(capsys):
    table, logs = made(THREE), {name: np.log(values) for name, values in THREE.items()}
    tests = {x + y: stats.ttest_rel(logs[x], logs[y]) for x, y in ("ab", "cb", "ac")}
    p_values = stepped_down({pair: tests[pair].pvalue for pair in ("ab", "cb")})
    result = by_model(table)
    assert list(result.index) == list("bca") and list(result["rank"]) == [1, 2, 3]
    assert list(result.verdict) == ["best", "tied" if p_values["cb"] > 0.05 else "worse", "worse"]
    for name in "ac":
        row, values = result.loc[name], THREE[name]
        assert [row["mean"], row.stderr] == pytest.approx([values.mean(), stats.sem(values)])
        gap = stats.ttest_rel(values, THREE["b"]).confidence_interval()
        assert [row.low, row.difference, row.high] == pytest.approx([gap[0], np.mean(gap), gap[1]])
        ratio = np.exp(tests[name + "b"].confidence_interval())
        assert [row.ratio_low, row.ratio_high] == pytest.approx(ratio)
        assert row.ratio == pytest.approx(stats.gmean(values / THREE["b"]))
        assert row.p_value == pytest.approx(p_values[name + "b"], rel=1e-6)
    assert "new rows" in capsys.readouterr().err

    named = by_model(table, reference="a")
    p_values = stepped_down({pair: tests[pair].pvalue for pair in ("ab", "ac")})
    assert list(named.p_value[["b", "c"]]) == pytest.approx([p_values["ab"], p_values["ac"]])
    assert list(named.verdict) == ["better", "better", "reference"] and named.ratio["a"] == 1


@pytest.mark.parametrize(("trials", "n_test"), [(10, 100), (7, 30)])
def test_rotating_folds_get_the_corrected_test(trials, n_test, capsys):
    values = {name: THREE[name][:trials] for name in "ab"}
    row = by_model(made(values, [400], ROTATE, n_test=n_test)).loc["a"]
    folds = [np.log(values["a"][f::5].mean() / values["b"][f::5].mean()) for f in range(5)]
    t = stats.t(4, np.mean(folds), np.sqrt(np.var(folds, ddof=1) * (1 / 5 + n_test / 400)))
    assert [row.ratio_low, row.ratio_high] == pytest.approx(np.exp(t.interval(0.95)))
    assert row.p_value == pytest.approx(2 * t.cdf(0))
    assert row["data"] == "pol" and "test fold rotates" in capsys.readouterr().err


def one_test_set(n=100):
    """A table, and its squared errors by model, trial and part."""
    rng = np.random.default_rng(2)
    errors = rng.gamma(9, size=(2, 1, 10)) * rng.gamma(50, size=(2, 5, 1)) * [[[1.3]], [[1]]]
    table = made(dict(zip("ab", errors.mean(2), strict=True)), [n], FIXED)
    parts = [[np.delete(row, k).mean() for k in range(10)] for row in errors.reshape(10, 10)]
    return with_parts(table, parts), errors


@pytest.mark.parametrize(("n", "widening"), [(100, 1), (400, 1 + 100 / 400)])
def test_one_test_set_adds_the_jackknife_over_its_parts(n, widening, capsys):
    table, errors = one_test_set(n)

    def logs(kept):
        return np.log(kept[0].mean(1) / kept[1].mean(1))

    left_out = np.array([logs(np.delete(errors, k, axis=2)).mean() for k in range(10)])
    trials = stats.sem(logs(errors)) ** 2
    parts = 0.9 * ((left_out - left_out.mean()) ** 2).sum() * widening
    welch = (trials + parts) ** 2 / (trials**2 / 4 + parts**2 / 9)
    t = stats.t(welch, logs(errors).mean(), np.sqrt(trials + parts))
    row = by_model(table, reference="b").loc["a"]
    assert [row.ratio_low, row.ratio_high] == pytest.approx(np.exp(t.interval(0.95)))
    assert row.p_value == pytest.approx(2 * min(t.cdf(0), t.sf(0)))
    assert ("widened for the training rows" in capsys.readouterr().err) == (widening > 1)


def test_a_model_stored_without_parts_alone_goes_untested(capsys):
    table, _ = one_test_set()
    result = by_model(stacked(table, made({"old": 1e4 + LUCK[:5]}, protocol=FIXED)))
    assert result.verdict["old"] == "untested" and result.p_value.count() == 1
    assert "no test_mse on its parts" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (made(THREE, protocol=FIXED), "no test_mse on its parts"),
        (made(THREE, [201], ROTATE, seed=lambda rows: rows.trial, test_fold=0), "one test set"),
        (made(THREE).query("trial == 0"), "One trial"),
    ],
)
def test_trials_that_are_too_little_evidence_give_no_interval(table, words, capsys):
    result = kb.compare(table)
    assert result[["stderr", "low", "high", "ratio_low", "p_value"]].isna().all(axis=None)
    assert result.ratio.max() > 1 and words in capsys.readouterr().err
    assert list(result.verdict) == ["best", "untested", "untested"]


def test_time_needs_no_parts_but_trials_that_differ():
    table = made(THREE, protocol=FIXED, y="seconds")
    assert kb.compare(table, metric="seconds").p_value.count() == 2
    assert kb.compare(table.assign(n=201), metric="seconds").p_value.count() == 0


@pytest.mark.parametrize(("metric", "shift"), [("test_nlpd", 0), ("test_mse", -THREE["b"].min())])
def test_differences_are_tested_where_ratios_mean_nothing(metric, shift):
    result = by_model(made({n: THREE[n] + shift for n in "ab"}, y=metric), metric=metric)
    assert result.p_value["a"] == pytest.approx(stats.ttest_rel(THREE["a"], THREE["b"]).pvalue)
    assert result.ratio.isna().all()


def test_nothing_is_claimed_of_a_model_that_mostly_wins_but_is_worse_on_average():
    wild = np.array([0.3] * 19 + [30])
    assert stats.ttest_1samp(np.log(wild), 0).pvalue < 0.001
    row = by_model(made({"steady": np.ones(20), "wild": wild})).loc["wild"]
    assert (row.verdict, row.p_value, row.ratio_high) == ("tied", 1, 1)


def test_the_coverage_nearest_to_90_percent_is_best_and_a_model_without_one_is_absent(capsys):
    noise = np.random.default_rng(0).normal(0, 0.005, (3, 10))
    shares = dict(zip(("low", "near", "high"), noise + np.c_[[0.7, 0.89, 0.99]], strict=True))
    table = made(shares | {"tree": np.full(10, np.nan)}, y="coverage", test_mse=1.0)
    table.loc[30, "status"] = "failed"
    result = by_model(table, metric="coverage")
    assert list(result.index) == ["near", "high", "low"] and result.ratio.isna().all()
    assert result["mean"]["high"] == pytest.approx(shares["high"].mean())
    test = stats.ttest_rel(shares["high"] - 0.9, 0.9 - shares["near"])
    assert list(result.loc["high", ["low", "high"]]) == pytest.approx(test.confidence_interval())
    assert "no coverage: tree" in capsys.readouterr().err


def test_a_coverage_is_no_worse_if_the_best_may_lie_as_far_on_the_other_side():
    shares = np.linspace(0.8, 1, 10)
    result = kb.compare(made({"a": shares, "b": shares - 0.01}, y="coverage"), metric="coverage")
    assert list(result.verdict) == ["best", "tied"]


def test_the_rmse_needs_no_extra():
    table, errors = one_test_set()
    result, squared = (by_model(table, metric=name) for name in ("test_rmse", "test_mse"))
    assert result["mean"]["a"] == pytest.approx(np.sqrt(errors[0].mean(1)).mean())
    assert list(result.ratio_high**2) == pytest.approx(list(squared.ratio_high))
    scaled = by_model(table.assign(label_variance=4.0), metric="test_nrmse")
    assert list(scaled.stderr) == pytest.approx(list(result.stderr / 2))


@pytest.mark.parametrize("metric", ["test_mse", "test_rmse"])
@pytest.mark.parametrize("labels", [{"label_mean_square": 0.01}, {}], ids=["sized", "unsized"])
def test_errors_at_the_rounding_of_the_labels_are_a_tie(labels, metric):
    table = made({"a": np.zeros(5), "b": np.full(5, 1.9e-34)}, **labels)
    assert list(kb.compare(table, metric=metric).verdict) == ["best", "best"]
    assert list(kb.ranks(table, metric)["rank"]) == [1.5, 1.5]


@settings(max_examples=10, deadline=None)
@given(st.integers(-100, 100), st.randoms(use_true_random=False))
def test_no_verdict_depends_on_the_units_or_the_order_of_rows(power, random):
    table = made(THREE, label_mean_square=9.0).sample(frac=1, random_state=random.randrange(99))
    table[["test_mse", "label_mean_square"]] *= 10.0**power
    columns = ["model", "ratio", "ratio_low", "p_value", "verdict"]
    pd.testing.assert_frame_equal(kb.compare(table)[columns], kb.compare(made(THREE))[columns])


def test_the_share_of_test_rows_that_also_train_is_stated(capsys):
    shares = {"kegg": 0.42, "pol": 0.0}
    kb.compare(stacked(*(made(THREE, protocol=on(s), test_overlap=shares[s]) for s in shares)))
    assert "memorise: 42% on kegg." in capsys.readouterr().err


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
    scaled = [made({"a": THREE[s[0]]}, protocol=ROTATE | {"data.scale": s}) for s in ("a", "b")]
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
    assert "no finite test_mse: b on synthetic at n = 100" in capsys.readouterr().err
    assert (result.model[2], result.verdict[2]) == ("b", "failed")
    assert result.loc[2, "mean":"ratio_high"].isna().all()
    others = kb.compare(table.query("estimator != 'b'"))
    pd.testing.assert_frame_equal(result[:2], others, check_dtype=False)
    assert kb.compare(table, reference="b").difference.isna().all()


def test_a_reference_is_named_by_any_parts_that_tell_it_apart():
    table = stacked(*(made({"tuned": THREE[name]}, kernel=name) for name in "ab"))
    assert by_model(table, reference="a").difference["a, tuned"] == 0
    for reference, words in (("tuned", "several"), ("forest", '"a, tuned", "b, tuned"')):
        with pytest.raises(kb.KrbenchError, match=words):
            kb.compare(table, reference=reference)


@pytest.mark.parametrize(
    ("reference", "found"),
    [("RFM", "RFM (ours)"), ("ours", "RFM (ours)"), ("Ard", "ard"), ("xrfm", "xRFM-2")],
)
def test_a_reference_is_found_by_its_words(reference, found):
    table = made(dict.fromkeys(["RFM (ours)", "xRFM-2", "ard", "standard"], LUCK))
    assert by_model(table, reference=reference).verdict[found] == "reference"


@pytest.mark.parametrize("arguments", [{"n": "most"}, {"n": 0}, {"metric": "n"}, {"metric": "mse"}])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(kb.KrbenchError, match=f"^{next(iter(arguments))}="):
        kb.compare(made(THREE), **arguments)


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


@pytest.mark.parametrize("settings", [{}, {"split": "last", "shuffle": False}])
def test_a_few_rows_of_a_larger_test_set_still_give_a_verdict(settings):
    x = np.random.default_rng(0).normal(size=(1000, 2))
    data = kb.data.Arrays(x, x[:, 0] + 0.1 * x[:, 1] ** 2, **settings)
    grid = {"n": 30, "ridge": 1e-3, "n_test": 15, "decomposition": "none"}
    rivals = kb.estimators.KRR(), kb.estimators.Mean()
    table = kb.run([kb.Experiment(data, estimator=each, **grid) for each in rivals])
    assert table.test_mse_jackknife.str.count(",").eq(9).all()
    assert 0 < kb.compare(table).p_value[1] < 1


def test_rows_of_an_older_release_are_named_as_the_ones_to_run_again(capsys):
    newer = made({"b": THREE["b"], "c": THREE["c"]}, protocol=ROTATE | {"data.copies": "group"})
    assert set(by_model(stacked(made({"a": THREE["a"]}, protocol=ROTATE), newer)).index) == {*"bc"}
    assert "Run again: a on pol." in capsys.readouterr().err
    kb.compare(newer)
    assert "older" not in capsys.readouterr().err
