import dataclasses
import itertools
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import paretoopt as po
from support.studies import ARMS, MEANS, OBJECTIVES, draws, finish, new_study

FRAME = pd.DataFrame(MEANS, ARMS, OBJECTIVES)


@pytest.fixture(scope="module")
def finished():
    study = new_study()
    finish(study, draws())
    return study


@pytest.fixture(scope="module")
def crowded():
    rng = np.random.default_rng(0)
    means, arms = rng.normal(size=(200, 2)), np.arange(4000) % 200
    study = po.Study([f"configuration {k}" for k in range(200)], 2, noise=po.Gaussian(0.3))
    for batch in np.split(arms, 4):
        study.tell(batch, means[batch] + 0.3 * rng.normal(size=(1000, 2)))
    return study


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def points(ax, label):
    return next(c for c in ax.collections if c.get_label().startswith(label)).get_offsets().tolist()


def assert_apart(texts):
    texts[0].figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_the_front_of_plain_means():
    given = plt.subplots()[1]
    ax = po.plots.front(FRAME, minimize=["cost"], ax=given)
    assert ax is given
    assert points(ax, "on the front") == MEANS[:2].tolist()
    assert points(ax, "dominated") == MEANS[2:].tolist()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("gain (higher is better)", "cost (lower is better)")
    assert {text.get_text(): tuple(text.xy) for text in ax.texts} == dict(
        zip(ARMS, map(tuple, MEANS), strict=True)
    )


def test_the_front_of_a_study_has_its_intervals(finished):
    ax, result = po.plots.front(finished), finished.result()
    assert [[result.low[1, 0], result.means[1, 1]], [result.high[1, 0], result.means[1, 1]]] in segments(ax)
    assert legend(ax) == ["on the front (2)", "dominated (2)"]


def segments(ax):
    return [s.tolist() for c in ax.collections if hasattr(c, "get_segments") for s in c.get_segments()]


def test_the_axes_hold_intervals_that_are_far_wider_than_the_gap():
    study = po.Study(2, 2, noise=po.Gaussian(1.0))
    study.tell([0, 1], [[0.01, 0.02], [0.02, 0.01]])
    ax, result = po.plots.front(study), study.result()
    assert all(ax.viewLim.contains(*corner) for corner in [*result.low, *result.high])
    for (x, y), low, high in zip(result.means, result.low, result.high, strict=True):
        assert [[low[0], y], [high[0], y]] in segments(ax)
        assert [[x, low[1]], [x, high[1]]] in segments(ax)


def test_an_interval_with_no_end_runs_to_the_edge_and_is_marked():
    study = po.Study(2, 2, noise=po.Gaussian("unknown"))
    study.tell([0, 0, 1, 1], [[0, 4], [2, 6], [3, 1], [5, 3]])
    assert np.isinf(study.result().high).all()
    ax = po.plots.front(study)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    assert [[left, 5], [right, 5]] in segments(ax)
    marks = [point for c in ax.collections for point in c.get_offsets().tolist()]
    assert all(tip in marks for tip in ([left, 5], [right, 5], [1, bottom], [1, top]))


def test_the_front_is_a_staircase_round_what_is_dominated():
    ax = po.plots.front([[1, 1], [3, 2], [2, 3], [4, 5]], minimize=[1])
    (left, _), (_, top) = ax.get_xlim(), ax.get_ylim()
    corners = [[left, 1], [1, 1], [1, 2], [3, 2], [3, 5], [4, 5], [4, top]]
    assert list(dict.fromkeys(map(tuple, ax.lines[0].get_path().vertices))) == list(map(tuple, corners))


def test_only_an_objective_that_ranks_the_arms_has_a_direction():
    study = po.Study(2, ["gain", "other"], noise=po.Gaussian(), problem=po.problems.BestArm(minimize=True))
    ax = po.plots.front(study)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("gain (lower is better)", "other")


def test_the_picture_shows_the_tolerance_and_the_doubt():
    means = [[1, 1], [0.99, 0.99], [-3, -3]]
    result = po.identify(means.__getitem__, 3, 2, noise=po.Gaussian(0.1), problem=po.ParetoFront(epsilon=0.5))
    ax = po.plots.front(dataclasses.replace(result, notes=("A note.",)))
    assert legend(ax) == ["in the answer (1)", "only within ε, by the means (1)", "dominated (1)"]
    assert points(ax, "only within") == [pytest.approx(means[1])]
    tolerance, doubt = ax.get_legend().get_title().get_text().splitlines()
    assert "ε = 0.5" in tolerance
    assert doubt.startswith("Not certified")


