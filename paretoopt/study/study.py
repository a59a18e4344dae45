"""Ask and tell."""

from __future__ import annotations

import copy
import json
import math
import os
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from paretoopt.inputs import as_budget, as_count, is_position
from paretoopt.learning.result import Result
from paretoopt.learning.settings import Settings, check_size
from paretoopt.model.design import Design
from paretoopt.model.problem import Problem
from paretoopt.noise.models import Noise
from paretoopt.study.export import Export
from paretoopt.study.known import read_known, stored_results, take_known
from paretoopt.study.ledger import Ledger
from paretoopt.study.observations import labels
from paretoopt.study.opening import open_ledger
from paretoopt.study.plays import cell_actions
from paretoopt.study.settings import is_own, reopen
from paretoopt.study.storage import FileLog
from paretoopt.study.tell import tell
from paretoopt_solvers import interrupts

if TYPE_CHECKING:
    import pandas as pd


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
        items: The ids or the number of the items that the arms share, or `"endless"`, as for `identify`. An
            ask is then a pair of an arm and an item.
        item_weights: As for `identify`.
        generalize: As for `identify`.
        known: Earlier results, as for `identify`. They are stored, and more may be given when it resumes.
        design: What can be measured, if not whole arms in any shares. An ask is then an action's position,
            or under `Design.by_objective` an arm and an objective, and in a pool an item after them.
        costs: The price of one sample of each arm, or the name of the objective that measures it.
        budget: `ask` refuses to spend more, on samples told or pending. A stored one stays unless
            another is given, and `math.inf` lifts it.
        max_samples: `ask` refuses to go beyond this many samples, told or pending, and not counting those
            that were `known`. It is not stored.
        seed: For the order in which a batch is weighed, and for a sampler that draws at random.
            Leave it out in a real study: it then comes from entropy, and is stored.
        storage: A SQLite file, to start or to resume; a `tell` that has returned is on the disk.
            Without it the study lives in memory.

    Raises:
        ValueError: If the file holds other settings or a newer format, is damaged or is no study.
            It is left as it was.

    Examples:
        >>> rng, means = np.random.default_rng(0), [[9, 0], [0, 9], [-9, -9]]
        >>> study = po.Study(["a", "b", "c"], ["speed", "quality"], noise=po.Gaussian(1))
        >>> while not study.done:
        ...     arm = study.ask()
        ...     told = study.tell(arm, rng.normal(means[arm]))
        >>> study.result().answer_names
        ('a', 'b')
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
        items: Any = None,
        item_weights: Any = None,
        generalize: bool = False,
        known: Any = None,
        design: Design | None = None,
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
            item_weights=item_weights,
            generalize=generalize,
            costs=costs,
            design=design,
        )
        earlier = None if known is None else read_known(known, settings)
        self._start(open_ledger(settings, storage, same_seed=is_position(seed)))
        if earlier is not None:
            take_known(self._ledger, earlier)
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
        design: Design | None = None,
    ) -> Study:
        """Open a stored study. Code is not stored, so pass a `problem`, `sampler` or `stopping` of your own.

        Pass the `design` too if it has constraints. The study keeps its budget.
        For `max_samples`, resume with `Study(..., storage=, max_samples=)`.

        Examples:
            >>> import os, tempfile
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     path = os.path.join(folder, "trial.db")
            ...     told = po.Study(2, 1, noise=po.Gaussian(1), storage=path).tell(0, [2.5])
            ...     po.Study.load(path).samples
            1
        """
        log = FileLog(storage)
        settings = reopen(log.settings, storage, problem, sampler, stopping, backend, design)
        has_sampler = sampler is not None or not is_own(log.settings["sampler"])
        study = cls.__new__(cls)
        study._max_samples = None
        study._start(Ledger(log, log.settings, settings, has_sampler))
        return study

    def _start(self, ledger: Ledger) -> None:
        self._ledger = ledger
        with ledger.current():
            pass  # A log that cannot be read says so now.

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
    def noise(self) -> Noise:
        """The noise model."""
        return self._ledger.settings.model

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of its settings as JSON data, such as `seed` and `items`, with the arms as they are now."""
        with self._ledger.current():
            stored = {"items": None, "costs": None, "design": None} | copy.deepcopy(self._ledger.stored)
            return stored | json.loads(self._ledger.log.get("arms") or "{}")

    @property
    def samples(self) -> int:
        """The number of observations, including any told after the study was done."""
        with self._ledger.current() as learner:
            return learner.samples

    @property
    def done(self) -> bool:
        """Whether the answer is certified."""
        with self._ledger.current():
            return self._ledger.done

    @property
    def pending(self) -> tuple[Any, ...]:
        """The asks not yet told or cancelled, sorted, as `ask` gave them."""
        with self._ledger.current() as learner:
            return tuple(map(learner.settings.as_asked, sorted(learner.pending_asks)))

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
        self._ledger.set_budget(as_budget(budget))

    @property
    def metadata(self) -> dict[str, Any]:
        """A copy of your own JSON data in the study, such as what made its results. Set it whole."""
        with self._ledger.current():
            return json.loads(self._ledger.log.get("metadata") or "{}")

    @metadata.setter
    def metadata(self, metadata: dict[str, Any]) -> None:
        if metadata != self.metadata:
            with self._ledger.current(write=True):
                self._ledger.log.put("metadata", json.dumps(dict(metadata)))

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

        Examples:
            >>> study = po.Study(3, 2, noise=po.Gaussian(1))
            >>> sorted(study.ask(3))  # Each arm is tried first.
            [0, 1, 2]
            >>> study.pending
            (0, 1, 2)
        """
        asks, obstacle = self.try_ask(1 if n is None else n)
        if not asks and (obstacle or n is None):
            raise RuntimeError(obstacle or f"all that is needed is pending: {self.result().advice}")
        return asks[0] if n is None else asks

    def try_ask(self, n: int) -> tuple[list[Any], str | None]:
        """Up to `n` asks, and what `ask` would raise for the next; None if that only waits for tells.

        Examples:
            >>> asks, obstacle = po.Study(3, 2, noise=po.Gaussian(1), budget=2).try_ask(3)
            >>> len(asks), "budget" in obstacle
            (2, True)
        """
        ledger, limit, count = self._ledger, self._max_samples, as_count(n, "n")
        if not ledger.has_sampler:
            own = ledger.stored["sampler"]["own"]
            raise ValueError(f"to ask, open this study with Study.load(path, sampler={own}(...))")
        with ledger.current(write=True) as learner:
            taken = learner.samples - learner.spending.free.sum() + learner.pending.sum()
            if limit is None or ledger.done or taken + count <= limit:
                asks, obstacle = ledger.ask(count)
                return list(map(learner.settings.as_asked, asks)), obstacle
        return [], f"{count} more would go beyond max_samples={limit}"

    def tell(
        self, k: Any, values: Any = None, id: Any = None, *, item: Any = None, refuse_repeats: bool = False
    ) -> int:
        """Record observations, asked for or not. If any is refused, nothing changes.

        Args:
            k: An arm's position or name; a list of them; or a data frame with a column `arm` and one for
                each objective. The rows of a list or a frame are weighed together, in any order.
            values: The arm's values, as a sequence or by objective name; for a list of arms, a row each.
                A frame or a Series is matched to the arms by its labels, and so is a Series of ids.
                Under `by_objective` they are any of its objectives, by name or with NaN for the others, and
                each must be a measurement of its own. With listed actions, `k` is an action's position, and
                the values are a row for each of its arms and a number for each of its pairs.
            id: A string or an integer that makes a retry safe: told again with the same values it is
                ignored, and with others refused. A batch takes one id, or one for each row,
                where a blank stands for none.
            item: In a study with `items`, the item, or one for each row; a frame has them in a column `item`.
                A pair of an arm and an item counts once, as if it had an id.
            refuse_repeats: Raise a `ValueError` if rows with no known id are copies of stored ones, as when a
                sheet is told twice. Its `rows` lists them.

        Returns:
            How many of the observations were new.

        Examples:
            >>> study = po.Study(["old", "new"], ["gain", "cost"], noise=po.Gaussian(1))
            >>> study.tell("new", {"gain": 2.5, "cost": 1.0}, id="monday")
            1
            >>> study.tell("new", [2.5, 1.0], id="monday")  # A retry adds nothing.
            0
        """
        with self._ledger.current(write=True) as learner:
            return tell(self._ledger, learner, k, values, id, item, refuse_repeats)

    def cancel(self, k: Any) -> None:
        """Withdraw a pending ask, or a list of them: all, or none if any is not pending.

        Cancelling because of how a sample turned out voids δ. With `items` it does not: a pair that a bet
        waits for is asked for again.

        Examples:
            >>> study = po.Study(3, 2, noise=po.Gaussian(1))
            >>> study.cancel(study.ask())
            >>> study.pending
            ()
        """
        with self._ledger.current(write=True) as learner:
            k = cell_actions(k, learner.settings) if learner.settings.by_objective else k
            if asks := learner.asks.to_cancel(k, learner.statistics.pending):
                self._ledger.cancel(asks)

    def retire(self, arm: int | str) -> None:
        """Take an arm out of the question, for any reason. It keeps its position and its data.

        Its pending asks are cancelled. Whatever rested on it opens again, even if the study was done.

        Examples:
            >>> study = po.Study(["a", "b", "c"], 2, noise=po.Gaussian(1))
            >>> study.retire("b")
            >>> study.result().status
            ('open', 'retired', 'open')
        """
        with self._ledger.current(write=True) as learner:
            self._ledger.change(learner.settings.without(arm))

    def add(self, name: str | None = None, *, cost: float | None = None) -> int:
        """Add an arm after the others, and return its position. What is certified of them is kept.

        Any results under its name that were given as `known` now count as told.

        Args:
            name: Its name, if the arms have names.
            cost: The price of one of its samples. In a study without `costs`, the others' is 1.

        Examples:
            >>> study = po.Study(["a", "b"], 2, noise=po.Gaussian(1))
            >>> study.add("c")
            2
            >>> study.arms
            ('a', 'b', 'c')
        """
        with self._ledger.current(write=True) as learner:
            arms, objectives = learner.settings.shape
            check_size(arms + 1, objectives)
            settings = learner.settings.with_arm(name, cost)
            earlier = stored_results(self._ledger, settings)
            self._ledger.change(settings)
            if earlier is not None:
                self._ledger.tell_known(earlier)
            return arms

    def result(self) -> Result:
        """The state of the question, as `identify` gives it. Once done, only `add` or `retire` changes it.

        Examples:
            >>> study = po.Study(2, 1, noise=po.Gaussian(1))
            >>> told = study.tell([0, 1], [[0.1], [0.2]])
            >>> study.result().answer, study.result().done  # Only a guess so far.
            ((1,), False)
        """
        with self._ledger.current():
            return self._ledger.result()

    def summary(self) -> pd.DataFrame:
        """A row for each arm, from all observations, including any told after the study was done.

        The columns are `count`, `pending`, then `mean_X`, `low_X` and `high_X` for each objective X, then
        `status` and `log_evidence`, and `failures` if there are any. With probability 1 − δ, all the
        intervals hold at all times. Where objectives are measured apart, each has `count_X` and `pending_X`.

        Examples:
            >>> study = po.Study(["old", "new"], ["gain"], noise=po.Gaussian(1))
            >>> told = study.tell(["old", "new", "new"], [[1], [2], [3]])
            >>> study.summary()["mean_gain"].to_dict()
            {'old': 1.0, 'new': 2.5}
        """
        import pandas as pd

        with self._ledger.current() as learner:
            result = self._ledger.result_without_notes()
            means, low, high, _ = learner.estimates()
            arms = learner.settings.arms or range(len(result.counts))
            counts, pending = map(learner.settings.sources.counts, (learner.counts, learner.pending))
        columns: dict[str, Any] = {"count": counts, "pending": pending} if counts.ndim == 1 else {}
        for c, name in enumerate(labels(self._ledger.stored["objectives"])):
            if counts.ndim == 2:
                columns |= {f"count_{name}": counts[:, c], f"pending_{name}": pending[:, c]}
            columns |= {f"mean_{name}": means[:, c], f"low_{name}": low[:, c], f"high_{name}": high[:, c]}
        evidence = np.nan if result.log_evidence is None else result.log_evidence
        columns |= {"status": result.status, "log_evidence": evidence}
        if result.failures.any():
            columns["failures"] = result.failures
        return pd.DataFrame(columns, pd.Index(arms, name="arm"))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write every observation to a CSV file, in the order told, with its id and time.

        A name that starts like a formula gets a leading apostrophe, so that a spreadsheet shows it as text.
        An earlier export is replaced, whole or not at all, and any other file is refused.

        Examples:
            >>> import csv, pathlib, tempfile
            >>> study = po.Study(["old", "new"], ["gain"], noise=po.Gaussian(1))
            >>> told = study.tell("new", [2.5])
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     study.export(path := pathlib.Path(folder, "trial.csv"))
            ...     [row[:2] for row in csv.reader(path.read_text().splitlines())]
            [['arm', 'gain'], ['new', '2.5']]
        """
        with self._ledger.current():
            table = Export(self._ledger.log)
        with interrupts.held():
            table.save(path)

    def __repr__(self) -> str:
        with self._ledger.current() as learner:
            arms, objectives = learner.settings.shape
            state = "done" if self._ledger.done else "open"
            return (
                f"<Study of {arms} arms and {objectives} objectives: {learner.samples:,} samples, "
                f"{learner.pending.sum():,} pending, {state}>"
            )
