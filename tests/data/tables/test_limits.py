"""Small files that expand past the limits are refused, and little memory is used on them."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
from data.opening import opened, refused
from pyarrow import parquet

from krbench.data import File, _limits

UNDER_A_CAP = """
import json, pathlib, resource, sys
import openpyxl, pandas, psutil, pyarrow.parquet, scipy.io, sklearn.datasets
import krbench as kb, krbench.data._tables.formats

cap = psutil.Process().memory_info().vms + 1500 * 10**6
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
messages = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        kb.data.File(path)._open(path.parent)
    except kb.KrbenchError as error:
        messages[path.name] = str(error)
print(json.dumps(messages))
"""


def repeated(path, block, times):
    path.write_bytes(gzip.compress(block) * times)


def declared_npy(path, shape):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)


def declared_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for member in range(members):
            archive.writestr(f"{member}.npy", b"")
            archive.filelist[-1].file_size = 10**10


def declared_mat(path):
    scipy.io.savemat(path, {"X": np.zeros((3, 2))})
    shapes = struct.pack("<ii", 3, 2), struct.pack("<ii", 10**7, 10**3)
    path.write_bytes(path.read_bytes().replace(*shapes, 1))


BOMBS = {
    "rows.csv.gz": (lambda p: repeated(p, b"1,2\n" * 10**6, 500), "20,000,000 rows"),
    "line.csv.gz": (lambda p: repeated(p, b"1," * 10**6, 500), "line longer"),
    "columns.csv": (lambda p: p.write_text(("1," * 100_001 + "\n") * 2), "100,000 columns"),
    "cells.csv.gz": (lambda p: repeated(p, (b"1," * 999 + b"1\n") * 1000, 100), "of memory"),
    "columns.libsvm": (lambda p: p.write_text("1 2000000000:1\n"), "100,000 columns"),
    "dense.libsvm": (lambda p: p.write_text("1 99999:1\n" * 20_000), "limit of 8 GB"),
    "rows.npy": (lambda p: declared_npy(p, (10**9, 2)), "20,000,000 rows"),
    "size.npy": (lambda p: declared_npy(p, (10**7, 10**3)), "limit of 8 GB"),
    "size.npz": (lambda p: declared_zip(p, 2), "limit of 8 GB"),
    "size.xlsx": (lambda p: declared_zip(p, 2), "limit of 8 GB"),
    "size.csv.zip": (lambda p: declared_zip(p, 1), "limit of 8 GB"),
    "size.mat": (declared_mat, "limit of 8 GB"),
    "sparse.mat": (
        lambda p: scipy.io.savemat(p, {"X": scipy.sparse.csc_array((10**7, 10**3))}),
        "limit of 8 GB",
    ),
    "rows.parquet": (
        lambda p: parquet.write_table(pa.table({"y": pa.nulls(20_000_001)}), p),
        "20,000,000 rows",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_each_is_refused_under_a_memory_cap(tmp_path):
    for name, (write, _) in BOMBS.items():
        write(tmp_path / name)
    messages = json.loads(subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, tmp_path]))
    for name, (_, phrase) in BOMBS.items():
        assert phrase in messages[name]


def test_a_stream_is_refused_at_the_limit_on_size(tmp_path, monkeypatch):
    repeated(tmp_path / "t.csv.gz", b"1.000000000000000,2.000000000000000\n" * 1000, 30)
    monkeypatch.setattr(_limits, "MAX_BYTES", 10**6)
    refused(File(tmp_path / "t.csv.gz", target=0), "expands past the limit")


def test_a_wide_table_is_read(tmp_path):
    values = np.random.default_rng(0).integers(0, 9, (5, 20_000))
    np.savetxt(tmp_path / "t.csv", values, "%d", ", ")
    assert opened(File(tmp_path / "t.csv", target=0)).d == 19_999
