"""A digest of a user's kernel that changes with its parameters and with its formula."""

from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType

import numpy as np
import torch
import xxhash
from torch import Tensor

from krbench._random import generator

_LIBRARIES = ("krbench", "gpytorch", "linear_operator", "torch", "builtins")


def fingerprint(parts: object, evaluate: Callable[[Tensor, Tensor], Tensor], x: Tensor) -> str:
    """Hash the user's code and state, and the kernel's values, which catch what those miss."""
    digest = xxhash.xxh3_64()
    for piece in _pieces(parts, []):
        digest.update(piece + b"\0")
    weights = generator(0, 0, "fingerprint").random((len(x), len(x)))
    for zoom in (0.1, 1, 3):
        values = evaluate(zoom * x, zoom * x).cpu().numpy()
        # A sum to ten digits, since the last bits of each value differ between processors.
        with np.errstate(all="ignore"):
            digest.update(f"{(weights * values).sum():.9e}".encode())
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
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names]
    if isinstance(thing, staticmethod | classmethod | property):
        return [thing.fget if isinstance(thing, property) else thing.__func__]
    if isinstance(thing, type | FunctionType) and str(thing.__module__).split(".")[0] in _LIBRARIES:
        return [thing.__qualname__]
    if isinstance(thing, FunctionType):
        named = [thing.__globals__.get(name) for name in thing.__code__.co_names]
        closed = [cell.cell_contents for cell in thing.__closure__ or ()]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, named, closed]
    if isinstance(thing, type):
        own = {name: value for name, value in vars(thing).items() if not name.startswith("__")}
        return [thing.__bases__, own]
    if isinstance(thing, torch.nn.Module):
        public = {name: value for name, value in vars(thing).items() if not name.startswith("_")}
        return [type(thing), public, thing.state_dict(), list(thing.children())]
    return []
