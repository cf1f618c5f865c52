"""Each rule on made-up tables: one that it must accept, and one that it must reject."""

import numpy as np
import pandas as pd
import pytest

from krbench._reproduce import bias, decays, equivalence, interpolants, peaks, stand_ins, synthetic
from krbench._reproduce.measures import medians, peak
from krbench._reproduce.page import STUDIES
from krbench._reproduce.published import published
from krbench._reproduce.study import Case, Tables, verdict

PAIR = ["interpolant", "linearized"]
DIMENSIONS = [50, 100, 200, 400]


def made_up(axes, **columns):
    """Every combination of `axes` in three trials. A column is a value or a function."""
    axes = {"seed": [0], "trial": [0, 1, 2], **axes}
    rows = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
    rows = rows.assign(**columns)
    return Tables(rows, rows)


def bump(x, at):
    return 1 + 1 / (1 + 20 * np.log(x / at) ** 2)


def off_published(metric, factor, at):
    theirs = published("synthetic_decay_2/3", metric)["mean"]

    def values(t):
        return (
            t.n.map(theirs) * np.where(t.n == at, factor, 1) * np.where(t.ridge_decay < 0.5, 9, 1)
        )

    return made_up({"n": theirs.index, "ridge_decay": [1 / 3, 2 / 3]}, **{metric: values})


def synthetic_curves(**columns):
    axes = {"n": [10, 100, 300, 500, 700, 2000], "ridge_decay": [1 / 3, 2 / 3]}
    return made_up(axes | {"data.decay": ["harmonic"]}, d=500, estimator="krr", **columns)


def bound_off(factor):
    return synthetic_curves(
        variance=lambda t: bump(t.n, 500),
        variance_bound=lambda t: 40 * t.variance * np.where(t.n == 300, factor, 1),
    )


def polynomial_bound(power):
    axes = {"n": [10, 30, 100, 900], "ridge_decay": [0.5], "data.decay": ["polynomial"]}
    return made_up(
        axes | {"data.rate": [1.0]},
        d=200,
        beta=3,
        gamma=0,
        lam=lambda t: 0.01 * t.n**-0.5,
        # b grows as √n, so the rate is n^(−1/4). Past d it does not apply.
        variance_bound=lambda t: np.where(t.n < 200, t.n**power, 1e9),
    )


def fitted_laws(laws):
    axes = {"data.decay": ["exponential"], "matrix": ["K"]}
    return made_up(axes, decay=laws, decay_rate=1.0, decay_r2=1.0)


def eigenvalues(power):
    def values(t):
        past_the_mean = 3 * (t["index"] - 1.0).clip(lower=1e-3) ** power
        return np.where(t.matrix == "K", past_the_mean, 1 / t["index"])

    return made_up(
        {
            "data.scale": ["range"],
            "kernel": ["rbf"],
            "matrix": ["K", "linear"],
            "index": range(1, 80),
        },
        experiment="e",
        n=80,
        decay_first=lambda t: np.where(t.matrix == "K", 2, 1),
        eigenvalue=values,
    )


def ridge_grid(height=lambda t: 1, place=lambda t: 50):
    axes = {"ridge": [0.005, 0.01, 0.02], "ridge_decay": [0, 0.1, 0.2], "gamma": [0.1, 0.2, 0.4]}
    return made_up(
        axes | {"n": np.unique(np.geomspace(2, 3000, 40).round())},
        d=1000,
        variance=lambda t: height(t) * bump(t.n, place(t)),
        variance_bound=lambda t: t.variance,
    )


def n_star(t):
    return (t.gamma / t.ridge / (1 - 2 * t.ridge_decay)) ** (1 / (1 - t.ridge_decay))


def bias_curves(share):
    axes = {"n": [100, 400, 1600], "d": [200, 800], "ridge_decay": [0.25, 0.5]}
    return made_up(
        axes | {"data.smoothness": [0.5, 1]},
        bias=lambda t: t.d * t.n ** (-2 * t.ridge_decay * t["data.smoothness"] * share(t)),
    )


def real_curves(**columns):
    axes = {"n": [10, 50, 80, 90, 110, 150, 500], "estimator": PAIR, "data.scale": ["range"]}
    return made_up(axes, **columns)


def linearized_times(factor, at):
    return lambda t: np.where(t.estimator == "linearized", np.where(t.n == at, factor, 0.5), 1)


def distances(values):
    return made_up(
        {"d": DIMENSIONS, "matrix": ["K_lin", "stand_in"], "kernel": ["rbf"], "index": [1]},
        n=lambda t: t.d,
        spectral_distance=lambda t: t.d.map(dict(zip(DIMENSIONS, values, strict=True))),
        frobenius_distance=lambda t: t.n * t.spectral_distance,
    )


def feature_curves(share):
    axes = {"n": [200, 400], "estimator.features": [50, 180, 200, 220, 400, 440, 2000]}
    return made_up(axes, test_mse=lambda t: bump(t["estimator.features"], share * t.n))


