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
