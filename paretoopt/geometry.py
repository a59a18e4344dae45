"""Which assignments of front arms to objectives an added arm can need."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from paretoopt.inputs import as_means
from paretoopt_solvers.pruning import cells


def admissible_assignments(points: Any) -> Iterator[tuple[int, ...]]:
    """Each map φ(k) = argmin_c (points[k, c] − x_c) that an open set of x induces, lazily.

    There are C(p+d−1, d−1) of them for p×d points in general position, and never more with ties. The
    arithmetic is exact, so rounding loses none.

    Examples:
        Of the four maps, the one that sends each point to its larger coordinate is missing.

        >>> sorted(po.admissible_assignments([[0, 1], [1, 0]]))
        [(0, 0), (0, 1), (1, 1)]
    """
    return cells.admissible(as_means(points, "points").values.tolist())


def enumeration_graph(points: Any) -> Any:
    """The search for the `admissible_assignments` of some points, as a `networkx.DiGraph`.

    A node is a partial φ: a tuple with the objectives of the first few points. The root is `()`, and the
    nodes of full length are the admissible assignments.

    Examples:
        >>> sorted(po.enumeration_graph([[0, 1], [1, 0]]).nodes)
        [(), (0,), (0, 0), (0, 1), (1,), (1, 1)]
    """
    import networkx as nx

    graph = nx.DiGraph()
    for phi in cells.partial_assignments(as_means(points, "points").values.tolist()):
        if phi:
            graph.add_edge(phi[:-1], phi, arm=len(phi) - 1, objective=phi[-1])
    return graph
