"""Step 2 of the round: descend the declaration for the rows that are still open."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt.learning.accounts import half_spaces
from paretoopt.learning.accounts.book import Book
from paretoopt.learning.accounts.equalities import Equalities
from paretoopt.learning.accounts.needs import Needs, needs_of
from paretoopt.learning.accounts.question import Question
from paretoopt.learning.accounts.rows import Estimates, Wanted
from paretoopt.learning.accounts.terms import Terms, terms_of
from paretoopt.learning.accounts.wagers import Wagers
from paretoopt_solvers.arrays import Bools, Floats

ROUNDING = 1e-12
"""A row is ruled out by what is certain only if it fails by more than this share of its terms."""


class OpenQuestion(NamedTuple):
    """What the last descent found. Blocks are planned and bet on from this."""

    estimates: Estimates
    equalities: Equalities | None
    wanted: Wanted
    needs: Needs


def open_question(question: Question, book: Book, estimates: Estimates, wanted: Wanted) -> OpenQuestion:
    needs = needs_of(terms_of(wanted, estimates), book, estimates)
    return OpenQuestion(estimates, question.equalities(estimates), wanted, needs)


def descend(
    question: Question, wagers: Wagers, estimates: Estimates, limits: tuple[Floats, Floats] | None
) -> OpenQuestion | None:
    """What is left to refute, once all that needs no bet is refuted; None if the answer is settled.

    `limits` are bounds that hold the means for certain.
    """
    book = wagers.book
    while True:
        wanted = question.descend(book.standing(), estimates)
        if question.decision.done.item():
            return None
        if question.needs_implications:
            implied, covered = wagers.implications(wanted.keys, question.rows_of)
            if implied.any():
                book.refute(wanted.keys[implied])
                continue
            if covered.any():
                wanted = half_spaces.only(wanted, np.flatnonzero(~covered))
        found = open_question(question, book, estimates, wanted)
        ruled_out = _ruled_out(found.needs.terms, limits)
        if not ruled_out.any():
            return found
        book.refute(wanted.keys[ruled_out])


def _ruled_out(terms: Terms, limits: tuple[Floats, Floats] | None) -> Bools:
    """The rows that no means within the limits satisfy. With no limits, those that cannot move and fail."""
    if limits is None:
        return (np.bincount(terms.rows, minlength=len(terms.keys)) == 0) & (terms.bounds > 0)
    low, high = (limit[terms.arms, terms.objectives] for limit in limits)
    most = terms.coefficients * np.where(terms.coefficients > 0, high, low)
    return terms.by_row(most + ROUNDING * np.abs(most)) < terms.bounds - ROUNDING * np.abs(terms.bounds)
