"""The auxiliary variables and the parameters of a declaration."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.atom import Atom
from cvxpy.expressions.leaf import Leaf

from paretoopt.model.declaration import Declaration, Entries, Group, constraints

_PLAINLY_AFFINE = {"index", "special_index", "AddExpression", "NegExpression", "Promote"}
"""Atoms that hold no parameter outside their arguments."""


@dataclass(eq=False)
class Unknowns:
    """What some constraints mention, by id and in the order met."""

    variables: dict[int, cp.Variable] = field(default_factory=dict)
    parameters: dict[int, cp.Parameter] = field(default_factory=dict)


def unknowns(declaration: Declaration) -> Unknowns:
    found = Unknowns()
    seen = set()
    for constraint in constraints(declaration):
        stack = list(constraint.args)
        while stack:
            part = stack.pop()
            if id(part) in seen:
                continue
            seen.add(id(part))
            if isinstance(part, Atom):
                stack += part.args
                if type(part).__name__ not in _PLAINLY_AFFINE:
                    stack += (item for item in part.get_data() or () if isinstance(item, cp.Expression))
            elif not isinstance(part, Leaf):
                raise ValueError(
                    f"a declaration cannot use CVXPY's transform {type(part).__name__}; state the "
                    "constraints inside it directly, joined by all_of"
                )
            elif isinstance(part, cp.Variable):
                found.variables[id(part)] = part
                stack += (bound for bound in part.bounds or () if isinstance(bound, cp.Expression))
            elif isinstance(part, cp.Parameter):
                if part.value is None:
                    raise ValueError(f"the parameter {part} in the constraint {constraint} has no value")
                found.parameters[id(part)] = part
    return found


def with_attributes(declaration: Declaration, variables: list[cp.Variable]) -> Declaration:
    """The declaration with what each variable's attributes say, such as `nonneg`, as constraints.

    They join the smallest parts that can hold them, so that the children of a union stay apart.
    """
    stated = {id(variable): tuple(_attributes(variable)) for variable in variables}

    def placed(item: Declaration, pending: list[int]) -> Declaration:
        if not pending:
            return item
        here = pending
        if isinstance(item, Group):
            mentioned = [unknowns(child).variables for child in item.items]
            uses = Counter(key for keys in mentioned for key in keys)
            here = [key for key in pending if uses[key] > 1 and not item.some]
            below = [key for key in pending if key not in here]
            inner = ([key for key in below if key in keys] for keys in mentioned)
            item = replace(item, items=tuple(map(placed, item.items, inner)))
        return Group((item, *(part for key in here for part in stated[key])), some=False) if here else item

    return placed(declaration, [key for key, parts in stated.items() if parts])


def _attributes(variable: cp.Variable) -> Iterator[Declaration]:
    given: dict[str, Any] = variable.attributes
    if variable.is_complex():
        raise ValueError(f"the auxiliary variable {variable} is complex; use two real ones")
    if given["integer"]:
        raise ValueError(
            f"the auxiliary variable {variable} is an integer; write an any_of over its values, or use "
            "boolean variables"
        )
    yield from map(Entries, variable.domain)
    if variable.ndim >= 2 and variable.size > 1 and (given["symmetric"] or given["PSD"] or given["NSD"]):
        yield Entries(variable == cp.swapaxes(variable, -1, -2))
    free = np.eye(variable.shape[0], dtype=bool) if given["diag"] else np.ones(variable.shape, bool)
    if variable.sparse_idx is not None:
        free[:] = False
        free[tuple(variable.sparse_idx)] = True
    if not free.all():
        yield Entries(variable[~free] == 0)
    if given["boolean"]:
        marked = np.zeros(variable.shape or (1,), bool)
        marked[tuple(variable.boolean_idx)] = True
        for n in np.flatnonzero(marked):
            entry = cp.vec(variable, order="C")[n]
            yield Group((Entries(entry == 0), Entries(entry == 1)), some=True)
