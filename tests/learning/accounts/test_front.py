"""The built-in front, which is never compiled, against its own declaration."""

import itertools

import numpy as np
import pytest
from scipy.optimize import nnls

import paretoopt as po
from paretoopt.learning.accounts.front.state import lead_key
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.tree import key_of
from paretoopt.learning.statistics import record_rows
from paretoopt.model.compile import compiled
from paretoopt_solvers.settle import settle as settle_exact
from paretoopt_solvers.union import AnyOf, Row, leaves
from support.learners import MEANS, Declared, drive, learner_of, sampler_of, tell_many

QUESTIONS = [
    {},
    {"minimize": [1]},
    {"cone": [[1, 0.5], [0.25, 1]]},
    {"cone": [[1, 0], [1, 1], [0, 1]], "minimize": [0]},
    {"epsilon": 1.5},
    {"epsilon": [1.0, 0.0], "minimize": True},
    {"epsilon": 1.0, "cone": [[1, 0.5], [0.25, 1]]},
]
each_question = pytest.mark.parametrize("question", QUESTIONS, ids=str)


def instance(rng):
    """Whole numbers, so that there are ties and twins. None, some or all of the entries are exact."""
    means = rng.integers(5, size=(4, 2)).astype(float)
    if rng.random() < 0.3:
        means[1] = means[0]
    return means, 1.0 * (rng.random((4, 2)) < rng.choice([0, 0.5, 1, 1]))


def comparisons(problem):
    """The row "b leads a in score c", with the tolerance or without, as coefficients and then the bound."""
    axes, margin = problem._axes(2), problem._margin(2)
    rows = {}
    for (a, b), c, tolerant in itertools.product(
        itertools.permutations(range(4), 2), range(len(axes)), (0, 1)
    ):
        coefficients = np.outer(np.eye(4)[b] - np.eye(4)[a], axes[c])
        rows[a, b, c, bool(tolerant)] = (*coefficients.ravel().tolist(), tolerant * margin[c].item())
    return rows


def dense(entries, coefficients, bound):
    return (*np.bincount(entries, coefficients, 8).tolist(), bound)


def descended(problem, means, sigma, keys_of):
    """A rule that has seen these means, and has refuted the accounts that `keys_of` gives for it."""
    learner = learner_of(means, problem=problem, noise=po.Gaussian(sigma))
    rule, book = learner.rule, learner.rule.wagers.book
    record_rows(learner.statistics, np.arange(80) % 4, np.tile(means, (20, 1)))
    book.refute(np.array(sorted(set(keys_of(rule))), np.int64))
    return learner, rule._question.descend(book.standing(), rule.design.estimates(learner.statistics))


def is_refuted(node, refuted):
    if isinstance(node, Row):
        return dense(*node[:3]) in refuted
    return (all if isinstance(node, AnyOf) else any)(is_refuted(child, refuted) for child in node.children)


def settles_alike(question, rng):
    """Refute some rows that the means violate, check that both forms agree, and say if they are done."""
    problem, declared, (means, sigma) = po.ParetoFront(**question), Declared(**question), instance(rng)
    rows, front, tolerant = comparisons(problem), problem.answer(means), "epsilon" in question
    false = {row for row in rows.values() if np.dot(row[:-1], means.ravel()) < row[-1]}
    # Only an arm of the front is ever tried as a dominator.
    tried = {row for (a, _, _, with_margin), row in rows.items() if a in front or (tolerant and with_margin)}
    refuted = {row for row in sorted(false & tried) if rng.random() < 0.85}

    def front_keys(rule):
        return (lead_key(rule._question.front, *name) for name, row in rows.items() if row in refuted)

    learner, _ = descended(problem, means, sigma, front_keys)
    answer, done = learner.answer, learner.done
    union = compiled(declared, (4, 2), answer)
    tree = settle_exact(union, means, learner.settings.noise.divergence).root
    if tolerant:  # By Lemma 8, an arm that is in needs no escape from one that is out.
        removals = tree.children[0].children if tree.children else []
        pairs = [(i, j) for i in answer for j in range(4) if j != i]
        kept = [node for node, (_, j) in zip(removals, pairs, strict=False) if j in answer]
        tree = AnyOf((*kept, *tree.children[1:]))
    else:
        keys = [key_of([row]) for row in leaves(union.root) if dense(*row[:3]) in refuted]
        other, _ = descended(declared, means, sigma, lambda rule: keys)
        assert (other.answer, other.done) == (answer, done)
    assert done == is_refuted(tree, refuted)
    assert not done or answer in problem.answers(means)
    return done


