import gzip
import hashlib
import io

import numpy as np
import pytest
from data.opening import RAW, all_testing, opened, said
from numpy.testing import assert_allclose, assert_array_equal

from krbench import KrbenchError
from krbench._base.errors import Unavailable
from krbench.data import UCI, _uci

ROWS = np.random.default_rng(0).normal(3, 2, (23, 5))
FOLDS = np.arange(23) * 7 % 10


def packed(table):
    text = io.BytesIO()
    np.savetxt(text, table, delimiter=",", fmt="%.17g")
    return gzip.compress(text.getvalue())


@pytest.fixture
def served(mirror, monkeypatch):
    """Made-up rows, in the place of the smallest set."""
    for stem, table in (("data", ROWS), ("test_mask", np.eye(10)[FOLDS])):
        name, content = f"challenger/{stem}.csv.gz", packed(table)
        mirror.files[f"/github/uci_datasets/{name}"] = content
        monkeypatch.setitem(_uci._SHA256, name, hashlib.sha256(content).hexdigest())
    return mirror


def test_a_set_is_downloaded_once_and_then_read_without_writing(served, tmp_path):
    first = opened(UCI("challenger"), tmp_path)
    (tmp_path / "uci" / "challenger" / ".download.lock").unlink(missing_ok=True)
    before = set(tmp_path.rglob("*"))
    assert opened(UCI("challenger"), tmp_path).digest == first.digest
    assert len(served.requests) == 2
    assert set(tmp_path.rglob("*")) == before
    assert "Yang" in first.about["credit"]
    assert str(tmp_path) not in str(first.about)


def test_trials_rotate_through_the_published_folds(served, tmp_path):
    source = opened(UCI("challenger", shuffle=False), tmp_path)
    assert (source.pool, source.test_pool, source.d) == (20, 3, 4)
    for trial in range(12):
        pool, tests = ROWS[trial % 10 != FOLDS], ROWS[trial % 10 == FOLDS]
        expected = (tests - [*pool.mean(axis=0)[:-1], 0]) / [*pool.std(axis=0)[:-1], 1]
        rows = source.test(0, trial, source.test_pool)
        assert_allclose(np.hstack([rows.x, rows.y]), expected, atol=1e-13)
        columns = {"pool_rows": len(pool), "test_fold": trial % 10, "test_overlap": 0}
        assert source.for_trial(trial).columns == columns


def test_one_fold_tests_every_trial(served, tmp_path):
    source = opened(UCI("challenger", split=np.int64(3), **RAW), tmp_path)
    assert_array_equal(source.test(0, 8, 99).x, ROWS[FOLDS == 3, :-1])
    assert source.for_trial(8).columns["test_fold"] == 3
    assert UCI("pol", split=3.0)._settings() == UCI("pol", split=3)._settings()
    assert UCI("pol", split=3)._settings() != UCI("pol")._settings()


def test_a_set_that_cannot_be_had(served, tmp_path):
    with pytest.raises(Unavailable, match="HTTP 404"):
        opened(UCI("servo"), tmp_path)
    (tmp_path / "uci" / "servo" / "data.csv.gz").write_bytes(packed(ROWS))
    with pytest.raises(Unavailable, match="checksum is not the published one"):
        opened(UCI("servo"), tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "data.set is not set. Choose from: airfoil, autompg"),
        ({"set": "kin40"}, "Did you mean kin40k"),
        ({"set": "Pol"}, "Did you mean pol"),
        *(({"set": "pol", "split": bad}, "0 to 9") for bad in (10, -1, 0.5, "last", True, [0])),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(KrbenchError, match=message):
        UCI(**settings)


def test_the_real_checksums_and_folds(real_data):
    listed = np.loadtxt(real_data / "uci" / "sets.csv", str, delimiter=",", skiprows=1)
    assert tuple(listed[:, 0]) == _uci.SETS
    assert listed[:, 3:].ravel().tolist() == list(_uci._SHA256.values())
    source = opened(UCI("wine", split=0), real_data)
    assert (source.pool, len(all_testing(source).x), source.d) == (1440, 159, 11)
    assert "also train" in said(source, warning=True)
    assert "leaks" not in said(source, warning=True)
    assert "UCI stock leaks" in said(opened(UCI("stock"), real_data), warning=True)
