import pytest

from kernelindex.model.errors import LimitError
from kernelindex.readers.formats import rst
from tests.readers.formats.parsing import (
    blocks_of,
    cells_of,
    place_of,
    tables_of,
    texts_of,
)
from tests.support import claims_in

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
    assert cells_of(table)[:2] == [["N", "Latency (ms)", "Latency (ms)"], ["N", "ours", "base"]]


def test_sphinx_markup_keeps_its_text_and_prints_nothing(capfd):
    source = """.. tab-set::

   .. tab-item:: Hopper
      :sync: a

      See :py:func:`the launch <lib.launch>`
      and :ref:`tiling`: 2x.

      .. code-block:: text
         :linenos:

         tiled 1.5
"""
    assert texts_of(source, "a.rst") == ["Hopper", "See the launch and tiling: 2x.", "tiled 1.5"]
    assert [place_of(words, source, "a.rst").line for words in ("2x", "1.5")] == [7, 12]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "directive",
    [
        ".. include:: {}",
        ".. raw:: html\n   :file: {}",
        ".. csv-table::\n   :file: {}",
        ".. |a| include:: {}\n\n|a|",
    ],
)
def test_no_other_file_is_read(tmp_path, directive):
    (other := tmp_path / "other.txt").write_text("It is 9x faster.,a\n")
    assert "9x" not in str(blocks_of(directive.format(other), "a.rst"))


def test_a_cell_that_looks_like_a_list_keeps_its_marker():
    source = ".. list-table::\n\n   * - 2. tiled\n     - -\n     - B. ours\n   * - short"
    assert cells_of(tables_of(source, "a.rst")[0]) == [
        ["2. tiled", "-", "B. ours"],
        ["short", "", ""],
    ]


def test_a_table_whose_borders_do_not_line_up_is_still_read():
    rule = "+-------+-----------+"
    source = f"Times\n\n{rule}\n| N     | time (ms) |\n{rule}\n| 8     | 1.5 |\n{rule}\n"
    assert [(c.figure, c.provenance.line) for c in claims_in(source, "a.rst")] == [(1.5, 6)]


@pytest.mark.parametrize(
    "source",
    [".. note:: " * 500, "- " * 2_000 + "a", "a\n" * 600_000, "+-" * 600 + "+"],
    ids=["notes", "lists", "long", "wide"],
)
def test_what_would_take_too_long_is_refused(source):
    with pytest.raises(LimitError):
        blocks_of(source, "a.rst")


def test_parsing_stops_when_its_time_is_spent(monkeypatch):
    monkeypatch.setattr(rst, "_MAX_CPU_SECONDS", -1)
    with pytest.raises(LimitError, match=r"a\.rst: its markup takes more than"):
        blocks_of(GUIDE, "a.rst")


@pytest.mark.parametrize(
    ("path", "around"),
    [
        ("a.rst", "Times\n\n{}\n\nEnd 2x faster."),
        ("a.md", "```{{table}} Times\n\n{}\n```\nEnd 2x faster."),
    ],
)
def test_a_table_in_markdowns_style(path, around):
    source = around.format("| N | time (ms) |\n|---|---|\n| 8 | 1.5 |\n| 9 | 2.5 |")
    assert [(c.figure, c.provenance.line) for c in claims_in(source, path)] == [
        (1.5, 5),
        (2.5, 6),
        (2, 8),
    ]


def test_a_term_and_a_field_stay_with_their_text():
    source = "Tiler\n   is fast.\n\n:GPU: H100\n:Gain: 2x"
    assert texts_of(source, "a.rst") == ["Tiler is fast.", ":GPU: H100 :Gain: 2x"]
    assert place_of("Gain", source, "a.rst").line == 5


def test_a_heading_that_skips_a_level_still_heads_its_text():
    source = "Tiler\n=====\n\nUse\n---\n\nSpeed\n=====\n\n" + "".join(
        f"On {gpu}\n~~~~~~~\n\nTiler is 2x faster than cuBLAS.\n\n" for gpu in ("A100", "H100")
    )
    assert [claim.gpu for claim in claims_in(source, "guide.rst")] == ["A100", "H100"]


def test_a_table_that_cannot_be_parsed_is_reported():
    notes = []
    rst.rst_blocks("==== ==\nname ms\n==== ==\nlonger 1\n==== ==\n", 1, "guide.rst", notes.append)
    assert notes == ["guide.rst, line 1: left out a table that is out of line."]


def test_a_simple_table_may_not_be_too_wide():
    with pytest.raises(LimitError, match="under 200 columns"):
        rst.rst_blocks("= " * 200, 1, "guide.rst")
