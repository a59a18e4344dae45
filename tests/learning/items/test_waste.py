"""No result, arm or ask holds up the others, through the public interface."""

import re
import threading
import time
from concurrent.futures import Executor, Future

import numpy as np
import pytest

import paretoopt as po
from paretoopt.problems import BestArm
from support.items import UNIT

each_design = pytest.mark.parametrize("items", [1000, "endless"])
each_problem = pytest.mark.parametrize("problem", [BestArm(), po.ParetoFront()], ids=repr)


def tell(study, asks, scores):
    for arm, item in asks:
        study.tell(arm, [scores[arm]], item=item)


@each_problem
@pytest.mark.parametrize("hopeless", [0, 2])
def test_a_hopeless_arm_is_not_bought_again_for_each_new_leader(problem, hopeless):
    rng = np.random.default_rng(hopeless)
    table = np.array([rng.permutation(1000) < right for right in np.roll([0, 701, 700], hopeless)], float)
    result = po.identify(lambda k, i: [table[k, i]], 3, 1, noise=UNIT, problem=problem, items=1000, seed=0)
    assert result.done
    assert np.ravel(result.answer).tolist() == [table.sum(axis=1).argmax()]
    assert result.counts[hopeless] < 40


@each_design
@each_problem
@pytest.mark.parametrize("lost", [0, 1, 4, 9])
def test_one_lost_result_does_not_stop_the_certificate(items, problem, lost):
    study, asked = po.Study(2, 1, noise=UNIT, problem=problem, items=items, seed=0), 0
    while not study.done and asked < 100:
        ask, asked = study.ask(), asked + 1
        tell(study, [ask] * (asked != lost + 1), [1, 0])
    assert (study.done, np.ravel(study.result().answer).tolist()) == (True, [0])


@each_design
@pytest.mark.parametrize(("lost", "best"), [(0, 0), (0, 1), (7, 0), (40, 1)])
def test_nor_does_it_among_asks_that_were_all_made_at_once(items, lost, best):
    study = po.Study(2, 1, noise=UNIT, items=items, seed=0)
    asks = study.ask(300)
    tell(study, asks[:lost] + asks[lost + 1 :], np.eye(2)[best])
    assert (study.done, study.result().answer) == (True, (best,))


@pytest.mark.parametrize("silent", [0, 2])
@pytest.mark.parametrize("together", [False, True])
def test_an_arm_with_no_results_does_not_keep_a_beaten_one_in(silent, together):
    study, (good, bad) = po.Study(3, 1, noise=UNIT, items=100, seed=0), {0, 1, 2} - {silent}
    pairs, scores = [(arm, item) for item in range(100) for arm in (good, bad)], np.eye(3)[good]
    if together:
        arms, items = np.transpose(pairs)
        study.tell(arms, scores[arms, None], item=items)
    else:
        tell(study, pairs, scores)
    result = study.result()
    assert (result.status[bad], result.status[silent], result.done) == ("out", "open", False)
    assert bad not in result.answer


@each_design
def test_nor_does_one_whose_asks_never_come_back(items):
    study = po.Study(3, 1, noise=UNIT, items=items, seed=0)
    for _ in range(40):
        tell(study, [ask for ask in study.ask(10) if ask[0] != 2], [1, 0])
    assert study.result().status[1:] == ("out", "open")


@each_design
@pytest.mark.parametrize("slow", [0, 5, 20])
def test_one_slow_call_does_not_set_the_others_running_on(items, slow):
    """Sixteen asks are in flight, and one comes back only when there is nothing else to do."""
    study, flight, asked = po.Study(3, 1, noise=UNIT, items=items, seed=0), [], []
    while not study.done and len(asked) < 200:
        asked += (new := study.ask(16 - len(flight)))
        flight += new
        ask = next((ask for ask in flight if asked.index(ask) != slow), flight[0])
        flight.remove(ask)
        tell(study, [ask], [0, 0.5, 1])
    assert study.result().answer == (2,)
    assert len(asked) < 100


class Stepping(Executor):
    """Runs each call inside `submit`, but for one that ends only once the others have stopped coming."""

    def __init__(self, slow):
        self.calls, self._slow = 0, slow

    def submit(self, function, *arguments):
        future, self.calls = Future(), self.calls + 1
        if self.calls == self._slow + 1:
            threading.Thread(target=self._end_last, args=(future, function(*arguments))).start()
        else:
            future.set_result(function(*arguments))
        return future

    def _end_last(self, future, result):
        """To end it too soon could only hide a fault, and never fail the test."""
        calls = None
        while calls != self.calls:
            calls = self.calls
            time.sleep(0.15)
        future.set_result(result)


@pytest.mark.parametrize(("items", "slow"), [(1000, 0), (1000, 20), ("endless", 5)])
def test_nor_does_it_under_identify(items, slow):
    executor = Stepping(slow)
    result = po.identify(lambda k, i: [k / 2], 3, 1, noise=UNIT, items=items, executor=executor, seed=0)
    assert (result.answer, result.done) == ((2,), True)
    assert executor.calls < 100


@each_design
@pytest.mark.parametrize("ahead", [200, 900])
def test_identify_does_not_work_off_asks_that_are_no_longer_needed(items, ahead, tmp_path):
    settings, calls = {"noise": UNIT, "items": items, "storage": tmp_path / "s.db", "seed": 0}, []
    assert len(po.Study(3, 1, **settings).ask(ahead)) == ahead
    result = po.identify(lambda k, i: calls.append(k) or [k / 2], 3, 1, **settings)
    assert (result.answer, result.done) == ((2,), True)
    assert len(calls) < 100


@pytest.mark.parametrize("lost", [0, 3])
def test_a_study_that_waits_names_the_result(lost):
    study = po.Study(["old", "new"], 1, noise=UNIT, items=6, seed=0)
    asks = study.ask(12)
    arm, item = asks.pop(lost)
    tell(study, asks, [0.5, 0.5])
    name = re.escape(f"({study.arms[arm]!r}) on item {item}")
    assert re.search(name, study.result().advice)
    with pytest.raises(RuntimeError, match=name):
        study.ask()
    study.cancel((arm, item))
    assert study.ask() == (arm, item)
    tell(study, [(arm, item)], [0.5, 0.5])
    assert study.done


@each_design
def test_a_result_that_a_bet_has_long_waited_for_is_named_and_is_asked_for_again(items):
    study = po.Study(2, 1, noise=UNIT, items=items, seed=0)
    for _ in range(20):
        tell(study, [study.ask()], [0.5, 0.5])
    arm, item = study.ask()
    for _ in range(100):
        tell(study, [study.ask()], [0.5, 0.5])
    assert f"arm {arm} on item {item}" in study.result().advice
    study.cancel((arm, item))
    assert study.ask() == (arm, item)
