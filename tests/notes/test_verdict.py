"""A verdict says what was certified, and a model that the data refute certifies nothing."""

import dataclasses

import numpy as np
import pytest

import paretoopt as po

MEANS = np.array([[1, 1], [0.992, 1.008], [0, 2], [2, 3]])
"""With the second objective minimised, B is worse than A by 0.008 in both, and C is far behind."""


def tolerant(epsilon=0.025, **settings):
    rng, problem = np.random.default_rng(0), po.ParetoFront(["cost"], epsilon=epsilon)
    settings = {"noise": po.Gaussian(0.01), "problem": problem, **settings}
    return po.identify(lambda k: rng.normal(MEANS[k], 1e-4), list("ABCD"), ["gain", "cost"], **settings)


def printed(result):
    return f"{result}\n", po.reports.as_data(result)


@pytest.mark.parametrize("noise", [po.Gaussian("unknown"), po.Gaussian(0.3)])
def test_identify_notes_an_arm_whose_rare_outcome_has_not_occurred(noise):
    rng = np.random.default_rng(0)
    result = po.identify(
        lambda k: rng.normal(3, 0.3) if k else 0.0, ["rare", "steady"], ["revenue"], noise=noise
    )
    (note,) = result.notes
    assert "'revenue' of arm 'rare' is constant so far" in note
    assert "noise=Bounded(LOW, HIGH, clip=True) (--noise clipped:LOW:HIGH)" in note
    assert (result.done, result.proven) == (True, False)
    assert "notes=" in repr(result)
    text, data = printed(result)
    assert "but not certified, as the data refute" in text
    assert "Certified" not in text
    assert note in text
    assert data["notes"] == [note]


@pytest.mark.parametrize("batch", [1, 10])
def test_a_study_notes_it_too_however_early_it_ends(batch):
    rng = np.random.default_rng(0)
    study = po.Study(["rare", "steady"], ["revenue"], noise=po.Gaussian("unknown"), seed=0)
    while not study.done:
        arms = study.ask(batch)
        study.tell(arms, [[rng.normal(3, 0.3) if k else 0.0] for k in arms])
    (note,) = study.result().notes
    assert not study.result().proven
    assert "'revenue' of arm 'rare' is constant so far" in note


def test_identify_keeps_a_copy_of_each_sample():
    rng, buffer = np.random.default_rng(0), np.empty(2)
    result = po.identify(lambda k: np.add(rng.normal(size=2), k, out=buffer), 2, 2, noise=po.Gaussian())
    text, data = printed(result)
    assert (result.notes, result.epsilon, result.within_tolerance) == ((), None, ())
    assert (data["notes"], data["epsilon"], data["within_tolerance"]) == ([], None, [])
    assert not any(word in text + repr(result) for word in ("refute", "tolerance"))


def test_an_unfinished_verdict_has_its_notes_too():
    text, _ = printed(dataclasses.replace(tolerant(max_samples=4), notes=("A note.",)))
    assert text.endswith("The data do not fit the noise model:\n  A note.\n")


def test_an_arm_that_is_only_within_the_tolerance_is_told_apart():
    result = tolerant()
    assert (result.answer, result.within_tolerance) == ((0, 1, 3), (1,))
    assert "epsilon=0.025, within_tolerance=('B',)" in repr(result)
    text, data = printed(result)
    assert ", with a tolerance of 0.025: A, B, D\n" in text
    assert "going by the means (this is not certified): B\n" in text
    assert "in, within tolerance" in text
    assert (data["epsilon"], data["within_tolerance"]) == ([0.025, 0.025], [1])


def test_an_open_claim_speaks_of_the_tolerance():
    result = tolerant({"cost": 0.03, "gain": 0.02}, max_samples=4)
    text, _ = printed(result)
    assert "with a tolerance of 0.02 in gain, 0.03 in cost" in text
    assert "B is in: A does not beat it by the tolerance" in text
    assert "on the front" not in text


@pytest.mark.parametrize("samples", [0, 1])
def test_arms_without_samples_are_not_within_the_tolerance(samples):
    assert tolerant(max_samples=samples).within_tolerance == ()


def test_a_best_arm_may_be_only_within_the_tolerance():
    question = {"problem": po.problems.BestArm(1.5), "status": None, "answer_names": None}
    result = dataclasses.replace(tolerant(), answer=0, **question)
    assert result.within_tolerance == (0,)
    assert dataclasses.replace(result, answer=3).within_tolerance == ()
    assert "no arm beats it by more than the tolerance" in printed(result)[0]


def test_few_clean_runs_get_a_note():
    rng = np.random.default_rng(0)
    results = [po.identify(lambda k: rng.normal(k), 2, 1, noise=po.Gaussian()) for _ in range(120)]
    assert np.mean([bool(result.notes) for result in results]) <= 0.013
