import pandas as pd
import pytest
from results.made_up import trials

from krbench._figures.curves import data_sets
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
    ],
)
def test_a_peak_is_interior_and_clear_of_the_noise(medians, spread, count, expected):
    median = pd.Series(medians, dtype=float)
    points = {"low": median - spread, "median": median, "high": median + spread, "trials": count}
    assert findings.peak(pd.DataFrame(points)) == expected


def test_the_printed_summary():
    risks = {0.0: [2, 9, 1.5], 0.1: [2, 1.75, 1.25], 1.0: [1.5, 1.5, 1.5]}
    estimates = {0.0: [1, 1, 3], 0.1: [2, 2, 2], 1.0: [3, 3, 1]}
    records = with_risks(risks, loo_mse=estimates)
    assert summary(records * 2).splitlines() == [
        "synthetic (d = 50): rbf, krr. Medians over trials.",
        "  curve      trials  peak at n  peak height  largest n  test MSE",
        "  ridge=0         3         20            9         30       1.5",
        "  ridge=0.1       3          -            -         30      1.25",
        "  ridge=1         3          -            -         30       1.5",
        "",
        "  model     at n  best ridge  its test MSE  leave-one-out picks  and gets   time",
        "  rbf, krr    30         0.1          1.25                    1       1.5  4.5 s",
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
    assert "Rank loss at n = 70 to 400, ridge = 0:" in summary(records)


def test_a_long_summary_is_cut_and_says_so():
    text = summary(trials(1, settings={"ridge": [float(ridge) for ridge in range(20)]}))
    assert "and 8 more" in text and len(text.splitlines()) < 20


def test_a_model_that_takes_no_ridge_and_has_columns_of_its_own():
    empty = dict.fromkeys(["ridge", "ridge_decay", "lam", "rank", "route", "train_mse"])
    columns = empty | {"neighbours": 3, "vote": "mean", "status": "odd"}
    alone = trials(settings={"estimator": "knn", "ridge": [0.0]}, columns=columns)
    for records in (alone, alone + trials()):
        text = summary(records)
        assert "knn" in text and "at n = 10 to 400." in text and "nan" not in text
        assert "knn" in page(records)
