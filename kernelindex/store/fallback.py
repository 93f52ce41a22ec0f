"""Ways to read an index that cannot be written: on a read-only or full disk, or a published copy.

SQLite reads a database in WAL mode through two more files, which it creates beside it. An index in
an older format must be migrated too. Nothing here changes the index.
"""

import secrets
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from kernelindex.store.migrations import migrate

# The inode, size and time of change of the index, and of its log if that holds anything.
Stamp = tuple[tuple[int, int, int], ...]


@dataclass(frozen=True, eq=False)
class Access:
    """Where connections go. With a `stamp`, SQLite cannot see changes to the index by itself."""

    uri: str
    stamp: Stamp | None = None
    holder: object = None  # keeps a temporary copy in being

    def connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self.uri, uri=True, isolation_level=None, check_same_thread=False, timeout=10
        )


def file_uri(path: Path, options: str) -> str:
    return f"{path.resolve().as_uri()}?{options}"


def _beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}{suffix}")


def stamp_of(path: Path) -> Stamp:
    stamp = []
    for file in (path, _beside(path, "-wal")):
        with suppress(FileNotFoundError):
            if (status := file.stat()).st_size:
                stamp.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return tuple(stamp)


def ways_to_read(path: Path) -> Iterator[Access]:
    """Yield the ways to open the file, best first. Any that opens shows all that was committed."""
    yield Access(file_uri(path, "mode=ro"))
    yield Access(file_uri(path, "mode=ro&readonly_shm=1"))
    stamp = stamp_of(path)
    if _beside(path, "-journal").exists():
        return  # a write was cut short, and only a writer can undo it
    if len(stamp) == 1:
        yield Access(file_uri(path, "immutable=1"), stamp)
        return
    # `immutable` would ignore the log.
    folder = tempfile.TemporaryDirectory(prefix="kernelindex-")
    copy = Path(shutil.copyfile(path, Path(folder.name, "index.db")))
    shutil.copyfile(_beside(path, "-wal"), _beside(copy, "-wal"))
    yield Access(file_uri(copy, "mode=ro"), stamp, folder)


def migrated_copy(path: Path, access: Access) -> Access:
    """Migrate a copy in the temporary folder, or in memory if there is no room there."""
    stamp = access.stamp or stamp_of(path)
    with suppress(OSError, sqlite3.OperationalError):
        folder = tempfile.TemporaryDirectory(prefix="kernelindex-")
        copy = Path(folder.name, "index.db")
        _migrate_into(Access(file_uri(copy, "mode=rwc")), access)
        return Access(file_uri(copy, "mode=ro"), stamp, folder)
    memory = Access(f"file:{secrets.token_hex(8)}?mode=memory&cache=shared")
    holder = memory.connect()
    _migrate_into(memory, access)
    return Access(memory.uri, stamp, holder)


def _migrate_into(copy: Access, original: Access) -> None:
    with closing(original.connect()) as source, closing(copy.connect()) as connection:
        source.backup(connection)
        connection.executescript("PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY; BEGIN")
        migrate(connection)
        connection.execute("COMMIT")
