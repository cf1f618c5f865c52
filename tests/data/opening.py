"""Shorthands for the tests of data sets."""

from pathlib import Path

import pytest

from krbench import KrbenchError

RAW = {"scale": "none", "center": False, "shuffle": False}


def opened(data, data_dir="unused"):
    return data._open(Path(data_dir))


def all_training(source):
    return source.train(0, 0, source.pool)


def all_testing(source):
    return source.test(0, 0, source.test_pool)


def said(source, warning=None):
    return " ".join(note.text for note in source.notes if warning in (None, note.warning))


def refused(data, *phrases, data_dir="unused"):
    with pytest.raises(KrbenchError) as caught:
        opened(data, data_dir)
    for phrase in phrases:
        assert phrase in str(caught.value)
    return str(caught.value)
