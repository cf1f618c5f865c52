"""The iterative route against naive refits, and what it refuses."""

from dataclasses import dataclass
from unittest import mock

import numpy as np
import oracle
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

import krbench as kb
from krbench._solvers import matrices, preconditioner
from krbench._solvers.problem import Cell, Problem, Shape, System
from krbench._solvers.routes import iterative
from krbench._solvers.solve import schedule, solve


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with (
        mock.patch.object(matrices, "BLOCK_SIDE", 48),
        mock.patch.multiple(preconditioner, _CENTRES_AT_ONCE=8, _ROWS_AT_ONCE=32),
        mock.patch.multiple(iterative, _LEAST_CENTRES=20, _FAMILIES_AT_ONCE=4),
    ):
        yield


def run(data, kernel="rbf", dry_run=False, **settings):
    kernel = kb.kernels._REGISTRY[kernel]() if isinstance(kernel, str) else kernel
    data = plain.arrays(*data) if isinstance(data, tuple) else data
    settings = {"n": "all", "ridge": 1e-2, "trials": 1, "decomposition": "none"} | settings
    return kb.run(kb.Experiment(data, kernel, **settings), solver="iterative", dry_run=dry_run)


def exponential(a, b):
    return torch.exp(a @ b.T / a.shape[1])


def fits(data, cells, kernel=exponential, device="cpu", **settings):
    rows = [torch.from_numpy(part).to(device) for part in data[:3]]
    problem = Problem(*rows, frozenset({"predictor"}), solver="iterative", **settings)
    return list(solve(System(kernel, True), problem, cells))


@given(
    name=st.sampled_from(["rbf", "laplace", "poly", "linear"]),
    sizes=st.sets(st.integers(1, 70), min_size=1, max_size=3),
    ridges=st.sets(st.sampled_from([1e-3, 1.5e-3, 0.1, 50]), min_size=1, max_size=3),
    outputs=st.integers(1, 3),
    seed=st.integers(0, 99),
)
def test_any_grid(name, sizes, ridges, outputs, seed):
    x, y, x_test, y_test = data = plain.rows(70, 4, outputs, seed)
    table = run(data, name, n=sizes, ridge=ridges)
    assert len(table) == len(sizes) * len(ridges)
    for row in table.itertuples():
        assert (row.route, row.status, row.imprecise) == ("iterative", "ok", False)
        assert row.residual <= 1e-8
        n, kernel = row.n, oracle.kernel(name)
        expected = oracle.scores(kernel, x[:n], y[:n], x_test, y_test, plain.shift(row))
        assert row.test_mse == approx(expected["test_mse"], rel=1e-6)
        assert row.train_mse == approx(expected["train_mse"], rel=1e-5)


@pytest.mark.parametrize("most_steps", [2, 1000])
def test_the_residual_is_the_true_one_of_the_worst_output(monkeypatch, most_steps):
    monkeypatch.setattr(iterative, "MOST_STEPS", most_steps)
    x, y, _, _ = plain.rows(100, 6, outputs=3)
    y[:, 1] = 0
    (fit,) = fits((x, y, x), [Cell(100, 0.5)])
    # On the training rows the predictions are Ka, from which the weights follow.
    gram = oracle.kernel("exp")(x, x)
    left = y - fit.predictions - 0.5 * np.linalg.solve(gram, fit.predictions)
    shares = np.linalg.norm(left[:, ::2], axis=0) / np.linalg.norm(y[:, ::2], axis=0)
    assert fit.columns["residual"] == approx(shares.max(), rel=0.01)
    assert fit.columns["train_mse"] == approx(oracle.mse(fit.predictions, y), rel=1e-10)
    assert not fit.predictions[:, 1].any()
    assert (fit.status, len(fit.notes)) == (("unconverged", 1) if most_steps == 2 else ("ok", 0))


