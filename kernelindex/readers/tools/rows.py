"""Reads a tool's results as rows of named fields, from JSON, a table or console output.

In console output, a logger may have put a prefix before every line.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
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

Lines = Sequence[tuple[int, str]]  # each with its number


@lru_cache(maxsize=4096)
def field_name(name: str) -> str:
    """A name as it is compared: in lower case, with underscores for spaces."""
    return plainly_typed(name).strip(" .").lower().replace(" ", "_")


@dataclass(slots=True)
class ResultRow:
    """One result of a tool. Its fields are looked up by `field_name`."""

    values: dict[str, Any]
    line: int | None = None
    pointer: str | None = None  # of the object or row
    names: Mapping[str, str] | None = None  # each field's name as written, for pointers
    grid: Grid | None = None
    lines: Mapping[str, int] | None = None  # each field's own line, in a printed block

    @classmethod
    def of(
        cls, written: Mapping[str, Any], line: int | None = None, pointer: str | None = None
    ) -> "ResultRow":
        names = {field_name(name): name for name in written}
        return cls(
            {name: written[original] for name, original in names.items()}, line, pointer, names
        )

    def number(self, name: str) -> float | None:
        value = self.values.get(name, "")
        return self.grid.number(value) if self.grid else plain_number(value)

    def measurement(self, name: str) -> float | None:
        """A field's number, unless it is the 0 or -1 that tools print for a failed run."""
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
        """A field that holds one of the tool's own words, spelled as by `field_name`."""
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
        """These fields as part of a figure's key."""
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
        if number := self.measurement(name):
            figure = Figure(series, f"{key}|{name}", number, shape or None, details=details or None)
            figure.line, figure.pointer = self.place(name)
            yield figure

    def place(self, name: str) -> tuple[int | None, str | None]:
        """The line and the pointer of a field."""
        line = None if self.grid and not self.grid.has_lines else self.line
        line = self.lines[name] if self.lines else line
        if self.pointer is None:
            return line, None
        return line, self.pointer + json_pointer(self.names[name] if self.names else name)


def grid_rows(grid: Grid, note: Note) -> Iterator[ResultRow]:
    fields = [field_name(name) for name in grid.header]
    names = dict(zip(fields, grid.header, strict=True))
    for row, cells in grid.rows(note):
        cell_pointer = grid.pointer(row, 0)
        pointer = cell_pointer and cell_pointer.rpartition("/")[0]
        yield ResultRow(dict(zip(fields, cells, strict=True)), row, pointer, names, grid)


def json_rows(snapshot: Snapshot, is_result: Callable[[ResultRow], bool]) -> Iterator[ResultRow]:
    """The result objects of a JSON or JSON-lines file, however a wrapper script has nested them."""

    def search(value: Any, line: int | None, pointer: str) -> Iterator[ResultRow]:
        if isinstance(value, dict) and is_result(row := ResultRow.of(value, line, pointer)):
            yield row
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


def comma_rows(lines: Lines, at: int) -> Iterator[ResultRow]:
    """The rows below the comma-separated header at index `at`, up to the first other line."""
    written = [name.strip() for name in lines[at][1].split(",")]
    # A prefix may hold commas too, as in "12:00:01,250 INFO": the names are the plain words.
    prefixed = [index for index, name in enumerate(written) if re.search(r"[\s:\]]", name)]
    first = prefixed[-1] if prefixed else 0
    names = [_without_prefix(written[first]), *written[first + 1 :]]
    for index in range(at + 1, len(lines)):
        number, text = lines[index]
        # Complex scalars may be printed as (1,0).
        cells = [cell.strip() for cell in re.split(r",(?![^(),]*\))", text)][first:]
        if len(cells) != len(names) or all(plain_number(cell) is None for cell in cells):
            return
        cells[0] = _without_prefix(cells[0])
        yield ResultRow.of(dict(zip(names, cells, strict=True)), number)


def _without_prefix(first_cell: str) -> str:
    return re.split(r"[\s:\]]", first_cell)[-1]


def pipe_cells(text: str) -> list[str]:
    return [cell.strip() for cell in text.rstrip().removesuffix("|").split("|")[1:]]


def pipe_rows(lines: Lines, at: int, width: int) -> Iterator[tuple[int, list[str]]]:
    """The rows of the Markdown table whose header is at index `at`.

    Tools print a row as each test ends, so log lines may stand between the rows.
    """
    last_name = pipe_cells(lines[at][1])[-1]
    for index in range(at + 1, len(lines)):
        number, text = lines[index]
        cells = pipe_cells(text)[-width:]
        if not text.rstrip().endswith("|") or not cells:
            continue
        if len(cells) < width or cells[-1] == last_name:
            return
        if cells[-1].strip("-: "):
            yield number, cells
        elif index > at + 1 and cells[-1]:
            return  # the rule under another table's header
