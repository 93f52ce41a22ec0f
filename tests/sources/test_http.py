import gzip
import time
from contextlib import suppress
from itertools import cycle

import httpx
import pytest

from kernelindex.model.errors import FetchError, LimitError, OfflineError
from kernelindex.sources.http import Fetcher, StatusError
from tests.sources.rigs import PUBLIC_ADDRESS, Internet, redirect, web_server

FILE = "https://files.example/a"
API = "https://api.github.com/repos/example/kernels"
HUB_FILE = "https://huggingface.co/datasets/example/runs/resolve/main/a.pdf"


@pytest.fixture
def server():
    with web_server() as running:
        yield running


@pytest.fixture
def fetcher():
    with Fetcher(sleep=lambda seconds: None) as opened:
        yield opened


def in_turn(*answers):
    remaining = list(answers)
    return lambda request: remaining.pop(0)


def test_a_typed_loopback_address_may_redirect(server):
    server.routes = {"/old": (301, {"Location": "/new"}, ""), "/new": "12345"}
    with Fetcher() as fetcher:
        reply = fetcher.get(f"{server.url}/old#part")
    assert (reply.url, reply.data) == (f"{server.url}/new", b"12345")


def test_an_unchanged_file_comes_from_the_cache_unless_that_is_damaged(server, fetcher):
    from platformdirs import user_cache_path

    def tagged(request):
        fresh = request.headers["If-None-Match"] == '"1"'
        return (304, {}, "") if fresh else (200, {"ETag": '"1"'}, "body")

    server.routes["/a"] = tagged
    assert [fetcher.get(f"{server.url}/a").data for _ in range(2)] == [b"body", b"body"]
    (entry,) = (user_cache_path("kernelindex") / "http").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert fetcher.get(f"{server.url}/a").data == b"body"
    assert [request.headers["If-None-Match"] for request in server.requests] == [None, '"1"', None]


@pytest.mark.parametrize(
    "answer",
    [
        (200, {"Content-Length": 100}, "half"),
        (200, {"Content-Encoding": "gzip"}, gzip.compress(b"row\n" * 999)[:-12]),
    ],
)
def test_a_download_cut_short_is_retried_and_then_an_error(server, fetcher, answer):
    server.routes["/a"] = answer
    with pytest.raises(FetchError, match="/a: "):
        fetcher.get(f"{server.url}/a")
    server.routes["/a"] = in_turn(answer, "whole")
    assert fetcher.get(f"{server.url}/a").data == b"whole"


def test_the_size_limit_also_holds_after_unpacking(server, fetcher):
    packed = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"0" * 100_000))
    server.routes = {"/packed": packed, "/plain": "0" * 2_000}
    assert len(fetcher.get(f"{server.url}/packed", limit=100_000).data) == 100_000
    for path in server.routes:
        with pytest.raises(LimitError):
            fetcher.get(server.url + path, limit=1_000)


def test_retry_after_is_obeyed():
    net = Internet({FILE: in_turn(httpx.Response(503, headers={"retry-after": "40"}), "ok")})
    assert net.fetcher.get(FILE).data == b"ok"
    assert net.waits == [pytest.approx(40, abs=5)]
    assert "Waiting" in net.notes[0]


def test_a_long_rate_limit_fails_at_once_and_names_the_remedy():
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 1_800)}
    net = Internet({API: httpx.Response(403, headers=headers)})
    for _ in range(2):
        with pytest.raises(FetchError, match=r"30 minutes.*GITHUB_TOKEN"):
            net.fetcher.get(API)
    assert (len(net.requests), net.waits) == (1, [])


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (404, 1), (500, 4)])
def test_only_passing_faults_are_retried(status, tries):
    net = Internet({FILE: status})
    with pytest.raises(StatusError, match=str(status)):
        net.fetcher.get(FILE)
    assert len(net.requests) == tries


def test_a_host_that_keeps_refusing_is_not_asked_for_its_other_files():
    net = Internet({FILE: 429, API: "ok"})
    for number in range(10):
        with pytest.raises(FetchError, match=r"files\.example has reached its rate limit"):
            net.fetcher.get(FILE, params={"n": number})
    assert len(net.requests) == 4
    assert net.fetcher.get(API).data == b"ok"


def test_a_host_that_gives_a_file_a_minute_is_not_waited_on_for_hours():
    answers = cycle([429, "ok"])
    net = Internet({FILE: lambda request: next(answers)})
    with pytest.raises(FetchError, match="rate limit"):
        for _ in range(100):
            net.fetcher.get(FILE)
    assert 600 < sum(net.waits) < 1_000


def test_a_host_is_given_up_on_after_three_failed_downloads_in_a_row():
    net = Internet({FILE: 503, f"{FILE}/good": "ok"})
    for url in (FILE, FILE, f"{FILE}/good", FILE, FILE, FILE):
        with suppress(StatusError):
            net.fetcher.get(url)
    with pytest.raises(FetchError, match="keeps failing"):
        net.fetcher.get(f"{FILE}/good")
    assert len(net.requests) == 5 * 4 + 1


@pytest.mark.parametrize(
    ("status", "header", "waits"),
    [
        (429, '"resolvers";r=0;t=290', [291]),
        (200, '"day";r=7;t=9000, "api"; t=200; r=0', [201]),
        (200, '"resolvers";r=5;t=290', []),
        (429, "nonsense", [60]),
    ],
)
def test_the_ratelimit_header_is_obeyed_for_a_whole_window(status, header, waits):
    first = httpx.Response(status, headers={"ratelimit": header})
    net = Internet({HUB_FILE: in_turn(first, "ok", "ok")})
    net.fetcher.get(HUB_FILE)
    assert net.fetcher.get(HUB_FILE).data == b"ok"
    assert [wait for wait in net.waits if wait > 1] == pytest.approx(waits, abs=20)


