"""Compare the fronts under preference cones with VOPy's, on its sorting-network designs."""

import sys
import types
from unittest.mock import MagicMock

import numpy as np

import paretoopt as po
from figures import data, peer


def vopy_order(checkout):
    """VOPy's cone order. It needs none of the Gaussian-process libraries that VOPy imports."""
    import cvxpy  # noqa: F401 - these two look for a real torch, so they come before the stand-in.
    import sklearn.metrics  # noqa: F401

    sys.modules["vopy"] = package = types.ModuleType("vopy")
    package.__path__ = [str(checkout / "vopy")]
    sys.modules.update({name: MagicMock() for name in ("torch", "gpytorch", "botorch", "seaborn")})
    from vopy.order import ConeTheta2DOrder

    return ConeTheta2DOrder


def vopy(options):
    """The designs of snw.csv on the front under a cone, which must be the same as VOPy's"""
    raw, checkout = np.loadtxt(data(options, "snw.csv"), delimiter=";")[:, 3:], peer(options, "VOPy")
    if checkout is None:
        return
    order = vopy_order(checkout)
    for name, means in ("raw", raw), ("standardised", (raw - raw.mean(axis=0)) / raw.std(axis=0)):
        for degrees in 30, 45, 60, 90, 120, 135, 150:
            ours = po.ParetoFront(minimize=[0], cone=po.cone_from_angle(degrees)).answer(means)
            theirs = tuple(sorted(order(degrees).get_pareto_set(means * [-1, 1])))
            assert ours == theirs, f"{name}, {degrees}°: the fronts differ in {set(ours) ^ set(theirs)}"
            yield f"{name}, {degrees}°", len(ours), "the same as VOPy's"
