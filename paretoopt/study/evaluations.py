"""Run the user's function on a study's asks, several at a time, and lose nothing that has finished."""

from __future__ import annotations

import json
import logging
import math
import queue
import threading
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass, field
from typing import Any

from paretoopt.inputs import mention
from paretoopt.learning.progress import Bar
from paretoopt.study.study import Study
from paretoopt_solvers.arrays import Floats

LEAD = 64
"""For each worker, so many evaluations may start after one that is not yet told, which holds them up."""
GRACE = 0.5
"""After Ctrl-C, running evaluations are waited for this many seconds, and then in the background."""
_log = logging.getLogger("paretoopt")
_finishing: dict[Any, threading.Thread] = {}
"""By the lock of a study's file, the thread that still collects what an interrupted call had started."""


@dataclass(frozen=True)
class Failure:
    """Stands for the values of an evaluation that raised, where a score for that was declared."""

    reason: str


def evaluate(sample: Callable[..., Any], ask: Any, may_fail: bool, token: str) -> Any:
    """One evaluation. The token makes each call unique, as Dask would hand equal calls the same result."""
    try:
        return sample(*ask) if isinstance(ask, tuple) else sample(ask)
    except Exception as error:
        if not may_fail:
            raise
        return Failure(repr(error))


class AtOnce(Executor):
    """Runs each call in the caller's thread."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


@dataclass(eq=False)
class _Job:
    ask: Any
    number: int
    token: str
    future: Future[Any]
    row: Floats | None = None
    """Its checked values, once it has finished."""
    held: bool = False
    told_before: int | None = None
    """How many observations the study had when this one was about to be told. After Ctrl-C, that
    shows whether it was."""

    @property
    def arm(self) -> int:
        return self.ask[0] if isinstance(self.ask, tuple) else self.ask


@dataclass(eq=False)
class Evaluations:
    """One call of `identify` on a study.

    Samples that share no items are told in the order in which they were asked, since the order in which they
    finish may depend on their values. One that must wait for its turn is *held*, on the disk too.
    """

    study: Study
    sample: Callable[..., Any]
    executor: Executor
    workers: int
    limit: int | None
    failed: Floats | None
    """The values of an evaluation that raises; None if that is to end the call."""
    _jobs: dict[str, _Job] = field(default_factory=dict)
    """Those that are not yet told, in the order asked."""
    _finished: queue.SimpleQueue[_Job] = field(default_factory=queue.SimpleQueue)
    _started: int = 0
    _running: int = 0
    _error: BaseException | None = None

    def run(self, bar: Bar) -> None:
        """Evaluate until the study is done or at a limit. What an earlier call left comes first."""
        ledger = self.study._ledger
        if earlier := _finishing.pop(ledger.log.lock, None):
            while earlier.is_alive():
                earlier.join(0.1)
        self._tell_held()
        unanswered = deque(self._unanswered())
        try:
            self._work(unanswered, bar)
            self._finish()
        except KeyboardInterrupt:
            self._finish_in_background()
            raise
        if self._error is not None and not self.study.done:
            raise self._error
        if self._error is not None:
            _log.warning("an evaluation that was no longer needed failed, and stays pending: %r", self._error)

    def _work(self, unanswered: deque[Any], bar: Bar) -> None:
        """Go on until there is nothing to start, or something fails."""
        try:
            while self._error is None and self._start_more(unanswered, bar):
                self._collect(self._wait())
                while not self._finished.empty():  # A call that starts may bring the process down.
                    self._collect(self._wait())
        except Exception:  # Such as an executor's, once one of its processes is killed.
            self._finish()
            raise

    def _tell_held(self) -> None:
        """Tell what a crash left on the disk. The ids keep any of it from counting twice."""
        with self.study._ledger.current():
            held = json.loads(self.study._ledger.log.get("held") or "[]")
        for token, arm, values in held:
            self.study.tell(arm, values, id=token)

    def _hold(self, job: _Job) -> None:
        job.held = True
        held = [(one.token, one.arm, one.row.tolist()) for one in self._jobs.values() if one.row is not None]
        with self.study._ledger.current(write=True):
            self.study._ledger.log.put("held", json.dumps(held))

    def _unanswered(self) -> tuple[Any, ...]:
        """The asks that an earlier call left pending. Beyond the budget, they are cancelled."""
        with self.study._ledger.current() as learner:
            asks, budget = learner.asks, self.study._ledger.budget
            if (learner.counts + learner.pending) @ learner.settings.prices <= budget:
                return asks
        self.study.cancel(list(asks))
        return ()

    def _start_more(self, unanswered: deque[Any], bar: Bar) -> bool:
        """Give every free worker an ask, and say whether there is anything to wait for."""
        with self.study._ledger.current() as learner:
            bar.follow(learner)
            if self.study._ledger.done:
                return False
            left = math.inf if self.limit is None else self.limit - learner.samples - len(self._jobs)
        oldest = next((job.number for job in self._jobs.values()), self._started)
        free = int(min(self.workers - self._running, oldest + LEAD * self.workers - self._started, left))
        asks = [unanswered.popleft() for _ in range(min(free, len(unanswered)))]
        if len(asks) < free:
            asks += self.study._ask(free - len(asks))[0]
        for ask in asks:
            token = uuid.uuid4().hex
            future = self.executor.submit(evaluate, self.sample, ask, self.failed is not None, token)
            self._jobs[token] = job = _Job(ask, self._started, token, future)
            self._started += 1
            self._running += 1
            future.add_done_callback(lambda _, job=job: self._finished.put(job))  # type: ignore[misc]
        return bool(self._jobs)

    def _wait(self) -> _Job:
        while True:
            try:  # On some systems a wait with no timeout does not hear Ctrl-C.
                return self._finished.get(timeout=0.1)
            except queue.Empty:
                pass

    def _collect(self, job: _Job) -> None:
        """Tell a finished job, and any that waited for it. Calling it again does no harm."""
        self._running -= 1
        if job.token not in self._jobs:
            return
        if job.row is None:
            self._check(job)
        if isinstance(job.ask, tuple) and job.row is not None:
            self._tell(job)
        while (first := next(iter(self._jobs.values()), None)) and first.row is not None:
            self._tell(first)
        if job.token in self._jobs:
            self._hold(job)

    def _check(self, job: _Job) -> None:
        error = CancelledError() if job.future.cancelled() else job.future.exception()
        if error is not None:
            self._give_up(job, error)
            return
        values = job.future.result()
        if isinstance(values, Failure):
            _log.warning("%s raised %s, and takes the values of `failed`", self._mention(job), values.reason)
            values = self.failed
        try:
            job.row = self.study._ledger.validator.one(job.arm, values)[1]
        except (TypeError, ValueError) as refusal:
            self._give_up(job, refusal)

    def _tell(self, job: _Job) -> None:
        study = self.study
        try:
            if isinstance(job.ask, tuple):
                study.tell(job.arm, job.row, item=job.ask[1])
            elif job.held:
                study.tell(job.arm, job.row, id=job.token)
            elif job.told_before in (None, told := study._told()):
                job.told_before = told
                study.tell(job.arm, job.row)
        except ValueError as error:
            self._give_up(job, error)
        else:
            del self._jobs[job.token]

    def _give_up(self, job: _Job, error: BaseException) -> None:
        """The ask stays pending, so the next call starts with it."""
        del self._jobs[job.token]
        if self._error is None:
            error.add_note(f"This came from {self._mention(job)}, which has not been recorded.")
            self._error = error

    def _mention(self, job: _Job) -> str:
        arm = mention("arm", job.arm, self.study.arms)
        return (
            f"the evaluation of {arm} on item {job.ask[1]}"
            if isinstance(job.ask, tuple)
            else f"a sample of {arm}"
        )

    def _finish(self) -> None:
        """Withdraw what has not started, and record the rest as it ends, since it is paid for."""
        unstarted = [
            self._jobs.pop(job.token).ask for job in list(self._jobs.values()) if job.future.cancel()
        ]
        if unstarted and self.study.done:
            self.study.cancel(unstarted)
        while self._jobs:
            ended = [job for job in self._jobs.values() if job.future.done() and not job.held]
            first = next(iter(self._jobs.values()))
            for job in ended or [first if first.held else self._wait()]:
                self._collect(job)

    def _finish_in_background(self) -> None:
        thread = threading.Thread(target=self._finish, name="paretoopt")
        thread.start()
        thread.join(GRACE)
        if thread.is_alive():
            _finishing[self.study._ledger.log.lock] = thread
            _log.warning("some evaluations are still running. They will be recorded as they end")
