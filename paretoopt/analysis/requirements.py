"""What the intervals show of each arm by itself: its limits, its threshold, or its lead over a control."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from paretoopt.analysis.region import Region
from paretoopt.learning.facts import Fact, inequality
from paretoopt.learning.settings import Settings
from paretoopt_solvers.arrays import Bools, Floats


def score_fact(
    weights: Floats, above: int, below: int | None, bound: float, tied: bool, settings: Settings
) -> Fact:
    """The fact that a score of one arm, less that of another if there is one, is above a bound."""
    signed = [(above, 1)] if below is None else [(above, 1), (below, -1)]
    scores = [(c, weight) for c, weight in enumerate(weights.tolist()) if weight]
    terms = [(arm, c, sign * weight) for arm, sign in signed for c, weight in scores]
    return inequality(terms, float(bound), settings, bool(tied))


class Requirements:
    """What an arm must meet whatever the others do: limits on its means, or a lead over the control.

    Each requirement says that a score, of the arm or of the arm less the control, is at least a bar.
    """

    def __init__(self, region: Region, settings: Settings) -> None:
        contrasts, arms = region.contrasts, np.arange(region.arms)
        self._settings, self._control = settings, contrasts.control
        self._weights, self._bars = contrasts.requirements
        if contrasts.control is None:
            methods = region.limited
            estimates = [-method.centres for method in methods]
            low, high = -region.means[1], -region.means[0]
            exact = [method.exact for method in methods]
        else:
            methods = region.compared
            others = np.delete(arms, contrasts.control)
            control = np.full(len(others), contrasts.control)
            estimates = [method.centres - method.centres[contrasts.control] for method in methods]
            low, high = np.zeros((2, region.arms, len(methods)))
            low[others] = np.transpose([method.lower(others, control) for method in methods])
            high[others] = -np.transpose([method.lower(control, others) for method in methods])
            exact = [method.exact & method.exact[contrasts.control] for method in methods]
        self._exact = np.reshape(exact, (-1, region.arms)).T.astype(bool)
        self._missed = high < self._bars
        is_control = arms == contrasts.control
        self.met: Bools = ((low > self._bars) | (self._exact & (low == self._bars))).all(axis=1) & ~is_control
        self.missed: Bools = self._missed.any(axis=1) | is_control
        self.likely = np.all(self._bars <= np.reshape(estimates, (-1, region.arms)).T, axis=1)

    def facts(self, arm: int) -> Iterator[Fact]:
        """Why an arm is known to meet all of them, or to miss one."""
        if self.met[arm]:
            for weights, bar, tied in zip(self._weights, self._bars, self._exact[arm], strict=True):
                yield score_fact(weights, arm, self._control, bar, tied, self._settings)
        elif self.missed[arm] and arm != self._control:
            n = self._missed[arm].argmax()
            yield score_fact(-self._weights[n], arm, self._control, -self._bars[n], False, self._settings)
