"""The released interface. Entries here may be added, and never changed or removed."""

import inspect
from operator import attrgetter

import pytest

import krbench as kb
from krbench._cli import main

REQUIRED = inspect.Parameter.empty
REAL = {"center": True, "shuffle": True, "noise": 0}
OWN = REAL | {"scale": "standard", "drop": (), "missing": "impute", "classes": "auto"}
IMAGES = REAL | {"scale": "none", "classes": "all"}
LAYOUT = dict.fromkeys(["header", "skip_rows", "delimiter", "decimal", "encoding", "sheet"], "auto")
RUN = {"experiments": REQUIRED, "out": None}, {"data_dir": None, "device": "cpu", "dry_run": False}
GRID = {"n": "auto", "ridge": (0, 1e-5, 1e-3), "ridge_decay": 0, "n_test": 2000, "trials": 5}
GRID |= {"seed": 0, "decomposition": "auto", "resamples": "auto", "extras": (), "spectrum": None}
GRID |= {"pilot": 3000}
SYNTHETIC = {"d": 100, "decay": "harmonic", "rate": 1, "design": "gaussian", "pool": 2500}
SYNTHETIC |= {"standardize_rows": False, "target": "linear", "smoothness": 0.5, "noise": 1}
PLOT = {"x": None, "y": None, "kind": "curves", "band": (0.25, 0.75), "path": None}
PLOT |= dict.fromkeys(["hue", "style", "yscale", "ax", "width"])

# Each name's positional arguments, in order, and its keyword arguments, with their defaults.
SIGNATURES = {
    "run": RUN,
    "forecast": RUN,
    "load": ({"folder": "runs", "table": "risk"}, {}),
    "plot": ({"table": REQUIRED}, PLOT),
    "report": ({"folder": "runs", "path": None}, {"target": None}),
    "fit": (
        {"experiment": REQUIRED, "n": None},
        {"ridge": None, "ridge_decay": None, "trial": 0, "data_dir": None, "device": "cpu"},
    ),
    "compare": ({"table": REQUIRED, "n": None, "metric": "test_mse", "reference": None}, {}),
    "ranks": ({"table": REQUIRED, "metric": "test_mse", "reference": None}, {}),
    "reference": ({}, {}),
    "benchmark": (
        {"model": REQUIRED, **dict.fromkeys(["name", "sets", "n", "out"]), "raw": False},
        {},
    ),
    "rates": ({"table": REQUIRED, "y": "test_mse", "n_min": None}, {}),
    "needed": ({"table": REQUIRED, "target": REQUIRED, "y": "test_mse"}, {}),
    "data.UCI": ({"set": None}, REAL | {"scale": "standard", "split": "rotate"}),
    "data.Gram": ({"K": None, "y": None}, REAL | {"path": None, "classes": "auto"}),
    "data.Synthetic": ({}, SYNTHETIC),
    "data.YearMSD": ({"path": None}, REAL | {"scale": "range"}),
    "data.MNIST": ({"path": None}, IMAGES),
    "data.FashionMNIST": ({"path": None}, IMAGES),
    "data.Digits": ({}, IMAGES),
    "data.File": ({"path": None}, OWN | LAYOUT | {"test_path": None, "target": "y"}),
    "data.Arrays": ({"x": REQUIRED, "y": REQUIRED, "x_test": None, "y_test": None}, OWN),
    "kernels.RBF": ({"lengthscale": "auto"}, {}),
    "kernels.Laplace": ({"lengthscale": "auto"}, {}),
    "kernels.Matern": ({"lengthscale": "auto", "nu": 1.5}, {}),
    "kernels.RationalQuadratic": ({"lengthscale": "auto", "alpha": 1}, {}),
    "kernels.Linear": ({}, {}),
    "kernels.Polynomial": ({"degree": 3, "offset": 1}, {}),
    "kernels.Exponential": ({"scale": 1}, {}),
    "kernels.NTK": ({"depth": 1}, {}),
    "kernels.GPyTorch": ({"module": None, "parameters": None}, {}),
    "kernels.Radial": ({}, {}),
    "kernels.InnerProduct": ({}, {}),
    "estimators.KRR": ({}, {}),
    "estimators.Interpolant": ({}, {}),
    "estimators.Linearized": ({"gamma": "auto"}, {}),
    "estimators.RandomFeatures": ({"features": 500}, {}),
    "estimators.Nystrom": ({"centers": 500}, {}),
    "estimators.Tuned": ({"lengthscales": "auto", "shifts": "auto"}, {}),
    "estimators.ARD": ({"rows": 2000}, {}),
    "estimators.Sklearn": ({"model": None, "name": None, "raw": False}, {}),
    "estimators.Blend": ({}, {}),
    "estimators.CatBoost": ({}, {}),
    "estimators.LightGBM": ({}, {}),
    "estimators.RealMLP": ({}, {}),
    "estimators.XRFM": ({}, {}),
    "estimators.Mean": ({}, {}),
    "estimators.RidgeCV": ({}, {}),
    "estimators.Forest": ({}, {}),
    "estimators.Boosting": ({}, {}),
    "estimators.GradientFlow": ({}, {}),
    "estimators.Truncated": ({}, {}),
}
COMMAND_LINE = """
    forecast report reproduce -m, --multirun -cd, --config-dir -h, --help --version
    out=runs data_dir=null device=cpu dry_run=false
    synthetic yearmsd mnist fashion digits file rbf laplace matern rq linear poly exp ntk
    compare list plot uci gram suite leaderboard catboost lightgbm realmlp xrfm
    tuned ard blend mean ridge_cv forest boosting sklearn gradient_flow truncated
    krr interpolant linearized rff nystrom
    bias_rate decays linearization_gap mnist_interpolant mnist_rff peak rff_gap synthetic_demo
    synthetic_kernel synthetic_text yearmsd_interpolant yearmsd_spectra
"""


@pytest.mark.parametrize("name", SIGNATURES)
def test_arguments_and_defaults(name):
    positional, keywords = SIGNATURES[name]
    found = inspect.signature(attrgetter(name)(kb)).parameters
    in_order = [key for key, each in found.items() if each.kind == each.POSITIONAL_OR_KEYWORD]
    assert in_order[: len(positional)] == list(positional)
    assert {key: found[key].default for key in positional | keywords} == positional | keywords


def test_experiment():
    parts = {"data": kb.data.Synthetic(), "kernel": kb.kernels.RBF()}
    fields = parts | {"estimator": kb.estimators.KRR()} | GRID
    assert list(vars(kb.Experiment()).items())[: len(fields)] == list(fields.items())


def test_every_released_name_is_public():
    groups = ("data", "kernels", "estimators")
    public = {f"{group}.{name}" for group in groups for name in getattr(kb, group).__all__}
    assert public | set(kb.__all__) >= {*SIGNATURES, *groups, "Experiment", "KrbenchError"}


def test_command_line_names(capsys):
    """The keys and their defaults follow from the tests that hold YAML equal to Python."""
    main(["--help"])
    assert set(COMMAND_LINE.split()) <= set(capsys.readouterr().out.split())
