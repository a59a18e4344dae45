"""Ask, tell, and the state in between."""

import io

import numpy as np
import pytest

import paretoopt as po
from support.learners import FRONT, MEANS, Declared, drive, learner_of, sampler_of, tell_batch, tell_many


class Random:
    def allocate(self, state):
        return int(state.rng.integers(len(state.counts)))


SETTINGS = [
    {},
    {"sampler": "game"},
    {"sampler": "track-and-stop", "noise": po.Gaussian("unknown")},
    {"sampler": "ape", "problem": po.ParetoFront(epsilon=0.1)},
    {"sampler": Random(), "seed": 5},
    {"stopping": "heuristic", "delta": 1e-6},
    {"problem": Declared()},
    {"problem": po.problems.ParetoSubset(2)},
    {"sampler": [3, 3, 3, 2, 1]},
    {"stopping": "general", "problem": po.problems.ParetoSubset(2)},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: "-".join(settings))
def test_a_restored_learner_goes_on_as_an_unbroken_one(settings):
    unbroken = drive(learner_of(**settings), sampler_of(MEANS), 300)
    learner, sample, arms = learner_of(**settings), sampler_of(MEANS), []
    for rounds in (0, 3, 20, 77, 200):
        arms += drive(learner, sample, rounds)
        learner.result()
        file = io.BytesIO()
        np.savez(file, **learner.save())
        learner = learner_of(**settings | {"rule": {"name": learner.rule.name}})
        learner.restore(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))
    assert arms == unbroken


@pytest.mark.parametrize("problem", [None, Declared()], ids=["front", "declared"])
def test_under_a_threshold_rule_the_tells_alone_fix_the_outcome(problem):
    """The accounts bet on the blocks that they plan, so there the asks count too."""
    first, sample, rows = learner_of(problem=problem, stopping="heuristic"), sampler_of(MEANS), []
    arms = drive(first, lambda arm: rows.append(sample(arm)) or rows[-1])
    second = learner_of(problem=problem, stopping="heuristic", sampler="uniform")
    tell_many(second, [*arms, 0, 1], [*rows, [9, 9], [-9, -9]])
    assert second.samples == first.samples + 2
    for field in ("answer", "samples", "counts", "means", "log_evidence", "low", "status"):
        np.testing.assert_array_equal(getattr(second.result(), field), getattr(first.result(), field))
    np.testing.assert_array_equal(second.result().history.log_evidence, first.result().history.log_evidence)


def test_a_finished_result_never_changes():
    learner = learner_of()
    drive(learner, sampler_of(MEANS))
    samples = learner.samples
    tell_many(learner, [4] * 1000, np.full((1000, 2), 9.0))
    restored = learner_of()
    restored.restore(learner.save())
    for result in (learner.result(), restored.result()):
        assert (result.answer, result.samples, result.open, result.remaining) == (FRONT, samples, (), 0)
    assert learner.statistics.means[4, 0] > 8
    with pytest.raises(RuntimeError, match="done"):
        learner.ask()


def test_a_table_is_weighed_whatever_its_order():
    rng = np.random.default_rng(0)
    arms = np.repeat(range(5), 60)
    values, evidence = MEANS[arms] + 0.5 * rng.standard_normal((300, 2)), []
    for order in (np.arange(300), rng.permutation(300)):
        learner = learner_of(noise=po.Gaussian("unknown"), seed=0)
        tell_batch(learner, arms[order], values[order])
        evidence.append(learner.result().log_evidence)
    np.testing.assert_allclose(*evidence, rtol=1e-9)


@pytest.mark.parametrize("sampler", ["auto", "game", "track-and-stop", "top-two", "ape", "uniform"])
def test_pending_asks_are_spread(sampler):
    learner = learner_of(sampler=sampler, delta=1e-9)
    assert sorted(learner.ask() for _ in range(5)) == list(range(5))
    assert len({learner.ask() for _ in range(20)}) > 1
    learner.cancel(learner.pending_asks)
    drive(learner, sampler_of(MEANS), 200)
    batch = np.bincount([learner.ask() for _ in range(200)], minlength=5)
    np.testing.assert_array_equal(batch, learner.pending)
    assert batch.max() < 150


def test_only_a_pending_ask_can_be_cancelled():
    study = po.Study(5, 2, noise=po.Gaussian(1))
    arm = study.ask()
    study.cancel(arm)
    with pytest.raises(ValueError, match="no pending ask"):
        study.cancel(arm)
    assert arm in study.ask(5)


@pytest.mark.parametrize(
    ("arm", "values", "message"),
    [
        (0, [1.0, 2.0], "the sample of arm 0 must have 3 values"),
        (0, np.array([1.0, np.nan, 0.0]), "the sample of arm 0 must be finite"),
        (0, [1e308, 1e308, 0.0], "too large"),
        (0, [1.0, 2.0, 0.5], "objective 2 must be 0 or 1"),
        (0, [1.5, 2.0, 0.0], "objective 0 of arm 0 has sigma 0, but it was 1.0 and is now 1.5"),
        (2, [1.0, 2.0, 0.0], "positions run from 0 to 1"),
        (-1, [1.0, 2.0, 0.0], "positions run from 0 to 1"),
    ],
)
def test_a_refused_observation_changes_nothing(arm, values, message):
    learner = learner_of(np.zeros((2, 3)), noise=[po.Gaussian(0), po.Gaussian(1), po.Bernoulli()])
    learner.tell(0, [1, 0, 0])
    before = learner.save()
    with pytest.raises(ValueError, match=message):
        learner.tell(arm, values)
    if len(values) == 3:
        with pytest.raises(ValueError, match=message):
            tell_many(learner, [1, arm], [[0, 0, 0], values])
    np.testing.assert_equal(learner.save(), before)


def test_a_batch_must_agree_with_itself_on_exact_values():
    with pytest.raises(ValueError, match="sigma 0"):
        tell_many(learner_of(noise=po.Gaussian([1, 0])), [1, 1], [[0, 2], [0, 3]])


def test_a_rule_from_another_release_is_refused():
    with pytest.raises(ValueError, match="no rule 'accounts/99'"):
        learner_of(rule={"name": "accounts/99"})


@pytest.mark.parametrize("problem", [None, Declared()], ids=["front", "declared"])
@pytest.mark.parametrize("noise", [po.Gaussian(1), po.Gaussian("unknown"), po.Bounded(2, 3)], ids=repr)
def test_a_learner_with_unsampled_arms_reports_so(noise, problem):
    learner = learner_of(noise=noise, problem=problem)
    assert np.isnan(learner.result().means).all()
    learner.tell(3, [2.5, 2.5])
    result = learner.result()
    assert not result.done
    assert result.open
    assert result.remaining > 0
    assert result.low[0, 0] == learner.settings.noise.low[0]
    assert result.status in (None, ("open",) * 5)


def test_the_guess_at_the_remaining_samples_is_of_the_right_size():
    ratios = []
    for seed in range(9):
        learner, sample = learner_of(delta=1e-9), sampler_of(MEANS, seed=seed)
        drive(learner, sample, 250)
        ratios.append(learner.result().remaining / len(drive(learner, sample)))
    assert 0.5 < np.median(ratios) < 2
