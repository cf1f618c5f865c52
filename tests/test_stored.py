"""Runs stored by released formats open whole. Never regenerate anything under stored/."""

import io
from pathlib import Path

import pandas as pd
import pytest

import krbench as kb

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("table", ["risk", "spectra"])
def test_format_1_loads_every_value(table):
    expected = pd.read_csv(STORED / f"format-1-{table}.csv", dtype=str)
    text = kb.load(STORED / "format-1", table=table).to_csv(index=False)
    loaded = pd.read_csv(io.StringIO(text), dtype=str)
    pd.testing.assert_frame_equal(loaded[expected.columns], expected)


def test_format_1_makes_a_report(tmp_path):
    page = kb.report(STORED / "format-1", path=tmp_path / "report.html").read_text()
    experiments = [folder.name for folder in (STORED / "format-1").iterdir()]
    assert len(experiments) == 3
    assert all(experiment in page for experiment in experiments)


def test_a_run_of_version_0_2_loads_every_value():
    """It has tuned models, baselines, a wrapped model, rotating folds and groups."""
    expected = pd.read_csv(STORED / "release-2.csv", dtype=str)
    loaded = pd.read_csv(io.StringIO(kb.load(STORED / "release-2").to_csv(index=False)), dtype=str)
    pd.testing.assert_frame_equal(loaded[expected.columns], expected)


def test_a_run_of_version_0_2_is_drawn_and_compared():
    table = kb.load(STORED / "release-2")
    drawn = [line for axes in kb.plot(table, y="test_mse").axes for line in axes.lines]
    assert len(drawn) >= table.experiment.nunique() == len(kb.compare(table, n=24)) == 8
