import gzip
import hashlib
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from data.opening import all_testing, all_training, opened, refused
from numpy.testing import assert_allclose, assert_array_equal

from krbench import KrbenchError
from krbench.data import MNIST, Digits, FashionMNIST, _images

DEBIAN = Path("/usr/share/datasets/fashion-mnist")
NAMES = [f"{stem}-ubyte.gz" for stem in _images._STEMS]
PIXELS = np.random.default_rng(0).integers(0, 256, (30, 784), np.uint8)
LABELS = np.arange(30, dtype=np.uint8) % 10


def idx_files(pixels):
    files = []
    for x, labels in ((pixels[:20], LABELS[:20]), (pixels[20:], LABELS[20:])):
        files.append(struct.pack(">4i", 2051, len(x), 28, 28) + x.tobytes())
        files.append(struct.pack(">2i", 2049, len(x)) + labels.tobytes())
    return files


@pytest.fixture
def small(mirror, monkeypatch):
    """Thirty images stand in for each set, on the mirror and in the checksums."""
    for name, pixels in (("mnist", PIXELS), ("fashion", 255 - PIXELS)):
        plain = idx_files(pixels)
        packed = [gzip.compress(content) for content in plain]
        sums = [tuple(hashlib.sha256(f).hexdigest() for f in files) for files in (packed, plain)]
        release = replace(_images._RELEASES[name], gzip_sha256=sums[0], content_sha256=sums[1])
        monkeypatch.setitem(_images._RELEASES, name, release)
        mirror.files |= {f"/{name}/{n}": content for n, content in zip(NAMES, packed, strict=True)}
    return mirror


def test_images_are_downloaded_once_and_lie_between_0_and_1(small, tmp_path):
    for data, pixels in ((MNIST, PIXELS), (FashionMNIST, 255 - PIXELS), (MNIST, PIXELS)):
        source = opened(data(center=False, shuffle=False), tmp_path)
        assert_array_equal(all_training(source).x, pixels[:20] / 255)
        assert_array_equal(all_testing(source).x, pixels[20:] / 255)
        assert_array_equal(all_testing(source).y, np.eye(10))
    assert len(small.requests) == 8


def test_two_classes_give_one_signed_output(small, tmp_path):
    source = opened(MNIST(classes=[7, 3], shuffle=False), tmp_path)
    rows, kept = all_training(source), PIXELS[[3, 7, 13, 17]] / 255
    assert_array_equal(rows.y, [[-1], [1], [-1], [1]])
    assert_allclose(rows.x, kept - kept.mean(axis=0), atol=1e-15)
    assert opened(MNIST(classes=[1, 2, 5]), tmp_path).outputs == 3


@pytest.mark.parametrize("spelling", ["-idx", ".idx"])
def test_unzipped_files(small, tmp_path, spelling):
    for name, content in zip(NAMES, idx_files(PIXELS), strict=True):
        (tmp_path / name.removesuffix(".gz").replace("-idx", spelling)).write_bytes(content)
    digest = opened(MNIST(tmp_path)).digest
    assert not small.requests
    assert digest == opened(MNIST(), tmp_path).digest


def test_one_set_is_not_taken_for_the_other(small, tmp_path):
    for data in (MNIST(), FashionMNIST()):
        opened(data, tmp_path)
    refused(FashionMNIST(tmp_path / "mnist"), "belongs to MNIST, not to Fashion-MNIST")
    refused(MNIST(tmp_path / "fashion"), "belongs to Fashion-MNIST, not to MNIST")


@pytest.mark.parametrize(
    "damage", [lambda old: old[:-99], lambda old: gzip.decompress(old)[:-1], lambda old: b"<html>"]
)
def test_a_damaged_file_is_refused_and_kept(small, tmp_path, damage):
    opened(MNIST(), tmp_path)
    file = tmp_path / "mnist" / NAMES[2]
    file.write_bytes(damaged := damage(file.read_bytes()))
    refused(MNIST(), str(file), "truncated", "Replace it with", data_dir=tmp_path)
    assert file.read_bytes() == damaged


def test_nothing_is_downloaded_into_a_given_path(small, tmp_path):
    refused(MNIST(tmp_path), "data.path=", NAMES[0])
    assert not small.requests


def test_equal_lists_of_classes_are_one_setting():
    assert MNIST(classes=np.array([7.0, 3.0])) == MNIST(classes=[3, 7])
    assert Digits(classes=range(10)) == Digits()


@pytest.mark.parametrize("classes", [[3], [3, 3], [3, 10], ["a", "b"], 3, "some", [1.5, 2], None])
def test_bad_classes(classes):
    with pytest.raises(KrbenchError, match=r"data\.classes"):
        Digits(classes=classes)


def test_digits():
    source = opened(Digits(center=False))
    assert (source.pool, source.test_pool, source.d, source.outputs) == (1438, 359, 64, 10)
    assert (all_training(source).x.min(), all_training(source).x.max()) == (0, 1)
    standardised = opened(Digits(scale="standard"))
    assert np.isfinite(all_testing(standardised).x).all()
    assert set(all_training(standardised).x.std(axis=0).round(12)) == {0, 1}


def test_real_mnist(real_data):
    source = opened(MNIST(center=False, shuffle=False), real_data)
    assert (source.pool, source.test_pool) == (60_000, 10_000)
    assert source.train(0, 0, 5).y.argmax(axis=1).tolist() == [5, 0, 4, 1, 9]
    assert all_testing(source).x.mean() == pytest.approx(0.1325, abs=5e-5)
    for name, checksum in zip(NAMES, _images._RELEASES["mnist"].gzip_sha256, strict=True):
        assert hashlib.sha256((real_data / "mnist" / name).read_bytes()).hexdigest() == checksum
    refused(FashionMNIST(real_data / "mnist"), "belongs to MNIST")


@pytest.mark.skipif(not DEBIAN.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_debians_fashion_mnist():
    source = opened(FashionMNIST(DEBIAN, shuffle=False))
    assert source.train(0, 0, 5).y.argmax(axis=1).tolist() == [9, 0, 0, 3, 0]
