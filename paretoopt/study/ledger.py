"""Keeps a learner in step with its log, whoever else writes to it and wherever a call is cut short."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from paretoopt.inputs import plain
from paretoopt.learning.item_learner import new_learner
from paretoopt.learning.learner import Learner
from paretoopt.learning.result import Result
from paretoopt.learning.settings import ENDLESS, Settings
from paretoopt.learning.validation import Validator
from paretoopt.model.compile import read_parameters
from paretoopt.model.snapshot import Readings
from paretoopt.noise.gaussian import with_unknown_sigma
from paretoopt.notes.checks import find_notes
from paretoopt.study.changes import arms_of, change_event
from paretoopt.study.log import Event, Log, Receipt
from paretoopt.study.observations import Observations
from paretoopt.study.replay import rebuild, replay, restore_snapshot, snapshot
from paretoopt.study.settings import StoredSettings, check_same, describe, is_own, reopen
from paretoopt.study.storage import FileLog
from paretoopt_solvers import interrupts
from paretoopt_solvers.arrays import Floats, Ints

_SNAPSHOT_EVERY = 1000
"""Asks and observations."""
_ARRAYS = {"counts": np.int64, "means": float, "low": float, "high": float, "log_evidence": float}


class Ledger:
    """The log is the truth. The learner is derived from it, and derived again on any doubt."""

    def __init__(self, log: Log, stored: StoredSettings, settings: Settings, has_sampler: bool) -> None:
        """`has_sampler` is False if the study's sampler is the user's own and was not passed."""
        self.log = log
        self.stored = stored
        self.settings = settings
        self.has_sampler = has_sampler
        # A user's own sampler may keep a state that no snapshot holds.
        self._takes_snapshots = isinstance(log, FileLog) and not is_own(stored["sampler"])
        self._position: int | None = None
        """How many events the learner has seen; None if it cannot be trusted."""
        self._recorded: int | None = None
        """The position that holds once this transaction has ended."""
        self._unsaved = 0
        """How many asks and observations the snapshot lacks."""
        self._certificate: str | None = None
        self._parameters: Readings | None = None
        """The problem's CVXPY parameters, as they were when the study was opened."""
        self.observations = Observations(settings.shape[1] + (settings.items is not None))
        """Read only when they are needed, so that asks and tells do not pay for them."""
        self._notes: dict[int, tuple[str, ...]] = {0: ()}
        """The latest notes, by the number of observations that they cover."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Ledger, (self.log, self.stored, self.settings, self.has_sampler)

    @contextmanager
    def current(self, write: bool = False) -> Iterator[Learner]:
        """The learner, up to date. To change it, call `changing` first and `record` afterwards."""
        with interrupts.held(), self.log.lock:
            if self._certificate is None:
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
        if self._parameters is not None and (parameter := self._parameters.changed()) is not None:
            raise ValueError(
                f"the parameter {parameter.name()} has changed since this study began, and its question "
                "is fixed for life. Set it back to go on, and give each study a parameter of its own"
            )

    def changing(self) -> None:
        """Distrust the learner until its change is in the log and the transaction has ended."""
        self._position = None

    def record(
        self, event: Event, receipts: Iterable[Receipt] = (), records: dict[str, str] | None = None
    ) -> None:
        self.log.append([event], receipts)
        for name, value in (records or {}).items():
            self.log.put(name, value)
        if self._learner.done and self._certificate is None:
            self._certificate = _certificate(self._learner.result())
            self.log.put("result", self._certificate)
        self._unsaved += len(event.packed_arms) // 4
        if self._takes_snapshots and self._unsaved >= self._snapshot_every():
            self.log.put("snapshot", snapshot(self._learner, len(self.log)))
            self._unsaved = 0
        self._recorded = len(self.log)

    def _snapshot_every(self) -> int:
        """With items a snapshot holds every observation, so it is taken ever more seldom."""
        return max(_SNAPSHOT_EVERY, 0 if self.settings.items is None else self._learner.samples // 20)

    def change(self, settings: Settings) -> None:
        """Add or retire an arm. What was certified of the earlier arms no longer ends the study."""
        event = change_event(self._learner.settings, settings)
        self.changing()
        self._learner.change(settings)
        self._certificate = None
        self.record(event, records={"result": "", "arms": json.dumps(arms_of(settings))})

    @property
    def validator(self) -> Validator:
        """As of the last transaction."""
        return self._learner.validator

    @property
    def budget(self) -> float:
        return float(self.log.get("budget") or "inf")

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
            arms, values = self.observations.read(self.log)
            self._notes = {count: _notes(arms[:count], values[:count], self._learner.settings)}
        return dataclasses.replace(result, notes=self._notes[count])

    def result_without_notes(self) -> Result:
        """The learner's, except that what was certified stands even if a later release rounds otherwise."""
        result = dataclasses.replace(self._learner.result(), failures=self.failures)
        if self._certificate is None:
            return result
        stored = {name: _tuples(value) for name, value in json.loads(self._certificate).items()}
        for name, kind in _ARRAYS.items():
            stored[name] = stored[name] and np.array(stored[name], kind)
        return dataclasses.replace(result, done=True, open=(), remaining=0, advice=None, **stored)

    def _catch_up(self) -> None:
        start = self._position
        self._position = None
        if start is None or (self._takes_snapshots and len(self.log) - start > _SNAPSHOT_EVERY):
            self._check_parameters()
            restored = restore_snapshot(self.log, self.settings) if self._takes_snapshots else None
            from_start = 0 if self.has_sampler and not self._takes_snapshots else None
            self._learner, start = restored or (new_learner(self.settings), from_start)
            self._parameters = read_parameters(self.settings.problem)
            self._unsaved = 0
        if start is None:
            rebuild(self._learner, self.log.events())
            self._unsaved = _SNAPSHOT_EVERY
        else:
            self._unsaved += replay(self._learner, self.log.events(start))
        self._certificate = self.log.get("result") or None
        self._position = len(self.log)


