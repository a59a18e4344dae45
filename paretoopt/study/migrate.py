"""Studies in formats 1 to 3, which hold a log and no book. All that knows of them is here and in `format_1`.

Such a study starts a new book. Its old observations are weighed in the order told, with each bet planned from
those before it. Its first change stores that book, in the same transaction.
"""

from __future__ import annotations

import logging
from collections import Counter
from typing import Any

from paretoopt.learning.asks import arm_of
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations, joined
from paretoopt.learning.rules.accounts import Accounts
from paretoopt.learning.settings import Settings
from paretoopt.study.book import unknown_event
from paretoopt.study.changes import CHANGES, after_event
from paretoopt.study.log import TELLS, Log

_REPLACED_RULES = ("accounts/1", "accounts/2", "arm-by-arm/1", "shared-items/1")


def with_current_rule(stored: dict[str, Any], changed: bool) -> dict[str, Any]:
    """Stored settings, with the rule that now serves them. Only the accounts let the arms have `changed`."""
    by_default = stored["stopping"] in ("proven", "arm-by-arm", "shared-items")
    if stored["rule"]["name"] not in _REPLACED_RULES and not (by_default and stored.get("format") is None):
        return stored
    own_choice = by_default and not changed and "own" in stored["problem"]
    rule = {"name": None if own_choice else Accounts.name}
    return stored | {"stopping": "proven" if by_default else stored["stopping"], "rule": rule}


def start_book(log: Log, settings: Settings) -> Learner:
    """A new learner that has been told all the observations of a log, and has its pending asks."""
    learner, shares_items = Learner(settings), settings.items is not None
    pending: Counter[Any] = Counter()
    run: list[Observations] = []

    def tell_run() -> None:
        """Single tells go in bulk. On items their order means nothing."""
        if run:
            learner.record(joined(run), together=shares_items)
            run.clear()

    for event in log.events():
        if event.kind == "ask":
            pending.update(event.asks)
        elif event.kind == "cancel":
            pending.subtract(event.asks)
        elif event.kind in CHANGES:
            tell_run()
            for pair in pending.elements() if shares_items else ():  # The user may have seen their results.
                learner.hand_out(pair)
            learner.change(after_event(learner.settings, event))
            learner.cancel(learner.pending_asks)
            pending = Counter({ask: n for ask, n in pending.items() if learner.settings.in_play[arm_of(ask)]})
        elif event.kind in TELLS:
            told = event.observations(shares_items)
            for ask in told.pairs() if shares_items else told.arms.tolist():
                if pending[ask] > 0:
                    pending[ask] -= 1
            if event.kind == "batch" and not shares_items:
                tell_run()
                learner.record(told, together=True)
            else:
                run.append(told)
        else:
            raise unknown_event(event)
    tell_run()
    for ask in pending.elements():
        learner.hand_out(ask)
    learner.unsaved = True
    return learner


def say_that_it_starts_anew() -> None:
    logging.getLogger("paretoopt").warning(
        "this study was stored by an earlier release, and its observations have been weighed again by the "
        "current rule. Some statuses may have reopened. Those that it showed before had a δ of their own"
    )
