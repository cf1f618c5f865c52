"""A kernel matrix that the user has computed. Each row's only input is its number."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.files import as_path
from krbench._base.notes import Note
from krbench.data import _keys
from krbench.data._base import Array
from krbench.data._examples import Examples
from krbench.data._files import LastParsed, reading
from krbench.data._keys import Label
from krbench.data._limits import Unreadable, check_memory
from krbench.data._pool import RealData
from krbench.data._tables.rules import Rules

# What computing a kernel may leave wrong in it, as a share of its size.
_DOUBLE_ROUNDING, _SINGLE_ROUNDING = 1e-11, 1e-5
_SHOWN_ROWS = 1000  # an eigenvalue of this many takes a moment

Checked = tuple[Array, Any, list[Note]]  # K, the frame of y, and what was found

_parsed: LastParsed[Checked] = LastParsed()


@dataclass(frozen=True, eq=False)
class Gram(RealData):
    """A precomputed kernel matrix over all rows, used in place of the experiment's kernel.

    K, y: a symmetric matrix of shape (rows, rows), and targets of shape (rows, outputs).
    path: an npz file with the variables K and y, in place of those two.
    classes: as for `File`.

    The rows are split as those of `Arrays` are. `center` affects y alone.
    """

    name: ClassVar[str] = "gram"
    _kernel: ClassVar[str | None] = "precomputed"

    K: Any = field(default=None, repr=False)
    y: Any = field(default=None, repr=False)
    _: KW_ONLY
    path: str | os.PathLike[str] | None = None
    classes: str | Sequence[Label] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("path", _keys.path)
        self._check("classes", _keys.classes, ["auto", "all"])
        if {self.K is None, self.y is None} != {self.path is not None}:
            raise KrbenchError(
                "data=gram needs either data.path, an npz file with K and y, "
                "or in Python both K and y."
            )
        for name, default in (("scale", "none"), ("components", None)):
            if (value := getattr(self, name)) != default:
                raise bad_value(f"data.{name}", value, "a precomputed kernel has no features.")

    def _settings(self) -> dict[str, Any]:
        unused = {self._prefix + name for name in ("K", "y", "scale")}
        return {key: value for key, value in super()._settings().items() if key not in unused}

    def _scaling(self) -> str:
        target = "centred" if self.center else "not centred"
        return f"The matrix is neither centred nor scaled; the target is {target}."

    def _read(self, data_dir: Path) -> Examples:
        from krbench.data._tables.examples import Chosen, examples
        from krbench.data._tables.frames import from_array

        if self.path is None:
            source, origin = "a kernel matrix in memory", "data.y"
            gram, y, notes = _checked(self.K, self.y, "data.")
        else:
            path = as_path("data.path", self.path)
            source, origin = path.name, f"data.path={self.path}"
            with reading(origin):
                gram, y, notes = _parsed.get(path, _load, f"{origin}: ")
        numbers = from_array(np.arange(len(gram)))
        read = examples(
            [Chosen(numbers, y, origin, origin)],
            Rules(classes=self.classes, missing="refuse"),
            notes=[],
        )
        target = read.about["target"]
        summary = f"Read a kernel matrix over {len(gram):,} rows; the target is {target}."
        return replace(
            read,
            gram=gram,
            notes=(Note(f"{summary} {self._scaling()}"), *read.notes[1:], *notes),
            about={"source": source, "target": target},
        )


def _load(path: Path, prefix: str) -> Checked:
    from krbench.data._tables.variables import npz_variables

    remedy = "Save it with numpy.savez(path, K=K, y=y)."
    if path.suffix.lower() != ".npz":
        raise Unreadable("data=gram reads an npz file.", remedy)
    variables = npz_variables(path)
    listed, found = ", ".join(variables), []
    for name in "Ky":
        variable = variables.pop(name if name in variables else name.swapcase(), None)
        if variable is None:
            raise Unreadable(f"it has no variable {name}, only: {listed}.", remedy)
        if isinstance(variable, str):
            raise Unreadable(f"the variable {name} {variable}.", remedy)
        found.append(variable)
    gram, y, notes = _checked(found[0], found[1], prefix)
    notes += [Note(f"{prefix}left out {', '.join(variables)}.")] * bool(variables)
    return gram, y, notes


def _checked(given: Any, given_y: Any, prefix: str) -> Checked:
    from krbench.data._tables.frames import as_frame, beside
    from krbench.data._tables.kinds import as_numbers

    key = f"{prefix}K"
    gram = np.require(as_numbers(as_frame(key, given)), requirements="W")
    if len(gram) != gram.shape[1] or len(getattr(given, "shape", ())) > 2:
        shape = tuple(getattr(given, "shape", gram.shape))
        raise KrbenchError(
            f"{key} has shape {shape}. Give a square matrix, with the kernel of every pair of "
            "rows, test rows included."
        )
    if not (finite := np.isfinite(gram)).all():
        i, j = divmod(int(finite.argmin()), len(gram))
        raise KrbenchError(f"{key}[{i}, {j}] is not a finite real number. Correct it.")
    y = beside(f"{prefix}y", given_y, key, given, len(gram))
    check_memory(f"Checking {key}", gram.nbytes, "Give a matrix over fewer rows.")
    with np.errstate(over="ignore"):
        single = all((row.astype(np.float32) == row).all() for row in gram)
    rounding = _SINGLE_ROUNDING if single else _DOUBLE_ROUNDING
    return gram, y, _symmetrise(gram, key, rounding) + _definiteness(gram, key, rounding)


def _symmetrise(gram: Array, key: str, rounding: float) -> list[Note]:
    """In place. A solver reads one triangle, and must not differ from one that reads the other."""
    gaps = gram - gram.T
    i, j = divmod(int(gaps.argmax()), len(gram))
    if (gap := gaps[i, j]) > rounding * max(gram.max(), -gram.min()):
        raise KrbenchError(
            f"{key} is not symmetric: K[{i}, {j}] is {gram[i, j]:.12g} and K[{j}, {i}] is "
            f"{gram[j, i]:.12g}. Give both triangles, with rows and columns in one order. "
            "If the difference is rounding, give (K + K.T) / 2."
        )
    if not gap:
        return []
    np.divide(np.add(gram, gram.T, out=gaps), 2, out=gram)
    return [Note(f"K and its transpose differ by up to {gap:.2g}, so their mean is used.")]


def _definiteness(gram: Array, key: str, rounding: float) -> list[Note]:
    """A Cholesky factor tests the whole matrix, in a fraction of the time of its eigenvalues."""
    from scipy.linalg import eigvalsh, lapack

    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += rounding / 10 * np.linalg.norm(gram) or 1.0
    failed_at = lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)[1]
    del shifted
    if not failed_at:
        return []
    rows = min(len(gram), max(failed_at, _SHOWN_ROWS))
    (least,) = eigvalsh(gram[:rows, :rows], subset_by_index=(0, 0))
    text = (
        f"{key} is not positive semi-definite: on its first {rows:,} rows the least eigenvalue "
        f"is {least:.3g}. It is used as given. Check that it holds a kernel, not distances."
    )
    return [Note(text, warning=True)]
