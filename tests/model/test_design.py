"""Declaring a design, and resolving it for some arms and objectives."""

import json
import pickle

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.model.actions import resolve_design

ARMS, OBJECTIVES = ["a", "b", "c"], ["gain", "cost"]


def resolved(design, costs=None):
    return resolve_design(design, ARMS, OBJECTIVES, costs)


def test_an_action_keeps_its_cells_in_the_order_listed():
    actions = resolved(po.Design([["c", 0], [(1, "cost"), "a"]], costs=[2, 0.5]))
    assert [actions.cells_of(a).tolist() for a in range(2)] == [[4, 5, 0, 1], [3, 0, 1]]
    assert actions.incidence.toarray().tolist() == [[1, 1, 0, 0, 1, 1], [1, 1, 0, 1, 0, 0]]
    assert actions.cell_counts([1, 10]).tolist() == [[11, 11], [0, 10], [1, 1]]
    assert actions.prices.tolist() == [2, 0.5]
    assert not actions.whole_arms
    assert resolved(po.Design([[0, 1], [(2, 1), (2, 0)]])).whole_arms


def test_prices_come_by_objective_by_cell_or_by_arm():
    assert resolved(po.Design.by_objective({"cost": 4, "gain": 1})).prices.tolist() == [1, 4] * 3
    assert resolved(po.Design.by_objective([[1, 2], [3, 4], [5, 6]])).prices.tolist() == [1, 2, 3, 4, 5, 6]
    assert resolved(po.Design.by_objective(), [1, 2, 3]).prices.tolist() == [1, 1, 2, 2, 3, 3]
    assert resolved(po.Design([[0, 2], [(1, 0)]]), {"a": 1, "b": 2, "c": 4}).prices.tolist() == [5, 2]
    assert resolved(po.Design(costs={"c": 1, "b": 2, "a": 4})).prices.tolist() == [4, 2, 1]
    with pytest.raises(ValueError, match="given twice"):
        resolved(po.Design.by_objective([1, 2]), [1, 2, 3])


@pytest.mark.parametrize(
    "design",
    [
        po.Design(),
        po.Design.by_objective({"cost": 4, "gain": 1}),
        po.Design([["c", 0], [(1, "cost")]], costs=[2, 1]),
    ],
)
def test_json_gives_the_same_actions(design):
    again = po.Design.from_json(json.loads(json.dumps(design.to_json())))
    assert repr(again) == repr(design)
    for field in ("kind", "starts", "cells", "prices"):
        assert np.array_equal(getattr(resolved(again), field), getattr(resolved(design), field))


def test_constraints_are_not_stored():
    with pytest.raises(ValueError, match="pass design= again"):
        po.Design.from_json(po.Design(constraints=lambda w: [w >= 0.1]).to_json())


def test_linear_constraints_become_inequalities_with_a_projection():
    design = po.Design(constraints=lambda w: [w[0] >= 0.2, w[1] == 2 * w[2]])
    allowed = pickle.loads(pickle.dumps(resolved(design))).allowed
    matrix, bounds = allowed.linear
    assert len(bounds) == 3
    for shares, inside in [([0.4, 0.4, 0.2], True), ([0.1, 0.6, 0.3], False), ([0.4, 0.3, 0.3], False)]:
        assert (matrix @ shares <= bounds + 1e-12).all() == inside
    assert allowed.project(np.array([0, 2 / 3, 1 / 3])) == pytest.approx([0.2, 1.6 / 3, 0.8 / 3], abs=1e-8)


def test_a_curved_set_has_a_projection():
    allowed = resolved(po.Design(constraints=lambda w: cp.norm(w - 1 / 3) <= 0.1)).allowed
    away = np.array([2, -1, -1]) / np.sqrt(6)
    assert allowed.linear is None
    assert allowed.project(np.array([1.0, 0, 0])) == pytest.approx(1 / 3 + 0.1 * away, abs=1e-6)


def test_by_objective_has_shares_by_cell():
    actions = resolved(po.Design.by_objective(constraints=lambda w: [w[0, 1] == 0]))
    assert actions.measured.tolist() == [[True, False], [True, True], [True, True]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"actions": []}, "at least one action"),
        ({"actions": [[0], []]}, "action 1 measures nothing"),
        ({"actions": [0, 1]}, "action 0 must be a list"),
        ({"actions": [{0, 1}]}, "in the order"),
        ({"actions": [[0.5]]}, "it has 0.5"),
        ({"actions": [[True, False]]}, "it has True"),
        ({"actions": [[(0, 1, 1)]]}, r"it has \(0, 1, 1\)"),
        ({"actions": [[3]]}, "position 3"),
        ({"actions": [[(0, "time")]]}, "for an objective, uses the unknown name 'time'"),
        ({"actions": [["a", (0, 1)]]}, r"measures arm 0 \('a'\) twice"),
        ({"actions": [[0], [1, 2]], "costs": [1, 2, 3]}, r"costs has shape \(3,\)"),
        ({"costs": [1, 0, 1]}, "must be positive"),
        ({"constraints": [1]}, "must be a function"),
        ({"constraints": lambda w: None}, "list of CVXPY constraints"),
        ({"constraints": lambda w: [w >= 0.4]}, "infeasible"),
        ({"constraints": lambda w: [cp.norm(w) >= 0.7]}, "not convex"),
        ({"constraints": lambda w: [w <= cp.Variable(3, boolean=True)]}, "integer variable"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        resolved(po.Design(**arguments))


def test_an_arm_that_is_never_measured_needs_a_domain():
    class Midway(po.ParetoFront):
        def domain(self, lam):
            return [2 * lam[1] == lam[0] + lam[2]]

    with pytest.raises(ValueError, match=r"none of its actions measures arm 1 \('b'\)"):
        resolved(po.Design([[0], [2]])).check_settles(po.ParetoFront())
    with pytest.raises(ValueError, match="no share to any action that measures arm 1"):
        resolved(po.Design(constraints=lambda w: [w[1] <= 0])).check_settles(po.ParetoFront())
    resolved(po.Design([[0], [2]])).check_settles(Midway())
