"""A digest of a user's kernel that changes with its parameters and with its formula."""

import dis
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType

import gpytorch
import numpy as np
import torch
import xxhash
from torch import Tensor

from krbench._base.random import generator

_LIBRARIES = (
    "logging",
    "krbench",
    "gpytorch",
    "linear_operator",
    "torch",
    "numpy",
    "scipy",
    "builtins",
)


def fingerprint(parts: object, evaluate: Callable[[Tensor, Tensor], Tensor], x: Tensor) -> str:
    """Hash the user's code and state, and the kernel's values, which catch what those miss."""
    digest = xxhash.xxh3_64()
    for piece in _pieces(parts, []):
        digest.update(piece + b"\0")
    weights = generator(0, 0, "fingerprint").random((len(x), len(x)))
    # A sum to ten digits, since the last bits of each value differ between processors.
    digest.update(f"{(weights * evaluate(x, x).cpu().numpy()).sum():.9e}".encode())
    return digest.hexdigest()[:12]


def _pieces(thing: object, seen: list[object]) -> Iterator[bytes]:
    """Walk values, the user's classes and functions, and the globals that those name."""
    if isinstance(thing, Tensor):
        thing = thing.detach().cpu().numpy()
    if isinstance(thing, np.ndarray | np.generic):
        yield np.asarray(thing).tobytes()
    elif thing is None or isinstance(thing, int | float | complex | str | bytes):
        yield repr(thing).encode()
    elif not any(thing is other for other in seen):
        seen.append(thing)
        for inner in _contents(thing):
            yield from _pieces(inner, seen)


def _contents(thing: object) -> list[object]:
    if isinstance(thing, Mapping):
        return [part for pair in thing.items() for part in pair]
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return [sorted(map(repr, thing))]
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names]
    if isinstance(thing, staticmethod | classmethod | property):
        return [thing.fget if isinstance(thing, property) else thing.__func__]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, torch.nn.Module):
        bookkeeping = vars(gpytorch.kernels.Kernel()).keys()
        own = {name: value for name, value in vars(thing).items() if name not in bookkeeping}
        return [type(thing), own, thing.state_dict(), list(thing.children())]
    if _from_library(thing if isinstance(thing, type | FunctionType) else type(thing)):
        return [getattr(thing, "__name__", type(thing).__name__)]
    if isinstance(thing, FunctionType):
        named = [thing.__globals__.get(name) for name in _global_names(thing.__code__)]
        closed = [cell.cell_contents for cell in thing.__closure__ or ()]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, named, closed]
    if isinstance(thing, type):
        own = {name: value for name, value in vars(thing).items() if not name.startswith("__")}
        return [thing.__bases__, own, vars(thing).get("__call__")]
    slots = [getattr(thing, name, None) for name in getattr(thing, "__slots__", ())]
    return [type(thing), getattr(thing, "__dict__", None), slots]


def _from_library(definition: type | FunctionType) -> bool:
    return str(definition.__module__).split(".")[0] in _LIBRARIES


def _global_names(code: CodeType) -> list[str]:
    """Not `co_names`, which also holds attributes: `self.width` is no global `width`."""
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names + [name for inner in nested for name in _global_names(inner)]
