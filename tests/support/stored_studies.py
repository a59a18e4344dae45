"""What is asked of every study that a release has stored, whatever its format."""

import sqlite3
from contextlib import closing

import numpy as np

from paretoopt.json_data import plain
from paretoopt.study.book import book_position


def execute(path, statement, *arguments):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, arguments).fetchall()


def logged(path):
    """The events and the receipts, as the file has them."""
    events = execute(path, "SELECT number, kind, time, arms, data FROM events ORDER BY number")
    return events, execute(path, "SELECT * FROM receipts ORDER BY id")


def stated(facts):
    """What facts say, as JSON data. Their wording and their order may change."""
    return sorted([list(f.arms), sorted(map(list, f.terms)), f.bound, stated(f.options)] for f in facts)


def all_it_says(study):
    """What a study in format 4 must say to every later release, as JSON data. No guess is among it."""
    result = study.result()
    said = {name: getattr(result, name) for name in ("arms", "done", "samples", "counts", "status", "spent")}
    said |= {"answer": result.answer if result.done else None, "facts": stated(result.facts)}
    said |= {"pending": study.pending, "budget": study.budget, "told": study.samples}
    return plain(said | {"settings": study.settings})


def book_of(study):
    """All that the study's learner holds, in a form that compares exactly."""
    with study._ledger.current() as learner:
        saved = dict(learner.save())
    if "rule.book.accounts.keys" in saved:  # Their order is that of a hash table.
        order, rows = saved["rule.book.accounts.keys"].argsort(), saved["rule.book.accounts.rows"]
        saved = {name: array for name, array in saved.items() if not name.startswith("rule.book.rows.")}
        saved |= {
            name: array[order] for name, array in saved.items() if name.startswith("rule.book.accounts.")
        }
        saved["rows"] = rows.sum()
    return {name: (array.shape, np.asarray(array).tobytes()) for name, array in saved.items() if array.size}


def events_after_the_book(study):
    with study._ledger.current():
        return len(study._ledger.log) - book_position(study._ledger.log)
