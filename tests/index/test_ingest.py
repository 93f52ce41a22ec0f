import os

import pytest

from kernelindex.index.index import Index
from kernelindex.index.ingest import ingest
from kernelindex.index.targets import gather
from kernelindex.model.snapshot import Hints
from tests.sources.rigs import Internet, Repo, feed_of, latex, page, readme, tar_of, web_server
from tests.support import records, run

BROKEN_PDF = b"%PDF-1.7 and no more"
TABLE = "implementation,operation,M,N,latency_ms\ntiled,softmax,64,64,1.5\n"


def statuses():
    """Every figure in the index, with its status."""
    with Index() as index:
        found = index.search("status:current,superseded,removed")
        return {claim.figure: claim.status for claim in found}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "kernels", "git@github.com:example/kernels.git")


def test_ingest_adds_what_extract_prints_and_only_once(repo):
    commit = repo.commit({"README.md": readme(2)})
    (claim,) = records(run("extract", repo.folder, "--json"))
    assert claim["provenance"]["url"].endswith(f"/blob/{commit}/README.md?plain=1#L3")
    assert "README.md: 1 claim added" in run("ingest", repo.folder).stdout
    assert [found["id"] for found in records(run("search", "", "--json"))] == [claim["id"]]
    assert records(run("ingest", repo.folder, "--json"))[0]["result"] == "unchanged"


def test_a_bad_file_in_a_folder_is_named_and_the_rest_go_in(tmp_path):
    (tmp_path / "a.pdf").write_bytes(BROKEN_PDF)
    (tmp_path / "b.md").write_text(readme(2))
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    result = run("ingest", tmp_path)
    assert (result.exit_code, statuses()) == (0, {2: "current"})
    assert "a.pdf" in result.stderr and "settings.json" not in result.stderr
    assert "1 file could not be read" in result.stdout


@pytest.mark.parametrize("content", [BROKEN_PDF, b"", b"\0\1\2", None])
def test_a_named_bad_file_changes_nothing(tmp_path, content):
    (tmp_path / "good.md").write_text(readme(2))
    if content is not None:
        (tmp_path / "bad").write_bytes(content)
    result = run("ingest", tmp_path / "good.md", tmp_path / "bad")
    assert (result.exit_code, result.stdout, statuses()) == (2, "", {})
    assert len(result.stderr.splitlines()) == 1 and "bad" in result.stderr


def test_a_folder_with_nothing_to_read_is_an_error(tmp_path):
    result = run("ingest", tmp_path)
    assert result.exit_code == 2 and "nothing to read" in result.stderr


def test_an_answer_is_remembered_until_every_figure_is_new(tmp_path):
    table = tmp_path / "times.csv"
    table.write_text(TABLE)
    assert "latency_ms" in run("ingest", table, "--gpu", "MI250").stderr
    run("ingest", tmp_path)
    assert records(run("search", "", "--json"))[0]["gpu"] == "MI250"
    table.write_text(TABLE.replace("1.5", "2.5"))
    run("ingest", tmp_path)
    assert records(run("search", "", "--json"))[0]["gpu"] is None


@pytest.mark.parametrize("head_first", [False, True])
def test_history_records_when_figures_appeared_changed_and_vanished(repo, head_first):
    first = repo.commit({"README.md": readme(2), "old.md": readme(7)})
    repo.commit({"kernel.cu": ""})
    third = repo.commit({"README.md": readme(3), "old.md": None})
    repo.commit({"kernel.cu": "//"})
    if head_first:
        run("ingest", repo.folder)
    run("ingest", repo.folder, "--history")
    assert statuses() == {2: "superseded", 3: "current", 7: "removed"}
    with Index() as index:
        for claim in index.search("status:superseded,removed"):
            assert [event.commit for event in index.history(claim.id)] == [first, third]
    assert "nothing new" in run("ingest", repo.folder, "--history").stdout


def test_a_deleted_file_is_removed_but_one_on_another_branch_is_not(repo):
    repo.commit({"README.md": readme(2), "old.md": readme(7)})
    repo.git("checkout", "-q", "-b", "side")
    repo.commit({"side.md": readme(8)})
    repo.git("checkout", "-q", "main")
    run("ingest", repo.folder)
    run("ingest", repo.folder / "side.md", "--ref", "side")
    repo.commit({"old.md": None})
    assert "old.md: no longer exists" in run("ingest", repo.folder).stdout
    assert statuses() == {2: "current", 7: "removed", 8: "current"}


def test_an_older_ref_does_not_displace_a_newer_one(repo):
    first = repo.commit({"README.md": readme(2)})
    repo.commit({"README.md": readme(3), "new.md": readme(4)})
    run("ingest", repo.folder)
    run("ingest", repo.folder, "--ref", first)
    assert statuses() == {2: "superseded", 3: "current", 4: "current"}


def test_an_edit_gains_its_permalink_once_committed(repo):
    repo.commit({"README.md": readme(2)})
    repo.write({"README.md": readme(3)})
    run("ingest", repo.folder)
    commit = repo.commit({})
    run("ingest", repo.folder)
    (claim,) = records(run("search", "", "--json"))
    assert commit in claim["provenance"]["url"] and not claim["provenance"]["uncommitted"]


def test_a_papers_history_across_its_forms():
    source = tar_of({"a.tex": latex("\\input{b}"), "b.tex": "It is 2x faster than cuBLAS."})
    html = '<html><div class="ltx_para"><p>It is 3x faster than cuBLAS.</p></div></html>'
    net = Internet()
    net.host_on_arxiv("2601.00001", [{"src": source}, {"html": html}])
    for _ in range(2):
        with net.resolver(history=True) as lookup, Index() as index:
            list(ingest(index.store, gather(["2601.00001"], lookup, Hints())))
        assert statuses() == {2: "removed", 3: "current"}


def test_an_item_that_scrolls_off_a_feed_keeps_its_claims():
    with web_server() as server:
        for items in ([("a", 2), ("b", 3)], [("b", 4), ("c", 5)]):
            server.routes["/feed"] = feed_of(*items)
            run("ingest", f"{server.url}/feed")
    assert statuses() == {2: "current", 3: "superseded", 4: "current", 5: "current"}


def test_a_page_that_turns_into_an_apology_removes_nothing():
    with web_server() as server:
        server.routes["/post"] = page(2)
        run("ingest", f"{server.url}/post")
        server.routes["/post"] = "<html><title>Blog</title><p>We will be back shortly.</p></html>"
        result = run("ingest", f"{server.url}/post")
    assert (result.exit_code, statuses()) == (2, {2: "current"})


def test_one_piped_log_does_not_replace_another():
    for speedup in (2, 3):
        reading_end, writing_end = os.pipe()
        os.write(writing_end, readme(speedup).encode())
        os.close(writing_end)
        run("ingest", f"/dev/fd/{reading_end}")
        os.close(reading_end)
    assert statuses() == {2: "current", 3: "current"}


def test_a_drafted_mapping_serves_a_whole_folder(tmp_path):
    results, mapping = tmp_path / "results", tmp_path / "mapping.toml"
    results.mkdir()
    (results / "times.csv").write_text(TABLE)
    (results / "README.md").write_text(readme(2))
    mapping.write_text(run("ingest", results / "times.csv", "--draft-mapping").stdout)
    assert statuses() == {}
    run("ingest", results, "--mapping", mapping)
    assert statuses() == {1.5: "current", 2: "current"}
