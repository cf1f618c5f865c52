"""Which library does the heavy arithmetic: torch's BLAS, or SciPy's where that is faster.

torch's x86 builds use MKL, which holds back on AMD processors. SciPy's OpenBLAS does not.
"""

import ctypes
import platform
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import scipy
import torch
from scipy.linalg import cython_blas, cython_lapack, lapack
from threadpoolctl import ThreadpoolController
from torch import Tensor

# torch's threads spin for some milliseconds after their work, so only a long operation gains.
_LEAST_FLOPS = 2e9
SHORT_FLOPS = 1e7  # the same for small matrices, on which MKL gains little from its threads
_FAST_KERNELS = ("Haswell", "Zen", "SkylakeX", "Cooperlake", "SapphireRapids")
_SMALL_TRIANGLE = 96

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_USERS: list[None] = []  # of `one_scipy_thread`, in any thread

Wait = Callable[[], object]


class Torch:
    """Operations in place, on views. A `triangle` has zeros on its other side."""

    lanes = 1  # how many tasks run at once

    def start(self, task: Callable[..., object], *arguments: object) -> Wait:
        """Tasks start in order, so each may wait for earlier ones."""
        task(*arguments)
        return lambda: None

    def add_product_(self, out: Tensor, a: Tensor, b: Tensor, times: float = 1) -> None:
        out.addmm_(a, b, alpha=times)

    def subtract_square_(self, block: Tensor, rows: Tensor) -> None:
        """Take away rows·rowsᵀ, on and below the diagonal at least."""
        block.addmm_(rows, rows.T, alpha=-1)

    def multiply_(self, triangle: Tensor, b: Tensor, upper: bool, times: float = 1) -> None:
        b.copy_((times * triangle) @ b)

    def solve_(self, triangle: Tensor, b: Tensor, upper: bool) -> None:
        if b.stride(0) == 1 < b.shape[1]:
            torch.linalg.solve_triangular(triangle.T, b.T, upper=not upper, left=False, out=b.T)
        else:
            torch.linalg.solve_triangular(triangle, b, upper=upper, out=b)

    def invert_(self, lower: Tensor) -> None:
        identity = torch.eye(len(lower), dtype=lower.dtype, device=lower.device)
        lower.copy_(torch.linalg.solve_triangular(lower, identity, upper=False))

    def cholesky_(self, block: Tensor) -> int:
        """Factor a block and return 0, or leave it alone and return the size at which it fails."""
        factor, failed_at = torch.linalg.cholesky_ex(block)
        if not failed_at:
            block.copy_(factor)
        return int(failed_at)

    def factor_each_(self, stack: Tensor) -> list[bool]:
        """Factor matrices that are stored by columns, and say which had a factor."""
        failed_at = stack.new_empty(len(stack), dtype=torch.int32)
        torch.linalg.cholesky_ex(stack, out=(stack, failed_at))
        return (failed_at == 0).tolist()


