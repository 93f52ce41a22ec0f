"""The same cells come out of every format."""

import html
import re
from unicodedata import east_asian_width

import pytest

from kernelindex.readers.formats.document import Table
from kernelindex.readers.formats.printed import tables_in_code
from tests.readers.formats.parsing import blocks_of, cells_of

CELLS = ["", "-", "--", "*", "+", "N/A", "-1.5", "1.", "(1)", "1,024", "2.4×", "12 µs", "1.5 ± 0.1"]
CELLS += [
    "30%",
    "~2x",
    "<1",
    "a_b_c",
    "fused_",
    "#GPUs",
    "R&D",
    "[8, 16]",
    "M=8, N=16",
    "融合",
    "x:y",
]


def padded(rows, before, between, after):
    def pad(cell):
        return cell + " " * (12 - sum(1 + (east_asian_width(c) == "W") for c in cell))

    return [before + between.join(map(pad, row)) + after for row in rows]


def markdown(rows):
    head, *body = padded(rows, "| ", " | ", " |")
    return "\n".join([head, "|---|---|---|", *body])


def page(rows):
    lines = ("<tr>" + "".join(f"<td>{html.escape(cell)}" for cell in row) for row in rows)
    return f"<table>{''.join(lines)}</table>"


def grid(rows):
    rule = "+--------------" * 3 + "+"
    return "\n".join([*(f"{rule}\n{line}" for line in padded(rows, "| ", " | ", " |")), rule])


def simple(rows):
    rule = "  ".join(["=" * 12] * 3)
    return "\n".join([rule, *padded(rows, "", "  ", ""), rule])


def list_table(rows):
    return ".. list-table::\n\n" + "\n".join(padded(rows, "   * - ", "\n     - ", ""))


def csv_table(rows):
    return ".. csv-table::\n\n" + "\n".join('   "' + '", "'.join(row) + '"' for row in rows)


def latex(rows):
    def escaped(cell):
        return re.sub("[%#&_]", r"\\\g<0>", cell).replace("~", r"$\sim$").replace("--", "-{}-")

    body = "".join(" & ".join(map(escaped, row)) + "\\\\\n" for row in rows)
    return f"\\begin{{tabular}}{{lll}}\n{body}\\end{{tabular}}"


def aligned(rows):
    return "\n".join(padded(rows, "", "  ", ""))


WRITERS = [(markdown, "md"), (page, "html"), (latex, "tex"), (grid, "txt"), (aligned, "txt")]
WRITERS += [(write, "rst") for write in (grid, simple, list_table, csv_table)]


@pytest.mark.parametrize(("write", "suffix"), WRITERS)
def test_a_cell_reads_as_it_was_written(write, suffix):
    for cell in CELLS:
        rows = [["kernel", "note", "time (ms)"], ["tiled", cell, "1.5"], ["naive", "old", "4.5"]]
        (block,) = blocks_of(write(rows), f"a.{suffix}")
        (table,) = [block] if isinstance(block, Table) else tables_in_code(block.text)
        assert cells_of(table) == rows
