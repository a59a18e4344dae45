"""Adding and retiring arms."""

import numpy as np
import pytest

import paretoopt as po
from paretoopt.problems import BeatsControl, BestArm, TopM
from paretoopt.study import ledger
from support.items import UNIT, drive, table_of
from support.learners import Declared
from support.studies import facts

NAMES = ["a", "b", "c", "d", "new"]
MEANS = np.array([[0.7, 0.3], [0.3, 0.7], [0.5, 0.15], [0.15, 0.45], [0.45, 0.85]])
"""Only a dominates c, and only b dominates d. The newcomer dominates b."""
TABLE = table_of(MEANS, items=600)
KINDS = {
    "alone": {"noise": po.Gaussian(0.1)},
    "unknown": {"noise": po.Gaussian("unknown")},
    "pool": {"noise": UNIT, "items": 600},
    "endless": {"noise": UNIT, "items": "endless"},
}


def start(kind, **settings):
    return po.Study(NAMES[:4], 2, seed=0, **KINDS[kind] | settings)


def go_on(study, limit=np.inf):
    """The arms that are asked for. The samples depend only on how many the study has."""
    if study.settings["items"]:
        return [arm for arm, _ in drive(study, TABLE, limit=limit)]
    asked, rng = [], np.random.default_rng(int(study.spent))
    while not study.done and len(asked) < limit:
        asked.append(study.ask())
        study.tell(asked[-1], rng.normal(MEANS[asked[-1]], 0.1))
    return asked


@pytest.mark.parametrize("kind", KINDS)
def test_a_newcomer_reopens_only_what_it_may_change(kind):
    study = start(kind)
    go_on(study)
    before = {str(fact) for fact in study.result().facts if 2 in fact.arms or 3 in fact.arms}
    assert study.add("new") == 4
    assert (study.done, study.result().status) == (False, ("open", "open", "out", "out", "open"))
    assert study.result().remaining >= study.spent / 5
    assert set(go_on(study)) <= {0, 1, 4}
    result = study.result()
    assert (result.proven, result.answer_names) == (True, ("a", "new"))
    assert before <= set(map(str, result.facts))


@pytest.mark.parametrize("kind", KINDS)
def test_retiring_an_arm_reopens_only_what_rested_on_it(kind):
    study = start(kind)
    go_on(study)
    study.retire("d")
    assert (study.done, study.result().status) == (True, ("in", "in", "out", "retired"))
    counts = study.result().counts
    study.retire("a")
    assert study.result().status == ("retired", "in", "open", "retired")
    assert set(go_on(study)) == {1, 2}
    assert study.result().answer_names == ("b", "c")
    assert study.result().counts[0] == counts[0] > 0


@pytest.mark.parametrize("kind", ["alone", "pool"])
@pytest.mark.parametrize(
    ("problem", "answer"),
    [(Declared(), (2, 4)), (BestArm(), 2), (TopM(2), (2, 4)), (BeatsControl("d"), (1, 4))],
    ids=["own", "best", "top", "control"],
)
def test_a_declared_question_keeps_its_positions_through_changes(kind, problem, answer):
    study = start(kind, problem=problem)
    go_on(study, 4)
    study.ask(3)
    study.retire(0)
    study.add("new")
    assert 0 not in go_on(study)
    assert study.result().answer == answer


@pytest.mark.parametrize("sampler", ["auto", "top-two", "uniform", "ape"])
def test_an_arm_that_is_retired_before_any_sample_is_never_asked_for(sampler):
    study = start("alone", sampler=sampler, costs=[1, 2, 1, 3])
    study.ask(4)
    study.retire("a")
    assert study.pending == (1, 2, 3)
    assert 0 not in go_on(study)
    assert study.result().answer == (1, 2)


@pytest.mark.parametrize("kind", KINDS)
def test_retiring_one_of_two_tied_arms_ends_the_study_at_once(kind):
    study = po.Study(2, 2, **KINDS[kind])
    for _ in range(3):
        for ask in study.ask(3):
            arm, item = ask if isinstance(ask, tuple) else (ask, None)
            study.tell(arm, [0.5, 0.5], item=item)
    study.retire(0)
    assert (study.done, study.result().answer) == (True, (1,))


