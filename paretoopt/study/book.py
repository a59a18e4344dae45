"""The learner as a study stores it: its book, and the few events that came after.

The book is written in the transaction of any ask or tell that draws a block, places a bet or weighs the
evidence. The events after it did none of that, so going through them again repeats no decision.

A block that is drawn but yields no ask, as at the end of a budget, gets an empty `ask` event. Under a
threshold rule, opening runs the sampler again for the asks since the last look.

The book is an `.npz` archive, whose arrays are part of the stored format. A list of records is stored by
field: `X.name` joins that field of all the records, and `X.name.lengths` gives the length of each part. An
empty list has no arrays. The words are those of docs/guarantees.md, "The accounts rule".

- `statistics.*`, `final.*`: each arm's counts and moments, now and when the run ended.
- `spending.*`: by action, how many plays were `free`, and of measured costs the sum that was `paid` and the
  `dearest`.
- `asks.planned`, `asks.pending`: the asks not yet handed out and, on items, the pending pairs, in order.
- `rule.decision.*`, `rule.question.settled`: whether it is `done`; for a front, which arms are settled,
  which are a `member`, and each one's `rival`.
- `rule.book.capital`: c.
- `rule.book.accounts.*`: each account's `keys`, its `balances` before the first order, whether it is
  `refuted`, and the number of its set's `rows`, which is 0 for a curved set.
- `rule.book.rows.*`: those rows Σ `coefficients`·λ[`entries`] ≥ `bounds`, each with so many `terms`. Entry
  k·d + c is objective c of arm k.
- `rule.book.orders.*`: a list, by block, from the first that is not `final`: the `keys`, the credit
  `limits` and the least `log_factors`.
- `rule.book.bets.*`: a list, for each order that is not final. By row: `kinds` (1 by cell, 2 by item, 3
  symmetric), `openings` θG and `groups` m. By term: `rows`, `arms`, `objectives`, `slopes` θa, `reaches`,
  `powers` and `variances`.
- `rule.book.blocks.*`, `rule.book.values`: their blocks. By result: `arms`, `items`, `units`, `places`,
  `predictions`, and its values or NaN. Without items, an arm's samples are numbered in the order weighed.
  Then each arm's `reaches` and `centres`, and the pairs that were pending, as `awaited_arms` and
  `awaited_items`. Where items are not drawn alike, each result's `rates` ρ and `caps` N/w, and each arm's
  `least_rates`; these are else empty or absent.
- `rule.design.allotted`, `handed_over`, `fresh_arms`, `fresh_values`: without items: how many samples of
  each arm belong to a block, how many have been put into the blocks, and the others.
- `rule.design.drawn.*`, `backed`, `next_item`: on items: every block so far, whether it had bets, and the
  first endless item that none has had.

Under a design, the asks, the counts, `allotted`, `handed_over` and `fresh_arms` go by action, and a block's
`arms` and `reaches` by source. Where m actions measure a source, play number n of the j-th of them has the
item n·m + j. The `settings` hold the `design`, but of its constraints only whether there are any, and the
`result` holds the `plays`.

A key of the built-in front is 1 + 2((m + 1)·p + c) + t. It stands for "b leads a in score c", or for c = m
in all m scores, with the tolerance if t = 1, where p = (a + b)(a + b + 1)/2 + b. Any other key is `key_of`
in `learning/accounts/tree.py`. All other arrays are guesses of the policy, which a later release may drop.
Under a threshold rule there are no accounts, and `rule.*` is that rule's state.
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