@each_question
def test_the_same_refuted_rows_settle_the_same(question):
    rng = np.random.default_rng(0)
    assert 5 < sum(settles_alike(question, rng) for _ in range(40)) < 38


@each_question
def test_each_account_is_bet_on_with_a_row_that_holds_its_set(question):
    rng, problem = np.random.default_rng(1), po.ParetoFront(**question)
    rows, scores = comparisons(problem), len(problem._axes(2))
    for _ in range(30):
        means = rng.standard_normal((4, 2))
        learner, (wanted, keys, _) = descended(problem, means, instance(rng)[1], lambda rule: ())
        rule = learner.rule
        sets = {lead_key(rule._question.front, *name): [row] for name, row in rows.items()}
        for a, b in itertools.permutations(range(4), 2):
            sets[lead_key(rule._question.front, a, b, scores, True)] = [
                rows[a, b, c, True] for c in range(scores)
            ]
        for n, key in enumerate(keys):
            terms = slice(wanted.starts[n], wanted.starts[n + 1])
            row = dense(wanted.entries[terms], wanted.coefficients[terms], wanted.bounds[n])
            assert sorted(dense(*own[:3]) for own in rule._question.rows_of(int(key))) == sorted(sets[key])
            assert nnls(np.transpose(sets[key]), row)[1] <= 1e-9 * np.abs(row).max()


@each_question
def test_a_status_never_changes_even_if_the_data_turn(question):
    means = 3 * np.array([*MEANS, MEANS[0]])
    learner, settled = learner_of(means, problem=po.ParetoFront(**question), seed=0), {}
    for sample in [sampler_of(means)] * 3 + [sampler_of(-3 * means)] * 6:
        arms = np.arange(12) % 6
        tell_many(learner, arms, [sample(arm) for arm in arms])
        drive(learner, sample, 12)
        status = dict(enumerate(learner.result().status))
        assert settled.items() <= status.items()
        settled = {arm: its for arm, its in status.items() if its != "open"}
    assert settled[4] == ("in" if question.get("minimize") else "out")


def test_a_large_front_is_backed_a_few_rows_at_a_time(monkeypatch):
    monkeypatch.setattr(POLICY, "most_escapes", 24)
    means = 4.0 * np.array([[arm, -arm] for arm in range(12)])
    learner = learner_of(means, seed=0)
    drive(learner, sampler_of(means), 12)
    terms = learner.rule._found.needs.terms
    assert len(terms.keys) == 24
    assert set(terms.arms.tolist()) == set(range(12))
    drive(learner, sampler_of(means), 5000)
    assert learner.done
    assert learner.answer == tuple(range(12))
    front, refuted = learner.rule._question.front, set(learner.rule.wagers.book.refuted_keys().tolist())
    for a, b in itertools.permutations(range(12), 2):
        assert refuted & {lead_key(front, a, b, c, True) for c in range(3)}


@pytest.mark.parametrize("unshown", range(1, 4))
def test_a_status_waits_for_the_rows_that_are_not_listed(monkeypatch, unshown):
    monkeypatch.setattr(POLICY, "most_escapes", 1)
    means = np.array([[arm, -arm] for arm in range(4)], float)

    def all_but_one(rule):
        pairs = [pair for pair in itertools.permutations(range(4), 2) if pair != (0, unshown)]
        return (lead_key(rule._question.front, a, b, int(a < b), True) for a, b in pairs)

    learner, wanted = descended(po.ParetoFront(), means, 1.0, all_but_one)
    assert learner.rule._question.front.settled.tolist() == [False, True, True, True]
    assert len(wanted.keys) == 1
