"""Signs that the data does not fit what one look assumes, and reasons why it can settle little."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from paretoopt.analysis.methods.base import Method
from paretoopt.analysis.methods.gaussian import Paired, Pooled, Welch
from paretoopt.analysis.region import Region
from paretoopt.analysis.samples import Samples, Score
from paretoopt.learning.facts import arm_name
from paretoopt.learning.settings import Settings
from paretoopt.notes.checks import find_notes_by_objective
from paretoopt.notes.shape import unequal_spread
from paretoopt.tables.request import listing
from paretoopt.tables.sheet import ParsedTable
from paretoopt_solvers.arrays import Floats, Ints


def notes_on(
    table: ParsedTable, samples: Samples, region: Region, settings: Settings, pooled: bool
) -> Iterator[str]:
    """Only the objectives that the question speaks of can put its answer in doubt."""
    methods = (*region.compared, *region.limited)
    used = np.any([method.score.weights != 0 for method in methods], axis=0)
    if table.block is not None or table.summaries is None:
        columns = [_checked_values(table, c, score) for c, score in enumerate(samples.objectives)]
        checked = {c: column for c, column in enumerate(columns) if used[c]}
        yield from find_notes_by_objective(checked, settings.noise, residuals=table.block is not None)
    notes: list[str] = []
    for method in methods:
        if isinstance(method, Pooled):
            notes += _unequal_variances(method, settings)
        if method.flat:
            arms = " and ".join(repr(arm_name(arm, settings)) for arm in method.flat)
            notes.append(
                f"{_score_name(method, settings)} shows no spread {'between' if method.flat[1:] else 'in'} "
                f"{arms}, so that interval has no width; give it a sigma of 0 if it is exact, or a range if "
                "a rare outcome may be yet to come."
            )
    yield from dict.fromkeys(notes)


def _checked_values(table: ParsedTable, c: int, score: Score) -> tuple[Ints, Floats]:
    """The arms and the values that must fit the noise model: with blocks, the residuals."""
    if score.blocked is None:
        present = ~np.isnan(table.values[:, c])
        return table.arm[present], table.values[present, c]
    layout, residuals = score.blocked.layout, score.blocked.residuals
    # A cell that is alone in its block has no residual, and those of two arms mirror each other.
    telling = (layout.sizes[layout.block] > 1) & ((layout.arm == 0) | (len(layout.replicates) > 2))
    rounding = 1e-12 * np.abs(score.blocked.values).max()
    return layout.arm[telling], np.where(np.abs(residuals) > rounding, residuals, 0.0)[telling]


def _score_name(method: Method, settings: Settings) -> str:
    names = [
        settings.objectives[c] if settings.objectives else str(c)
        for c in np.flatnonzero(method.score.weights)
    ]
    return f"Objective {listing(names)}" if len(names) == 1 else f"A weighted sum of {listing(names)}"


def _unequal_variances(method: Pooled, settings: Settings) -> Iterator[str]:
    own, blocked = method.score.own, method.score.blocked
    scatters, freedom = own.scatters, own.counts - 1
    if blocked is not None:
        layout = blocked.layout
        scatters = np.bincount(layout.arm, blocked.residuals**2).astype(float)
        shares = np.bincount(layout.arm, 1 - 1 / layout.sizes[layout.block])
        freedom = shares * layout.freedom / max(shares.sum(), 1)
    if found := unequal_spread(scatters, freedom, settings.shape[1]):
        arm, ratio = found
        yield (
            f"{_score_name(method, settings)} of arm {arm_name(arm, settings)!r} has {ratio:.2g} times the "
            "standard deviation of the others; its risk is understated, so leave out pooled (--pooled)."
        )


def advice_on(region: Region, settings: Settings) -> str | None:
    """Why some comparison has no interval at all, if the design is the cause."""

    def names(arms: Ints) -> str:
        return listing([arm_name(arm, settings) for arm in arms.tolist()], 3)

    for method in region.compared:
        blocked, counts = method.score.blocked, method.score.own.counts
        if blocked is not None and not method.exact.all() and blocked.layout.part.any():
            linked = blocked.layout.part == 0
            return (
                f"No chain of shared blocks links {names(np.flatnonzero(linked))} with "
                f"{names(np.flatnonzero(~linked))}, so they cannot be compared"
            )
        if isinstance(method, Welch) and counts.min() == 1:
            return (
                f"One sample gives no estimate of the variance of {names(np.flatnonzero(counts == 1))}. "
                "If the arms have one variance, pass pooled=True (--pooled)"
            )
        if isinstance(method, Paired) and len(lonely := method.unpaired()):
            return (
                f"{names(lonely[0])} share fewer than two blocks, so they have no paired interval. "
                "If the arms have one variance, pooled=True (--pooled) compares them through the others"
            )
        if isinstance(method, Pooled) and not method.freedom:
            return "No sample is left over to estimate the variance from"
    return None
