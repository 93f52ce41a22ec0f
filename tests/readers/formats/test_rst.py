import pytest

from tests.readers.formats.parsing import (
    blocks_of,
    cells_of,
    place_of,
    tables_of,
    texts_of,
)

GUIDE = r"""=====
Tiler
=====

Speed
-----

.. image:: plot.png
   :width: 50%

.. a comment, 9x

.. note:: It is **fast**:
   :math:`2.5\times` `cuBLAS <https://example.org/8x>`_ [1]_.

Run it::

   tiler  --fast
"""


def test_headings_directives_and_inline_markup():
    assert texts_of(GUIDE, "a.rst")[:4] == [
        "Tiler",
        "Speed",
        "It is fast: 2.5× cuBLAS .",
        "Run it::",
    ]
    blocks = blocks_of(GUIDE, "a.rst")
    assert (blocks[0].level, blocks[1].level, blocks[4].kind) == (1, 2, "code")
    assert place_of("2.5×", GUIDE, "a.rst").line == 14


@pytest.mark.parametrize(
    "source",
    [
        "===  =======\nN    ms\n===  =======\n8    **1.5**\n===  =======",
        "+---+-----+\n| N | ms  |\n+===+=====+\n| 8 | 1.5 |\n+---+-----+",
        '.. csv-table::\n   :header: "N", "ms"\n\n   8, 1.5',
        ".. list-table::\n\n   * - N\n     - ms\n   * - 8\n     - 1.5",
        ".. raw:: html\n\n   <table><tr><td>N<td>ms\n   <tr><td>8<td>1.5</table>",
    ],
)
def test_each_kind_of_table(source):
    assert cells_of(tables_of(source, "a.rst")[0]) == [["N", "ms"], ["8", "1.5"]]
    assert place_of("1.5", source, "a.rst").line == source[: source.index("1.5")].count("\n") + 1


def test_a_grid_table_with_a_caption_a_span_and_a_cell_of_two_lines():
    source = """.. table:: Times

   +---+-------------+
   | N | Latency     |
   |   | (ms)        |
   |   +------+------+
   |   | ours | base |
   +===+======+======+
   | 8 | 1.5  | 2.5  |
   +---+------+------+"""
    (table,) = tables_of(source, "a.rst")
    assert table.caption.content == "Times"
    assert cells_of(table)[:2] == [["N", "Latency (ms)", "Latency (ms)"], ["", "ours", "base"]]
