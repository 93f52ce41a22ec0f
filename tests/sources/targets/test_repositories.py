import hashlib

import pytest

from kernelindex.model.errors import FetchError, InputError
from kernelindex.sources.catalog import load_catalog
from tests.sources.rigs import MIT, Internet, Repo, documents, latex, readme

HOME = "https://github.com/example/kernels"
FILES = {
    "README.md": readme(2),
    "LICENSE": MIT,
    "CITATION.cff": "title: Tiled GEMM\nauthors: [{name: Example Lab}]\n",
    "docs/fast path.md": readme(3),
    "kernel.cu": "// 9x faster",
    "third_party/other/README.md": readme(9),
}


@pytest.fixture
def repo(tmp_path):
    made = Repo(tmp_path / "kernels", "https://me:secret@github.com/example/kernels.git")
    made.head = made.commit(FILES)
    return made


def paths(snapshots):
    return [snapshot.origin.path for snapshot in snapshots]


def test_a_clone_gives_its_own_documents_pinned_and_credited(repo):
    first, second = documents(repo.folder)
    origin = second.origin
    assert first.origin.path == "README.md"
    assert origin.url == f"{HOME}/blob/{repo.head}/docs/fast%20path.md"
    assert (origin.source, origin.license) == ("example/kernels", "MIT")
    assert (origin.work.title, origin.published_at) == ("Tiled GEMM", "2026-01-01T10:00:00Z")
    assert not origin.shareable, "a clone cannot show that its remote is public"
    assert "secret" not in origin.model_dump_json()


def test_a_file_is_one_document_however_it_is_reached(repo, monkeypatch):
    repo.serve_as(HOME, monkeypatch)
    net = Internet()
    net.host_on_github("example/kernels", repo.head, FILES, refs=["HEAD", "main", "fix/tiles"])
    repo.git("branch", "fix/tiles")
    targets = [
        repo.folder / "docs" / "fast path.md",
        f"{HOME}/tree/fix/tiles/docs",
        f"{HOME}/blob/fix/tiles/docs/fast%20path.md?plain=1#L3",
        "https://raw.githubusercontent.com/example/kernels/refs/heads/main/docs/fast%20path.md",
    ]
    net.routes = {url.replace(" ", "%20"): route for url, route in net.routes.items()}
    origins = [snapshot.origin for target in targets for snapshot in net.documents(target)]
    same = {"document", "source", "url", "commit", "license", "work", "committed_at", "branch"}
    assert len({origin.model_dump_json(include=same) for origin in origins}) == 1
    assert [origin.shareable for origin in origins] == [False, True, True, True]
    assert not documents(HOME)[0].origin.shareable, "git can read it, but the public cannot"


def test_uncommitted_files_get_no_permalink(repo):
    repo.write({"README.md": readme(5), "new.md": readme(6), ".gitignore": "out/"})
    repo.write({"out/run.md": readme(7)})
    edited, clean, new = documents(repo.folder)
    (ignored,) = documents(repo.folder / "out")
    assert not clean.origin.uncommitted
    for origin in (edited.origin, new.origin, ignored.origin):
        assert (origin.uncommitted, origin.url, origin.commit) == (True, None, None)


def test_line_ends_and_lfs_do_not_make_a_file_uncommitted(repo):
    data = b"name,ms\n"
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:"
    repo.commit({"big.csv": pointer + hashlib.sha256(data).hexdigest()})
    with pytest.raises(InputError, match="git lfs pull"):
        documents(repo.folder / "big.csv")
    repo.write({"big.csv": data, "README.md": readme(2).replace("\n", "\r\n")})
    found = documents(repo.folder)
    assert not any(snapshot.origin.uncommitted for snapshot in found)
    assert found[0].data == readme(2).encode()


def test_a_link_in_a_clone_does_not_lead_outside_it(repo, tmp_path):
    (tmp_path / "private.tex").write_text(readme(9))
    (repo.folder / "link.tex").symlink_to(tmp_path / "private.tex")
    repo.commit({"main.tex": latex("\\input{link}\\input{../private}")})
    assert "link.tex" not in paths(documents(repo.folder))
    assert paths(documents(repo.folder / "main.tex")) == ["main.tex"]


