from contextlib import suppress

import pytest

from kernelindex.model.errors import FetchError
from kernelindex.sources import git
from kernelindex.sources.git import run
from kernelindex.sources.upstream import Upstream, checkout, create
from tests.sources.rigs import Repo

ADDRESS = "https://me:secret@git.example/kernels"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """Three commits on the default branch, and one on a branch that leaves it at the second."""
    made = Repo(tmp_path / "upstream")
    made.git("config", "uploadpack.allowFilter", "true")
    made.first = made.commit({"a.md": "first", "b.md": "kept"})
    made.second = made.commit({"a.md": "second"})
    made.git("checkout", "-q", "-b", "side")
    made.side = made.commit({"a.md": "side"})
    made.git("checkout", "-q", "main")
    made.tip = made.commit({"a.md": "tip"})
    made.serve_as(ADDRESS, monkeypatch)
    return made


@pytest.fixture
def folder(tmp_path):
    create(tmp_path / "copy", bare=True)
    return tmp_path / "copy"


def blobs_in(folder):
    listing = run(folder, "cat-file", "--batch-all-objects", "--batch-check").splitlines()
    return {run(folder, "cat-file", "blob", row[:40]) for row in listing if " blob " in row}


@pytest.mark.parametrize(
    ("wanted", "content"), [("HEAD", "tip"), ("side", "side"), ("second", "second")]
)
def test_a_fetch_brings_history_and_the_default_branch_but_no_old_files(
    repo, folder, wanted, content
):
    name = Upstream(ADDRESS, folder).fetch(repo.second if wanted == "second" else wanted)
    with git.Repository(folder) as copy:
        assert not copy.is_shallow
        assert copy.commit("refs/remotes/origin/HEAD").sha == repo.tip
        assert copy.is_ancestor(repo.first, copy.commit(name).sha)
        assert copy.files(repo.first) == ["a.md", "b.md"]
    assert blobs_in(folder) == {content, "kept"}
    assert "secret" not in (folder / "config").read_text()


def test_reading_a_file_that_was_left_out_fetches_nothing(repo, folder):
    Upstream(ADDRESS, folder).fetch("HEAD")
    run(folder, "config", "remote.origin.url", ADDRESS)
    with git.Repository(folder) as copy, pytest.raises(git.GitError, match="lacks it"):
        copy.read(repo.first, "a.md")
    assert "first" not in blobs_in(folder)


def test_whole_history_brings_old_files(repo, folder):
    Upstream(ADDRESS, folder).fetch("side", whole_history=True)
    assert blobs_in(folder) == {"first", "second", "side", "kept"}
    assert git.Repository(folder).commit("refs/remotes/origin/HEAD").sha == repo.tip


def test_a_server_without_filters_or_a_default_branch_still_gives_history(repo, folder):
    repo.git("config", "uploadpack.allowFilter", "false")
    repo.git("symbolic-ref", "HEAD", "refs/heads/unborn")
    name = Upstream(ADDRESS, folder).fetch("side")
    with git.Repository(folder) as copy:
        assert copy.is_ancestor(repo.first, copy.commit(name).sha)
        assert copy.commit("refs/remotes/origin/HEAD") is None


def test_a_checkout_brings_no_history(repo, tmp_path):
    checkout(ADDRESS, repo.second, tmp_path / "out")
    assert run(tmp_path / "out", "rev-list", "--all").split() == [repo.second]


@pytest.mark.parametrize(
    ("address", "offered"),
    [("https://github.com/example/kernels", [False, False, True, True]), (ADDRESS, [False] * 2)],
)
def test_the_token_is_offered_to_github_alone_once_it_limits_anonymous_fetches(
    folder, monkeypatch, address, offered
):
    calls = []

    def limited(folder, *arguments, environment, **options):
        calls.append("KERNELINDEX_GIT_HEADER" in environment)
        if "fetch" in arguments and not calls[-1]:
            raise git.GitError("The requested URL returned error: 429")
        return ""

    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    monkeypatch.setattr("kernelindex.sources.upstream.run", limited)
    upstream = Upstream(address, folder)
    upstream.tip(None)
    with suppress(FetchError):
        upstream.fetch_trees("a" * 40)
        upstream.fetch_blobs(["b" * 40])
    assert calls == offered
