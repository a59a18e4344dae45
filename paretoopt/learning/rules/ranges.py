"""Point out an objective that only a whole pool can settle."""

from __future__ import annotations

import numpy as np

from paretoopt.inputs import mention
from paretoopt.learning.rules.answers import check_declaration
from paretoopt.learning.settings import Settings
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt_solvers.union import leaves


def unranged_advice(settings: Settings) -> str | None:
    """What to do if the question is about a pool, and rests on a noisy objective that has no range."""
    if settings.items is None or settings.items.generalize:
        return None
    unranged = ~settings.noise.ranged & (settings.noise.sigma != 0).any(axis=0)
    if unranged.any() and not is_stock_front(settings.problem):
        entries = [entry for leaf in leaves(check_declaration(settings).root) for entry in leaf.entries]
        unranged &= np.isin(np.arange(len(unranged)), np.array(entries, int) % len(unranged))
    if not unranged.any():
        return None
    names = " and ".join(
        mention("objective", c, settings.objectives) for c in np.flatnonzero(unranged).tolist()
    )
    return (
        f"{names} {'has' if unranged.sum() == 1 else 'have'} no range, so any one item could overturn a "
        f"comparison, and an arm that needs one is run on all {settings.items.size:,} items. To pay less, "
        "start a study in which each objective has a range, clipped if need be"
    )
