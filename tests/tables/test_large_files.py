"""The limits, and the fast reader of a file's body against the slow one."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paretoopt.tables.cells import number
from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request
from support.tables import MEANS


def test_the_limits_refuse_before_the_rest_is_read(read):
    many = "arm,x\n" + "".join(f"a{k},1\n" for k in range(3000)) + "z,oops\n"
    with pytest.raises(ValueError, match="row 1002 brings arm number 1,001, and the limit is 1,000"):
        read(many, Request())
    wide = ",".join(f"c{c}" for c in range(33)) + "\n" + ",".join("1" * 33) + "\n"
    with pytest.raises(ValueError, match="more objectives than the limit of 32"):
        read(wide, MEANS)


def test_memory_is_a_small_multiple_of_the_file(read):
    content = ("arm,x,y,remark\n" + f"a,1.5,2.5,{'word ' * 40}\n" * 30_000).encode()
    tracemalloc.start()
    table = read(content, Request("arm", ["x", "y"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.values.shape == (30_000, 2)
    assert peak < 2.5 * len(content)


@pytest.mark.parametrize("row", [2**n + k for n in (17, 18) for k in (1, 2)])
def test_a_cell_too_many_is_seen_where_pandas_starts_a_new_chunk(read, row):
    content = "arm,x,y\n" + "a,1,2\n" * (row - 2) + "a,1,5,2\n" + "b,1,2\n"
    with pytest.raises(ValueError, match=f"row {row} has 4 cells"):
        read(content.encode("utf-8-sig"), Request())


def test_labels_and_numbers_do_not_depend_on_the_chunk_that_they_are_in(read):
    content = "arm,item,x\nb,3,1\n" + "007,3,1.5\n" * 300_000 + "007,3.0,−2\n007,q,2\n"
    table = read(content, Request(block="item"))
    assert (table.arms, table.block[-3:].tolist()) == (("b", "007"), [0, 0, 1])
    assert table.values[-3:, 0].tolist() == [1.5, -2, 2]


CELLS = st.text("0123456789.,eE+- ", min_size=1, max_size=6) | st.sampled_from(
    ["inf", "-Infinity", "nan", "NAN", "1d3", "0x1", "1_0", "1f", "1e400", "99999999999999999999"]
)


@given(CELLS, st.sampled_from(".,"))
@settings(derandomize=True, max_examples=150, deadline=None)
def test_pandas_reads_a_cell_as_the_slow_reader_does(tmp_path_factory, cell, mark):
    path = tmp_path_factory.getbasetemp() / "cell.csv"
    path.write_text(f"arm;x\na;0{mark}5\nb;{cell}\n")
    if np.isfinite(expected := number(cell, mark)):
        assert read_table(path, Request("arm", ["x"])).values[1, 0] == expected
    else:
        with pytest.raises(ValueError, match="row 3, column 'x'"):
            read_table(path, Request("arm", ["x"]))


@pytest.mark.parametrize(
    "title", ['"Harvest\nreport",\n', '5" pots\n\n', 'Note:, "wet,\ncold"\n', 'By, "us,"\n', "\r\n\r\n"]
)
@pytest.mark.parametrize("rows", [3, 70_000], ids=["small", "large enough to be read in parallel"])
def test_a_title_is_as_long_for_pandas_as_for_the_header(read, title, rows):
    table = read(f"{title}arm,x,remark\nb,2.5,\n" + f"a,1.5,{'word' * 20}\n" * rows, Request("arm", ["x"]))
    assert (table.arms, len(table.rows)) == (("b", "a"), rows + 1)
