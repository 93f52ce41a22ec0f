import pytest

from kernelindex.readers.formats.builder import text_at
from kernelindex.readers.formats.document import Place
from kernelindex.readers.formats.printed import tables_in_code
from tests.readers.formats.parsing import cells_of, place_of, texts_of
from tests.support import claims_in


def tables_in(code):
    return tables_in_code(text_at(code, Place(1), verbatim=True))


def test_wrapped_lines_join_and_items_do_not():
    source = "Notes\n=====\nThe new kernel is about 2.5\ntimes faster.\n- one\n- two"
    expected = ["Notes", "The new kernel is about 2.5 times faster.", "one", "two"]
    assert texts_of(source, "a.txt") == expected
    assert place_of("times", source, "a.txt").line == 4


@pytest.mark.parametrize(
    "code",
    [
        "Kernel      Time (ms)\n---------------------\ntiled v2         1.50",
        "Kernel\tTime (ms)\ntiled v2\t1.50",
        "┌────────┬─────────┐\n│Kernel  │Time (ms)│\n├────────┼─────────┤\n│tiled v2│1.50     │",
    ],
)
def test_tables_drawn_with_characters(code):
    assert cells_of(tables_in(code)[0]) == [["Kernel", "Time (ms)"], ["tiled v2", "1.50"]]


def test_a_blank_cell_does_not_shift_its_row():
    (table,) = tables_in("N     base    ours\n8             1.5\n16    4.5     2.5")
    assert cells_of(table)[1] == ["8", "", "1.5"]


@pytest.mark.parametrize(
    "code",
    ["real    0m2.5s\nuser    0m1.5s", "a   = 1.5;\nbb  = 2.5;", "10:15:32   1.5\n10:15:33   2.5"],
)
def test_aligned_logs_and_source_are_no_tables(code):
    assert tables_in(code) == []


def test_the_line_above_a_table_gives_its_unit_and_gpu():
    claims = claims_in("Latency in us on an A100\nN      tiled\n8      12.5\n16     20.5", "a.txt")
    assert [(c.figure, c.unit, c.gpu, c.provenance.line) for c in claims] == [
        (12.5, "us", "A100", 3),
        (20.5, "us", "A100", 4),
    ]


def test_the_index_of_a_printed_dataframe_is_no_column():
    printed = "  kernel  N  time_ms\n0  tiled  8      1.5\n1  naive  8      4.5"
    assert cells_of(tables_in(printed)[0])[:2] == [
        ["kernel", "N", "time_ms"],
        ["tiled", "8", "1.5"],
    ]
    # These are the ids from when the index was a column.
    assert [claim.id for claim in claims_in(printed, "a.txt")][:2] == [
        "5de2f0edrxrfn9a3",
        "5de2btkkgm4dx65r",
    ]


def test_sizes_under_a_blank_header_are_no_index():
    (table,) = tables_in("     base  ours\n1     4.5   1.5\n2     6.5   2.5")
    assert cells_of(table)[1] == ["1", "4.5", "1.5"]


def test_a_file_that_holds_a_boxed_table():
    rule = "+--------+---------+"
    printed = f"{rule}\n| kernel | time_ms |\n{rule}\n| tiled  |     1.5 |\n{rule}\n"
    assert [(c.subject, c.figure) for c in claims_in(printed, "a.txt")] == [("tiled", 1.5)]


def test_the_unit_below_torch_benchmark_tables_reaches_each_of_them():
    table = "[--- {} ---]\n      | ours | base\n1 threads: -----\n  big | {}  | 9.5\n\n"
    printed = (
        table.format("scan", 1.5) + table.format("sort", 2.5) + "Times are in milliseconds (ms).\n"
    )
    (code,) = texts_of(printed, "a.txt")
    scan, sort = tables_in(code)
    assert cells_of(scan) == [["", "ours", "base"], ["big", "1.5", "9.5"]]
    assert sort.caption.content == "sort. Times are in milliseconds (ms)."
    assert [c.figure for c in claims_in(printed, "a.txt") if c.unit == "ms"] == [1.5, 9.5, 2.5, 9.5]


@pytest.mark.parametrize("prefix", ["[ 75%]", "[3/4]", "[2026-01-02 03:04:05]"])
def test_a_line_of_a_log_does_not_run_on(prefix):
    assert (
        len(texts_of(f"{prefix} Linking the CUDA executable bench\nTiler is 2x faster.", "a.log"))
        == 2
    )
