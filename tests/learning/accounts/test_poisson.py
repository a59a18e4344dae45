"""Poisson counts: valid intervals, exact draws, and the calls that take a noise model."""

import numpy as np
import pytest
from scipy import stats

import paretoopt as po
from paretoopt.noise.resolved import resolve_noise
from paretoopt.notes.checks import find_notes
from paretoopt.simulation.environment import draw, new_environment
from support.command import run
from support.declared import Declared
from support.learners import learner_of

MEANS = np.array([[4.0, 0.5], [2.0, 0.0], [1.0, 2.0]])


def test_the_intervals_hold_at_all_times_and_narrow():
    rng, noise = np.random.default_rng(0), resolve_noise(po.Poisson(), 1, 1)
    counts = np.arange(1, 301)
    truth = np.repeat([0.0, 0.02, 1.0, 1e6], 60)
    means = rng.poisson(truth, (300, len(truth))).cumsum(axis=0) / counts[:, None]
    moments = noise._moments(counts, means, means, slice(None))
    low, high = noise.families[0].intervals(moments, -np.log(0.3))
    missed = ((low > truth) | (high < truth)).any(axis=0)
    assert 0 < missed.mean() < 0.3
    assert not missed[truth == 0].any()
    assert (high[-1] - low[-1] < 10 * np.sqrt(truth / 300) + 0.04).all()
    # Beyond an end, the greatest likelihood ratio is above the level.
    events = means * counts[:, None]
    ratio = stats.poisson.logpmf(events.round(), events) - stats.poisson.logpmf(
        events.round(), high * counts[:, None]
    )
    assert ratio.min() > -np.log(0.3)


@pytest.mark.parametrize("mean", [0.0, 1e-3, 0.7, 1.0, 12.5, 9999.5, 1e4 + 1, 1e6])
def test_a_draw_is_the_quantile_of_its_noise(mean):
    law = resolve_noise(po.Poisson(), 1, 1)
    environment = new_environment(np.array([[mean]]), law, law)
    noise = np.r_[np.random.default_rng(0).normal(size=100), -5.0, 5.0][:, None]
    values = np.empty(noise.shape)
    for line, value in zip(noise, values, strict=True):
        draw(environment, 0, line, value)
    chances = stats.norm.cdf(noise)
    assert (stats.poisson.cdf(values, mean) >= chances).all()
    assert (stats.poisson.cdf(values - 1, mean) < chances).all()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"problem": po.problems.BestArm()},
        {"noise": [po.Poisson(), po.Gaussian(0)], "sampler": "uniform"},
        {"noise": [po.Poisson(), po.Gaussian("unknown")], "draw": [po.Poisson(), po.Gaussian(0.5)]},
    ],
)
def test_the_default_rule_ends_with_the_right_answer(settings):
    settings = {"noise": po.Poisson(), "minimize": [1]} | settings
    runs = po.simulate(MEANS, runs=2, workers=1, max_samples=5000, **settings)
    assert runs.proven
    assert runs.done.all()
    assert runs.correct.all()


def test_a_row_that_mixes_counts_with_an_unknown_variance_is_refuted():
    problem = Declared(lambda lam: lam[0, 0] + lam[0, 1] <= lam[1, 0] + lam[1, 1])
    settings = {"noise": [po.Poisson(), po.Gaussian("unknown")], "problem": problem, "delta": 0.05}
    law = [po.Poisson(), po.Gaussian(0.5)]
    assert po.simulate([[6, 2], [1, 0]], draw=law, runs=1, max_samples=2000, **settings).done.all()
    rule = learner_of(MEANS[:2], **settings).rule
    assert 0 < rule._ceilings.share == pytest.approx(1 - rule.wagers.book.reserve)


def test_a_stored_study_resumes_and_refuses_what_is_no_count(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "s.db"
    study = po.Study(3, 2, noise=po.Poisson(), minimize=[1], storage=path)
    for value in (0.5, -1):
        with pytest.raises(ValueError, match="must be a whole number from 0"):
            study.tell(0, [1, value])
    arms = np.repeat([0, 1, 2], 200)
    study.tell(arms, rng.poisson(MEANS[arms]))
    result = po.Study.load(path).result()
    assert (result.answer, result.proven, result.notes) == ((0, 1), True, ())
    assert ((result.low <= MEANS) & (result.high > MEANS) & (result.high < MEANS + 1.5)).all()


def test_the_command_takes_it(tmp_path):
    path = tmp_path / "means.csv"
    path.write_text("arm,calls\na,6\nb,1\n")
    result = run("simulate", str(path), "--noise", "poisson", "--runs", "1", "--json").json
    assert (result["correct"], result["proven"]) == ([True], True)


def test_counts_that_come_in_bursts_get_a_note():
    rng, noise, arms = np.random.default_rng(0), resolve_noise(po.Poisson(), 2, 1), np.repeat([0, 1], 100)
    (note,) = find_notes(arms, rng.negative_binomial(2, 0.3, (200, 1)).astype(float), noise)
    assert "times its mean" in note
    assert "not Poisson, so use noise=Bounded(LOW, HIGH, clip=True)" in note
    for mean in (0, 0.02, 0.4, 3, 1e6):
        assert not find_notes(arms, rng.poisson(mean, (200, 1)).astype(float), noise)
