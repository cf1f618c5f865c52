import hashlib
import io
import zipfile

import numpy as np
import pytest
import scipy.io
from data.opening import RAW, all_testing, all_training, opened, refused, said
from numpy.testing import assert_array_equal

from krbench.data import YearMSD, _files, _yearmsd
from krbench.data._tables import formats

RNG = np.random.default_rng(0)
SONGS = np.column_stack([RNG.integers(1922, 2012, 50), RNG.normal(0, 100, (50, 90)).round(5)])
KAGGLE = ["label", *(f"TimbreAvg{i}" for i in range(1, 13))]
KAGGLE += [f"TimbreCovariance{i}" for i in range(1, 79)]


def text(rows=SONGS, header=()):
    lines = io.StringIO()
    np.savetxt(lines, rows, "%.5f", ",", header=",".join(map(str, header)), comments="")
    return lines.getvalue()


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("YearPredictionMSD.txt", content)
    return packed.getvalue()


def rows_of(data, data_dir="unused"):
    source = opened(data, data_dir)
    return np.block([[rows.y, rows.x] for rows in (all_training(source), all_testing(source))])


@pytest.fixture
def path(tmp_path):
    (tmp_path / "yearmsd").mkdir()
    (tmp_path / "yearmsd" / "YearPredictionMSD.txt").write_text(text())
    return tmp_path / "yearmsd" / "YearPredictionMSD.txt"


def test_the_last_tenth_of_an_extract_tests(path, tmp_path, mirror):
    source = opened(YearMSD(), tmp_path)
    assert (source.pool, source.test_pool, source.d, source.units) == (45, 5, 90, "years²")
    assert "an extract" in said(source, warning=True)
    assert_array_equal(rows_of(YearMSD(**RAW), tmp_path), SONGS)
    assert np.ptp(all_training(source).x, axis=0) == pytest.approx(np.ones(90))
    assert not mirror.requests


def test_the_complete_file_gets_the_official_split(path, monkeypatch):
    complete = np.broadcast_to(np.arange(515_345.0)[:, None], (515_345, 2))
    monkeypatch.setattr(_yearmsd, "_load", lambda *args: complete)
    monkeypatch.setattr(_yearmsd, "_parsed", _files.LastParsed())
    source = opened(YearMSD(path, **RAW))
    assert (source.pool, source.test_pool) == (463_715, 51_630)
    assert source.test(0, 0, 1).y.item() == 463_715
    assert "official split" in said(source, warning=False)


@pytest.mark.parametrize(
    "content",
    [text(header=KAGGLE).encode(), text(header=range(91)).encode(), zipped(text())],
    ids=["Kaggle", "pandas", "zip"],
)
def test_other_forms(path, content):
    path.write_bytes(content)
    assert_array_equal(rows_of(YearMSD(path, **RAW)), SONGS)


def test_matlab_training_rows_come_before_test_rows(tmp_path):
    variables = {"testx": SONGS[30:, 1:], "testy": SONGS[30:, 0]}
    scipy.io.savemat(tmp_path / "t.mat", variables | {"x": SONGS[:30, 1:], "y": SONGS[:30, 0]})
    assert_array_equal(rows_of(YearMSD(tmp_path / "t.mat", **RAW)), SONGS)


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (text(SONGS[:, 1:]).encode(), "90 columns"),
        (text(SONGS[:, ::-1]).encode(), "where a year belongs"),
        (text().encode()[:-300], "line 50"),
        (text().replace(f"{SONGS[7, 3]:.5f}", "nan").encode(), "column 3, row 8"),
        (text(SONGS[:1]).encode(), "one row"),
        (zipped(text())[:-300], "truncated"),
        (b"<html>502 Bad Gateway</html>", "Replace it"),
        (b"", "no rows"),
    ],
    ids=range(8),
)
def test_a_wrong_file_is_refused_and_kept(path, tmp_path, mirror, content, phrase):
    path.write_bytes(content)
    message = refused(YearMSD(), str(path), phrase, data_dir=tmp_path)
    assert "data." not in message.replace(str(path), "")  # the settings that only data=file has
    assert path.read_bytes() == content
    assert not mirror.requests


def test_it_is_downloaded_on_first_use(tmp_path, mirror, monkeypatch):
    refused(YearMSD(), f"{mirror.url}/new.zip", "data=digits", data_dir=tmp_path)
    mirror.files["/old.zip"] = packed = zipped(text())
    monkeypatch.setattr(_yearmsd, "_ZIP_SHA256", hashlib.sha256(packed).hexdigest())
    for _ in range(2):
        assert_array_equal(rows_of(YearMSD(**RAW), tmp_path), SONGS)
    assert mirror.requests == ["/new.zip", "/old.zip"] * 2
    refused(YearMSD(tmp_path / "absent.txt"), "No such file", data_dir=tmp_path)


@pytest.fixture
def fresh_read(path, tmp_path, monkeypatch):
    """The rows as a new process would read them, and whether it parsed the text."""
    parses, parse = [], formats.parse
    monkeypatch.setattr(formats, "parse", lambda *args: parses.append(1) or parse(*args))
    monkeypatch.setattr(_yearmsd, "_CACHE_ROWS", 1)

    def read(data_dir=tmp_path):
        parses.clear()
        monkeypatch.setattr(_yearmsd, "_parsed", _files.LastParsed())
        return rows_of(YearMSD(path, **RAW), data_dir).tolist(), bool(parses)

    return read


def test_the_text_is_parsed_once_until_it_changes(path, fresh_read):
    assert fresh_read() == (SONGS.tolist(), True)
    assert fresh_read() == (SONGS.tolist(), False)
    path.write_text(text(SONGS[::-1]))
    assert fresh_read() == (SONGS[::-1].tolist(), True)


@pytest.mark.parametrize(
    "damage", [lambda old: old[:9000], lambda old: old[:9000] + b"\1\2" + old[9002:], lambda _: b""]
)
def test_a_damaged_cache_is_replaced(path, fresh_read, damage):
    fresh_read()
    cache = path.with_name(_yearmsd._CACHE_NAME)
    cache.write_bytes(damage(cache.read_bytes()))
    assert fresh_read() == (SONGS.tolist(), True)
    assert fresh_read() == (SONGS.tolist(), False)


def test_a_data_dir_that_cannot_be_written_only_loses_the_cache(path, fresh_read):
    for _ in range(2):
        assert fresh_read(data_dir=path / "below a file") == (SONGS.tolist(), True)


def test_the_real_extract_and_its_saved_forms(real_data):
    found = real_data / "as-found"
    extract = rows_of(YearMSD(**RAW), real_data)
    assert_array_equal(
        extract, np.loadtxt(real_data / "yearmsd/YearPredictionMSD.txt", delimiter=",")
    )
    assert_array_equal(rows_of(YearMSD(found / "msd-head.csv", **RAW)), extract[:1176])
    saved = np.loadtxt(found / "msd-savetxt.txt", delimiter=",")
    assert_array_equal(rows_of(YearMSD(found / "msd-savetxt.txt", **RAW)), saved)
    matlab = scipy.io.loadmat(found / "msd-matlab.mat")
    expected = np.hstack([matlab["testy"], matlab["testx"]])
    assert_array_equal(rows_of(YearMSD(found / "msd-matlab.mat", **RAW)), expected)
    refused(YearMSD(found / "msd-no-year.csv"), "90 columns")
    refused(YearMSD(found / "msd-12-features.txt"), "13 columns")
