"""Make Ctrl-C wait for the end of a step that must not be cut in two."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

PATIENCE = 5.0
"""The seconds after which a further Ctrl-C no longer waits, so that a step which hangs can be ended."""


class _Hold:
    """A handler of Ctrl-C that keeps it for the handler which it stands in for."""

    def __init__(self, handler: Callable[[int, FrameType | None], Any]) -> None:
        self.handler = handler
        self.is_over = False
        self._pressed_at: float | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self._pressed_at is None:
            self._pressed_at = time.monotonic()
        if self.is_over or time.monotonic() - self._pressed_at > PATIENCE:
            self.deliver(frame)

    def deliver(self, frame: FrameType | None = None) -> None:
        if self._pressed_at is not None:
            self._pressed_at = None
            self.handler(signal.SIGINT, frame)


@contextlib.contextmanager
def uninterrupted() -> Iterator[Callable[[], None]]:
    """Hold back Ctrl-C until the block ends, or until it calls the function that this yields.

    Within another such block, Ctrl-C is passed on to that one. Only the main thread is ever interrupted, so
    in any other this does nothing.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    hold = _Hold(handler)
    try:
        signal.signal(signal.SIGINT, hold)
        yield hold.deliver
    finally:
        hold.is_over = True
        if signal.getsignal(signal.SIGINT) is hold:  # The block may have set a handler of its own.
            signal.signal(signal.SIGINT, handler)
        hold.deliver()
