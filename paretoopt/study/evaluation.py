"""One call of the user's function, which may run in another thread or process."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from paretoopt.study.awaiting import awaited


@dataclass(frozen=True)
class Failure:
    """Stands for the values of a call that raised, where a score for that was declared."""

    error: Exception

    def __reduce__(self) -> tuple[Any, ...]:
        """An exception that cannot be unpickled would break a pool of processes, so its text is sent."""
        try:
            return Failure, (pickle.loads(pickle.dumps(self.error)),)
        except Exception:
            return Failure, (RuntimeError(repr(self.error)),)


def evaluate(sample: Callable[..., Any], arguments: tuple[Any, ...], may_fail: bool, token: str) -> Any:
    """One call. The token makes it unique, as Dask would hand equal calls the same result."""
    try:
        values = sample(*arguments)
        return awaited(values) if hasattr(values, "__await__") else values
    except Exception as error:
        if not may_fail:
            raise
        return Failure(error)
