"""Call the user's function on a study's asks, one or several at a time, and lose no call that has started.

When a run ends, calls that still wait in a standard thread or process pool are withdrawn. Any other
executor, such as Dask's, cannot say which have started, so all that it was given are waited for and
recorded. A call that raises after Ctrl-C stays pending, as Ctrl-C may be why.
"""

from __future__ import annotations

import itertools
import logging
import queue
import threading
import uuid
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from paretoopt.study.evaluation import Failure, evaluate
from paretoopt.study.session import Call, Session
from paretoopt_solvers import interrupts
from paretoopt_solvers.arrays import Floats

LEAD = 64
"""For each worker, so many calls may start after one that is still running."""
TRIES = 8
"""With `failed`, an arm whose first so many calls all raise is taken to be broken."""
GRACE = 0.5
"""After Ctrl-C, running calls are waited for this many seconds, and then in the background."""
_SUBMIT_PATIENCE = 10.0
"""Seconds that Ctrl-C waits for `submit`, which may have to start a process."""
_log = logging.getLogger("paretoopt")
_finishing: dict[Hashable, threading.Thread] = {}
"""By study, the thread that still records what an interrupted run had started."""


class Runner:
    """The loop of `identify`: ask, call the function, and tell.

    Calls that share no items are told in the order in which they started, since the order in which they end
    may depend on their values. One that must wait for its turn is kept on the disk meanwhile.

    A failure is scored only once its arm has succeeded. Until then it is in *doubt*, as the cause may be a
    wrong signature or a bad key, which says nothing about the arm.

    Args:
        executor: None to make each call in this thread.
        workers: How many calls run at a time.
        limit: The number of samples at which to give up, without those that were known beforehand.
        failed: The values of a call that raises; None if that is to end the run.
    """

    def __init__(
        self,
        study: Session,
        sample: Callable[..., Any],
        executor: Executor | None,
        workers: int,
        limit: float,
        failed: Floats | None,
    ) -> None:
        self._study = study
        self._sample = sample
        self._executor = executor
        self._workers = workers
        self._limit = limit
        self._failed = failed
        self._name = uuid.uuid4().hex
        self._started = 0
        self._untold: deque[Call] = deque()
        """The calls that have started and are not yet told, in that order."""
        self._running: dict[Call, Future[Any]] = {}
        self._ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        """Wakes the loop when a future ends."""
        self._doubts: dict[Call, Exception] = {}
        self._successes: dict[int, Floats] = {}
        """For each arm that has succeeded in this run, the values of one such call."""
        self._interrupted = False
        self._call_error: BaseException | None = None
        """The first error of a call. It ends the run, and is raised if the answer still needs samples."""
        self._run_error: Exception | None = None
        """The first error of the study or the executor. It ends the run, and is raised."""
        self._unstored = 0

    def run(self) -> None:
        """Go on until the study is done or at a limit, or something fails. Call it in `interrupts.held`."""
        self._await_earlier_run()
        self._study.resume()
        try:
            self._work()
            self._finish()
        except BaseException:
            self._finish_in_background()
            raise
        if self._run_error is not None:
            raise self._study.explain(self._run_error, self._unstored)
        if self._call_error is not None and not self._study.done:
            raise self._call_error
        if self._call_error is not None:
            _log.warning("a call that was no longer needed failed, and stays pending: %r", self._call_error)

    def _await_earlier_run(self) -> None:
        while (earlier := _finishing.get(self._study.key)) and earlier.is_alive():
            interrupts.heed()
            earlier.join(0.1)

    def _work(self) -> None:
        """Keep the workers busy until there is nothing to start, or something fails."""
        asks: list[Any] = []
        try:
            while self._call_error is None and self._run_error is None:
                interrupts.heed()
                asks = asks or self._study.ask(self._room())
                for ask in asks:
                    self._start(ask)
                if self._study.done:
                    return
                if self._running:
                    self._collect()
                elif self._doubts and not asks:
                    self._decide_doubts()
                elif not asks:
                    return
                asks = self._tell_and_ask()
                self._tell_ready()
        except Exception as error:  # Such as an executor's, once one of its processes is killed.
            self._run_error = self._run_error or error

    def _room(self) -> int:
        """How many calls may start now."""
        taken = self._study.samples - self._study.known + len(self._untold)
        room = min(self._workers - len(self._running), self._limit - taken)
        if self._running:
            room = min(room, next(iter(self._running)).number + LEAD * self._workers - self._started)
        if self._doubts:  # Enough for every arm to have its tries, twice over.
            room = min(room, next(iter(self._doubts)).number + 2 * TRIES * self._study.arms - self._started)
        return max(int(room), 0)

    def _start(self, ask: Any) -> None:
        interrupts.heed()
        call = Call(ask, self._started, f"{self._name}-{self._started}")
        self._started += 1
        arguments = self._sample, self._study.arguments(ask), self._failed is not None, call.token
        if self._executor is None:
            self._untold.append(call)
            self._receive(call, interrupts.lifted, evaluate, *arguments)
            return
        with interrupts.held(_SUBMIT_PATIENCE):
            self._running[call] = future = self._executor.submit(evaluate, *arguments)
            self._untold.append(call)
            future.add_done_callback(self._ended.put)

    def _collect(self) -> None:
        """Wait a moment for a running call to end, and receive all that have."""
        with suppress(queue.Empty):
            self._ended.get(timeout=0.05)
        while not self._ended.empty():
            self._ended.get()
        interrupts.heed()
        for call, future in list(self._running.items()):
            if future.done():
                del self._running[call]
                if future.cancelled() or future.exception() is not None:
                    self._give_up(call, CancelledError() if future.cancelled() else future.exception())
                else:
                    self._receive(call, future.result)

    def _receive(self, call: Call, outcome: Callable[..., Any], *arguments: Any) -> None:
        """Give a call its checked values, which `outcome` returns, or put it in doubt, or give it up."""
        try:
            values = outcome(*arguments)
            if not isinstance(values, Failure):
                self._study.accept(call, values)
        except Exception as error:
            self._give_up(call, error)
            return
        if isinstance(values, Failure):
            self._receive_failure(call, values.error)
        elif call.row is not None and call.arm not in self._successes:
            self._successes[call.arm] = call.row
            self._score_doubts(call.arm, call.row)

    def _receive_failure(self, call: Call, error: Exception) -> None:
        interrupts.heed()
        if self._interrupted:  # Ctrl-C may be its cause, as it also reaches the programs that a call runs.
            self._give_up(call, error)
            return
        self._doubts[call] = error
        if call.arm in self._successes:
            self._score_doubts(call.arm, self._successes[call.arm])
        elif sum(doubt.arm == call.arm for doubt in self._doubts) >= TRIES:
            self._give_up_arm(call.arm)

    def _score_doubts(self, arm: int, success: Floats) -> None:
        """Give an arm's failures the values of `failed`."""
        for call in [call for call in self._doubts if call.arm == arm]:
            error = self._doubts.pop(call)
            _log.warning("%s raised %r, and takes the values of `failed`", self._study.mention(call), error)
            call.row, call.failed = self._study.failure_row(arm, self._failed, success), True

    def _decide_doubts(self) -> None:
        """No further call can clear these arms, so go by whether they succeeded in an earlier run."""
        for arm in dict.fromkeys(call.arm for call in self._doubts):
            success = self._study.earlier_success(arm)
            if success is None:
                self._give_up_arm(arm)
            else:
                self._score_doubts(arm, success)

    def _give_up_arm(self, arm: int) -> None:
        calls = [call for call in self._doubts if call.arm == arm]
        errors = [self._doubts.pop(call) for call in calls]
        errors[0].add_note(
            f"Every call of this arm has raised, {len(calls)} in all, so none takes the values of `failed`. "
            "Mend the function, or if these failures are real, let it return those values."
        )
        for call, error in zip(calls, errors, strict=True):
            self._give_up(call, error)

    def _give_up(self, call: Call, error: Any) -> None:
        """Its ask stays pending, so the next run starts with it."""
        self._untold.remove(call)
        if self._call_error is None:
            error.add_note(f"This came from {self._study.mention(call)}, which has not been recorded.")
            self._call_error = error

    def _tell_and_ask(self) -> list[Any]:
        """The next asks, if they can be had in one step with the tells whose turn has come."""
        turns = filter if self._study.shares_items else itertools.takewhile
        ready = list(turns(lambda call: call.row is not None, self._untold))
        if not ready or self._call_error is not None:
            return []
        asks = self._study.tell_and_ask(ready, self._room())
        for call in ready if asks is not None else ():
            self._untold.remove(call)
        return asks or []

    def _tell_ready(self) -> None:
        """Tell the calls whose turn has come, and keep those that must wait."""
        while self._untold and self._untold[0].row is not None:
            self._tell(self._untold[0])
        waiting = [call for call in self._untold if call.row is not None]
        if self._study.shares_items:
            for call in waiting:
                self._tell(call)
        elif not all(call.kept for call in waiting):
            try:
                self._study.keep(waiting)
            except Exception as error:
                self._run_error = self._run_error or error

    def _tell(self, call: Call) -> None:
        try:
            self._study.tell(call)
        except ValueError as refusal:
            self._give_up(call, refusal)
            return
        except Exception as error:
            self._run_error = self._run_error or error
            self._unstored += not call.kept
        self._untold.remove(call)

    def _finish(self) -> None:
        """Withdraw what has not started, and record the rest as it ends, since it is paid for."""
        unstarted = self._withdraw()
        self._tell_ready()
        while self._running:
            self._collect()
            self._tell_ready()
        # What has no values by now is in doubt, or was cut off in this thread. Its ask stays pending.
        self._untold = deque(call for call in self._untold if call.row is not None)
        self._tell_ready()
        if unstarted and self._study.done:
            self._study.cancel(unstarted)

    def _withdraw(self) -> list[Any]:
        """Cancel the calls that have not started, and return their asks.

        Only the standard executors can be trusted with that. Dask's "cancels" a call that then goes on.
        """
        if not isinstance(self._executor, ThreadPoolExecutor | ProcessPoolExecutor):
            return []
        calls = [call for call, future in self._running.items() if future.cancel()]
        for call in calls:
            del self._running[call]
            self._untold.remove(call)
        return [call.ask for call in calls]

    def _finish_in_background(self) -> None:
        self._interrupted = True
        if not self._untold:
            return
        key = self._study.key

        def finish() -> None:
            try:
                self._finish()
            finally:
                _finishing.pop(key, None)
            if self._run_error is not None:
                _log.error("%s", self._study.explain(self._run_error, self._unstored))

        _finishing[key] = thread = threading.Thread(target=finish, name="paretoopt")
        thread.start()
        thread.join(GRACE)
        if thread.is_alive():
            _log.warning("some calls are still running. They will be recorded as they end")
