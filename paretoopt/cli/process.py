"""Run a program so that none of its processes outlives paretoopt."""

import math
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from subprocess import DEVNULL, PIPE
from typing import Any

KEPT = 2**20
"""So many bytes at the end of each output are kept, at least."""
_GRACE = 0.3
"""Seconds for a program to clean up after SIGTERM, and for output that comes after it has ended."""
_TICK = 0.05
"""Seconds between two looks at a program that is silent."""
_KEEPER = """
trap '' HUP INT TERM
echo ready
while read line; do program=$line; done
kill -s KILL -- ${program:+-$program} 0
"""
"""Leads a process group, and kills it when its own input ends, as that does however paretoopt dies.

It is there before a program starts, so no moment is unguarded. It is told the id of the program that is
running, since some, such as `timeout`, make a group of their own."""


class Stopped(BaseException):
    """A call was cut short because the run is ending. It is no `Exception`, so it is never scored."""


@dataclass
class Tail:
    """The end of an output of any length."""

    data: bytearray = field(default_factory=bytearray)
    is_cut: bool = False

    def add(self, chunk: bytes) -> None:
        self.data += chunk
        if len(self.data) > 2 * KEPT:
            del self.data[:-KEPT]
            self.is_cut = True


@dataclass(frozen=True)
class Ended:
    """How a program ended."""

    status: int | None
    """Its exit status, or minus the signal that killed it; None if it ran out of time."""
    output: Tail
    errors: Tail


class _Group:
    """A process group for one call at a time. Starting one for each would double the cost of a quick call."""

    def __init__(self) -> None:
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER],
            bufsize=0,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env={},
            process_group=0,
        )
        with self._keeper.stdout as ready:  # type: ignore[union-attr]
            ready.readline()
        self._ids = [self._keeper.pid]

    @contextmanager
    def running(self, words: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
        """A program in this group. When the block ends it is killed, and what it has left is told to end."""
        streams: dict[str, Any] = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE}
        with subprocess.Popen(words, bufsize=0, process_group=self._keeper.pid, **streams) as program:
            try:
                self._guard(program.pid)
                yield program
            finally:
                program.kill()
                _signal_group(program.pid, signal.SIGKILL)
                self._guard()
                self.signal(signal.SIGTERM)

    def _guard(self, *program: int) -> None:
        self._ids[1:] = program
        with suppress(BrokenPipeError):  # The program has killed its whole group.
            self._keeper.stdin.write(f"{program[0] if program else ''}\n".encode())  # type: ignore[union-attr]

    def signal(self, number: int) -> None:
        for group in self._ids:
            _signal_group(group, number)

    def kill(self) -> None:
        with self._keeper:
            self.signal(signal.SIGKILL)


class Programs:
    """Runs programs, on any number of threads. `close` kills all that they have left behind."""

    def __init__(self) -> None:
        self._free: list[_Group] = []

    def run(self, words: Sequence[str], timeout: float | None, stop: threading.Event) -> Ended:
        """Run these words with no shell and no input. Raises `Stopped` if `stop` is set before the end."""
        if stop.is_set():
            raise Stopped
        try:
            group = self._free.pop()
        except IndexError:
            group = _Group()
        is_tidy = False
        try:
            ended, is_tidy = _run_in(group, words, timeout, stop)
        finally:
            if is_tidy:
                self._free.append(group)
            else:
                group.kill()
        if ended.status != 0 and stop.is_set():
            raise Stopped
        return ended

    def close(self) -> None:
        while self._free:
            self._free.pop().kill()


def _run_in(
    group: _Group, words: Sequence[str], timeout: float | None, stop: threading.Event
) -> tuple[Ended, bool]:
    """How the program ended, and whether it did so well, with nothing left that holds its pipes."""
    deadline = time.monotonic() + (timeout or math.inf)
    output, errors = Tail(), Tail()
    with group.running(words) as program, selectors.PollSelector() as pipes:
        for pipe, tail in ((program.stdout, output), (program.stderr, errors)):
            pipes.register(pipe, selectors.EVENT_READ, tail)  # type: ignore[arg-type]
        while (status := program.poll()) is None and time.monotonic() < deadline and not stop.is_set():
            _follow(program, pipes)
        if status is None:
            group.signal(signal.SIGTERM)
        # What it has left behind may hold the pipes for ever, or may be a `tee` that is about to write.
        last_moment = time.monotonic() + _GRACE
        while pipes.get_map():
            is_last = time.monotonic() >= last_moment
            _follow(program, pipes)
            if is_last:
                break
        return Ended(status, output, errors), status == 0 and not pipes.get_map()


def _follow(program: subprocess.Popen[bytes], pipes: selectors.BaseSelector) -> None:
    """Wait a moment for output and keep it or, once there can be no more, for the program's end."""
    if not pipes.get_map():
        pause = _TICK / 1024  # As a rule it is just ending, and `wait` would first sleep for a millisecond.
        while program.poll() is None and pause < _TICK:
            time.sleep(pause)
            pause *= 2
        return
    for pipe, _ in pipes.select(_TICK):
        if chunk := os.read(pipe.fd, 2**16):
            pipe.data.add(chunk)
        else:
            pipes.unregister(pipe.fd)


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group that has only zombies.
        os.killpg(group, number)


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Yields the event that Ctrl-C, SIGTERM and SIGHUP set. They end the block, with a shell's exit status.

    A signal that is ignored stays so, as under `nohup`.
    """
    stop, received = threading.Event(), []

    def on_signal(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal may come while `set` holds its lock.
            stop.set()
        if number == signal.SIGINT:
            raise KeyboardInterrupt
        signal.raise_signal(signal.SIGINT)  # The library makes that one wait while it stores a call.

    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    earlier = {n: signal.signal(n, on_signal) for n in endings if signal.getsignal(n) != signal.SIG_IGN}
    # Programs inherit these, so one that prompts at the terminal gets an error, and is not suspended.
    earlier |= {n: signal.signal(n, signal.SIG_IGN) for n in (signal.SIGTTIN, signal.SIGTTOU)}
    try:
        yield stop
    except (KeyboardInterrupt, Stopped):
        raise SystemExit(128 + (received or [signal.SIGINT])[0]) from None
    finally:
        stop.set()
        for number, handler in earlier.items():
            signal.signal(number, handler)
