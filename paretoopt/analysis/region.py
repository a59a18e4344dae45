"""The family of intervals that a verdict rests on. It depends on the problem, and not on the data."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from paretoopt.analysis.methods.base import Level
from paretoopt.analysis.methods.choice import Chooser
from paretoopt.learning.contrasts import contrasts_of
from paretoopt.learning.settings import Settings
from paretoopt_solvers.arrays import Floats


class Region:
    """Intervals that all hold with probability 1 − δ. The noisy scores share δ equally (Theorem 9)."""

    def __init__(self, chooser: Chooser, settings: Settings, many_looks: bool) -> None:
        self.contrasts = contrasts = contrasts_of(settings)
        if (empty := ~contrasts.limited.any(axis=1)).any():
            raise ValueError(f"row {empty.argmax()} of A is all zeros, so it limits nothing")
        self.arms = arms = settings.shape[0]
        noisy = sum(not chooser.is_exact(weights) for weights in (*contrasts.compared, *contrasts.limited))
        risk = settings.delta / max(noisy, 1)
        pairs = Level(risk, arms * (arms - 1) // 2 if contrasts.control is None else arms - 1, many_looks)
        self.compared = [
            chooser.method(row, pairs, of_means=False, control=contrasts.control)
            for row in contrasts.compared
        ]
        self.limited = [
            chooser.method(row, Level(risk, arms, many_looks), of_means=True) for row in contrasts.limited
        ]

    @cached_property
    def means(self) -> tuple[Floats, Floats]:
        """The lower and the upper bounds on the limited scores, with a row for each arm."""
        ends = np.reshape([method.means() for method in self.limited], (-1, 2, self.arms))
        return ends[:, 0].T, ends[:, 1].T

    @property
    def proved(self) -> bool:
        """Whether the level of all the intervals is exact or conservative."""
        pairs = zip(self.compared, self.contrasts.margins, strict=True)
        of_pairs = self.arms == 1 or all(method.is_proved(at_zero=margin == 0) for method, margin in pairs)
        return of_pairs and all(method.proved for method in self.limited)
