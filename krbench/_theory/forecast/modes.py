"""The eigenvalues that a forecast starts from: a pilot's, or the population's own."""

import numpy as np
import torch
from torch import Tensor

from krbench._solvers.matrices import blocks, evaluate, stream_rows
from krbench._solvers.problem import Features, System
from krbench._solvers.rank import cutoff
from krbench._theory.forecast.theory import KnownSpectrum
from krbench.data._base import Population


def pilot_modes(system: System, x: Tensor) -> tuple[Tensor, Tensor]:
    """Every eigenvalue of K on these rows, and the square matrix of its eigenvectors."""
    features, rows = system.features, len(x)
    if features is None or features.count >= rows:
        return torch.linalg.eigh(evaluate(system.kernel, x, x))
    basis, factor = torch.linalg.qr(features.mixed(x), mode="complete")
    count = factor.shape[1]
    values, rotation = torch.linalg.eigh(features.signed(factor[:count]) @ factor[:count].T)
    basis[:, :count] = basis[:, :count] @ rotation
    return torch.cat([values, values.new_zeros(rows - count)]), basis


def is_known(system: System, population: Population | None) -> bool:
    """Whether the population is known, and the matrix is c·⟨x, x′⟩ plus a few even features.

    Synthetic inputs are symmetric, so even features are orthogonal to them, and each input is a
    mode of its own.
    """
    return bool(population and system.features and system.features.input_weight is not None)


def known_spectrum(
    features: Features, population: Population, x: Tensor, f: Tensor
) -> KnownSpectrum:
    """The population's spectrum, where it `is_known`. The pilot adds the even modes."""
    weight = features.input_weight
    assert weight is not None
    # A synthetic target is linear, or else a function of ‖x‖ and so even.
    if population.weights is None:
        linear, even_target = np.zeros_like(population.variances), f
    else:
        linear, even_target = (population.weights * np.sqrt(population.variances)) ** 2, 0 * f
    values, energies = _even_modes(features, x, even_target)
    return KnownSpectrum(
        np.concatenate([weight * population.variances, values]), np.concatenate([linear, energies])
    )


def _even_modes(features: Features, x: Tensor, f: Tensor) -> tuple[np.ndarray, np.ndarray]:
    rows, d = x.shape
    chunks = blocks(rows, stream_rows(features.count))
    z = torch.cat([features.mixed(x[chunk])[:, d:].clone() for chunk in chunks])
    basis, factor = torch.linalg.qr(z)
    signs = 1.0 if features.signs is None else features.signs[d:]
    values, rotation = torch.linalg.eigh(factor * signs @ factor.T)
    if len(values):
        values[values.abs() <= cutoff(rows, values.abs().max().item())] = 0
    coordinates = basis.T @ f
    inside, outside = (rotation.T @ coordinates).square().sum(1), f - basis @ coordinates
    energies = np.append(inside.cpu().numpy(), outside.square().sum().item())
    return np.append(values.cpu().numpy(), 0) / rows, energies / rows
