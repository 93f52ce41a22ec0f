"""Read repositories on GitHub through git, which brings many files in one request.

A clone holds commits and trees, and only the files that are asked for. What is read from it is
cached, so a repository whose pin has not moved is not fetched again.
"""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kernelindex.model.errors import FetchError, OfflineError
from kernelindex.sources import git
from kernelindex.sources.cache import DownloadCache
from kernelindex.sources.remote import Remote
from kernelindex.sources.upstream import Upstream, create

_MAX_FAILURES_IN_A_ROW = 3


class _CommitFiles(NamedTuple):
    """A commit's time, and the git hash of each ordinary file in it."""

    committed_at: str
    hashes: dict[str, str]


@dataclass
class _Clone:
    upstream: Upstream
    repository: git.Repository
    fetched: set[str] = field(default_factory=set)  # hashes of commits and files


class Clones:
    """The temporary clones of one `sync`. Every method raises `FetchError` where git fails."""

    def __init__(self) -> None:
        self._cache = DownloadCache()
        self._resources = ExitStack()
        self._clones: dict[str, _Clone] = {}
        self._is_reached = False
        self._failures = 0
        self._given_up: FetchError | None = None

    def close(self) -> None:
        self._resources.close()

    def newest(self, remote: Remote, branch: str | None) -> str:
        with self._fetching(remote) as clone:
            sha = clone.upstream.tip(branch)
        if sha is None:
            raise FetchError(f"{remote}: has no branch '{branch or 'HEAD'}'.")
        return sha

    def listing(self, remote: Remote, sha: str) -> _CommitFiles:
        def from_git() -> bytes:
            repository = self._with_commit(remote, sha).repository
            if (commit := repository.commit(sha)) is None:
                raise FetchError(f"{remote}: {sha} is not a commit.")
            return json.dumps([commit.date, repository.file_hashes(sha)]).encode()

        return _CommitFiles(*json.loads(self._cached(f"git listing {sha}", from_git)))

    def last_change(self, remote: Remote, sha: str, path: str) -> git.Commit | None:
        def from_git() -> bytes:
            repository = self._with_commit(remote, sha).repository
            return json.dumps(repository.last_change(sha, path)).encode()

        fields = json.loads(self._cached(f"git change {sha} {path}", from_git))
        return git.Commit(*fields) if fields else None

    def read(self, remote: Remote, sha: str, path: str, blob: str, batch: Iterable[str]) -> bytes:
        """The file whose hash is `blob`. If it must be fetched, those of `batch` come with it."""

        def from_git() -> bytes:
            clone = self._with_commit(remote, sha)
            if blob not in clone.fetched:
                others = {other for other in batch if f"git blob {other}" not in self._cache}
                wanted = {blob, *others} - clone.fetched
                with self._fetching(remote):
                    clone.upstream.fetch_blobs(wanted)
                clone.fetched |= wanted
            if (data := clone.repository.read(sha, path)) is None:
                raise FetchError(f"{remote}: git did not bring {path}.")
            return data

        return self._cached(f"git blob {blob}", from_git)

    def _cached(self, key: str, from_git: Callable[[], bytes]) -> bytes:
        if cached := self._cache.get(key):
            return cached.data
        data = from_git()
        self._cache.keep(key, data)
        return data

    def _with_commit(self, remote: Remote, sha: str) -> _Clone:
        clone = self._clones.get(remote.key)
        if clone is None or sha not in clone.fetched:
            with self._fetching(remote) as clone:
                clone.upstream.fetch_trees(sha)
            clone.fetched.add(sha)
        return clone

    @contextmanager
    def _fetching(self, remote: Remote) -> Iterator[_Clone]:
        """Guards each use of the network, so that a host that keeps refusing is left alone."""
        if self._given_up:
            raise self._given_up
        try:
            clone = self._clones.get(remote.key) or self._create(remote)
            if not self._is_reached:
                clone.upstream.tip(None)  # unlike a fetch, this soon times out
                self._is_reached = True
            yield clone
        except (FetchError, git.GitError, OSError) as error:
            self._failures += 1
            is_offline = isinstance(error, OfflineError) and not self._is_reached
            if is_offline or self._failures == _MAX_FAILURES_IN_A_ROW:
                self._given_up = FetchError(f"git cannot fetch from {remote.host}.")
            raise FetchError(f"{str(error).rstrip('.')}.") from error
        self._failures = 0

    def _create(self, remote: Remote) -> _Clone:
        scratch = tempfile.TemporaryDirectory(prefix="kernelindex-")
        folder = Path(self._resources.enter_context(scratch))
        create(folder, bare=True)
        repository = self._resources.enter_context(git.Repository(folder))
        clone = self._clones[remote.key] = _Clone(Upstream(remote.url, folder), repository)
        return clone
