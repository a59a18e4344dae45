"""Runs on shared items."""

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.problems import BestArm, Thresholding, TopM
from support.items import FRONT, MEANS, UNIT, drive, study_of, table_of
from support.learners import Declared

TABLE = table_of(1.4 * MEANS - 0.15)
NOISES = {
    "pool": {},
    "bounded": {"items": "endless"},
    "gaussian": {"items": "endless", "noise": po.Gaussian("unknown")},
}


@pytest.mark.parametrize("settings", NOISES.values(), ids=NOISES)
@pytest.mark.parametrize("problem", [po.ParetoFront(), Declared(), BestArm(), Thresholding(0.4)], ids=repr)
def test_any_delays_give_the_same_answer_and_no_pair_twice(problem, settings):
    results = []
    for in_flight in 1, 9:
        study = study_of(TABLE, problem=problem, **settings)
        asked = drive(study, TABLE, in_flight)
        assert len(set(asked)) == len(asked) < TABLE[..., 0].size / 2
        results.append(study.result())
    assert results[0].done
    assert results[0].proven == (not results[0].notes)  # The outcomes are not Gaussian, which may show.
    assert results[0].answer == results[1].answer == problem.answer(TABLE.mean(axis=1))
    assert results[0].facts
    assert results[1].facts
    assert (results[1].low <= TABLE.mean(axis=1)).all()
    assert (results[1].high >= TABLE.mean(axis=1)).all()


@pytest.mark.parametrize("problem", [po.ParetoFront(), BestArm()], ids=repr)
@pytest.mark.parametrize("seed", range(4))
def test_what_the_arms_share_cancels(problem, seed):
    """The gaps are a thousandth of the items' spread. An arm that leaves play must not come back."""
    table = table_of([[0.2], [0.199], [0.1], [0.0]], shared=2, own=1e-3, seed=seed)
    result = po.identify(
        lambda k, i: table[k, i], 4, 1, noise=po.Gaussian("unknown"), problem=problem, items="endless"
    )
    assert result.answer in (0, (0,))
    assert result.samples < 150


@pytest.mark.parametrize(
    "noise", [UNIT, po.Gaussian("unknown"), po.Gaussian(1)], ids=["range", "unknown", "known"]
)
@pytest.mark.parametrize("problem", [po.ParetoFront(), Declared(), BestArm(), TopM(1)], ids=repr)
def test_a_pool_ends_on_a_tie_with_an_answer_of_its_exact_means(problem, noise):
    table = table_of(MEANS[[2, 0, 0]], items=20)
    table[2] = table[1, ::-1]
    result = po.identify(lambda k, i: table[k, i], 3, 2, noise=noise, problem=problem, items=20, seed=1)
    assert result.proven
    assert result.means[1].tolist() == result.means[2].tolist() == result.low[1].tolist()
    assert result.answer in problem.answers(np.sort(table, axis=1).mean(axis=1))


def test_a_complete_table_is_answered_exactly_in_one_tell():
    table = table_of(np.full((5, 2), 0.5), items=7)
    arms, items = np.divmod(np.random.default_rng(0).permutation(35), 7)
    study = study_of(table)
    study.tell(pd.DataFrame({"item": items, "arm": arms, 0: table[arms, items, 0], 1: table[arms, items, 1]}))
    assert (study.done, study.result().answer) == (True, po.pareto_front(table.mean(axis=1)))
    assert "open" not in study.result().status


def test_a_pool_with_a_domain_ends_though_its_exact_means_miss_it():
    class Level(BestArm):
        def domain(self, lam):
            return [lam[0] + lam[1] == 1]

    table = table_of([[0.5], [0.5]], items=6)
    table += np.array([0.502, 0.499])[:, None, None] - table.mean(axis=1, keepdims=True)
    for seed in range(4):
        result = po.identify(lambda k, i: table[k, i], 2, 1, noise=UNIT, problem=Level(), items=6, seed=seed)
        assert (result.done, result.answer) == (True, 0)


def test_an_exact_objective_and_a_tolerance_work_beside_a_noisy_one():
    table = table_of([[0.7, 0], [0.69, 0], [0.3, 0]])
    table[..., 1] = [[5], [5], [9]]
    noise, problem = [UNIT, po.Gaussian(0)], po.ParetoFront([1], epsilon=[0.2, 0])
    result = po.identify(lambda k, i: table[k, i], 3, 2, noise=noise, problem=problem, items="endless")
    assert (result.answer, result.samples < 200) == ((0, 1), True)


def test_counts_on_shared_seeds_are_served():
    def count(k, seed):
        return np.random.default_rng(seed).poisson([9, 3][k])

    assert po.identify(count, 2, 1, noise=po.Poisson(), items="endless").answer == (0,)


def test_a_sum_that_has_no_fair_bet_is_refused_and_not_sampled_for_ever():
    problem, noise = po.ParetoFront(cone=[[1, 0.5], [0.5, 1]]), [UNIT, po.Gaussian("unknown")]
    with pytest.raises(ValueError, match="no bet on such a sum is fair"):
        po.identify(lambda k, i: TABLE[k, i], 4, 2, noise=noise, problem=problem, items="endless")


