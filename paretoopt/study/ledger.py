"""Keeps a learner in step with its log, whoever else writes to it and wherever a call is cut short."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from paretoopt.learning.asks import arm_of
from paretoopt.learning.designs.history import Earlier, item_scores
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.play_validation import PlayValidator
from paretoopt.learning.result import Result
from paretoopt.learning.settings import Settings
from paretoopt.learning.validation import Validator
from paretoopt.model.compile import read_parameters
from paretoopt.model.snapshot import Readings
from paretoopt.noise.gaussian import with_unknown_sigma
from paretoopt.notes.checks import find_notes
from paretoopt.study.book import book_position, catch_up, load_book, store_book
from paretoopt.study.certificate import certified, names_its_answer, predates_the_book, write_certificate
from paretoopt.study.changes import arms_of, change_event
from paretoopt.study.log import Event, Log, Receipt
from paretoopt.study.migrate import say_that_it_starts_anew, start_book
from paretoopt.study.observations import Told
from paretoopt.study.settings import FORMAT, StoredSettings
from paretoopt_solvers import interrupts
from paretoopt_solvers.arrays import Ints

_LONGEST_TAIL = 1000
"""A file's book is written again after this many asks and observations, so that a study opens quickly."""


class Ledger:
    """What is stored is the truth. The learner is loaded from it, and loaded again on any doubt."""

    def __init__(self, log: Log, stored: StoredSettings, settings: Settings, has_sampler: bool) -> None:
        """`has_sampler` is False if the study's sampler is the user's own and was not passed."""
        self.log = log
        self.stored = stored
        self.settings = settings
        self.has_sampler = has_sampler
        self.unshared = False
        """Whether it is in memory and has one user, who holds Ctrl-C. It then needs no transactions, and
        as nobody will open it again, no book and no record of its asks."""
        self._learner: Learner
        self._position: int | None = None
        """How many events the learner has seen; None while it has a change that may not be stored."""
        self._recorded: int | None = None
        """The position that holds once this transaction has ended."""
        self._tail = 0
        """How many asks and observations have come since the book was stored."""
        self._ask_follows = False
        self._warned = False
        self._certificate: str | None = None
        self._parameters: Readings | None = None
        """The problem's CVXPY parameters, as they were when the study was opened."""
        self.told = Told(settings.sources.play_width, settings.items is not None)
        """All the observations. They are read only when needed, so asks and tells do not pay for them."""
        self._notes: dict[int, tuple[str, ...]] = {0: ()}
        """The latest notes, by the number of observations that they cover."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Ledger, (self.log, self.stored, self.settings, self.has_sampler)

    def current(self, write: bool = False) -> AbstractContextManager[Learner]:
        """The learner, up to date. Change it only by the methods below, within this block."""
        if self.unshared and self._position is not None:
            self._check_parameters()
            return nullcontext(self._learner)
        return self._transaction(write)

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Learner]:
        with interrupts.held(), self.log.lock:
            self._check_parameters()
            with self.log.transaction(write):
                if self._position != len(self.log):
                    self._catch_up()
                self._recorded = None
                yield self._learner
            if self._recorded is not None:
                self._position = self._recorded

    def _check_parameters(self) -> None:
        """The evidence so far is about the question as it stood."""
        parameter = self._parameters.changed() if self._parameters and not self._certificate else None
        if parameter is not None:
            raise ValueError(
                f"the parameter {parameter.name()} has changed since this study began, and its question "
                "is fixed for life. Set it back to go on, and give each study a parameter of its own"
            )

    @contextmanager
    def tells_and_ask(self) -> Iterator[Learner]:
        """One transaction for tells and then an ask, which stores the book for all of them."""
        try:
            with self.current(write=True) as learner:
                self._ask_follows = True
                yield learner
        except BaseException:
            self._position = None
            raise
        finally:
            self._ask_follows = False

    def ask(self, count: int) -> tuple[list[Any], str | None]:
        """Up to so many asks, and why there are no more, unless they only wait for tells."""
        learner, budget = self._learner, self.budget
        if self.done:
            return [], "the study is done, so there is nothing to ask; see result()"
        asks: list[Any] = []
        obstacle, had_plan = None, bool(learner.asks.planned)
        self._position = None
        while len(asks) < count and (ask := learner.next_ask(budget)) is not None:
            if budget < math.inf and not learner.affords(ask, budget):
                obstacle = learner.spending.obstacle(learner.statistics, arm_of(ask), budget)
                learner.unsaved |= bool(asks) or not had_plan  # No event would show that it was planned.
                break
            learner.hand_out(ask)
            asks.append(ask)
        if (asks or learner.unsaved) and not self.unshared:
            self._write(Event.of_asks("ask", asks))
        else:
            self._position = len(self.log)
        return asks, obstacle or (None if asks else learner.rule.obstacle())

    def tell(self, told: Observations, together: bool, receipts: Iterable[Receipt] = ()) -> None:
        """Record observations that are checked and new."""
        self._position = None
        self._learner.record(told, together)
        self._write(Event.of_tell("batch" if together else "tell", told), receipts)

    def tell_known(self, told: Observations) -> None:
        """Record results on items that are checked and new, and that cost nothing."""
        self._position = None
        self._learner.record(told, together=True, known=True)
        self._write(Event.of_tell("known", told))

    @property
    def history(self) -> Earlier | None:
        """The results that were given as `known`, and do not count as told."""
        return None if self.log.get("history") is None else Earlier(**self.log.get_arrays("history"))

    def add_history(self, rows: Earlier) -> None:
        """In a transaction of its own, which writes only if any is new. It affects only the policy."""
        with self.current():
            if (stored := self.history) is not None and rows.after(stored).equals(stored):
                return
        with self.current(write=True):
            self._position = None
            self.log.put_arrays("history", rows.after(self.history)._asdict())

    def cancel(self, asks: list[Any]) -> None:
        self._position = None
        self._learner.cancel(asks)
        self._write(Event.of_asks("cancel", asks))

    def change(self, settings: Settings) -> None:
        """Add or retire an arm. What was certified of the earlier arms no longer ends the study."""
        event, earlier = change_event(self._learner.settings, settings), self._certificate
        self._position = None
        self._learner.change(settings)
        self._certificate = None
        self.log.put("result", "")
        self.log.put("arms", json.dumps(arms_of(settings)))
        self._write(event)
        if earlier and predates_the_book(earlier):
            say_that_it_starts_anew()

    def _write(self, event: Event, receipts: Iterable[Receipt] = ()) -> None:
        """Log what the learner has just been through, with its book if that has changed."""
        log, learner = self.log, self._learner
        log.append(event, receipts)
        if self._certificate is None and learner.done:
            self._certificate = write_certificate(learner.result())
            log.put("result", self._certificate)
        if self.unshared:
            self._position = self._recorded = len(log)
            return
        self._tail += len(event.packed_arms) // 4 if log.is_file else 0
        if event.kind == "tell" and not (log.is_file or learner.rule.plans_blocks):
            learner.unsaved = False  # The same code makes the same look again, and a book would cost more.
        is_due = learner.unsaved or (self._tail >= _LONGEST_TAIL and self._tail >= learner.samples // 50)
        if is_due and not (self._ask_follows and event.kind == "tell" and not self.done):
            if "format" not in self.stored:
                self.stored = self.stored | {"format": FORMAT, "rule": {"name": learner.rule.name}}
                log.put("settings", json.dumps(self.stored))
            store_book(log, learner)
            self._tail = 0
        self._recorded = len(log)

    @property
    def validator(self) -> Validator | PlayValidator:
        """As of the last transaction."""
        return self._learner.validator

    @property
    def budget(self) -> float:
        return float(self.log.get("budget") or math.inf)

    def set_budget(self, budget: float) -> None:
        """In a transaction of its own, which writes only if the budget is another."""
        with self.current():
            if budget == self.budget:
                return
        with self.current(write=True):
            self.log.put("budget", repr(budget))

    @property
    def failures(self) -> Ints:
        """For each arm, how many observations are the score of a call that failed."""
        stored = json.loads(self.log.get("failures") or "[]")
        return np.array(stored + [0] * (self._learner.settings.shape[0] - len(stored)), np.int64)

    def count_failure(self, arm: int) -> None:
        """Call it in the transaction that records the observation."""
        failures = self.failures
        failures[arm] += 1
        self.log.put("failures", json.dumps(failures.tolist()))

    @property
    def done(self) -> bool:
        return self._certificate is not None or self._learner.done

    def result(self) -> Result:
        """The result, with notes on the observations that it covers."""
        result = self.result_without_notes()
        count = result.samples
        if count not in self._notes:
            self._notes = {count: _notes(self.told.read(self.log).only(slice(count)), self._learner.settings)}
        return dataclasses.replace(result, notes=self._notes[count])

    def result_without_notes(self) -> Result:
        """The learner's, except that what was certified stands even if a later release rounds otherwise."""
        result = dataclasses.replace(self._learner.result(), failures=self.failures)
        return certified(result, self._certificate, self._learner.settings) if self._certificate else result

    def _catch_up(self) -> None:
        """Take up what others have written or, after a call that was cut short, all that is stored."""
        log, start, stored_at = self.log, self._position, book_position(self.log)
        self._position = None
        self._certificate = log.get("result") or None
        if start is None or self._learner.unsaved or (stored_at or 0) > start:
            self._check_parameters()
            start, self._tail = stored_at, 0
            settings = dataclasses.replace(self.settings, history=item_scores(self.history, self.settings))
            self._learner = (
                start_book(log, settings)
                if start is None
                else load_book(log, settings, lambda: self.told.read(log))
            )
            self._parameters = read_parameters(self.settings.problem)
        if start is not None:
            self._tail += catch_up(self._learner, log.events(start))
        if self._certificate and not (
            self._learner.done or names_its_answer(self._certificate, self.settings)
        ):
            self._certificate = None
        if start is None and self._learner.samples and not (self._certificate or self._warned):
            self._warned = True
            if "format" not in self.stored and self._learner.rule.plans_blocks:
                say_that_it_starts_anew()
        self._position = len(log)


def _notes(told: Observations, settings: Settings) -> tuple[str, ...]:
    """Of a pool nothing is assumed but its range. Endless items are checked in their own order."""
    if settings.items is None:
        return find_notes(*settings.sources.by_arm(told)[:2], settings.noise)
    if not settings.items.generalize:
        return ()
    arms, values, _ = told.only(np.argsort(told.items, kind="stable"))  # type: ignore[arg-type]
    return find_notes(arms, values, with_unknown_sigma(settings.noise))