def open_ledger(settings: Settings, storage: str | os.PathLike[str] | None, same_seed: bool) -> Ledger:
    """Start a study, or resume the one in `storage` under its own rule and, unless `same_seed`, its seed.

    A study that has gained arms may be given with those that it has, or with those that it began with.
    """
    learner = new_learner(settings)
    given = describe(learner)
    if storage is None:
        log = Log()
        log.put("settings", json.dumps(given))
        return Ledger(log, given, settings, has_sampler=True)
    if settings.noise.own_divergences:
        raise ValueError("a stored study cannot hold a Family of your own; leave out storage=")
    with interrupts.held():
        file = FileLog(storage, {"settings": json.dumps(given), "snapshot": snapshot(learner, 0)})
    stored = file.settings
    as_begun = given["arms"] == stored["arms"]
    check_same(
        stored if as_begun else file.current_settings,
        given if same_seed else given | {"seed": stored["seed"]},
        storage,
    )
    if as_begun:
        settings = dataclasses.replace(settings, seed=stored["seed"], rule=stored["rule"])
    else:
        settings = reopen(
            stored, storage, settings.problem, settings.sampler, settings.stopping, settings.backend
        )
    return Ledger(file, stored, settings, has_sampler=True)


def _notes(arms: Ints, values: Floats, settings: Settings) -> tuple[str, ...]:
    """Of a pool nothing is assumed but its range. Endless items are checked in their own order."""
    if settings.items is None:
        return find_notes(arms, values, settings.noise)
    if settings.items != ENDLESS:
        return ()
    by_item = np.argsort(values[:, 0], kind="stable")
    return find_notes(arms[by_item], values[by_item, 1:], with_unknown_sigma(settings.noise))


def _certificate(result: Result) -> str:
    """A finished result as JSON. An answer that JSON cannot hold is left to the replay."""
    answers = ("answer", "answer_names") if _fits_json(result.answer) else ()
    fields = (*answers, "samples", "proven", "rule", "status", *_ARRAYS)
    return json.dumps({name: plain(getattr(result, name)) for name in fields})


def _fits_json(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_fits_json, value))
    return type(value) in (int, str, bool, type(None))


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
