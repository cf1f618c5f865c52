"""The panels' arithmetic against NumPy's, in both libraries and on any number of threads."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from krbench._solvers import blas, panels


@contextmanager
def library(lanes):
    """torch for 0 lanes, or else SciPy, whatever the processor and the size."""

    @contextmanager
    def forced(flops, on_cpu):
        chosen = blas.OpenBlas(lanes)
        with chosen.pool:
            yield chosen

    chooser = forced if lanes else blas.fastest
    with (
        mock.patch.object(blas, "_SMALL_TRIANGLE", 3),
        mock.patch.object(panels, "fastest", chooser),
    ):
        yield


def in_panels(matrix, width):
    lower = panels.Lower.empty(torch.zeros(1, dtype=torch.float64), len(matrix), width)
    for start, stop, panel in lower:
        panel.copy_(torch.from_numpy(matrix[start:, start:stop]))
    return lower


def gram(n, seed):
    rows = np.random.default_rng(seed).standard_normal((n, n))
    return rows @ rows.T / n


@pytest.mark.parametrize("lanes", [0, 1, 2, 5])
@given(
    n=st.integers(1, 30),
    width=st.integers(1, 12),
    columns=st.integers(1, 7),
    order=st.sampled_from("CF"),
    seed=st.integers(0, 99),
)
def test_every_operation(lanes, n, width, columns, order, seed):
    rng, matrix = np.random.default_rng(seed), gram(n + 3, seed)
    expected = np.linalg.cholesky(matrix + np.eye(n + 3))[:n, :n]
    inverse, b = np.linalg.inv(expected), rng.standard_normal((n, columns))
    heights = sorted(rng.integers(1, n + 1, columns).tolist())
    cut = b * (np.arange(n)[:, None] < heights)

    def given_as(vectors):
        return torch.from_numpy(vectors.copy(order))

    with library(lanes):
        factor = in_panels(matrix, width).factor_(1).leading(n)
        assert_allclose(factor.dense(), expected, atol=1e-13)
        assert_allclose(factor.forward_(given_as(b)), inverse @ b, atol=1e-13)
        assert_allclose(factor.backward_(given_as(b)), inverse.T @ b, atol=1e-13)
        assert_allclose(factor.backward_(given_as(cut), heights), inverse.T @ cut, atol=1e-13)
        assert_allclose(factor.multiply_(given_as(b)), expected @ b, atol=1e-13)
        assert_allclose(factor.invert_().dense(), inverse, atol=1e-13)


@pytest.mark.parametrize("lanes", [0, 2, 5])
@pytest.mark.parametrize("rows", [0, 1, 7, 8, 19])
def test_a_factor_stops_where_the_matrix_is_no_longer_definite(lanes, rows):
    matrix = gram(20, 0) + np.eye(20)
    matrix[rows, rows] = -1
    with library(lanes):
        factor = in_panels(matrix, 8).factor_(0)
    assert factor.n == rows
    if rows:
        assert_allclose(factor.dense(), np.linalg.cholesky(matrix[:rows, :rows]), atol=1e-13)


@pytest.mark.parametrize("library", [blas.Torch(), blas.OpenBlas(2)], ids=["torch", "scipy"])
def test_a_stack_is_factored_in_place_from_its_lower_halves(library):
    good, bad = [[4.0, np.nan], [2, 10]], [[1.0, np.nan], [2, 1]]
    stack = torch.tensor([good, bad, good], dtype=torch.float64).mT.contiguous().mT
    assert library.factor_each_(stack) == [True, False, True]
    assert stack[::2].tril().tolist() == [[[2, 0], [1, 3]]] * 2


def test_scipy_is_given_only_memory_that_it_can_read():
    square = torch.ones(4, 4, dtype=torch.float64)
    for bad in (square.float(), square.repeat(2, 2)[::2, ::2], square[:1].expand(4, 4)):
        with pytest.raises(ValueError, match="float64 matrices"):
            blas.OpenBlas(1).add_product_(square.clone(), bad, square)


def test_only_long_work_on_the_processor_leaves_torch(monkeypatch):
    monkeypatch.setattr(blas, "faster_openblas", lambda: True)
    for flops, on_cpu, kind in [
        (1e12, True, blas.OpenBlas),
        (1e12, False, blas.Torch),
        (1e6, True, blas.Torch),
    ]:
        with blas.fastest(flops, on_cpu) as chosen:
            assert type(chosen) is kind


def test_overlapping_users_leave_the_callers_threads_as_they_were():
    def threads():
        return {library["num_threads"] for library in blas._scipys().info()}

    if not threads():
        pytest.skip("this SciPy brings no OpenBLAS")
    with blas._scipys().limit(limits=2):
        first, second = blas.one_scipy_thread(), blas.one_scipy_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
