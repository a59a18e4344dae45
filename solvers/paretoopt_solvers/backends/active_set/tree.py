"""A polyhedral union in the coordinates z for which λ_k = μ_k + L_k z_k costs ½‖z_k‖²."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.flat_tree import CsrMatrix, FlatTree, flat_tree, whiten
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.union import Union


class GaussianTree(NamedTuple):
    flat: FlatTree
    normals: CsrMatrix
    """The tree's rows, acting on z."""
    factors: Floats


def gaussian_tree(union: Union, divergence: Divergence) -> GaussianTree:
    """A polyhedral union under Gaussian noise. The union keeps the last one made."""
    before, tree = union.cache.get(__name__, (None, None))
    if before is not divergence:
        flat, factors = flat_tree(union), np.array(divergence.factors, dtype=float, order="C")
        tree = GaussianTree(flat, whiten(flat.rows, factors), factors)
        union.cache[__name__] = divergence, tree
    return tree
