"""Readers made of a mapping and nothing else."""

from collections.abc import Callable, Iterator
from typing import Any

from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.base import Reader
from kernelindex.readers.formats.json import looks_like_json
from kernelindex.readers.grid import Grid, open_grid
from kernelindex.readers.mapping.fields import column_key
from kernelindex.readers.mapping.reader import read_mapped
from kernelindex.readers.mapping.records import open_records
from kernelindex.readers.mapping.spec import parse_mapping
from kernelindex.readers.text import head

# Adds to a format's mapping what is known about one file only.
Amend = Callable[[dict[str, Any], Snapshot], dict[str, Any]]


def open_table(snapshot: Snapshot, records: str | None = None) -> Grid:
    return open_records(snapshot, records) if looks_like_json(snapshot) else open_grid(snapshot)


def has_columns(snapshot: Snapshot, *signatures: list[str], records: str | None = None) -> bool:
    """Whether the file is a table with every column of one of the signatures."""
    if looks_like_json(snapshot):
        # Spares parsing a large foreign file once for each format.
        start = head(snapshot)
        if not any(names[0].split(".")[0].casefold() in start.casefold() for names in signatures):
            return False
    try:
        header = set(map(column_key, open_table(snapshot, records).header))
    except InputError:
        return False
    return any(header.issuperset(map(column_key, names)) for names in signatures)


def require_columns(
    snapshot: Snapshot, format_name: str, *signatures: list[str], records: str | None = None
) -> Grid:
    """The file's table, or an error if it is not of the format that it was said to be."""
    grid = open_table(snapshot, records)
    header = set(map(column_key, grid.header))
    absent = ([name for name in names if column_key(name) not in header] for names in signatures)
    if missing := min(absent, key=len, default=None):
        raise InputError(
            f"{snapshot.name}: not a {format_name} file, which has the column '{missing[0]}'. "
            "If the format has changed, describe it with a mapping."
        )
    return grid


def _read(name: str, fields: dict[str, Any], snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    mapping = parse_mapping(fields, f"The mapping for {snapshot.name}")
    signatures = map(list, mapping.signatures)
    grid = require_columns(snapshot, name, *signatures, records=mapping.records)
    return read_mapped(mapping, grid, snapshot, note)


def _read_as_hinted(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    return _read("mapped", snapshot.hints.mapping or {}, snapshot, note)


HINTED_MAPPING = Reader("mapping", lambda snapshot: bool(snapshot.hints.mapping), _read_as_hinted)


def format_reader(name: str, fields: dict[str, Any], amend: Amend | None = None) -> Reader:
    """The reader of a `[formats.NAME]` table. Without signatures it is used only by name."""

    def recognises(snapshot: Snapshot) -> bool:
        signatures = fields.get("signatures", ())
        return has_columns(snapshot, *signatures, records=fields.get("records"))

    def read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
        return _read(name, amend(fields, snapshot) if amend else fields, snapshot, note)

    return Reader(name, recognises, read)
