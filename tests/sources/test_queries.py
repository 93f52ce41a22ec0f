import pytest

from kernelindex.index.index import Index
from kernelindex.sources.urls import (
    clean_link,
    has_secret,
    hide_credentials,
    page_document,
    present_name,
)
from tests.sources.rigs import Internet, page, web_server
from tests.support import records, run

PAGE = "https://blog.example/a"


@pytest.mark.parametrize(
    "url",
    [
        *(f"{PAGE}?{query}" for query in ("id=123", "p=42", "key=gemm", "gpu=MI300X&q=flash%20v2")),
        *(f"{PAGE}#{place}" for place in ("S3.T1", "page=4", "issuecomment-1234567890")),
        "https://openreview.net/forum?id=aB3xY9kLm2",
    ],
)
def test_a_harmless_address_keeps_its_link_and_its_name(url):
    assert (clean_link(url), has_secret(url)) == (url, False)
    assert page_document(url) == url.removeprefix("https://").partition("#")[0]


@pytest.mark.parametrize(
    "rest",
    [
        *("?accessToken=Zq7", "?never_heard_of=Zq7", "?Zq7", "?key=Zq7", "?id=1Zq7x9Pb"),
        *("?page=8fZq7a91c3", "?p=1;pass=Zq7", "?q=https://b.example/?t=Zq7", ";jsessionid=Zq7"),
        *("#access_token=Zq7", "#8fZq7a91c3Lm0Pq2Rs4Tu"),
    ],
)
def test_anything_unlisted_is_left_out(rest):
    assert clean_link(PAGE + rest) == PAGE
    assert "Zq7" not in page_document(PAGE + rest)


def test_a_message_shows_only_listed_parameters():
    said = hide_credentials("'https://u:Zq7@b.example/a?p=1&x=Zq7': no. b.example/a?y=Zq7. Why?")
    assert said == "'https://b.example/a?p=1': no. b.example/a. Why?"


def test_pages_that_differ_in_a_withheld_parameter_stay_apart():
    queries = ["", "key=gemm", "key=softmax", "key=A1", "key=A2", "x=1", "x=2", "x=%FF", "x=%FE"]
    assert len({page_document(f"{PAGE}?{query}") for query in queries}) == len(queries)


@pytest.mark.parametrize(
    "query",
    [
        "doc=A1b2C3&X-Amz-Date=2026010{0}&X-Amz-Signature={0}",
        "sv=2025-01-05&se=2026-01-0{0}T00%3A00Z&sp=r&sig={0}",
        "AWSAccessKeyId={0}&Expires=17000{0}&Signature={0}",
        "accessToken={0}&exp=180000000{0}",
    ],
)
def test_a_link_that_is_signed_anew_is_the_same_page(query):
    assert page_document(f"{PAGE}?{query.format(1)}") == page_document(f"{PAGE}?{query.format(2)}")


@pytest.mark.parametrize("rest", ["", "?p=42", "?auth=Zq7", "?p=1&x=Zq7", "?q=a%20b&rlkey=Zq7"])
@pytest.mark.parametrize("part", ["", "!/runs/a.csv", "#feed", "#feed:post-1", "#item:Is it? Yes"])
def test_an_earlier_name_leads_to_the_present_one(rest, part):
    name = page_document(PAGE + rest) + part
    assert present_name(f"blog.example/a{rest}{part}") == present_name(name) == name


@pytest.mark.parametrize(
    "name",
    [
        "blog.example/a#feed:https://u:Zq7@blog.example/?p=1&x=Zq7#y=Zq7:0123456789ab",
        "blog.example/a#feed:access_token=Zq7",
        "blog.example/get?x=Zq7!/get?x=Zq7",
        "file:/feeds/a.xml#item:https://blog.example/?x=Zq7",
    ],
)
def test_no_part_of_an_earlier_name_keeps_a_token(name):
    assert "Zq7" not in present_name(name)
    assert present_name(present_name(name)) == present_name(name)


def test_a_feeds_item_is_followed_by_its_whole_link_and_stored_without_it():
    item = f"<item><title>A</title><link>{PAGE}?pass=Zq7</link><guid>{PAGE}?g=Zq7</guid></item>"
    feed = "https://blog.example/feed"
    net = Internet({feed: f"<rss><channel>{item}</channel></rss>", f"{PAGE}?pass=Zq7": page(2)})
    (listed,), (followed,) = net.documents(f"{feed}?u=Zq7"), net.documents(feed, follow=True)
    assert b"2x" in followed.data
    for snapshot in (listed, followed):
        assert "Zq7" not in repr(snapshot)
        assert (snapshot.origin.url, snapshot.origin.shareable) == (PAGE, False)


def test_check_does_not_take_a_missing_token_for_a_missing_page():
    with web_server() as server:
        server.routes["/a"] = lambda request: page(2) if "Zq7" in request.path else (404, {}, "")
        for signature in ("Zq7a", "Zq7b"):
            assert run("ingest", f"{server.url}/a?sig={signature}").exit_code == 0
        (claim,) = records(run("search", "", "--json"))
        (checked,) = records(run("check", claim["id"], "--json"))
        failed = run("ingest", f"{server.url}/missing?x=Zq7")
    assert (checked["today"], checked["pinned"]) == ("unreachable", "found")
    assert "404" in failed.stderr and "Zq7" not in failed.stderr


def test_a_link_given_by_hand():
    def add(query):
        return run("add", "2x", "--subject", "tiled", "--url", f"{PAGE}?{query}", "--json")

    first, again, harmless = add("token=Zq7a"), add("token=Zq7b"), add("p=42")
    assert records(first)[0]["id"] == records(again)[0]["id"]
    assert "never published" in first.stderr and "Zq7" not in first.output
    where = records(harmless)[0]["provenance"]
    assert (where["url"], where["document"]) == (f"{PAGE}?p=42", "manual:e4482055ccd5d523")
    with Index() as index:
        assert index.search().total == 2
