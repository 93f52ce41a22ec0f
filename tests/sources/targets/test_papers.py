import gzip

import pytest

from kernelindex.model.errors import FetchError
from kernelindex.sources.arxiv import parse_reference
from tests.sources.rigs import Internet, latex, page, redirect, tar_of

ID = "2601.00001"
HTML = '<html><div class="ltx_para">2x faster</div></html>'
QUERY = "https://export.arxiv.org/api/query"
PDF = b"%PDF-1.7"
SOURCE = tar_of(
    {
        "template.tex": latex("Lorem."),
        "tiles.tex": latex("We tile. \\input{sec/results}"),
        "sec/results.tex": "It is 2x faster.",
        "sec/unused.tex": "It is 9x faster.",
    }
)
DOI = "https://doi.org/10.5555/Tiled"
RECORD = {
    "type": "proceedings-article",
    "title": ["Tiled <i>GEMM</i> &amp; more"],
    "author": [{"family": "Family", "given": "Given"}, {"name": "Example Lab"}],
    "issued": {"date-parts": [[2026, 3]]},
    "abstract": "<jats:p>It is 2x faster.</jats:p>",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ID, (ID, None)),
        (f"arXiv:{ID}v2", (ID, "v2")),
        (f"https://arxiv.org/pdf/{ID}v2.pdf", (ID, "v2")),
        (f"arxiv.org/html/{ID}v3#S4.T2", (ID, "v3")),
        (f"https://doi.org/10.48550/arXiv.{ID}", (ID, None)),
        ("https://arxiv.org/abs/quant-ph/0201082v1", ("quant-ph/0201082", "v1")),
        ("2699.00001", None),
        (f"https://blog.example/{ID}", None),
    ],
)
def test_arxiv_references(text, expected):
    assert parse_reference(text) == expected


@pytest.mark.parametrize(
    ("forms", "form", "paths"),
    [
        ({"html": HTML, "src": SOURCE}, "html", [None]),
        ({"src": SOURCE, "pdf": PDF}, "abs", ["tiles.tex", "sec/results.tex"]),
        ({"src": gzip.compress(latex("Alone.").encode())}, "abs", ["main.tex"]),
        ({"src": tar_of({"a.tex": latex("\\includepdf{a}")}), "pdf": PDF}, "pdf", [None]),
        ({"src": PDF}, "pdf", [None]),
        ({"src": 403, "pdf": PDF}, "pdf", [None]),
        ({}, "abs", ["abstract.tex"]),
    ],
)
def test_the_best_form_of_the_latest_version_is_read(forms, form, paths):
    net = Internet()
    net.host_on_arxiv(ID, [{}, forms])
    found = net.documents(ID)
    origin = found[0].origin
    assert [snapshot.origin.path for snapshot in found] == paths
    assert (origin.document, origin.url) == (f"arxiv.org/{ID}", f"https://arxiv.org/{form}/{ID}v2")
    assert (origin.work.title, origin.work.arxiv, origin.sequence) == ("Tiled GEMM", f"{ID}v2", 2)


@pytest.mark.parametrize("trouble", [503, "<html>Please prove that you are human</html>"])
def test_trouble_at_arxiv_does_not_choose_a_poorer_form(trouble):
    net = Internet()
    net.host_on_arxiv(ID, [{"html": trouble, "pdf": PDF}])
    with pytest.raises(FetchError, match="Try again later"):
        net.documents(ID)


@pytest.mark.parametrize("answer", [400, '<feed xmlns="http://www.w3.org/2005/Atom"></feed>'])
def test_an_unknown_paper(answer):
    with pytest.raises(FetchError, match="has no paper"):
        Internet({QUERY: answer}).documents(ID)


def abstract_page(version):
    return f"""<html><head><meta property="og:url" content="https://arxiv.org/abs/{ID}{version}">
        <meta name="citation_title" content="Tiled GEMM">
        <meta name="citation_author" content="van Family, Given">
        <meta name="citation_author" content="Lab, Example">
        <meta name="citation_date" content="2026/01/01">
        <meta name="citation_online_date" content="2026/02/03">
        <meta name="citation_abstract" content="It is 2x faster."></head></html>"""


@pytest.mark.parametrize("trouble", [429, 503, "<html>Slow down</html>"])
@pytest.mark.parametrize("version", ["", "v2"])
def test_a_paper_is_read_and_credited_while_the_api_refuses(trouble, version):
    net = Internet(
        {
            QUERY: trouble,
            f"https://arxiv.org/abs/{ID}{version}": abstract_page("v2"),
            f"https://arxiv.org/html/{ID}v2": HTML,
        }
    )
    for _ in range(2):
        (snapshot,) = net.documents(ID + version)
    work = snapshot.origin.work
    assert (snapshot.origin.version, work.title, work.issued) == ("v2", "Tiled GEMM", "2026-02-03")
    assert [author.family or author.literal for author in work.authors] == [
        "van Family",
        "Example Lab",
    ]
    assert max(net.waits) <= 3


def test_with_no_metadata_at_all_only_a_given_version_that_exists_is_read():
    net = Internet({QUERY: 429, f"https://arxiv.org/html/{ID}v2": HTML})
    (snapshot,) = net.documents(f"{ID}v2")
    assert (snapshot.data, snapshot.origin.work.arxiv) == (HTML.encode(), f"{ID}v2")
    assert "did not give its title and authors" in net.notes[0]
    for wanted in (ID, f"{ID}v3"):
        with pytest.raises(FetchError, match="has no paper"):
            net.documents(wanted)


def test_a_short_link_to_a_paper_gives_the_paper():
    net = Internet({"https://short.example/a": redirect(f"https://arxiv.org/abs/{ID}v1")})
    net.host_on_arxiv(ID, [{"abs": page(2), "html": HTML}])
    assert net.documents("https://short.example/a")[0].origin.document == f"arxiv.org/{ID}"


@pytest.mark.parametrize(
    ("pdf_link", "landing_status", "part"),
    [("/a.pdf", None, ""), ("http://10.0.0.5/a.pdf", None, "#page"), ("/a.pdf", 403, "#abstract")],
)
def test_a_doi_gives_the_pdf_else_the_page_else_the_abstract(pdf_link, landing_status, part):
    landing = page(2, f'<meta name="citation_pdf_url" content="{pdf_link}">')
    to_publisher = redirect("https://press.example/a")
    net = Internet(
        {
            DOI: lambda request: RECORD if "csl" in request.headers["accept"] else to_publisher(0),
            "https://press.example/a": landing_status or landing,
            "https://press.example/a.pdf": PDF,
        }
    )
    origin = net.documents("doi:10.5555/Tiled")[0].origin
    work = origin.work
    assert origin.document == f"doi.org/10.5555/tiled{part}"
    assert (work.title, work.type, work.issued) == (
        "Tiled GEMM & more",
        "paper-conference",
        "2026-03",
    )
    assert [author.family or author.literal for author in work.authors] == ["Family", "Example Lab"]
    assert all(request.url.host != "10.0.0.5" for request in net.requests)
