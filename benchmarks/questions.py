"""Questions from the literature, declared as their papers state them, each with an instance."""

import itertools

import cvxpy as cp
import numpy as np

import paretoopt as po


class UserFront(po.Problem):
    """The Pareto front as a user would declare it, with nothing to say what it is."""

    def answer(self, means):
        return po.pareto_front(means)

    def alternatives(self, lam, answer):
        outside = [i for i in range(lam.shape[0]) if i not in answer]
        removals = [lam[j] >= lam[i] for i in answer for j in answer if j != i]
        additions = [po.all_of(po.any_entry(lam[i] >= lam[k]) for k in answer) for i in outside]
        return po.any_of(removals + additions)


class Ranking(po.Problem):
    """The order of all the arms."""

    def answer(self, means):
        return tuple(np.argsort(-means[:, 0], kind="stable").tolist())

    def alternatives(self, lam, answer):
        return po.any_of(lam[b, 0] >= lam[a, 0] for a, b in itertools.pairwise(answer))


class LinearBestArm(po.problems.BestArm):
    """The best arm, where the means are linear in known features (Soare, Lazaric and Munos, 2014)."""

    def __init__(self, features):
        super().__init__()
        self.features = np.asarray(features, dtype=float)

    def domain(self, lam):
        return [lam == self.features @ cp.Variable((self.features.shape[1], 1))]


class AnyBelowZero(po.Problem):
    """Whether any mean is negative (Kaufmann, Koolen and Garivier, 2018)."""

    def answer(self, means):
        return bool(means.min() < 0)

    def alternatives(self, lam, answer):
        return cp.min(lam) >= 0 if answer else cp.min(lam) <= 0


class UnimodalBestArm(po.problems.BestArm):
    """The best arm, where the means rise to one peak and then fall."""

    def domain(self, lam):
        steps = [lam[k + 1, 0] - lam[k, 0] for k in range(lam.shape[0] - 1)]
        return po.any_of(
            po.all_of([step >= 0 for step in steps[:peak]] + [step <= 0 for step in steps[peak:]])
            for peak in range(lam.shape[0])
        )


class PureEquilibrium(po.Problem):
    """The saddle point of a 3×3 zero-sum game whose cells are the arms, or None if it has none."""

    def answer(self, means):
        game = means.reshape(3, 3)
        saddles = np.flatnonzero((game == game.min(axis=1, keepdims=True)) & (game == game.max(axis=0)))
        return int(saddles[0]) if len(saddles) else None

    def alternatives(self, lam, answer):
        def margins(cell):
            row, column = divmod(cell, 3)
            in_row = [lam[3 * row + c, 0] - lam[cell, 0] for c in range(3) if c != column]
            return in_row + [lam[cell, 0] - lam[3 * r + column, 0] for r in range(3) if r != row]

        if answer is None:
            return po.any_of(po.all_of(margin >= 0 for margin in margins(cell)) for cell in range(9))
        return po.any_of(margin <= 0 for margin in margins(answer))


class MaximinMove(po.Problem):
    """The move, of three, whose worst reply, of three, is best."""

    def answer(self, means):
        return int(means.reshape(3, 3).min(axis=1).argmax())

    def alternatives(self, lam, answer):
        worth = cp.min(cp.reshape(lam, (3, 3), order="C"), axis=1)
        return cp.max(worth[np.arange(3) != answer]) >= worth[answer]


class ArmsInDisc(po.Problem):
    """The arms within 1 of the origin. It is for means at which there are none."""

    def answer(self, means):
        return tuple(np.flatnonzero(np.linalg.norm(means, axis=1) <= 1).tolist())

    def alternatives(self, lam, answer):
        if answer:  # The outside of a disc is not convex, so this answer is never certified.
            return po.all_of([])
        return po.any_of(cp.norm(lam[k]) <= 1 for k in range(lam.shape[0]))


def column(*means):
    return np.array(means, dtype=float).reshape(-1, 1)


SOARE = np.vstack([np.eye(5), [np.cos(0.01), np.sin(0.01), 0, 0, 0]])
GAUSSIAN = {
    "the full ranking": (Ranking(), column(1, 0.7, 0.4, 0.2, -0.2)),
    "linear best arm": (LinearBestArm(SOARE), 2 * SOARE[:, :1]),
    "any mean below 0": (AnyBelowZero(), column(*np.linspace(-1, 1, 10))),
    "unimodal best arm": (UnimodalBestArm(), column(0.1, 0.3, 0.6, 1, 0.7, 0.4, 0.2)),
    "a pure equilibrium": (PureEquilibrium(), column(0.5, 0.8, 0.9, 0.2, 0.1, 1, 0.1, 0.9, 0)),
    "no arm in a disc": (ArmsInDisc(), np.array([[1.0, 0.9], [-1.5, 0.2], [0.3, -1.7]])),
}
BERNOULLI = {
    "Bernoulli best arm": (po.problems.BestArm(), column(0.5, 0.45, 0.43, 0.4)),
    "Bernoulli maximin move": (MaximinMove(), column(0.45, 0.5, 0.55, 0.35, 0.4, 0.6, 0.3, 0.47, 0.52)),
}