@pytest.mark.parametrize("status", [401, 403])
def test_a_gated_dataset_names_the_remedy(status):
    with pytest.raises(FetchError, match=r"gated.*HF_TOKEN"):
        Internet({HUB_FILE: status}).fetcher.get(HUB_FILE)


def test_each_token_goes_to_its_own_service_only(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "github")
    monkeypatch.setenv("HF_TOKEN", "hub")
    rows, listing = "https://datasets-server.huggingface.co/filter", "https://huggingface.co/api/a"
    elsewhere = [
        "https://huggingface.co/blog/a",
        "https://huggingface.co.example/api/a",
        "https://huggingface.co:8443/api/a",
        "http://huggingface.co/api/a",
    ]
    net = Internet(dict.fromkeys([rows, FILE, *elsewhere], "ok"))
    net.routes |= {HUB_FILE: redirect(FILE), API: redirect(rows), listing: redirect(API)}
    for url in (rows, HUB_FILE, API, listing, *elsewhere):
        net.fetcher.get(url)
    sent = [(str(request.url), request.headers.get("authorization")) for request in net.requests]
    assert [pair for pair in sent if pair[1]] == [
        (rows, "Bearer hub"),
        (HUB_FILE, "Bearer hub"),
        (API, "Bearer github"),
        (listing, "Bearer hub"),
    ]


@pytest.mark.parametrize("token", ["", "hub"])
def test_what_a_token_may_have_opened_is_not_shareable(monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token)
    (snapshot,) = Internet({HUB_FILE: redirect(FILE), FILE: b"%PDF-1.7"}).documents(HUB_FILE)
    assert snapshot.origin.shareable == (not token)


def test_arxiv_gets_three_seconds_between_requests_across_its_hosts():
    urls = ["https://arxiv.org/a", "https://export.arxiv.org/b"]
    net = Internet(dict.fromkeys(urls, "ok"))
    for url in urls:
        net.fetcher.get(url)
    assert net.waits == [pytest.approx(3, abs=2)]


def test_no_network_is_said_without_retrying():
    def no_route(request):
        raise httpx.ConnectError("Network is unreachable")

    net = Internet({FILE: no_route})
    for _ in range(2):
        with pytest.raises(OfflineError, match=r"Cannot reach files\.example"):
            net.fetcher.get(FILE)
    assert (len(net.requests), net.waits) == (1, [])


def test_pages_follow_the_link_header_and_never_loop():
    def linking(target, body):
        return lambda request: httpx.Response(
            200, headers={"link": f'<{target}>; rel="next"'}, content=body
        )

    net = Internet({FILE: linking("/b", "1"), "https://files.example/b": "2"})
    assert [reply.data for reply in net.fetcher.pages(FILE)] == [b"1", b"2"]
    net.routes["https://files.example/b"] = linking("/a", "2")
    with pytest.raises(FetchError, match="never end"):
        list(net.fetcher.pages(FILE))


def test_the_token_goes_to_github_only(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    elsewhere = ["https://api.github.com.example/a", "http://api.github.com/a", FILE]
    routes = {API: redirect(FILE), FILE: redirect(f"{API}/back"), f"{API}/back": "ok"}
    net = Internet(dict.fromkeys(elsewhere, "ok") | routes)
    for url in (API, *elsewhere):
        net.fetcher.get(url)
    sent = [str(request.url) for request in net.requests if "authorization" in request.headers]
    assert sent == [API]


@pytest.mark.parametrize(
    "host",
    [
        *("10.0.0.5", "127.0.0.1", "192.168.1.1:8080", "localhost", "app.localhost."),
        *("[::1]", "[::ffff:10.0.0.5]", "[fd00::1]", "2130706433", "0x7f.1", "0.0.0.0"),
        *("inside.example", "both.example"),
    ],
)
def test_a_public_page_cannot_lead_to_a_private_address(host):
    names = {"inside.example": ["10.0.0.5"], "both.example": [PUBLIC_ADDRESS, "10.0.0.5"]}
    net = Internet({FILE: redirect(f"http://{host}/")}, names)
    with pytest.raises(FetchError, match="private address"):
        net.fetcher.get(FILE)
    with pytest.raises(FetchError, match="private address"):
        net.fetcher.get(f"http://{host}/", linked_from=FILE)
    assert [str(request.url) for request in net.requests] == [FILE]


@pytest.mark.parametrize(
    ("location", "message"), [("file:///results.csv", "not a web address"), (FILE, "without end")]
)
def test_a_bad_redirect_is_an_error(location, message):
    with pytest.raises(FetchError, match=message):
        Internet({FILE: redirect(location)}).fetcher.get(FILE)


@pytest.mark.parametrize("address", ["http://", "http://[bad", "ftp://me:secret@files.example"])
def test_a_malformed_address_is_never_requested(address):
    net = Internet()
    with pytest.raises(FetchError, match="not a web address") as failure:
        net.fetcher.get(address)
    assert not net.requests and "secret" not in str(failure.value)


def test_a_password_is_sent_but_never_shown():
    net = Internet({FILE.replace("//", "//me:secret@"): "<html>Sorry</html>"})
    reply = net.fetcher.get(FILE.replace("//", "//me:secret@"))
    assert "authorization" in net.requests[0].headers
    with pytest.raises(FetchError, match=f"^{FILE}: expected JSON, got a web page"):
        reply.json()
