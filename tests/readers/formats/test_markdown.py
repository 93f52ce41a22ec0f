import pytest

from kernelindex.model.errors import LimitError
from kernelindex.readers.formats import parse
from tests.readers.formats.parsing import (
    blocks_of,
    cells_of,
    place_of,
    tables_of,
    texts_of,
)
from tests.support import snapshot_of


def test_lines_stay_exact_after_markup_that_spans_lines():
    source = '# A b\n\nSee `a\nb`, [the\nlog](x\n"t") and <a\nhref="y">it</a>:\n**2.5x** faster.'
    assert place_of("2.5x", source, "a.md") == (8, None, "a-b")
    assert texts_of(source, "a.md")[1] == "See a b, the log and it: 2.5x faster."


def test_repeated_headings_get_githubs_anchors():
    assert place_of("two", "## Speed!\none\n## Speed!\ntwo", "a.md").anchor == "speed-1"


def test_links_images_comments_and_marks_leave_no_numbers():
    source = "> [!NOTE]\n> [Fast][r] ![9x](b.png)<!-- 8x --> 50%[^1] of peak\n\n[r]: /7x"
    assert texts_of(source, "a.md") == ["Fast 50% of peak"]


def test_math_becomes_text_but_prices_do_not():
    source = r"$2.5\times$ at $N_1=2^{10}$, $30\%$; from $5 to $6"
    assert texts_of(source, "a.md") == ["2.5× at N_1=2^10, 30%; from $5 to $6"]


def test_struck_text_is_marked():
    text = blocks_of("It is ~~2.1x~~ 1.2x", "a.md")[0].text
    assert [text.is_struck(text.content.index(figure)) for figure in ("2.1", "1.2")] == [1, 0]


@pytest.mark.parametrize(
    "matter",
    [
        '---\ntitle: "Tiler"\nweight: 9\nsummary: 2x faster\n---',
        '+++\ntitle = "Tiler"\nweight = 9\nsummary = "2x faster"\n+++',
    ],
)
def test_front_matter_gives_the_title_and_summary(matter):
    source = f"{matter}\nBody"
    assert parse(snapshot_of(source, "a.md")).title == "Tiler"
    assert texts_of(source, "a.md") == ["Tiler", "2x faster", "Body"]
    assert [place_of(words, source, "a.md").line for words in ("2x", "Body")] == [4, 6]


def test_a_shortcode_leaves_only_its_caption():
    source = '{{< figure width="90%"\n caption="3x faster" >}}\n\nAfter'
    assert texts_of(source, "a.md") == ["3x faster", "After"]
    assert place_of("3x", source, "a.md").line == 2


def test_an_html_table_may_hold_blank_lines_and_markdown():
    source = (
        "<table>\n<tr><th>a</th><th>b</th></tr>\n\n    <tr><td>c</td><td>\n\n**1.5**\n\n</table>"
    )
    assert cells_of(tables_of(source, "a.md")[0]) == [["a", "b"], ["c", "1.5"]]
    assert place_of("1.5", source, "a.md").line == 6


@pytest.mark.parametrize("layout", ["Table 1: Times\n\n{}", "{}\n\n*Table 1: Times*"])
def test_a_caption_above_or_below_is_attached(layout):
    (table,) = tables_of(layout.format("a | b\n--|--\n1 | 2<br>3"), "a.md")
    assert (table.caption.content, table.rows[1][1].content) == ("Table 1: Times", "2\n3")


def test_a_myst_list_table():
    source = "```{list-table} Times\n:header-rows: 1\n* - N\n  - ms\n* - 8\n  - 1.5\n```"
    assert cells_of(tables_of(source, "a.md")[0]) == [["N", "ms"], ["8", "1.5"]]
    assert place_of("1.5", source, "a.md").line == 6


def test_nesting_past_the_limit_is_refused_rather_than_dropped():
    with pytest.raises(LimitError, match=r"a\.md, line 1"):
        blocks_of("> " * 200 + "2x faster", "a.md")
