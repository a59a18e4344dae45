"""Make Ctrl-C wait a moment, for a step that must not be cut in two.

Python raises `KeyboardInterrupt` between any two steps of the main thread. That may be after a lock is taken
and before its `with` begins, after a call is submitted and before its future is kept, or in a library that
swallows the exception. Inside `held()`, Ctrl-C is only noted, and is raised when the block ends. A block that
is still running after `PATIENCE` is in a wait or a long computation, and is interrupted there.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # The wrappers in `signal` would double the time of a tell.
import _thread
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import FrameType
from typing import Any

PATIENCE = 0.5
"""How many seconds Ctrl-C waits."""
LONG_PATIENCE = 30.0
"""The same for an import, which would break a library if it were cut short."""
_NO_HOLD = nullcontext()
_innermost: _Hold | None = None


def held(patience: float = PATIENCE) -> AbstractContextManager[Any]:
    """A block in which Ctrl-C waits. Within another such block, it waits for the end of the outer one."""
    if _innermost is not None and not _innermost.lifted and _innermost.patience >= patience:
        return _NO_HOLD
    handler = _signal.getsignal(_signal.SIGINT)
    return _Hold(handler, patience) if callable(handler) and _in_main_thread() else _NO_HOLD


def heed() -> None:
    """Raise a Ctrl-C that is waiting. A long block calls this wherever it can safely end."""
    hold = _innermost
    if hold is not None and (hold.pressed or hold.raised) and _in_main_thread():
        hold.deliver()


def lifted(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in which Ctrl-C acts at once, such as the user's."""
    hold = _innermost
    if hold is None or not _in_main_thread():
        return function(*arguments)
    try:
        hold.lifted = True
        heed()
        # In one statement, so that Ctrl-C cannot come between the result and the hold.
        result, hold.lifted = function(*arguments), False
    finally:
        hold.lifted = False
    return result


def _in_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


class _Hold:
    """Stands in for the program's handler of Ctrl-C, and calls it later."""

    def __init__(self, handler: Callable[[int, FrameType | None], Any], patience: float) -> None:
        self.handler = handler
        self.patience = patience
        self.lifted = False
        self.pressed = False
        """Whether a Ctrl-C waits for the handler."""
        self.raised: BaseException | None = None
        """What the handler raised. It is raised again in case it was swallowed."""
        self._outer = _innermost
        self._timer: threading.Timer | None = None
        self._overdue = False
        self._ending = False

    def __enter__(self) -> None:
        global _innermost
        _signal.signal(_signal.SIGINT, self._on_signal)
        _innermost = self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._ending = True
        self._stop_timer()
        self.uninstall()
        if self.pressed or self.raised not in (None, error):
            self.deliver()

    def uninstall(self) -> None:
        global _innermost
        _innermost = self._outer
        found = _signal.signal(_signal.SIGINT, self.handler)
        if found != self._on_signal:  # The user's function has set a handler, which may call this one.
            _signal.signal(_signal.SIGINT, found)
        self.lifted = True

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        was_pressed, self.pressed = self.pressed, True
        if self.lifted or (self._overdue and not self._ending):
            self.deliver(frame)
        elif not (was_pressed or self._ending):
            self._timer = threading.Timer(self.patience, self._lose_patience)
            self._timer.daemon = True
            self._timer.start()

    def _lose_patience(self) -> None:
        self._overdue = True
        _thread.interrupt_main()

    def _stop_timer(self) -> None:
        timer, self._timer = self._timer, None
        if timer is not None:
            timer.cancel()
            timer.join()
        self._overdue = False

    def deliver(self, frame: FrameType | None = None) -> None:
        """Call the program's handler, which as a rule raises `KeyboardInterrupt`."""
        self._stop_timer()
        pressed, self.pressed = self.pressed, False
        if pressed:
            try:
                self.handler(_signal.SIGINT, frame)
            except BaseException as error:
                self.raised = error
        if self.raised is not None:
            raise self.raised


def _uninstall_in_child() -> None:
    """A worker process that is forked inside a block never comes to its end."""
    while _innermost is not None:
        _innermost.uninstall()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_uninstall_in_child)
