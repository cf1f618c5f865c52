"""A short hash of a Python object that is the same in every process.

An installed library's code counts by its name, and its models by their version too. A user's own
code counts as it was compiled, with the values that it names. Any other object counts by the state
that pickle would save. No hash sees everything, so `_run/checking.py` tries stored numbers as well.
"""

import copyreg
import dis
import os
import random
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
import xxhash

from krbench._base.random import generator

# SciPy's distributions hold NumPy's global generator, say, and any draw would move it.
_OF_THE_PROCESS = {id(each) for each in (np.random.mtrand._rand, vars(random)["_inst"], os.environ)}


def fingerprint(thing: object, values: np.ndarray | None = None) -> str:
    """`values` are what the thing gave on some fixed input."""
    digest, stack = xxhash.xxh3_64(), [thing]
    seen: dict[int, tuple[int, object]] = {}  # it holds each object, lest an id be used twice
    while stack:
        thing = stack.pop()
        if isinstance(thing, bytes):
            digest.update(b"%d:%b" % (len(thing), thing))
        elif thing is None or isinstance(thing, int | float | complex | str):
            stack.append(repr(thing).encode())
        elif isinstance(thing, tuple) and type(thing) is tuple:
            stack += [*thing, len(thing)]
        elif isinstance(thing, set | frozenset):
            stack.append(tuple(sorted(repr(outline(member)) for member in thing)))
        elif id(thing) in seen:
            stack.append(seen[id(thing)][0])
        elif id(thing) not in _OF_THE_PROCESS:
            seen[id(thing)] = len(seen), thing
            try:
                stack.append(_parts(thing))
            except Exception:  # a lock, an open file, a decorator's object
                stack.append((type(thing), getattr(thing, "__wrapped__", None)))
    if values is not None:
        weights = generator(0, 0, "fingerprint").random(values.shape)
        # A sum to ten digits, since the last bits of each value differ between processors.
        digest.update(f"{(weights * values).sum():.9e}".encode())
    return digest.hexdigest()[:12]


def outline(value: object) -> object:
    """A setting of a user's class as a table can hold it. The fingerprint covers the rest."""
    if isinstance(value, torch.Tensor | np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [outline(item) for item in value]
    if isinstance(value, dict):
        return {str(key): outline(item) for key, item in value.items()}
    if value is None or isinstance(value, int | float | str):
        return value
    return getattr(value, "__name__", type(value).__name__)


def _parts(thing: Any) -> tuple[object, ...]:
    if isinstance(thing, torch.Tensor):
        thing = thing.detach().cpu().to_dense().double().numpy()
    if isinstance(thing, np.ndarray | np.generic):
        content = thing.tolist() if thing.dtype.kind in "OT" else thing.tobytes()
        return thing.shape, str(thing.dtype), content
    if type(thing) is list:
        return tuple(thing)
    if type(thing) is dict:
        return tuple(thing.items())
    if isinstance(thing, ModuleType):
        return (thing.__name__,)
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_consts, thing.co_names
    if isinstance(thing, type):
        return _of_class(thing)
    if isinstance(thing, FunctionType):
        return _of_function(thing)
    if isinstance(thing, property):
        return (thing.fget,)
    if isinstance(thing, torch.nn.Module):  # its hooks are numbered across the process
        return type(thing), *(pair for pair in vars(thing).items() if "_hook" not in pair[0])
    reducer = copyreg.dispatch_table.get(type(thing))
    saved = reducer(thing) if reducer else thing.__reduce_ex__(4)
    if isinstance(saved, str):  # the name of a compiled or a cached function
        return type(thing), saved, getattr(thing, "__wrapped__", None)
    return tuple(list(part) if isinstance(part, Iterator) else part for part in saved)


def _of_class(cls: type) -> tuple[object, ...]:
    home = str(cls.__module__)
    # A class that `type` or `exec` made claims a home, such as abc, that does not hold it.
    at_home = getattr(sys.modules.get(home), cls.__name__, None) is cls
    if _installed(home) and (at_home or "__module__" not in vars(cls)):
        library = sys.modules.get(home.partition(".")[0]) if hasattr(cls, "fit") else None
        ours = library is sys.modules["krbench"]  # whose numbers go by the revision
        return home, cls.__qualname__, None if ours else getattr(library, "__version__", None)
    methods = {name: each for name, each in vars(cls).items() if isinstance(each, FunctionType)}
    steps = [step for method in methods.values() for step in _steps(method.__code__)]
    names = [name for name in vars(cls) if name in methods or not name.startswith(("__", "_abc_"))]
    tallies = _tallies(steps, "STORE_ATTR") - methods.keys()
    return cls.__bases__, *((name, vars(cls)[name]) for name in names if name not in tallies)


def _of_function(function: FunctionType) -> tuple[object, ...]:
    code, space, closed = function.__code__, function.__globals__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that has no value yet
            closed[name] = cell.cell_contents
    if _installed(home := str(space.get("__name__"))):
        return home, function.__qualname__, getattr(function, "__wrapped__", closed)
    steps = list(_steps(code))
    read = {step.argval: space.get(step.argval) for step in steps if step.opname == "LOAD_GLOBAL"}
    tallies = _tallies(steps, "STORE_GLOBAL", "STORE_DEREF")
    named = [value for name, value in (read | closed).items() if name not in tallies]
    attributes = dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname)
    for each in named[:]:
        if isinstance(each, ModuleType) and not _installed(each.__name__):
            named += [vars(each).get(name) for name in attributes]
    imported = [_source(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
    return code, function.__defaults__, function.__kwdefaults__, named, imported


def _tallies(steps: list[dis.Instruction], *stores: str) -> set[str]:
    """The names that the code itself sets or appends to, such as a count of its calls."""
    appended = {str(step.argval) for step, after in pairwise(steps) if after.argval == "append"}
    return appended | {step.argval for step in steps if step.opname in stores}


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def _source(module: str) -> bytes | None:
    """The file of a user's module, whether or not it has been imported yet."""
    with suppress(ImportError, ValueError, OSError):
        if (spec := find_spec(module)) and spec.origin and not _in_library(spec.origin):
            return Path(spec.origin).read_bytes()
    return None


def _installed(module: str) -> bool:
    package = module.partition(".")[0]
    if package in ("krbench", "__main__"):
        return package == "krbench"
    files = (getattr(sys.modules.get(name), "__file__", None) for name in (package, module))
    file = next(filter(None, files), None)
    return _in_library(file) if file else package in sys.stdlib_module_names


def _in_library(file: str) -> bool:
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return bool(installed) or Path(file).is_relative_to(sysconfig.get_path("stdlib"))
