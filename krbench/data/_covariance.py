"""The covariance Σ of synthetic rows, as a vector of variances or as a matrix."""

from typing import Any

import numpy as np

from krbench._base.errors import KrbenchError, bad_value
from krbench.data._base import Array
from krbench.data._blocks import Workspace, product

_MOST_SIDE = 10_000
_TOLERANCE = 1e-6  # of the largest entry: a matrix may have been computed in float32


def checked(key: str, value: Any) -> Array | None:
    """A read-only copy. A diagonal matrix becomes its diagonal."""
    if value is None:
        return None
    try:
        given = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except ValueError:  # rows of different lengths
        given = np.empty(0)
    square = given.ndim == 2 and given.shape[0] == given.shape[1]
    if given.dtype.kind not in "iuf" or not given.size or not (square or given.ndim == 1):
        raise bad_value(key, value, "give a vector of variances or a square matrix.")
    if square and len(given) > _MOST_SIDE:
        raise KrbenchError(f"{key} has {len(given):,} rows, and the limit is {_MOST_SIDE:,}.")
    diagonal = np.diag(given) if square else given
    if not np.isfinite(given).all() or diagonal.min() < 0:
        raise bad_value(key, value, "give finite numbers, with no variance below 0.")
    if not 1e-100 <= float(diagonal.max()) <= 1e100:
        raise bad_value(key, value, "the largest variance must lie between 1e-100 and 1e100.")
    if np.count_nonzero(given) == np.count_nonzero(diagonal):
        given = diagonal
    elif np.abs(given - given.T.astype(np.float64)).max() > _TOLERANCE * diagonal.max():
        raise KrbenchError(f"{key} is not symmetric. Give Σ itself, and not a factor of it.")
    result = given.astype(np.float64)
    result.flags.writeable = False
    return result


class Covariance:
    """Σ = V diag(variances) Vᵀ, where V is `axes`, or the identity if that is None."""

    def __init__(self, key: str, given: Array, workspace: Workspace) -> None:
        self.variances, self.axes = given, None
        if given.ndim == 1:
            return
        workspace.claim(key, 7 * given.nbytes, "Lower data.d, or give a vector of variances.")
        values, self.axes = np.linalg.eigh((given + given.T) / 2)
        if values[0] < -_TOLERANCE * values[-1]:
            cause = f"{key} is not positive semi-definite: it has the eigenvalue {values[0]:.3g}."
            raise KrbenchError(f"{cause} Give a covariance matrix.")
        # The square root would make features out of rounding errors.
        self.variances = np.where(values > len(values) * np.spacing(values[-1]), values, 0)
        self._root = self.axes * np.sqrt(self.variances) @ self.axes.T

    def rows(self, t: Array) -> Array:
        """Σ^½ t for each row t."""
        return t * np.sqrt(self.variances) if self.axes is None else product(t, self._root)

    def applied(self, values: Array, vector: Array) -> Array:
        """The matrix with Σ's axes and these eigenvalues, times a vector."""
        if self.axes is None:
            return values * vector
        return self.axes @ (values * (vector @ self.axes))
