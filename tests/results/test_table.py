import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from results.made_up import record

from krbench._results.encoding import decode, encode
from krbench._results.export import write_csv
from krbench._results.store import table

VALUES = st.none() | st.booleans() | st.integers(-5, 5) | st.floats(-5, 5) | st.text(max_size=3)
SETTINGS = st.dictionaries(st.sampled_from(["data.a", "kernel.b"]), VALUES)


@given(st.lists(SETTINGS, min_size=1, max_size=3), st.randoms())
def test_the_table_is_the_same_stored_or_not_and_in_any_order(all_settings, random):
    records = [record(settings=settings | {"n": [10, 20]}) for settings in all_settings]
    again = [decode(encode(one)) for one in records] * 2
    random.shuffle(again)
    assert_frame_equal(table(again), table(records), check_exact=True)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([3, None], "Int64", [3, None]),
        ([3, 0.5], "float64", [3.0, 0.5]),
        ([True, None], "boolean", [True, None]),
        ([None, None], "float64", [None, None]),
        ([0, "year", None], "str", ["0", "year", None]),
        ([1e-5, "[1,2]"], "str", ["1e-05", "[1,2]"]),
        ([True, 1], "str", ["true", "1"]),
        ([2**70, 1], "str", [str(2**70), "1"]),
    ],
)
def test_a_setting_with_several_types_keeps_its_values(values, dtype, expected):
    records = [record(settings={"seed": i, "data.a": value}) for i, value in enumerate(values)]
    column = table(records).drop_duplicates("seed").sort_values("seed")["data.a"]
    assert column.dtype == pd.Series(dtype=dtype).dtype  # before pandas 3, "str" means object
    assert [None if pd.isna(cell) else cell for cell in column] == expected


def test_columns_and_rows_have_one_order():
    settings = {"estimator.z": 1, "kernel.b": 1, "kernel.a": 1, "data.z": 1, "n": [20, 10]}
    result = table([record(t, settings=settings, columns={"novel": 1.0}) for t in (10, 2)])
    assert list(result.columns) == [
        *("experiment", "data", "kernel", "estimator", "seed", "trial", "n", "d", "ridge"),
        *("ridge_decay", "lam", "test_mse", "train_mse", "bias", "variance", "decomposition"),
        *("fits", "status", "rank", "route", "novel", "data_digest", "n_test"),
        *("data.z", "kernel.a", "kernel.b", "estimator.z"),
    ]
    assert list(result.trial) == [2] * 4 + [10] * 4
    assert list(result.n) == [10, 10, 20, 20] * 2


@given(st.lists(st.floats(), min_size=1))
def test_csv_floats_keep_every_digit(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("csv") / "results.csv"
    write_csv(pd.DataFrame({"n": 1, "bias": values}), path)
    np.testing.assert_array_equal(np.genfromtxt(path, delimiter=",", names=True)["bias"], values)


def test_csv_text_is_never_a_formula(tmp_path):
    guarded = ["=1+1", "+1", "-a", "@SUM(A1)", "\t=1", " =1", "'=1"]
    plain = ["<script>", "$x_$", "[3,7]", "'quoted'", 'a"\r=1', "é"]
    frame = pd.DataFrame({"=name": [*guarded, *plain, None], "bias": -1.5})
    write_csv(frame, tmp_path / "results.csv")
    with (tmp_path / "results.csv").open(newline="", encoding="utf-8") as file:
        text, numbers = zip(*csv.reader(file), strict=True)
    assert list(text) == ["'=name", *(f"'{cell}" for cell in guarded), *plain, ""]
    assert set(numbers[1:]) == {"-1.5"}
    assert frame.iloc[0, 0] == "=1+1"
