"""Print a declaration: its tree, and its pieces before and after pruning."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from paretoopt.model.declaration import Declaration, Entries, constraints
from paretoopt.model.translate import translate
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.pruning.expand import count_below, in_words
from paretoopt_solvers.pruning.rule import Pattern, patterns
from paretoopt_solvers.union import AllOf, AnyOf, Node, Union

SHOWN = 3
"""How many children of a long list are printed."""


def describe(declaration: Declaration) -> str:
    """The pruned counts are for one Gaussian σ an objective, and means in general position."""
    variables = {id(v): v for constraint in constraints(declaration) for v in constraint.variables()}
    tables = [variable for variable in variables.values() if variable.ndim == 2]
    lam = max(tables, key=lambda table: (table.name() == "lam", table.size), default=None)
    if lam is None:
        return "\n".join(_lines(declaration, None, {}))
    try:
        root = translate(declaration, lam)
    except ValueError as error:
        return "\n".join([*_lines(declaration, None, {}), f"This cannot be compiled: {error}"])
    pruned = patterns(Union(root, lam.shape, lam), Divergence.gaussian(np.ones(lam.shape)))
    if len(variables) == 1:
        return "\n".join(_lines(declaration, root, pruned))
    # Elimination reshapes the tree, so its nodes no longer match the lines.
    names = ", ".join(variable.name() for variable in variables.values() if variable is not lam)
    return "\n".join([*_lines(declaration, None, {}), f"For some {names}{_counts(root, pruned)}"])


def _lines(item: Declaration, node: Node | None, pruned: Mapping[AllOf, Pattern]) -> Iterator[str]:
    if isinstance(item, Entries):
        text = " ".join(str(item.constraint).split())
        text = f"strict({text})" if item.strict else text
        counted = item.some or (node is not None and count_below(node, {}) > 1)
        text = f"any_entry({text})" if item.some else text
        yield text + _counts(node, pruned) if counted else text
        return
    word = "any_of" if item.some else "all_of"
    label = f" {item.label!r}" if item.label else ""
    yield word + label + _counts(node, pruned)
    size = len(item.items)
    shown = size if size <= SHOWN + 1 else SHOWN
    # A node that was found to be empty has lost its children.
    nodes = node.children if isinstance(node, AnyOf | AllOf) and node.children else (None,) * size
    for n in range(shown):
        head, *rest = _lines(item.items[n], nodes[n], pruned)
        yield ("└─ " if n == size - 1 else "├─ ") + head
        yield from (("   " if n == size - 1 else "│  ") + line for line in rest)
    if shown < size:
        yield f"└─ … {size - shown} more"


def _counts(node: Node | None, pruned: Mapping[AllOf, Pattern]) -> str:
    if node is None:
        return ""
    before, after = count_below(node, {}), count_below(node, pruned)
    pieces = f": {in_words(before)} piece{'' if before == 1 else 's'}"
    return pieces if after == before else f"{pieces}, {in_words(after)} after pruning"
