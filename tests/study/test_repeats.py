import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.observations import Observations
from paretoopt.study.repeats import repeated_rows

LAWS = {
    "continuous": lambda rng, n: rng.normal(5, 1, (n, 2)),
    "two decimals": lambda rng, n: rng.normal(5, 1, (n, 2)).round(2),
    "large counts": lambda rng, n: rng.normal(5000, 500, (n, 2)).round(),
    "mostly zero": lambda rng, n: rng.exponential(1, (n, 1)) * (rng.random((n, 1)) < 0.3),
    "one decimal": lambda rng, n: rng.normal(5, 1, (n, 1)).round(1),
    "thirtieths": lambda rng, n: rng.binomial(30, 0.7, (n, 1)) / 30,
    "ratings": lambda rng, n: rng.integers(1, 6, (n, 3)) * 1.0,
    "yes and no": lambda rng, n: rng.integers(0, 2, (n, 2)) * 1.0,
}


def sheet(law, n, seed):
    rng = np.random.default_rng(seed)
    return rng.integers(0, 4, n), LAWS[law](rng, n)


def repeats(old, new, has_ids=False, continuous=True):
    fresh, tables = list(range(len(new[0]))), None if has_ids else [range(len(old[0]))]
    return np.array(repeated_rows(Observations(*old), Observations(*new), fresh, tables, continuous))


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(("stored", "told"), [(100, 1), (100, 100), (5000, 20), (5000, 5000)])
def test_fresh_samples_are_seldom_taken_for_repeats(law, stored, told):
    refused = [
        len(repeats(sheet(law, stored, n), sheet(law, told, 100 + n))) > 0
        for n in range(40 if stored < 1000 else 5)
    ]
    assert np.mean(refused) <= 0.05


@pytest.mark.parametrize("law", list(LAWS)[:4])
@pytest.mark.parametrize("size", [20, 50_000])
def test_a_shuffled_sheet_that_has_grown_is_found(law, size):
    arms, values = sheet(law, size + 5, 0)
    order = np.random.default_rng(1).permutation(size + 5)
    assert len(repeats((arms[:size], values[:size]), (arms[order], values[order]))) == size


@pytest.mark.parametrize("law", LAWS)
def test_the_start_of_a_long_sheet_is_found_under_any_law(law):
    arms, values = sheet(law, 200, 0)
    assert repeats((arms, values), (arms[:100], values[:100]), has_ids=True).tolist() == list(range(100))
    assert repeats((arms[:100], values[:100]), (arms, values), has_ids=True).tolist() == list(range(100))


@pytest.mark.parametrize("law", ["one decimal", "ratings", "yes and no"])
@pytest.mark.parametrize("stored", [1, 3, 30, 300])
def test_one_equal_row_of_coarse_data_is_no_repeat(law, stored):
    arms, values = sheet(law, stored, 0)
    for row in range(min(stored, 30)):
        one = arms[row : row + 1], values[row : row + 1]
        assert not len(repeats((arms, values), one, has_ids=True, continuous=False))


def test_one_equal_row_of_precise_data_is_found_among_new_ones():
    old, (arms, values) = sheet("continuous", 1000, 0), sheet("continuous", 50, 1)
    arms[17], values[17] = old[0][400], old[1][400]
    assert repeats(old, (arms, values)).tolist() == [17]


@pytest.mark.parametrize("size", [1, 2, 30])
def test_a_sheet_of_yes_and_no_never_counts_twice_as_it_grows(size):
    study, (arms, values) = po.Study(4, 2, noise=po.Bernoulli()), sheet("yes and no", 3 * size, 0)
    for end in (size, 2 * size):
        assert study.tell(arms[end - size : end], values[end - size : end]) == size
        for more in (0, size):
            with pytest.raises(ValueError, match="told before") as refusal:
                study.tell(arms[: end + more], values[: end + more], refuse_repeats=True)
            assert (refusal.value.rows, study.samples) == (list(range(end)), end)
