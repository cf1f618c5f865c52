"""The column of groups."""

import numpy as np
import pandas as pd
import pytest
from data.opening import RAW, all_testing, all_training, opened, refused, said

from krbench.data import Arrays, File

Y = np.arange(24.0) ** 2 % 37
WARDS = np.array(list("pqrstuvw") * 3)
FRAME = pd.DataFrame({"age": np.arange(24) * 1.5, "ward": WARDS, "dose": Y % 7})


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
        (Y, 2.0**60 + np.arange(24), "cannot be told apart"),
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
