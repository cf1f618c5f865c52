import pytest

from krbench._solvers import plan


@pytest.fixture
def only_route(monkeypatch):
    """Leaves the planner no other routes, so that a test does not depend on its prices."""
    routes = plan.ROUTES

    def keep(*names):
        monkeypatch.setattr(plan, "ROUTES", tuple(each for each in routes if each.name in names))

    return keep
