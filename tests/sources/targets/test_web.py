import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.errors import FetchError, InputError, KernelIndexError
from kernelindex.readers.text import decode
from tests.sources.rigs import Internet, feed_of, page, redirect

POST = "https://blog.example/a"
FEED = "https://blog.example/feed.xml"


def test_a_page_is_named_by_where_it_ends_up():
    net = Internet({"http://www.blog.example/old": redirect(f"{POST}?utm_medium=x"), POST: page(2)})
    origin = net.documents("http://www.blog.example/old")[0].origin
    assert (origin.document, origin.url, origin.source) == ("blog.example/a", POST, "blog.example")
    assert (origin.work.title, origin.shareable) == ("Tiled GEMM", True)


def test_secrets_in_an_address_are_not_kept():
    signed = "https://cdn.example/1?X-Amz-Signature=secret"
    net = Internet({f"{POST}.csv": redirect(signed), signed: "a,b\n", POST: page(2)})
    table, private = net.documents(f"{POST}.csv")[0], net.documents(f"{POST}?token=secret")[0]
    assert (table.origin.url, table.origin.path) == (f"{POST}.csv", "a.csv")
    assert (private.origin.url, private.origin.shareable) == (POST, False)


@pytest.mark.parametrize("title", ["404 Not Found", "Just a moment...", "Page not found | Blog"])
def test_an_error_page_with_status_200_is_an_error(title):
    with pytest.raises(FetchError, match="notice"):
        Internet({POST: page(2, f"<title>{title}</title>")}).documents(POST)


@pytest.mark.parametrize("title", ["500 TFLOPS on one GPU", "Error-free FP8", "Login nodes"])
def test_a_title_that_only_starts_like_an_error_is_a_page(title):
    (snapshot,) = Internet({POST: page(2, f"<title>{title}</title>")}).documents(POST)
    assert snapshot.origin.work.title == title


def test_a_page_in_place_of_a_data_file_is_an_error():
    with pytest.raises(FetchError, match="instead of the file"):
        Internet({f"{POST}.csv": page(2)}).documents(f"{POST}.csv")


@pytest.mark.parametrize("real", ["gbk", "utf-8"])
def test_an_encoding_that_only_the_header_names_is_used_if_it_is_true(real):
    headers = {"content-type": "text/html; charset=gbk"}
    body = page(2, "<title>矩阵乘法</title>").encode(real)
    (snapshot,) = Internet({POST: httpx.Response(200, headers=headers, content=body)}).documents(
        POST
    )
    assert snapshot.origin.work.title == "矩阵乘法"
    assert "矩阵乘法" in decode(snapshot)


@pytest.mark.parametrize(
    ("charset", "meta", "real", "title"),
    [
        ("gb2312", "", "gbk", "镕合"),
        ("Shift_JIS", "", "cp932", "融合①"),
        ("iso-8859-1", '<meta charset="windows-1251">', "cp1251", "Ядро"),
        ("utf-8", '<meta charset="iso-8859-2">', "iso-8859-2", "Łódź"),
    ],
)
def test_a_charset_means_what_it_does_to_a_browser(charset, meta, real, title):
    headers = {"content-type": f"text/html; charset={charset}"}
    body = page(2, f"{meta}<title>{title}</title>").encode(real)
    net = Internet({POST: httpx.Response(200, headers=headers, content=body)})
    assert title in decode(net.documents(POST)[0])


def test_each_feed_item_is_a_document_wherever_the_feed_is_kept(tmp_path):
    feed = feed_of(("a", 2), ("b", 3))
    (tmp_path / "feed.xml").write_text(feed)
    net = Internet({FEED: feed})
    first, second = net.documents(FEED)
    assert (first.origin.url, first.origin.work.title) == (POST, "Post a")
    assert first.origin.published_at == "2026-01-02T09:00:00Z"
    assert b"3x" in second.data and b"2x" not in second.data
    assert net.documents(tmp_path / "feed.xml")[0].origin.document == first.origin.document
    assert "--follow" in net.notes[0]


def test_following_a_feed_reads_pages_but_none_at_a_private_address(tmp_path):
    (tmp_path / "feed.xml").write_text(feed_of(("a", 2)))
    routes = {FEED.replace("blog", "feeds"): feed_of(("a", 2)), POST: page(5)}
    for feed in (*list(routes)[:1], tmp_path / "feed.xml"):
        assert b"5x" in Internet(routes).documents(feed, follow=True)[0].data
        with pytest.raises(FetchError, match="private address"):
            Internet(routes, {"blog.example": ["10.0.0.5"]}).documents(feed, follow=True)


def test_a_feed_cut_short_is_an_error():
    with pytest.raises(InputError, match="cut short"):
        Internet({FEED: feed_of(("a", 2))[:-40]}).documents(FEED)


@pytest.mark.parametrize(
    ("target", "advice"),
    [("example/kernels", "github.com/example/kernels"), ("liger", "sync liger"), ("a.csv", "path")],
)
def test_a_missing_path_gets_advice_and_no_request(target, advice):
    net = Internet()
    with pytest.raises(InputError, match=advice):
        net.documents(target)
    assert not net.requests


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from([feed_of(("a", 2)), page(2)]),
    st.integers(0, 300),
    st.sampled_from(["&#xD800;", "&#99999999;", "<", '"', "\0", "]]>", "[", "<![", "://"]),
)
def test_damage_gives_storable_documents_or_one_clear_error(text, place, damage):
    net = Internet({POST: text[:place] + damage + text[place:]})
    try:
        found = net.documents(POST)
    except KernelIndexError as error:
        assert str(error).startswith(POST)
    else:
        assert all(snapshot.origin.model_dump_json() for snapshot in found)
