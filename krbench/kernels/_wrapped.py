"""A user's own GPyTorch module as a kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import gpytorch

from krbench._base.errors import bad_value
from krbench._base.rows import Inputs
from krbench.kernels._base import Kernel
from krbench.kernels._isolation import private_copy, seeded
from krbench.kernels._parameters import KEY, build_module, read_parameters, set_parameter


@dataclass(frozen=True, eq=False)
class GPyTorch(Kernel):
    """Any GPyTorch kernel: sums, products, ARD or a class of your own.

    `module` is the kernel, or a mapping such as `{"_target_": "gpytorch.kernels.RBFKernel",
    "lengthscale": 3.7}`. Each run takes a float64 copy of it as it then stands, and writes its
    parameters in the table. `parameters` sets some of them exactly, by dotted name, as in
    `{"base_kernel.lengthscale": 3.7}`.
    """

    name, _built_in = "gpytorch", False
    module: Any = None
    parameters: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.module, gpytorch.kernels.Kernel | Mapping):
            remedy = "give a gpytorch.kernels.Kernel, or a mapping with its class as _target_."
            raise bad_value(KEY, self.module, remedy)
        if not isinstance(self.parameters, Mapping | None):
            raise bad_value("kernel.parameters", self.parameters, "map names to values.")
        self._copy()

    def _copy(self) -> gpytorch.kernels.Kernel:
        if isinstance(self.module, Mapping):
            with seeded():
                module = build_module(self.module)
        else:
            module = private_copy(self.module, KEY).double().cpu()
        for name, value in (self.parameters or {}).items():
            set_parameter(module, name, value, "kernel.parameters")
        return module.eval()

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return self._copy()

    def _resolve(self, source: Inputs) -> Self:
        return replace(self, module=self._copy(), parameters=None)

    def _settings(self) -> dict[str, Any]:
        module = self._copy()
        settings: dict[str, Any] = {KEY: _outline(module)}
        for name, value in read_parameters(module).items():
            settings[f"{KEY}.{name}"] = (
                value.item() if value.numel() == 1 else value.squeeze().tolist()
            )
        return settings


def _outline(module: gpytorch.kernels.Kernel) -> str:
    """Such as ScaleKernel(MaternKernel(nu=1.5))."""
    parts = [*getattr(module, "kernels", ()), *module.children()]
    inner = [_outline(part) for part in parts if isinstance(part, gpytorch.kernels.Kernel)]
    inner += [
        f"{name}={getattr(module, name)}" for name in ("nu", "power") if hasattr(module, name)
    ]
    return type(module).__name__ + (f"({', '.join(inner)})" if inner else "")
