"""The files that a `[[github]]` or `[[huggingface]]` table lists."""

import hashlib
import re
from functools import cache, partial

from kernelindex.model.errors import FetchError
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Snapshot, after_all_others, by_date_alone
from kernelindex.sources.catalog import Entry, Files, GitHubFiles
from kernelindex.sources.git import Commit
from kernelindex.sources.github import GitHub
from kernelindex.sources.latex import sibling_reader
from kernelindex.sources.pull.session import Session, file_origin
from kernelindex.sources.pull.trees import Tree, open_tree
from kernelindex.sources.remote import LFS_POINTER
from kernelindex.sources.targets import Absences, Found, Item

_WEB_PAGE = re.compile(rb"\s*<(?:!doctype\s+html|html[\s>])", re.IGNORECASE)


def file_items(entry: Entry, location: Files, session: Session) -> list[Item]:
    is_latex = any(path.endswith(".tex") for path in location.paths)
    tree = open_tree(location, session, with_siblings=is_latex)
    paths = sorted(filter(location.selects, tree.blobs))
    if not paths:
        raise FetchError(
            f"{location.remote.url}: no file matches {', '.join(location.paths)} at "
            f"{tree.commit[:12]}. If the files have moved, correct the source's entry."
        )

    # Away from its pin, the commit is the branch's newest, whatever its date.
    follows = by_date_alone if tree.commit == location.commit else after_all_others

    def download(path: str) -> bytes:
        data = _verified(tree, path)
        if isinstance(location, GitHubFiles) and data.startswith(LFS_POINTER):
            pointer, github = data, GitHub(session.fetcher)
            data = github.read_from_lfs(location.repo, tree.commit, path)
            if hashlib.sha256(data).hexdigest().encode() not in pointer:
                raise _damaged(tree, path)
        return data

    @cache
    def read_sibling(path: str) -> bytes | None:
        return download(path) if path in tree.blobs else None

    def origin_of(path: str, change: Commit | None = None) -> Origin:
        return file_origin(entry, location, path, tree.commit, tree.committed_at, change)

    def load(path: str) -> Snapshot:
        if path not in tree.blobs:
            raise FetchError(
                f"{location.remote.url}: has no {path} at {tree.commit[:12]}. "
                "If the file has moved, correct the source's entry."
            )
        data, sibling = download(path), sibling_reader(path, read_sibling)
        origin = origin_of(path, tree.last_change(path))
        return Snapshot(origin, data, location.hints, sibling, follows)

    def absence(known: Origin) -> Origin | None:
        path = known.path or ""
        is_ours = location.selects(path) and known.document == entry.document(location, path)
        return origin_of(path) if is_ours and path not in tree.blobs else None

    # A file that the entry names is always read, and is an error if it is not there.
    wanted = (
        _without_copies(paths, tree, session)
        if location.has_wildcards
        else sorted(filter(location.selects, location.paths))
    )
    items: list[Item] = [Found(path, partial(load, path)) for path in wanted]
    # At the pin, a file that only a later commit has would look deleted.
    if tree.is_listed and tree.commit != location.commit:
        items.append(Absences(location.remote.key, absence, follows))
    return items


def _without_copies(paths: list[str], tree: Tree, session: Session) -> list[str]:
    """The same bytes under another name are not another measurement."""
    first_with: dict[str, str] = {}
    for path in paths:
        original = first_with.setdefault(tree.blobs[path].git_hash or path, path)
        if original != path:
            session.note(f"{path}: left out, since it is a copy of {original}.")
    return list(first_with.values())


def _verified(tree: Tree, path: str) -> bytes:
    data, blob = tree.read(path), tree.blobs[path]
    if _git_hash(data) == blob.git_hash:
        return data
    if _WEB_PAGE.match(data) and not path.endswith((".html", ".htm")):
        raise FetchError(f"{path}: the server sent a web page instead. Try again later.")
    if blob.git_hash or blob.size not in (None, len(data)) or not (data or tree.is_listed):
        raise _damaged(tree, path)
    return data


def _damaged(tree: Tree, path: str) -> FetchError:
    return FetchError(
        f"{path}: the download is cut short or differs from the file at {tree.commit[:12]}. "
        "Try again later."
    )


def _git_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
