"""The columns in which a book's sets are stored, against plain lists."""

import numpy as np
import pytest

from paretoopt.learning.accounts.sets import SetRows
from paretoopt_solvers.union import Row


def random_row(rng):
    size = rng.integers(1, 5)
    return Row(tuple(rng.permutation(9)[:size].tolist()), tuple(rng.normal(size=size).tolist()), rng.normal())


@pytest.mark.parametrize("seed", range(10))
def test_any_sets_come_back_in_the_order_asked_for(seed):
    rng, stored = np.random.default_rng(seed), SetRows()
    keys = rng.permutation(100)[:20]
    sets = {key: tuple(random_row(rng) for _ in range(rng.integers(4))) for key in keys.tolist()}
    for key, rows in sets.items():
        stored.add(key, rows)
    chosen = rng.permutation(keys)[: 2 * seed]
    rows = [row for key in chosen for row in sets[key]]
    assert {name: column.tolist() for name, column in stored.saved(chosen).items()} == {
        "accounts.rows": [len(sets[key]) for key in chosen],
        "rows.terms": [len(row.entries) for row in rows],
        "rows.bounds": [row.bound for row in rows],
        "rows.entries": [entry for row in rows for entry in row.entries],
        "rows.coefficients": [a for row in rows for a in row.coefficients],
    }
    assert stored.missing(np.r_[200, chosen, 200, 101]).tolist() == [101, 200]
