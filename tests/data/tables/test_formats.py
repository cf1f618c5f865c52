"""One table, however it was saved, gives one result."""

import gzip
import io
import os
import pickle
import tarfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from data.opening import RAW, all_testing, all_training, opened, refused, said
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from krbench.data import Arrays, File
from krbench.data._tables import formats, text

RNG = np.random.default_rng(0)
# At most 15 digits, since openpyxl writes no more than 16.
X = np.column_stack(
    [RNG.normal(50, 20, 30).round(12), RNG.integers(0, 4, 30), RNG.normal(0, 3000, 30).round(2)]
)
Y = RNG.normal(0, 1, 30).round(14)
FRAME = pd.DataFrame({"größe": X[:, 0], "rooms": X[:, 1].astype(int), "lot size": X[:, 2], "y": Y})
DIGEST = opened(Arrays(X, Y)).digest
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
FILTERED = FRAME.set_axis(np.arange(30)[::-1] ** 2)


def libsvm(x, y, first=1):
    rows = (" ".join(f"{j + first}:{v!r}" for j, v in enumerate(row) if v) for row in x.tolist())
    return "".join(f"{label!r} {row}\n" for label, row in zip(y.tolist(), rows, strict=True))


def csv(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def arff(kinds=("real", "{0,1,2,3}", "numeric", "numeric"), body=BODY):
    attributes = (
        f"@ATTRIBUTE\t'{name}'\t{kind}\n" for name, kind in zip(FRAME, kinds, strict=True)
    )
    return f"% Houses\n\n@RELATION houses sold\n{''.join(attributes)}\n@DATA\n% rows\n{body}"


def sparse_rows():
    rows = FRAME.astype(object).to_numpy().tolist()
    cells = (", ".join(f"{j} {v!r}" for j, v in enumerate(row) if v) for row in rows)
    return "".join(f"{{{row}}}\n" for row in cells)


def nested(path):
    records = np.empty(30, [("x", float, (3, 1)), ("y", float)])
    records["x"], records["y"] = X[..., None], Y
    np.save(path, records)


def savetxt(**options):
    text = io.StringIO()
    np.savetxt(text, FRAME.to_numpy(), **options)
    return text.getvalue()


def two_sheets(path, other):
    with pd.ExcelWriter(path) as book:
        other.to_excel(book, sheet_name="Other", index=False)
        FRAME.to_excel(book, sheet_name="Houses", index=False)


WRITERS = {
    "t.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "t.csv.bz2": lambda path: FRAME.to_csv(path, index=False),
    "t.csv.xz": lambda path: FRAME.to_csv(path, index=False),
    "t.tsv.zip": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "unpacked.csv.gz": lambda path: path.write_bytes(CSV.encode()),
    "t.parquet": FRAME.to_parquet,
    "indexed.PARQUET": FRAME.set_index(FRAME.index[::-1].rename("id") * 2).to_parquet,
    "reset.parquet": FILTERED.reset_index().to_parquet,
    "arrow.parquet": FRAME.assign(__index_level_0__=FILTERED.index).to_parquet,
    "indexed.npy": lambda path: np.save(path, FILTERED.to_records()),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "indexed.xlsx": FRAME.to_excel,
    "offset.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=3, startcol=2),
    "with-notes.xlsx": lambda path: two_sheets(path, pd.DataFrame({"About": ["Houses sold"]})),
    "t.npz": lambda path: np.savez(path, X=X, y=Y),
    "columns.npz": lambda path: np.savez_compressed(path, **FRAME),
    "records.npy": lambda path: np.save(path, FRAME.to_records(index=False)),
    "t.mat": lambda path: scipy.io.savemat(path, {"Y": Y, "X": X}, do_compression=True),
    "sparse.mat": lambda path: scipy.io.savemat(path, {"X": scipy.sparse.csc_array(X), "y": Y}),
    "testx.mat": lambda path: scipy.io.savemat(path, {"testx": X, "testy": Y[:, None]}),
    "nested.npy": nested,
    "t.arff": lambda path: path.write_bytes(arff().encode()),
    "t.arff.gz": lambda path: path.write_bytes(gzip.compress(arff().encode("utf-8-sig"))),
    "sparse.arff": lambda path: path.write_bytes(arff(body=sparse_rows()).encode()),
    "integers.arff": lambda path: path.write_bytes(arff(["integer [0, 9]"] * 4).encode()),
    "bom.libsvm": lambda path: path.write_bytes(libsvm(X, Y).encode("utf-8-sig")),
    "utf-16.libsvm": lambda path: path.write_text(libsvm(X, Y), "utf-16", newline="\r"),
    "t.libsvm": lambda path: path.write_text(libsvm(X, Y)),
    "a9a": lambda path: path.write_text("# from zero\n" + libsvm(X, Y, first=0)),
    "svm.txt.gz": lambda path: path.write_bytes(gzip.compress(libsvm(X, Y).encode())),
}
SPELLINGS = {
    "clean": CSV,
    "semicolons": csv(sep=";"),
    "decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs and decimal commas": csv(sep="\t", decimal=","),
    "pipes": csv(sep="|"),
    "spaces": csv(sep=" "),
    "all quoted": csv(quoting=1),
    "space after comma": CSV.replace(",", ", "),
    "spaces around cells": CSV.replace(",", " , "),
    "aligned": savetxt(fmt="%28.17g", header="a    b    c    y", comments=""),
    "savetxt": savetxt(header="a b c y"),
    "savetxt with commas": savetxt(header="made by hand\na,b,c,y", delimiter=","),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last newline": CSV.rstrip(),
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": csv(sep="\t").encode("utf-16"),
    "Windows-1252": CSV.encode("cp1252"),
    "a header that starts as a bitmap does": "BMI,b,c,y\n" + BODY,
    "a header that starts as a program does": "MZ,é,c,y\n".encode("cp1252") + BODY.encode(),
    "minus signs": CSV.replace("-", "−"),
    "title": "Houses sold, 2024\n" + CSV,
    "padded title": "Houses sold;;;\nExported;2024;;\n;;;\n" + csv(sep=";", decimal=","),
    "title of four words": "Houses sold in town\n\n" + csv(sep=" "),
    "sep line": "sep=;\n" + csv(sep=";"),
    "empty rows": "\n\n" + CSV.replace("\n", "\n\n", 3).replace("\n", "\n,,,\n  \n", 9) + "\n",
    "trailing delimiters": CSV.replace("\n", ",\n"),
    "trailing delimiters below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "index": csv(index=True),
    "index saved twice": csv(pd.read_csv(io.StringIO(csv(index=True)), dtype=str), index=True),
    "reset index": csv(FRAME.reset_index()),
    "reset index of filtered rows": csv(FILTERED.reset_index()),
    "index reset twice": csv(FILTERED.reset_index().reset_index()),
    "index saved again by readr": csv(FILTERED, index=True, index_label="...1"),
    "index of a joined table": csv(FRAME.assign(**{"Unnamed: 0": range(30)})),
    "row names": csv(FRAME.rename(index="house {}".format), index=True, index_label=False),
    "quantiles": "25%,50%,90%,y\n" + BODY,
    "numbered features": "0,1,2,y\n" + BODY,
    "target in capitals": "a,b,c, Y \n" + BODY,
    "thousands": csv(FRAME.assign(**{"lot size": FRAME["lot size"].map("{:,.2f}".format)})),
}
NAMELESS = {
    "commas": BODY,
    "BOM": BODY.encode("utf-8-sig"),
    "decimal commas": csv(sep=";", decimal=",", header=False),
    "tabs and decimal commas": csv(sep="\t", decimal=",", header=False),
    "savetxt": savetxt(),
    "title": "Houses sold in the year 2024\n" + BODY,
}


def saved(folder, content, name="t.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
def test_formats(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert opened(File(tmp_path / name)).digest == DIGEST


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(tmp_path, name):
    assert opened(File(saved(tmp_path, SPELLINGS[name]))).digest == DIGEST


@pytest.mark.parametrize("name", NAMELESS)
def test_spellings_with_no_header(tmp_path, name):
    source = opened(File(saved(tmp_path, NAMELESS[name]), target=3))
    assert source.digest == DIGEST
    assert "no header" in said(source)


def test_a_parquet_index_with_no_name_is_reported(tmp_path):
    FILTERED.to_parquet(tmp_path / "t.parquet")
    assert "left out the saved index" in said(opened(File(tmp_path / "t.parquet")))


def test_a_lone_matrix_has_positions(tmp_path):
    np.save(tmp_path / "t.npy", np.asfortranarray(FRAME.to_numpy()))
    scipy.io.savemat(tmp_path / "t.mat", {"houses": FRAME.to_numpy()})
    for name in ("t.npy", "t.mat"):
        assert opened(File(tmp_path / name, target=-1)).digest == DIGEST
        refused(File(tmp_path / name), "data.target=y", "position from 0 to 3")


@pytest.mark.parametrize("mark", ".,")
@given(st.lists(st.floats(-1e150, 1e150), min_size=2, max_size=30))
def test_floats_survive_text_bit_for_bit(tmp_path_factory, mark, values):
    text = "x;y\n" + "".join(f"{value!r};{value:.17e}\n" for value in values)
    path = saved(tmp_path_factory.mktemp("floats"), text.replace(".", mark))
    rows = all_training(opened(File(path, test_path=path, decimal=mark, keep="x", **RAW)))
    assert rows.x[:, 0].tolist() == rows.y[:, 0].tolist() == values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_accents_are_read_wherever_they_first_appear(tmp_path, encoding):
    text = "x,y\n" + "1.5,red\n" * 5000 + "2.5,rosé\n"
    source = opened(File(saved(tmp_path, text.encode(encoding))))
    assert "red (−1) and rosé (+1)" in said(source)


@pytest.mark.parametrize("name", ["Δt", "µg/m³", "≥5 °C", "€ ‰"])
def test_symbols_in_a_name_are_utf_8(tmp_path, name):
    path = saved(tmp_path, f"{name},y\n" + "".join(f"{name},{y}\n" for y in Y[:2]) + "a,1\n" * 9)
    assert opened(File(path)).feature_columns[0] == name


def test_a_long_file_is_utf_8_wherever_its_sample_ends(tmp_path, monkeypatch):
    path = saved(tmp_path, "x,y\n" + "1.5,rosé\n2.5,red\n" * 5)
    for size in range(8, 30):
        monkeypatch.setattr(text, "_SAMPLE_BYTES", size)
        assert text._encoding(path) == "utf-8"


def test_booleans_are_ones_and_zeros(tmp_path):
    frame = FRAME.assign(rooms=FRAME.rooms > 1)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    paths = [saved(tmp_path, csv(frame)), tmp_path / "t.xlsx", tmp_path / "t.parquet"]
    expected = opened(Arrays(frame.iloc[:, :3].astype(float), Y)).digest
    for path in paths:
        assert opened(File(path)).digest == expected


def test_the_sheet_is_named_if_several_hold_numbers(tmp_path):
    two_sheets(tmp_path / "t.xlsx", FRAME + 1)
    refused(File(tmp_path / "t.xlsx"), "data.sheet", "Other, Houses")
    assert opened(File(tmp_path / "t.xlsx", sheet="houses")).digest == DIGEST


def test_a_sheet_that_declares_too_few_rows_is_read_whole(tmp_path):
    FRAME.to_excel(tmp_path / "whole.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as old:
        parts = {name: old.read(name) for name in old.namelist()}
    assert any(b"A1:D31" in part for part in parts.values())
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name, part in parts.items():
            new.writestr(name, part.replace(b"A1:D31", b"A1:D9"))
    assert opened(File(tmp_path / "t.xlsx")).digest == DIGEST


def test_a_formula_with_no_stored_value_is_missing(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1.5, 2], [2.5, "=A2"], [3.5, 7]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    refused(File(tmp_path / "t.xlsx", missing="refuse"), "column y, row 2 (line 3) is missing")


def test_test_variables_are_the_test_set(tmp_path):
    np.savez(tmp_path / "t.npz", X_train=X[:15], y_train=Y[:15], y_test=Y[15:], X_test=X[15:])
    expected = opened(Arrays(X[:15], Y[:15], X[15:], Y[15:])).digest
    assert opened(File(tmp_path / "t.npz")).digest == expected
    assert opened(File(tmp_path / "t.npz", target="y_train")).digest == expected
    refused(File(tmp_path / "t.npz", test_path=tmp_path / "t.npz"), "both a training and a test")


@pytest.mark.parametrize("y", [Y, np.column_stack([Y, -Y])])
def test_a_matlab_test_set_may_have_one_row(tmp_path, y):
    arrays = {"x_train": X[1:], "y_train": y[1:], "x_test": X[:1], "y_test": y[:1]}
    scipy.io.savemat(tmp_path / "t.mat", arrays)
    assert opened(File(tmp_path / "t.mat")).digest == opened(Arrays(*arrays.values())).digest


def test_the_whole_set_beside_its_split_never_trains(tmp_path):
    split = {"Xtrain": X[:20], "ytrain": Y[:20], "Xtest": X[20:], "ytest": Y[20:]}
    expected = opened(Arrays(*split.values())).digest
    scipy.io.savemat(tmp_path / "t.mat", {"X": X, "y": Y, **split})
    source = opened(File(tmp_path / "t.mat"))
    assert (source.digest, source.pool) == (expected, 20)
    assert "left out X, y in favour of Xtrain, ytrain" in said(source)
    np.savez(tmp_path / "t.npz", inputs=X, labels=Y, **split)
    refused(File(tmp_path / "t.npz"), "data.drop=[inputs,labels]")
    assert opened(File(tmp_path / "t.npz", drop=["inputs", "labels"])).digest == expected


def test_arff_with_text_dates_and_gaps(tmp_path):
    head = "@relation r\n@attribute a real\n@attribute s string\n@attribute day date 'yyyy-MM-dd'\n"
    head += "@attribute y {none,rosé}\n@data\n"
    rows = "1.5,'a, b',2020-01-01,none\n?,c,2020-01-02,none\n2.5, d, 2020-01-03, rosé\n"
    path = saved(tmp_path, head + rows, "t.arff")
    settings = {"test_path": path, "drop": ["s", "day"], **RAW}
    refused(File(path, missing="refuse", **settings), "column a, row 1 (from 0) is missing")
    read = all_training(opened(File(path, missing="drop", **settings)))
    assert (read.x.tolist(), read.y.tolist()) == ([[1.5], [2.5]], [[-1], [1]])
    refused(File(saved(tmp_path, head + rows + "3.5,e,2020-01-04,red\n")), "row 4 after @data")
    refused(File(saved(tmp_path, head.replace("real", "rael") + rows)), "ARFF header", "line 2")
    refused(File(saved(tmp_path, head)), "no rows")


def tarred(path):
    with tarfile.open(path, "w:gz" if path.suffix == ".tgz" else "w") as archive:
        archive.add(saved(path.parent, CSV), "t.csv")


FOREIGN = {
    "t.tgz": (tarred, "tar archive"),
    "t.tar": (tarred, "tar archive"),
    "t.xls": (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600)), "(.xls)"),
    "renamed.xlsx": (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600)), "(.xls)"),
    "t.feather": (FRAME.to_feather, "Feather"),
    "t.pkl.gz": (FRAME.to_pickle, "a pickle"),
    "t.json": (FRAME.to_json, "JSON"),
    "t.jsonl": (lambda path: FRAME.to_json(path, orient="records", lines=True), "JSON"),
    "labels.svm": (lambda path: path.write_text("1,3 1:0.5 2:1\n2 1:4\n"), "multi-label LIBSVM"),
    "late.svm": (lambda path: path.write_text("2 1:4\n" * 60 + "1,3 1:5\n"), "LIBSVM (line 61)"),
    "none.svm": (lambda path: path.write_text("2 1:4\n 1:5 2:1\n"), "multi-label LIBSVM"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_formats_are_refused_by_name(tmp_path, name):
    write, phrase = FOREIGN[name]
    write(tmp_path / name)
    refused(File(tmp_path / name), phrase, "is not read")


def test_text_saved_under_an_excel_suffix_is_text(tmp_path):
    assert opened(File(saved(tmp_path, csv(sep="\t"), "t.xls"))).digest == DIGEST


def test_a_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, CSV, "~t.csv")
    assert opened(File("./~t.csv")).digest == DIGEST


def test_other_variables_are_refused_or_reported(tmp_path):
    scipy.io.savemat(tmp_path / "t.mat", {"X": X, "y": Y, "f": Y, "about": "houses", "d": 3})
    refused(File(tmp_path / "t.mat"), "the variable about", "data.drop=[about,d]")
    source = opened(File(tmp_path / "t.mat", drop=["about", "d"], keep="f"))
    assert "f beside the matrix X" in said(source, warning=True)
    assert opened(File(tmp_path / "t.mat", drop=["about", "d", "f"])).digest == DIGEST
    np.savez(tmp_path / "t.npz", X=X.T, y=Y)
    refused(File(tmp_path / "t.npz"), "shape (30,), and X has (3, 30)")


def test_libsvm_files_may_mention_different_features(tmp_path):
    train = saved(tmp_path, "1 2:5 10:6\n-1 2:7\n", "train")
    source = opened(File(train, test_path=saved(tmp_path, "1 0:1 3:2\n", "test"), **RAW))
    assert_array_equal(all_training(source).x[0], np.eye(11)[2] * 5 + np.eye(11)[10] * 6)
    assert_array_equal(all_testing(source).x[0], np.eye(11)[0] + np.eye(11)[3] * 2)
    assert "y beside the matrix x" in said(opened(File(train, target=-1)), warning=True)


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder / "sprung"),)


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([Trap(tmp_path)] * 30)
    np.save(tmp_path / "t.npy", objects)
    np.savez(tmp_path / "t.npz", X=X, y=Y, names=objects)
    for name in ("t.npy", "t.npz"):
        refused(File(tmp_path / name), "never unpickled")
    for name in ("p.pkl", "p.npy", "p.npz"):
        refused(File(saved(tmp_path, pickle.dumps(objects), name)), name)
    assert opened(File(tmp_path / "t.npz", drop="names")).digest == DIGEST
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "name", ["t.csv.gz", "t.csv.xz", "t.tsv.zip", "t.parquet", "t.xlsx", "t.npz", "t.mat"]
)
def test_truncated_files(tmp_path, name):
    WRITERS[name](tmp_path / name)
    saved(tmp_path, (tmp_path / name).read_bytes()[:-40], name)
    refused(File(tmp_path / name), name, "truncated")


def test_a_file_is_parsed_again_only_when_its_bytes_change(tmp_path, monkeypatch):
    parses, parse = [], formats.parse
    monkeypatch.setattr(formats, "parse", lambda *args: parses.append(1) or parse(*args))
    path = saved(tmp_path, "a,b,y\n1,2,3.5\n4,5,6.5\n")
    first = opened(File(path)).digest
    assert opened(File(path, target="a", scale="range")).digest != first
    assert opened(File(path)).digest == first
    assert len(parses) == 1
    before = path.stat()
    saved(tmp_path, "a,b,y\n1,2,3.5\n4,5,7.5\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert opened(File(path)).digest != first