def test_any_ref_of_a_clone_a_bare_repository_or_a_url(repo, tmp_path, monkeypatch):
    repo.git("tag", "-a", "v1", "-m", "First")
    repo.commit({"README.md": readme(4)})
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "bare.git"))
    repo.serve_as(HOME, monkeypatch)
    for target in (repo.folder, tmp_path / "bare.git", "github.com/example/kernels"):
        for ref in ("v1", repo.head[:8]):
            assert documents(target, ref=ref)[0].data == readme(2).encode()
        with pytest.raises(InputError, match="no ref '--nope'"):
            documents(target, ref="--nope")


def test_a_known_source_keeps_its_name_and_credit(tmp_path):
    repo = Repo(tmp_path / "fork", "git@github.com:ist-daslab/Marlin.git")
    repo.commit({"README.md": readme(2)})
    origin = documents(repo.folder)[0].origin
    assert (origin.source, origin.license) == ("marlin", "Apache-2.0")
    assert origin.work == load_catalog()["marlin"].work


def test_a_folder_is_read_with_the_clones_inside_it(repo, tmp_path):
    (tmp_path / "notes.md").write_text(readme(5))
    assert [snapshot.origin.source for snapshot in documents(tmp_path)] == [
        *("local", "example/kernels", "example/kernels")
    ]


def test_a_latex_file_brings_its_inputs_and_they_find_it(tmp_path):
    (tmp_path / "sec").mkdir()
    (tmp_path / "tiles.tex").write_text(latex("\\input{sec/results}"))
    (tmp_path / "sec" / "results.tex").write_text("Twice as fast.")
    main, section = documents(tmp_path / "tiles.tex")
    assert section.origin.document == f"file:{tmp_path}/sec/results.tex"
    assert section.sibling("../main.tex") == main.data


def test_a_truncated_tree_is_listed_folder_by_folder():
    net, commit = Internet(), "c" * 40
    net.host_on_github("example/kernels", commit, {"docs/a.md": readme(2)})
    trees = "https://api.github.com/repos/example/kernels/git/trees"
    net.routes[f"{trees}/{commit}?recursive=1"] = {"tree": [], "truncated": True}
    net.routes[f"{trees}/{commit}"] = {"tree": [{"path": "docs", "type": "tree", "sha": "d"}]}
    net.routes[f"{trees}/d"] = {"tree": [{"path": "a.md", "type": "blob", "sha": "e"}]}
    assert paths(net.documents(f"{HOME}/blob/main/docs/a.md")) == ["docs/a.md"]
    with pytest.raises(FetchError, match=r"no file at main/docs/b\.md"):
        net.documents(f"{HOME}/blob/main/docs/b.md")


def test_a_pull_request_and_its_comments_are_documents_of_their_own(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    api, url = "https://api.github.com/repos/example/kernels", f"{HOME}/pull/7"
    post = {"user": {"login": "example"}, "updated_at": "2026-01-02T00:00:00Z"}
    comment = {**post, "html_url": f"{url}#issuecomment-1", "body": "I see 1.5x."}
    net = Internet(
        {
            api: {"private": True},
            f"{api}/issues/7": {**post, "html_url": url, "title": "Faster tiles", "body": None},
            f"{api}/issues/7/comments": [comment],
            f"{api}/issues/comments/1": comment,
        }
    )
    pull, reply = net.documents(f"{url}/files")
    assert (pull.data, pull.origin.published_at) == (b"# Faster tiles\n\n\n", post["updated_at"])
    assert (reply.origin.url, reply.origin.shareable) == (comment["html_url"], False)
    assert net.documents(comment["html_url"])[0].origin.document == reply.origin.document


def test_the_latest_release_is_named_by_its_tag():
    release = {"html_url": f"{HOME}/releases/tag/v2", "tag_name": "v2", "body": "2x faster"}
    net = Internet({"https://api.github.com/repos/example/kernels/releases/latest": release})
    origin = net.documents(f"{HOME}/releases/latest")[0].origin
    assert (origin.document, origin.version) == ("github.com/example/kernels/releases/tag/v2", "v2")
