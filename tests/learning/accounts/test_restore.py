"""The evidence is the same, however often the learner is put away."""

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.learner import Learner
from paretoopt.problems import BestArm
from support import declared
from support.learners import Declared, learner_of, sampler_of, tell_batch

MEANS = np.array([[0.8, 0.2], [0.5, 0.5], [0.2, 0.8], [0.3, 0.1]])


class OnALine(BestArm):
    def domain(self, lam):
        return [lam[0] + lam[2] == 2 * lam[1], lam[3] <= 0.4]


CASES = {
    "front": {},
    "unknown": {"problem": po.ParetoFront(epsilon=0.05), "noise": po.Gaussian("unknown")},
    "bounded": {"noise": po.Bounded(0, 1, clip=True), "problem": po.ParetoFront(cone=[[1, 0.1], [0.1, 1]])},
    "several answers": {"problem": Declared(epsilon=0.3)},
    "domain": {"problem": OnALine()},
    "curved": {"problem": declared.Declared(lambda lam: cp.norm(lam[0] - lam[1]) <= 0.2)},
}
SIZES = [1, 1, 3, 1, 20, 1, 1, 2, 1, 90, 1, 1, 1, 2, 1, 1, 1, 40, 1, 1, 1, 1, 3, 1]


def tells():
    """Single tells and batches, which ignore the asks and mostly end within a block."""
    rng, sample = np.random.default_rng(0), sampler_of(MEANS)
    for size in SIZES:
        arms = rng.integers(4, size=size).tolist()
        yield (arms[0], sample(arms[0])) if size == 1 else (arms, [sample(arm) for arm in arms])


def accounts(learner):
    """Those that differ from one that was never used."""
    return sorted(one for one in zip(*learner.rule.wagers.book.accounts(), strict=True) if any(one[1:]))


def summary(result):
    return result.answer, result.done, result.status, repr(result.open), repr(result.facts), result.remaining


@pytest.mark.parametrize("case", CASES)
def test_a_learner_that_is_restored_after_every_tell_goes_on_alike(case):
    settings = CASES[case] | {"seed": 0, "delta": 1e-4}
    steady, moved = learner_of(MEANS, **settings), learner_of(MEANS, **settings)
    for arms, values in tells():
        for learner in (steady, moved):
            (tell_batch if isinstance(arms, list) else Learner.tell)(learner, arms, values)
        saved, moved = moved.save(), learner_of(MEANS, **settings)
        moved.restore(saved)
        assert accounts(moved) == accounts(steady)
        assert moved.ask() == steady.ask()
    assert summary(moved.result()) == summary(steady.result())
    assert accounts(steady)


@pytest.mark.parametrize("case", ["front", "unknown", "several answers", "curved"])
def test_a_stored_study_opens_with_the_same_evidence(case, tmp_path):
    settings = {"noise": po.Gaussian(0.5), "delta": 1e-4} | CASES[case]
    study = po.Study(4, 2, storage=tmp_path / "s.db", **settings)
    for arms, values in tells():
        study.ask()
        study.tell(arms, values)
    loaded = po.Study.load(tmp_path / "s.db", problem=settings.get("problem"))
    assert summary(loaded.result()) == summary(study.result())
    assert loaded.result().history.log_evidence.tolist() == study.result().history.log_evidence.tolist()
