"""What is spent on a design's actions, what that buys of each unit, and the least that meets some planes.

A unit is counted in money too, at the price of the cheapest action that measures it. So where each action is
one unit, as with plain arms, the two are the same numbers.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from paretoopt.complexity.mixture import FEW_ARMS, Mixture, best_mixture
from paretoopt.model.actions import Actions
from paretoopt.model.shares import Entries, entries_of, joined_entries
from paretoopt_solvers.arrays import Floats

NEW_ACTIONS = 20
"""The fewest actions that may join a program at a time."""


class Spending:
    """Any amount may be spent on any action."""

    def __init__(self, actions: Actions, incidence: Any) -> None:
        from scipy.sparse import diags_array

        self.prices = actions.prices
        bought = diags_array(actions.usable / actions.prices) @ incidence
        with np.errstate(divide="ignore"):
            self.costs: Floats = 1 / bought.max(axis=0).toarray()
        """The price of each unit; inf if it is never measured."""
        self.measured = self.costs < np.inf
        self._reach = (bought @ diags_array(np.where(self.measured, self.costs, 0.0))).tocsr()
        self._by_unit = self._reach.T.tocsr()
        self.direct = actions.allowed is None and actions.kind != "listed"
        """Whether the actions are the units, so that any amounts of those can be bought."""
        if self.direct:
            self.costs = actions.prices
        self.even = np.ones(len(actions))
        """Some allowed spending that measures all that can be measured."""
        self._cover = np.arange(len(actions)) if self.direct else np.unique(self._reach.argmax(axis=0))
        self._working = np.arange(len(actions)) if len(actions) <= FEW_ARMS else self._cover

    def repriced(self, factors: Floats) -> Spending:
        """The same with each price multiplied, where the actions are the units."""
        spending = copy.copy(self)
        spending.prices = spending.costs = self.costs * factors
        return spending

    def on_units(self, spent: Floats) -> Floats:
        """What this buys of each unit. One that is never measured gets an amount that counts for 0."""
        return spent if self.direct else np.where(self.measured, self._by_unit @ spent, spent.sum())

    def bound(self, plane: Floats) -> float:
        """The least that must be spent to meet one plane."""
        return float(1 / (plane if self.direct else self._reach @ plane).max())

    def least(self, planes: Any, rtol: float) -> Mixture:
        """The program of `mixture`, with its counts spent on the actions.

        Few of many actions are of use. So it is solved over some, and those that its dual values most join
        them until none would help: column generation.
        """
        if self.direct:
            return best_mixture(planes, rtol)
        working = self._working
        while True:
            bound, shares, counts = best_mixture(planes @ self._reach[working].T, rtol)
            loads = self._reach @ (shares @ planes)
            better = np.setdiff1d(np.flatnonzero(loads * bound > 1 + rtol), working)
            if not len(better):
                break
            working = np.append(working, better[np.argsort(-loads[better])[: max(NEW_ACTIONS, len(shares))]])
        spent = np.zeros(len(loads))
        spent[working] = counts
        if len(loads) > FEW_ARMS:
            self._working = np.union1d(self._cover, np.flatnonzero(spent > 1e-9 * spent.max()))
        return Mixture(float(1 / loads.max()), shares, spent)


class ConstrainedSpending(Spending):
    """The shares of the plays must be allowed ones. Its programs are conic, and good to about nine digits."""

    def __init__(self, actions: Actions, incidence: Any) -> None:
        assert actions.allowed is not None
        super().__init__(actions, incidence)
        self._allowed, self._usable = actions.allowed, actions.usable
        self._scaled_prices = self.prices / (self.prices @ self._allowed.centre)
        self.even = self._allowed.centre * self._scaled_prices
        self._even_units = self.on_units(self.even)
        values, plays, units = entries_of(self._reach)
        each = np.arange(len(self.costs))
        self._bought = joined_entries(
            Entries(-values * self._scaled_prices[plays], units, plays),
            Entries(np.ones(len(each)), each, len(actions) + each),
        )
        """Rows that hold each unit to what the plays buy of it."""

    def bound(self, plane: Floats) -> float:
        loads = self._reach @ plane
        unit = loads @ self.even
        cost, budget = -loads * self._scaled_prices / unit, self._scaled_prices[None]
        return float(-1 / (unit * self._allowed.minimize(cost, budget, np.ones(1), scaled=True).value))

    def least(self, planes: Any, rtol: float) -> Mixture:
        """The amounts of the units are variables too, which keeps the program as sparse as the design.

        Its `bound` is the program's value, which spares a second program.
        """
        units, entries = len(self.costs), entries_of(planes)
        values = planes @ self._even_units
        scaled = -entries.values / values[entries.rows]
        rows = joined_entries(
            self._bought, Entries(scaled, units + entries.rows, len(self.prices) + entries.columns)
        )
        limits = np.append(np.zeros(units), -values.min() / values)
        optimum = self._allowed.minimize(np.pad(self._scaled_prices, (0, units)), rows, limits, scaled=True)
        shares = optimum.multipliers[units:] / values
        shares /= shares.sum()
        spent = optimum.plays * self._usable * self._scaled_prices / values.min()
        return Mixture(optimum.value / values.min(), shares, spent)


def spending_on(actions: Actions, incidence: Any) -> Spending:
    return (Spending if actions.allowed is None else ConstrainedSpending)(actions, incidence)
