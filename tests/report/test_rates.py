import numpy as np
import pytest
from report.by_hand import made
from scipy import stats

import krbench as kb

SIZES = 10 * 2 ** np.arange(8)


def wandering(rng, curve, trials=5):
    """Errors that carry over from one size to the next, as those of nested training sets do."""
    return curve * np.exp(0.05 * rng.normal(size=(trials, len(SIZES))).cumsum(axis=1))


def test_the_interval_is_that_of_the_trials_own_slopes(capsys):
    values = wandering(np.random.default_rng(0), SIZES**-0.7)
    (row,) = kb.rates(made({"a": values}, SIZES), n_min=20).itertuples()
    slopes = np.polyfit(np.log(SIZES[1:]), np.log(values[:, 1:]).T, 1)[0]
    interval = stats.ttest_1samp(slopes, 0).confidence_interval()
    assert [row.slope, row.low, row.high] == pytest.approx([slopes.mean(), *interval])
    assert row.low < -0.7 < row.high and "warning" not in capsys.readouterr().err


def test_the_interval_holds_a_known_exponent(capsys):
    rng = np.random.default_rng(0)
    result = kb.rates(made({f"m{i}": wandering(rng, SIZES**-0.5) for i in range(100)}, SIZES))
    assert ((result.low < -0.5) & (result.high > -0.5)).mean() >= 0.9
    assert capsys.readouterr().err.count("not a power law") <= 5


@pytest.mark.parametrize("trials", [1, 5])
@pytest.mark.parametrize("curve", [1 + 10 / SIZES, 1 / (np.log(SIZES / 100) ** 2 + 0.1)])
def test_a_floor_or_a_peak_is_no_power_law(curve, trials, capsys):
    kb.rates(made({"a": wandering(np.random.default_rng(0), curve, trials)}, SIZES))
    assert "warning: a on synthetic is not a power law" in capsys.readouterr().err


def test_sizes_without_a_logarithm_are_left_out_and_named(capsys):
    values = np.array([1 / SIZES, 2 / SIZES])
    values[0, 0], values[1, 3] = -1, np.nan
    assert kb.rates(made({"a": values}, SIZES)).slope[0] == pytest.approx(-1)
    said = capsys.readouterr().err
    assert "leaves out n = 10," in said and "left out at n = 80," in said
    with pytest.raises(kb.KrbenchError, match="two sizes"):
        kb.rates(made({"a": values}, SIZES), n_min=1000)


@pytest.mark.parametrize(("rate", "smoothness"), [(1, 0.3), (0.75, 0.8)])
def test_a_spectrum_gives_the_capacity_and_source_exponents(rate, smoothness):
    data = kb.data.Synthetic(
        d=200, decay="polynomial", rate=rate, target="source", smoothness=smoothness, noise=0
    )
    settings = {"n": [10, 20], "ridge": 0, "n_test": 10, "trials": 3, "spectrum": 240}
    (row,) = kb.rates(kb.run(kb.Experiment(data, kb.kernels.Linear(), **settings))).itertuples()
    assert row.capacity == pytest.approx(2 * rate, rel=0.1)
    assert row.source == pytest.approx(smoothness, abs=0.1)