class OpenBlas(Torch):
    """The same through SciPy, with one thread for each task."""

    def __init__(self, lanes: int) -> None:
        self.lanes, self.pool = lanes, ThreadPoolExecutor(lanes)

    def start(self, task: Callable[..., object], *arguments: object) -> Wait:
        return self.pool.submit(task, *arguments).result

    def add_product_(self, out: Tensor, a: Tensor, b: Tensor, times: float = 1) -> None:
        if not _by_columns(out):
            out, a, b = out.T, b.T, a.T
        _call("dgemm", _flag(a), _flag(b), *out.shape, len(b), float(times), a, b, 1.0, out)

    def subtract_square_(self, block: Tensor, rows: Tensor) -> None:
        stored = b"L" if _by_columns(block) else b"U"
        _call("dsyrk", stored, _flag(rows), *rows.shape, -1.0, rows, 1.0, block)

    def multiply_(self, triangle: Tensor, b: Tensor, upper: bool, times: float = 1) -> None:
        _triangular("dtrmm", triangle, b, upper, times)

    def solve_(self, triangle: Tensor, b: Tensor, upper: bool) -> None:
        """Substitution runs at a third of the speed of a product, so halve it into products."""
        if len(b) <= _SMALL_TRIANGLE:
            _triangular("dtrsm", triangle, b, upper, 1)
            return
        halves = slice(len(b) // 2), slice(len(b) // 2, None)
        first, second = reversed(halves) if upper else halves
        self.solve_(triangle[first, first], b[first], upper)
        self.add_product_(b[second], triangle[second, first], b[first], -1)
        self.solve_(triangle[second, second], b[second], upper)

    def invert_(self, lower: Tensor) -> None:
        lower.numpy().T[:] = lapack.dtrtri(lower.numpy().T)[0]

    def cholesky_(self, block: Tensor) -> int:
        factor, failed_at = lapack.dpotrf(block.numpy().T)
        if not failed_at:
            block.numpy().T[:] = factor
        return failed_at

    def factor_each_(self, stack: Tensor) -> list[bool]:
        def factor_(matrix: Tensor) -> bool:
            failed_at = ctypes.c_int64()
            _call("dpotrf", b"L", len(matrix), matrix, failed_at)
            return not failed_at

        return list(self.pool.map(factor_, stack))


@cache
def _scipys() -> ThreadpoolController:
    """The OpenBLAS that SciPy's and NumPy's wheels bring, which is never torch's own.

    Its name depends on the version, so it is known by its folder, such as scipy.libs.
    """
    loaded = ThreadpoolController().select(internal_api="openblas")
    homes = tuple(str(Path(package.__path__[0]).resolve()) for package in (scipy, np))
    paths = [each["filepath"] for each in loaded.info()]
    return loaded.select(filepath=[path for path in paths if path.startswith(homes)])


@cache
def faster_openblas() -> bool:
    described = Path("/proc/cpuinfo")
    processor = described.read_text() if described.exists() else platform.processor()
    tuned = any(library["architecture"] in _FAST_KERNELS for library in _scipys().info())
    return tuned and "AuthenticAMD" in processor and torch.backends.mkl.is_available()


@contextmanager
def one_scipy_thread() -> Iterator[None]:
    """Its idle threads would spin for 0.1 s and slow torch's. The last to leave restores them."""
    with _LOCK:
        if not _USERS:
            _LIMIT.enter_context(_scipys().limit(limits=1))
        _USERS.append(None)
    try:
        yield
    finally:
        with _LOCK:
            _USERS.pop()
            if not _USERS:
                _LIMIT.close()


@contextmanager
def fastest(flops: float, on_cpu: bool, least: float = _LEAST_FLOPS) -> Iterator[Torch]:
    """The library for one operation of this size, on as many threads as torch may use."""
    if not (on_cpu and flops >= least and faster_openblas()):
        yield Torch()
        return
    blas = OpenBlas(torch.get_num_threads())
    with one_scipy_thread():
        try:
            yield blas
        finally:
            blas.pool.shutdown(cancel_futures=True)


def _triangular(name: str, triangle: Tensor, b: Tensor, upper: bool, times: float) -> None:
    side = b"L"
    if not _by_columns(b):
        side, triangle, b, upper = b"R", triangle.T, b.T, not upper
    stored = b"U" if upper == _by_columns(triangle) else b"L"
    _call(name, side, stored, _flag(triangle), b"N", *b.shape, float(times), triangle, b)


def _by_columns(matrix: Tensor) -> bool:
    """Fortran's order. It reads a matrix that is stored by rows as its transpose."""
    rows, columns = matrix.shape
    return (rows == 1 or matrix.stride(0) == 1) and (columns == 1 or matrix.stride(1) >= rows)


def _flag(matrix: Tensor) -> bytes:
    return b"N" if _by_columns(matrix) else b"T"


def _call(name: str, *arguments: bytes | int | float | Tensor | ctypes.c_int64) -> None:
    """Call a BLAS routine on the tensors' own memory. SciPy's wrappers would copy a view."""
    passed: list[object] = []
    for argument in arguments:
        if isinstance(argument, Tensor):
            if not argument.numel():
                return
            stored = argument if _by_columns(argument) else argument.T
            if not _by_columns(stored) or stored.dtype != torch.float64:
                raise ValueError(f"{name} needs float64 matrices with adjacent rows or columns.")
            step = stored.stride(1) if stored.shape[1] > 1 else len(stored)
            passed += [ctypes.c_void_p(stored.data_ptr()), ctypes.byref(ctypes.c_int64(step))]
        elif isinstance(argument, bytes):
            passed.append(argument)
        elif isinstance(argument, ctypes.c_int64):
            passed.append(ctypes.byref(argument))
        elif isinstance(argument, int):
            passed.append(ctypes.byref(ctypes.c_int64(argument)))  # on x86, also a 32-bit one
        else:
            passed.append(ctypes.byref(ctypes.c_double(argument)))
    _routine(name)(*passed)


@cache
def _routine(name: str) -> Callable[..., None]:
    capsules = cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__
    capsule, api = ctypes.py_object(capsules[name]), ctypes.pythonapi
    signature = ctypes.PYFUNCTYPE(ctypes.c_char_p)(("PyCapsule_GetName", api))(capsule)
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyCapsule_GetPointer", api))(capsule, signature)
    return ctypes.CFUNCTYPE(None)(address)
