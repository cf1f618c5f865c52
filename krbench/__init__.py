"""Exact, fast risk curves for kernel regression in high dimensions."""

import typing as _typing
from importlib import import_module as _import_module

from krbench._base.errors import KrbenchError as KrbenchError

if _typing.TYPE_CHECKING:
    from krbench import data as data
    from krbench import estimators as estimators
    from krbench import kernels as kernels
    from krbench._analysis.compare import compare as compare
    from krbench._analysis.needed import needed as needed
    from krbench._analysis.ranks import ranks as ranks
    from krbench._analysis.rates import rates as rates
    from krbench._extras.base import Extra as Extra
    from krbench._figures.plot import plot as plot
    from krbench._report.page import report as report
    from krbench._results.store import load as load
    from krbench._results.suite import reference as reference
    from krbench._run.benchmark import benchmark as benchmark
    from krbench._run.experiment import Experiment as Experiment
    from krbench._run.fit import fit as fit
    from krbench._run.regressor import Regressor as Regressor
    from krbench._run.runner import forecast as forecast
    from krbench._run.runner import run as run

__version__ = "0.3.0"

# Torch and seaborn take seconds to import, so each name is imported on first use.
_HOMES = {
    "Experiment": "_run.experiment",
    "Extra": "_extras.base",
    "Regressor": "_run.regressor",
    "benchmark": "_run.benchmark",
    "compare": "_analysis.compare",
    "fit": "_run.fit",
    "forecast": "_run.runner",
    "load": "_results.store",
    "needed": "_analysis.needed",
    "plot": "_figures.plot",
    "ranks": "_analysis.ranks",
    "rates": "_analysis.rates",
    "reference": "_results.suite",
    "report": "_report.page",
    "run": "_run.runner",
}
__all__ = sorted([*_HOMES, "KrbenchError", "data", "estimators", "kernels"])


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(_import_module(f"krbench.{_HOMES[name]}"), name)
    if name in __all__:
        return _import_module(f"krbench.{name}")
    raise AttributeError(f"module 'krbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
