"""Families as a user would write them."""

import cvxpy as cp

import paretoopt as po


class Counts(po.Family):
    """It states no range, so its domain is that of the expression."""

    def divergence(self, mean, lam):
        return cp.kl_div(mean, lam)

    def draw(self, mean, rng):
        return rng.poisson(mean)


class Normal(po.Family):
    def __init__(self, sigma):
        self.sigma = sigma

    def divergence(self, mean, lam):
        return cp.square(lam - mean) / (2 * self.sigma**2)


class Coin(po.Family):
    low, high = 0, 1

    def divergence(self, mean, lam):
        return cp.rel_entr(mean, lam) + cp.rel_entr(1 - mean, 1 - lam)