def test_a_sum_of_unknown_variances_is_still_settled_after_a_change():
    study = start("unknown", problem=po.ParetoFront(cone=[[1, 0.1], [0.1, 1]]))
    study.retire("d")
    go_on(study, 3000)
    assert (study.done, study.result().answer) == (True, (0, 1))


@pytest.mark.parametrize("kind", ["pool", "endless"])
def test_no_new_bet_rides_on_items_that_were_seen_before_a_change(kind):
    study = start(kind)
    go_on(study, 8)
    for item in range(20, 40):
        study.tell([1, 2, 3], TABLE[1:4, item], item=item)
    study.retire(0)
    with study._ledger.current() as learner:
        earlier = len(learner.rule.design._blocks)
    study.ask(160)
    with study._ledger.current() as learner:
        items = {item for block in learner.rule.design._blocks[earlier:] for item in block.items.tolist()}
    assert items
    assert items.isdisjoint(range(20, 40))


def test_keeping_the_best_looking_of_many_null_arms_certifies_nothing():
    """Arm 0 is never told, which keeps the rule from the others' items until the choice is made."""
    wrong, problem = 0, po.problems.Thresholding(0.5 + 1e-9)
    for seed in range(12):
        table = np.random.default_rng(seed).integers(2, size=(20, 25, 1))
        study = po.Study(20, 1, noise=po.Bernoulli(), problem=problem, items="endless", delta=0.5)
        arms, items = np.divmod(np.arange(25, 500), 25)
        study.tell(arms, table[arms, items], item=items)
        for arm in np.argsort(table.sum(axis=(1, 2)) * (np.arange(20) > 0))[:-1]:
            study.retire(arm)
        wrong += study.done
    assert wrong == 0


@pytest.mark.parametrize("kind", ["unknown", "pool", "endless"])
def test_a_changed_study_reloads_as_it_was(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "_LONGEST_TAIL", 7)
    stored, unbroken = start(kind, storage=tmp_path / "s.db"), start(kind)
    for change in (lambda s: s.add("new", cost=2), lambda s: s.retire("b"), lambda s: s.cancel(s.ask(2))):
        assert go_on(stored, 9) == go_on(unbroken, 9)
        change(stored), change(unbroken)
        stored = po.Study.load(tmp_path / "s.db")
    assert go_on(stored, 9) == go_on(unbroken, 9)
    later = po.Study(NAMES, 2, costs=[1, 1, 1, 1, 2], storage=tmp_path / "s.db", **KINDS[kind])
    assert facts(later.result()) == facts(stored.result()) == facts(unbroken.result())
    assert start(kind, storage=tmp_path / "s.db").arms == tuple(NAMES)
    with pytest.raises(ValueError, match="pass them all"):
        po.identify(print, NAMES[:4], 2, storage=tmp_path / "s.db", **KINDS[kind])


class FirstIsBest(BestArm):
    def answer(self, means):
        return bool(means[:, 0].argmax() == 0)

    def alternatives(self, lam, answer):
        return po.any_of(lam[k, 0] >= lam[0, 0] for k in range(1, 4)) if answer else lam[0, 0] >= lam[:, 0]


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({}, lambda s: s.add("a"), "already has an arm 'a'"),
        ({}, lambda s: s.add(), "needs one"),
        ({}, lambda s: s.add("new", cost=0), "positive"),
        ({}, lambda s: s.retire("z"), "unknown name"),
        ({"costs": [1, 2, 3, 4]}, lambda s: s.add("new"), "needs its cost"),
        ({"noise": po.Gaussian(np.ones((4, 2)))}, lambda s: s.add("new"), "arm by arm"),
        ({"sampler": [1, 2, 3, 4]}, lambda s: s.add("new"), "fixed shares"),
        ({"stopping": "general"}, lambda s: s.retire(0), "fixed set of arms"),
        ({"problem": BeatsControl("b")}, lambda s: s.retire("b"), "control"),
        ({"problem": FirstIsBest()}, lambda s: s.retire(1), "positions alike"),
    ],
)
def test_a_change_that_is_refused_leaves_the_study_as_it_was(settings, change, message):
    study = start("alone", **settings)
    go_on(study, 5)
    before = facts(study.result())
    with pytest.raises((TypeError, ValueError), match=message):
        change(study)
    assert facts(study.result()) == before


