"""Where a repository's commits stand: on its default branch or beside it, and in what order."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import after_all_others
from kernelindex.sources import git
from kernelindex.sources.remote import Remote
from kernelindex.sources.revision import Revision, Unhosted


@dataclass(frozen=True)
class Clone:
    """A repository on disk, and where it came from.

    `is_fresh` says that it was fetched just now, so it cannot be out of date.
    """

    repository: git.Repository
    home: Remote | Unhosted
    default_tip: git.Commit | None
    is_fresh: bool = False
    is_open: bool = False

    def revision(self, commit: git.Commit, ref: str, *, is_newest: bool = True) -> Revision:
        """The files at a commit that `ref` names or, unless `is_newest`, once named."""
        repository, sha = self.repository, commit.sha
        revision = Revision(
            self.home,
            commit,
            repository.files(sha, recursive=False),
            partial(repository.read, sha),
            self.is_open,
            last_change=partial(repository.last_change, sha) if is_newest else lambda path: commit,
        )
        if sha in self._default_line:
            return replace(revision, follows=partial(self._follows, sha))
        revision = replace(revision, branch=ref)
        if not is_newest:
            return revision
        fork = next((c for c in repository.main_line(sha) if c in self._default_line), None)
        base = fork and repository.commit(fork)
        return replace(
            revision, follows=after_all_others, base=self.revision(base, ref) if base else None
        )

    def has_ended(self, other: Origin) -> bool:
        """Whether a commit of another branch has since been merged or given up."""
        sha = other.commit or ""
        return sha in self._merged or (self._has(sha) and not self.repository.is_on_a_branch(sha))

    def has_switched_from(self, other: Origin) -> bool:
        """Whether a version was read from a branch of this clone that is no longer checked out."""
        if not (other.checkout and other.branch and self._has(other.commit or "")):
            return False
        return other.branch not in self.repository.checked_out_branches()

    @cached_property
    def _default_line(self) -> set[str]:
        return set(self.repository.main_line(self.default_tip.sha)) if self.default_tip else set()

    @cached_property
    def _merged(self) -> set[str]:
        return self.repository.ancestors(self.default_tip.sha) if self.default_tip else set()

    def _has(self, sha: str) -> bool:
        return self.repository.commit(sha) is not None

    def _follows(self, sha: str, other: Origin) -> bool:
        """The commit graph overrules dates, which a shallow clone or a rewrite can put wrong."""
        theirs = other.commit
        if theirs is None or not self.default_tip:
            return False
        if sha != self.default_tip.sha:
            return theirs == sha
        if self.is_fresh or theirs in self._merged:
            return True
        if self.repository.is_shallow or not self._has(theirs):
            return False
        # A later commit that no branch holds may only show that this copy was set back.
        is_same_copy = isinstance(self.home, Unhosted) and other.repository == str(self.home)
        is_later = self.repository.is_ancestor(sha, theirs)
        return is_same_copy or not is_later or self.repository.is_on_a_branch(theirs)


def local_clone(repository: git.Repository, folder: Path) -> Clone:
    home = repository.remote() or unhosted(repository, folder)
    return Clone(repository, home, repository.default_tip())


def unhosted(repository: git.Repository, folder: Path) -> Unhosted:
    """The name that a repository has, or had, without a remote."""
    tip = repository.default_tip() or repository.commit("HEAD")
    return Unhosted(folder, repository.main_line(tip.sha)[-1] if tip else "")
