import httpx
import pytest

from kernelindex.index import sync as sync_job
from kernelindex.model.errors import InputError, OfflineError
from kernelindex.sources.pull.tasks import choose
from tests.sources.pull.upstream import ENTRY, NEWEST, PIN, Upstream, entry_file, refuse

FILES = {"results/a.csv": "kernel,ms\ntiled,2\nnaive,9\n", "results/b.csv": "kernel,ms\nfused,1\n"}
RAW = "https://raw.githubusercontent.com/example/lab"


@pytest.fixture
def lab(tmp_path):
    return entry_file(tmp_path)


@pytest.fixture
def upstream():
    upstream = Upstream()
    upstream.commit(FILES | {"README.md": "# Lab\n"})
    return upstream


def current(index):
    return sorted((claim.subject, claim.figure) for claim in index.search("status:current"))


def test_claims_get_permalink_licence_and_credit_and_a_second_run_adds_nothing(
    index, upstream, lab
):
    (first,) = upstream.sync(index.store, lab)
    assert (first.source, first.documents, first.added, first.errors) == ("lab", 2, 3, ())
    (claim,) = index.search("naive")
    assert claim.provenance.url == f"https://github.com/example/lab/blob/{PIN}/results/a.csv#L3"
    origin = index.store.version_of(claim.id).origin
    assert (origin.license, origin.work.authors[0].literal) == ("MIT", "Example Lab")
    assert (origin.committed_at, origin.published_at) == ("2025-01-02T03:04:05Z", None)
    assert upstream.sync(index.store, lab)[0].added == 0


def test_latest_supersedes_and_removes_and_the_pin_does_not_undo_it(index, upstream, lab):
    upstream.sync(index.store, lab)
    newer = {
        "results/a.csv": "kernel,ms\ntiled,1.5\nnaive,9\n",
        "results/c.csv": "kernel,ms\nnew,4\n",
    }
    upstream.commit(newer, NEWEST)
    (result,) = upstream.sync(index.store, lab, latest=True)
    assert (result.added, result.superseded, result.removed) == (2, 1, 1)
    upstream.sync(index.store, lab)
    assert current(index) == [("naive", 9), ("new", 4), ("tiled", 1.5)]


def test_a_frozen_location_keeps_its_pin(index, upstream, tmp_path):
    upstream.commit({"results/a.csv": "kernel,ms\ntiled,1.5\n"}, NEWEST)
    upstream.sync(index.store, entry_file(tmp_path, ENTRY + "frozen = true"), latest=True)
    assert {claim.provenance.commit for claim in index.search("")} == {PIN}


@pytest.mark.parametrize(
    ("listed", "sent", "complaint"),
    [
        ("kernel,ms\ntiled,2\nnaive,8\n", "kernel,ms\ntiled,2\n", "cut short"),
        ("kernel,ms\ntiled,3\n", "<!DOCTYPE html><p>Sorry</p>", "web page"),
        ("kernel,ms\ntiled,3\n", httpx.Response(503), "503"),
        ("kernel,micros\ntiled,3\n", None, "has the column 'ms'"),
        ("kernel,ms\n", None, "holds no result"),
        ("kernel,ms\ntiled,fast\n", None, "holds no result"),
    ],
)
def test_a_bad_download_is_an_error_and_removes_nothing(
    index, upstream, lab, listed, sent, complaint
):
    upstream.sync(index.store, lab)
    before = current(index)
    upstream.commit(FILES | {"results/a.csv": listed}, NEWEST)
    upstream.replies[f"{RAW}/{NEWEST}/results/a.csv"] = sent or listed
    (result,) = upstream.sync(index.store, lab, latest=True)
    assert complaint in result.errors[0]
    assert (result.documents, result.removed, current(index)) == (1, 0, before)


def test_files_that_have_all_moved_are_an_error_and_not_a_removal(index, upstream, lab):
    upstream.sync(index.store, lab)
    upstream.commit({"elsewhere/a.csv": FILES["results/a.csv"]}, NEWEST)
    (result,) = upstream.sync(index.store, lab, latest=True)
    assert "no file matches results/*.csv" in result.errors[0]
    assert len(current(index)) == 3


