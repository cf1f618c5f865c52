"""Random draws that depend on (seed, trial, purpose) alone."""

import numpy as np


def generator(seed: int, trial: int, purpose: str) -> np.random.Generator:
    """NumPy's generator, because its shorter draws are prefixes of its longer ones."""
    key = (trial, *purpose.encode())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
