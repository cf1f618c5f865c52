"""Plans at sizes too large to run."""

from dataclasses import replace

import plain
import pytest
import torch

import krbench as kb
from krbench._solvers import eigh, filters
from krbench._solvers.plan import plan, schedule
from krbench._solvers.problem import Cell, Shape, System
from krbench._solvers.routes.spectral import Eigen

SYSTEM = System(torch.cdist, semidefinite=True)
SHAPE = Shape(10, 100, 2, frozenset({"noise_gain"}))
MEMORY = 1e13


@pytest.mark.parametrize(("device", "most"), [("cpu", 32_766), ("cuda", 25_000)])
def test_many_ridges_leave_the_eigendecomposition_where_it_would_crash(device, most):
    def decomposes(n, system=SYSTEM):
        cells = [Cell(n, 1.0 + shift) for shift in range(200)]
        steps = schedule(system, cells, replace(SHAPE, device=torch.device(device)), MEMORY).steps
        assert sum(len(step.cells) for step in steps) == len(cells)
        return any(isinstance(step.route, Eigen) for step in steps)

    assert decomposes(most, replace(SYSTEM, filter=filters.truncation))
    assert not decomposes(most + 1)
    with pytest.raises(kb.KrbenchError, match=f"at most {most:,} rows"):
        decomposes(most + 1, replace(SYSTEM, filter=filters.truncation))


@pytest.mark.parametrize("decay", [0, 1])
@pytest.mark.parametrize("ridges", [1, 4, 50])
def test_no_single_route_is_priced_below_the_plan(ridges, decay, only_route):
    sizes, shape = range(200, 4001, 200), replace(SHAPE, wants=frozenset())
    cells = [Cell(n, 0.8**power * n ** (1 - decay)) for n in sizes for power in range(ridges)]
    chosen = sum(step.flops for step in plan(SYSTEM, cells, shape))
    for name in ("anchor", "prefix", "cholesky", "band", "path"):
        only_route(name, "path")
        assert chosen <= sum(step.flops for step in plan(SYSTEM, cells, shape))


def test_a_singular_matrix_past_that_size_is_refused(monkeypatch):
    monkeypatch.setattr(eigh, "_MOST_ON_CPU", 30)
    x, *_ = data = plain.rows(40, 5)
    x[35] = x[0]
    with pytest.raises(kb.KrbenchError, match=r"n=40: .*singular.*at most 30 rows"):
        plain.run(data, n=[20, 40])


def test_too_many_centres_are_refused_only_where_they_are_used(monkeypatch):
    monkeypatch.setattr(eigh, "_MOST_ON_CPU", 30)
    data, estimator = plain.rows(40, 5), kb.estimators.Nystrom(35)
    assert plain.run(data, estimator=estimator, n=35).status[0] == "ok"
    with pytest.raises(kb.KrbenchError, match=r"estimator\.centers=35: .*at most 30 rows"):
        plain.run(data, estimator=estimator)