COMPARED = pd.DataFrame(
    [
        ("auto", "proven", 0.1, 100.0, 90.0, 115.0, 0, 0, 40.0, 1.0),
        ("auto", "proven", 0.001, 200.0, 180.0, 220.0, 0, 0, 120.0, 1.0),
        ("_mine", "proven", 0.1, 150.0, 140.0, 160.0, 2, 0, 40.0, 1.0),
        ("_mine", "proven", 0.001, 400.0, 300.0, np.inf, 1, 4, 120.0, 1.0),
    ],
    columns=[
        "sampler",
        "stopping",
        "delta",
        "samples",
        "low",
        "high",
        "errors",
        "unfinished",
        "bound",
        "seconds",
    ],
)


def test_a_comparison_at_one_delta_has_a_bar_for_each_method():
    ax = po.plots.comparison(COMPARED[COMPARED.delta == 0.1].assign(stopping=["proven", "heuristic"]))
    assert [bar.get_width() for bar in ax.patches] == [100, 150]
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        "auto, proven",
        "_mine, heuristic (2 wrong)",
    ]
    assert segments(ax) == [[[90, 0], [115, 0]], [[140, 1], [160, 1]]]
    assert ax.lines[-1].get_xdata()[0] == 40


def test_a_comparison_at_several_deltas_has_a_line_for_each_method():
    ax = po.plots.comparison(COMPARED)
    assert legend(ax) == ["auto", "_mine (3 wrong, 4 unfinished)", "lower bound on the mean"]
    assert ax.containers[0][0].get_xydata().tolist() == [[0.001, 200], [0.1, 100]]
    assert ax.lines[-1].get_xydata().tolist() == [[0.001, 120], [0.1, 40]]
    assert [[0.1, 90], [0.1, 115]] in segments(ax)
    assert 400 < ax.get_ylim()[1] < 500


def test_a_comparison_refuses_other_tables():
    with pytest.raises(ValueError, match="no column bound"):
        po.plots.comparison(COMPARED.drop(columns="bound"))
    with pytest.raises(ValueError, match="two rows"):
        po.plots.comparison(pd.concat([COMPARED, COMPARED]))


def test_a_study_with_little_data_can_be_drawn():
    study = new_study(noise=po.Gaussian("unknown"))
    for _ in range(2):
        for draw in (po.plots.front, po.plots.allocation, po.plots.evidence):
            ax = draw(study)
            assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()
        study.tell(0, [1, 2])


def test_each_pair_of_objectives_has_a_panel():
    means = pd.DataFrame(np.eye(4), columns=list("abcd"))
    assert [ax.get_xlabel()[0] + ax.get_ylabel()[0] for ax in po.plots.front(means)] == [
        "ab",
        "ac",
        "ad",
        "bc",
        "bd",
        "cd",
    ]
    assert po.plots.front(means, objectives=["d", 0]).get_xlabel() == "d (higher is better)"
    assert po.plots.front(means[["b"]]).get_xlabel() == "b (higher is better)"
    host = plt.subplots()[1]
    assert list(po.plots.front(np.eye(3), ax=host)) == host.child_axes
    with pytest.raises(ValueError, match="one axes, or 3"):
        po.plots.front(np.eye(3), ax=plt.subplots(2)[1])
    with pytest.raises(ValueError, match="too many panels"):
        po.plots.front(np.eye(7))


def test_names_are_never_read_as_mathematics():
    ax = po.plots.front(pd.DataFrame(np.eye(2), [r"$\oops$", "_b"], ["$ per $x^", "y"]))
    ax.figure.draw_without_rendering()
    assert len(ax.texts) == 2


def test_arrows_go_from_the_means_to_the_alternative():
    means = [[1, 4], [3, 3], [4, 1], [2, 2.2]]
    ax = po.plots.best_response(means, po.best_response(means, [1] * 4))
    arrows = [[*text.xyann, *text.xy] for text in ax.texts if not text.get_text()]
    np.testing.assert_allclose(arrows, [[3, 3, 3, 2.6], [2, 2.2, 2, 2.6]])
    assert not ax.child_axes


def test_short_arrows_get_a_close_up():
    means = [[0, 100], [50, 50], [49, 49.9], [100, 0]]
    (inset,) = po.plots.best_response(means, po.best_response(means, [1] * 4)).child_axes
    assert inset.viewLim.contains(49, 49.9)
    assert inset.viewLim.height < 1


