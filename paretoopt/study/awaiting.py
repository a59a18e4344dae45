"""Await what an `async def` function returns, from any thread, whether or not that runs an event loop."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from typing import Any

_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process. One loop serves all runs, since a client's connections belong to the loop that made them."""
_starting = threading.Lock()


def awaited(awaitable: Awaitable[Any]) -> Any:
    """Its result or its error. If the wait is interrupted, it is cancelled."""
    outcome: Future[Any] = Future()

    async def settle() -> None:
        try:
            outcome.set_result(await awaitable)
        except BaseException as error:  # A SystemExit would end the loop, and with it every other call.
            outcome.set_exception(error)

    task = asyncio.run_coroutine_threadsafe(settle(), _loop())
    try:
        return outcome.result()
    finally:
        task.cancel()


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            _loops[os.getpid()] = loop = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="paretoopt-async", daemon=True).start()
        return _loops[os.getpid()]
