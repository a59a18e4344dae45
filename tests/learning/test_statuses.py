"""The statuses of the catalogue's questions, against the list of all right answers."""

from itertools import combinations

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.accounts.shown import statuses_in
from paretoopt.learning.accounts.tree import tree_of
from paretoopt.learning.settings import Settings
from paretoopt.model.compile import compiled
from paretoopt.problems import (
    BeatsControl,
    BestArm,
    ConstrainedParetoFront,
    FeasibleBestArm,
    ParetoSubset,
    Thresholding,
    TopM,
)
from paretoopt_solvers.union import Row
from support.catalogue import CATALOGUE, assert_statuses_hold
from support.finished import analyzed, table_of

PROBLEMS = [*CATALOGUE, ConstrainedParetoFront([0, 1], 0.5, on=[0])]
each_problem = pytest.mark.parametrize("problem", PROBLEMS, ids=repr)


def tables(count, arms=4):
    """Many of their means tie with each other, with a limit, or at a tolerance."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        yield rng, rng.integers(-2, 3, (arms, 2)) / 2


def every_answer(problem, arms):
    if isinstance(problem, BestArm | FeasibleBestArm):
        return [*range(arms), *[None] * isinstance(problem, FeasibleBestArm)]
    sizes = [problem.m] if isinstance(problem, TopM) else range(getattr(problem, "k", arms) + 1)
    first = int(isinstance(problem, BeatsControl))
    return [answer for size in sizes for answer in combinations(range(first, arms), size)]


def false_sets(problem, answers, means):
    """Those that have an account under any of these answers, and do not hold the means."""
    trees = [tree_of(compiled(problem, means.shape, answer)) for answer in answers]
    sets = {tuple(Row(*row[:3]) for row in rows): None for tree in trees for rows in tree.members.values()}
    return [
        rows
        for rows in sets
        if any(means.flat[list(row.entries)] @ row.coefficients < row.bound for row in rows)
    ]


@each_problem
def test_every_status_is_true_whenever_the_facts_are(problem):
    seen, everyone = set(), Settings.of(4, 2, noise=po.Gaussian(), problem=problem)
    answers = every_answer(problem, 4)
    for rng, means in tables(40):
        false = false_sets(everyone.problem, answers, means)
        for settings in (everyone, everyone.without(3)):
            refuted = [rows for rows in false if rng.random() < 0.6]
            exact = np.where(rng.random(means.shape) < rng.random(), means, np.nan)
            guess = settings.question.answer(means + rng.normal(0, 0.5, means.shape))
            status = statuses_in(refuted, exact, guess, settings)
            assert_statuses_hold(status, guess, settings.question, means)
            assert (status[3] == "retired") == bool(settings.retired)
            seen |= set(status)
    assert seen == {"in", "out", "open", "retired"}


@each_problem
def test_all_the_facts_or_exact_means_leave_no_arm_open(problem):
    settings = Settings.of(4, 2, noise=po.Gaussian(), problem=problem)
    for rng, tied in tables(8):
        means = tied + rng.normal(0, 0.01, tied.shape)
        for table, exact in ((means, np.full(means.shape, np.nan)), (tied, tied)):
            answer = problem.answer(table)
            refuted = [] if table is tied else false_sets(settings.problem, [answer], table)
            status = statuses_in(refuted, exact, answer, settings)
            if isinstance(problem, ParetoSubset):  # Its other front arms are out only once it is done.
                assert [arm for arm in range(4) if status[arm] == "in"] == list(answer)
            else:
                assert "open" not in status


@each_problem
def test_analyze_shows_true_statuses_also_on_exact_ties(problem):
    for rng, means in tables(6):
        sigma = rng.choice([0, 0, 0.05, 0.3], means.shape)
        table = table_of(rng.normal(means, sigma)[:, None])
        result = analyzed(table, noise=po.Gaussian(sigma), problem=problem, delta=1e-6)
        assert_statuses_hold(result.status, result.answer, problem, means, result.done)


MEANS = np.array([[0.5, 0.1], [0.95, 0.15], [0.85, 0.9], [0.8, 0.2], [0.05, 0.1]])
LEARNT = [
    BestArm(),
    BestArm(0.03),
    TopM(2),
    TopM(2, epsilon=0.03),
    Thresholding([0.74, -1]),
    BeatsControl(0, [0.24, -2]),
    FeasibleBestArm([0, 1], 0.5),
    ConstrainedParetoFront([0, 1], 0.5),
    ParetoSubset(2),
]


@pytest.mark.parametrize(
    ("problem", "items"),
    [*((problem, None) for problem in LEARNT), *zip(LEARNT[:6], [300, "endless"] * 3, strict=True)],
    ids=repr,
)
def test_a_study_gives_statuses_before_it_is_done(problem, items):
    table = MEANS[:, None] + np.random.default_rng(0).uniform(-0.05, 0.05, (5, 300, 2))
    means, early = table.mean(axis=1), set()
    # The default sampler aims to settle all rows together, and in a small pool it often does.
    sampler = "uniform" if items == 300 else "auto"
    study = po.Study(5, 2, noise=po.Bounded(0, 1), problem=problem, items=items, sampler=sampler, seed=0)
    while not study.done:
        asks = study.ask(10 + study.result().samples // 3)
        arms, shared = zip(*asks, strict=True) if items else (asks, None)
        columns = np.array(shared) if items else study.result().samples + np.arange(len(arms))
        study.tell(arms, table[list(arms), columns % 300], item=shared)
        result = study.result()
        assert_statuses_hold(result.status, result.answer, problem, means, result.done)
        early |= set() if result.done else set(result.status[isinstance(problem, BeatsControl) :])
    assert early > {"open"}


def test_statuses_and_their_facts_follow_the_arms_and_survive_a_reload(tmp_path):
    means, path = [3.0, 0.0, -3.0, 3.01], tmp_path / "study.db"
    study = po.Study(3, 1, noise=po.Gaussian(0.3), problem=BestArm(), storage=path, seed=0)

    def run(samples):
        while not study.done and study.result().samples < samples:
            arm = study.ask()
            study.tell(arm, [means[arm]])
        loaded = po.Study.load(path).result()
        assert (loaded.status, repr(loaded.facts)) == (study.result().status, repr(study.result().facts))
        return loaded

    assert run(100).status == ("in", "out", "out")
    study.add()
    result = run(100)
    assert (result.answer, result.status) == (3, ("open", "out", "out", "open"))
    assert "the mean objective 0 of arm 0 is above that of arm 2" in map(str, result.facts)
    study.retire(0)
    assert run(200).status == ("retired", "out", "out", "in")


@pytest.mark.parametrize(("stopping", "status"), [("general", ("out", "in")), ("heuristic", None)])
def test_a_threshold_rule_gives_statuses_only_if_it_is_proved(stopping, status):
    result = po.identify(float, 2, 1, noise=po.Gaussian(0.1), problem=BestArm(), stopping=stopping)
    assert (result.done, result.status) == (True, status)


def test_a_tolerance_settles_a_tie_for_the_last_place():
    means, options = [1.0, 0.5, 0.5, 0.0], {"noise": po.Gaussian(0.05), "problem": TopM(2, epsilon=0.2)}
    learnt = po.identify(means.__getitem__, 4, 1, **options)
    for result in (learnt, analyzed(table_of(np.repeat(means, 9).reshape(4, 9)), **options)):
        assert (result.proven, result.epsilon.tolist()) == (True, [0.2])
        assert result.answer in {(0, 1), (0, 2)}
    assert "epsilon=0.2" in repr(po.Study(4, 1, **options).result())


def test_a_subclass_stores_no_tolerance_that_it_was_not_given():
    """Else a study of it from before there was one would no longer open."""
    assert vars(TopM(2)).keys() == {"m", "minimize"}
