import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import torch
from data.opening import RAW, all_testing, all_training, opened, refused, said
from numpy.testing import assert_allclose, assert_array_equal

from krbench import KrbenchError
from krbench.data import Arrays

X = np.random.default_rng(0).integers(-9, 9, (10, 3)).astype(float)
Y = np.arange(10.0)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def with_cell(array, index, value):
    changed = np.array(array, dtype=float if isinstance(value, float) else object)
    changed[index] = value
    return changed


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X, Y[:, None]),
        (X.astype(np.int8), Y.astype(int)),
        (np.asfortranarray(X).astype(">f4"), Y.astype(object)),
        (X.tolist(), range(10)),
        (FRAME, pd.Series(Y)),
        (FRAME.convert_dtypes(), pd.DataFrame({"y": Y})),
        (FRAME.astype({"a": "category"}), pd.array(Y)),
        (FRAME.to_records(index=False), Y),
        (torch.tensor(X, requires_grad=True), torch.arange(10)),
        (torch.tensor(X, dtype=torch.bfloat16), Y),
        (scipy.sparse.csr_array(X), np.ma.array(Y)),
        (X.reshape(10, 3, 1), Y),
        (torch.tensor(X).reshape(10, 1, 1, 3), Y),
        (list(X.reshape(10, 1, 3)), Y),
        (pa.table(FRAME), pa.chunked_array([Y[:4], Y[4:]])),
        (pa.table(FRAME.set_axis(Y**2)), pa.array(Y)),
    ],
)
def test_type_and_shape_change_nothing(x, y):
    source, plain = opened(Arrays(x, y)), opened(Arrays(X, Y))
    assert source.digest == plain.digest
    assert_array_equal(all_training(source).x, all_training(plain).x)
    assert_array_equal(all_training(source).y, all_training(plain).y)


@pytest.mark.parametrize("changed", range(4))
def test_changing_any_array_in_place_changes_the_digest(changed):
    arrays = [X.copy(), Y.copy(), X.copy(), Y.copy()]
    data = Arrays(*arrays)
    before = opened(data).digest
    arrays[changed].flat[-1] += 1e-14
    assert opened(data).digest != before


@pytest.mark.parametrize(
    "wrap", [np.asarray, torch.from_numpy, lambda array: pd.DataFrame(array, copy=False)]
)
def test_changes_after_a_run_has_started_do_not_reach_it(wrap):
    arrays = [X.copy(), Y.copy(), X.copy(), Y.copy()]
    source = opened(Arrays(*map(wrap, arrays), **RAW))
    for array in arrays:
        array *= 4
    for rows in (all_training(source), all_testing(source)):
        assert_array_equal(rows.x, X)
        assert_array_equal(rows.y[:, 0], Y)


def test_the_first_note_says_how_the_rows_were_transformed():
    assert "centred and divided by its standard deviation" in opened(Arrays(X, Y)).notes[0].text
    assert "neither centred nor scaled" in opened(Arrays(X, Y, **RAW)).notes[0].text


def test_settings_hold_no_arrays():
    assert json.loads(json.dumps(Arrays(X, Y, noise=1)._settings()))["data.noise"] == 1


@pytest.mark.parametrize(
    ("arrays", "phrases"),
    [
        ((with_cell(X, (4, 2), np.nan), Y), ["data.x: column 2, row 4", "data.missing=drop"]),
        ((X, with_cell(Y, 3, np.inf)), ["data.y: column 0, row 3", "infinite"]),
        ((X, Y, with_cell(X, (1, 0), None), Y), ["data.x_test: column 0, row 1"]),
        ((np.ma.masked_equal(X, X[0, 0]), Y), ["column 0, row 0", "missing"]),
        (
            (with_cell(X, (5, 1), "tall").tolist(), Y),
            ["column 1, row 5", "'tall'", "data.drop=[1]"],
        ),
        ((X + 1j, Y), ["column 0, row 0", "not a real number"]),
        ((X, np.arange(10).astype("datetime64[D]")), ["not a real number"]),
        ((X, with_cell(Y, 2, "two")), ["data.y: column 0, row 2", "data.classes=all"]),
        ((X, Y[:9]), ["10 rows", "has 9"]),
        ((X, Y, X[:, :2], Y), ["data.x_test", "2 columns"]),
        ((X, Y, X, X), ["data.y_test", "3 columns"]),
        ((X.reshape(10, 3, 1), Y, X.reshape(10, 1, 3), Y), ["(3, 1)", "(1, 3)"]),
        (({"a": Y, "b": Y[:4]}, Y), ["data.x", "same length"]),
        ((pa.table({"a": [*Y[:9], None]}), Y), ["column a, row 9", "missing"]),
        ((X, pa.chunked_array([[*"ababababa", None]]).dictionary_encode()), ["row 9", "missing"]),
        ((X, 3.5), ["data.y", "shape ()"]),
        ((X[:0], Y[:0]), ["shape (0, 3)"]),
        (([[1, 2], [3]], [1, 2]), ["differ in length"]),
        ((FRAME, pd.Series(Y)[::-1]), ["two orders"]),
        ((FRAME, Y, FRAME.rename(columns={"b": "z"}), Y), ["no column b"]),
    ],
)
def test_mistakes(arrays, phrases):
    refused(Arrays(*arrays, missing="refuse"), *phrases)


