"""Fit a model on arrays and ask for its predictions. A fit that raises fails its own cell alone."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from krbench._base.isolation import interruptible, seeded
from krbench._base.notes import Note
from krbench._base.rows import Array
from krbench._solvers.problem import Cell, Fit, Problem
from krbench.estimators._training import Context, Training

if TYPE_CHECKING:
    from krbench.estimators._base import Estimator


def training(context: Context, problem: Problem) -> Training:
    """The problem's training rows, as `Estimator.fit` takes them."""
    x, y = problem.x.cpu().numpy(), problem.targets.cpu().numpy()
    groups = None if problem.groups is None else problem.groups.cpu().numpy()
    seed = int(context.generator(f"model {context.resample}").integers(2**31))
    kernel, columns = context.kernel.given, context.source.feature_columns
    train = Training(x, y, groups, problem.frame, kernel, seed=seed, columns=columns)
    return train._within(context)


def guarded_fits(
    estimator: "Estimator", context: Context, problem: Problem, cells: Sequence[Cell]
) -> Iterator[Fit]:
    train, curve = training(context, problem), None
    for done, cell in enumerate(cells):
        with interruptible(), seeded(train.seed):
            try:
                if curve is None:
                    curve = iter(estimator.curve(train.first(cells[-1].n), tuple(cells[done:])))
                fit = _tried(estimator, next(curve), train, problem, cell)
            except (MemoryError, torch.OutOfMemoryError):
                raise  # no fault of the model's: a launcher runs the job again alone
            except Exception as error:
                fit, curve = failed(estimator, problem, cell, cause_of(error)), None
        yield fit


def fitted_alone(estimator: "Estimator", train: Training, cell: Cell) -> Any:
    """The model that a run would fit for this cell."""
    with interruptible(), seeded(train.seed):
        return next(iter(estimator.curve(train, [cell])))


def cause_of(error: Exception) -> str:
    words = " ".join([str(error), *getattr(error, "__notes__", ())]).split()
    return f"{type(error).__name__}: {' '.join(words)}"


def _tried(
    estimator: "Estimator", fitted: Any, train: Training, problem: Problem, cell: Cell
) -> Fit:
    seen, new = train.x, problem.x_test.cpu().numpy()
    if estimator._takes_frames:
        seen, new = train.frame, problem.frame_test
    y = train.y[: cell.n]
    predictions = predicted(fitted, new, y.shape[1])
    residuals = predicted(fitted, seen[: cell.n], y.shape[1]) - y
    columns = {"train_mse": float(np.einsum("ij,ij->", residuals, residuals)) / cell.n}
    columns |= getattr(fitted, "chosen", {})
    notes, spread = tuple(getattr(fitted, "_notes", ())), None
    if "deviation" in problem.wants and (spread := deviations(fitted, new, y.shape[1])) is None:
        text = f"estimator={estimator.name} gives no deviation, so scores that need one are empty."
        notes += (Note(text),)
    return Fit(cell, predictions, columns, notes=notes, deviations=spread)


def predicted(fitted: Any, x: Any, outputs: int) -> Array:
    """The model gets a copy of x, since it may write to it."""
    return _checked("predictions", fitted.predict(x.copy()), (len(x), outputs))


def deviations(fitted: Any, x: Any, outputs: int) -> Array | None:
    given = fitted.deviation(x.copy()) if hasattr(fitted, "deviation") else None
    if given is None:
        return None
    values = _checked("deviations", given, (len(x), outputs))
    if (values < 0).any():
        raise ValueError("some deviations are negative")
    return values


def _checked(what: str, given: Any, shape: tuple[int, int]) -> Array:
    values = np.asarray(given)
    if np.iscomplexobj(values):
        raise ValueError(f"its {what} are complex numbers")
    values = values.astype(np.float64)[:, None] if values.ndim == 1 else values.astype(np.float64)
    if values.shape != shape:
        raise ValueError(f"its {what} have shape {values.shape}, not {shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"some {what} are not finite")
    return values


def failed(estimator: "Estimator", problem: Problem, cell: Cell, cause: str) -> Fit:
    predictions = np.full((len(problem.x_test), problem.targets.shape[1]), np.nan)
    text = f"estimator={estimator.name} failed in some fits, whose rows are empty: {cause}"
    return Fit(cell, predictions, status="failed", notes=(Note(text, warning=True),))
