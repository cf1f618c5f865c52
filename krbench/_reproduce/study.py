"""A recipe with its figure and its claims, and how a claim's cases make its verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

# Where a claim comes from: the authors state or draw it, or it is a question about what they do.
TALK, CHECK = "talk", "our check"


class Tables(NamedTuple):
    risk: pd.DataFrame
    spectra: pd.DataFrame


class Case(NamedTuple):
    """The rule, applied under one condition. A claim with one case need not name it."""

    name: str
    passed: bool
    measured: str


Cases = Callable[[Tables], Iterable[Case]]


@dataclass(frozen=True)
class Claim:
    origin: str
    text: str
    rule: str
    cases: Cases


def claim(origin: str, text: str, rule: str) -> Callable[[Cases], Claim]:
    return lambda cases: Claim(origin, text, rule, cases)


def verdict(cases: Sequence[Case]) -> str:
    passed = [case.name for case in cases if case.passed]
    if not cases:
        return "not tested"
    if not passed:
        return "fails"
    return "holds" if len(passed) == len(cases) else f"holds only for {'; '.join(passed)}"


@dataclass(frozen=True)
class Study:
    recipe: str
    title: str
    text: str
    figure: Callable[[Tables], Figure]
    claims: Sequence[Claim]
    data: str = "synthetic"
    table: Callable[[Tables], pd.DataFrame] | None = None

    def verdicts(self, tables: Tables | None) -> pd.DataFrame:
        """A row for each claim. Without tables, none is tested."""
        rows = []
        for each in self.claims:
            cases = [] if tables is None else list(each.cases(tables))
            measured = (": ".join(filter(None, (case.name, case.measured))) for case in cases)
            rows.append(
                {
                    "recipe": self.recipe,
                    "from": each.origin,
                    "claim": each.text,
                    "rule": each.rule,
                    "measured": "; ".join(measured),
                    "verdict": verdict(cases),
                }
            )
        return pd.DataFrame(rows)
