"""Extras that come from the factorisation which a fit has made anyway. They only ask for it."""

from collections.abc import Mapping
from typing import Any

from krbench._base.notes import Note
from krbench._extras.base import Context, Extra
from krbench._solvers.problem import Fit
from krbench.data._base import Rows


def asked(column: str, with_groups: str = "") -> type[Extra]:
    """`with_groups` is a warning for data whose rows are grouped."""

    class Asked(Extra):
        name = needs = column

        def check(self, context: Context) -> list[Note]:
            return (
                [Note(with_groups, warning=True)] if with_groups and context.source.grouped else []
            )

        def of_fit(self, fit: Fit, test: Rows) -> Mapping[str, Any]:
            return {column: fit.columns[column]}

    return Asked
