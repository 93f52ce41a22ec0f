"""Where an entry's files are: in a folder of the user's, or in a repository at a commit."""

import re
from abc import ABC, abstractmethod
from pathlib import Path

from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.rerun.adapters.parsing import read_source
from kernelindex.rerun.runtime.case import is_inner_path
from kernelindex.sources.urls import hide_credentials


class Location(ABC):
    """A tree of files. Paths are POSIX ones, from its top."""

    @abstractmethod
    def describe(self, path: str) -> str:
        """How the user is told where a file comes from."""

    @abstractmethod
    def files(self, folder: str) -> list[str]:
        """Every file under a folder, at any depth."""

    @abstractmethod
    def _locate(self, path: str) -> Path | None: ...

    def find(self, path: str) -> Path | None:
        """A file's bytes on this machine, or None if the location has no such file."""
        return self._locate(path) if is_inner_path(path) else None

    def require(self, path: str) -> Path:
        file = self.find(path)
        if file is None:
            raise InputError(f"{self.describe(path)}: no such file. Give the entry with --entry.")
        return file

    def text(self, path: str) -> str:
        return read_source(self.require(path))


class Folder(Location):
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


def shown_address(address: str) -> str:
    """An address without user, query and fragment, any of which can hold a token."""
    if "://" not in address:
        return address
    return re.split(r"[?#]", hide_credentials(address))[0]


def is_pinned(claim: Claim) -> bool:
    provenance = claim.provenance
    return bool(provenance.commit and provenance.repository and not provenance.uncommitted)


def is_on_disk(claim: Claim) -> bool:
    path = claim.provenance.path or ""
    return claim.provenance.source_kind == "local" and path.startswith("/") and "!/" not in path
