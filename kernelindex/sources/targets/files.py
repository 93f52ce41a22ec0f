"""Files on disk, with the provenance that a clone around them gives."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from kernelindex.model.clock import timestamp
from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.limits import MAX_FILE_BYTES, MIB
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Snapshot
from kernelindex.sources.remote import LFS_POINTER
from kernelindex.sources.revision import Revision
from kernelindex.sources.targets.repositories import stored_in_lfs

# What readers may ask for beside a file: macros, and the data that describes a result.
_SIBLING_SUFFIXES = (".tex", ".sty", ".cls", ".json", ".html", ".csv", ".yaml", ".yml", ".toml")


def read_file(path: Path) -> bytes:
    too_large = LimitError(f"{path}: larger than {MAX_FILE_BYTES // MIB} MiB. Split it.")
    try:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise too_large
        # A pipe has no size to go by.
        with path.open("rb") as file:
            data = file.read() if size else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    if len(data) > MAX_FILE_BYTES:
        raise too_large
    return data


def read_sibling(folder: Path, top: Path | None, name: str) -> bytes | None:
    """A file that a document asks for. Inside a clone, `top`, it cannot ask for one outside."""
    try:
        path = (folder / name).resolve()
        allowed = not Path(name).is_absolute() and path.suffix.lower() in _SIBLING_SUFFIXES
        if allowed and path.is_file() and (top is None or path.is_relative_to(top)):
            return read_file(path)
    except (InputError, OSError, ValueError, RuntimeError):
        pass
    return None


def as_text(path: Path) -> str:
    """A path that can be stored, even where its name is not valid Unicode."""
    return os.fsencode(path).decode(errors="backslashreplace")


def loose_file(path: Path) -> Snapshot:
    # Its time of change is left out: a restored backup is older, yet it is what the file says now.
    name = as_text(path)
    origin = Origin(
        document=f"file:{name}", source="local", kind="local", path=name, shareable=False
    )
    return Snapshot(origin, read_file(path), sibling=partial(read_sibling, path.parent, None))


def piped(pipe: Path) -> Snapshot:
    """Named by content, since the next thing through a pipe is no new version of this one."""
    data = read_file(pipe)
    if not data:
        raise InputError(f"{pipe}: nothing came through it.")
    name = f"pipe:{hashlib.sha256(data).hexdigest()[:12]}"
    return Snapshot(Origin(document=name, source="local", kind="local", shareable=False), data)


@dataclass(frozen=True)
class WorkingTree:
    """The files under `top`, compared with `head` by content, so that no git filter runs."""

    top: Path
    head: Revision

    def file(self, path: Path) -> Snapshot:
        if not path.is_relative_to(self.top):
            return loose_file(path)
        name, data = as_text(path.relative_to(self.top)).replace(os.sep, "/"), read_file(path)
        if data.startswith(LFS_POINTER):
            raise stored_in_lfs(name)
        committed = self.head.read(name)
        # Git may have changed the line ends on checkout; the permalink shows the committed ones.
        if committed is not None and committed != data == committed.replace(b"\n", b"\r\n"):
            data = committed
        sibling = partial(read_sibling, path.parent, self.top)
        if committed == data or _points_to(committed, data):
            snapshot = self.head.stating(name).snapshot(name, data)
            origin = snapshot.origin.model_copy(update={"checkout": True})
            return replace(snapshot, origin=origin, sibling=sibling)
        saved = timestamp(datetime.fromtimestamp(path.stat().st_mtime, UTC))
        origin = self.head.origin(name).model_copy(update={"published_at": saved})
        origin = uncommitted(origin, as_text(self.top), origin)
        return Snapshot(origin, data, self.head.hints(name), sibling)

    def has_left(self, earlier: Origin) -> bool:
        """Whether an edit to this working tree has been undone, committed or deleted."""
        folder = earlier.repository or ""
        if not earlier.uncommitted or (folder != as_text(self.top) and Path(folder).is_dir()):
            return False
        path = self.top / (earlier.path or "").partition("!/")[0]
        with suppress(InputError):
            return not (path.is_file() and self.file(path).origin.uncommitted)
        return False


def uncommitted(origin: Origin, folder: str, read: Origin) -> Origin:
    """A repository's file as no commit has it, with the dates of `read`."""
    unset = dict.fromkeys(("commit", "committed_at", "url", "branch"))
    dates = read.model_dump(include={"published_at", "retrieved_at"})
    local = {"uncommitted": True, "checkout": True, "repository": folder, "shareable": False}
    return origin.model_copy(update=unset | dates | local)


def _points_to(pointer: bytes | None, data: bytes) -> bool:
    if pointer is None or not pointer.startswith(LFS_POINTER):
        return False
    return f"sha256:{hashlib.sha256(data).hexdigest()}".encode() in pointer
