"""Lemma 4, against linear programs and against every path."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import paretoopt as po
from paretoopt.learning.accounts.implications import ZERO, edge_of, implications
from paretoopt.problems import BestArm, Thresholding
from paretoopt_solvers.union import Row
from support.learners import drive, learner_of

NODES = [ZERO, 0, 1, 2, 3]


def instance(seed):
    """Edges with whole margins, so that there are ties and cycles. The facts among them are true."""
    rng = np.random.default_rng(seed)
    means = np.append(rng.integers(-2, 3, 4), 0)
    every = [(v, u, float(m)) for v, u in itertools.permutations(NODES, 2) for m in range(-2, 3)]
    edges = {key: every[n] for key, n in enumerate(rng.permutation(len(every))[:22], 1)}
    facts = [key for key, (v, u, m) in edges.items() if means[u] - means[v] < m and rng.random() < 0.7]
    return edges, facts, [key for key in edges if key not in facts]


def shortest(edges, tail, head):
    """Over all paths of two or more edges that pass no node twice."""
    least = np.inf
    for size in (1, 2, 3):
        for inner in itertools.permutations(set(NODES) - {tail, head}, size):
            steps = itertools.pairwise([tail, *inner, head])
            least = min(least, sum(min([e[2] for e in edges if e[:2] == s], default=np.inf) for s in steps))
    return least


def is_feasible(facts, row):
    """Whether some means satisfy the row, and fail every fact's row by a little."""
    unit, (v, u, m) = np.eye(5, 4), row
    matrix = [unit[head] - unit[tail] for tail, head, _ in facts] + [unit[v] - unit[u]]
    bounds = [length - 1e-3 for _, _, length in facts] + [-m]
    return linprog(np.zeros(4), matrix, bounds, bounds=(None, None)).status == 0


def test_a_row_is_implied_if_a_path_of_facts_leads_along_it_and_never_if_it_could_hold():
    count = 0
    for seed in range(25):
        edges, facts, wanted = instance(seed)
        known = [edges[key] for key in facts]
        implied, _ = implications(edges, np.array(facts), np.array(wanted))
        for key, found in zip(wanted, implied, strict=True):
            tail, head, margin = edges[key]
            assert found or shortest(known, tail, head) > margin
            assert not (found and is_feasible(known, edges[key]))
        count += implied.sum()
    assert count > 10


def test_a_covered_row_falls_with_another_that_is_wanted_and_some_row_is_always_left():
    count = 0
    for seed in range(25):
        edges, facts, wanted = instance(seed)
        known = [edges[key] for key in facts]
        implied, covered = implications(edges, np.array(facts), np.array(wanted))
        assert not covered.all()
        for key in np.array(wanted)[covered & ~implied]:
            assert any(not is_feasible([*known, edges[other]], edges[key]) for other in set(wanted) - {key})
            count += 1
    assert count > 10


@pytest.mark.parametrize(("margin", "expected"), [(0.75, True), (1.0, True), (0.5, False)])
def test_margins_add(margin, expected):
    edges = {1: (0, 1, 1.0), 2: (1, 2, -0.25), 3: (0, 2, margin)}
    assert implications(edges, np.array([1, 2]), np.array([3, 9]))[0].tolist() == [expected, False]


def test_false_facts_in_a_cycle_do_not_hang_it():
    edges = {1: (0, 1, -1.0), 2: (1, 0, -1.0), 3: (1, 2, 0.0), 4: (2, 0, 0.0)}
    implied, covered = implications(edges, np.array([1, 2]), np.array([3, 4]))
    assert not implied.any()
    assert not covered.all()


@pytest.mark.parametrize(
    ("rows", "edge"),
    [
        ([Row((3, 5), (2.0, -2.0), 1.0)], (5, 3, 0.5)),
        ([Row((3, 5), (-4.0, 4.0), -1.0)], (3, 5, -0.25)),
        ([Row((3,), (2.0,), 1.0)], (ZERO, 3, 0.5)),
        ([Row((3,), (-2.0,), 1.0)], (3, ZERO, 0.5)),
        ([Row((3, 5), (1.0, -2.0), 0.0)], None),
        ([Row((3, 5), (1.0, 1.0), 0.0)], None),
        ([Row((3, 4, 5), (1.0, -1.0, 1.0), 0.0)], None),
        ([Row((3,), (1.0,), 0.0), Row((4,), (1.0,), 0.0)], None),
        ([], None),
    ],
)
def test_only_one_row_that_is_a_difference_is_an_edge(rows, edge):
    assert edge_of(tuple(rows)) == edge


@pytest.mark.parametrize("retired", [False, True])
def test_an_arm_that_has_lost_is_not_bought_again_for_a_newcomer(retired):
    """Arm 1 lost to arm 0. If that one retires it covers nothing, and arm 1 meets the newcomer."""
    means = np.array([[1.0], [0.0], [1.5]])
    learner = learner_of(means[:2], problem=BestArm(), noise=po.Gaussian(1), seed=0)
    drive(learner, lambda arm: means[arm])
    learner.change(learner.settings.with_arm(None, None))
    if retired:
        learner.change(learner.settings.without(0))
    arms = np.bincount(drive(learner, lambda arm: means[arm], 5000), minlength=3)
    assert (learner.done, learner.answer) == (True, 2)
    assert arms[0] == 0 < arms[1] if retired else arms[1] < learner.counts[1] / 3


class Above(po.Problem):
    """Whether arm 0 is strictly above arm 1."""

    def answer(self, means):
        return bool(means[0, 0] > means[1, 0])

    def alternatives(self, lam, answer):
        return lam[0, 0] <= lam[1, 0] if answer else lam[0, 0] >= lam[1, 0]


@pytest.mark.parametrize("problem", [Above(), BestArm()], ids=["above", "best"])
@pytest.mark.parametrize(
    "scores", [[0.0, 0.0, 0.0], [0.1, 0.2, 0.0], [0.1, 0.1, 0.8], [0.2, 0.4, 0.4]], ids=str
)
def test_a_tie_is_never_a_strict_fact(problem, scores):
    """Two complete arms have the same mean, up to rounding, while a third keeps the study open."""
    study = po.Study(3, 1, noise=po.Bounded(0, 1), problem=problem, items=3, seed=0)
    study.tell([0, 0, 0, 1, 1, 1], np.c_[[*scores, round(sum(scores), 9), 0, 0]], item=[0, 1, 2] * 2)
    study.tell(2, [0.0], item=0)
    result = study.result()
    assert result.means[0] == result.means[1]
    assert not [fact for fact in result.facts if set(fact.arms) == {0, 1} and "at least" not in str(fact)]
    assert not result.done


@pytest.mark.parametrize("problem", [po.ParetoFront(), BestArm(), Thresholding(0.0)], ids=repr)
def test_a_sum_that_cancels_to_a_rounding_error_rules_nothing_out(problem):
    """With a last result of 1, arm 1 would have the mean 0."""
    for scores in itertools.permutations([-0.1, -0.2, -0.3, -0.4]):
        study = po.Study(2, 1, noise=po.Bounded(-1, 1), problem=problem, items=5, seed=0)
        study.tell([0] * 5, np.full((5, 1), 1.0 * isinstance(problem, Thresholding)), item=range(5))
        study.tell([1] * 4, np.c_[list(scores)], item=range(4))
        assert not study.done
        assert study.result().high[1, 0] >= 0
