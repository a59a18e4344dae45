"""Run a program so that none of its processes outlives the call, or paretoopt."""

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

KEPT = 2**20
"""So many bytes at the end of each output are kept, at least."""
_GRACE = 0.3
"""Seconds for a program to clean up after SIGTERM, and for output that comes after it has ended."""
_TICK = 0.05
"""Seconds between two looks at a program that is silent."""
_KEEPER = "trap '' HUP INT TERM; read program; read nothing; kill -s KILL -- ${program:+-$program} 0"
"""Leads a call's process group, and kills it when its own input ends, as it does however paretoopt dies.

It is there before the program starts, so no moment is unguarded. It is then told the program's id, since
some programs, such as `timeout`, make a group of their own."""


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


def run_program(words: Sequence[str], timeout: float | None, stop: threading.Event) -> Ended:
    """Run these words with no shell and no input. Raises `Stopped` if `stop` is set before the end."""
    if stop.is_set():
        raise Stopped
    deadline = time.monotonic() + (timeout or math.inf)
    output, errors = Tail(), Tail()
    with _in_own_group(words) as (program, group), selectors.PollSelector() as pipes:
        for pipe, tail in ((program.stdout, output), (program.stderr, errors)):
            pipes.register(pipe, selectors.EVENT_READ, tail)  # type: ignore[arg-type]
        while (status := program.poll()) is None and time.monotonic() < deadline and not stop.is_set():
            _follow(program, pipes)
        if status is None:
            _signal_groups(signal.SIGTERM, group, program.pid)
        # What it has left behind may hold the pipes for ever, or may be a `tee` that is about to write.
        last_moment = time.monotonic() + _GRACE
        while pipes.get_map():
            is_last = time.monotonic() >= last_moment
            _follow(program, pipes)
            if is_last:
                break
    if status != 0 and stop.is_set():
        raise Stopped
    return Ended(status, output, errors)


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


@contextmanager
def _in_own_group(words: Sequence[str]) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """A running program and its process group, all of which is killed when the block ends."""
    nowhere, pipe = subprocess.DEVNULL, subprocess.PIPE
    with (
        subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER], stdin=pipe, stdout=nowhere, stderr=nowhere, env={}, process_group=0
        ) as keeper,
        subprocess.Popen(words, stdin=nowhere, stdout=pipe, stderr=pipe, process_group=keeper.pid) as program,
    ):
        try:
            with suppress(BrokenPipeError):  # The program has killed its own group.
                os.write(keeper.stdin.fileno(), b"%d\n" % program.pid)  # type: ignore[union-attr]
            yield program, keeper.pid
        finally:
            _signal_groups(signal.SIGKILL, keeper.pid, program.pid)
            program.kill()


def _signal_groups(number: int, *groups: int) -> None:
    for group in groups:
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