def test_a_response_with_no_alternative_has_no_arrow():
    ax = po.plots.best_response([[1, 2]], po.best_response([[1, 2]], [1]))
    assert [text.get_text() for text in ax.texts] == ["0"]


def test_the_allocation_stands_beside_the_optimal_one():
    ax = po.plots.allocation({"a": 10, "b": 30}, {"b": 0.5, "a": 0.5})
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    assert [bar.get_width() for bar in ax.patches] == [75, 25, 50, 50]
    with pytest.raises(ValueError, match="optimal must have 2 values"):
        po.plots.allocation([1, 2], [1, 2, 3])


def test_the_allocation_of_a_design_has_a_bar_for_each_action():
    def bars(*arguments):
        ax = po.plots.allocation(*arguments)
        return [label.get_text() for label in ax.get_yticklabels()], [bar.get_width() for bar in ax.patches]

    means = pd.DataFrame([[0, 0], [1, 2]], ["a", "b"], ["x", "y"])
    labels, widths = bars([[4, 0], [3, 1]], po.characteristic_time(means, design=po.Design.by_objective()))
    assert labels == ["a: x", "b: x", "b: y", "a: y"]
    assert widths == pytest.approx([50, 37.5, 12.5, 0, 40, 40, 10, 10], abs=0.1)
    labels, _ = bars(None, po.characteristic_time(means, design=po.Design([["a"], ["a", "b"]])))
    assert labels == ["action 1", "action 0"]


def test_the_evidence_ends_above_its_target(finished):
    target, *curves = po.plots.evidence(finished).lines
    assert target.get_ydata()[0] == pytest.approx(math.log(10))
    assert len(curves) == 4
    for curve in curves:
        assert curve.get_xdata()[-1] == finished.result().samples
        assert curve.get_ydata()[0] < target.get_ydata()[0] <= curve.get_ydata()[-1]


def test_stopping_times_stand_beside_the_lower_bound():
    settings = {"noise": po.Gaussian(), "delta": 0.1, "runs": 20, "workers": 1}
    ax = po.plots.stopping_times(po.simulate([[0], [1]], **settings), 8.0)
    assert sum(bar.get_height() for bar in ax.patches) == 20
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(8 * 0.8 * math.log(9))
    capped = po.plots.stopping_times(po.simulate([[0], [1]], max_samples=2, **settings))
    assert legend(capped) == ["unfinished (20)"]


def test_200_arms_stay_readable(crowded):
    ax = po.plots.front(crowded)
    assert len(ax.texts) >= 3
    assert_apart(ax.texts)
    ax = po.plots.allocation(crowded)
    assert ax.get_yticklabels()[-1].get_text() == "mean of the other 177"
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.5] * 24)
    assert_apart(ax.get_yticklabels())
    assert legend(po.plots.evidence(crowded))[-1] == "194 more arms"


@pytest.mark.parametrize("d", [2, 3])
def test_each_cell_is_labelled_with_the_assignment_that_it_induces(d):
    mu = np.random.default_rng(d).normal(size=(4, d))
    labels = [text for text in po.plots.cells(mu).texts if text.get_text().isdigit()]
    assert len(labels) == math.comb(4 + d - 1, d - 1)
    for label in labels:
        x = [*label.get_position(), 0][:d]
        assert label.get_text() == "".join(map(str, (mu - x).argmin(axis=1)))


def test_the_enumeration_graph_has_a_leaf_for_each_assignment():
    mu = np.random.default_rng(0).normal(size=(3, 4))
    leaves = [label.get_text() for label in po.plots.enumeration_graph(mu).get_xticklabels()]
    assert leaves == sorted("".join(map(str, phi)) for phi in po.admissible_assignments(mu))
    with pytest.raises(ValueError, match="2 or 3 objectives"):
        po.plots.cells(mu)
    with pytest.raises(ValueError, match="nodes"):
        po.plots.enumeration_graph(np.ones((200, 4)))


def test_arms_without_samples_are_neither_in_nor_out():
    study = new_study()
    assert po.plots.front(study).get_legend_handles_labels()[1] == ["not sampled yet (4)"]
    study.tell("good", [1, 2])
    assert po.plots.front(study).get_legend_handles_labels()[1][1:] == ["not sampled yet (3)"]


def test_a_guardrail_is_not_said_to_have_a_better_side():
    problem = po.problems.ConstrainedParetoFront([0, 1], 0.5, on=[0])
    result = po.identify(lambda k: [k, 0], 2, ["gain", "risk"], noise=po.Gaussian(0), problem=problem)
    ax = po.plots.front(result)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("gain (higher is better)", "risk")
