"""`identify` stores a call and makes the next ask in one commit."""

import numpy as np
import pytest

import paretoopt as po
from paretoopt.study import database
from paretoopt.study.ledger import Ledger

CALLS = 40


def run(items, storage=None, calls=CALLS):
    """The result, and the asks that led to it."""
    asks, rng = [], np.random.default_rng(0)

    def sample(*ask):
        asks.append(ask)
        return float(rng.random() < 0.3 + 0.2 * ask[0])

    settings = {"noise": po.Bernoulli(), "items": items, "seed": 0, "max_samples": calls}
    return po.identify(sample, 3, 1, **settings, storage=storage), asks


@pytest.mark.parametrize("items", [None, 200])
def test_a_call_takes_one_commit_and_the_run_is_that_in_memory(items, tmp_path, monkeypatch):
    writes, transaction = [], database.transaction
    monkeypatch.setattr(
        database, "transaction", lambda *given: writes.append(given[2]) or transaction(*given)
    )
    (_, asks), (expected, expected_asks) = run(items, tmp_path / "s.db"), run(items)
    assert CALLS <= sum(writes) <= CALLS + 6
    assert asks == expected_asks
    reopened = po.Study.load(tmp_path / "s.db").result()
    np.testing.assert_array_equal(reopened.log_evidence, expected.log_evidence)


@pytest.mark.parametrize("items", [None, 200])
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_ask_that_fails_does_not_take_the_tell_with_it(items, error, tmp_path, monkeypatch):
    ask = Ledger.ask

    def ask_until_five(ledger, count):
        asks = ask(ledger, count)
        if ledger._learner.samples == 5:
            raise error
        return asks

    monkeypatch.setattr(Ledger, "ask", ask_until_five)
    with pytest.raises(error):
        run(items, tmp_path / "s.db")
    monkeypatch.undo()
    assert len(run(items, tmp_path / "s.db", calls=8)[1]) == 3


def test_a_commit_waits_for_the_disk(tmp_path, monkeypatch):
    monkeypatch.undo()  # In other tests it does not.
    with database.transaction(tmp_path / "s.db", "s.db", write=True) as connection:
        assert (database.pragma(connection, "synchronous"), database.pragma(connection, "fullfsync")) == (
            3,
            1,
        )