def test_a_ridge_too_small_for_the_residual_is_never_ok(monkeypatch):
    monkeypatch.setattr(iterative, "MOST_STEPS", 60)
    table = run(plain.rows(90, 1), ridge=[1e-15, 1e-2])
    assert list(table.status) == ["unconverged", "ok"]
    assert list(table.residual > 1e-8) == list(table.imprecise) == [True, False]


def test_cells_share_blocks_and_none_is_large():
    def blocks_seen(cells):
        shapes = []

        def kernel(a, b):
            shapes.append(len(a) * len(b))
            return exponential(a, b)

        fits(plain.rows(300, 3), cells, kernel)
        return shapes

    alone = blocks_seen([Cell(300, 1.0)])
    assert max(alone) <= 300**2 / 30
    together = blocks_seen([Cell(n, shift) for n in (280, 300) for shift in (1.0, 2.0, 8.0)])
    assert sum(together) < 1.5 * sum(alone)


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_predictors_progress_and_tensors_stay_on_the_device(device):
    x, y, x_test, _ = data = plain.rows(60, 5, outputs=2)
    said = []
    with torch.device("meta"):  # a tensor made on the default device has no data
        found = fits(data, [Cell(25, 0.1), Cell(60, 2.0)], device=device, progress=said.append)
    assert len(found) == 2
    assert any(text.startswith("n=60: step 2, residual") for text in said)
    for fit in found:
        n, shift = fit.cell
        expected = oracle.smoother(oracle.kernel("exp"), x[:n], x_test, shift) @ y[:n]
        assert_allclose(fit.predictions, expected, atol=1e-6)
        assert_allclose(
            fit.predictor(torch.tensor(x_test, device=device)).cpu(), expected, atol=1e-6
        )


@pytest.mark.parametrize(
    ("solver", "memory", "expected"),
    [
        ("auto", 1e11, []),
        ("auto", 5e9, [120_000]),
        ("auto", 1e9, [20_000, 120_000]),
        ("direct", 1e9, []),
    ],
)
def test_auto_takes_it_only_for_sizes_that_no_direct_route_has_room_for(solver, memory, expected):
    cells = [Cell(n, 1.0) for n in (1000, 20_000, 120_000)]
    planned = schedule(System(None, True), cells, Shape(90, 1000, 1, solver=solver), memory)
    served = [cell.n for step in planned.steps if not step.route.direct for cell in step.cells]
    assert served == expected
    assert (planned.bytes <= memory) == (solver == "auto")


@dataclass(frozen=True)
class Tanh(kb.kernels.InnerProduct):
    def profile(self, t):
        return torch.tanh(3 * t)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ridge": [0, 0.1]}, "λ above 0.*positive ridge"),
        ({"estimator": kb.estimators.Interpolant()}, "λ above 0.*estimator=krr"),
        ({"decomposition": "noise"}, "variance over the noise.*decomposition=resample"),
        ({"extras": ["loo_mse"]}, "leave-one-out.*solver=direct"),
        ({"estimator": kb.estimators.GradientFlow()}, "only ridge regression"),
        ({"kernel": Tanh()}, "semidefinite.*solver=direct"),
    ],
)
def test_what_it_cannot_give_is_refused_before_the_run(settings, message):
    with pytest.raises(kb.KrbenchError, match=message):
        run(kb.data.Synthetic(d=3), n=50, dry_run=True, **settings)


def test_an_indefinite_kernel_that_shows_itself_late_is_refused_too():
    with pytest.raises(kb.KrbenchError, match="semidefinite"):
        fits(plain.rows(60, 3), [Cell(60, 1e-3)], lambda a, b: torch.tanh(a @ b.T))


def test_dry_run_prices_it(capsys):
    run(kb.data.Synthetic(d=3), n=200_000, dry_run=True, ridge=1, decomposition="resample")
    assert "iterative: " in (plan := capsys.readouterr().out)
    assert "steps; that is a guess" in plan