def test_a_new_file_of_failed_runs_and_a_copy_are_only_noted(index, upstream, lab):
    extra = {"results/c.csv": FILES["results/a.csv"], "results/d.csv": "kernel,ms\nbig,OOM\n"}
    upstream.commit(FILES | extra)
    (result,) = upstream.sync(index.store, lab)
    assert (result.added, result.errors) == (3, ())
    assert "results/c.csv: left out, since it is a copy of results/a.csv." in result.notes


def test_one_failing_source_does_not_stop_the_rest(index, upstream, lab, tmp_path):
    gone = entry_file(tmp_path, ENTRY.replace("example/lab", "example/gone"), "gone")
    failed, worked = upstream.sync(index.store, gone, lab)
    assert "example/gone" in failed.errors[0]
    assert worked.added == 3


def test_the_same_path_on_two_branches_is_two_documents(index, upstream, tmp_path):
    branch = ENTRY[ENTRY.index("[[github]]") :].replace(PIN, NEWEST) + 'branch = "v0"'
    upstream.commit({"results/a.csv": "kernel,ms\ntiled,7\n"}, NEWEST, ref="v0")
    (result,) = upstream.sync(index.store, entry_file(tmp_path, ENTRY + branch))
    assert (result.superseded, result.removed) == (0, 0)
    assert [claim.figure for claim in index.search("tiled", sort="lowest")] == [2, 7]


def test_without_git_a_repository_entry_needs_no_api_call(index, tmp_path):
    upstream = Upstream()
    upstream.commit({"README.md": "Our GEMM is 2.5x faster than cuBLAS on an H100.\n"})
    entry = 'kind = "repository"\ndescription = "A GEMM"\n[[github]]\nrepo = "example/lab"\n'
    entry += f'commit = "{PIN}"\npaths = ["README.md"]'
    upstream.sync(index.store, entry_file(tmp_path, entry))
    (claim,) = index.search("")
    origin = index.store.version_of(claim.id).origin
    assert (claim.value, origin.shareable, origin.work.title) == (2.5, False, "lab")
    assert upstream.requests == [f"{RAW}/{PIN}/README.md"]


def test_with_no_network_each_host_is_tried_once_and_one_error_says_so(index):
    upstream = Upstream()
    hosts = []
    upstream.answer = lambda request: hosts.append(request.url.host) or refuse(request)
    with pytest.raises(OfflineError, match=r"No network.*--from DIR"):
        upstream.sync(index.store)
    assert len(hosts) == len(set(hosts)) > 1


def test_a_network_that_only_times_out_is_given_up_on(index, monkeypatch):
    monkeypatch.setattr(sync_job, "_OFFLINE_PATIENCE_SECONDS", -1)
    upstream = Upstream()
    upstream.answer = lambda request: upstream.requests.append(request) or refuse(request)
    with pytest.raises(OfflineError):
        upstream.sync(index.store, "vidur", "gpumode")
    assert len(upstream.requests) == 1


def test_one_blocked_host_is_no_missing_network(index, upstream, lab):
    upstream.replies["https://www.gpumode.com/api/leaderboard-summaries"] = refuse
    blocked, worked = upstream.sync(index.store, "gpumode", lab)
    assert "Cannot reach www.gpumode.com" in blocked.errors[0]
    assert worked.added == 3


def test_unlicensed_sources_and_large_parts_come_only_when_named():
    def places(*names):
        return {entry.name: locations for entry, locations in choose(names)}

    assert "sol-execbench" not in places()
    assert "sol-execbench" in places("SOL-ExecBench")
    assert len(places("inferencex")["inferencex"]) > len(places()["inferencex"])
    assert [place.part for place in places()["aiconfigurator"]] == [None]
    assert [place.part for place in places("aiconfigurator:all")["aiconfigurator"]] == ["all"]
    assert all(name.endswith("-paper") for name in places("*-paper"))


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("ligre", "Did you mean liger"),
        ("aiconfigurator:most", "aiconfigurator:all"),
        ("x.toml", "x.toml"),
    ],
)
def test_an_unknown_source_is_explained(name, complaint):
    with pytest.raises(InputError, match=complaint):
        choose([name])
