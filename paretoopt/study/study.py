"""Ask and tell."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from paretoopt.inputs import as_budget, as_count, is_frame, is_position
from paretoopt.learning.learner import Learner
from paretoopt.learning.result import Result
from paretoopt.learning.settings import Settings, check_size
from paretoopt.model.problem import Problem
from paretoopt.noise.models import Noise
from paretoopt.study.batches import as_batch, is_batch
from paretoopt.study.changes import current_settings
from paretoopt.study.export import Export, ids_in_frame
from paretoopt.study.items import tell_items
from paretoopt.study.ledger import Ledger, open_ledger
from paretoopt.study.log import Event, Receipt
from paretoopt.study.observations import ExportedIds, labels, unseen
from paretoopt.study.repeats import Offer, repeated_rows
from paretoopt.study.settings import StoredSettings, is_own, reopen
from paretoopt.study.storage import FileLog
from paretoopt_solvers import interrupts
from paretoopt_solvers.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

Refusal = Callable[[Ints, int], Exception]
"""The error for rows of a tell that seem to have been told before, given how many rows have no known id."""


class Study:
    """An experiment that you drive: ask which arms to sample, and tell what you saw.

    It runs the learner of `identify`, with the same settings. Several threads may share a study, and several
    processes its file.

    Args:
        arms: A count, or a list of names.
        objectives: A count, or a list of names.
        noise: What may be assumed of each sample. The guarantee rests on it.
        problem: The question; by default, the Pareto front.
        minimize: `True`, or the objectives in which smaller is better.
        delta: The greatest chance of certifying a wrong answer.
        sampler: What `ask` follows, as for `identify`.
        stopping: As for `identify`.
        backend: As for `identify`. It is not stored.
        items: The number of items that the arms share, or `"endless"`, as for `identify`. An ask is then a
            pair of an arm and an item.
        costs: The price of one sample of each arm.
        budget: `ask` refuses to spend more, on samples told or pending. A stored one stays unless
            another is given, and `math.inf` lifts it.
        max_samples: `ask` refuses to go beyond this many samples, told or pending. It is not stored.
        seed: For the order in which a batch is weighed, and for a sampler that draws at random.
            Leave it out in a real study: it then comes from entropy, and is stored.
        storage: A SQLite file, to start or to resume; a `tell` that has returned is on the disk.
            Without it the study lives in memory.

    Raises:
        ValueError: If the file holds other settings or a newer format, is damaged or is no study.
            It is left as it was.
    """

    def __init__(
        self,
        arms: Any,
        objectives: Any,
        *,
        noise: Noise,
        problem: Problem | None = None,
        minimize: Any = False,
        delta: float = 0.05,
        sampler: Any = "auto",
        stopping: Any = "proven",
        backend: Any = "auto",
        items: int | str | None = None,
        costs: Any = None,
        budget: float | None = None,
        max_samples: int | None = None,
        seed: int | np.random.Generator | None = None,
        storage: str | os.PathLike[str] | None = None,
    ) -> None:
        self._max_samples = None if max_samples is None else as_count(max_samples, "max_samples", 0)
        limit = as_budget(budget)
        settings = Settings.of(
            arms,
            objectives,
            noise=noise,
            problem=problem,
            minimize=minimize,
            delta=delta,
            sampler=sampler,
            stopping=stopping,
            backend=backend,
            seed=seed,
            items=items,
            costs=costs,
        )
        self._start(open_ledger(settings, storage, same_seed=is_position(seed)))
        if budget is not None:
            self.budget = limit

    @classmethod
    def load(
        cls,
        storage: str | os.PathLike[str],
        *,
        problem: Problem | None = None,
        sampler: Any = None,
        stopping: Any = None,
        backend: Any = "auto",
    ) -> Study:
        """Open a stored study. Code is not stored, so pass a `problem`, `sampler` or `stopping` of your own.

        It keeps its budget. For `max_samples`, resume with `Study(..., storage=, max_samples=)`.
        """
        log = FileLog(storage)
        settings = reopen(log.settings, storage, problem, sampler, stopping, backend)
        has_sampler = sampler is not None or not is_own(log.settings["sampler"])
        return cls._of(Ledger(log, log.settings, settings, has_sampler))

    @classmethod
    def _of(cls, ledger: Ledger) -> Study:
        study = cls.__new__(cls)
        study._max_samples = None
        study._start(ledger)
        return study

    def _start(self, ledger: Ledger) -> None:
        self._ledger = ledger
        with ledger.current():
            pass  # A log that cannot be replayed says so now.

    @property
    def arms(self) -> tuple[str, ...] | None:
        """The arms' names, if they have any."""
        with self._ledger.current() as learner:
            return learner.settings.arms

    @property
    def objectives(self) -> tuple[str, ...] | None:
        """The objectives' names, if they have any."""
        return self._ledger.settings.objectives

    @property
    def done(self) -> bool:
        """Whether the answer is certified."""
        with self._ledger.current():
            return self._ledger.done

    @property
    def pending(self) -> tuple[Any, ...]:
        """The asks not yet told or cancelled, sorted: an arm for each, or pairs of an arm and an item."""
        with self._ledger.current() as learner:
            return learner.asks

    @property
    def spent(self) -> float:
        """What all the observations have cost, including any told after the study was done."""
        with self._ledger.current() as learner:
            return learner.spent

    @property
    def budget(self) -> float | None:
        """The most that the samples told or pending may cost. It is stored, and may be set at any time."""
        with self._ledger.current():
            budget = self._ledger.budget
        return None if budget == math.inf else budget

    @budget.setter
    def budget(self, budget: float | None) -> None:
        limit = as_budget(budget)
        if limit != as_budget(self.budget):
            with self._ledger.current(write=True):
                self._ledger.log.put("budget", repr(limit))

    @overload
    def ask(self, n: None = None) -> Any: ...

    @overload
    def ask(self, n: int) -> list[Any]: ...

    def ask(self, n: int | None = None) -> Any:
        """The position of the arm to sample next, or a list of `n`, allowing for those still pending.

        With `items`, each ask is a pair of an arm and an item. A list is shorter than `n` if the budget or a
        pool runs out, and is empty if all that a pool still needs is pending.

        Raises:
            RuntimeError: If the study is done, has reached `max_samples` or its budget, or has no single ask
                to give.
        """
        asks, obstacle = self._ask(1 if n is None else as_count(n, "n"))
        if not asks and (obstacle or n is None):
            raise RuntimeError(obstacle or "all that is needed is pending: tell or cancel some of it first")
        return asks[0] if n is None else asks

    def _ask(
        self, count: int, check: Callable[[Learner], None] | None = None
    ) -> tuple[list[Any], str | None]:
        """Up to so many asks, and why there are no more, unless they only wait for tells.

        `check` sees the learner first, in the same transaction, and may refuse.
        """
        ledger = self._ledger
        if not ledger.has_sampler:
            own = ledger.stored["sampler"]["own"]
            raise ValueError(f"to ask, open this study with Study.load(path, sampler={own}(...))")
        asks: list[Any] = []
        obstacle = None
        with ledger.current(write=True) as learner:
            if check:
                check(learner)
            if ledger.done:
                return [], "the study is done, so there is nothing to ask; see result()"
            limit, budget = self._max_samples, ledger.budget
            if limit is not None and learner.samples + learner.pending.sum() + count > limit:
                return [], f"{count} more would go beyond max_samples={limit}"
            while len(asks) < count and learner.has_ask():
                if budget < math.inf and not learner.within(budget):
                    obstacle = f"the next sample would go beyond budget={budget:g}, pending asks included"
                    break
                ledger.changing()
                asks.append(learner.ask())
            if asks:
                ledger.record(Event.of_asks("ask", asks))
        return asks, obstacle

    def tell(self, k: Any, values: Any = None, id: Any = None, *, item: Any = None) -> None:
        """Record observations, asked for or not. If any is refused, nothing changes.

        Args:
            k: An arm's position or name; a list of them; or a data frame with a column `arm` and one for
                each objective. The rows of a list or a frame are weighed together, in any order.
            values: The arm's values, as a sequence or by objective name; for a list of arms, a row each.
                A frame or a Series is matched to the arms by its labels, and so is a Series of ids.
            id: A string or an integer that makes a retry safe: told again with the same values it is
                ignored, and with others refused. A batch takes one id, or one for each row,
                where a blank stands for none.
            item: In a study with `items`, the item, or one for each row; a frame has them in a column `item`.
                A pair of an arm and an item counts once, as if it had an id.
        """
        self._tell(k, values, id, item=item)

    def _tell(
        self,
        k: Any,
        values: Any,
        id: Any,
        refusal: Refusal | None = None,
        item: Any = None,
        failed: bool = False,
    ) -> int:
        """Tell, and return how many observations were new.

        With a `refusal`, look for repeated rows. `failed` marks one observation as the score of a failure.
        """
        if values is None and not is_frame(k):
            raise TypeError("tell needs the values that were observed, or a data frame that holds them")
        ledger = self._ledger
        if ledger.settings.items is not None:
            return tell_items(ledger, k, values, id, item, failed)
        if item is not None:
            raise TypeError("this study shares no items, so tell takes none. That takes Study(..., items=)")
        if is_batch(k):
            return self._tell_batch(k, values, id, refusal)
        receipts: list[Receipt] = []
        with ledger.current(write=True) as learner:
            arm, row = learner.validator.one(k, values)
            if id is not None:
                rows, receipts = unseen(ledger.log, id, np.array([arm]), row[None], learner.samples)
                if not rows:
                    return 0
            if refusal:
                self._refuse_repeats(learner, np.array([arm]), row[None], np.arange(1), receipts, refusal)
            ledger.changing()
            learner.tell_checked(arm, row)
            ledger.record(Event.single("tell", arm, row), receipts)
            if failed:
                ledger.count_failure(arm)
        return 1

    def _tell_batch(self, k: Any, values: Any, id: Any, refusal: Refusal | None) -> int:
        ledger = self._ledger
        receipts: list[Receipt] = []
        with ledger.current(write=True) as learner:
            arms, table, id, _ = as_batch(learner, k, values, id)
            if is_frame(k):
                id = ids_in_frame(k, id)
            if isinstance(id, ExportedIds) and Export(ledger.log).starts_with(arms, table, id.times):
                return 0
            fresh = np.arange(len(arms))
            if id is not None:
                rows, receipts = unseen(ledger.log, id, arms, table, learner.samples)
                fresh = fresh[rows]
            if refusal:
                self._refuse_repeats(learner, arms, table, fresh, receipts, refusal)
            arms, table = arms[fresh], table[fresh]
            if len(arms):
                ledger.changing()
                learner.tell_batch(arms, table)
                ledger.record(Event.now("batch", arms, table), receipts)
        return len(arms)

    def _refuse_repeats(
        self,
        learner: Learner,
        arms: Ints,
        values: Floats,
        fresh: Ints,
        receipts: list[Receipt],
        refusal: Refusal,
    ) -> None:
        stored = self._ledger.observations
        stored_arms, stored_values = stored.read(self._ledger.log)
        offer = Offer(
            arms=arms,
            values=values,
            fresh=fresh,
            has_ids=sum(receipt.size for receipt in receipts) == len(fresh),
            stored_arms=stored_arms,
            stored_values=stored_values,
            stored_batches=stored.batches,
            exact=learner.settings.noise.sigma == 0,
        )
        repeated = repeated_rows(offer)
        if len(repeated):
            raise refusal(repeated, len(fresh))

    def cancel(self, k: Any) -> None:
        """Withdraw a pending ask, or a list of them: all, or none if any is not pending.

        Cancelling because of how a sample turned out voids δ. With `items` no item is passed over, so a pair
        that is still needed will be asked for again.
        """
        with self._ledger.current(write=True) as learner:
            if asks := learner.pending_asks(k):
                self._ledger.changing()
                for ask in asks:
                    learner.cancel(ask)
                self._ledger.record(Event.of_asks("cancel", asks))

    def retire(self, arm: int | str) -> None:
        """Take an arm out of the question, for any reason. It keeps its position and its data.

        Its pending asks are cancelled. Whatever rested on it opens again, even if the study was done.
        """
        with self._ledger.current(write=True) as learner:
            self._ledger.change(learner.settings.without(arm))

    def add(self, name: str | None = None, *, cost: float | None = None) -> int:
        """Add an arm after the others, and return its position. What is certified of them is kept.

        Args:
            name: Its name, if the arms have names.
            cost: The price of one of its samples. In a study without `costs`, the others' is 1.
        """
        with self._ledger.current(write=True) as learner:
            arms, objectives = learner.settings.shape
            check_size(arms + 1, objectives)
            self._ledger.change(learner.settings.with_arm(name, cost))
            return learner.settings.shape[0] - 1

    def result(self) -> Result:
        """The state of the question, as `identify` gives it. Once done, only `add` or `retire` changes it."""
        with self._ledger.current():
            return self._ledger.result()

    def summary(self) -> pd.DataFrame:
        """A row for each arm, from all observations, including any told after the study was done.

        The columns are `count`, `pending`, then `mean_X`, `low_X` and `high_X` for each objective X, then
        `status` and `log_evidence`, and `failures` if there are any. With probability 1 − δ, all the
        intervals hold at all times.
        """
        import pandas as pd

        with self._ledger.current() as learner:
            result = self._ledger.result_without_notes()
            estimates = _estimates(learner)
            arms = learner.settings.arms or range(len(result.counts))
            columns: dict[str, Any] = {"count": learner.counts, "pending": learner.pending}
        for c, name in enumerate(labels(self._ledger.stored["objectives"])):
            columns |= {f"{part}_{name}": table[:, c] for part, table in estimates.items()}
        evidence = np.nan if result.log_evidence is None else result.log_evidence
        columns |= {"status": result.status, "log_evidence": evidence}
        if result.failures.any():
            columns["failures"] = result.failures
        return pd.DataFrame(columns, pd.Index(arms, name="arm"))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write every observation to a CSV file, in the order told, with its id and time.

        A name that starts like a formula gets a leading apostrophe, so that a spreadsheet shows it as text.
        An earlier export is replaced, whole or not at all, and any other file is refused.
        """
        with self._ledger.current():
            table = Export(self._ledger.log)
        with interrupts.held():
            table.save(path)

    def _told(self) -> int:
        """The number of observations, including any told after the study was done."""
        with self._ledger.current() as learner:
            return learner.samples

    @property
    def _settings(self) -> StoredSettings:
        """The stored settings, with the arms as they are now."""
        with self._ledger.current():
            return current_settings(self._ledger.log)

    def __repr__(self) -> str:
        with self._ledger.current() as learner:
            arms, objectives = learner.settings.shape
            state = "done" if self._ledger.done else "open"
            return (
                f"<Study of {arms} arms and {objectives} objectives: {learner.samples:,} samples, "
                f"{learner.pending.sum():,} pending, {state}>"
            )


def _estimates(learner: Learner) -> dict[str, Floats]:
    low, high = learner.intervals()
    return {"mean": learner.means, "low": low, "high": high}
