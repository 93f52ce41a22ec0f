"""Write a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kernelindex.model.errors import InputError


def copy_permissions(old: Path, new: Path) -> None:
    """Copy the mode and owner, so that nobody gains access to the new file."""
    status = old.stat()
    shutil.copystat(old, new)  # with its access control list
    os.utime(new)
    with suppress(OSError):
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    if new.stat().st_gid != status.st_gid:
        new.chmod(status.st_mode & ~0o070)


@contextmanager
def replacing(path: Path, *, index: Path) -> Iterator[BinaryIO]:
    """Open a draft that replaces `path` if the block succeeds. `path` may not be the `index`."""
    try:
        if path.exists() and path.samefile(index):
            raise InputError(f"{path} is the index itself. Choose another path.")
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        # Only its owner can enter this folder, so the draft is private until it is in place.
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
            draft = Path(scratch, target.name)
            with draft.open("wb") as file:
                yield file
            if target.exists():
                copy_permissions(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
