"""Features along the directions in which a fitted member changes most."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from krbench.estimators._blend.features import Form
from krbench.estimators._blend.member import Member, Rows

_MOST_DIRECTIONS = 20
ROWS_A_FEATURE = 10  # with fewer, the directions are mostly noise


def rotated(rows: Rows, member: Member) -> Rows:
    """The leading eigenvectors of its mean gradient outer product, each times ⁴√eigenvalue."""
    gradients = member.gradients().transpose(1, 2).flatten(0, 1)
    values, vectors = torch.linalg.eigh(gradients.T @ gradients)
    axes = (vectors * (values / values[-1]).nan_to_num(1).clamp(min=0) ** 0.25)[
        :, -_MOST_DIRECTIONS:
    ]
    own = torch.arange(axes.shape[1], device=axes.device)
    form = Form(partial(_along, member.inputs, axes), own)
    return replace(rows, forms={"rotated": form}, words=own)


def _along(inputs: Callable[[Tensor], Tensor], axes: Tensor, x: Tensor) -> Tensor:
    return inputs(x) @ axes
