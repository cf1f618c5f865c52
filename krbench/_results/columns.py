"""The tables' columns: their roles, their order, their labels, and how several fits combine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

COMPONENTS = ("data", "kernel", "estimator")
REPEATS = ("seed", "trial")
GRID = ("n", "ridge", "ridge_decay")
PROTOCOL = ("data_digest", "n_test", "resamples", "pilot")

# Every setting that differs gives a curve of its own. These roles are the exceptions.
# A derived one may be worked out from those before it, as `auto` is. Then it says nothing new.
DERIVED = (
    *("data.fingerprint", "data_digest", "d", "kernel.lengthscale", "kernel.fingerprint"),
    *("estimator.gamma", "estimator.fingerprint", "n_test", "pilot"),
)
OPTIONAL = ("decomposition", "resamples", "n_test", "pilot")  # empty where it has no effect
# These leave a real data set's task and units as they are, so their curves share its axes.
PREPROCESSING = (
    *("data.scale", "data.center", "data.shuffle", "data.noise"),
    *("data.split", "data.copies", "data.components", "data.flip"),
)
NAMES = ("data.label", "data.set")  # the first that is set is the data set's name
# What an empty cell of a released row means.
OMITTED = {"data.flip": 0.0, "data.split": "fixed", "kernel.norm": 2}
PARAMETER_COUNTS = ("d", "data.d", "estimator.features", "estimator.centers")  # risk peaks at n
# A value, and the column that goes without saying beside it.
IMPLIED = {("estimator", "interpolant"): "ridge", ("kernel", "none"): "kernel"}
UNUSABLE = ("failed", "unconverged")  # statuses of rows whose numbers are never pooled

_WHO = ("experiment", *COMPONENTS, *REPEATS, "n", "d")
NEVER_NULL = {"risk": _WHO, "spectra": (*_WHO, "matrix", "index", "eigenvalue")}
# The ridge is empty for an estimator that takes none.
LEADING = NEVER_NULL | {"risk": (*_WHO, "ridge", "ridge_decay", "lam")}


def _pooled(values: Sequence[Any]) -> Any:
    """The mean of numbers, vectors or mappings, whether any flag is set, or each distinct text."""
    if isinstance(values[0], str):
        return "+".join(sorted(set(values)))
    if isinstance(values[0], dict):  # a missing entry counts as 0
        keys = dict.fromkeys(key for each in values for key in each)
        return {key: sum(each.get(key, 0) for each in values) / len(values) for key in keys}
    if isinstance(values[0], list | tuple | np.ndarray):
        return np.mean(values, axis=0).tolist()
    return any(values) if isinstance(values[0], bool) else sum(values) / len(values)


def _worst(statuses: Sequence[str]) -> str:
    return min(statuses, key=(*UNUSABLE, "indefinite", "rank_deficient", "ok").index)


def _geometric(values: Sequence[Any]) -> Any:
    """Of numbers, or of vectors entry by entry."""
    return (np.exp(np.log(values).mean(0)) if len(values) > 1 else np.asarray(values[0])).tolist()


@dataclass(frozen=True)
class Column:
    label: str = ""  # in figures, where the name will not do
    squared: bool = False  # whether it has the units of a squared error
    combine: Callable[[Sequence[Any]], Any] = _pooled  # the values of a row's several fits
    forecast: str = ""  # the column that forecasts this one, and is drawn over it
    bound: tuple[str, str] | None = None  # one that bounds it up to a constant, and its symbol
    interval: tuple[str, str] | None = None  # the columns that hold its 80% interval


OUTCOMES = {
    "lam": Column("λ", combine=_geometric),
    "test_mse": Column("test MSE", squared=True, forecast="forecast_mse"),
    "train_mse": Column("training MSE", squared=True),
    "bias": Column("squared bias", squared=True, forecast="forecast_bias"),
    "variance": Column(squared=True, forecast="forecast_variance", bound=("variance_bound", "V₁")),
    "decomposition": Column(),
    "fits": Column(),
    "test_error": Column("share misclassified"),
    "status": Column(combine=_worst),
    "imprecise": Column(),
    "residual": Column(combine=max),
    "rank": Column(combine=min),
    "route": Column(),
    "chosen_lengthscale": Column("chosen lengthscale", combine=_geometric),
    "chosen_lengthscales": Column("chosen lengthscales", combine=_geometric),
    "shared_noise": Column("noise that a group shares"),
    "weights": Column("weight"),
    "relevance": Column(),
    "alpha": Column(),
    "beta": Column(),
    "gamma": Column(),
    "linearization_error": Column("linearization error"),
    "noise_gain": Column("noise gain"),
    "variance_bound": Column("variance bound V₁"),
    "loo_mse": Column("leave-one-out MSE", squared=True),
    "gcv_mse": Column("GCV", squared=True),
    "dof": Column("degrees of freedom"),
    "test_rmse": Column("test RMSE"),
    "test_mae": Column("test MAE"),
    "test_nrmse": Column("test RMSE, in deviations of the labels"),
    "test_nlpd": Column("test negative log density"),
    "test_crps": Column("test CRPS"),
    "coverage": Column("share inside the 90% interval"),
    "excess_risk": Column("excess risk", squared=True),
    "seconds": Column("seconds a fit"),
    "forecast_mse": Column(
        "forecast test MSE", squared=True, interval=("forecast_low", "forecast_high")
    ),
    "forecast_low": Column(squared=True),
    "forecast_high": Column(squared=True),
    "forecast_bias": Column("forecast squared bias", squared=True),
    "forecast_variance": Column("forecast variance", squared=True),
    "forecast_extrapolated": Column(),
    "forecast_peaks": Column(),
    "capacity": Column("capacity exponent"),
    "source": Column("source exponent"),
    "spectrum_decay": Column(),
    "label_variance": Column("variance of the test labels", squared=True),
    "label_mean_square": Column(squared=True),
    "test_overlap": Column(),
    "feature_rank": Column(),
    "pool_rows": Column(),
    "test_fold": Column(),
    "automatic": Column(),
}
FORECASTS = {name: each.forecast for name, each in OUTCOMES.items() if each.forecast}
EXTRAPOLATED = "forecast_extrapolated"  # flags the forecasts that lie past their pilot
PEAKS = "forecast_peaks"
CHOSEN = ("chosen_lengthscale", "chosen_lengthscales", "lam", "weights", "relevance")  # by tuning
LISTS = (PEAKS, "chosen_lengthscales", "weights", "relevance")  # JSON lists or objects of numbers
# What a model or an extra says of a fit may not take the place of these.
RESERVED = {*LEADING["risk"], *PROTOCOL, "test_mse", "bias", "variance", "status", "fits"} - {"lam"}

# The labels of the `matrix` column of spectra.
MATRICES = {
    "K": "K",
    "K_lin": "K_lin",
    "X_tilde": "α11ᵀ + βXXᵀ/d",
    "linear": "βXXᵀ/d",
    "stand_in": "the estimator's matrix",
}


def column(name: str) -> Column:
    return OUTCOMES.get(name, Column())


def jackknife(name: str) -> str:
    """The column of JSON lists that holds a score without each part of a fixed test set."""
    return f"{name}_jackknife"


def settings_among(names: Iterable[object]) -> list[str]:
    """The components' settings: the data's, then the kernel's, then the estimator's."""
    dotted = sorted(name for name in names if isinstance(name, str) and "." in name)
    ranks = {component: rank for rank, component in enumerate(COMPONENTS)}
    return sorted(dotted, key=lambda name: ranks.get(name.partition(".")[0], len(ranks)))


def in_order(names: Sequence[str], table: str) -> list[str]:
    first = dict.fromkeys([*LEADING[table], *OUTCOMES])
    last = [*PROTOCOL, *settings_among(names)]
    unknown = sorted(set(names) - {*first, *last})
    return [name for name in (*first, *unknown, *last) if name in names]
