"""A file, folder or repository on this machine."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from kernelindex.model.errors import InputError
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Snapshot, after_all_others
from kernelindex.sources import git
from kernelindex.sources.branches import Clone, local_clone, unhosted
from kernelindex.sources.latex import inputs_of, paper_reader
from kernelindex.sources.remote import Remote
from kernelindex.sources.revision import Revision
from kernelindex.sources.selection import is_candidate, is_foreign_folder
from kernelindex.sources.targets.containers import contents
from kernelindex.sources.targets.files import WorkingTree, as_text, loose_file, piped, uncommitted
from kernelindex.sources.targets.items import Absences, Found, Item, Lookup, Renames
from kernelindex.sources.targets.repositories import absences, committed_items, is_under, pinned

Load = Callable[[Path], Snapshot]


def local_items(given: Path, lookup: Lookup) -> Iterator[Item]:
    path = given.resolve()
    if os.path.lexists(given) and not (path.is_file() or path.is_dir()):
        yield from contents(piped(given), lookup)
        return
    if path.name == ".git":
        path = path.parent
    is_bare = _is_bare(path)
    clone = _clone_around(path, is_bare, lookup)
    if is_bare or lookup.ref or lookup.history:
        if clone is None:
            raise InputError(
                f"{given}: --ref and --history need a git repository; this is in none."
            )
        commit = pinned(clone, lookup.ref or "HEAD", lookup.ref or "HEAD")
        revision = clone.revision(commit, _branch_name(clone, commit, lookup.ref))
        yield from _renames(clone, revision)
        yield from committed_items(clone, revision, _place_in(clone, path), lookup)
    elif clone and (head := clone.repository.commit("HEAD")):
        revision = clone.revision(head, _branch_name(clone, head, None))
        yield from _renames(clone, revision)
        yield from _working_items(path, clone, revision, lookup)
    elif path.is_dir():
        yield from _folder_items(path, loose_file, lookup)
    else:
        yield from _file_items(path, loose_file, lookup)


def _is_bare(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir() and (path / "refs").is_dir()


def _clone_around(path: Path, is_bare: bool, lookup: Lookup) -> Clone | None:
    folders = (folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git"))
    top = path if is_bare else next(folders, None)
    if top is None:
        return None
    try:
        repository = lookup.resources.enter_context(git.Repository(top))
    except git.GitError as error:
        if is_bare or lookup.ref or lookup.history:
            raise InputError(f"{top}: {error}.") from error
        lookup.note(f"{top}: {error}. Its files are read without a commit.")
        return None
    return local_clone(repository, Path(as_text(top)))


def _branch_name(clone: Clone, commit: git.Commit, ref: str | None) -> str:
    if ref and not ref.startswith(("HEAD", "@")):
        return re.sub(r"^(?:refs/(?:heads|remotes|tags)/)?(?:origin/)?", "", ref)
    return clone.repository.current_branch() or commit.sha


def _renames(clone: Clone, revision: Revision) -> Iterator[Renames]:
    """Its files as they were known before it was made, moved, rewritten or given a remote."""
    repository, home = clone.repository, clone.home
    top = as_text(repository.folder)
    former = unhosted(repository, Path(top)).document("")

    def renamed(origin: Origin) -> Origin | None:
        path = origin.path or ""
        if origin.kind == "local":
            if not origin.document.startswith(f"file:{top}/"):
                return None
            return uncommitted(revision.origin(path.removeprefix(f"{top}/")), top, origin)
        is_ours = origin.repository == top or origin.document.startswith(former)
        if not (is_ours or origin.commit in repository.ancestors(revision.commit.sha)):
            return None
        today = revision.origin(path)
        if origin.uncommitted or not origin.commit:
            return uncommitted(today, top, origin)
        names = today.model_dump(include={"document", "source", "kind", "repository"})
        url = home.blob_url(origin.commit, path) if isinstance(home, Remote) else None
        return origin.model_copy(update={**names, "url": url, "work": origin.work or today.work})

    yield from (Renames(prefix, renamed) for prefix in ("file:", "git:"))


def _place_in(clone: Clone, path: Path) -> str:
    return "/".join(path.relative_to(clone.repository.folder).parts)


def _working_items(path: Path, clone: Clone, head: Revision, lookup: Lookup) -> Iterator[Item]:
    repository, sha = clone.repository, head.commit.sha
    tree, under = WorkingTree(repository.folder, head), _place_in(clone, path)
    if isinstance(clone.home, Remote) and repository.is_unpushed(sha):
        lookup.note(f"Commit {sha[:8]} is not pushed: its links will work once it is.")
    if not path.is_dir():
        yield from _file_items(path, tree.file, lookup)
    elif path == tree.top:
        for name in filter(is_candidate, repository.working_files()):
            if _is_plain_file(path / name):
                yield Found(name, partial(tree.file, path / name))
    else:
        # Results are often ignored by git, so a folder named on purpose is read whole.
        yield from _folder_items(path, tree.file, lookup, follow_links=False)

    def left_behind(last: Origin) -> Origin | None:
        if not is_under(last.path, under) or (last.branch and last.branch == head.branch):
            return None
        return last if tree.has_left(last) or clone.has_switched_from(last) else None

    yield from absences(clone, head, under)
    yield Absences(head.document(under), left_behind, after_all_others)


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _folder_items(
    top: Path, load: Load, lookup: Lookup, *, follow_links: bool = True
) -> Iterator[Item]:
    def unreadable(error: OSError) -> None:
        lookup.note(f"{error.filename}: cannot be read ({error.strerror}).")

    for folder_name, subfolders, names in os.walk(top, onerror=unreadable):
        folder = Path(folder_name)
        if folder != top and (".git" in (*subfolders, *names) or _is_bare(folder)):
            subfolders.clear()
            yield from local_items(folder, lookup)
            continue
        subfolders[:] = sorted(name for name in subfolders if not is_foreign_folder(name))
        for path in (folder / name for name in sorted(filter(is_candidate, names))):
            if path.is_file() if follow_links else _is_plain_file(path):
                yield Found(as_text(path.relative_to(top)), partial(load, path.resolve()))


def _file_items(path: Path, load: Load, lookup: Lookup) -> Iterator[Item]:
    main = load(path)
    yield from contents(main, lookup)
    if not re.fullmatch(r"\.(la)?tex", path.suffix.lower()):
        return
    for name in inputs_of(main.data, main.sibling):
        snapshot = load((path.parent / name).resolve())
        if not name.startswith("../"):
            snapshot = replace(snapshot, sibling=paper_reader(name, path.name, main.sibling))
        yield Found.of(snapshot, name, named=False)
