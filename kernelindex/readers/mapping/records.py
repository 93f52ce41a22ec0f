"""JSON records as a table: a row each, with nested fields named `outer.inner`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.json import json_lines, json_pointer
from kernelindex.readers.grid import Grid, Row
from kernelindex.readers.grid.parquet import as_cell
from kernelindex.readers.grid.table import check_width
from kernelindex.readers.text import per_snapshot

Steps = tuple[str, ...]


@dataclass
class RecordGrid(Grid):
    """Rows are numbered by line in JSON lines, and otherwise by their index in the list."""

    steps: list[Steps] = field(default_factory=list)
    list_pointer: str | None = None  # None where the file is one record

    def pointer(self, row: int, column: int) -> str | None:
        if self.has_lines:
            return None
        record = "" if self.list_pointer is None else f"{self.list_pointer}/{row}"
        return record + json_pointer(*(self.steps[column] if column < len(self.steps) else ()))


@per_snapshot
def json_documents(snapshot: Snapshot) -> list[tuple[int, Any]]:
    """The file's JSON values with their lines, parsed once for every recogniser."""
    return list(json_lines(snapshot))


def open_records(snapshot: Snapshot, pointer: str | None = None) -> RecordGrid:
    """The list at `pointer`; without one, the file's list, its lines or its single record."""
    documents = json_documents(snapshot)
    has_lines = len(documents) != 1
    if has_lines:
        records, pointer = documents, None
    else:
        value = _resolve(documents[0][1], pointer or "", snapshot.name)
        if isinstance(value, list):
            records, pointer = list(enumerate(value)), (pointer or "").rstrip("/")
        elif pointer:
            raise InputError(f"{snapshot.name}: {pointer} is not a list. Correct `records`.")
        else:
            records = [(0, value)]
    flat = [(row, dict(_leaves(value, ()))) for row, value in records if isinstance(value, dict)]
    steps = list(dict.fromkeys(path for _, leaves in flat for path in leaves))
    check_width(snapshot.name, len(steps))

    def read_rows(note: Note) -> Iterator[Row]:
        for row, leaves in flat:
            yield row, [as_cell(leaves.get(path)) for path in steps]

    header = [".".join(path) for path in steps]
    return RecordGrid(
        snapshot.name,
        header,
        read_rows,
        has_lines,
        has_column_order=False,
        steps=steps,
        list_pointer=pointer,
    )


def _resolve(value: Any, pointer: str, name: str) -> Any:
    for step in filter(None, pointer.split("/")):
        step = step.replace("~1", "/").replace("~0", "~")
        try:
            value = value[int(step) if isinstance(value, list) else step]
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{name}: there is nothing at {pointer}. Correct `records`.") from None
    return value


def _leaves(record: dict[str, Any], above: Steps) -> Iterator[tuple[Steps, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, name))
        else:
            yield (*above, name), value
