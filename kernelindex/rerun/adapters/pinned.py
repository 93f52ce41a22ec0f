"""An entry's files in a repository at a commit, fetched one by one and cached."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from platformdirs import user_cache_path

from kernelindex.model.errors import FetchError, InputError
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Hints
from kernelindex.rerun.adapters.locations import Location, shown_address
from kernelindex.sources import git
from kernelindex.sources.catalog import HuggingFaceFiles
from kernelindex.sources.github import GitHub
from kernelindex.sources.items import Resolver
from kernelindex.sources.pull.files import open_tree
from kernelindex.sources.pull.session import Session
from kernelindex.sources.refetch import Refetcher
from kernelindex.sources.remote import GITHUB, HUGGING_FACE, parse_remote
from kernelindex.sources.repositories import fetch_clone

_FULL_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Pinned(Location):
    """What a commit holds never changes, so each file is fetched once and kept in the cache."""

    def __init__(self, repository: str, commit: str, resolver: Resolver) -> None:
        if not _FULL_COMMIT.fullmatch(commit):
            raise InputError(f"{commit!r} is not a whole commit hash. Give the entry with --entry.")
        self._repository, self._commit, self._resolver = repository, commit, resolver
        self._refetcher = Refetcher(resolver)

    def describe(self, path: str) -> str:
        return f"{path} in {shown_address(self._repository)} at {self._commit[:12]}"

    def files(self, folder: str) -> list[str]:
        prefix = "" if folder == "." else f"{folder}/"
        return sorted(path for path in self._paths if path.startswith(prefix))

    @cached_property
    def _paths(self) -> set[str]:
        listing = self._cached("listing", lambda: json.dumps(self._list()).encode())
        assert listing
        return set(json.loads(listing.read_bytes()))

    def _locate(self, path: str) -> Path | None:
        if self._cache_file("listing").exists() and path not in self._paths:
            return None
        return self._cached(f"file {path}", lambda: self._read(path))

    def _cache_file(self, what: str) -> Path:
        key = json.dumps([self._repository, self._commit, what])
        folder = user_cache_path("kernelindex", appauthor=False) / "entries"
        return folder / hashlib.sha256(key.encode()).hexdigest()

    def _cached(self, what: str, fetch: Callable[[], bytes | None]) -> Path | None:
        file = self._cache_file(what)
        if not file.exists():
            try:
                data = fetch()
            except FetchError as error:
                raise FetchError(f"{error} A local copy can be given with --entry.") from error
            if data is None:
                return None
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as partial:
                partial.write(data)
            Path(partial.name).replace(file)
        return file

    def _read(self, path: str) -> bytes | None:
        pin = {"repository": self._repository, "commit": self._commit, "path": path}
        origin = Origin.model_validate({"document": "", "source": "", "kind": "repository", **pin})
        snapshot = self._refetcher.at_pin(origin, Hints())
        return snapshot.data if snapshot else None

    def _list(self) -> list[str]:
        remote, resolver = parse_remote(self._repository), self._resolver
        if remote is None:
            with git.Repository(Path(self._repository)) as repository:
                return repository.files(self._commit)
        if remote.host == GITHUB:
            tree = GitHub(resolver.fetcher).tree(remote.name, self._commit)
            return [entry.path for entry in tree]
        if remote.host == HUGGING_FACE:
            pin = {"repo": remote.name.removeprefix("datasets/"), "commit": self._commit}
            dataset = HuggingFaceFiles.model_validate({**pin, "paths": ["**"]})
            return list(open_tree(dataset, Session(resolver.fetcher), with_siblings=True).blobs)
        clone, commit, *_ = fetch_clone(self._repository, self._commit, resolver)
        return clone.repository.files(commit.sha)


_OPEN: dict[tuple[int, str, str], Pinned] = {}


def pinned(repository: str, commit: str, resolver: Resolver) -> Pinned:
    """Reuse one `Pinned` while the resolver is open, so that a batch clones a repository once."""
    key = (id(resolver), repository, commit)
    if key not in _OPEN:
        _OPEN[key] = Pinned(repository, commit, resolver)
        resolver.resources.callback(_OPEN.pop, key)
    return _OPEN[key]
