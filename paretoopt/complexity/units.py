"""The parts of the means that a design measures as one, in which the planes of T* are written.

The cost of an alternative is a sum over these units, each multiplied by how often it is measured. They are
the arms, if the actions measure whole arms, and else the cells. Where correlated objectives are measured in
groups, each group of each arm is a unit.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt.inputs import mention
from paretoopt.model.actions import Actions
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.closed_form.moves import Moves
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.task import Task


class ArmUnits:
    """Each arm is a unit."""

    def __init__(self, actions: Actions, divergence: Divergence) -> None:
        self.divergence = divergence
        self.arms: Ints = np.arange(actions.shape[0])
        """The arm of each unit."""
        self.incidence: Any = actions.arm_incidence.sign()
        """A sparse actions × units matrix, with a 1 where an action measures a unit."""

    def weighted(self, task: Task, counts: Floats) -> Task:
        """A task with these counts of the units in place of its weights."""
        return replace(task, weights=counts)

    def terms(self, moves: Floats, gradient: Floats) -> Floats:
        """The divergence of each unit, from the K×d moves and the gradient of a best response."""
        return gradient.ravel()

    def listed(self, moves: Moves, means: Floats) -> Moves | None:
        """The closed form's moves, with an entry for each unit in place of each arm, if they can have."""
        return moves


class CellUnits(ArmUnits):
    """Each cell is a unit."""

    def __init__(self, actions: Actions, divergence: Divergence) -> None:
        self.divergence = divergence.apart
        self.arms = np.arange(actions.shape[0]).repeat(actions.shape[1])
        self.incidence = actions.incidence

    def weighted(self, task: Task, counts: Floats) -> Task:
        return replace(task, weights=counts.reshape(task.means.shape))

    def listed(self, moves: Moves, means: Floats) -> Moves | None:
        theirs = replace(self.divergence, sigma=self.divergence.sigma[moves.arms], cache={})
        moved = moves.means != means[moves.arms]
        entries, objectives = moved.nonzero()
        starts = np.searchsorted(entries, moves.starts)
        if not np.diff(starts).all():
            return None
        terms = theirs.cell_terms(means[moves.arms], moves.means)[moved]
        cells = moves.arms[entries] * means.shape[1] + objectives
        return Moves(moves.values, starts, cells, moves.means[entries], terms)


class GroupUnits(ArmUnits):
    """Each set of an arm's correlated objectives that some action measures together is a unit.

    A group's precision is the inverse of its own block of the covariance. An arm's groups add theirs up, so
    the oracle is asked about one sample of each arm under the inverse of that sum.
    """

    def __init__(self, actions: Actions, divergence: Divergence) -> None:
        from scipy.sparse import csr_array

        assert divergence.cov is not None
        size, d = actions.shape
        self.divergence, self._noisy = divergence.apart, divergence.sigma > 0
        singular = divergence.factors.any(axis=1).sum(axis=1) < self._noisy.sum(axis=1)
        partly = actions.measured.any(axis=1) & (self._noisy & ~actions.measured).any(axis=1)
        if (singular | partly).any():
            arm = int((singular | partly).argmax())
            cause = (
                "has a singular covariance" if singular[arm] else "has an objective that is never measured"
            )
            raise ValueError(
                f"{mention('arm', arm, actions.arms)} {cause}, which T* does not take where correlated "
                "objectives are measured in groups. Measure them all together, or each apart"
            )
        groups = {(arm, tuple(range(d))): arm for arm in range(size)}
        starts, units = [0], []
        for action in range(len(actions)):
            arms, objectives = np.divmod(np.sort(actions.cells_of(action)), d)
            for arm in np.unique(arms).tolist():
                units.append(groups.setdefault((arm, tuple(objectives[arms == arm].tolist())), len(groups)))
            starts.append(len(units))
        self.arms = np.array([arm for arm, _ in groups])
        self.incidence = csr_array((np.ones(len(units)), units, starts), shape=(len(actions), len(groups)))
        self._precisions = np.zeros((len(groups), d, d))
        for (arm, group), precision in zip(groups, self._precisions, strict=True):
            block = np.ix_(*[[c for c in group if self._noisy[arm, c]]] * 2)
            precision[block] = np.linalg.inv(divergence.cov[arm][block])

    def weighted(self, task: Task, counts: Floats) -> Task:
        weights = np.bincount(self.arms, counts).astype(float)
        shares = np.divide(counts, weights[self.arms], out=np.ones(len(counts)), where=weights[self.arms] > 0)
        pooled = np.eye(self._noisy.shape[1]) * ~self._noisy[:, None]  # Exact objectives are masked below.
        np.add.at(pooled, self.arms, shares[:, None, None] * self._precisions)
        factor = np.linalg.inv(np.linalg.cholesky(pooled)).transpose(0, 2, 1) * self._noisy[:, None]
        factor = np.ascontiguousarray(factor)
        sigma, cov = np.linalg.norm(factor, axis=2), factor @ factor.transpose(0, 2, 1)
        divergence = replace(self.divergence, sigma=sigma, factor=factor, cov=cov, cache={})
        # Backends keep what they derive from each divergence in the union, so this one gets a copy.
        return Task(task.means, weights, divergence, lambda: replace(task.union, cache={}), task.front)

    def terms(self, moves: Floats, gradient: Floats) -> Floats:
        return np.einsum("uc,ucj,uj->u", moves[self.arms], self._precisions, moves[self.arms]) / 2

    def listed(self, moves: Moves, means: Floats) -> Moves | None:
        return None


def units_of(actions: Actions, divergence: Divergence) -> ArmUnits:
    if actions.whole_arms:
        return ArmUnits(actions, divergence)
    if divergence.factor is None or actions.arm_incidence.max() == 1:
        return CellUnits(actions, divergence)
    return GroupUnits(actions, divergence)
