"""A repository at one commit, whether it is read from disk or through GitHub."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernelindex.model.errors import InputError
from kernelindex.model.origin import Origin, Work
from kernelindex.model.snapshot import Follows, Hints, Snapshot, by_date_alone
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
class Unhosted:
    """A repository with no remote. Its first commit names it, wherever it is moved."""

    folder: Path
    first_commit: str

    def __str__(self) -> str:
        return str(self.folder)

    @property
    def name(self) -> str:
        return self.folder.name

    def document(self, path: str) -> str:
        return f"git:{self.first_commit[:16]}/{path}"


@dataclass(frozen=True)
class Revision:
    """`top_files` are at the repository's root.

    `branch` is set for a commit that is not on the default branch, and `base` is where it left it.
    """

    home: Remote | Unhosted
    commit: Commit
    top_files: list[str]
    read: Read
    is_open: bool = False  # anyone was seen to be able to read it
    last_change: Callable[[str], Commit | None] = lambda path: None
    follows: Follows = by_date_alone
    branch: str | None = None
    base: "Revision | None" = None

    def document(self, path: str) -> str:
        listed = self._listing(path)
        return listed[0].document(listed[1], path) if listed else self.home.document(path)

    def hints(self, path: str) -> Hints:
        listed = self._listing(path)
        return listed[1].hints if listed else Hints()

    def speaks_for(self, path: str) -> bool:
        """Not for a file that a known source keeps on another branch."""
        listed = self._listing(path)
        return not listed or listed[1].branch in (None, self.branch)

    def stating(self, path: str) -> "Revision":
        """A file that a branch has not touched is still the default branch's word."""
        change = self.last_change(path) if self.base else None
        return self.base if self.base and change and change.date <= self.base.commit.date else self

    def snapshot(self, path: str, data: bytes | None = None) -> Snapshot:
        data = self.read(path) if data is None else data
        if data is None:
            raise InputError(
                f"{path}: this copy of the repository lacks it at {self.commit.sha[:12]}. "
                "Use a full clone."
            )
        revision = self.stating(path)
        origin = revision.origin(path).model_copy(update=self._pin(path))
        changed = self.last_change(path)
        dates = dict.fromkeys(("changed_at", "published_at"), changed and changed.made_at)
        sibling = sibling_reader(path, self.read)
        follows = revision.follows if origin.branch == revision.branch else by_date_alone
        return Snapshot(origin.model_copy(update=dates), data, self.hints(path), sibling, follows)

    def _pin(self, path: str) -> dict[str, Any]:
        sha, remote = self.commit.sha, self.home if isinstance(self.home, Remote) else None
        return {"commit": sha, "url": remote and remote.blob_url(sha, path)}

    def origin(self, path: str) -> Origin:
        entry, license, branch = self._entry, self._license, self.branch
        if listed := self._listing(path):
            entry, license = listed[0], listed[0].license_of(listed[1])
            # For this file, the branch that its entry lists stands for the default one.
            if branch == listed[1].branch or self.commit.sha == listed[1].commit:
                branch = None
        return Origin(
            **self._pin(path),
            document=self.document(path),
            path=path,
            repository=self.home.url if isinstance(self.home, Remote) else str(self.home),
            committed_at=self.commit.date,
            branch=branch,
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


def default_work(home: Remote | Unhosted) -> Work | None:
    """Credit for a repository that names no authors: its owner."""
    if isinstance(home, Unhosted):
        return None
    owner, _, title = home.name.rpartition("/")
    authors = [{"literal": owner}] if owner else []
    return Work.model_validate(
        {"title": title, "authors": authors, "type": "software", "url": home.url}
    )
