"""The martingales of docs/guarantees.md, computed from the true law with no bound and no shared code."""

import numpy as np
from scipy.special import logsumexp

GRID = np.linspace(-8, 8, 33)
STEPS = np.array([-1e-3, 0, 1e-3])


def gaussian_cgf(variance):
    return lambda bet: variance * bet**2 / 2


def discrete_cgf(values, chances):
    centred = np.subtract(values, np.dot(values, chances))
    return lambda bet: np.logaddexp.reduce(np.multiply.outer(bet, centred) + np.log(chances), axis=-1)


def log_mixture(deviations, counts, cgfs, mean, cov):
    """ln E exp Σ(a·S − N·ψ(a)) for a ~ N(mean, cov), by quadrature around the integrand's peak."""
    precision = np.linalg.inv(cov)

    def log_integrand(bets):
        fit = bets @ deviations - sum(n * cgf(a) for n, cgf, a in zip(counts, cgfs, bets.T, strict=True))
        return fit - np.sum((bets - mean) @ precision * (bets - mean), axis=-1) / 2

    def derivatives(bets):
        values = np.array([n * cgf(a + STEPS) for n, cgf, a in zip(counts, cgfs, bets, strict=True)])
        slope = deviations - (values[:, 2] - values[:, 0]) / (2 * STEPS[2]) - precision @ (bets - mean)
        return slope, np.diag(values @ [1, -2, 1] / STEPS[2] ** 2) + precision

    peak = np.zeros(len(counts))
    for _ in range(50):  # Newton's method, with the best of several step lengths.
        slope, curvature = derivatives(peak)
        step = np.linalg.solve(curvature, slope)
        if slope @ step < 1e-4:
            break
        trials = peak + np.outer(0.5 ** np.arange(12), step)
        peak = trials[log_integrand(trials).argmax()]
    root = np.linalg.cholesky(np.linalg.inv(curvature))
    nodes = np.stack(np.meshgrid(*[GRID] * len(counts)), axis=-1).reshape(-1, len(counts))
    cell = (GRID[1] - GRID[0]) ** len(counts) * np.linalg.det(root) / np.sqrt(np.linalg.det(2 * np.pi * cov))
    return logsumexp(log_integrand(peak + nodes @ root.T)) + np.log(cell)


def log_arm(deviation, count, cov, rho):
    """One Gaussian arm's martingale over all its objectives, with a prior worth ρ samples."""
    distance = deviation @ np.linalg.solve(cov, deviation)
    return distance / (2 * (count + rho)) - len(deviation) / 2 * np.log1p(count / rho)


def log_mean(terms, axis=None):
    terms = np.asarray(terms)
    return logsumexp(terms, axis=axis) - np.log(terms.size if axis is None else terms.shape[axis])
