"""`blend` against NumPy and refits, and on the inputs that break a careless model."""

import json
import pickle

import numpy as np
import plain
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

import krbench as kb
from krbench.estimators import Blend, Training
from krbench.estimators._blend import member
from krbench.estimators._blend.family import family_of
from krbench.estimators._blend.features import forms_of
from krbench.estimators._blend.posterior import Posterior
from krbench.estimators._blend.recipes import RECIPES
from krbench.estimators._blend.search import search


def table(n, seed=0):
    """A normal, a skewed, a whole and an idle column, and a flag. The labels are skewed."""
    rng = np.random.default_rng(seed)
    draws = rng.normal(size=n), rng.lognormal(size=n), rng.poisson(2, n), rng.normal(size=n)
    x = np.column_stack([*draws, rng.random(n) < 0.3])
    logs = np.sin(x[:, 0]) + 0.4 * np.log(x[:, 1]) + 0.1 * x[:, 2] + 0.5 * x[:, 4]
    return x, np.exp(logs + 0.2 * rng.normal(size=n))


def fit(x, y, groups=None):
    return Blend().fit(Training(x, y, groups))


def answers(fitted, new):
    return np.stack([fitted.predict(new), fitted.deviation(new)])


def error(fitted, x, y):
    return np.sqrt(np.mean((fitted.predict(x) - y.reshape(len(x), -1)) ** 2))


def naive_kernel(nu, curved, straight, z1, z2):
    s = np.sqrt(2 * nu) * cdist(z1 * np.sqrt(curved), z2 * np.sqrt(curved))
    linear = 0 if straight is None else z1 * np.asarray(straight) @ z2.T
    return (1 + s + (s**2 / 3 if nu == 2.5 else 0)) * np.exp(-s) + linear


def naive_process(k, y, shifts, old, new):
    """Kriging with an unknown mean: the means at `new`, and their variances in units of σ²."""
    ones = np.ones((len(old), 1))
    system = np.block([[(k + np.diag(shifts))[np.ix_(old, old)], ones], [ones.T, 0]])
    sides = np.vstack([k[np.ix_(old, new)], np.ones(len(new))])
    weights = np.linalg.solve(system, sides)
    return y[old] @ weights[:-1], k[new, new] + shifts[new] - (weights * sides).sum(0)


X, Y = table(60)
NEW, NEW_Y = table(400, seed=1)


