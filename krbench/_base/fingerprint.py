"""A digest of a user's code, and of all the state that the code can reach.

Stored runs resume by it, so the pieces that `_contents` gives, and their order, are fixed.
Anything more is hashed after them, by `_Walk._loose_ends`, and only where it exists.
"""

import dis
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from importlib import import_module
from importlib.util import resolve_name
from logging import Logger
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
import xxhash

from krbench._base.component import Settings
from krbench._base.random import generator

# Their code is known by its name alone.
_LIBRARIES = (
    *("builtins", "logging", "krbench", "gpytorch", "linear_operator"),
    *("torch", "numpy", "scipy", "pandas", "sklearn"),
)
_NOTHING_MORE = (
    *(ModuleType, CodeType, MethodType, property, partial),
    *(torch.nn.Module, Logger, AbstractContextManager),
)
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


def fingerprint(parts: object, values: np.ndarray | None = None) -> str:
    """`values` are what the code gave on some fixed input. They catch what the walk misses.

    Without them, the shapes of containers and arrays are hashed, which the pieces leave out.
    """
    digest, walk = xxhash.xxh3_64(), _Walk()
    for piece in walk.pieces(parts):
        digest.update(piece + b"\0")
    if values is None:
        digest.update(repr(walk.shapes).encode())
    else:
        weights = generator(0, 0, "fingerprint").random(values.shape)
        # A sum to ten digits, since the last bits of each value differ between processors.
        digest.update(f"{(weights * values).sum():.9e}".encode())
    return digest.hexdigest()[:12]


class _Walk:
    """Values, the user's classes and functions, and whatever those name."""

    def __init__(self) -> None:
        self.seen: dict[int, Any] = {}
        self.words: set[str] = set()  # every name and string so far: any may be an attribute
        self.read: set[tuple[int, str]] = set()
        self.shapes: list[object] = []

    def pieces(self, root: object) -> Iterator[bytes]:
        pending, followed = [root], 0
        while pending:
            yield from self._depth_first(pending)
            things = list(self.seen.values())
            pending = [part for thing in things[followed:] for part in self._loose_ends(thing)]
            pending += [part for thing in things for part in self._attributes(thing)]
            followed = len(things)

    def _depth_first(self, things: list[object]) -> Iterator[bytes]:
        stack = things[::-1]
        while stack:
            thing = stack.pop()
            if isinstance(thing, torch.Tensor):
                thing = thing.detach().cpu().to_dense().numpy()
            if isinstance(thing, np.ndarray) and thing.dtype == object:
                thing = thing.tolist()
            if isinstance(thing, str):
                self.words.add(thing)
            if isinstance(thing, np.ndarray | np.generic):
                self.shapes.append((thing.shape, thing.dtype.str))
                yield np.asarray(thing).tobytes()
            elif thing is None or isinstance(thing, int | float | complex | str | bytes):
                yield repr(thing).encode()
            elif id(thing) not in self.seen:
                self.seen[id(thing)] = thing
                stack += (contents := _contents(thing))[::-1]
                self.shapes.append(len(contents))

    def _loose_ends(self, thing: Any) -> list[object]:
        """What `_contents` leaves out."""
        if isinstance(thing, type):
            return self._special_methods(thing) if _is_users(thing) else []
        if isinstance(thing, FunctionType):
            return [] if _from_library(thing) else [*_own(thing).values(), *_imports(thing)]
        if isinstance(thing, Mapping | list | tuple | set | frozenset):
            return [type(thing)] if _is_users(type(thing)) else []
        if isinstance(thing, _NOTHING_MORE):
            return []
        if not _from_library(type(thing)) and hasattr(thing, "__dict__"):
            return []
        if hasattr(thing, "__name__"):  # a library's function, which may wrap the user's
            held = getattr(thing, "__dict__", {}).values()
            ends = [f for f in held if isinstance(f, FunctionType) and not _from_library(f)]
            owner = getattr(thing, "__self__", None)
            return [*ends] if isinstance(owner, ModuleType | type | None) else [*ends, owner]
        return _pickled_state(thing)

    def _special_methods(self, cls: type) -> list[object]:
        """A constructor matters only if what it made has not been hashed already."""
        made = issubclass(cls, Settings) or any(cls in type(x).__mro__ for x in self.seen.values())
        return [
            method
            for name, method in vars(cls).items()
            if name.startswith("__") and isinstance(method, FunctionType)
            if (not made if name in _CONSTRUCTORS else _written_in(cls, method))
        ]

    def _attributes(self, thing: object) -> list[object]:
        """Of a module, only those that the code could name, so that others may change freely."""
        space: Mapping[str, object] = {}
        if isinstance(thing, ModuleType) and _is_users(thing):
            space = vars(thing)
        elif isinstance(thing, FunctionType) and not _from_library(thing):
            if {"globals", "eval"} & set(_names(thing.__code__)):
                space = thing.__globals__
            elif {"environ", "getenv"} & set(thing.__code__.co_names):
                space = os.environ
        names = sorted(name for name in space if name in self.words and not name.startswith("__"))
        fresh = [name for name in names if (id(space), name) not in self.read]
        self.read |= {(id(space), name) for name in fresh}
        return [part for name in fresh for part in (name, space[name])]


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
        bookkeeping = vars(import_module("gpytorch").kernels.Kernel()).keys()
        own = {name: value for name, value in vars(thing).items() if name not in bookkeeping}
        return [type(thing), own, thing.state_dict(), list(thing.children())]
    if _from_library(thing if isinstance(thing, type | FunctionType) else type(thing)):
        return [getattr(thing, "__name__", type(thing).__name__)]
    if isinstance(thing, FunctionType):
        named = [thing.__globals__.get(name) for name in _names(thing.__code__)]
        closed = []
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                closed.append(cell.cell_contents)
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, named, closed]
    if isinstance(thing, type):
        return [thing.__bases__, _own(thing), vars(thing).get("__call__")]
    slots = [getattr(thing, name, None) for name in getattr(thing, "__slots__", ())]
    return [type(thing), getattr(thing, "__dict__", None), slots]


