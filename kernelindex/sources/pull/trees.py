"""A repository's files at one commit, on GitHub or on Hugging Face."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from kernelindex.model.clock import timestamp
from kernelindex.model.errors import FetchError
from kernelindex.sources.catalog import Files, HuggingFaceFiles
from kernelindex.sources.git import Commit
from kernelindex.sources.github import GitHub
from kernelindex.sources.pull.session import Session

_ONE_BY_ONE = "Files are downloaded one by one instead, which GitHub may limit."


@dataclass(frozen=True)
class Blob:
    """What a listing says of a file, where it says anything."""

    git_hash: str | None = None
    size: int | None = None


@dataclass(frozen=True)
class Tree:
    """Unless `is_listed`, `blobs` holds only the files that the entry names."""

    commit: str
    committed_at: str | None
    blobs: dict[str, Blob]
    read: Callable[[str], bytes]
    last_change: Callable[[str], Commit | None] = lambda path: None
    is_listed: bool = True


def open_tree(location: Files, session: Session, *, with_siblings: bool) -> Tree:
    moves = session.latest and not location.frozen
    if isinstance(location, HuggingFaceFiles):
        revision = location.branch or "main" if moves else location.commit
        return _dataset_tree(location, revision, session)
    try:
        return _git_tree(location, moves, session)
    except FetchError as error:
        session.note(f"{error} {_ONE_BY_ONE}")
        return _api_tree(location, moves, session, with_siblings)


def _git_tree(location: Files, moves: bool, session: Session) -> Tree:
    clones, remote = session.clones, location.remote
    commit = clones.newest(remote, location.branch) if moves else location.commit
    committed_at, hashes = clones.listing(remote, commit)

    def read(path: str) -> bytes:
        batch = (hashes[other] for other in _read_with(path, location, hashes))
        try:
            return clones.read(remote, commit, path, hashes[path], batch)
        except FetchError as error:
            session.note(f"{error} {_ONE_BY_ONE}")
            return GitHub(session.fetcher).read_raw(location.repo, commit, path)

    def last_change(path: str) -> Commit | None:
        with suppress(FetchError):
            return clones.last_change(remote, commit, path)
        return None

    blobs = {path: Blob(git_hash) for path, git_hash in hashes.items()}
    return Tree(commit, committed_at, blobs, read, last_change)


def _read_with(path: str, location: Files, paths: Iterable[str]) -> Iterator[str]:
    """The files that are likely to be read once this one is."""
    if location.selects(path):
        yield from filter(location.selects, paths)
        return
    # A sibling is one of a folder's problems, or the metadata that every folder has.
    folder, name = posixpath.split(path)
    suffix = posixpath.splitext(name)[1]
    for other in paths:
        other_folder, other_name = posixpath.split(other)
        if other_name == name or (suffix and other_folder == folder and other.endswith(suffix)):
            yield other


def _api_tree(location: Files, moves: bool, session: Session, with_siblings: bool) -> Tree:
    github = GitHub(session.fetcher)
    commit, date = location.commit, location.committed_at
    if moves:
        newest = github.pin(location.repo, location.branch)
        commit, date = newest.sha, newest.date
    read = partial(github.read_raw, location.repo, commit)
    if not (location.has_wildcards or with_siblings):
        # GitHub allows 60 API calls an hour without a token, and some trees take many to list.
        return Tree(commit, date, dict.fromkeys(location.paths, Blob()), read, is_listed=False)
    entries = github.tree(location.repo, commit)
    return Tree(commit, date, {entry.path: Blob(entry.sha, entry.size) for entry in entries}, read)


class _DatasetFile(BaseModel):
    rfilename: str
    size: int | None = None


class _Dataset(BaseModel):
    sha: str = Field(pattern="^[0-9a-f]{40}$")
    modified: AwareDatetime | None = Field(default=None, alias="lastModified")
    siblings: list[_DatasetFile]


def _dataset_tree(location: HuggingFaceFiles, revision: str, session: Session) -> Tree:
    url = f"https://huggingface.co/api/datasets/{location.repo}/revision/{quote(revision, safe='')}"
    reply = session.fetcher.get(url, params={"blobs": "true"}, accept="application/json")
    try:
        dataset = _Dataset.model_validate(reply.json())
    except ValidationError as error:
        raise FetchError(f"{url}: not a listing of a dataset. Try again later.") from error

    def read(path: str) -> bytes:
        # A large file redirects to another host, which the fetcher follows.
        return session.fetcher.get(
            f"{location.remote.url}/resolve/{dataset.sha}/{quote(path)}"
        ).data

    date = timestamp(dataset.modified) if dataset.modified else location.committed_at
    blobs = {file.rfilename: Blob(size=file.size) for file in dataset.siblings}
    return Tree(dataset.sha, date, blobs, read)
