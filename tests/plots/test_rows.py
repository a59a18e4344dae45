"""The pictures that have a named row for each arm: the leaderboard and the differences."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import paretoopt as po
from paretoopt.learning.facts import Fact
from paretoopt.plots.canvas import BLUE, RED
from support.results import MEANS, analyzed, identified


def rows(ax):
    """The labels from the top down."""
    assert ax.yaxis_inverted()
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize(("minimize", "order"), [(False, "acebd"), (True, "dbeca")])
def test_one_objective_is_a_leaderboard(minimize, order):
    result = identified(po.problems.TopM(2, minimize=minimize))
    ax = po.plots.front(result, objectives=["gain"])
    assert rows(ax) == list(order)
    top = next(marks for marks in ax.collections if marks.get_label() == "in the top 2 (2)")
    means = result.means[[result.arms.index(name) for name in order[:2]], 0]
    assert top.get_offsets().tolist() == np.c_[means, ax.get_yticks()[:2]].tolist()


def test_a_long_leaderboard_keeps_the_best():
    ax = po.plots.front(np.arange(100.0)[:, None])
    assert rows(ax) == [f"arm {k}" for k in range(99, 59, -1)]
    assert ax.get_legend().get_title().get_text() == "40 of 100 arms"


def test_names_that_differ_anywhere_look_different():
    names = [f"organisation/model-family-{size}-instruct-quantised-2025-01-01" for size in ("7b", "70b")]
    names += ["x" * 500 + end for end in "ab"]
    ax = po.plots.front(pd.DataFrame({"gain": [4, 3, 2, 1]}, names))
    shown = [label.replace("\n", "") for label in rows(ax)]
    assert shown == names[:2] + ["x" * 120 + f"… (#{k})" for k in (2, 3)]
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert all(box.count_overlaps(boxes) == 1 and box.x0 >= 0 for box in boxes)


@pytest.mark.parametrize("make", [identified, analyzed])
def test_each_arm_is_drawn_in_the_comparison_that_settled_it(make):
    result = make(po.problems.BestArm())
    assert "d − a" in rows(po.plots.differences(result, objectives=[0]))
    by_another = Fact((1, 3), ((1, 0, 1.0), (3, 0, -1.0)))
    facts = (*(fact for fact in result.facts if 3 not in fact.arms), by_another)
    assert "d − b" in rows(po.plots.differences(replace(result, facts=facts), objectives=[0]))


def test_a_certified_lead_is_coloured_although_its_interval_holds_0():
    result = identified(po.problems.BestArm(), means=MEANS[:, :1], objectives=["gain"])
    ax = po.plots.differences(replace(result, low=result.low - 9, scope="on these 9 items"))
    bars = {to_hex(c.get_color()[0]): len(c.get_segments()) for c in ax.collections[:6:2] if c.get_segments()}
    assert bars == {BLUE.lower(): 1, RED.lower(): 4}
    assert ax.get_title("left").endswith("its bar holds 0\nOn these 9 items")
