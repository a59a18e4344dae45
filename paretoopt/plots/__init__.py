"""Pictures. Each takes `ax=` to draw on, uses the user's names, and returns its Matplotlib axes."""

from paretoopt.plots.assignments import cells, enumeration_graph
from paretoopt.plots.comparisons import comparison
from paretoopt.plots.fronts import front
from paretoopt.plots.gaps import differences
from paretoopt.plots.responses import best_response
from paretoopt.plots.sampling import allocation, evidence, stopping_times

__all__ = [
    "allocation",
    "best_response",
    "cells",
    "comparison",
    "differences",
    "enumeration_graph",
    "evidence",
    "front",
    "stopping_times",
]
