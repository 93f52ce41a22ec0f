"""Open tar, zip and gzip files within limits. No member is ever written under its own name."""

import gzip
import io
import posixpath
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import IO, NamedTuple

from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.limits import MAX_ARCHIVE_MEMBERS, MAX_FILE_BYTES, MAX_UNPACKED_BYTES, MIB

_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_DAMAGE = (
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


class _Member(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes] | None]


def is_archive(data: bytes, name: str) -> bool:
    # A workbook is a zip file too, so there the name decides.
    is_zip = data.startswith(_ZIP) and name.lower().endswith(".zip")
    return is_zip or data.startswith(_GZIP) or _is_tar(data)


def _is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar"


class Archive(AbstractContextManager["Archive"]):
    """The ordinary files in an archive. One gzipped file is an archive of `only_member`."""

    def __init__(self, data: bytes, name: str, only_member: str) -> None:
        self._name = name
        self._members: dict[str, _Member] = {}
        with ExitStack() as resources, self._reporting_damage():
            total = 0
            for count, member in enumerate(self._list(data, only_member, resources), start=1):
                total += member.size
                self._check_limits(count, total)
                path = posixpath.normpath(member.path.replace("\\", "/"))
                if not path.startswith(("/", "../")) and path != ".":
                    self._members[path] = member
            self._resources = resources.pop_all()

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    @property
    def paths(self) -> list[str]:
        return sorted(self._members)

    def read(self, path: str) -> bytes | None:
        member = self._members.get(path)
        if member is None:
            return None
        if member.size > MAX_FILE_BYTES:
            limit = MAX_FILE_BYTES // MIB
            raise LimitError(f"{self._name}: {path} is larger than {limit} MiB. Split it.")
        with self._reporting_damage():
            file = member.open()
            return file.read(member.size) if file else None

    def _list(self, data: bytes, only_member: str, resources: ExitStack) -> Iterator[_Member]:
        file: IO[bytes] = io.BytesIO(data)
        if data.startswith(_ZIP):
            zipped = resources.enter_context(zipfile.ZipFile(file))
            for info in zipped.infolist():
                path = "." if info.is_dir() else info.filename
                yield _Member(path, info.file_size, partial(zipped.open, info))
            return
        if data.startswith(_GZIP):
            file = resources.enter_context(tempfile.SpooledTemporaryFile(32 * MIB))  # noqa: SIM115
            self._gunzip(data, file)
        size = file.seek(0, io.SEEK_END)
        if not _is_tar(_rewound(file).read(512)):
            yield _Member(only_member, size, partial(_rewound, file))
            return
        tar = resources.enter_context(tarfile.TarFile(fileobj=_rewound(file)))
        for entry in tar:
            # Links and devices count towards the limit but are not offered.
            path = entry.name if entry.isfile() else "."
            yield _Member(path, entry.size, partial(tar.extractfile, entry))

    def _gunzip(self, data: bytes, into: IO[bytes]) -> None:
        with gzip.open(io.BytesIO(data)) as packed:
            while chunk := packed.read(MIB):
                into.write(chunk)
                self._check_limits(1, into.tell())

    def _check_limits(self, members: int, size: int) -> None:
        if members > MAX_ARCHIVE_MEMBERS or size > MAX_UNPACKED_BYTES:
            raise LimitError(
                f"{self._name}: an archive may hold {MAX_ARCHIVE_MEMBERS:,} files and unpack to "
                f"{MAX_UNPACKED_BYTES // MIB} MiB. Unpack it yourself and ingest the folder."
            )

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise InputError(
                f"{self._name}: cannot be unpacked ({error}). Download or pack it again."
            ) from error


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file
