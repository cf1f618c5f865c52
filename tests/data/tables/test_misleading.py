"""Totals, columns that give the target away, dates, and real tables that must run."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data.opening import opened, refused, said

from krbench.data import Arrays, File

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(10, 3, (200, 3)), columns=list("abc"))
NOISE = RNG.normal(size=200)
Y = np.sin(X.a) + X.b + NOISE
DAYS = pd.date_range("2021-01-01", periods=200)


@pytest.fixture
def file(tmp_path):
    def make(frame, form=None, index=False, **settings):
        frame.to_csv(tmp_path / "t.csv", index=index, float_format=form)
        return File(tmp_path / "t.csv", **settings)

    return make


@pytest.mark.parametrize("form", [None, "%.1f", "%.3f", "%.4g"])
@pytest.mark.parametrize(
    ("table", "names"),
    [
        (X.assign(y=X.a + X.c), "a,c"),
        (X.assign(y=Y, copy=Y), "copy"),
        (X.assign(y=Y, feet=Y * 3.28 + 1), "feet"),
        (X.assign(y=Y, some=Y.where(NOISE > 0), a=X.a.where(NOISE < 1)), "some"),
        (X.assign(y=Y).sort_values("y", ascending=False).assign(id=range(7, 207)), "id"),
        (X.assign(y=Y, id=Y.rank()), "id"),
        (X.assign(y=np.repeat(["red", "blue"], 100), id=range(200)), "id"),
        (X.assign(y=np.where(Y > 10, "red", "blue")).eval("copy = y"), "copy"),
    ],
)
def test_a_giveaway_stops_the_run_until_it_is_dropped_or_kept(file, table, names, form):
    refused(file(table, form), f"'data.drop=[{names}]'", f"'data.keep=[{names}]'")
    dropped, kept = (opened(file(table, form, **{k: names.split(",")})) for k in ("drop", "keep"))
    assert dropped.d < kept.d


@pytest.mark.parametrize(
    "table",
    [
        X.assign(y=X.a + X.c + 1e-3 * NOISE),
        X.assign(a=(X.a * 10).round(), y=(X.a * 10).round() * 1000 + 50 * NOISE),
        X.assign(y=X.a + 0.02 * NOISE).round(2),
        X.assign(y=X.a > 10).astype(int),
        X.assign(y=0.1),
        X.assign(y=Y).sort_values("y"),
        pd.DataFrame(RNG.normal(size=(30, 60))).add_prefix("x").assign(y=Y[:30]),
        pd.concat([pd.DataFrame(RNG.normal(size=(9, 12))).add_prefix("x").assign(y=Y[:9])] * 20),
    ],
)
def test_a_close_relation_is_no_giveaway(file, table):
    assert opened(file(table)).d == table.shape[1] - 1


def test_plain_arrays_get_a_warning_at_most():
    refused(Arrays(X, X.a + X.b), "a, b: the target is a linear function")
    assert not said(opened(Arrays(X.to_numpy(), X.a + X.b)), warning=True)
    assert "0: it equals the target" in said(opened(Arrays(X.to_numpy(), X.a)), warning=True)


def test_a_column_that_numbers_unsorted_rows_gets_a_warning(file):
    table = X.assign(y=Y, id=range(200))
    assert "data.drop=[c,id]" in said(opened(file(table, drop="c")), warning=True)
    assert not said(opened(file(table, keep="id")), warning=True)


def test_dates_stop_the_run_until_the_split_is_chosen(file):
    table = X.assign(day=DAYS, y=Y)
    refused(file(table), "day: dates", "set: data.split=last")
    refused(file(table[::-1]), "day: dates", "set: data.split=fixed", "sort them")
    assert "not in the order of day" in said(opened(file(table[::-1], split="last")), warning=True)
    assert not said(opened(file(table, split="last")), warning=True)
    refused(Arrays(X.set_axis(DAYS), Y.to_numpy()), "the index: dates")
    refused(file(X.assign(y=Y).set_axis(DAYS), index=True), "the index: dates")
    for settings in ({"split": "fixed"}, {"split": "last"}, {"test_path": file(table).path}):
        assert opened(file(table, **settings)).d == 4
    assert opened(file(table, drop="day")).d == 3
    assert opened(file(table.assign(day=DAYS[0]))).d == 4
    assert File("t.csv")._settings() == File("t.csv", split="fixed")._settings()


def test_one_message_gives_the_command_that_goes_on(file):
    table = X.assign(y=Y, **{"y (copy)": Y}).sort_values("y").assign(id=range(200), day=DAYS)
    refused(file(table, drop="c"), """set: 'data.drop=[c,"y (copy)",id]' data.split=last""")
    assert opened(file(table, drop=["c", "y (copy)", "id"], split="last")).d == 3


def test_many_words_that_repeat_point_to_groups(file):
    table = X.assign(country=[f"c{row // 4}" for row in range(200)], y=Y)
    assert "data.group=country" in said(opened(file(table)))
    assert "data.group" not in said(opened(file(table, group="country")))
    assert "data.group" not in said(opened(file(table.assign(country=["a", "b"] * 100))))


TOWNS = X.assign(y=Y).round(2).assign(town=["Average", "Totnes"] * 100)
SUMS, MEANS = TOWNS.sum(numeric_only=True), TOWNS.mean(numeric_only=True)


def with_rows(*rows, table=TOWNS):
    return pd.concat([table, pd.DataFrame(rows)], ignore_index=True)


@pytest.mark.parametrize(
    "table",
    [
        with_rows({**SUMS, "town": "Yhteensä"}),
        with_rows({**SUMS, "a": MEANS.a}).iloc[np.arange(-1, 200)],
        with_rows({"y": SUMS.y}),
        with_rows({**SUMS, "a": "Total"}),
        with_rows({"y": 1, "town": "Grand total:"}),
        with_rows({**SUMS, "town": "TOTAL"}, {**MEANS, "town": "Mean"}),
        pd.concat(
            with_rows({**part.sum(numeric_only=True), "town": "Subtotal"}, table=part)
            for part in (TOWNS[:70], TOWNS[70:])
        ),
    ],
)
def test_totals_are_left_out(file, table):
    expected = opened(file(TOWNS)).digest
    for data in (file(table), Arrays(table.drop(columns="y"), table.y)):
        source = opened(data)
        assert source.digest == expected
        assert "left out the totals in row" in said(source)


def test_a_row_that_only_looks_like_totals_stays(file):
    source = opened(file(TOWNS.assign(town=["Total", "Shell"] * 100)))
    assert source.pool + source.test_pool == 200
    assert "row 1 (line 2) holds 'Total'" in said(source, warning=True)
    signs = [1, -1, 1, -1, 1, 1]
    assert "totals" not in said(opened(Arrays(signs, np.negative(signs))))


@pytest.mark.parametrize("name", ["ames", "hotel_rates", "loans", "meats"])
def test_real_tables_open_at_the_first_try(real_data, name):
    with (real_data / "tables" / "sets.csv").open(encoding="utf-8") as listing:
        (row,) = (row for row in csv.DictReader(listing) if row["set"] == name)
    path = real_data / "tables" / name / Path(row["path"]).name
    split = {"split": "last"} if name == "hotel_rates" else {}
    source = opened(File(path, target=row["target"], drop=row["drop"].split(";"), **split))
    assert source.pool + source.test_pool == int(row["rows"])
    assert len(set(source.feature_columns)) == int(row["features"])
