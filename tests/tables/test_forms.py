import numpy as np
import pandas as pd

from paretoopt.tables.arguments import read_argument


def test_standard_errors_totals_and_a_count_become_means_and_standard_deviations():
    frame = pd.DataFrame({"arm": ["a", "b"], "x": [1.5, 2.5], "sem": [0.5, 1], "time": [8.0, 6.0]})
    table = read_argument(frame, count=4, se={"x": "sem"}, totals="time")
    assert table.values.tolist() == [[1.5, 2], [2.5, 1.5]]
    np.testing.assert_array_equal(table.summaries.sds, [[1, np.nan], [2, np.nan]])
    assert (table.summaries.counts == 4).all()
    assert (table.summaries.rates, table.summaries.bare) == ((), (1,))


def test_rows_keep_their_units_and_the_columns_that_could_group_them():
    frame = pd.DataFrame({"arm": list("aabb"), "store": list("ppqr"), "week": [1, 2, 1, 2], "x": 0.5})
    frame = frame.assign(city=list("uuuv"), clerk=list("klmn"))
    table = read_argument(frame, arm="arm", block="week", unit="store", ignore="clerk", folds=2)
    assert (table.unit.tolist(), table.block.tolist(), table.folds) == ([0, 0, 1, 2], [0, 1, 0, 1], 2)
    (city,) = table.groupings
    assert (city.name, sorted(np.bincount(city.labels))) == ("city", [1, 3])
