"""Extras that come from the factorisation which a fit has made anyway. They only ask for it."""

from collections.abc import Mapping
from typing import Any

from krbench._extras.base import Extra
from krbench._solvers.problem import Fit
from krbench.data._base import Rows


def asked(column: str) -> type[Extra]:
    class Asked(Extra):
        name = needs = column

        def of_fit(self, fit: Fit, test: Rows) -> Mapping[str, Any]:
            return {column: fit.columns[column]}

    return Asked
