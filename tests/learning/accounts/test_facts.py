"""Facts are true of the true means, and leave no other answer."""

import re

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.problems import BestArm, Thresholding
from support import declared
from support.catalogue import each_problem
from support.command import run
from support.learners import Declared, drive, learner_of, sampler_of

MEANS = np.array([[3.0, -2.0], [-1.5, -1.0], [-3.0, 2.0], [-4.0, -3.0]])
TWINS = np.array([[1.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 2.0]])


def excess(fact, table):
    return sum(a * table[arm, c] for arm, c, a in fact.terms) - fact.bound


def holds(fact, table, problem):
    """Reads the sentence for what the fields do not say."""
    text = str(fact)
    if text.startswith("at least one"):
        return any(holds(option, table, problem) for option in fact.options)
    if text.startswith("unless"):
        excesses = [excess(option, table) for option in fact.options or [fact]]
        return max(excesses) > 0 or not any(excesses)
    arms = [int(arm) for arm in re.findall(r"arm (\d)", text)]
    if text.startswith("some other arm dominates"):
        return arms[0] not in problem.answer(table)
    if "dominate" in text:
        return (problem.answer(table[arms]) == (0,)) != ("does not" in text)
    if fact.terms:
        return excess(fact, table) >= 0 if re.search("is at (least|most)", text) else excess(fact, table) > 0
    assert text.endswith("lie outside one piece of the alternative")
    return True


def check(problem, means, noise, stopping, sample=None, to_domain=lambda table: table):
    learner = learner_of(means, problem=problem, noise=noise, stopping=stopping, delta=0.01, seed=0)
    sigma, rng = np.nan_to_num(learner.settings.noise.sigma, nan=0.5), np.random.default_rng(0)
    sample = sample or (lambda arm: means[arm] + sigma[arm] * rng.standard_normal(means.shape[1]))
    while not learner.done:
        assert learner.samples < 5000
        drive(learner, sample, 4 + learner.samples // 2)
        result = learner.result()
        assert [fact for fact in result.facts if not holds(fact, means, problem)] == []
    assert result.facts
    if any("one piece" in str(fact) for fact in result.facts):
        assert stopping == "general" or learner.rule._all_data.decision.done
        return
    moves = rng.integers(-6, 7, (300, *means.shape)) * (rng.random((300, *means.shape)) < 0.3)
    tables = [to_domain(means + move * (sigma != 0) * 0.99) for move in moves]
    for table in tables:
        if all(holds(fact, table, problem) for fact in result.facts):
            assert result.answer in problem.answers(table)


FRONTS = [
    (po.ParetoFront, "accounts"),
    (po.ParetoFront, "general"),
    (Declared, "accounts"),
]
each_front = pytest.mark.parametrize(("kind", "stopping"), FRONTS)
each_rule = pytest.mark.parametrize("stopping", ["accounts", "general"])


@each_front
@pytest.mark.parametrize(
    "question", [{}, {"epsilon": 1.0, "minimize": [1]}, {"cone": [[1, 0.2], [0.2, 1]]}], ids=str
)
@pytest.mark.parametrize("sigma", [0.5, [0.5, 0.0]], ids=str)
def test_the_facts_of_a_front(kind, stopping, question, sigma):
    check(kind(**question), MEANS, po.Gaussian(sigma), stopping)


@each_front
@pytest.mark.parametrize("means", [TWINS, TWINS[:2, :1], TWINS[1:3]], ids=["four", "twins", "tie"])
def test_the_facts_of_exact_ties_and_twins(kind, stopping, means):
    check(kind(), means, po.Gaussian(0), stopping)


@each_rule
def test_a_tie_in_a_direction_of_no_variance_is_no_lead(stopping):
    means, rng = np.array([[2.0, 2.0], [0.0, 0.0]]), np.random.default_rng(0)
    noise, problem = po.Gaussian(cov=np.ones((2, 2))), Declared(cone=[[1, -1], [0, 1]])
    check(problem, means, noise, stopping, lambda arm: means[arm] + rng.standard_normal())


@each_rule
@each_problem
def test_the_facts_of_the_catalogue(problem, stopping):
    check(problem, MEANS, po.Gaussian(0.5), stopping)


class OnALine(BestArm):
    def domain(self, lam):
        return [lam[0] + lam[2] == 2 * lam[1]]


@each_rule
def test_the_facts_within_a_domain(stopping):
    def onto_the_line(table):
        return np.array([table[0], (table[0] + table[2]) / 2, table[2]])

    check(OnALine(), np.array([[1.0], [0.0], [-1.0]]), po.Gaussian(1), stopping, to_domain=onto_the_line)


@each_rule
def test_a_curved_piece_and_an_equality_are_stated_as_violated(stopping):
    problem = declared.Declared(lambda lam: po.any_of([cp.norm(lam[0]) <= 1, lam[1, 0] == 2]))
    learner = learner_of(MEANS[:2], problem=problem, stopping=stopping, seed=0)
    drive(learner, sampler_of(MEANS), 500)
    curved, unequal = learner.result().facts
    assert (curved.arms, curved.terms) == ((0,), ())
    assert str(curved).startswith("the means of arm 0 violate")
    assert holds(unequal, MEANS, problem)
    assert not holds(unequal, np.full((2, 2), 2.0), problem)


def test_a_sentence_has_the_names_and_every_digit_of_its_bound():
    study = po.Study(["old", "new"], ["yield"], noise=po.Gaussian(0.01), problem=Thresholding(1e9 + 0.5))
    study.tell(["old", "new"] * 5, [[1e9 + 0.25], [1e9 + 0.75]] * 5)
    assert sorted(map(str, study.result().facts)) == [
        "the mean yield of new is above 1000000000.5",
        "the mean yield of old is below 1000000000.5",
    ]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample, names = sampler_of(MEANS), ["fast", "weak", "safe", "poor"]
    rows = [",".join([names[n % 4], *map(str, sample(n % 4))]) for n in range(200)]
    (tmp_path / "t.csv").write_text("\n".join(["arm,speed,safety", *rows]))
    new = ("--arms", ",".join(names), "--objectives", "speed,safety", "--sigma", 0.5)
    assert run("study", "new", "s.db", *new).code == 0
    assert run("study", "tell", "s.db", "t.csv").code == 0


@pytest.mark.parametrize(
    ("command", "arm"),
    [
        (("analyze", "t.csv"), "poor"),
        (("study", "status", "s.db"), "poor"),
        (("demo", "--sigma", 0.02), po.datasets.covboost().arms[0]),
    ],
    ids=["analyze", "study", "demo"],
)
def test_explain_prints_the_facts_about_one_arm(command, arm, table):
    data, everything = (run(*command, "--explain", name, "--json").json for name in (arm, "*"))
    position = data["arms"].index(arm)
    assert data["facts"] == [fact for fact in everything["facts"] if position in fact["arms"]]
    assert 0 < len(data["facts"]) < len(everything["facts"])
    text = " ".join(run(*command, "--explain", arm).out.split())
    assert f"Certified about {arm}:" in text
    assert all(arm in fact["text"] and fact["text"] in text for fact in data["facts"])
    assert "facts" not in run(*command, "--json").json
    refused = run(*command, "--explain", "nobody")
    assert refused.code != 0
    assert "--explain names 'nobody'" in refused.err
