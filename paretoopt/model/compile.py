"""Compile a problem's declaration for one answer, and keep the most recent ones."""

from __future__ import annotations

import functools
import re
import threading
import traceback
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from paretoopt.model.problem import Problem, overrides
from paretoopt.model.sets import all_of, as_declaration
from paretoopt.model.snapshot import Readings, Snapshot, held_parameters
from paretoopt_solvers.union import AllOf, Union, collapsed, leaves

MAX_UNIONS = 4096
MAX_LEAVES = 500_000
"""The cache drops the least recently used unions past either limit. A leaf takes about 300 bytes."""


@dataclass(frozen=True, slots=True)
class _Entry:
    snapshot: Snapshot
    """The problem as it was when compiled. Holding the problem keeps its id its own."""
    readings: Readings
    """The parameters in its constraints, wherever they are kept."""
    union: Union
    leaves: int


_BARE_OPERANDS = re.compile(r"unsupported operand .* for [|&]: '(Inequality|Equality)'")
_DOMAIN = object()
_lock = threading.RLock()
_cache: OrderedDict[tuple[int, tuple[int, int], Hashable], _Entry] = OrderedDict()
_snapshots: WeakValueDictionary[int, Snapshot] = WeakValueDictionary()
"""By the id of a problem, the one snapshot that all its entries share."""
_held = 0


def compiled(problem: Problem, shape: tuple[int, int], answer: Hashable) -> Union:
    """The means in the problem's domain at which `answer` is wrong.

    The same object is returned for as long as the problem's attributes and parameters do not change.
    """
    return _entry(problem, shape, answer).union


def _entry(problem: Problem, shape: tuple[int, int], answer: Hashable) -> _Entry:
    global _held
    key = (id(problem), shape, answer)
    with _lock:
        try:
            entry = _cache.get(key)
        except TypeError:
            raise TypeError(
                f"an answer must be hashable, such as an int or a tuple; got {answer!r}"
            ) from None
        if entry is not None and entry.snapshot.is_current() and entry.readings.changed() is None:
            _cache.move_to_end(key)
            return entry
        snapshot = _snapshots.get(id(problem))
        if snapshot is not None and (entry is not None or not snapshot.is_current()):
            for stale in [other for other in _cache if other[0] == id(problem)]:
                _held -= _cache.pop(stale).leaves
            snapshot.retake()
        snapshot = _snapshots[id(problem)] = snapshot or Snapshot(problem)
        union, parameters = _union(problem, shape, answer)
        snapshot.retake()  # What a declaration stores on its own problem, such as a memo, is no change.
        _cache[key] = entry = _Entry(
            snapshot, Readings(parameters), union, sum(1 for _ in leaves(union.root))
        )
        _held += entry.leaves
        while len(_cache) > 1 and (len(_cache) > MAX_UNIONS or _held > MAX_LEAVES):
            _held -= _cache.popitem(last=False)[1].leaves
        return entry


def compiled_domain(problem: Problem, shape: tuple[int, int]) -> Union:
    """The problem's domain alone."""
    return compiled(problem, shape, _DOMAIN)


def read_parameters(problem: Problem) -> Readings:
    """The parameters that a problem holds, and those met in what it has compiled to."""
    with _lock:
        entries = [entry for key, entry in _cache.items() if key[0] == id(problem)]
    met = (parameter for entry in entries for parameter in entry.readings.parameters)
    return Readings([*held_parameters(problem).values(), *met])


@functools.cache
def _variable(shape: tuple[int, int]) -> Any:
    import cvxpy as cp

    return cp.Variable(shape, name="lam")


def _union(problem: Problem, shape: tuple[int, int], answer: Hashable) -> tuple[Union, list[Any]]:
    """The union, and the parameters that it was compiled with."""
    from paretoopt.model.translate import translate
    from paretoopt.model.variables import unknowns

    lam, name = _variable(shape), type(problem).__name__

    def declare_domain() -> Any:
        return _declared(f"{name}.domain", shape, lambda: _listed(problem.domain(lam)))

    def declare_alternatives() -> Any:
        return _declared(f"{name}.alternatives", shape, lambda: problem.alternatives(lam, answer))

    has_domain = answer is not _DOMAIN and overrides(problem, "domain")
    domain = _entry(problem, shape, _DOMAIN) if has_domain else None
    declared = declare_domain() if answer is _DOMAIN else declare_alternatives()
    found = unknowns(declared)
    parameters = list(found.parameters.values())
    if domain is None:
        return Union(translate(declared, lam), shape, lam), parameters
    known = None
    if found.variables.keys() - {id(lam)}:  # The domain may make a variable anew for the alternatives to use.
        known, declared = declare_domain(), declare_alternatives()
    root = collapsed(AllOf((translate(declared, lam, known), domain.union.root)))
    return Union(root, shape, lam, domain.union.root), [*parameters, *domain.readings.parameters]


def _listed(domain: Any) -> Any:
    if domain is None:
        return all_of([])
    return all_of(domain) if isinstance(domain, Iterable) else domain


def _declared(method: str, shape: tuple[int, int], declare: Callable[[], Any]) -> Any:
    """Run a declaration. If CVXPY refuses a constraint while it is being built, show the line."""
    try:
        return as_declaration(declare(), method)
    except Exception as error:
        if isinstance(error, TypeError) and _BARE_OPERANDS.match(str(error)):
            raise TypeError(
                f"{method} joins two bare constraints by `|` or `&`, which CVXPY cannot. List them in "
                "any_of or all_of, or wrap the first: all_of([a]) | b"
            ) from error
        frames = list(traceback.walk_tb(error.__traceback__))
        within = [frame.f_globals.get("__name__", "").startswith("cvxpy") for frame, _ in frames]
        if not any(within):
            raise
        line = traceback.extract_tb(error.__traceback__)[within.index(True) - 1].line
        shown = f" in `{line}`" if line else ""
        raise ValueError(f"{method} failed{shown}, with lam of shape {shape}: {error}") from error
