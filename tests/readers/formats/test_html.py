import pytest

from kernelindex.model.errors import InputError, LimitError
from tests.readers.formats.parsing import (
    blocks_of,
    cells_of,
    place_of,
    tables_of,
    texts_of,
)
from tests.support import claims_in

LATEXML = r"""<html><article class="ltx_document">
<section id="S4"><h2 class="ltx_title"><span class="ltx_tag">4 </span>Results on an H100</h2>
<div id="S4.p1" class="ltx_para"><p class="ltx_p">Tiler is 1.53<math class="ltx_Math"
 alttext="\times"><mo>×</mo><annotation>\times</annotation></math><span class="ltx_note"><sup
 class="ltx_note_mark">2</sup><span>Warm cache.</span></span> faster than cuBLAS <cite
 class="ltx_cite">[12]</cite>.</p></div>
<table class="ltx_eqn_table"><tr><td>y = 3x</td><td>(1)</td></tr></table>
<figure id="S4.T2" class="ltx_table"><span class="ltx_tabular">
<span class="ltx_tr"><span class="ltx_td ltx_rowspan_2">N</span><span
 class="ltx_td ltx_colspan_2">Latency</span></span>
<span class="ltx_tr"><span class="ltx_td">Tiler</span><span class="ltx_td">Other</span></span>
<span class="ltx_tr"><span class="ltx_td">64</span><span class="ltx_td"><math
 alttext="\mathbf{80.73}"><mn>80.73</mn><cn>80.73</cn></math></span><span class="ltx_td">99.5</span>
</span></span><figcaption class="ltx_caption">Table 2: Times in ms.</figcaption></figure></section>
<section class="ltx_bibliography"><p>A 9x faster sort.</p></section></article></html>"""


def test_a_latexml_page_gives_each_figure_once_with_its_anchor():
    claims = claims_in(LATEXML, "paper.html", url="https://example.org/paper")
    assert [(c.figure, c.unit, c.gpu, c.provenance.url.split("#")[1]) for c in claims] == [
        (1.53, "x", "H100", "S4.p1"),
        (80.73, "ms", "H100", "S4.T2"),
        (99.5, "ms", "H100", "S4.T2"),
    ]


def test_a_footnote_follows_its_paragraph():
    assert texts_of(LATEXML, "a.html")[1:] == ["Tiler is 1.53× faster than cuBLAS .", "Warm cache."]


def test_spans_and_omitted_end_tags():
    source = "<table><tr><th rowspan=2>N<th colspan=2>ms<tr><th>a<th>b\n<tr><td>8<td>1<td>2</table>"
    (table,) = tables_of(source, "a.html")
    assert cells_of(table) == [["N", "ms", "ms"], ["N", "a", "b"], ["8", "1", "2"]]
    assert table.header_rows == 2
    assert table.rows[0][1] is table.rows[0][2]


def test_a_table_that_only_arranges_the_page_gives_way_to_its_contents():
    inner = "<table><tr><td>a<td>b<tr><td>1<td>2</table>"
    source = f"<table><tr><td>Menu<td><p>Text</p>{inner}</table>"
    assert texts_of(source, "a.html") == ["Menu", "Text"]
    assert cells_of(tables_of(source, "a.html")[0]) == [["a", "b"], ["1", "2"]]


def test_a_caption_shared_by_two_tables_states_its_own_figure_once():
    table = "<table><tr><th>N<th>Tiler<tr><td>8<td>1.5</table>"
    caption = "<figcaption>Latency (ms). Tiler is 2x faster.</figcaption>"
    claims = claims_in(f"<html><figure>{table}{table}{caption}</figure>", "a.html")
    assert [(claim.figure, claim.unit) for claim in claims] == [(1.5, "ms"), (1.5, "ms"), (2, "x")]


def test_scripts_menus_and_entities():
    source = (
        '<nav>9x</nav><script>"<p>8x"</script><p title="a>b">N=2<sup>9</sup>&#10;&lt;\n3&nbsp;ms'
    )
    assert texts_of(source, "a.html") == ["N=2^9 < 3 ms"]
    assert place_of("3 ms", source, "a.html").line == 2


def test_a_declared_chinese_encoding():
    source = '<html><meta charset="gbk"><p>速度提升 2 倍'.encode("gbk")
    assert texts_of(source, "a.html") == ["速度提升 2 倍"]


@pytest.mark.parametrize(
    "body", ['<div id="root"></div>', "<noscript>Please enable JavaScript.</noscript>Loading"]
)
def test_a_page_drawn_by_javascript_is_named(body):
    with pytest.raises(InputError, match=r"a\.html: this page is drawn by JavaScript"):
        blocks_of(f'<html><body>{body}<script src="app.js"></script>', "a.html")


def test_a_short_page_with_a_script_is_still_a_page():
    assert claims_in("<html><script>count()</script><p>It is 2x faster.", "a.html")[0].figure == 2


@pytest.mark.parametrize(
    "source",
    ["<div>" * 2000, "<table>" + "<tr><td rowspan=9999 colspan=9999>1<td>2" * 300],
    ids=["nesting", "spans"],
)
def test_bombs_are_refused(source):
    with pytest.raises(LimitError, match=r"a\.html, line 1"):
        blocks_of(source, "a.html")
