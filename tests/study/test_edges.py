"""Ties, scales and sizes at the edge of what a study takes."""

import numpy as np
import pytest

import paretoopt as po
from support.items import UNIT


def on_pool(scores, noise=UNIT, **settings):
    """The first arm is the dear one."""
    settings |= {"noise": [noise, po.Gaussian(0)], "minimize": ["price"], "items": len(scores[0])}
    return po.identify(
        lambda k, i: [scores[k][i], [10, 1][k]], ["dear", "cheap"], ["score", "price"], **settings
    )


def tied_scores():
    yield [[0.1, 0.2], [0.3, 0]]
    yield [[0.1, 0.2, 0.1], [0.4, 0, 0]]
    yield [[0.1 + 0.2] * 3, [0.3] * 3]
    rng = np.random.default_rng(0)
    for parts in 3, 7, 10, 100:
        for _ in range(3):
            points = rng.integers(1, parts, 12)
            yield [points / parts, (points + rng.permutation([1, -1] * 6)) / parts]


def test_a_pools_means_that_differ_by_rounding_are_tied():
    for scores in tied_scores():
        for ordered in scores, scores[::-1]:
            result = on_pool(ordered, delta=1e-6)
            assert result.answer_names == ("cheap",), ordered
            assert not any("score of dear is above" in str(fact) for fact in result.facts)


def test_rounding_goes_by_the_size_of_the_outcomes_and_a_small_true_lead_counts():
    assert on_pool([[1000.1, -1000], [0.1, 0]], po.Bounded(-2000, 2000)).answer_names == ("cheap",)
    assert on_pool([[0.1, 0.2 + 1e-14], [0.3, 0]]).answer_names == ("dear", "cheap")
    assert on_pool([[1e-30, 3e-30], [3e-30, 0]]).answer_names == ("dear", "cheap")


def test_a_pools_mean_is_tied_with_a_threshold_too():
    problem, scores = po.problems.Thresholding(0.15), [[0.1, 0.2], [0.3, 0]]
    result = po.identify(lambda k, i: scores[k][i], 2, 1, noise=UNIT, items=2, problem=problem)
    assert result.answer == problem.answer(np.full((2, 1), 0.15))
    assert result.means.tolist() == [[0.15], [0.15]]


@pytest.mark.parametrize("items", [None, 100, "endless"])
@pytest.mark.parametrize("noise", [po.Bounded(0, 1e-162), po.Bounded(0, 1e200), po.Gaussian(1e-162)])
def test_a_scale_that_cannot_be_squared_is_refused(noise, items):
    with pytest.raises(ValueError, match="cannot be squared"):
        po.Study(2, 1, noise=noise, items=items)


def test_intervals_on_endless_items_allow_for_the_items_effects():
    rng, truth, misses = np.random.default_rng(0), np.array([[1.0, 5], [0, 7]]), 0
    for _ in range(30):
        table = truth[:, :1] + rng.normal(size=40) + 0.1 * rng.normal(size=(2, 40))
        result = po.identify(
            lambda k, i, table=table: [table[k, i], truth[k, 1]],
            2,
            2,
            noise=po.Gaussian([0.1, 0]),
            items="endless",
            max_samples=40,
        )
        misses += ((truth < result.low) | (truth > result.high)).any()
        assert np.isfinite(result.low).all()
        assert result.low[:, 1].tolist() == result.high[:, 1].tolist() == [5, 7]
    assert misses <= 4


@pytest.mark.parametrize(("arms", "objectives"), [(2, 10_000), (10**9, 2), (10_000, 200)])
def test_a_question_past_the_limits_is_refused_at_once(arms, objectives, tmp_path):
    with pytest.raises(ValueError, match="the limit"):
        po.Study(arms, objectives, noise=UNIT, storage=tmp_path / "s.db")
    with pytest.raises(ValueError, match="the limit"):
        po.identify(print, arms, objectives, noise=UNIT)
    assert not list(tmp_path.iterdir())


def test_with_no_seed_each_study_has_its_own_order_and_keeps_it(tmp_path):
    def new(name):
        return po.Study(2, 1, noise=UNIT, items=10_000, storage=tmp_path / name)

    first = new("one.db")
    (tmp_path / "copy.db").write_bytes((tmp_path / "one.db").read_bytes())
    assert first.ask(10) == new("copy.db").ask(10) != new("two.db").ask(10)
