"""In words: what a verdict rests on, and what would settle more."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from paretoopt.analysis.assumptions import MANY_UNITS
from paretoopt.analysis.methods.base import Method, Widest
from paretoopt.analysis.methods.clusters import Clustered, Stratified
from paretoopt.analysis.methods.gaussian import Paired, Pooled
from paretoopt.analysis.methods.ranges import Betting
from paretoopt.analysis.region import Region
from paretoopt.learning.facts import arm_name
from paretoopt.learning.settings import Settings
from paretoopt.tables.design import names_items
from paretoopt.tables.request import flag
from paretoopt.tables.sheet import ParsedTable
from paretoopt.text import listing
from paretoopt_solvers.arrays import Ints


def rests_on(region: Region, table: ParsedTable, many_looks: bool) -> str:
    """One sentence: the intervals, how far their level can be trusted, and on what conditions."""
    compared, limited = ([m for m in kind if not m.exact.all()] for kind in (region.compared, region.limited))
    names = dict.fromkeys([*(m.name for m in compared), *(m.name_for_means for m in limited)])
    if not names:
        return "The verdict rests on values that are declared to be exact."
    methods = (*compared, *limited)
    conditions = [_samples(methods, table), *dict.fromkeys(filter(None, (m.assumes for m in methods)))]
    in_strata = any(isinstance(method, Stratified) for method in methods)
    scope = f"is about the listed values of {listing(table.block_columns)} alone, and " * in_strata
    return (
        f"The verdict {scope}rests on {' and '.join(names)}, "
        f"which hold{'' if region.proved else ' approximately'} "
        f"{'at every look as the table grows' if many_looks else 'at this one planned look'} "
        f"if {' and '.join(conditions)}."
    )


def scope_of(region: Region, table: ParsedTable) -> str | None:
    """Blocks and units are samples of their kind, unless the arms are compared within fixed strata."""
    methods = (m.methods[0] if isinstance(m, Widest) else m for m in (*region.compared, *region.limited))
    if table.block is not None and any(isinstance(method, Stratified) for method in methods):
        return f"on these {table.block.max() + 1:,} blocks"
    if table.block is None and table.unit is None:
        return None
    noun, columns = ("blocks", table.block_columns) if table.unit is None else ("units", table.unit_columns)
    return f"on {'items' if any(map(names_items, columns)) else noun} like these"


def _samples(methods: Sequence[Method], table: ParsedTable) -> str:
    """What is taken to be independent."""
    if any(isinstance(method, Widest) and method.notes and len(method.methods) > 1 for method in methods):
        return "the rows are related only as the notes say"
    if table.folds is not None:
        return "the folds overlap as Nadeau and Bengio's correction supposes"
    if table.unit is not None:
        return f"the values of {listing(table.unit_columns)} are independent samples"
    if any(isinstance(method, Stratified) for method in methods):
        return "the samples counted in them are independent"
    return "the samples are independent" if table.block is None else "the blocks are independent samples"


def advice_on(region: Region, table: ParsedTable, settings: Settings, many_looks: bool) -> str | None:
    """Why an open verdict is so, if the design is the cause."""

    def names(arms: Ints) -> str:
        return listing([arm_name(arm, settings) for arm in arms.tolist()], 3)

    for widest in region.compared:
        method = widest.methods[0] if isinstance(widest, Widest) else widest
        blocked, counts = method.score.blocked, method.score.own.counts
        if method.exact.all():
            continue
        if blocked is not None and blocked.layout.part.any():
            linked = blocked.layout.part == 0
            return (
                f"No chain of shared blocks links {names(np.flatnonzero(linked))} with "
                f"{names(np.flatnonzero(~linked))}, so they cannot be compared"
            )
        if isinstance(method, Paired) and len(lonely := method.unpaired()):
            return (
                f"{names(lonely[0])} share fewer than two blocks, so they have no paired interval. "
                "If the arms have one variance, pooled=True (--pooled) compares them through the others"
            )
        if isinstance(method, Pooled) and not method.freedom:
            return "No sample is left over to estimate the variance from"
        if isinstance(method, Clustered) and table.unit is None and np.bincount(table.arm).min() == 1:
            return (
                "One total shows no spread. Give its --sd, or several rows for each arm; or if it is a "
                "number of successes, leave out --totals"
            )
        if blocked is None and counts.min() == 1 and np.isinf(method.means()[0][counts == 1]).all():
            return (
                f"One sample gives no estimate of the variance of {names(np.flatnonzero(counts == 1))}. "
                "If the arms have one variance, pass pooled=True (--pooled)"
            )
        if isinstance(method, Betting) and method.score.cell_sizes != (1, 1) and counts.min() < MANY_UNITS:
            return (
                f"Each {'block' if table.unit is None else 'unit'} is one sample, and {counts.min():.0f} of "
                "them can miss a rare kind on which the arms differ greatly. It takes more of them"
            )
    for grouping in table.groupings if table.block is None and table.unit is None else ():
        if grouping.is_crossed_with(table.arm):
            return (
                f"Each arm has one row for each value of {grouping.name!r}. If those rows share an item, a "
                f"seed or a field, {flag('--block', [grouping.name])} compares the arms within them"
            )
    if many_looks and not any(method.notes for method in (*region.compared, *region.limited)):
        return "If its size was fixed beforehand and this is the only look, once=True (--once) settles more"
    return None