def test_half_a_test_set_is_refused():
    with pytest.raises(KrbenchError, match="both or neither"):
        Arrays(X, Y, X)


class NamedMatrix:
    def __init__(self, frame):
        self.columns, self.cells = list(frame), frame.to_numpy()

    def __array__(self, dtype=None, copy=None):
        return self.cells


FRAMES = {
    "pandas": pd.DataFrame,
    "Arrow table": pa.table,
    "Arrow batch": pa.RecordBatch.from_pandas,
    "Arrow stream": lambda frame: pa.table(frame).to_reader(),
    "Polars": lambda frame: pytest.importorskip("polars").DataFrame(frame.to_dict("list")),
    "dict": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_records(index=False),
    "any other": NamedMatrix,
}


@pytest.mark.parametrize("kind", FRAMES)
def test_test_columns_are_matched_by_name(kind):
    frames = FRAME, FRAME[["a", "b"]], FRAME[["c", "a", "b"]], FRAME[["b", "a"]]
    source = opened(Arrays(*map(FRAMES[kind], frames), keep=["a", "b"], **RAW))
    assert_array_equal(all_testing(source).x, X)
    assert_array_equal(all_testing(source).y, X[:, :2])


def test_the_named_settings_resolve_text_and_missing_values():
    frame = FRAME.assign(name="x", b=with_cell(X[:, 1], 4, np.nan))
    source = opened(Arrays(frame, Y, frame, Y, drop="name", missing="drop", **RAW))
    assert_array_equal(all_training(source).x, np.delete(X, 4, axis=0))
    assert_array_equal(all_training(source).y[:, 0], np.delete(Y, 4))
    assert "left out 1 row of 10" in said(source, warning=True)
    assert "data.drop: name" in said(source)
    refused(Arrays(FRAME.assign(b=np.nan), Y, missing="drop"), "b (10)")


def test_words_are_class_labels():
    labels = list("cabcabcabc")
    source = opened(Arrays(X, labels, X, labels, shuffle=False))
    assert source.labelled
    assert_allclose(all_training(source).y, np.eye(3)[[2, 0, 1] * 3 + [2]])
    assert "3 one-hot classes (a, b, c)" in said(source)


def test_numbers_are_labels_only_on_request():
    assert not opened(Arrays(X, Y % 3)).labelled
    assert opened(Arrays(X, Y % 3, classes="all")).outputs == 3
    source = opened(Arrays(X, Y % 3, X, Y % 3, classes=[2, 0], **RAW))
    assert_array_equal(all_training(source).y[:, 0], [-1, 1, -1, 1, -1, 1, -1])
    assert_array_equal(all_training(source).x, X[Y % 3 != 1])
    assert "6 rows of other classes" in said(source)
    signs = np.where(Y % 2, 1, -1)
    assert opened(Arrays(X, signs)).digest != opened(Arrays(X, signs, classes="all")).digest


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (Arrays(X, ["a1"] * 5 + ["a2"] * 5), "data.classes=all"),
        (Arrays(X, ["a"] * 10), "from 2 to 1,000"),
        (Arrays(X, ["red", "Red"] * 5), "look like one label"),
        (Arrays(X, ["ros\u00e9", "rose\u0301"] * 5), "look like one label"),
        (Arrays(X, ["a", "b"] * 5, X, ["a", "c"] * 5), "the test set has the label c"),
        (Arrays(X, ["a", "b"] * 4 + ["a", None], missing="refuse"), "row 9"),
        (Arrays(X, Y % 3, classes=[0, 5]), "Choose from: 0, 1, 2"),
        (Arrays(X, X, classes="all"), "one column"),
    ],
)
def test_mistakes_in_labels(data, phrase):
    refused(data, phrase)


@pytest.mark.parametrize("name", ["Unnamed: 0", "index"])
def test_a_saved_index_is_no_feature(name):
    source = opened(Arrays(FRAME.reset_index(names=name), Y))
    assert source.digest == opened(Arrays(X, Y)).digest
    assert f"left out column {name}, a saved index" in said(source)


def test_importing_the_package_imports_nothing_slow():
    slow = {"torch", "sklearn", "scipy", "pandas", "pyarrow", "pooch"}
    code = f"import sys, krbench.data; print(*{slow} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
