"""Set and read the parameters of GPyTorch modules, and build modules from plain settings."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any

import gpytorch
import torch

from krbench._base.errors import bad_value, suggest
from krbench.kernels._isolation import private_copy

KEY = "kernel.module"


def read_parameters(module: gpytorch.kernels.Kernel) -> dict[str, torch.Tensor]:
    """Each parameter as the formula sees it, by its dotted name without `raw_`."""
    values = {}
    for name, raw, constraint in module.named_parameters_and_constraints():
        value = raw if constraint is None else constraint.transform(raw)
        values[".".join(part.removeprefix("raw_") for part in name.split("."))] = value.detach()
    return values


def set_parameter(module: gpytorch.kernels.Kernel, name: str, value: Any, key: str = KEY) -> None:
    """Set it exactly. GPyTorch's own setters round through float32 and a softplus."""
    key = f"{key}.{name}"
    known = read_parameters(module)
    if name not in known:
        raise bad_value(key, value, f"no such parameter. {suggest(name, known)}")
    path, _, leaf = name.rpartition(".")
    owner = module.get_submodule(path)
    raw_name = f"raw_{leaf}" if hasattr(owner, f"raw_{leaf}") else leaf
    try:
        exact = torch.as_tensor(value, dtype=torch.float64, device=known[name].device)
        exact = exact.expand_as(known[name]).clone()
    except (TypeError, ValueError, RuntimeError):
        raise bad_value(key, value, f"give {known[name].numel()} number(s).") from None
    bounds = owner.constraint_for_parameter_name(raw_name)
    inside = bounds is None or ((exact >= bounds.lower_bound) & (exact <= bounds.upper_bound)).all()
    if not (inside and exact.isfinite().all()):
        raise bad_value(key, value, f"give finite values within the constraint {bounds}.")
    if bounds is not None:
        unchanged = gpytorch.constraints.Positive(transform=None, inv_transform=None)
        owner.register_constraint(raw_name, unchanged)
    getattr(owner, raw_name).data = exact


def build_module(spec: Mapping[str, Any], key: str = KEY) -> gpytorch.kernels.Kernel:
    """Build `{_target_: class, argument or parameter: value, ...}`, nested to any depth.

    GPyTorch's constructors swallow unknown keywords, so whatever a constructor does not name
    is set as a parameter afterwards, or refused.
    """
    given = {name: _built(value, f"{key}.{name}") for name, value in spec.items()}
    target = given.pop("_target_", None)
    try:
        cls = pkgutil.resolve_name(str(target))
    except (ImportError, AttributeError, ValueError) as error:
        raise bad_value(f"{key}._target_", target, f"cannot import it ({error}).") from None
    if not (isinstance(cls, type) and issubclass(cls, gpytorch.kernels.Kernel)):
        raise bad_value(f"{key}._target_", target, "name a subclass of gpytorch.kernels.Kernel.")
    named = {
        parameter.name
        for base in cls.__mro__
        for parameter in inspect.signature(base.__init__).parameters.values()  # type: ignore[misc]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    parts = given.pop("kernels", ())  # of a sum or a product
    try:
        module = cls(*parts, **{name: given[name] for name in given if name in named}).double()
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise bad_value(f"{key}._target_", target, f"cannot build it: {error}") from None
    for name, value in given.items():
        if name not in named:
            set_parameter(module, name, value, key)
    return module


def _built(value: Any, key: str) -> Any:
    if isinstance(value, Mapping):
        return build_module(value, key)
    if isinstance(value, torch.nn.Module):
        return private_copy(value, key)
    if isinstance(value, list | tuple):
        return [_built(item, f"{key}.{index}") for index, item in enumerate(value)]
    return value
