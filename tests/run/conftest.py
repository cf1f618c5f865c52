import pytest

from krbench._run import runner
from krbench.estimators._smoother import LinearSmoother


@pytest.fixture
def computed(monkeypatch):
    """The trials that really run."""
    trials, run_trial = [], runner.run_trial

    def spy(job, trial, *rest):
        trials.append(trial)
        return run_trial(job, trial, *rest)

    monkeypatch.setattr(runner, "run_trial", spy)
    return trials


@pytest.fixture
def fitted(monkeypatch):
    """The cells that a linear smoother really fits."""
    cells, fits = [], LinearSmoother._fits

    def spy(self, context, problem, asked):
        cells.extend(asked)
        return fits(self, context, problem, asked)

    monkeypatch.setattr(LinearSmoother, "_fits", spy)
    return cells
