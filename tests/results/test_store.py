import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from results.made_up import record, trials

import krbench as kb
from krbench._base.files import check_writable
from krbench._base.notes import Note
from krbench._results import encoding, store


def stored(out, one):
    store.write(out, one)
    return out / one.experiment / f"trial-{one.trial:04d}.parquet"


def read_back(out, like, trial):
    found = store.read_trials(out, like.experiment, trial + 1)
    return next((one for one in found if one.trial == trial), None)


def spectra_of(one):
    first = one.rows.iloc[0][
        ["experiment", "data", "kernel", "estimator", "seed", "trial", "n", "d"]
    ]
    values = {
        "matrix": ["K", "K", "K_lin"],
        "index": [1, 2, 1],
        "eigenvalue": [np.pi, 1e-300, -0.1],
    }
    return pd.DataFrame(first.to_dict() | values | {"gap": [np.nan, np.nan, np.inf]})


def as_format(path, number):
    table = pq.read_table(path)
    header = json.loads(pq.read_metadata(path).metadata[b"krbench"]) | {"format": number}
    pq.write_table(table.replace_schema_metadata({"krbench": json.dumps(header)}), path)


def files_below(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_every_field_comes_back(tmp_path):
    stamp = encoding._stamp("0" * 32).decode()
    one = record(
        3,
        settings={"kernel.lengthscale": 0.1 + 0.2, "data.target": stamp},
        spectra=spectra_of(record(3)),
        notes=(Note("é <b>"), Note(stamp, warning=True)),
        units="years²",
        data_rows=7,
        verb=None,
    )
    store.write(tmp_path, one)
    back = read_back(tmp_path, one, 3)
    for field in fields(one):
        if field.name in ("rows", "spectra"):
            assert_frame_equal(
                getattr(back, field.name).to_pandas(), getattr(one, field.name), check_exact=True
            )
        else:
            assert getattr(back, field.name) == getattr(one, field.name)


def test_a_trial_is_an_ordinary_parquet_file(tmp_path):
    assert_frame_equal(pd.read_parquet(stored(tmp_path, record())), record().rows, check_exact=True)


def test_an_absent_trial_is_none_without_a_warning(tmp_path, capsys):
    assert read_back(tmp_path / "new", record(), 0) is None
    assert capsys.readouterr().err == ""


def test_a_flipped_bit_in_any_byte_is_damage():
    content = encoding.encode(record(settings={"n": [10]}, spectra=spectra_of(record())))
    format_digit = content.rindex(b'"format": 1') + len(b'"format": ')
    flips = [(place, place % 8) for place in range(len(content))]
    for place, bit in flips + [(format_digit, bit) for bit in range(8)]:
        damaged = bytearray(content)
        damaged[place] ^= 1 << bit
        with pytest.raises(encoding.DamagedError):
            encoding.decode(bytes(damaged))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-40]),
        lambda path: path.write_bytes(path.read_bytes() + b"\0"),
        lambda path: pd.read_parquet(path).assign(bias=0.0).to_parquet(path),
        lambda path: (path.unlink(), path.symlink_to(path)),
    ],
    ids=["empty", "cut", "padded", "edited", "unreadable"],
)
def test_a_damaged_file_is_named_left_out_and_replaced(tmp_path, capsys, damage):
    records = trials()
    paths = [stored(tmp_path, one) for one in records]
    damage(paths[1])
    assert set(kb.load(tmp_path).trial) == {0, 2}
    assert str(paths[1]) in capsys.readouterr().err
    assert read_back(tmp_path, records[1], 1) is None
    assert str(paths[1]) in capsys.readouterr().err
    store.write(tmp_path, records[1])
    assert_frame_equal(kb.load(tmp_path), store.table(records))


def test_a_renamed_trial_does_not_pass_for_another(tmp_path, capsys):
    path = stored(tmp_path, record(0))
    shutil.copy(path, path.with_name("trial-0001.parquet"))
    assert read_back(tmp_path, record(), 1) is None
    assert "holds trial 0" in capsys.readouterr().err