def _own(thing: object) -> dict[str, object]:
    return {name: value for name, value in vars(thing).items() if not name.startswith("__")}


def _from_library(definition: type | FunctionType) -> bool:
    if definition.__module__ == "builtins":  # so says a class that `exec` made, too
        return vars(definition).get("__module__") != "builtins"
    return str(definition.__module__).split(".")[0] in _LIBRARIES


def _is_users(thing: type | ModuleType) -> bool:
    home = thing.__name__ if isinstance(thing, ModuleType) else str(thing.__module__)
    return home.split(".")[0] not in (*_LIBRARIES, *sys.stdlib_module_names)


def _written_in(cls: type, method: FunctionType) -> bool:
    """False for the methods that `dataclass` generates."""
    return method.__code__.co_qualname == f"{cls.__qualname__}.{method.__name__}"


def _names(code: CodeType, opname: str = "LOAD_GLOBAL") -> list[str]:
    """Not `co_names`, which also holds attributes: `self.width` is no global `width`."""
    names = [step.argval for step in dis.get_instructions(code) if step.opname == opname]
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names + [name for inner in nested for name in _names(inner, opname)]


def _imports(function: FunctionType) -> list[ModuleType]:
    """The user's modules that a function imports in its body, or looks up by name."""
    names = _names(function.__code__, "IMPORT_NAME")
    if {"import_module", "__import__", "modules"} & set(function.__code__.co_names):
        names += [name for name in function.__code__.co_consts if isinstance(name, str)]
    package = function.__globals__.get("__package__")
    if package:  # the import may be relative
        names += [resolve_name(f".{name}", package) for name in names]
    modules = [sys.modules[name] for name in names if name in sys.modules]
    return [module for module in modules if _is_users(module)]


def _pickled_state(thing: Any) -> list[object]:
    """The state of a library's object, such as a spline or a scikit-learn model."""
    if thing is np.random.mtrand._rand:  # SciPy's distributions hold it, and any draw moves it
        return []
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:  # a lock or an open file
        return []
    if isinstance(reduced, str):
        return []
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
