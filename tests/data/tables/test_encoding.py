"""Gaps, words and dates as features."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from data.opening import RAW, all_testing, all_training, opened, refused, said
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import krbench as kb
from krbench.data import Arrays, File
from krbench.data._encoder import Encoder

RNG = np.random.default_rng(0)
Y = RNG.normal(size=60).round(6)
DAYS = pd.Series(pd.to_datetime("2020-12-20") + pd.to_timedelta(RNG.permutation(60), "D"))
FRAME = pd.DataFrame(
    {
        "age": np.where(np.arange(60) % 7, RNG.normal(40, 9, 60).round(2), np.nan),
        "wall": RNG.choice(np.array(["None", "Brick", "Stone", None]), 60),
        "day": DAYS,
    }
)


def alone(cells, **settings):
    """The features of one column, all of whose rows train."""
    frame, y = pd.DataFrame({"t": cells}), RNG.normal(size=len(cells))
    return Arrays(frame, y, frame, y, **RAW | settings)


def features(data):
    return all_training(opened(data)).x


@settings(max_examples=15, deadline=None)
@given(st.lists(st.sampled_from(["red", "dark blue", "é", None]), min_size=2, unique=True))
def test_words_equal_the_dummies_of_pandas(words):
    cells = pd.Series(words * 2, dtype=object)
    expected = pd.get_dummies(cells, dummy_na=None in words, dtype=float)
    assert_array_equal(features(alone(cells)), expected)


def test_the_features_equal_those_made_by_hand():
    source = opened(Arrays(FRAME, Y, split="last", shuffle=False))
    pool = FRAME[:48]
    days = (FRAME.day - pool.day.min()).dt.days
    numbers = [(each - each[:48].mean()) / each[:48].std(ddof=0) for each in (FRAME.age, days)]
    numbers[1] /= 2
    marks = [FRAME.age.isna(), *(FRAME.wall == w for w in ("Brick", "None", "Stone"))]
    marks = [each - each[:48].mean() for each in [*marks, FRAME.wall.isna()]]
    expected = np.nan_to_num(np.column_stack(numbers + marks))
    assert_allclose(all_training(source).x, expected[:48], atol=1e-12)
    assert_allclose(all_testing(source).x, expected[48:], atol=1e-12)
    assert source.feature_columns == ["age", "day", "age", *["wall"] * 4]
    assert source.encoder.origins.tolist() == [0, 2, 0, 1, 1, 1, 1]
    assert "marked, in age. Each word gets a feature in wall. Dates become days in day" in said(
        source
    )


def test_rare_words_are_pooled_and_outweigh_no_number():
    cells = ["a", "b"] * 1000 + ["c"] * 6 + ["x", "x", "y", "z"]
    source = opened(alone(cells, scale="standard", center=True))
    assert (all_training(source).x > 0).sum(axis=0).tolist() == [1000, 1000, 6, 4]
    assert np.ptp(all_training(source).x, axis=0).max() < 2
    assert_array_equal(source.encoder([["new"]]), all_training(source).x[-1:])
    assert opened(alone([f"k{i}" for i in range(300)] * 2)).d == 201


def test_names_and_empty_columns_are_left_out_and_hide_no_copy():
    frame = FRAME[["age"]].assign(name=[f"n{i}" for i in range(60)], nothing=np.nan)
    source = opened(Arrays(frame, Y))
    assert_array_equal(all_training(source).x, features(Arrays(FRAME[["age"]], Y)))
    assert "all different: name, nothing" in said(source)
    assert opened(Arrays(pd.concat([frame, frame.assign(name=frame.name + "b")]), [*Y, *Y])).grouped
    refused(Arrays(frame[["name"]], Y), "No feature is left")


@pytest.mark.parametrize("split", ["fixed", "rotate", "last"])
@pytest.mark.parametrize("cells", [(1e6, "Aardvark", pd.Timestamp("1900")), (np.nan, None, pd.NaT)])
def test_a_test_row_changes_nothing_that_trains(tmp_path, split, cells):
    def read(frame):
        frame.assign(y=Y).to_csv(tmp_path / "t.csv", index=False)
        return opened(File(tmp_path / "t.csv", split=split)).for_trial(1)

    frame = FRAME.fillna({"age": 1, "wall": "Wood"})
    frame.loc[:5, "wall"] = ["Aardvark", "Mud", "Mud", "Mud", "Ice", "Ice"]
    before = read(frame)
    for column, cell in zip(frame, cells, strict=True):
        frame.loc[np.isin(Y, all_testing(before).y), column] = cell
    after = read(frame)
    assert_array_equal(all_training(after).x, all_training(before).x)
    pd.testing.assert_frame_equal(all_training(after).frame, all_training(before).frame)
    assert np.isfinite(all_testing(after).x).all()


def test_every_format_gives_the_same_rows(tmp_path):
    table = FRAME.assign(y=Y)
    table.to_csv(tmp_path / "t.csv")
    table.to_excel(tmp_path / "t.xlsx", index=False)
    table.astype({"wall": "category"}).to_parquet(tmp_path / "t.parquet")
    sets = [File(path, split="fixed") for path in tmp_path.iterdir()]
    zoned = FRAME.assign(day=DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    frames = FRAME, pa.table(FRAME), FRAME.to_numpy().tolist(), zoned, FRAME.convert_dtypes()
    sets += [Arrays(x, Y, split="fixed") for x in frames]
    assert len({opened(data).digest for data in sets}) == 1
    renamed = Arrays(FRAME.replace("Brick", "Bricks"), Y, split="fixed")
    assert opened(renamed).digest != opened(sets[0]).digest


def test_none_is_a_word_that_can_fix_the_target(tmp_path):
    walls = RNG.choice(["None", "Brick", "Stone"], 90)
    y = pd.Series(walls).map({"Brick": 0, "None": 1, "Stone": 2})
    pd.DataFrame({"wall": walls, "a": RNG.normal(size=90), "y": y}).to_csv(tmp_path / "t.csv")
    experiment = kb.Experiment(File(tmp_path / "t.csv"), n="all", ridge=1e-8, trials=1)
    assert kb.run(experiment).test_mse.item() < 1e-3


@pytest.mark.parametrize(
    "form",
    [
        *("%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%Y/%m/%d", "%Y-%m-%dT00:00:00Z", "%Y%m%dT000000"),
        *("%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%a, %d %b %Y", "%m/%d/%Y 12:00 AM"),
    ],
)
def test_dates_as_they_are_written(form):
    assert_array_equal(features(alone(DAYS.dt.strftime(form))), features(alone(DAYS)))


@pytest.mark.parametrize(
    "cells", [["2021Q1", "2021-Q2"], ["Jan-2021", "April 2021"], ["2021-01", "04/2021"]]
)
def test_a_month_or_a_quarter_is_its_first_day(cells):
    assert_array_equal(features(alone(cells)), features(alone(["2021-01-01", "2021-04-01"])))


@pytest.mark.parametrize(
    "numbers", [(DAYS - pd.Timestamp("1899-12-30")).dt.days, DAYS.dt.strftime("%Y%m%d").astype(int)]
)
def test_numbers_are_dates_only_under_such_a_name(numbers):
    def digest(name, cells):
        return opened(Arrays(pd.DataFrame({name: cells.where(Y < 1)}), Y, split="last")).digest

    for name in ("date", "Order Date", "sale_day", "soldDate"):
        assert digest(name, numbers) == digest(name, DAYS)
    assert digest("days", numbers) == digest("updated", numbers) != digest("days", DAYS)
    assert digest("day", DAYS.dt.day) == digest("t", DAYS.dt.day)


def test_new_dates_are_read_as_the_training_dates_were():
    encoder = Encoder.fit(DAYS.dt.strftime("%d/%m/%Y"))
    assert encoder(["01/02/2021"]) == encoder(["2021-02-01"]) != encoder(["02/01/2021"])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200", "-$3.50", "($4)", 7], [1200, -3.5, -4, 7]),
        (["(1.5)", "2.5-", 3], [-1.5, -2.5, 3]),
        (["5%", "12.5 %", "0"], [0.05, 0.125, 0]),
        (["36 months", " 60 months"], [36, 60]),
        (["1.5", "?", "2.5", "-", "None", np.inf], [1.5, 2, 2.5, 2, 2, 2]),
        (["TRUE", "false", True], [1, 0, 1]),
        (["9:30", "1:15 PM", "12:00 am"], [9.5, 13.25, 0]),
        (pd.to_timedelta([30, 90], "min"), [0.5, 1.5]),
        (["0 days 00:30:00", "1 day, 2:00:00", "-1 days +23:00:00", "3:00:00"], [0.5, 26, -1, 3]),
    ],
)
def test_numbers_as_they_are_written(cells, numbers):
    assert features(alone(cells))[:, 0].tolist() == numbers


@pytest.mark.parametrize(
    ("cells", "d"),
    [
        ([2, 4, "more"], 3),
        (["02139", "10001"], 2),
        (["Yes", "yes", "NO", "no", "dark  blue", "Dark Blue"], 3),
        (["Aa", "AA", "c1ccccc1", "C1CCCCC1"], 4),
        (["1 year", "2 years", "10+ years"], 3),
        ([*range(20), *(f"PC {i}" for i in range(6))], 26),
    ],
)
def test_what_holds_words(cells, d):
    assert opened(alone(cells * 2)).d == d


@pytest.mark.parametrize(
    ("cells", "phrase"),
    [
        ([1.5, 2.5, "oops", "oops", 3.5], "row 2 (from 0) holds 'oops'"),
        ([1, 2, 1, "l", 2], "holds 'l'"),
        ([*range(30), *["<5"] * 9], "holds '<5'"),
        ([*Y[:20], *(f"~{y}" for y in Y[20:])], "row 20 (from 0) holds '~"),
        ([0.05, 0.07, "5%"], "holds '5%'"),
        (["1,5", "2,5"] * 3, "holds '1,5'"),
        (["01/02/2021", "03/04/2021"], "no day above 12, so 01/02/2021"),
        (["13/02/2021", "02/13/2021"], "the day first in 13/02/2021"),
        (["2021-01-31", "2021-02-03", "soon"], "'soon', which is no date"),
        (["2021-01-31", "2021-02-30"], "'2021-02-30', which is no date"),
        ([[1], [2]], "several values"),
    ],
)
def test_what_could_be_misread_is_refused(cells, phrase):
    refused(alone(cells), phrase, "data.drop=[t]")


def test_one_refusal_names_every_column():
    refused(Arrays(FRAME.assign(a=[*Y[1:], "x"], b=[*-Y[1:], "y"]), Y), "data.drop=[a,b]")
    refused(Arrays(FRAME, Y, missing="refuse"), "age (9)", "wall (", "data.missing=impute")
    refused(Arrays(FRAME, Y, categorical="refuse"), "words in wall", "data.drop=[wall]")
    holed = FRAME.assign(b=np.where(FRAME.age.isna(), 1, np.nan))
    refused(Arrays(holed, Y, missing="drop"), "b (51)", "age (9)", "no row is left")


def test_rows_that_are_left_out_leave_no_trace():
    y = np.where(np.arange(60) < 3, np.nan, Y)
    source = opened(Arrays(FRAME.assign(wall=["Mud"] * 3 + [*FRAME.wall[3:]]), y, split="last"))
    assert source.digest == opened(Arrays(FRAME[3:], Y[3:], split="last")).digest
    assert "left out 3 rows of 60 without a target" in said(source, warning=True)
    refused(Arrays(Y, y, missing="refuse"), "row 0")


def test_a_test_set_in_another_spelling_gets_a_warning():
    source = opened(Arrays(FRAME, Y, FRAME.replace("Brick", "Ziegel"), Y))
    assert "In wall, many test rows" in said(source, warning=True)


def test_new_rows_are_paired_and_encoded_after_pickling():
    source = opened(Arrays(FRAME.assign(extra=Y), Y, FRAME, Y, drop="extra", shuffle=False))
    encoder, expected = pickle.loads(pickle.dumps(source.encoder)), all_training(source).x
    for new in (FRAME.assign(y=Y).iloc[:, ::-1], FRAME.to_numpy().tolist()):
        assert_array_equal(encoder(new), expected)
    assert_array_equal(encoder(FRAME[:1]), expected[:1])
    assert_array_equal(Encoder.fit(FRAME)(FRAME), expected)
    for rows, phrase in ((FRAME[["wall", "day"]], "no column age"), (FRAME.assign(age="x"), "'x'")):
        with pytest.raises(kb.KrbenchError, match=phrase):
            encoder(rows)


def test_the_frame_is_the_users_own():
    own = FRAME.astype({"age": "float32", "wall": object}).set_axis(np.arange(60)[::-1])
    rows = opened(Arrays(own, Y, split="rotate")).train(0, 2, 9)
    expected = own.iloc[[Y.tolist().index(label) for label in rows.y[:, 0]]]
    pd.testing.assert_frame_equal(rows.frame, expected.reset_index(drop=True))
    assert all_testing(opened(Arrays(Y.astype("float32"), -Y))).frame.to_numpy().dtype == "float32"


def test_trees_get_categories_and_gaps():
    frame = Encoder.fit(FRAME).categorical(FRAME.replace("Brick", "Mud"))
    assert_array_equal(frame.age, FRAME.age)
    assert frame.wall.isna().equals(FRAME.wall.isna())
    assert frame.wall.dropna().tolist() == [
        {"Brick": 3, "Stone": 2}.get(w, 1) for w in FRAME.wall.dropna()
    ]
    assert np.ptp(frame.day) == 59


def test_components_are_of_the_encoded_features():
    source = opened(Arrays(FRAME, Y, split="last", components=5))
    whole = features(Arrays(FRAME, Y, split="last"))
    expected = np.linalg.svd(whole, compute_uv=False)[:5]
    assert_allclose(np.linalg.norm(all_training(source).x, axis=0), expected)


def test_what_is_a_gap_in_the_file_is_one_in_new_rows(tmp_path):
    table = FRAME[["age", "wall"]].assign(wall=FRAME.wall.fillna("?"))
    table.assign(y=Y).to_csv(tmp_path / "t.csv", index=False)
    encoder = opened(File(tmp_path / "t.csv", target="y")).encoder
    assert_array_equal(encoder(table), encoder(FRAME))
