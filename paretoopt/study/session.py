"""A study as the runner sees it. All that `identify` needs of the ledger and the learner is here."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.progress import Bar
from paretoopt.learning.result import Result
from paretoopt.learning.settings import Settings
from paretoopt.study.ledger import Ledger
from paretoopt.study.locks import UNCHANGED
from paretoopt.study.tell import tell_call
from paretoopt_solvers.arrays import Floats


@dataclass(eq=False, slots=True)
class Call:
    """One call of the user's function."""

    ask: Any
    """An arm or an action, or a pair of an arm and an item."""
    number: int
    """How many calls of this run started before it."""
    token: str
    """A name that no other call has, in any run."""
    row: Floats | None = None
    """The values that count for it, once they are known."""
    failed: bool = False
    """Whether those are the values of `failed`."""
    kept: bool = False
    """Whether it is stored as waiting for its turn."""
    checked_at: int | None = None
    """How many samples the study had when the values were checked. Further ones may rule them out."""
    told_before: int | None = None
    """How many samples the study had when this one was about to be told."""

    @property
    def arm(self) -> int:
        return self.ask[0] if isinstance(self.ask, tuple) else self.ask


class Session:
    """One run's use of a study, whose arms must stay those of `settings`, which the function knows."""

    def __init__(self, ledger: Ledger, settings: Settings, bar: Bar) -> None:
        self._ledger = ledger
        self._settings = replace(settings, items=ledger.settings.items)
        self._bar = bar
        self._left_pending: deque[Any] = deque()
        self.arms = settings.shape[0]
        self.shares_items = settings.items is not None
        self.key: Hashable = self._ledger.log.lock
        """The same for all sessions of this process on one file."""
        self.samples = 0
        self.known = 0
        """How many of those were known beforehand."""
        self.done = False
        """These three are as of the last ask or tell."""
        self._refresh()

    def _refresh(self) -> None:
        with self._ledger.current() as learner:
            self._follow(learner)

    def _follow(self, learner: Learner) -> None:
        """Take note of where the study stands. Another process may have changed it."""
        self.samples, self.done = learner.samples, self._ledger.done
        self.known = learner.spending.free.sum().item() if self.shares_items else 0
        if learner.settings.shape[0] != self.arms:
            arms = list(learner.settings.arms or ()) or learner.settings.shape[0]
            raise ValueError(f"arms were added to the stored study, so pass them all: arms={arms!r:.300}")
        self._bar.follow(learner)

    def resume(self) -> None:
        """Tell what an earlier run kept, and queue the asks that it left, unless they exceed the budget."""
        with self._ledger.current():
            kept = json.loads(self._ledger.log.get("held") or "[]")
        for token, arm, values, *failed in kept:
            # The ask of a row that is refused stays pending.
            with suppress(ValueError), self._ledger.current(write=True) as learner:
                tell_call(self._ledger, learner, arm, values, token, None, any(failed))
        with self._ledger.current() as learner:
            self._follow(learner)
            asks = learner.pending_asks
            affordable = learner.spending.is_within(learner.statistics, self._ledger.budget)
        # Pairs that are cancelled come again, in their order, if a bet waits for them.
        kept = 0 if not affordable else self.arms if self.shares_items else len(asks)
        self._left_pending.extend(asks[:kept])
        self.cancel(asks[kept:])

    def ask(self, count: int) -> list[Any]:
        """Up to so many asks; none if the study is done, is at its budget or waits for tells."""
        if self._left_pending or not count:
            self._refresh()
        if self.done:
            return []
        asks = [self._left_pending.popleft() for _ in range(min(count, len(self._left_pending)))]
        if len(asks) < count:
            with self._ledger.current(write=True) as learner:
                self._follow(learner)
                asks += self._ledger.ask(count - len(asks))[0]
        return asks

    def arguments(self, ask: Any) -> tuple[Any, ...]:
        """What the user's function is given."""
        asked = self._settings.as_asked(ask)
        return asked if isinstance(asked, tuple) else (asked,)

    def accept(self, call: Call, values: Any) -> None:
        """Give a call its values, or raise the error with which `tell` would refuse them."""
        call.checked_at = self.samples
        call.row = self._ledger.validator.one(call.arm, values)[1]

    def tell(self, call: Call) -> None:
        """Record a call. Doing so again, after Ctrl-C, does not count it twice."""
        if call.told_before is not None and not (self.shares_items or call.kept):
            with self._ledger.current() as learner:
                self.samples = learner.samples
            if self.samples > call.told_before:
                return
        with self._ledger.current(write=True) as learner:
            self._record(call, learner)
        self.samples = learner.samples

    def tell_and_ask(self, calls: list[Call], count: int) -> list[Any] | None:
        """Both in one commit, which is most of what a quick call costs in a file.

        None if it has done neither. `tell` and `ask` then do it apart, and each gives its own error.
        """
        if self._left_pending or not self._ledger.log.is_file:
            return None
        before = self.samples, self.done
        try:
            with self._ledger.tells_and_ask() as learner:
                for call in calls:
                    self._record(call, learner)
                asks = self._ledger.ask(count)[0]
                self._follow(learner)
        except Exception:
            self.samples, self.done = before
            for call in calls:
                call.told_before = None
            return None
        return asks

    def _record(self, call: Call, learner: Learner) -> None:
        call.told_before = learner.samples
        id = call.token if call.kept else None
        item = call.ask[1] if self.shares_items else None
        is_new = call.ask in learner.asks.pending if self.shares_items else id is None
        if is_new and call.checked_at == learner.samples:  # So it needs no second check.
            items = None if item is None else np.array([item])
            self._ledger.tell(Observations(np.array([call.arm]), np.array([call.row]), items), together=False)
        else:
            item = self.arguments(call.ask)[-1] if self.shares_items else None
            tell_call(self._ledger, learner, call.arm, call.row, id, item, call.failed)

    def keep(self, calls: list[Call]) -> None:
        """Store the calls that wait for their turn, so that `resume` finds them after a crash."""
        for call in calls:
            call.kept = True
        rows = [(call.token, call.arm, np.asarray(call.row).tolist(), call.failed) for call in calls]
        with self._ledger.current(write=True):
            self._ledger.log.put("held", json.dumps(rows))

    def cancel(self, asks: list[Any]) -> None:
        with self._ledger.current(write=True) as learner, suppress(ValueError):
            if items := self._settings.items:
                asks = [(action, items.id(item)) for action, item in asks]
            # Another process may have answered or withdrawn one of them.
            if asks := learner.asks.to_cancel(asks, learner.statistics.pending):
                self._ledger.cancel(asks)

    def earlier_success(self, arm: int) -> Floats | None:
        """The means of an arm that has a sample which is no failure; else None."""
        with self._ledger.current() as learner:
            return (
                learner.statistics.means[arm].copy()
                if learner.counts[arm] > self._ledger.failures[arm]
                else None
            )

    def failure_row(self, arm: int, failed: Any, success: Floats) -> Floats:
        """What counts for a failure. An exact objective, such as a price, stays what it is for this arm."""
        return np.where(self._settings.noise.sigma[arm] == 0, success, failed)

    def mention(self, call: Call) -> str:
        if self.shares_items:
            return f"the evaluation of {self._settings.mention_pair(call.ask)}"
        return f"a sample of {self._settings.mention_action(call.arm)}"

    def explain(self, error: Exception, unstored: int) -> Exception:
        """An error of the file speaks of one ask or tell. Say what is true of the whole run."""
        if not (isinstance(error, OSError) and str(error).endswith(UNCHANGED)):
            return error
        return type(error)(
            f"{str(error).removesuffix(UNCHANGED)}Samples in the file: {self.samples:,}. Finished calls that "
            f"could not be stored: {unstored:,}. Once that is mended, the same call resumes"
        )

    def result(self, late: bool) -> Result:
        """With `late`, it counts the calls that were running when it was certified, as they are paid for."""
        with self._ledger.current() as learner:
            self._follow(learner)
            self._bar.follow(learner, last=True)
            result = self._ledger.result()
            if not late:
                return result
            means, low, high, _ = learner.estimates()
            totals: dict[str, Any] = {
                "samples": learner.samples,
                "plays": learner.counts,
                "spent": learner.spent,
            }
            totals["counts"] = learner.settings.sources.counts(learner.counts)
            return replace(result, means=means, low=low, high=high, **totals)
