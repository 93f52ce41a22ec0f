"""Where an entry's files are: in a folder of the user's, or in a repository at a commit."""

import hashlib
import json
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path

from kernelindex.model.claim import Claim
from kernelindex.model.errors import FetchError, InputError
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Hints
from kernelindex.rerun.adapters.checked import is_inside
from kernelindex.rerun.adapters.eligibility import is_pinned
from kernelindex.rerun.addresses import shown_address
from kernelindex.rerun.pair import read_source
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


class Place(ABC):
    """Paths are POSIX ones, from the top of the place."""

    @abstractmethod
    def describe(self, path: str) -> str:
        """How the user is told where a file comes from."""

    @abstractmethod
    def files(self, folder: str) -> list[str]:
        """Every file under a folder, at any depth."""

    @abstractmethod
    def _locate(self, path: str) -> Path | None: ...

    def find(self, path: str) -> Path | None:
        """A file's bytes on this machine, or None if the place has no such file."""
        return self._locate(path) if is_inside(path) else None

    def require(self, path: str) -> Path:
        file = self.find(path)
        if file is None:
            raise InputError(f"{self.describe(path)}: no such file. Give the entry with --entry.")
        return file

    def text(self, path: str) -> str:
        return read_source(self.require(path))


class Folder(Place):
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def describe(self, path: str) -> str:
        return str(self._folder / path)

    def files(self, folder: str) -> list[str]:
        found = (path for path in (self._folder / folder).rglob("*") if path.is_file())
        return sorted(path.relative_to(self._folder).as_posix() for path in found)

    def _locate(self, path: str) -> Path | None:
        try:
            return self._folder / path if (self._folder / path).is_file() else None
        except OSError:  # a name that is too long, or a folder that cannot be read
            return None


class Pinned(Place):
    """What a commit holds never changes, so each file is fetched once and kept in the cache."""

    def __init__(self, repository: str, commit: str, lookup: Resolver) -> None:
        if not _FULL_COMMIT.fullmatch(commit):
            raise InputError(f"{commit!r} is not a whole commit hash. Give the entry with --entry.")
        self._repository, self._commit, self._lookup = repository, commit, lookup
        self._revisit = Refetcher(lookup)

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
        snapshot = self._revisit.at_pin(origin, Hints())
        return snapshot.data if snapshot else None

    def _list(self) -> list[str]:
        remote, lookup = parse_remote(self._repository), self._lookup
        if remote is None:
            with git.Repository(Path(self._repository)) as repository:
                return repository.files(self._commit)
        if remote.host == GITHUB:
            return [entry.path for entry in GitHub(lookup.fetcher).tree(remote.name, self._commit)]
        if remote.host == HUGGING_FACE:
            pin = {"repo": remote.name.removeprefix("datasets/"), "commit": self._commit}
            dataset = HuggingFaceFiles.model_validate({**pin, "paths": ["**"]})
            return list(open_tree(dataset, Session(lookup.fetcher), with_siblings=True).blobs)
        clone, commit, *_ = fetch_clone(self._repository, self._commit, lookup)
        return clone.repository.files(commit.sha)


_OPEN: dict[tuple[int, str, str], Pinned] = {}


def pinned(repository: str, commit: str, lookup: Resolver) -> Pinned:
    """One for as long as the lookup is open, so that a batch clones a repository once."""
    key = (id(lookup), repository, commit)
    if key not in _OPEN:
        _OPEN[key] = Pinned(repository, commit, lookup)
        lookup.resources.callback(_OPEN.pop, key)
    return _OPEN[key]


def place_of(claim: Claim, lookup: Resolver) -> tuple[Place, PurePosixPath]:
    """The place that holds a claim's document, and the document's path there."""
    provenance = claim.provenance
    path = PurePosixPath(provenance.path or "")
    if is_pinned(claim):
        return pinned(provenance.repository or "", provenance.commit or "", lookup), path
    return Folder(Path("/")), PurePosixPath(*path.parts[1:])
