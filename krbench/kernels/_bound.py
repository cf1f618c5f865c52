"""A kernel made ready for one data set and one device."""

from functools import cached_property
from typing import Any

import gpytorch
import numpy as np
import torch
from torch import Tensor

from krbench._errors import KrbenchError, bad_value
from krbench._notes import Note
from krbench._solvers.rank import cutoff
from krbench.data._base import Source
from krbench.kernels._base import Form, Kernel
from krbench.kernels._distances import squared_distances, with_exact_distances
from krbench.kernels._fingerprint import fingerprint
from krbench.kernels._linearization import Linearization, linearize

_PROBE_ROWS = 256


class BoundKernel:
    """Calling it with two sets of rows gives their kernel matrix."""

    def __init__(self, kernel: Kernel, source: Source, device: torch.device) -> None:
        self.spec = kernel._resolve(source)
        self.source, self.device = source, device
        self.semidefinite = self.spec._built_in and self.spec._semidefinite
        with torch.device("cpu"):  # whatever default the user has set
            module = self.spec._module(source.d).requires_grad_(False)
        self._module = with_exact_distances(module).to(device)

    def __call__(self, x1: Tensor, x2: Tensor) -> Tensor:
        values = self._evaluate(x1, x2)
        if not values.sum().isfinite():
            remedy = (
                "the kernel overflows or is undefined on this data. Rescale the inputs "
                "(data.scale=standard or range), or change the kernel's parameters."
            )
            raise bad_value("kernel", self.spec.name, remedy)
        return values

    def _evaluate(self, x1: Tensor, x2: Tensor) -> Tensor:
        with torch.no_grad(), gpytorch.settings.lazily_evaluate_kernels(False):
            return self._module(x1, x2).to_dense()

    def tensor(self, array: np.ndarray) -> Tensor:
        """The array on the kernel's device, without a copy where that is possible."""
        return torch.from_numpy(np.require(array, np.float64, ["C", "W"])).to(self.device)

    @cached_property
    def _probe(self) -> Tensor:
        return self.tensor(self.source.reference(_PROBE_ROWS))

    def check(self) -> list[Note]:
        """Try the kernel on a few rows, so that a faulty one is caught before the long work."""
        x, name = self._probe, self.spec.name
        try:
            gram = self(x, x)
        except (RuntimeError, IndexError, ValueError, TypeError) as error:
            remedy = f"it fails on rows with {self.source.d} features: {error}"
            raise bad_value("kernel", name, remedy) from error
        if self.semidefinite:
            return []
        if gram.shape != (len(x), len(x)) or gram.dtype != torch.float64:
            got = f"{gram.dtype} of shape {tuple(gram.shape)}"
            raise bad_value("kernel", name, f"it must give one float64 for each pair, not {got}.")
        if not _agree(gram, gram.T):
            raise bad_value("kernel", name, "it is not symmetric: k(x, x′) ≠ k(x′, x).")
        half = len(x) // 2
        if not _agree(gram[half:], self(x[half:], x)):
            remedy = "its value must depend on the two rows alone, not on the rest of the batch."
            raise bad_value("kernel", name, remedy)
        spectrum = torch.linalg.eigvalsh(gram)
        least, largest = spectrum[0].item(), spectrum.abs().max().item()
        if least >= -10 * cutoff(len(x), largest):
            return []
        found = f"on {len(x)} training rows its least eigenvalue is {least:.3g}"
        return [Note(f"The kernel {name} is not positive definite: {found}.", warning=True)]

    def settings(self) -> dict[str, Any]:
        """The kernel's columns. A user's kernel also gets a fingerprint."""
        settings = self.spec._settings()
        if self.spec._built_in:
            return settings
        parts = [type(self.spec), vars(self.spec)]
        plain = {key: _plain(value) for key, value in settings.items()}
        return plain | {"kernel.fingerprint": fingerprint(parts, self._evaluate, self._probe)}

    @cached_property
    def linearization(self) -> Linearization:
        form = self.spec._form or self._observed_form()
        if form is None:
            raise KrbenchError(
                f"kernel={self.spec.name} has no linearization: it is neither h(‖x − x′‖²/d) nor "
                "h(⟨x, x′⟩/d). Use estimator=krr, without variance_bound."
            )
        with torch.device("cpu"):
            result = linearize(self.spec._profile(self.source.d, form), form, self.source.moments())
        if not result.finite:
            raise KrbenchError(
                f"kernel={self.spec.name} has no finite linearization on this data "
                f"(τ = {result.tau:.3g}). Rescale the inputs with data.scale, or use estimator=krr."
            )
        return result

    def _observed_form(self) -> Form | None:
        """A user's module has a form if a profile of that form gives back its matrix."""
        if self.spec._built_in:
            return None
        x = self._probe[:32]
        arguments: dict[Form, Tensor] = {"radial": squared_distances(x, x), "inner": x @ x.T}
        for form, argument in arguments.items():
            t = (argument / self.source.d).flatten().cpu()
            if _agree(self(x, x).flatten().cpu(), self.spec._profile(self.source.d, form)(t)):
                return form
        return None


def _agree(first: Tensor, second: Tensor) -> bool:
    return bool((first - second).abs().max() <= 1e-10 * first.abs().max())


def _plain(value: object) -> object:
    if isinstance(value, Tensor | np.ndarray | np.generic):
        return value.tolist()
    if value is None or isinstance(value, int | float | str | list | tuple):
        return value
    return getattr(value, "__name__", type(value).__name__)