@pytest.mark.parametrize("groups", [None, np.arange(60) // 3], ids=["rows", "groups"])
def test_predictions_deviations_and_weights_are_those_of_plain_refits(groups):
    fitted, new, old = fit(X, Y, groups), torch.tensor(NEW[:7]), np.arange(60)
    mixture, standard = fitted.mixture, (Y - Y.mean()) / Y.std()
    noise = mixture.noise(mixture.members["plain"].predict(new)).numpy()
    assert list(mixture.members) == list(RECIPES)
    found = []
    for name, each in mixture.members.items():
        z, kernel = each.inputs(torch.cat([torch.tensor(X), new])).numpy(), each.kernel
        k = naive_kernel(RECIPES[name].nu, kernel.curved.numpy(), kernel.straight, z, z)
        if groups is not None:
            every = np.append(groups, -1 - np.arange(7))
            k += each.process.shared * (every[:, None] == every)
        shifts = np.append(each.process.shift, each.shift * noise ** RECIPES[name].varied)
        sign, bend = each.link.warp.sign.item(), each.link.warp.bend.item()
        assert (bend > 0.1) == (name == "logged")
        end = (sign * standard).min()
        y = np.log1p(bend * (sign * standard - end)) / bend
        parts = [old[(old if groups is None else groups) == at] for at in range(60)]
        refits = [naive_process(k, y, shifts, np.setdiff1d(old, part), part) for part in parts]
        own, variances = np.hstack([*refits, naive_process(k, y, shifts, old, np.arange(60, 67))])
        inverse = np.linalg.inv(k[:60, :60] + np.diag(shifts[:60]))
        scale = (y @ inverse @ y - (inverse @ y).sum() ** 2 / inverse.sum()) / 59
        if groups is not None:
            scale = np.mean((y - own[:60]) ** 2 / variances[:60])
        own = np.minimum(own, y.max() + y.std(ddof=1) / 2 if name == "logged" else np.inf)
        means, stretch = sign * (end + np.expm1(bend * own) / bend), np.exp(bend * own)
        lift = (standard - means[:60]).sum() / stretch[:60].sum()
        slope = stretch * (1 + sign * bend * lift)
        found.append([means + lift * stretch, scale * variances * slope**2])

    means, variances = np.swapaxes(found, 0, 1)
    optimism = np.array([each.optimism for each in mixture.members.values()])
    errors, count = np.mean((standard - means[:, :60]) ** 2, 1), 60 if groups is None else 20
    weights = (errors * np.exp(4 * optimism)) ** (-0.35 * np.sqrt(count))
    weights[weights < 0.01 * weights.sum()] = 0
    weights /= weights.sum()
    mean = weights @ means[:, 60:]
    variance = np.exp(weights @ np.log(variances[:, 60:])) + weights @ (means[:, 60:] - mean) ** 2
    variance *= mixture.correction(torch.tensor(mean)[:, None]).numpy()
    deviation = np.sqrt(variance * np.exp(2.5 * weights @ optimism + 2 / count))
    assert list(fitted.chosen["weights"].values()) == approx(weights, abs=1e-7)
    expected = np.stack([Y.mean() + Y.std() * mean, Y.std() * deviation])
    assert answers(fitted, NEW[:7])[..., 0] == approx(expected, rel=1e-7)


@pytest.mark.parametrize("outputs", [1, 2])
def test_the_search_has_the_likelihoods_derivatives_and_ends_near_its_top(outputs):
    rng = np.random.default_rng(0)
    x, noise, groups = torch.tensor(X[:25, [0, 4]]), rng.uniform(0.5, 2, 25), np.arange(25) % 6
    y = np.column_stack([Y, X[:, 0] + rng.normal(size=60)])[:25, :outputs]
    forms, together = forms_of(x), groups[:, None] == groups
    del forms["unskewed"], forms["waves"]
    z = np.hstack([form.features(x) for form in forms.values()])
    family = family_of(RECIPES["robust"], forms, torch.arange(2), *map(torch.tensor, (z, y)))
    posterior = Posterior(family, *map(torch.tensor, (z, y, noise, together)))
    contrasts = np.linalg.svd(np.ones((25, 1)))[0][:, 1:]

    def covariance(at):
        weights = np.exp(family.start.numpy() + family.design.numpy() @ at)
        k = naive_kernel(2.5, weights[:2], weights[2:4], z, z) + np.diag(weights[5] * noise)
        k += weights[4] * together
        return contrasts.T @ k @ contrasts

    def cost(at):
        k, seen = covariance(at), contrasts.T @ y
        fits = np.log((seen * np.linalg.solve(k, seen)).sum(0))
        return (
            np.sum(24 * fits + np.linalg.slogdet(k)[1]) + at @ family.precision.numpy() @ at
        ) / 2

    at, steps = rng.normal(size=8) / 2, 1e-5 * np.eye(8)
    point = posterior.at(torch.tensor(at))
    by_weight, information = posterior.derivatives(point)
    gradient = (family.design.T @ by_weight + family.precision @ point.parameters).numpy()
    assert gradient == approx([(cost(at + h) - cost(at - h)) / 2e-5 for h in steps], abs=1e-4)

    inverse, seen = np.linalg.inv(covariance(at)), contrasts.T @ y[:, 0]
    seen *= np.sqrt(24 / (seen @ inverse @ seen))
    moves = np.array([(covariance(at + h) - covariance(at - h)) / 2e-5 for h in steps])
    moves = moves @ inverse @ seen
    shared = moves @ inverse @ seen
    expected = outputs / 2 * (moves @ inverse @ moves.T - np.outer(shared, shared) / 24)
    assert information.numpy() == approx(expected, abs=1e-4)

    (kernel, *noises), _ = search(posterior, restarts=False)
    logs = np.log(np.hstack([kernel.curved, kernel.straight, noises])) - family.start.numpy()
    design, precision = family.design.numpy(), family.precision.numpy()
    root = np.linalg.inv(np.linalg.cholesky(precision)).T  # several parameters give those weights
    end = root @ np.linalg.lstsq(design @ root, logs)[0]
    assert cost(end) < minimize(cost, np.zeros(8)).fun + 0.5 < cost(np.zeros(8))


def test_gradients_are_those_of_the_predictions():
    each = fit(X, Y).mixture.members["robust"]
    z, weights = each.process.x, each.process.weights
    gradients = each.gradients()
    for feature, step in enumerate(1e-5 * torch.eye(z.shape[1]).double()):
        slopes = (each.kernel(z + step, z) - each.kernel(z - step, z)) @ weights / 2e-5
        assert gradients[:, feature].numpy() == approx(slopes.numpy(), abs=1e-6)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(-5, 5), max_size=12))
