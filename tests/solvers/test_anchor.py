"""The anchor route against naive refits."""

from dataclasses import dataclass, replace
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
from krbench._solvers.problem import Cell, Problem, Shape, System
from krbench._solvers.routes import anchor
from krbench._solvers.solve import schedule, solve


@pytest.fixture(autouse=True, scope="module")
def small_tiles():
    with mock.patch.multiple(
        anchor, _TILE_HEIGHT=16, _TILE_WIDTH=12, _VECTORS_AT_ONCE=6, _WEIGHTS_AT_ONCE=7
    ):
        yield


def cheapest():
    """As it is at large sizes."""
    priced = anchor.Anchor._step
    return mock.patch.object(
        anchor.Anchor, "_step", lambda *given: replace(priced(*given), flops=0)
    )


def check(table, data, kernel):
    x, y, x_test, y_test = data
    for row in table.itertuples():
        expected = oracle.scores(kernel, x[: row.n], y[: row.n], x_test, y_test, plain.shift(row))
        assert row.test_mse == approx(expected["test_mse"], rel=1e-8), row
        assert row.train_mse == approx(expected["train_mse"], rel=1e-8, abs=1e-20), row


@given(
    name=st.sampled_from(["rbf", "laplace", "poly", "ntk"]),
    sizes=st.sets(st.integers(1, 60), min_size=1, max_size=6),
    ridge=st.sampled_from([1e-5, 1e-3, 1, 1e4]),
    decay=st.sampled_from([0, 0.5, 1]),
    outputs=st.sampled_from([1, 2, 8]),
    seed=st.integers(0, 99),
)
def test_any_grid(name, sizes, ridge, decay, outputs, seed):
    data = plain.rows(60, 4, outputs, seed)
    with cheapest():
        table = plain.run(
            data, name, n=sizes, ridge=[ridge, 2 * ridge, 90 * ridge], ridge_decay=decay
        )
    assert "anchor" in set(table.route)
    assert set(table.status) == {"ok"}
    assert not table.imprecise.any()
    check(table, data, oracle.kernel(name))


def test_errors_far_smaller_than_the_labels_keep_their_digits():
    x, _, x_test, _ = plain.rows(80, 2)
    y, y_test = (
        np.column_stack([np.sin(rows[:, 0] / 2), 0 * rows[:, 0]]) for rows in (x, x_test / 3)
    )
    x[40:50], y[40:50] = x[:10], y[:10]
    data = x, y, x_test / 3, y_test
    with cheapest():
        table = plain.run(data, n=[60, 80], ridge=[1e-6, 1e-5, 5e-5])
    assert set(table.route) == {"anchor"}
    assert table.test_mse.min() < 1e-5
    check(table, data, oracle.kernel("rbf"))


def test_what_it_cannot_vouch_for_goes_to_another_route():
    data = plain.rows(50, 20)
    with cheapest():
        table = plain.run(data, n=[30, 50], ridge=[0, 1e-15, 2e-15, 1e-3])
    assert list(table.route == "anchor") == list(table.ridge == 1e-3)
    check(table, data, oracle.kernel("rbf"))


def test_a_size_that_does_not_converge_goes_to_another_route(monkeypatch):
    monkeypatch.setattr(anchor, "steps_needed", lambda condition: 2)
    data = plain.rows(50, 5)
    with cheapest():
        table = plain.run(data, n=[2, 50], ridge=[1e-3, 2e-3, 4e-3], ridge_decay=1)
    assert list(table.route == "anchor") == list(table.n == 2)
    check(table, data, oracle.kernel("rbf"))


@dataclass(frozen=True)
class Tanh(kb.kernels.InnerProduct):
    def profile(self, t):
        return torch.tanh(3 * t)


def test_a_users_kernel_is_served_only_where_the_shift_makes_it_definite():
    data = plain.rows(40, 3)
    with cheapest():
        table = plain.run(data, Tanh(), n=[30, 40], ridge=[1e-5, 2e-5, 20, 30])
    assert list(table.route == "anchor") == list(table.ridge > 1)
    assert list(table.status == "indefinite") == list(table.ridge < 1)
    check(table, data, lambda a, b: np.tanh(a @ b.T))


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_predictors_and_tensors_stay_on_the_device(device):
    x, y, x_test, _ = plain.rows(40, 5, outputs=2)
    rows = [torch.from_numpy(part).to(device) for part in (x, y, x_test)]
    system = System(lambda a, b: torch.exp(a @ b.T / 5), True)
    cells = [Cell(n, shift) for n in (25, 40) for shift in (0.1, 0.2)]
    with cheapest(), torch.device("meta"):  # a tensor made on the default device has no data
        fits = list(solve(system, Problem(*rows, frozenset({"predictor"})), cells))
    assert [fit.columns["route"] for fit in fits] == ["anchor"] * 4
    for fit in fits:
        n, shift = fit.cell
        expected = oracle.smoother(oracle.kernel("exp"), x[:n], x_test, shift) @ y[:n]
        assert_allclose(fit.predictions, expected, atol=1e-8)
        assert_allclose(fit.predictor(rows[2]).cpu(), expected, atol=1e-8)


@pytest.mark.parametrize("wants", [[], ["noise_gain"], ["loo_mse"]])
def test_even_at_no_price_it_serves_predictions_alone(wants):
    cells = [Cell(n, 1e-3 * n) for n in (1000, 2000)]
    with cheapest():
        planned = schedule(System(None, True), cells, Shape(90, 1000, 1, frozenset(wants)), 1e10)
    assert {step.route.name == "anchor" for step in planned.steps} == {not wants}
