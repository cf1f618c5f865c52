"""The time that a fit took."""

from collections.abc import Mapping

from krbench._extras.base import Extra
from krbench._solvers.problem import Cell


class Seconds(Extra):
    name = "seconds"

    def of_times(self, waited: Mapping[Cell, float]) -> Mapping[Cell, Mapping[str, float]]:
        if self.estimator._shares_work:
            # In proportion to the entries of each cell's kernel matrix.
            rate = sum(waited.values()) / sum(cell.n**2 for cell in waited)
            waited = {cell: rate * cell.n**2 for cell in waited}
        return {cell: {self.name: seconds} for cell, seconds in waited.items()}
