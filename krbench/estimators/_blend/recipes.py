"""The members, in the order in which they are fitted."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """`curved` and `straight` give each form's share of that part of the kernel, at the start."""

    nu: float  # of the Matérn profile
    spread: float  # the prior's deviation of a column's log relevance; at 0 all are equal
    curved: Mapping[str, float]
    straight: Mapping[str, float] | None = None
    warped: bool = False  # fitted to a logarithm of the labels
    varied: bool = False  # its noise follows the first member's prediction
    robust: bool = False  # a row that the earlier members missed by far counts for less
    restarts: bool = False  # it looks for a fast signal that its first climb missed
    rotates: str | None = None  # the member whose gradients give its features


RECIPES = {
    "plain": Recipe(
        nu=1.5,
        spread=0,
        curved={"flags": 0.2, "clipped": 0.2, "waves": 0.1},
        straight={"flags": 0.3, "clipped": 0.3, "waves": 0.2},
    ),
    "smooth": Recipe(
        nu=1.5, spread=2, curved={"flags": 0.3, "clipped": 0.3}, varied=True, restarts=True
    ),
    "logged": Recipe(
        nu=2.5,
        spread=1.2,
        curved={"flags": 0.2, "unskewed": 0.2, "waves": 0.03},
        straight={"flags": 0.3, "unskewed": 0.3, "waves": 0.07},
        warped=True,
    ),
    "robust": Recipe(
        nu=2.5,
        spread=1.3,
        curved={"flags": 0.2, "clipped": 0.2, "waves": 0.05},
        straight={"flags": 0.3, "clipped": 0.3, "waves": 0.1},
        varied=True,
        robust=True,
    ),
    "rotated": Recipe(nu=2.5, spread=0.7, curved={"rotated": 0.3}, varied=True, rotates="smooth"),
}
