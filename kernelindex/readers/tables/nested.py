"""Home-made JSON as one table, however its results are nested.

Objects in a list, or under keys that are names or sizes, are rows. A row inherits the
descriptions in the objects around it, such as a GPU named at the top of the file.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.json import json_lines, json_pointer
from kernelindex.readers.grid import Grid, Row
from kernelindex.readers.grid.parquet import as_cell
from kernelindex.readers.grid.table import check_width
from kernelindex.readers.tables.headings import parse_heading

# Each field's value and JSON pointer.
Record = dict[str, tuple[Any, str]]

_LONGEST_LIST_IN_A_CELL = 8


@dataclass
class _NestedGrid(Grid):
    """In JSON lines a row's number is its line, which several rows may share."""

    records: list[tuple[int, Record]] = field(default_factory=list)

    def pointer(self, row: int, column: int) -> str | None:
        return self.records[row][1][self.header[column]][1]

    def place(self, row: int) -> str:
        line, record = self.records[row]
        *_, (_, last) = record.values()
        return f"{self.name}, {f'line {line}' if line else last.rpartition('/')[0] or '/'}"

    def line(self, row: int) -> int | None:
        return self.records[row][0] or None


def open_nested(snapshot: Snapshot) -> Grid:
    values = list(json_lines(snapshot))
    records = [
        (line if len(values) > 1 else 0, record)
        for line, value in values
        for record in _records(value, "", {})
    ]
    header = list(dict.fromkeys(name for _, record in records for name in record))
    check_width(snapshot.name, len(header))

    def read_rows(note: Note) -> Iterator[Row]:
        for row, (_, record) in enumerate(records):
            yield row, [as_cell(record[name][0]) if name in record else "" for name in header]

    return _NestedGrid(
        snapshot.name, header, read_rows, is_nested=True, has_column_order=False, records=records
    )


def _is_measure(name: str) -> bool:
    heading = parse_heading(name)
    return heading.metric is not None or heading.may_be_ratio


def _records(value: Any, pointer: str, inherited: Record) -> Iterator[Record]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            if isinstance(item, dict | list):
                yield from _records(item, f"{pointer}/{index}", inherited)
    elif isinstance(value, dict):
        yield from _object_records(value, pointer, inherited)


def _object_records(value: dict[str, Any], pointer: str, inherited: Record) -> Iterator[Record]:
    own: Record = {}
    below: list[tuple[Any, str, str | None]] = []
    _sort_members(value, pointer, "", own, below)
    described = inherited | {name: found for name, found in own.items() if not _is_measure(name)}
    if own and (not below or any(map(_is_measure, own))):
        yield inherited | own
    for member, place, key in below:
        depth = sum(name == "key" or name.startswith("key ") for name in described)
        keyed = {f"key {depth + 1}" if depth else "key": (key, place)} if key else {}
        if isinstance(member, _Columns):
            yield from (described | record for record in member.records(place))
        else:
            yield from _records(member, place, described | keyed)


def _sort_members(
    value: dict[str, Any], pointer: str, prefix: str, own: Record, below: list[Any]
) -> None:
    """Put an object's own fields in `own`, and its collections of rows in `below`."""
    columns = _Columns.within(value)
    if columns:
        below.append((columns, pointer, None))
    rows = _keyed_rows(value) if not _is_measure(prefix) or _has_deeper(value) else set()
    lists = [name for name, member in value.items() if _is_list_of_rows(member)]
    for name, member in value.items():
        place = pointer + json_pointer(name)
        if columns and name in columns.members:
            continue
        if name in rows or name in lists:
            below.append((member, place, name if name in rows or len(lists) > 1 else None))
        elif isinstance(member, dict):
            _sort_members(member, place, f"{prefix}{name}.", own, below)
        elif not isinstance(member, list) or len(member) <= _LONGEST_LIST_IN_A_CELL:
            own[prefix + name] = member, place


def _has_deeper(value: dict[str, Any]) -> bool:
    """Whether members name measures of their own, so that the name above them is not needed."""
    inner = (name for member in value.values() if isinstance(member, dict) for name in member)
    return any(parse_heading(name).unit for name in inner)


def _is_list_of_rows(member: Any) -> bool:
    return isinstance(member, list) and any(isinstance(item, dict) for item in member[:3])


def _keyed_rows(value: dict[str, Any]) -> set[str]:
    """The members that are rows under their names: objects that are built like one another."""
    objects = {
        name: member
        for name, member in value.items()
        if isinstance(member, dict) and member and not parse_heading(name).unit
    }
    uses = Counter(field for member in objects.values() for field in member)
    return {
        name
        for name, member in objects.items()
        if name[:1].isdigit() or 2 * sum(uses[field] > 1 for field in member) >= len(member)
    }


@dataclass
class _Columns:
    """A table saved column by column, as lists or as pandas' objects keyed by row number."""

    members: dict[str, list[Any]]

    @classmethod
    def within(cls, value: dict[str, Any]) -> "_Columns | None":
        lists = {name: cells for name, member in value.items() if (cells := _cells(member))}
        measured = [name for name in lists if _is_measure(name)]
        if not measured:
            return None
        length = len(lists[measured[0]])
        members = {name: cells for name, cells in lists.items() if len(cells) == length}
        # Lists of measures alone are the raw samples of one result.
        return cls(members) if any(not _is_measure(name) for name in members) else None

    def records(self, pointer: str) -> Iterator[Record]:
        for index, cells in enumerate(zip(*self.members.values(), strict=True)):
            named = zip(self.members, cells, strict=True)
            yield {name: (cell, pointer + json_pointer(name, index)) for name, cell in named}


def _cells(member: Any) -> list[Any]:
    if isinstance(member, dict) and "0" in member:
        member = [member.get(str(index), {}) for index in range(len(member))]
    is_column = isinstance(member, list) and not any(isinstance(cell, dict) for cell in member)
    return member if is_column and len(member) > 1 else []
