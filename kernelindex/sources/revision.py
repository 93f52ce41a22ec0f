"""A repository at one commit, whether it is read from disk or through GitHub."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernelindex.model.errors import InputError
from kernelindex.model.origin import Origin, Work
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.sources.cff import work_from_cff
from kernelindex.sources.git import Commit
from kernelindex.sources.latex import Read, sibling_reader
from kernelindex.sources.licenses import license_of
from kernelindex.sources.remote import GITHUB, Remote

if TYPE_CHECKING:
    from kernelindex.sources.catalog import Entry, GitHubFiles

_CITATION_FILE = "CITATION.cff"
_cited_work = lru_cache(maxsize=4)(work_from_cff)


@dataclass(frozen=True)
class Revision:
    """`home` is the repository's folder where it has no remote. `top_files` are at its root."""

    home: Remote | Path
    commit: Commit
    top_files: list[str]
    read: Read
    is_open: bool = False  # anyone was seen to be able to read it

    def document(self, path: str) -> str:
        if listed := self._listing(path):
            return listed[0].document(listed[1], path)
        return (
            self.home.document(path)
            if isinstance(self.home, Remote)
            else f"file:{self.home}/{path}"
        )

    def snapshot(self, path: str, data: bytes | None = None) -> Snapshot:
        data = self.read(path) if data is None else data
        if data is None:
            raise InputError(
                f"{path}: this copy of the repository lacks it at {self.commit.sha[:12]}. "
                "Use a full clone."
            )
        listed = self._listing(path)
        hints = listed[1].hints if listed else Hints()
        return Snapshot(self.origin(path), data, hints, sibling_reader(path, self.read))

    def origin(self, path: str) -> Origin:
        pinned: dict[str, Any] = {
            "document": self.document(path),
            "path": path,
            "commit": self.commit.sha,
            "committed_at": self.commit.date,
            "published_at": self.commit.date,
        }
        entry, license = self._entry, self._license
        if listed := self._listing(path):
            entry, license = listed[0], listed[0].license_of(listed[1])
        if isinstance(self.home, Remote):
            pinned |= {
                "url": self.home.blob_url(self.commit.sha, path),
                "repository": self.home.url,
            }
        else:
            pinned["repository"] = str(self.home)
        return Origin(
            **pinned,
            source=entry.name if entry else self.home.name.removesuffix(".git"),
            kind=entry.kind if entry and listed else "repository",
            license=license,
            shareable=license is not None and self._is_public,
            work=(entry.work if entry else None) or self._work,
        )

    @property
    def _is_public(self) -> bool:
        """A clone cannot show that a commit is public, but the catalogue pins only such."""
        return self.is_open or any(pin.commit == self.commit.sha for _, pin in self._listings)

    @cached_property
    def _license(self) -> str | None:
        return license_of(self.top_files, self.read)

    @cached_property
    def _work(self) -> Work | None:
        cited = self.read(_CITATION_FILE) if _CITATION_FILE in self.top_files else None
        return (_cited_work(cited) if cited else None) or default_work(self.home)

    @cached_property
    def _listings(self) -> "list[tuple[Entry, GitHubFiles]]":
        if not (isinstance(self.home, Remote) and self.home.host == GITHUB):
            return []
        from kernelindex.sources.catalog import load_catalog

        return [
            (entry, location)
            for entry in load_catalog().values()
            for location in entry.github
            if location.repo.lower() == self.home.name.lower()
        ]

    @cached_property
    def _entry(self) -> "Entry | None":
        """The known source that this repository belongs to, if it belongs to just one."""
        entries = {entry.name: entry for entry, _ in self._listings}
        return entries.popitem()[1] if len(entries) == 1 else None

    def _listing(self, path: str) -> "tuple[Entry, GitHubFiles] | None":
        """Where several branches list the path: the one pinned here, else the default branch."""
        return min(
            (listed for listed in self._listings if listed[1].selects(path)),
            key=lambda listed: (listed[1].commit != self.commit.sha, listed[1].branch is not None),
            default=None,
        )


def default_work(home: Remote | Path) -> Work | None:
    """Credit for a repository that names no authors: its owner."""
    if isinstance(home, Path):
        return None
    owner, _, title = home.name.rpartition("/")
    authors = [{"literal": owner}] if owner else []
    return Work.model_validate(
        {"title": title, "authors": authors, "type": "software", "url": home.url}
    )
