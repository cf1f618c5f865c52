import numpy as np
import pytest

import krbench as kb


@pytest.fixture
def pool():
    return np.random.default_rng(3).standard_normal((80, 12)) * np.linspace(1.2, 0.3, 12)


@pytest.fixture
def on_pool(pool):
    """An experiment whose training sets are slices of `pool`."""

    def experiment(y=None, noise=0, **settings):
        y = pool[:, 0] if y is None else y
        data = kb.data.Arrays(
            pool, y, pool[:5] + 1, y[:5], scale="none", center=False, shuffle=False, noise=noise
        )
        defaults = {"n": 10, "ridge": 0.01, "trials": 1, "decomposition": "none"}
        return kb.Experiment(data=data, **defaults | settings)

    return experiment
