"""The settings of one experiment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real

from krbench._base import checks, grid
from krbench._base.component import Settings
from krbench._base.errors import bad_value
from krbench._extras.base import Extra
from krbench._run.extras import EXTRAS
from krbench.data import Synthetic
from krbench.data._base import Data
from krbench.estimators import KRR
from krbench.estimators._base import Estimator
from krbench.kernels import RBF
from krbench.kernels._base import Kernel

_PARTS = {
    "data": (Data, "kb.data.YearMSD() or kb.data.Arrays(x, y)"),
    "kernel": (Kernel, "kb.kernels.RBF() or kb.kernels.GPyTorch(module)"),
    "estimator": (Estimator, "kb.estimators.KRR()"),
}
_ANY_POOL = 10**9
MOST_TRIALS, MOST_RESAMPLES = 100_000, 1000


@dataclass(frozen=True)
class Experiment(Settings):
    """Risk curves for one data set, kernel and estimator.

    Each trial fits every combination of `n`, `ridge` and `ridge_decay`, with
    λ = ridge · n^(−ridge_decay).

    n: training sizes. A number, a list, "log:10:2000:25" or "lin:40:4000:100" (first, last,
        count), a multiple of d such as "2d", "all" or "auto".
    ridge, ridge_decay: a number, a list or a grid.
    n_test: at most this many test rows, or "all".
    trials, seed: repeats with new random draws, and the seed of those draws.
    decomposition: "noise" (over the label noise), "resample" (over disjoint training sets),
        "none", or "auto", which is "noise" for synthetic data and "resample" for real data.
    resamples: training sets a trial, under "resample". "auto" is 4, and for an estimator that is
        linear in y as many as 8,192 rows hold, from 4 to 32.
    extras: any of "noise_gain", "variance_bound", "loo_mse", "gcv_mse", "dof", "forecast",
        "test_rmse", "test_nrmse", "test_mae", "excess_risk", "test_nlpd", "test_crps",
        "coverage" and "seconds", and any subclass of `kb.Extra`.
    spectrum: a size at which to store eigenvalues too.
    pilot: training rows that a forecast may read.
    cut_to_pool: leave out the sizes that the data is too small for, instead of refusing them.
    """

    data: Data = field(default_factory=Synthetic)
    kernel: Kernel = field(default_factory=RBF)
    estimator: Estimator = field(default_factory=KRR)
    n: int | str | Sequence[int | str] = "auto"
    ridge: float | str | Sequence[float | str] = (0.0, 1e-5, 1e-3)
    ridge_decay: float | str | Sequence[float | str] = 0.0
    n_test: int | str = 2000
    trials: int = 5
    seed: int = 0
    decomposition: str = "auto"
    resamples: int | str = "auto"
    extras: Sequence[str | type[Extra]] = ()
    spectrum: int | None = None
    pilot: int = 3000
    cut_to_pool: bool = False

    def __post_init__(self) -> None:
        for key, (base, example) in _PARTS.items():
            if not isinstance(getattr(self, key), base):
                raise bad_value(key, getattr(self, key), f"give an instance, such as {example}.")
        for key in ("n", "ridge", "ridge_decay"):
            self._check(key, _frozen)
        grid.sizes(self.n, d=1, pool=_ANY_POOL)
        grid.numbers("ridge", self.ridge)
        grid.numbers("ridge_decay", self.ridge_decay, least=None)
        self._check("n_test", _count, "all", grid.MOST_ROWS)
        self._check("trials", checks.integer, most=MOST_TRIALS)
        self._check("seed", checks.integer, least=0, most=2**63 - 1)
        self._check("decomposition", checks.choice, ("auto", "noise", "resample", "none"))
        self._check("resamples", _count, "auto", MOST_RESAMPLES)
        self._check("extras", _extras)
        self._check("spectrum", _spectrum)
        self._check("pilot", checks.integer, least=10, most=grid.MOST_ROWS)
        self._check("cut_to_pool", checks.flag)


def _frozen(key: str, value: object) -> object:
    return value if isinstance(value, str | Real) else grid.items(value)


def _count(key: str, value: object, word: str, most: int) -> int | str:
    named = isinstance(value, str) and value == word
    return word if named else checks.integer(key, value, most=most)


def _extras(key: str, value: object) -> tuple[str | type[Extra], ...]:
    given = () if value is None or (isinstance(value, str) and not value) else grid.items(value)
    own = [each for each in given if isinstance(each, type) and issubclass(each, Extra)]
    names = {checks.choice(key, each, EXTRAS) for each in given if each not in own}
    return (*(name for name in EXTRAS if name in names), *dict.fromkeys(own))


def _spectrum(key: str, value: object) -> int | None:
    off = value is None or value is False or value == "off"
    return None if off else checks.integer(key, value, least=2, most=grid.MOST_ROWS)