def test_a_list_of_asks_is_cancelled_whole_or_not_at_all():
    study = start("alone")
    asks = study.ask(6)
    with pytest.raises(ValueError, match="pending, not"):
        study.cancel([*asks, asks[0]])
    study.cancel(asks[1:])
    assert study.pending == (asks[0],)


def test_a_tie_that_ended_a_pool_does_not_end_it_again_once_an_arm_is_added():
    """The newcomer is the worst on all items but one, which makes it the best."""
    table = np.full((3, 8, 2), 0.5)
    table[2], table[2, 5] = 0.49, 1.0
    study = po.Study(2, 2, noise=UNIT, problem=BestArm(), items=8, seed=0)
    drive(study, table)
    study.add()
    drive(study, table)
    assert study.result().answer == 2


@pytest.mark.parametrize("ahead", [False, True])
def test_a_complete_table_does_not_give_back_the_delta_that_was_spent(ahead):
    """Or else each newcomer to a pool that ended on a tie could be judged wrongly with a chance of δ."""
    table = np.random.default_rng(0).permuted(np.tile(np.arange(40) % 2, (2, 1)), axis=1)[..., None]
    study = po.Study(2, 1, noise=po.Bernoulli(), items=40, seed=0)
    drive(study, table, limit=30)
    study.ask(100 if ahead else 1)
    arms, items = np.divmod(np.arange(80), 40)
    study.tell(arms, table[arms, items], item=items)
    assert study.done
    with study._ledger.current() as learner:
        left, refuted = learner.rule.wagers.book.reserve, len(learner.rule.wagers.book.refuted_keys())
    study.add()
    with study._ledger.current() as learner:
        assert learner.rule.wagers.book.reserve == left < 1
        assert len(learner.rule.wagers.book.refuted_keys()) == refuted


class OwnBest(BestArm):
    pass


class OwnTop(TopM):
    pass


class OwnThreshold(po.problems.Thresholding):
    pass


@pytest.mark.parametrize(
    ("problem", "retired", "answer"),
    [(OwnBest(), [0, 1], 2), (OwnTop(2), [0], (1, 2)), (OwnThreshold(1e6), [0], (1, 2))],
    ids=["one left", "all that are left", "none on the trial tables"],
)
def test_an_own_answer_names_the_studys_positions_however_few_arms_are_left(problem, retired, answer):
    study = po.Study(3, 1, noise=po.Gaussian(0), problem=problem)
    for arm in retired:
        study.retire(arm)
    study.tell([1, 2], [2e6, 3e6])
    assert study.result().answer == answer


def test_a_problem_that_singles_out_a_position_is_refused_though_one_arm_would_be_left():
    class FirstLeads(po.Problem):
        def answer(self, means):
            return bool(means[0, 0] >= means[-1, 0])

        def alternatives(self, lam, answer):
            return lam[0, 0] <= lam[-1, 0] if answer else lam[0, 0] >= lam[-1, 0]

    with pytest.raises(ValueError, match="positions alike"):
        po.Study(2, 1, noise=UNIT, problem=FirstLeads()).retire(0)


@pytest.mark.parametrize("kind", ["pool", "endless"])
@pytest.mark.parametrize("before", [0, 9])
def test_the_first_batch_after_an_add_holds_the_newcomer(kind, before):
    study = start(kind)
    go_on(study, before)
    study.add("new")
    assert 4 in [arm for arm, _ in study.ask(10)]
