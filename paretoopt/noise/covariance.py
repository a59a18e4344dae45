"""Check a covariance and take its square root, whatever the units of the objectives.

A covariance must be symmetric and positive semidefinite, up to 1e-12 in the correlations. In a direction of
variance 0, means that differ by under 1e-12 of their size are tied, and a sample that differs from its
arm's first by more than 1e-5 standard deviations is refused.
"""

import numpy as np

from paretoopt_solvers.arrays import Floats

ROUNDING = 1e-12
"""An asymmetry or an eigenvalue of the correlation matrix below this is rounding."""


def factorise(cov: Floats) -> Floats:
    """L with L·Lᵀ = cov, for one matrix or a stack. A singular matrix leaves columns of zeros."""
    if cov.shape[-1] != cov.shape[-2] or cov.size == 0:
        raise ValueError(f"cov must be d×d or K×d×d; got shape {cov.shape}")
    if cov.ndim == 2:
        return _factor(cov, "cov")
    if (cov == cov[0]).all():
        return np.array(np.broadcast_to(_factor(cov[0], "cov"), cov.shape), order="C")
    return np.array([_factor(matrix, f"the cov of arm {k}") for k, matrix in enumerate(cov)])


def _factor(cov: Floats, what: str) -> Floats:
    variance = np.diag(cov)
    if variance.min() < 0:
        c = variance.argmin()
        raise ValueError(f"{what} is not positive semidefinite: objective {c} has variance {variance[c]}")
    sigma = np.sqrt(variance)
    unit = np.where(sigma > 0, sigma, 1.0)
    correlation = cov / unit / unit[:, None]
    asymmetry = np.abs(correlation - correlation.T)
    if asymmetry.max() > ROUNDING:
        a, b = np.unravel_index(asymmetry.argmax(), cov.shape)
        raise ValueError(f"{what} is not symmetric: [{a}, {b}] is {cov[a, b]}, [{b}, {a}] is {cov[b, a]}")
    if cov[sigma == 0].any():
        raise ValueError(f"{what} is not positive semidefinite: an objective of variance 0 covaries")
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -ROUNDING:
        raise ValueError(
            f"{what} is not positive semidefinite: its correlation matrix has the eigenvalue {values[0]:.3g}"
        )
    if values[0] > ROUNDING:
        return sigma[:, None] * np.linalg.cholesky(correlation)
    return sigma[:, None] * vectors * np.sqrt(np.where(values > ROUNDING, values, 0.0))


def exact_directions(cov: Floats) -> Floats:
    """For a stack of covariances, rows u with uᵀ·cov·u = 0 and Σ(uσ)² = 1. Other rows are left at 0."""
    sigma = np.sqrt(np.einsum("kcc->kc", cov))
    unit = np.where(sigma > 0, sigma, np.inf)
    correlation = cov / unit[:, None] / unit[:, :, None]
    values, vectors = np.linalg.eigh(correlation + (sigma == 0)[:, None] * np.eye(cov.shape[1]))
    return (values <= ROUNDING)[:, :, None] * vectors.transpose(0, 2, 1) / unit[:, None]