def test_mid_ranks_are_interpolated(values):
    ordered, new = np.sort([-2.0, 0, 1, *values]), np.linspace(-6, 6, 49)
    expected = np.interp(new, ordered, (rankdata(ordered) - 0.5) / len(ordered))
    waves = forms_of(torch.tensor(ordered)[:, None])["waves"].features
    assert waves.ranks(torch.tensor(new)[:, None])[0].numpy() == approx(expected)


def test_waves_measure_the_distance_between_ranks():
    x = torch.tensor(table(200)[0][:, 1:2])
    ranks = rankdata(x)[:, None]
    squares = torch.pdist(forms_of(x)["waves"].features(x)).square()
    assert np.corrcoef(squares, torch.pdist(torch.tensor(ranks)))[0, 1] > 0.99


@pytest.mark.parametrize(("n", "tolerance"), [(60, 1e-8), (250, 1e-3)], ids=["double", "single"])
def test_units_and_origins_change_nothing(n, tolerance):
    (x, y), units = table(n), np.array([1e-100, 3.7, 1e6, 1e100, 0.01])
    moved = answers(fit((x + 5) * units, (y - 40) * 1e-7), (NEW + 5) * units) * 1e7
    moved[0] += 40
    assert moved == approx(answers(fit(x, y), NEW), abs=tolerance * y.std())


def changed(values, at, value):
    values = values.copy()
    values[at] = value
    return values