def test_a_cancelled_pair_is_asked_for_again_and_a_pool_can_run_dry():
    study = study_of(TABLE[:2, :3])
    asks = study.ask(10)
    assert (len(asks), study.ask(5), study.pending) == (6, [], tuple(sorted(asks)))
    with pytest.raises(RuntimeError, match="pending"):
        study.ask()
    with pytest.raises(ValueError, match="no item 3"):
        study.cancel([asks[0], (0, 3)])
    study.cancel(asks[4])
    study.cancel(asks[1:3])
    assert sorted(study.ask(10)) == sorted([asks[1], asks[2], asks[4]])


@pytest.mark.parametrize(
    ("arguments", "item", "message"),
    [
        ((0, [0.5, 0.5]), None, "needs the item"),
        ((0, [0.5, 0.5]), 300, "no item 300"),
        ((0, [0.5, 0.5]), "seven", "must be a position"),
        ((0, [0.5, 0.5]), 7, "already told"),
        (([1, 1], [[0.5, 0.5], [0.5, 0.6]]), 8, "row 1: arm 1 on item 8 was already told"),
        (([1, 2], [[0.5, 0.5], [0.5, 0.6]]), [8], "one for each of the 2 rows"),
    ],
)
def test_a_bad_tell_is_refused_whole_and_a_retry_counts_once(arguments, item, message):
    study = study_of(TABLE)
    for _ in range(2):
        study.tell(0, TABLE[0, 7], item=7)
    with pytest.raises((TypeError, ValueError), match=message):
        study.tell(*arguments, item=item)
    assert study.result().samples == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"items": [{"question": "?"}]}, "ids or their number"),
        ({"items": "forever"}, "endless"),
        ({"items": 0}, "at least 1"),
        ({"items": 10**9}, "at most 10,000,000"),
        ({"stopping": "general"}, "independent"),
    ],
)
def test_settings_that_items_cannot_serve_are_refused(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        study_of(TABLE, **settings)


def test_an_export_holds_the_items_and_can_be_told_again(tmp_path):
    study, other = study_of(TABLE), study_of(TABLE)
    drive(study, TABLE)
    study.export(tmp_path / "all.csv")
    frame = pd.read_csv(tmp_path / "all.csv")
    assert list(frame.columns) == ["arm", "item", "0", "1", "id", "told_at"]
    for each in study, other:
        each.tell(frame, id=frame["id"])
        assert (each.spent, each.result().answer) == (len(frame), FRONT)
    # A study did not draw what it is told unasked, so it goes on with draws of its own.
    assert not set(drive(other, TABLE)) & set(zip(frame["arm"], frame["item"], strict=True))
    assert (study.done, other.done, other.result().answer) == (True, True, FRONT)


def test_pairs_are_taken_from_a_frames_index_and_from_an_arrays_row():
    study = study_of(TABLE)
    asks = np.array(study.ask(3))
    with pytest.raises(TypeError, match="item=item"):
        study.tell(tuple(asks[0]), [0.5, 0.5])
    study.cancel(asks[0])
    study.tell(pd.DataFrame([[0.5, 0.5]], pd.MultiIndex.from_arrays(asks[1:2].T, names=["arm", "item"])))
    assert study.pending == (tuple(asks[2]),)


class FirstLeads(po.Problem):
    """Its alternative holds the ties, at which its answer is right."""

    def answer(self, means):
        return bool(means[0, 0] >= means[:, 0].max())

    def alternatives(self, lam, answer):
        rivals = [lam[k, 0] - lam[0, 0] for k in (1, 2)]
        return po.any_of(lead >= 0 for lead in rivals) if answer else po.all_of(lead <= 0 for lead in rivals)


class FirstLeadsBelowOne(FirstLeads):
    def domain(self, lam):
        return [lam <= 1]


@pytest.mark.parametrize("problem", [FirstLeads(), FirstLeadsBelowOne()], ids=["free", "domain"])
def test_a_pool_that_ends_on_a_tie_states_no_lead_between_the_tied(problem, tmp_path):
    study = po.Study(3, 1, noise=UNIT, problem=problem, items=1, storage=tmp_path / "s.db")
    study.tell([0, 1, 2], [0.5, 0.5, 0.2], item=0)
    for result in study.result(), po.Study.load(tmp_path / "s.db", problem=problem).result():
        assert (result.done, result.answer) == (True, True)
        assert [fact.arms for fact in result.facts] == [(0, 2)]


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("size", [60, 100])
def test_a_lead_of_exactly_the_margin_reaches_it_however_it_is_rounded(size, minimize):
    """In floats 0.65 − 0.7 is above −0.05, and 0.7 − 0.75 is below. The third arm is one item worse."""
    problem = po.problems.BeatsControl(0, margin=-0.05, minimize=minimize)
    arms, items = np.divmod(np.arange(3 * size), size)
    for right in range(40, 60):
        values = 1.0 * ((items < right - np.array([0, size // 20, size // 20 + 1])[arms]) != minimize)
        study = po.Study(3, 1, noise=UNIT, problem=problem, items=size)
        study.tell(arms, values, item=items)
        assert (study.result().answer, study.result().status) == ((1,), ("out", "in", "out"))
