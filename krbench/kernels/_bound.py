"""A kernel made ready for one data set and one device."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from krbench._base.errors import KrbenchError, NoRoom, bad_value
from krbench._base.fingerprint import fingerprint, outline
from krbench._base.memory import available_bytes, gigabytes
from krbench._base.notes import Note
from krbench._base.rows import Inputs
from krbench._solvers.rank import cutoff
from krbench.kernels._base import Form, Kernel
from krbench.kernels._distances import squared_distances, with_exact_distances
from krbench.kernels._isolation import eager, seeded
from krbench.kernels._linearization import Linearization, differences_agree, linearize
from krbench.kernels._precomputed import Precomputed
from krbench.kernels._stationary import MEDIAN_ROWS

_PROBE_ROWS = 256
# Some of GPyTorch's kernels hold d numbers for each entry. This many are made at once.
_MOST_VALUES = 2**23
_SMALL_BYTES = 10**8
_FAULTS = (RuntimeError, IndexError, ValueError, TypeError)


class BoundKernel:
    """Calling it with two sets of rows gives their kernel matrix."""

    def __init__(self, kernel: Kernel, source: Inputs, device: torch.device) -> None:
        self.given, self.source, self.device = kernel, source, device
        if self.setup_bytes > _SMALL_BYTES and self.setup_bytes > (free := available_bytes()):
            cause = f"trying the kernel needs {gigabytes(self.setup_bytes)} of memory"
            remedy = f"{cause}, but {gigabytes(free)} is free. Use fewer features."
            raise bad_value("d", source.d, remedy, NoRoom)
        self.spec = kernel._resolve(source)
        self.semidefinite = self.spec._built_in and self.spec._semidefinite
        self.indefinite = False  # until `check` finds a negative eigenvalue
        with torch.device("cpu"):  # whatever default the user has set
            module = self.spec._module(source.d).requires_grad_(False)
        self._module = with_exact_distances(module).to(device)

    def __getstate__(self) -> dict[str, Any]:
        """A saved model evaluates its kernel without the data that it was set up on."""
        return {key: value for key, value in vars(self).items() if key not in ("source", "_probe")}

    def with_lengthscale(self, lengthscale: float) -> "BoundKernel":
        spec = replace(self.spec, lengthscale=lengthscale)  # type: ignore[call-arg]
        return BoundKernel(spec, self.source, self.device)

    @property
    def setup_bytes(self) -> int:
        """At the peak of finding a median distance and of `check`."""
        median = MEDIAN_ROWS if getattr(self.given, "lengthscale", None) == "median" else 0
        return 8 * self.source.d * max(median, 6 * _PROBE_ROWS)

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
        if self.spec._built_in:  # `forward` needs none of GPyTorch's global settings
            return self._module.forward(x1, x2)
        rows = len(x1) if self.spec._form else _MOST_VALUES // x2.numel()
        with torch.no_grad(), eager():
            parts = [self._module(part, x2).to_dense() for part in x1.split(max(1, rows))]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -2)

    def tensor(self, array: np.ndarray) -> Tensor:
        """The array on the kernel's device, without a copy where that is possible."""
        return torch.from_numpy(np.require(array, np.float64, ["C", "W"])).to(self.device)

    @cached_property
    def _probe(self) -> Tensor:
        return self.tensor(self.source.reference(_PROBE_ROWS))

    def check(self) -> list[Note]:
        """Try the kernel on a few rows, so that a faulty one is caught before the long work."""
        if isinstance(self.spec, Precomputed):  # the data has checked its whole matrix
            return []
        x, name = self._probe, self.spec.name
        try:
            with nullcontext() if self.spec._built_in else seeded(self.device):
                gram = self(x, x)
        except _FAULTS as error:
            remedy = f"it fails on rows with {self.source.d} features: {error}"
            raise bad_value("kernel", name, remedy) from error
        if self.semidefinite:
            return []
        if gram.shape != (len(x), len(x)) or gram.dtype != torch.float64:
            got = f"{gram.dtype} of shape {tuple(gram.shape)}"
            raise bad_value("kernel", name, f"it must give one float64 for each pair, not {got}.")
        if not _agree(gram, gram.T):
            raise bad_value("kernel", name, "it is not symmetric: k(x, x′) ≠ k(x′, x).")
        corner = self(x[-2:], x[:2])
        if not _agree(gram[-2:, :2], corner, gram.abs().max()):
            remedy = (
                "its value must depend on the two rows alone, not on the rest of the batch. "
                "A grid kernel needs its grid_bounds."
            )
            raise bad_value("kernel", name, remedy)
        spectrum = torch.linalg.eigvalsh(gram)
        least, largest = spectrum[0].item(), spectrum.abs().max().item()
        if least >= -10 * cutoff(len(x), largest):
            return []
        self.indefinite = True
        found = f"on {len(x)} training rows its least eigenvalue is {least:.3g}"
        return [Note(f"The kernel {name} is not positive definite: {found}.", warning=True)]

    def check_slopes(self) -> None:
        """Refuse a radial profile whose derivatives autograd gets wrong, or cannot follow."""
        with torch.device("cpu"), suppress(*_FAULTS):
            if differences_agree(self.spec._profile(self.source.d, "radial"), "radial", 0.4):
                return
        remedy = "autograd does not give its derivatives. Write it in smooth torch functions."
        raise bad_value("kernel", self.spec.name, remedy)

    def settings(self) -> dict[str, Any]:
        """The kernel's columns. A user's kernel also gets a fingerprint."""
        settings = self.spec._settings()
        if self.spec._built_in:
            return settings
        values = self._evaluate(self._probe, self._probe).cpu().numpy()
        shown = {key: outline(value) for key, value in settings.items()}
        return shown | {"kernel.fingerprint": fingerprint(self.spec, values)}

    @cached_property
    def linearization(self) -> Linearization:
        name = self.spec.name
        with torch.device("cpu"), torch.inference_mode(False), eager():
            form = self.spec._form or self._observed_form()
            if form is None:
                raise KrbenchError(
                    f"kernel={self.spec._described} has no linearization: it is neither "
                    "h(‖x − x′‖²/d) nor h(⟨x, x′⟩/d). Use estimator=krr, without variance_bound."
                )
            profile = self.spec._profile(self.source.d, form)
            try:
                result = linearize(profile, form, self.source.moments())
                trusted = self.spec._built_in or differences_agree(profile, form, result.tau)
            except _FAULTS as error:
                raise KrbenchError(f"kernel={name}: autograd fails on it: {error}") from error
        if not np.isfinite([*vars(result).values()]).all():
            raise KrbenchError(
                f"kernel={name} has no finite linearization on this data "
                f"(τ = {result.tau:.3g}). Rescale the inputs with data.scale, or use estimator=krr."
            )
        if not trusted:
            raise KrbenchError(
                f"kernel={name}: the derivatives that autograd gives do not match its values, so "
                "it cannot be linearized. Write it in smooth, differentiable torch functions."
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
            with suppress(*_FAULTS):  # the axis may lie outside the kernel's domain
                if _agree(self(x, x).flatten().cpu(), self.spec._profile(self.source.d, form)(t)):
                    return form
        return None


def _agree(first: Tensor, second: Tensor, size: Tensor | None = None) -> bool:
    return bool((first - second).abs().max() <= 1e-10 * (size or first.abs().max()))
