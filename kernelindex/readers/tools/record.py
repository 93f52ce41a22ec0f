"""One result of a tool, by field name, whether it was saved as JSON, a table or console text."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure, Series
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Shape
from kernelindex.readers.formats.data_files import peek_header
from kernelindex.readers.formats.grid import Grid
from kernelindex.readers.formats.json import json_lines, json_pointer, looks_like_json
from kernelindex.readers.lexicon.dates import parse_date
from kernelindex.readers.lexicon.numbers import is_missing, number_text, plain_number
from kernelindex.readers.text import head, plainly_typed


@lru_cache(maxsize=4096)
def field_name(name: str) -> str:
    """Names are compared in lower case, with spaces and underscores alike."""
    return plainly_typed(name).strip(" .").lower().replace(" ", "_")


@dataclass(slots=True)
class Record:
    """Fields are looked up by `field_name`."""

    values: dict[str, Any]
    line: int | None = None
    pointer: str | None = None  # of the object or row
    names: Mapping[str, str] | None = None  # each field's name as written, for pointers
    grid: Grid | None = None

    @classmethod
    def of(
        cls, written: Mapping[str, Any], line: int | None = None, pointer: str | None = None
    ) -> "Record":
        names = {field_name(name): name for name in written}
        return cls(
            {name: written[original] for name, original in names.items()}, line, pointer, names
        )

    def number(self, name: str) -> float | None:
        value = self.values.get(name, "")
        return self.grid.number(value) if self.grid else plain_number(value)

    def result(self, name: str) -> float | None:
        """A measurement. Tools print 0 or -1 for one that failed or was rounded away."""
        number = self.number(name)
        if number is None and self.grid and not is_missing(cell := self.values.get(name, "")):
            quantity = self.grid.quantity(cell)
            if quantity is None or (quantity.unit and quantity.unit.lower() not in name):
                raise InputError(
                    f"{self.grid.place(self.line or 0)}: '{cell}' under {name} is not a plain "
                    "number. Save the file as the tool wrote it."
                )
            number = quantity.number
        return number if number is not None and number > 0 else None

    def text(self, name: str) -> str:
        """A field as text, with one spelling for each number; empty if there is none."""
        value = self.values.get(name)
        if value is None or isinstance(value, list | dict):
            return ""
        number = self.number(name)
        return plainly_typed(str(value)).strip() if number is None else number_text(number)

    def keyword(self, name: str) -> str:
        """A field that holds one of the tool's own words."""
        return field_name(self.text(name))

    def setting(self, name: str) -> Any:
        """A field as it goes into a context: a number where it is one, else text or a flag."""
        number = self.number(name)
        if number is not None:
            return int(number) if number.is_integer() else number
        text = self.text(name)
        return {"true": True, "false": False, "": None}.get(text.lower(), text)

    def settings(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := self.setting(name)) is not None}

    def date(self, name: str) -> str | None:
        value = self.values.get(name) or ""
        return self.grid.date(value) if self.grid else parse_date(str(value))

    def key(self, *names: str) -> str:
        return "|".join(self.keyword(name) for name in names)

    def shape(self, axes: Mapping[str, str]) -> Shape:
        """The sizes that are present, given each axis's field."""
        return {axis: size for axis, name in axes.items() if (size := self.number(name))}

    def figure(
        self,
        name: str,
        series: Series,
        key: str,
        shape: Shape | None = None,
        details: dict[str, Any] | None = None,
    ) -> Iterator[Figure]:
        """The field's figure, if it holds one."""
        if number := self.result(name):
            figure = Figure(series, f"{key}|{name}", number, shape or None, details=details or None)
            figure.line, figure.pointer = self.place(name)
            yield figure

    def place(self, name: str) -> tuple[int | None, str | None]:
        """The line and the pointer of a field."""
        line = None if self.grid and not self.grid.has_lines else self.line
        if self.pointer is None:
            return line, None
        return line, self.pointer + json_pointer(self.names[name] if self.names else name)


def grid_records(grid: Grid, note: Note) -> Iterator[Record]:
    fields = [field_name(name) for name in grid.header]
    names = dict(zip(fields, grid.header, strict=True))
    for row, cells in grid.rows(note):
        cell_pointer = grid.pointer(row, 0)
        pointer = cell_pointer and cell_pointer.rpartition("/")[0]
        yield Record(dict(zip(fields, cells, strict=True)), row, pointer, names, grid)


def json_records(snapshot: Snapshot, is_result: Callable[[Record], bool]) -> Iterator[Record]:
    """The result objects of a JSON or JSON-lines file, however a wrapper script has nested them."""

    def search(value: Any, line: int | None, pointer: str) -> Iterator[Record]:
        if isinstance(value, dict) and is_result(record := Record.of(value, line, pointer)):
            yield record
        elif isinstance(value, dict | list):
            for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(inner, dict | list):
                    yield from search(inner, line, pointer + json_pointer(step))

    values = list(json_lines(snapshot))
    for line, value in values:
        yield from search(value, line if len(values) > 1 else None, "")


def has_keys(snapshot: Snapshot, *keys: str) -> bool:
    """Whether this is JSON with these keys near its start."""
    start = head(snapshot)
    return looks_like_json(snapshot) and all(re.search(f'"{key}"\\s*:', start) for key in keys)


def has_columns(snapshot: Snapshot, *names: str) -> bool:
    return set(names) <= {field_name(name) for name in peek_header(snapshot) or ()}
