"""The kernel of every member: a radial part plus a linear part, on weighted features."""

from dataclasses import dataclass

from torch import Tensor

from krbench.estimators._gp.likelihood import WithSlopes
from krbench.estimators._gp.relevance import gradients

# Past this r² every profile is under 1e-13, and smaller values would be slow to work with.
_FAR = 400.0


@dataclass(frozen=True, eq=False)
class Kernel:
    """profile(Σ_f curved_f (z_f − z'_f)²) + Σ_f straight_f z_f z'_f.

    Its profiles are smooth in r², so the rounding of a matrix product does them no harm.
    """

    profile: WithSlopes
    curved: Tensor
    straight: Tensor | None

    def __call__(self, z1: Tensor, z2: Tensor) -> Tensor:
        return self.with_slopes(z1, z2)[0]

    def with_slopes(self, z1: Tensor, z2: Tensor) -> tuple[Tensor, Tensor]:
        """Its values, and the radial part's derivatives in r², in the dtype of the features."""
        curved = self.curved.to(z1)
        squares = (z1.square() @ curved)[:, None] + z2.square() @ curved
        values, slopes = self.profile(squares.addmm_(z1 * curved, z2.T, alpha=-2).clamp_(0, _FAR))
        if self.straight is not None:
            values.addmm_(z1 * self.straight.to(z1), z2.T)
        return values, slopes

    def gradients(self, at: Tensor, z: Tensor, weights: Tensor) -> Tensor:
        """Of Σ_i weights_i k(·, z_i): (rows of `at`, features, outputs)."""
        curved = self.curved[:, None] * gradients(self.with_slopes(at, z)[1], at, z, weights)
        return (
            curved if self.straight is None else curved + self.straight[:, None] * (z.T @ weights)
        )