DEGENERATE = {
    "one row": (X[:1], Y[:1]),
    "two rows": (X[:2], Y[:2]),
    "three rows": (X[:3], Y[:3]),
    "two equal rows": (X[[0, 0]], Y[:2]),
    "constant target": (X, np.full(60, 0.1)),
    "one label differs": (X, changed(np.zeros(60), 4, 1)),
    "constant columns": (np.ones((60, 5)), Y),
    "constant column": (changed(X, np.s_[:, 0], 3), Y),
    "copied column": (X[:, [0, 0, 0, 1, 1]], Y),
    "copied rows": (np.tile(X[:4], (50, 1)), np.tile(Y[:4], 50)),
    "flags alone": (X > 0.5, Y),
    "no noise": (X, X[:, 0]),
    "outlying label": (X, changed(Y, 4, 1e6 * Y.std())),
    "outlying input": (changed(X, (4, 0), 1e6), Y),
    "one group": (X, Y, np.zeros(60, int)),
    "two groups": (X, Y, (np.arange(60) > 0).astype(int)),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_rows_give_finite_answers(case):
    fitted = fit(*DEGENERATE[case])
    found = answers(fitted, np.vstack([NEW[:20], 1e6 * NEW[:2], -1e6 * NEW[:2]]))
    assert np.isfinite(found).all()
    assert (found[1] > 0).all() != (case in ("one row", "constant target"))
    json.dumps(dict(fitted.chosen), allow_nan=False)


def test_a_wild_input_costs_its_row_and_not_its_column():
    assert error(fit(changed(X, (4, 0), 1e6), Y), NEW, NEW_Y) < 1.2 * error(fit(X, Y), NEW, NEW_Y)


def test_intervals_follow_the_noise():
    mean, deviation = answers(fit(*table(200)), NEW)[..., 0]
    inside, high = np.abs(mean - NEW_Y) < 1.645 * deviation, mean > np.median(mean)
    assert [inside[high].mean(), inside[~high].mean()] == approx([0.9, 0.9], abs=0.07)
    assert deviation[high].mean() > 2 * deviation[~high].mean()


def test_each_output_keeps_its_own_units():
    fitted = fit(X, np.column_stack([Y, np.full(60, 7), 1e3 * X[:, 3]]))
    mean, deviation = answers(fitted, NEW)
    assert (mean[:, 1] == 7).all() and not deviation[:, 1].any()
    assert np.std(mean[:, 0] - NEW_Y) < 0.7 * NEW_Y.std()
    assert np.std(mean[:, 2] - 1e3 * NEW[:, 3]) < 300


def test_a_search_on_a_part_solves_on_all_rows(monkeypatch):
    x, y = table(300)
    order = np.argsort(y)
    whole = error(fit(x, y), NEW, NEW_Y)
    monkeypatch.setattr(member, "_MOST_ROWS", 60)
    fitted = fit(x[order], y[order])
    assert {len(each.process.x) for each in fitted.mixture.members.values()} == {300}
    assert whole != approx(error(fitted, NEW, NEW_Y), rel=1e-4)
    assert error(fitted, NEW, NEW_Y) < 1.1 * whole


def test_a_few_columns_are_found_among_many():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 400))
    y = x[:, 390] - x[:, 7] + 0.1 * rng.normal(size=200)
    fitted = fit(x[:100], y[:100])
    assert error(fitted, x[100:], y[100:]) < 0.3 * y.std()
    assert set(list(fitted.chosen["relevance"])[:2]) == {"x8", "x391"}


def test_a_fast_signal_in_one_column_is_found():
    x = np.random.default_rng(0).uniform(-1, 1, (400, 4))
    y = np.sin(20 * x[:, 0]) + x[:, 1]
    assert error(fit(x[:200], y[:200]), x[200:], y[200:]) < 0.1


def test_the_levels_of_a_word_share_a_relevance():
    rng = np.random.default_rng(0)
    words = rng.integers(12, size=(400, 4))
    x, y = np.eye(12)[words].reshape(400, -1), rng.normal(size=12)[words[:, 0]]
    y += 0.3 * rng.normal(size=400)
    named = Blend().fit(
        Training(x[:40], y[:40], columns=tuple("abcd"[at // 12] for at in range(48)))
    )
    assert named.chosen["relevance"]["a"] > 0.8
    assert error(named, x[40:], y[40:]) < error(fit(x[:40], y[:40]), x[40:], y[40:])


def test_a_fit_pickles_without_its_factors():
    fitted = fit(*table(400))
    stored = pickle.dumps(fitted)
    assert len(stored) < 8 * 400**2
    assert answers(pickle.loads(stored), NEW) == approx(answers(fitted, NEW), rel=1e-9)


def test_the_table_says_what_was_learned():
    data = X, Y[:, None], NEW, NEW_Y[:, None]
    row = plain.run(data, estimator=kb.estimators.Blend(), n=60, extras=["coverage"]).iloc[0]
    weights, relevance = json.loads(row.weights), json.loads(row.relevance)
    assert row.kernel == "none" and 0.8 < row.coverage < 1
    assert max(weights, key=weights.get) == "logged"
    assert [sum(weights.values()), sum(relevance.values())] == approx([1, 1], abs=1e-3)
    assert relevance["x1"] > 10 * relevance["x4"]