# For each claim: tables on which it holds, then tables on which it fails.
EXAMPLES = [
    (
        synthetic.variance_matches,
        [off_published("variance", 1.09, 480), off_published("variance", 2, 50)],
        [off_published("variance", factor, 100) for factor in (1.11, 0.89, np.nan)],
    ),
    (
        synthetic.bias_matches,
        [off_published("bias", 0.55, 10)],
        [off_published("bias", factor, 200) for factor in (0.45, 2.1)],
    ),
    (
        synthetic.variance_peaks,
        [synthetic_curves(variance=lambda t: bump(t.n, 500))],
        [
            synthetic_curves(variance=lambda t: bump(t.n, 300)),
            synthetic_curves(variance=lambda t: t.n),
        ],
    ),
    (synthetic.bound_has_the_shape, [bound_off(2.9)], [bound_off(3.1), bound_off(0.3)]),
    (decays.shape_holds, [bound_off(0.4)], [bound_off(3.1)]),
    (
        synthetic.bias_follows_the_line,
        [synthetic_curves(bias=lambda t: t.n.clip(lower=100) ** (-2.3 * t.ridge_decay))],
        [synthetic_curves(bias=lambda t: t.n ** (-2.5 * t.ridge_decay))],
    ),
    (
        decays.rates_hold,
        [polynomial_bound(-0.25)],
        [polynomial_bound(0.25), polynomial_bound(-0.75)],
    ),
    (
        decays.decay_is_inherited,
        [fitted_laws(["exponential", "exponential", "polynomial"])],
        [fitted_laws(["exponential", "harmonic", "polynomial"])],
    ),
    (equivalence.decays_alike, [eigenvalues(-1.15)], [eigenvalues(-1.2), eigenvalues(-0.8)]),
    (
        peaks.ridge_lowers_the_peak,
        [ridge_grid(height=lambda t: n_star(t) / t.gamma**3)],
        [ridge_grid(), ridge_grid(height=lambda t: t.gamma**3 / n_star(t))],
    ),
    (
        peaks.peak_moves_as_predicted,
        [ridge_grid(place=n_star)],
        [ridge_grid(), ridge_grid(place=lambda t: 2000 / n_star(t))],
    ),
    (
        peaks.n_star_locates_the_peak,
        [ridge_grid(place=lambda t: 1.6 * n_star(t))],
        [ridge_grid(place=lambda t: 2.5 * n_star(t))],
    ),
    (
        bias.rate_holds,
        [bias_curves(lambda t: 1.19)],
        [bias_curves(lambda t: np.where(t.d == 800, 0.79, 1)), bias_curves(lambda t: 1.21)],
    ),
    (
        bias.rate_ignores_d,
        [bias_curves(lambda t: 3)],
        [bias_curves(lambda t: np.where(t.d == 800, 0.85, 1.15))],
    ),
    (
        interpolants.both_peak,
        [real_curves(test_mse=lambda t: bump(t.n, 110))],
        [real_curves(test_mse=lambda t: bump(t.n, 150)), real_curves(test_mse=lambda t: 1 / t.n)],
    ),
    (
        interpolants.linearization_lies_lower,
        [real_curves(test_mse=linearized_times(2, 50))],
        [real_curves(test_mse=linearized_times(1.01, 80))],
    ),
    (
        interpolants.bound_peaks,
        [real_curves(variance_bound=lambda t: bump(t.n, 80))],
        [real_curves(variance_bound=lambda t: bump(t.n, 50))],
    ),
    (
        interpolants.neither_peaks,
        [real_curves(test_error=lambda t: 1 / t.n, test_mse=1)],
        [
            real_curves(test_error=lambda t: bump(t.n, 90), test_mse=1),
            real_curves(test_error=1, test_mse=lambda t: bump(t.n, 90)),
        ],
    ),
    (
        interpolants.true_kernel_ends_lower,
        [real_curves(test_error=linearized_times(2, 500))],
        [real_curves(test_error=linearized_times(2, 150))],
    ),
    *(
        (each, [distances([8, 7, 6, 4])], [distances([8, 7, 6, 5]), distances([8, 2, 3, 1])])
        for each in (stand_ins.linearization_converges, stand_ins.entries_converge)
    ),
    (stand_ins.spectral_gap_remains, [distances([8, 7, 6, 5])], [distances([8, 9, 9, 3])]),
    (stand_ins.features_peak_at_n, [feature_curves(1)], [feature_curves(1.1)]),
]


@pytest.mark.parametrize(
    ("claim", "holding", "failing"), EXAMPLES, ids=[each.cases.__name__ for each, *_ in EXAMPLES]
)
def test_a_rule_goes_both_ways(claim, holding, failing):
    found = [verdict(list(claim.cases(tables))) for tables in (*holding, *failing)]
    assert found == ["holds"] * len(holding) + ["fails"] * len(failing)


def test_every_rule_has_examples():
    used = {claim.cases for study in STUDIES.values() for claim in study.claims}
    assert used == {claim.cases for claim, *_ in EXAMPLES}


def test_a_claim_that_depends_on_the_preprocessing_says_so():
    tables = made_up(
        {"n": [10, 90, 500], "estimator": PAIR, "data.scale": ["range", "standard"]},
        variance_bound=lambda t: np.where(t["data.scale"] == "range", bump(t.n, 90), t.n),
    )
    cases = list(interpolants.bound_peaks.cases(tables))
    assert cases[1] == Case("scale=standard", False, "no peak")
    assert verdict(cases) == "holds only for scale=range"
    assert verdict([]) == "not tested"


@pytest.mark.parametrize(
    ("values", "top"),
    [
        ([1, 2, 1], 1),
        ([1, 1.09, 1], None),
        ([1, 3, 2.9], None),
        ([9, 8, 1, 2, 1], 3),
        ([1, 2, 1, 3, 1], 3),
        ([0, 0, 0], None),
        ([4], None),
    ],
)
def test_a_peak_stands_clear_on_both_sides(values, top):
    assert peak(pd.Series(values)) == top


def test_curves_of_different_settings_are_never_pooled():
    with pytest.raises(AssertionError):
        medians(real_curves(test_mse=1).risk, "test_mse")
