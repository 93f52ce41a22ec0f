"""Export files: write one whole or not at all, and read one a line at a time."""

import gzip
import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

from pydantic import TypeAdapter, ValidationError

from kernelindex.index.files import replacing
from kernelindex.model.errors import InputError, NotFoundError
from kernelindex.model.limits import MAX_UNPACKED_BYTES
from kernelindex.store import Store
from kernelindex.store.known import last_row
from kernelindex.store.transfer.lines import FORMAT, VERSION, Line
from kernelindex.store.transfer.load import load

_GZIP_MAGIC = b"\x1f\x8b"
_LONGEST_HEADER = 1 << 16


def encode(line: Line) -> bytes:
    # Other lines have times that default to now, which would be dropped if they equalled it.
    is_bulk = line.type in ("series", "claim")
    return line.model_dump_json(exclude_defaults=is_bulk).encode() + b"\n"


def write_export(store: Store, stream: Iterable[Line], path: Path) -> Counter[str]:
    """Count the lines by kind. A name ending in .gz is compressed."""
    written: Counter[str] = Counter()
    with replacing(path, index=store.path) as file:
        is_packed = path.suffix == ".gz"
        with gzip.GzipFile("", "wb", 3, file) if is_packed else nullcontext(file) as output:
            for line in stream:
                written[line.type] += 1
                output.write(encode(line))
    return written


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2).startswith(_GZIP_MAGIC)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_packed else file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({error}). Nothing was imported.") from error


def _header(first_line: bytes) -> dict[str, object] | None:
    try:
        header = json.loads(first_line)
    except (ValueError, RecursionError):
        return None
    return header if isinstance(header, dict) and header.get("format") == FORMAT else None


class _LineReader:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.number = 0

    def __iter__(self) -> Iterator[Line]:
        adapter: TypeAdapter[Line] = TypeAdapter(Line)
        while text := self._file.readline(MAX_UNPACKED_BYTES):
            self.number += 1
            if not text.isspace():
                yield adapter.validate_json(text.removeprefix(b"\xef\xbb\xbf"))


def import_export(store: Store, path: Path, *, keep_times: bool) -> Counter[str]:
    """Count what was new, by kind of line. A bad file leaves the index as it was."""
    with _opened(path) as file:
        header = _header(file.readline(_LONGEST_HEADER))
        if header is None:
            raise InputError(
                f"{path}: not a KernelIndex export. For results, use `kernelindex ingest`."
            )
        if header.get("version") not in range(1, VERSION + 1):
            raise InputError(
                f"{path}: is in export format {header.get('version')}, and this KernelIndex "
                f"reads up to {VERSION}. Upgrade KernelIndex."
            )
        file.seek(0)
        reader = _LineReader(file)
        try:
            with store.writing():
                added = load(store, reader, keep_times=keep_times)
                if file.read(_LONGEST_HEADER).strip():
                    raise InputError("more follows the end line; import each export by itself")
        except (ValidationError, InputError, NotFoundError, sqlite3.IntegrityError) as error:
            raise InputError(
                f"{path}, line {reader.number}: {_reason(error)}. Nothing was imported. "
                "Export or copy the file again."
            ) from error
    return added


def _reason(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error).rstrip(".")
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))} {problem['msg']}".strip()


def holds_only_starter_claims(store: Store) -> bool:
    """Importing into such an index is a move, so the other index's dates carry over."""
    return bool(last_row(store.connection) <= (store.meta("starter_claims") or 0))
