"""Features that hold words, and the column of groups."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from data.opening import RAW, all_testing, all_training, opened, refused, said
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from krbench import KrbenchError
from krbench.data import Arrays, File

ONE_HOT = {"categorical": "onehot", **RAW}
Y = np.arange(24.0) ** 2
WARDS = np.array(list("pqrstuvw") * 3)
FRAME = pd.DataFrame({"age": np.arange(24) * 1.5, "ward": WARDS, "dose": Y % 7})


def column(cells):
    return Arrays(pd.DataFrame({"t": cells}), np.arange(len(cells)), **ONE_HOT)


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.sampled_from(["red", "dark blue", "é"])] * 2), min_size=1))
def test_one_hot_equals_pandas(rows):
    frame = pd.DataFrame(rows, columns=["a", "b"]).assign(size=1.5)[["a", "size", "b"]]
    dummies = [pd.get_dummies(frame.a), frame[["size"]], pd.get_dummies(frame.b)]
    y = np.arange(len(rows))
    source = opened(Arrays(frame, y, frame[["b", "a", "size"]][::-1], y, **ONE_HOT))
    assert_array_equal(all_training(source).x, np.hstack(dummies, dtype=float))
    assert_array_equal(all_testing(source).x, np.hstack(dummies, dtype=float)[::-1])


def test_every_format_gives_the_same_encoding(tmp_path):
    FRAME.assign(y=Y).to_csv(tmp_path / "t.csv")
    FRAME.assign(y=Y).astype({"ward": "category"}).to_parquet(tmp_path / "t.parquet")
    sets = [File(tmp_path / name, **ONE_HOT) for name in ("t.csv", "t.parquet")]
    sets += [Arrays(x, Y, **ONE_HOT) for x in (FRAME, pa.table(FRAME), FRAME.to_numpy().tolist())]
    assert len({opened(data).digest for data in sets}) == 1
    assert opened(sets[0]).d == 10
    assert "ward (p, q, r" in said(opened(sets[0]))


def test_rows_that_are_left_out_bring_no_category():
    x = pd.DataFrame({"t": ["a", "b", "c", None, "d", "a"], "u": [1, 2, None, 4, 5, 6]})
    labels = ["x", "y", "x", "y", "z", "y"]
    source = opened(Arrays(x, labels, missing="drop", classes=["x", "y"], **ONE_HOT))
    assert source.digest == opened(Arrays(x.iloc[[0, 1, 5]], list("xyy"), **ONE_HOT)).digest
    refused(Arrays(x, labels, **ONE_HOT), "column u, row 2")


def test_a_category_that_only_the_test_set_has():
    source = opened(Arrays([["a"], ["b"]], [1, 2], [["c"], ["b"]], [1, 2], **ONE_HOT))
    assert all_testing(source).x.tolist() == [[0, 0], [0, 1]]
    assert "no training row has (c)" in said(source, warning=True)


def test_new_rows_are_paired_and_encoded_as_the_training_rows_were():
    source = opened(Arrays(FRAME, Y, FRAME, Y, drop="dose", **ONE_HOT))
    expected = all_training(source).x[3:5]
    new = FRAME.assign(y=Y)[3:5]
    assert_array_equal(source.read_inputs(new.iloc[:, ::-1]), expected)
    assert_array_equal(source.read_inputs([[4.5, "s"], [6, "t"]]), expected)
    assert source.read_inputs(expected) is None
    for rows, phrase in (
        (new.drop(columns="age"), "no column age"),
        (new.assign(ward=None), "column ward, row 0"),
        (new.assign(age="old"), "holds 'old'"),
    ):
        with pytest.raises(KrbenchError, match=phrase):
            source.read_inputs(rows)


@pytest.mark.parametrize(
    ("cells", "phrase"),
    [
        ([1.5, 2.5, "oops", "oops", 3.5], "holds 'oops'"),
        ([1, 2, 1, "l", 2], "holds 'l'"),
        (["$10", "$25", "$31", "$10"], "holds '$10'"),
        (["1,5", "2,5"] * 3, "holds '1,5'"),
        (pd.date_range("2020-01-01", periods=5), "not a real number"),
        (["yes", "no", "Yes", "no"], "'Yes' and 'yes' of column t look like one"),
        ([f"k{i}" for i in range(1001)] * 2, "the limit is 1,000"),
    ],
)
def test_what_is_no_category_is_still_refused(cells, phrase):
    assert "onehot if" not in refused(column(cells), phrase)


@pytest.mark.parametrize(
    ("cells", "d", "phrase"),
    [([2, 4, "more"] * 3, 3, "mixes numbers and words"), (list("abcdef"), 6, "as a name does")],
)
def test_doubtful_categories_get_a_warning(cells, d, phrase):
    source = opened(column(cells))
    assert source.d == d
    assert phrase in said(source, warning=True)


def test_groups_by_name_by_position_and_as_a_vector_agree(tmp_path):
    FRAME.assign(y=Y).to_csv(tmp_path / "t.csv", index=False)
    features, numbers = FRAME.drop(columns="ward"), -np.arange(24) % 8 / 4
    sets = [File(tmp_path / "t.csv", group=group) for group in ("Ward", 1)]
    sets += [Arrays(FRAME, Y, group="ward", **extra) for extra in ({}, {"drop": "ward"})]
    sets += [Arrays(features, Y, group=each) for each in (WARDS, list(numbers), FRAME.ward)]
    assert len({opened(data).digest for data in sets}) == 1
    assert opened(sets[0]).d == 2
    assert opened(sets[0]).digest != opened(Arrays(features, Y)).digest
    assert sets[-1]._settings()["data.group"] == "vector"


def test_groups_follow_their_rows_when_rows_are_left_out():
    ages = np.where(np.arange(24) == 2, np.nan, np.arange(24))
    labels = np.arange(24) % 3
    source = opened(Arrays(ages, labels, group=WARDS, missing="drop", classes=[1, 2], **RAW))
    train, test = (WARDS[rows(source).x[:, 0].astype(int)] for rows in (all_training, all_testing))
    assert len(train) + len(test) == 15
    assert not set(train) & set(test)
    assert len(set(zip(train, all_training(source).groups, strict=True))) == len(set(train))


def test_a_test_set_may_have_the_column_of_groups_or_not():
    def warnings(test):
        source = opened(Arrays(FRAME, Y, test.assign(age=test.age + 0.1), Y, group="ward"))
        assert source.d == 2
        return said(source, warning=True)

    assert "group" in warnings(FRAME[["ward", "dose", "age"]])
    assert "group" not in warnings(FRAME.assign(ward="new"))
    assert "group" not in warnings(FRAME.drop(columns="ward"))
    unknown = opened(Arrays(FRAME, Y, FRAME.drop(columns="ward"), Y, group="ward"))
    assert "name no groups" in said(unknown) and "name no groups" in unknown.about["test rows"]


@pytest.mark.parametrize(
    ("x", "group", "phrase"),
    [
        (FRAME.assign(ward=[*WARDS[:23], None]), "ward", "row 23 (from 0) is missing"),
        (Y, [*range(23), np.nan], "has no group (data.group)"),
        (FRAME, "wart", "Did you mean ward?"),
        (Y, WARDS[:20], "data.group has 20"),
        (Y, np.ones((24, 2)), "Give a vector"),
        (FRAME.age, FRAME.ward[::-1], "two orders"),
        (Y, 2**60 + np.arange(24), "cannot be told apart"),
    ],
)
def test_mistakes_in_groups(x, group, phrase):
    refused(Arrays(x, Y, group=group), phrase)


def test_the_target_is_no_group(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    refused(File(tmp_path / "t.csv", target="dose", group="dose"), "data.group=dose", "target")


def test_groups_that_differ_in_spelling_get_a_warning():
    source = opened(Arrays(Y, Y, group=["P", *WARDS[1:]]))
    assert "look like one group" in said(source, warning=True)
