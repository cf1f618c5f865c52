"""Dense decompositions, and the sizes past which their libraries crash the process."""

import torch
from torch import Tensor

from krbench._base.errors import bad_value

# LAPACK counts its workspace in 32 bits: 2n² numbers for eigh, and 4n² for an SVD.
_MOST_ON_CPU = 32_766
_MOST_ON_CUDA = 25_000
MOST_SVD_ROWS = 23_000


def most_rows(device: torch.device) -> int:
    """The largest matrix whose eigenvectors may be asked for."""
    return _MOST_ON_CUDA if device.type == "cuda" else _MOST_ON_CPU


def check_size(key: str, n: int, device: torch.device) -> None:
    """Refuse a setting that asks for the eigendecomposition of an n × n matrix."""
    if n > (most := most_rows(device)):
        remedy = f"an eigendecomposition on device={device} takes at most {most:,} rows. Lower it."
        raise bad_value(key, n, remedy)


def svd_driver(matrix: Tensor) -> str | None:
    """CUDA's default loses the small singular values of an ill-conditioned matrix."""
    return "gesvd" if matrix.is_cuda else None
