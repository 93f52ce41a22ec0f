import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.errors import InputError, LimitError
from kernelindex.readers.formats.data_files import open_grid, peek_header
from kernelindex.readers.lexicon.dates import parse_date
from tests.support import snapshot_of

HEADER = ["kernel", "size", "time (ms)"]
ROWS = [["tiled", 1024, 0.5], ["naive", 65536, 1250.25]]


def read(data, note=lambda message: None):
    grid = open_grid(snapshot_of(data))
    rows = [cells for _, cells in grid.rows(note)]
    return grid.header, [[grid.number(cell) or cell for cell in cells] for cells in rows]


@pytest.mark.parametrize(
    "data",
    [
        "kernel,size,time (ms)\ntiled,1024,0.5\nnaive,65536,1250.25",
        "kernel;size;time (ms)\ntiled;1.024;0,5\nnaive;65.536;1.250,25\n",
        "kernel;size;time (ms)\ntiled;1\u00a0024;0,5\nnaive;65\u202f536;1 250,25\n",
        'kernel,size,time (ms)\ntiled,"1,024",0.5\nnaive,"65,536","1,250.25"\n',
        'kernel,size,time (ms)\ntiled,1.024,"0,5"\nnaive,65.536,"1250,25"\n',
        "kernel\tsize\ttime (ms)\ntiled\t1'024\t5e-1\nnaive\t65536.0\t１２５０.25\n",
        "sep=|\nkernel|size|time (ms)\ntiled|1024|0.5\nnaive|65536|1250.25\n",
        "Results, March,\n\nkernel , size , time (ms) ,\ntiled , 1024 , 0.5 ,\n"
        ",,\nnaive,65536,1250.25,\n",
        "# kernel,size,time (ms)\n# warm\ntiled,1024,0.5\nnaive,65536,1250.25\nTotal,,1250.75\n",
        "kernel,size,time\n,,ms\ntiled,1024,0.5\nkernel,size,time\nnaive,65536,1250.25\n",
        "Case,,Result\nkernel,size,time (ms)\ntiled,1024,0.5\nnaive,65536,1250.25\n",
        "```csv\nkernel,size,time (ms)\n\x1b[32mtiled\x1b[0m,1024,0.5\nnaive,65536,1250.25\n```\n",
    ],
)
def test_every_way_of_saving_gives_the_same_table(data):
    assert read(data) == (HEADER, ROWS)


def test_rows_keep_the_numbers_of_their_lines():
    grid = open_grid(snapshot_of('Title\n\nname,ms\n"two\nlines",1\n\nlast,2\n'))
    assert [line for line, _ in grid.rows()] == [4, 7]
    assert grid.title == "Title"


def test_repeated_names_are_told_apart():
    assert peek_header(snapshot_of(",ours,,stock,\nM,ms,GB/s,ms,GB/s\n1,2,3,4,5\n")) == [
        *("M", "ours ms", "ours GB/s", "stock ms", "stock GB/s")
    ]
    assert peek_header(snapshot_of(",Noise,Noise\na,1,2\n")) == ["column 1", "Noise", "Noise 2"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a;ms\nx;12\ny;1,234\n", r"line 3: 1,234 could be a decimal or have a thousands"),
        ("a;ms\nx;1.234\n", r"line 2: 1\.234 could be"),
        ("a,n,ms\nx,1,0,5\ny,2,0,7\n", "line 2: 4 cells under 3 column names"),
        ('a,n,ms\n"x,1,0.5\ny,2,0.7\n', "line 2: a quote"),
        ("<!DOCTYPE html><p>Sign in, please", "web page"),
    ],
)
def test_what_cannot_be_read_safely_is_named(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_row_whose_cells_may_have_slipped_is_left_out_with_a_note():
    notes = []
    _, rows = read("n,us,tflops,tag\n1,2,3,a\n4,6,\n7,8,9\n", notes.append)
    assert rows == [[1, 2, 3, "a"], [7, 8, 9, ""]]
    assert "line 3: 3 cells under 4" in notes[0]


@pytest.mark.parametrize("start", ["", "a,b\n1,2\n" * 100])
def test_a_very_wide_row_is_refused(start):
    with pytest.raises(LimitError, match="columns"):
        read(start + "1," * 6000 + "\n")


@pytest.mark.parametrize("cell", ["64_64_128", "nan", "inf", "1,2,3", "v1", "1e999", ""])
def test_these_are_not_numbers(cell):
    assert open_grid(snapshot_of("a,b\n1,2.5\n")).number(cell) is None


def test_quantities_and_keys():
    grid = open_grid(snapshot_of("a,b\n1,2.5\n"))
    found = map(grid.quantity, ("1,250.5 ± 2 ms", "1.8x"))
    assert [(q.number, q.unit, q.spread) for q in found] == [(1250.5, "ms", 2), (1.8, "x", None)]
    assert grid.quantity("about 3") is grid.quantity("4096x4096") is None
    assert {grid.canonical(cell) for cell in ("1,024", "1024.0", 1024, "1.024e3")} == {"1024"}


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14T09:30:00Z", "2026/3/14", "20260314-093000", "14.03.2026", "14/03/2026"),
        *("3/14/26", "14 Mar 2026", "March 14th, 2026", "Sat Mar 14 09:30:00 2026", "46095"),
    ],
)
def test_date_spellings(text):
    assert parse_date(text) == "2026-03-14"


def test_day_and_month_are_settled_by_other_dates_or_refused():
    settled = open_grid(snapshot_of("day,ms\n03/04/2026,1\n03/15/2026,2\n"))
    assert settled.date("03/04/2026") == "2026-03-04"
    with pytest.raises(InputError, match=r"line 2: the date 03/04/2026 .* YYYY-MM-DD"):
        open_grid(snapshot_of("day,ms\n03/04/2026,1\n")).date("03/04/2026")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    numbers=st.lists(st.integers(1, 10**9), min_size=1, max_size=5),
    decimals=st.integers(0, 4),
    separator=st.sampled_from(",;\t"),
    marks=st.sampled_from([".", ",", ".,", ",.", ", "]),
)
def test_numbers_are_read_rightly_or_refused(numbers, decimals, separator, marks):
    values = [number / 10**decimals for number in numbers]
    spelling = str.maketrans({".": marks[0], ",": marks[1:]})
    saved = io.StringIO()
    rows = [["k", f"{value:,.{decimals}f}".translate(spelling)] for value in values]
    csv.writer(saved, delimiter=separator).writerows([["name", "ms"], *rows])
    try:
        found = [row[1] for row in read(saved.getvalue())[1]]
    except InputError as error:
        assert "could be a decimal" in str(error)
    else:
        # Nothing but a semicolon or a decimal comma casts doubt on a plain 1.234.
        is_plain_to_see = marks == ",." and decimals == 0 and separator != ";"
        assert found == values or is_plain_to_see
