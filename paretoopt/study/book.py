"""The learner as a study stores it: its book, and the few events that came after.

The book is written in the transaction of any ask or tell that draws a block, places a bet or weighs the
evidence. The events after it did none of that, so going through them again repeats no decision.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable

from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.study.changes import CHANGES, after_event, arms_of, with_arms
from paretoopt.study.log import TELLS, Event, Log


def store_book(log: Log, learner: Learner) -> None:
    header = {"events": len(log), "arms": arms_of(learner.settings) if learner.settings.changed else None}
    log.put_arrays("book", learner.save())
    log.put("book header", json.dumps(header))
    learner.unsaved = False


def book_position(log: Log) -> int | None:
    """How many events the stored book covers; None if there is no book."""
    header = log.get("book header")
    return header and json.loads(header)["events"]


def load_book(log: Log, settings: Settings, told: Callable[[], Observations]) -> Learner:
    """The learner as of `book_position`. `told` gives all the observations, which only items need."""
    arms, arrays = json.loads(log.get("book header"))["arms"], log.get_arrays("book")
    learner = Learner(with_arms(settings, arms) if arms else settings)
    count = arrays["statistics.samples"].item()
    learner.restore(arrays, None if settings.items is None else told().only(slice(count)))
    return learner


def catch_up(learner: Learner, events: Iterable[Event]) -> int:
    """Go through the events that came after a book, and count their asks and observations."""
    count = 0
    for event in events:
        count += len(event.packed_arms) // 4
        if event.kind == "ask":
            for ask in event.asks:
                _hand_out(learner, ask)
        elif event.kind == "cancel":
            learner.cancel(event.asks)
        elif event.kind in CHANGES:
            learner.change(after_event(learner.settings, event))
        elif event.kind in TELLS:
            told = event.observations(learner.settings.items is not None)
            if learner.rule.plans_blocks and not learner.done:
                learner.recall(told)
            else:
                learner.record(told, event.kind != "tell", event.kind == "known")
        else:
            raise unknown_event(event)
    return count


def _hand_out(learner: Learner, ask: int | tuple[int, int]) -> None:
    """A sampler that plans ask by ask runs again, to keep its state. The log has the last word."""
    if learner.rule.plans_blocks or learner.done:
        learner.hand_out(ask)
    else:
        learner.next_ask()
        learner.hand_out(ask)
        learner.asks.planned.clear()


def unknown_event(event: Event) -> ValueError:
    return ValueError(f"the study holds a {event.kind!r} event, from a later release. Upgrade paretoopt")
