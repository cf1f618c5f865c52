"""The capacity and source exponents of a kernel matrix and a target."""

import numpy as np
import scipy  # which loads its slow `optimize` on first use
from scipy.special import logsumexp

from krbench.data._base import Array


def exponents(eigenvalues: Array, energies: Array) -> dict[str, float]:
    """α and r, where the eigenvalues fall as i^(−α) and the target's energies as i^(−1−2αr).

    An energy is the squared coefficient of the target on that eigenvalue's vector.
    """
    logs = np.log(np.arange(1, len(eigenvalues) + 1))
    capacity = -np.polyfit(logs, np.log(eigenvalues), 1)[0]

    # The likelihood of Gaussian coefficients. A line through their logarithms would be pulled
    # down by the few that happen to be near zero.
    def misfit(power: float) -> float:
        return logsumexp(power * logs, b=energies) - power * logs.mean()

    power = (
        scipy.optimize.minimize_scalar(misfit, bounds=(-20, 40), method="bounded").x
        if energies.any()
        else np.nan
    )
    return {"capacity": float(capacity), "source": float((power - 1) / (2 * capacity))}
