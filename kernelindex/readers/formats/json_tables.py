"""JSON as a table. A nested field is named `outer.inner`.

`open_records` gives a row for each record of one list, as a mapping expects. `open_nested` finds
the rows of home-made JSON, however they are nested: objects in a list, or under keys that are
names or sizes. Such a row inherits what the objects around it say, like a GPU named at the top.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.grid import Grid, Row, as_cell, check_width
from kernelindex.readers.formats.json import json_lines, json_pointer
from kernelindex.readers.lexicon.headers import RATIOS, measure_of, spelled_out
from kernelindex.readers.text import per_snapshot

# Each field's value and JSON pointer.
Record = dict[str, tuple[Any, str]]

Steps = tuple[str, ...]

_LONGEST_LIST_IN_A_CELL = 8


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


@dataclass
class _NestedGrid(Grid):
    """In JSON lines a row's number is its line, which several rows may share."""

    records: list[tuple[int, Record]] = field(default_factory=list)

    def pointer(self, row: int, column: int) -> str | None:
        return self.records[row][1][self.header[column]][1]

    def row_name(self, row: int) -> str:
        line, record = self.records[row]
        *_, (_, last) = record.values()
        return f"line {line}" if line else last.rpartition("/")[0] or "/"

    def line(self, row: int) -> int | None:
        return self.records[row][0] or None


def open_nested(snapshot: Snapshot) -> Grid:
    values = json_documents(snapshot)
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

    grid = _NestedGrid(
        snapshot.name, header, read_rows, is_nested=True, has_column_order=False, records=records
    )
    # The objects around a field are like the groups above a column.
    paths = [re.split(r"(?<!\d)\.|\.(?!\d)", name) for name in header]
    if any(path[1:] for path in paths):
        grid.head = [["_".join(path[:-1]) for path in paths], [path[-1] for path in paths]]
    return grid


def _is_measure(name: str) -> bool:
    words = spelled_out(name.replace(".", "_"))
    measure = measure_of(words)
    # Bytes may be the size of the problem.
    is_size = measure.kind == "memory" and not re.search("(?i)mem|vram|peak|allocated", words)
    is_ratio = ("/" in words or RATIOS.occur_in(words)) and "err" not in words
    return (measure.is_performance and not is_size) or is_ratio


def _records(value: Any, pointer: str, inherited: Record) -> Iterator[Record]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            if isinstance(item, dict | list):
                yield from _records(item, f"{pointer}/{index}", inherited)
    elif isinstance(value, dict) and _is_split(value):
        for index, cells in enumerate(value["data"]):
            named = enumerate(zip(value["columns"], cells, strict=False))
            yield inherited | {
                str(name): (cell, pointer + json_pointer("data", index, at))
                for at, (name, cell) in named
            }
    elif isinstance(value, dict):
        yield from _object_records(value, pointer, inherited)


def _is_split(value: dict[str, Any]) -> bool:
    """Whether an object holds a table's column names apart from its rows, as pandas can save it."""
    names, rows = value.get("columns"), value.get("data")
    is_listed = isinstance(names, list) and isinstance(rows, list)
    return is_listed and all(isinstance(row, list) for row in value["data"])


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
    return any(measure_of(name).unit for name in inner)


def _is_list_of_rows(member: Any) -> bool:
    return isinstance(member, list) and any(isinstance(item, dict) for item in member[:3])


def _keyed_rows(value: dict[str, Any]) -> set[str]:
    """The members that are rows under their names: objects that are built like one another."""
    objects = {
        name: member
        for name, member in value.items()
        if isinstance(member, dict) and member and not measure_of(name).unit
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
