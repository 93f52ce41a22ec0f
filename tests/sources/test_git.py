import pytest

from kernelindex.model.errors import FetchError
from kernelindex.sources import git
from kernelindex.sources.remote import parse_remote
from kernelindex.sources.upstream import checkout
from tests.sources.rigs import Repo, documents, readme, web_server


@pytest.mark.parametrize(
    "address",
    [
        "https://github.com/Example/Kernels",
        "https://me:secret@www.github.com/example/kernels.git/",
        "git@github.com:example/kernels.git",
        "git@github.com-work:example/kernels",
        "ssh://git@ssh.github.com:443/example/kernels.git",
    ],
)
def test_every_address_of_a_repository_gives_one_name(address):
    assert parse_remote(address).document("A.md") == "github.com/example/kernels/A.md"


@pytest.mark.parametrize("address", ["../kernels", "/srv/kernels.git", "C:/kernels", "a.csv:12"])
def test_a_path_is_no_remote(address):
    assert parse_remote(address) is None


def test_history_follows_the_main_line(tmp_path):
    repo = Repo(tmp_path / "r")
    repo.commit({"a b.md": "1", "old.md": "1"})
    repo.git("checkout", "-q", "-b", "side")
    repo.commit({"a b.md": "2"})
    repo.git("checkout", "-q", "main")
    repo.commit({"old.md": None})
    repo.git("merge", "-q", "--no-edit", "side")
    with git.Repository(repo.folder) as repository:
        tip = repository.commit("main")
        steps = list(repository.history(tip.sha))
        assert repository.last_change(tip.sha, "old.md") == steps[1][0]
    assert [changes for _, changes in steps] == [
        [("a b.md", False), ("old.md", False)],
        [("old.md", True)],
        [("a b.md", False)],
    ]
    assert steps[-1][0] == tip
    assert steps[0][0].date == "2026-01-01T10:00:00Z"


def test_nothing_that_a_repository_configures_is_run(tmp_path):
    repo = Repo(tmp_path / "r")
    repo.commit({"README.md": readme(2), ".gitattributes": "* filter=spy diff=spy\n"})
    commit = repo.commit({"README.md": readme(3)})
    marker, spy = tmp_path / "ran", tmp_path / "hooks" / "post-checkout"
    spy.parent.mkdir()
    spy.write_text(f"#!/bin/sh\ntouch {marker}\n")
    spy.chmod(0o755)
    for setting in ("filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "core.fsmonitor"):
        repo.git("config", setting, str(spy))
    repo.git("config", "core.hooksPath", str(spy.parent))
    repo.write({"README.md": readme(4)})

    assert len(documents(repo.folder)) == 1
    assert len(documents(repo.folder, history=True)) == 2
    checkout(str(repo.folder), commit, tmp_path / "out")
    assert not marker.exists()
    repo.git("status")
    assert marker.exists(), "ordinary git does run them"


def test_checkout_takes_an_old_or_abbreviated_commit(tmp_path):
    repo = Repo(tmp_path / "r")
    first = repo.commit({"kernel.py": "1"})
    repo.commit({"kernel.py": "2"})
    for name in (first, first[:9]):
        checkout(str(repo.folder), name, tmp_path / name)
        assert (tmp_path / name / "kernel.py").read_text() == "1"
    with pytest.raises(FetchError, match="has no commit"):
        checkout(str(repo.folder), "f" * 40, tmp_path / "none")


def test_a_repository_on_a_web_server_is_read_and_its_password_dropped(tmp_path):
    repo = Repo(tmp_path / "r")
    commit = repo.commit({"README.md": readme(2)})
    repo.git("update-server-info")
    store = repo.folder / ".git"
    with web_server() as server:
        for path in filter(lambda path: path.is_file(), store.rglob("*")):
            server.routes[f"/kernels.git/{path.relative_to(store)}"] = path.read_bytes()
        with_password = server.url.replace("//", "//me:secret@")
        (snapshot,) = documents(f"{with_password}/kernels.git")
        with pytest.raises(FetchError) as failure:
            documents(f"{with_password}/other.git")
    origin = snapshot.origin
    assert (origin.commit, origin.url, origin.shareable) == (commit, None, False)
    assert "secret" not in origin.model_dump_json() + str(failure.value)
