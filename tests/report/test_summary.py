import numpy as np
import pandas as pd
import pytest
from results.made_up import trials

from krbench._analysis.curves import data_sets
from krbench._analysis.peaks import peak
from krbench._report import findings
from krbench._report.page import page
from krbench._report.summary import summary
from krbench._results.store import table


def with_risks(risks, settings=None, **columns):
    """Three equal trials at n = 10, 20, 30, with a list of risks for each ridge."""

    def column(by_ridge):
        return lambda rows: [
            by_ridge[r][n // 10 - 1] for n, r in zip(rows.n, rows.ridge, strict=True)
        ]

    settings = {"n": [10, 20, 30], "ridge": list(risks)} | (settings or {})
    columns = {name: column(values) for name, values in (columns | {"test_mse": risks}).items()}
    return trials(settings=settings, columns=columns)


def models(records):
    (data,) = data_sets(table(records))
    return findings.model_table(data, findings.seconds_by_experiment(records)).to_dict("records")


@pytest.mark.parametrize(
    ("medians", "spread", "count", "expected"),
    [
        ([1, 2, 9, 2, 1], 0.1, 5, 2),
        ([9, 3, 5, 2, 1], 0.1, 5, 2),  # double descent that starts above its peak
        ([1, 3, 1, 5, 1], 0.1, 5, 3),
        ([5, 4, 3, 2, 1], 0.1, 5, None),
        ([1, 2, 3, 4, 5], 0.1, 5, None),
        ([3, 1, 2, 3, 4], 0.1, 5, None),
        ([1, 1.05, 1], 0.0, 5, None),
        ([1, 1.3, 1], 0.2, 5, None),
        ([1, 1.3, 1], 0.0, 5, 1),
        ([1, 1.3, 1], 0.0, 1, None),
        ([1, 1e-30, 9e-30, 1e-30], 0.0, 5, None),
        ([1, 9], 0.0, 5, None),
        ([1], 0.0, 5, None),
        ([2, np.inf, 1], 0.0, 5, 1),
        ([np.inf, 1], 0.0, 1, 0),
    ],
)
def test_a_peak_is_interior_and_clear_of_the_noise(medians, spread, count, expected):
    median = pd.Series(medians, dtype=float)
    points = {"low": median - spread, "median": median, "high": median + spread, "trials": count}
    assert peak(pd.DataFrame(points)) == expected


def test_the_printed_summary():
    risks = {0.0: [2, 9, 1.5], 0.1: [2, 1.75, 1.25], 1.0: [1.5, 1.5, 1.5]}
    estimates = {0.0: [1, 1, 3], 0.1: [2, 2, 2], 1.0: [3, 3, 1]}
    records = with_risks(risks, loo_mse=estimates)
    assert summary(records * 2).splitlines()[:10] == [
        "synthetic (d = 50): rbf, krr. Medians over trials.",
        "  curve      trials  peak at n  peak height  test MSE at n = 30",
        "  ridge=0         3         20            9                 1.5",
        "  ridge=0.1       3          -            -                1.25",
        "  ridge=1         3          -            -                 1.5",
        "",
        "  model     at n  best ridge  its test MSE  leave-one-out picks  and gets   time",
        "  rbf, krr    30         0.1          1.25                    1       1.5  4.5 s",
        "",
        "The best ridge has the lowest mean on the test rows, so its MSE is optimistic.",
    ]


def test_ridges_are_compared_at_one_size_and_within_one_model():
    records = with_risks({0.0: [3, 3, 0.1]}) + with_risks({0.1: [2, 2]}, {"n": [10, 20]})
    records += with_risks({1.0: [1, 1, 1]}, {"kernel": "poly"})
    assert [list(row.values()) for row in models(records)] == [
        ["poly", "-", "-", "-", "4.5 s"],
        ["rbf", "20", "0.1", "2", "9 s"],
    ]


def test_a_forecast_is_never_listed_as_a_measurement():
    columns = {"forecast_mse": 7.0, "forecast_extrapolated": lambda rows: rows.n > 100}
    text = summary(trials(settings={"ridge": [0.0]}, columns=columns))
    lines = [line for line in text.splitlines() if line.endswith(" 7")]
    assert [line.split("  ")[1] for line in lines] == ["forecast, extrapolated"]


def test_the_linearization_error_and_rank_loss_are_shown():
    def status(rows):
        return rows.status.mask((rows.n > 50) & (rows.ridge == 0), "rank_deficient")

    records = trials(columns={"linearization_error": 2.1, "status": status})
    assert models(records)[0]["linearization error"] == "2.1"
    assert "Rank loss at n = 70 to 400 in rbf, krr, ridge=0 on synthetic." in summary(records)


@pytest.mark.parametrize(
    ("settings", "rank"),
    [
        ({"kernel": "linear"}, 50),
        ({"estimator": "rff", "estimator.features": 30}, 30),
        ({"kernel": "poly", "kernel.degree": 2, "kernel.offset": 1.0, "data.d": 4}, 15),
    ],
)
def test_least_squares_gets_no_alarm_unless_it_loses_a_feature(settings, rank):
    def told(kept):
        status = {"status": lambda rows: rows.status.mask(rows.n > kept, "rank_deficient")}
        return summary(trials(1, settings=settings, columns=status | {"rank": kept}))

    assert "Rank loss" not in told(rank) and "Rank loss" in told(rank - 1)


def test_imprecise_and_failed_rows_are_named_with_their_curves():
    def status(rows):
        return rows.status.mask((rows.n == 10) & (rows.ridge > 0), "failed")

    columns = {"status": status, "imprecise": lambda rows: (rows.n == 50) & (rows.ridge == 0)}
    text = summary(trials(columns=columns))
    assert "Imprecise results at n = 50 in rbf, krr, ridge=0 on" in text
    assert "Failed fits at n = 10 in rbf, krr, ridge=0.001 on" in text
    assert "Failed fits at n = 10 to 400" in summary(trials(columns={"status": "failed"}))


def test_curves_stand_side_by_side_only_at_one_size():
    records = with_risks({0.0: [5, 4, 0.1], 1.0: [5, 3, 1]})
    records += with_risks({0.0: [5, 2], 1.0: [6, 6]}, {"kernel": "poly", "n": [10, 20]})
    rows = findings.curve_table(*data_sets(table(records)))
    assert list(rows["test MSE at n = 20"]) == ["2", "6", "4", "3"]
    assert list(rows["test MSE at n = 30"]) == ["-", "-", "0.1", "1"]
    assert [(row["at n"], row["its test MSE"]) for row in models(records)] == [
        ("20", "2"),
        ("20", "3"),
    ]


@pytest.mark.parametrize(("fits", "gets"), [(1, "2"), (4, "2 (optimistic)")])
def test_leave_one_out_picks_within_each_trial(fits, gets):
    # By ridge, then by trial. The medians favour ridge 1, which only one trial picks.
    estimates, risks = {0.0: [1, 5, 9], 1.0: [2, 6, 3]}, {0.0: [2, 2, 2], 1.0: [1, 1, 1]}
    columns = {
        name: lambda rows, by=by: [by[r][t] for r, t in zip(rows.ridge, rows.trial, strict=True)]
        for name, by in {"loo_mse": estimates, "test_mse": risks}.items()
    }
    (row,) = models(
        trials(settings={"n": [10], "ridge": [0.0, 1.0]}, columns=columns | {"fits": fits})
    )
    assert (row["leave-one-out picks"], row["and gets"]) == ("0 in 2 of 3", gets)


def test_what_tuning_chose_is_shown():
    columns = dict.fromkeys(["ridge", "ridge_decay"]) | {"lam": 0.02}
    records = []
    for name, chosen in (
        ("tuned", {"chosen_lengthscale": 1.5}),
        ("ard", {"chosen_lengthscales": "[9,1]"}),
    ):
        records += trials(settings={"estimator": name, "ridge": [0.0]}, columns=columns | chosen)
    ard, tuned = models(records)
    assert (ard["shortest lengthscales"], ard["chosen λ"]) == ("x2: 1, x1: 9", "0.02")
    assert tuned["chosen lengthscale"] == "1.5" and "best ridge" not in tuned


def test_features_and_members_are_named():
    chosen = {"relevance": '{"cut":0.25,"carat":0.75}', "weights": '{"smooth":1}'}
    columns = dict.fromkeys(["ridge", "ridge_decay", "lam"]) | {"chosen_lengthscales": "[9,1]"}
    (row,) = models(trials(settings={"estimator": "blend", "ridge": [0]}, columns=columns | chosen))
    assert (row["most relevant"], row["largest weights"]) == (
        "carat: 75%, cut: 25%",
        "smooth: 100%",
    )
    assert "shortest lengthscales" not in row


def test_many_data_sets_get_a_line_each_and_a_target_its_sizes():
    records = [
        one
        for name in "abcde"
        for one in trials(1, settings={"data": "uci", "data.set": name}, data_digest=name)
    ]
    assert [line.split()[0] for line in summary(records).splitlines()[2:7]] == list("abcde")
    (line,) = (
        x
        for x in summary(with_risks({0.0: [3, 2, 1]}), 2).splitlines()
        if "measured" in x and "rbf" in x
    )
    assert line.split()[-4:] == ["20", "20", "20", "measured"]


def test_a_long_summary_keeps_its_best_curves_and_names_the_winner():
    risks = {float(ridge): [30 - ridge] * 3 for ridge in range(20)}
    lines = summary(with_risks(risks)).splitlines()
    assert [line.split()[0] for line in lines[2:14]] == [f"ridge={r}" for r in range(8, 20)]
    assert "and 8 more" in lines[14]
    assert any(line.startswith("  synthetic  rbf, krr, ridge=19 ") for line in lines)


def test_the_best_ridge_is_the_winner_of_the_comparison():
    risks = {0.0: [1, 1, 90], 1.0: [2, 2, 2]}  # by trial, so that the medians favour 0
    columns = {"test_mse": lambda r: [risks[a][b] for a, b in zip(r.ridge, r.trial, strict=True)]}
    columns["imprecise"] = lambda rows: rows.ridge == 0
    records = trials(settings={"n": [10], "ridge": [0.0, 1.0]}, columns=columns)
    assert models(records)[0]["best ridge"] == "1"
    assert "synthetic  rbf, krr, ridge=1  rbf, krr, ridge=0 (imprecise)" in summary(records)


def test_a_model_that_takes_no_ridge_and_has_columns_of_its_own():
    empty = dict.fromkeys(["ridge", "ridge_decay", "lam", "rank", "route", "train_mse"])
    columns = empty | {"neighbours": 3, "vote": "mean", "status": "odd"}
    alone = trials(settings={"estimator": "knn", "ridge": [0.0]}, columns=columns)
    for records in (alone, alone + trials()):
        text = summary(records)
        assert "knn" in text and "at n = 10 to 400 in" in text and "nan" not in text
        assert "knn" in page(records)
