"""From a log back to a learner.

The evidence is a function of the tells and the stored rule alone, so any release can rebuild it, whatever
its samplers do. A snapshot only saves time and carries the sampler's state. It is used by no code but the
code that wrote it.
"""

from __future__ import annotations

import functools
import hashlib
import io
import json
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import paretoopt
import paretoopt_solvers
from paretoopt.learning.item_learner import ItemLearner, new_learner
from paretoopt.learning.learner import Learner
from paretoopt.learning.settings import Settings
from paretoopt.study.changes import CHANGES, after_event, arms_of, with_arms
from paretoopt.study.log import TELLS, Event, Log


@functools.cache
def _code() -> str:
    """A hash of this release's source."""
    folders = [Path(package.__path__[0]) for package in (paretoopt, paretoopt_solvers)]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def snapshot(learner: Learner, position: int) -> bytes:
    """The state of a learner that has seen this many events."""
    file = io.BytesIO()
    arms = json.dumps(arms_of(learner.settings)) if learner.settings.changed else ""
    np.savez_compressed(file, _code=_code(), _position=position, _arms=arms, **learner.save())  # type: ignore[arg-type]
    return file.getvalue()


def restore_snapshot(log: Log, settings: Settings) -> tuple[Learner, int] | None:
    """The stored learner, and how many events it has seen; None if the snapshot is no use."""
    try:
        with np.load(io.BytesIO(log.get("snapshot") or b""), allow_pickle=False) as stored:
            if stored["_code"] != _code():
                return None
            arrays = dict(stored)
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None
    del arrays["_code"]
    position = int(arrays.pop("_position"))
    arms = str(arrays.pop("_arms"))
    learner = new_learner(with_arms(settings, json.loads(arms)) if arms else settings)
    learner.restore(arrays)
    return learner, position


def replay(learner: Learner, events: Iterable[Event]) -> int:
    """Go through events one by one, and count their arms.

    The sampler runs too, to keep its state, but the log has the last word.
    """
    count = 0
    for event in events:
        arms = event.arms
        count += len(arms)
        if event.kind == "ask":
            for ask in event.asks:
                _replay_ask(learner, ask)
        elif event.kind == "cancel":
            for ask in event.asks:
                learner.cancel(ask)
        elif event.kind in CHANGES:
            learner.change(after_event(learner.settings, event))
        elif event.kind in TELLS and isinstance(learner, ItemLearner):
            table = event.values.reshape(len(arms), -1)
            learner.tell_items(arms, table[:, 0].astype(np.int64).tolist(), table[:, 1:])
        elif event.kind == "tell":
            learner.tell(int(arms[0]), event.values)
        elif event.kind == "batch":
            learner.tell_batch(arms, event.values.reshape(len(arms), -1))
        else:
            raise _unknown(event)
    return count


def _replay_ask(learner: Learner, ask: Any) -> None:
    asked = None if learner.done or isinstance(learner, ItemLearner) else learner.ask()
    if asked != ask:
        if asked is not None:
            learner.cancel(asked)
        learner.replay_ask(ask)


def rebuild(learner: Learner, events: Iterable[Event]) -> None:
    """Give a new learner the evidence and the pending asks of a whole log, in bulk and with no sampler."""
    if isinstance(learner, ItemLearner):
        replay(learner, events)
        return
    pending = [0] * learner.settings.shape[0]
    run: list[Event] = []

    def tell_run() -> None:
        if run:
            joined = Event(
                "tell", 0, b"".join(e.packed_arms for e in run), b"".join(e.packed_values for e in run)
            )
            learner.tell_many(joined.arms, joined.values.reshape(len(run), -1))
            run.clear()

    for event in events:
        if event.kind in CHANGES:
            tell_run()
            replay(learner, [event])
            pending = (np.append(pending, 0)[: learner.settings.shape[0]] * learner.settings.in_play).tolist()
            continue
        if event.kind not in ("ask", "cancel", "tell", "batch"):
            raise _unknown(event)
        step, packed = 1 if event.kind == "ask" else -1, event.packed_arms
        for k in [int.from_bytes(packed, "little")] if len(packed) == 4 else event.arms.tolist():
            pending[k] = max(pending[k] + step, 0)
        if event.kind == "tell":
            run.append(event)
        if event.kind == "batch" or len(run) == 65_536:
            tell_run()
        if event.kind == "batch":
            replay(learner, [event])
    tell_run()
    for k in np.repeat(range(len(pending)), pending).tolist():
        learner.replay_ask(k)


def _unknown(event: Event) -> ValueError:
    return ValueError(f"the study holds a {event.kind!r} event, from a later release. Upgrade paretoopt")
