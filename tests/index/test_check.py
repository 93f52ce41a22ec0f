import shutil

import pytest

from kernelindex.index.check import check
from kernelindex.index.index import Index
from kernelindex.index.ingest import ingest
from kernelindex.index.targets import gather
from kernelindex.model.snapshot import Hints
from kernelindex.sources.catalog import load_catalog
from kernelindex.sources.pull.session import Session
from kernelindex.sources.pull.tasks import pull
from tests.sources.rigs import Internet, Repo, feed_of, page, readme, tar_of, web_server
from tests.support import records, run

README = "https://github.com/example/kernels/blob/main/README.md"


def checked():
    """(pinned, where, today, today's figure) by the figure that was claimed."""
    return {
        result["claim"]["figure"]: (
            *(result["pinned"], result["pinned_in"], result["today"]),
            result["now"] and result["now"]["figure"],
        )
        for result in records(run("check", "--json"))
    }


def ingest_then_check(net, target, change):
    with Index() as index:
        with net.resolver() as lookup:
            list(ingest(index.store, gather([target], lookup, Hints())))
        change()
        with net.resolver() as lookup:
            (result,) = check(index.store, index.search(""), lookup)
    return result


@pytest.mark.parametrize("remote", [None, "https://gitlab.com/example/kernels"])
def test_unchanged_changed_and_gone_in_a_repository(tmp_path, monkeypatch, remote):
    repo = Repo(tmp_path / "kernels", remote)
    if remote:
        repo.serve_as(remote, monkeypatch)
    repo.commit({f"{number}.md": readme(number) for number in (2, 3, 4, 5)})
    run("ingest", repo.folder)
    assert run("check", "--exit-code").exit_code == 0
    repo.commit({"2.md": "Moved down.\n\n" + readme(2), "3.md": readme(3.5), "4.md": None})
    repo.commit({"5.md": "# Tiled GEMM\n\nWe make no claims.\n"})
    assert checked() == {
        2: ("found", "source", "unchanged", 2),
        3: ("found", "source", "changed", 3.5),
        4: ("found", "source", "gone", None),
        5: ("found", "source", "gone", None),
    }
    result = run("check", "--exit-code")
    assert result.exit_code == 1 and "changed to 3.5x" in result.stdout


def test_a_source_that_is_away_is_unreachable_not_gone(tmp_path):
    folder = tmp_path / "results"
    folder.mkdir()
    (folder / "notes.md").write_text(readme(2))
    (folder / "run.tgz").write_bytes(tar_of({"notes.md": readme(3)}))
    run("ingest", folder / "notes.md", folder / "run.tgz")
    assert checked() == {n: ("found", "source", "unchanged", n) for n in (2, 3)}
    shutil.rmtree(folder)
    assert checked() == dict.fromkeys((2, 3), ("found", "stored copy", "unreachable", None))
    assert run("check", "--exit-code").exit_code == 3


def test_pages_and_feed_items():
    with web_server() as server:
        server.routes = {"/a": page(2), "/b": page(3), "/c": page(4)}
        server.routes["/feed"] = feed_of(("a", 5), ("b", 6))
        run("ingest", *(server.url + path for path in server.routes))
        server.routes = {"/a": page(2.5), "/c": (403, {}, ""), "/feed": feed_of(("b", 6))}
        today = {figure: result[2:] for figure, result in checked().items()}
    assert today == {
        2: ("changed", 2.5),
        3: ("gone", None),
        4: ("unreachable", None),
        5: ("unreachable", None),
        6: ("unchanged", 6),
    }


def test_repeated_runs_are_matched_in_order(tmp_path):
    table = tmp_path / "times.csv"
    rows = "implementation,M,latency_ms\n" + "tiled,64,{}\n" * 3
    table.write_text(rows.format(1.5, 2.5, 3.5))
    run("ingest", table)
    table.write_text(rows.format(1.25, 2.5, 3.25))
    assert {old: result[3] for old, result in checked().items()} == {1.5: 1.25, 2.5: 2.5, 3.5: 3.25}


def test_a_file_on_github_links_to_todays_line():
    net = Internet()
    net.host_on_github("example/kernels", "a" * 40, {"README.md": readme(2)})
    result = ingest_then_check(
        net,
        README,
        lambda: net.host_on_github("example/kernels", "b" * 40, {"README.md": readme(3)}),
    )
    assert (result.pinned_in, result.today) == ("source", "changed")
    assert result.now.provenance.url == README.replace("main", "b" * 40) + "?plain=1#L3"


def test_a_papers_next_version():
    versions = [{"html": page(n).replace("<p>", '<p class="ltx_para">')} for n in (2, 3)]
    net = Internet()
    net.host_on_arxiv("2601.00001", versions[:1])
    result = ingest_then_check(net, "2601.00001", lambda: net.host_on_arxiv("2601.00001", versions))
    assert (result.pinned, result.pinned_in, result.today) == ("found", "source", "changed")
    assert (result.now.figure, result.now.provenance.version) == (3, "v2")


def test_an_unknown_id_is_one_message():
    result = run("check", "0123456789abcdef")
    assert result.exit_code == 2 and "No claim" in result.stderr


def test_a_leaderboard_service_is_asked_again():
    entry = load_catalog()["gpumode"]
    api, net = entry.api[0].url, Internet()
    net.routes[f"{api}/leaderboard-summaries"] = {"data": {"leaderboards": [{"id": 1}]}}

    def publish(score):
        run = {"rank": 1, "score": score, "user_name": "example", "submission_id": 7}
        board = {"name": "softmax", "rankings": {"H100": [run]}}
        net.routes[f"{api}/leaderboard/1"] = {"code": 0, "message": "ok", "data": board}

    publish(0.002)
    with Index() as index, net.resolver() as lookup:
        list(ingest(index.store, list(pull(entry, entry.api[0], Session(net.fetcher)))))
        publish(0.001)
        (result,) = check(index.store, index.search("metric:latency"), lookup)
    assert (result.pinned_in, result.today, result.now.value) == ("stored copy", "changed", 0.001)
