"""The resampled bias is noisy where the variance is large, and the figure must show that."""

import numpy as np
from figures.made_up_models import caption, legend, lines
from results.made_up import SIZES, sweep
from scipy import stats

import krbench as kb


def resampled(variance):
    """Five trials of a skewed bias that dips at n = 50, where they happen to agree."""
    rows = sweep({"decomposition": "resample", "ridge": [0.0]}, count=5)
    bias = np.where(rows.n == 50, 60 + rows.trial / 10, 80 + rows.trial**2)
    return rows.assign(bias=bias, variance=np.where(rows.n == 50, variance, 20), fits=4)


def test_the_line_is_the_mean_and_the_band_its_interval():
    figure = kb.plot(resampled(20), y="bias")
    (line,), (band,) = lines(figure.axes[0]), figure.axes[0].collections
    assert line.get_ydata()[0] == 86  # the median is 84
    interval = stats.ttest_1samp([80, 81, 84, 89, 96], 0).confidence_interval()
    x, y = band.get_paths()[0].vertices.T
    np.testing.assert_allclose(np.unique(y[x == SIZES[0]]), interval)
    assert "mean of 5 trials, with its 95% interval" in caption(figure)


def test_a_dip_that_is_not_resolved_is_a_bar_and_no_part_of_the_line():
    figure = kb.plot(resampled(900), y="bias")
    (axes,) = figure.axes
    assert list(np.isnan(lines(axes)[0].get_ydata())) == [n == 50 for n in SIZES]
    ((low, high),) = axes.collections[-1].get_segments()
    assert low[0] == 50 and low[1] < 86 < high[1] < 120
    assert -10 < axes.get_ylim()[0] <= 0
    assert "too noisy to draw" in legend(figure)


def test_nor_does_one_trial_or_a_heat_map_show_it():
    rows = resampled(900)
    (line,) = lines(kb.plot(rows[rows.trial == 0], y="bias").axes[0])
    (cells,) = kb.plot(rows, y="bias", kind="heatmap").axes[0].collections[0].get_array()
    assert list(np.isnan(line.get_ydata())) == list(cells.mask) == [n == 50 for n in SIZES]
