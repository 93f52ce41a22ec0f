import pytest

from kernelindex.model.errors import InputError
from tests.support import claims_in

RSS = """
<?xml version="1.0"?><rss xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>
<title>Example Lab & friends</title>
<item><title>Tiling on an H100</title><link>https://example.org/tiling</link>
<description>It is 2x faster.</description><content:encoded><![CDATA[<p>Tiles.</p>
<p>It is 2x faster.</p>]]></content:encoded></item>
<item><link>javascript:run()</link><guid>https://example.org/fusion</guid>
<description>&lt;p&gt;Fusion is 3x&nbsp;faster.&lt;/p&gt;</description></item></channel></rss>"""

ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Scan</title>
<link rel="edit" href="https://example.org/edit"/><link href="https://example.org/scan"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
<p>It is <b>4x</b> faster.</p></div></content></entry></feed>"""


def summary(source):
    claims = claims_in(source, "feed.xml")
    return [(c.figure, c.gpu, c.provenance.line, c.provenance.url) for c in claims]


def test_each_figure_belongs_to_its_own_item():
    assert summary(RSS) == [
        (2, "H100", 6, "https://example.org/tiling"),
        (3, None, 8, "https://example.org/fusion"),
    ]


def test_atom_with_inline_markup():
    assert summary(ATOM) == [(4, None, 4, "https://example.org/scan")]


def test_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("It is 9x faster.")
    declaration = f'<!DOCTYPE rss [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    assert summary(f"{declaration}<rss><item><description>&e;</description></item></rss>") == []


def test_a_feed_cut_short_is_named():
    with pytest.raises(InputError, match=r"feed\.xml: the feed is cut short"):
        summary(ATOM[:-20])