def test_a_newer_format_is_refused_by_name_and_never_overwritten(tmp_path):
    one = record()
    path = stored(tmp_path, one)
    as_format(path, 2)
    before = path.read_bytes()
    for call in (
        lambda: kb.load(tmp_path),
        lambda: read_back(tmp_path, one, 0),
        lambda: store.write(tmp_path, one),
    ):
        with pytest.raises(kb.KrbenchError, match=r"trial-0000\.parquet has format 2"):
            call()
    assert path.read_bytes() == before


def test_copies_count_once_and_other_files_are_ignored(tmp_path, capsys):
    records = trials()
    for one in records[:2]:
        store.write(tmp_path / "runs" / "laptop", one)
    for one in records[1:]:
        store.write(tmp_path / "scratch", one)
    (tmp_path / "runs" / "cluster").symlink_to(tmp_path / "scratch")
    (tmp_path / "runs" / "loop").symlink_to(tmp_path / "runs")
    store.table(trials(5)).to_parquet(tmp_path / "runs" / "export.parquet")
    assert_frame_equal(kb.load(tmp_path / "runs"), store.table(records))
    assert capsys.readouterr().err == ""


def test_spectra_load_as_a_table_of_their_own(tmp_path):
    store.write(tmp_path, record(1))
    with pytest.raises(kb.KrbenchError, match="spectrum="):
        kb.load(tmp_path, table="spectra")
    store.write(tmp_path, record(spectra=spectra_of(record())[::-1]))
    assert_frame_equal(kb.load(tmp_path, table="spectra"), spectra_of(record()), check_exact=True)


def test_load_says_what_is_wrong(tmp_path):
    for arguments, message in [
        ((tmp_path / "nowhere",), "nowhere: no such folder"),
        ((tmp_path,), "holds no trial"),
        ((tmp_path, "spectrum"), "Did you mean spectra"),
        ((None,), "folder=None"),
    ]:
        with pytest.raises(kb.KrbenchError, match=message):
            kb.load(*arguments)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), kb.KrbenchError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(
    tmp_path, monkeypatch, failure, raised
):
    def fail(descriptor):
        raise failure

    path = stored(tmp_path, record(seconds=1.0))
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        store.write(tmp_path, record(seconds=2.0))
    assert files_below(tmp_path) == [path]
    assert store.read_all(tmp_path)[0].seconds == 1.0


def test_a_killed_writer_spoils_nothing(tmp_path, capsys):
    script = """
import os, pathlib, sys
from krbench._results import store
from results.made_up import record
store.write(pathlib.Path(sys.argv[1]), record(0))
os.fsync = lambda descriptor: os.kill(os.getpid(), 9)
store.write(pathlib.Path(sys.argv[1]), record(1))
"""
    killed = subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[1])
    assert killed.returncode == -signal.SIGKILL
    assert_frame_equal(kb.load(tmp_path), store.table([record(0)]))
    assert capsys.readouterr().err == ""


def test_readers_see_whole_files_while_writers_race(tmp_path):
    def write_and_read(one):
        store.write(tmp_path, one)
        return read_back(tmp_path, one, 0)

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(write_and_read, [record(seconds=float(i)) for i in range(24)]))
    assert None not in seen
    assert len(files_below(tmp_path)) == 1


def test_modes_follow_the_umask(tmp_path):
    previous = os.umask(0o007)
    try:
        path = stored(tmp_path, record())
    finally:
        os.umask(previous)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o660, 0o770)


def test_out_is_checked_without_leaving_a_file(tmp_path):
    check_writable(tmp_path / "a" / "b")
    assert (tmp_path / "a" / "b").is_dir() and not files_below(tmp_path)
    (tmp_path / "file").touch()
    for out in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(kb.KrbenchError, match=f"out={out}: cannot write"):
            check_writable(out)
