"""A table with named columns, whichever kind of file it came from."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import isfinite

from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.limits import MAX_TABLE_COLUMNS, MAX_UNPACKED_BYTES, MIB
from kernelindex.model.notes import Note, ignore
from kernelindex.readers.formats.json import json_pointer
from kernelindex.readers.lexicon.dates import is_day_first, parse_date
from kernelindex.readers.lexicon.numbers import (
    AmbiguousNumberError,
    Cell,
    DecimalMark,
    decimal_mark_of,
    number_text,
    parse_number,
    with_decimal_points,
)
from kernelindex.readers.lexicon.quantities import Quantity, find_quantities
from kernelindex.readers.text import plainly_typed

Row = tuple[int, list[Cell]]


class Merged(str):
    """The text of a merged cell, at a position other than its first."""

    is_from_left = False
    is_from_above = True


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """One spelling of a column's name: `kernel_name`, "Kernel Name" and `kernelName` agree."""
    return re.sub(r"[\s_-]", "", name.casefold())


def text_of(cell: Cell) -> str:
    if isinstance(cell, float):
        return number_text(cell) if isfinite(cell) else "nan"
    return cell if isinstance(cell, str) else str(cell)


def as_cell(value: object) -> Cell:
    """A value of any type as the cell that a CSV export would hold."""
    if value is None:
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    return plainly_typed(str(value)).strip()


def check_unpacked_size(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise LimitError(
            f"{name}: unpacks to more than the limit of {MAX_UNPACKED_BYTES // MIB:,} MiB. "
            "Split it into smaller files."
        )


def check_width(name: str, width: int) -> None:
    if width > MAX_TABLE_COLUMNS:
        raise LimitError(
            f"{name}: the table has more than {MAX_TABLE_COLUMNS:,} columns. "
            "Save it with one measurement a row."
        )


def unique_names(names: list[str]) -> list[str]:
    """A name for every column: "column 1" for an empty one, and "Noise 2" for a second "Noise"."""
    seen: Counter[str] = Counter()
    unique = []
    for position, name in enumerate(names, 1):
        seen[name] += 1
        repeat = f" {seen[name]}" if seen[name] > 1 else ""
        unique.append(f"{name}{repeat}" if name else f"column {position}")
    return unique


@dataclass
class Grid:
    """`rows` may be read any number of times, and every row is as wide as `header`."""

    name: str  # of the document, for messages
    header: list[str]
    read_rows: Callable[[Note], Iterator[Row]]
    has_lines: bool = False  # rows are numbered by their line in a text file
    header_line: int = 0  # 0 where the columns' names are not a row
    title: str = ""  # all that stands above the header
    caption: str = ""  # the same, without the names of groups of columns
    sheet: str | None = None
    is_nested: bool = False  # a dot in a column's name is a step into a JSON object
    has_column_order: bool = True  # JSON objects have none
    # False where the file shows signs of decimal commas, so that 1.234 may be a whole number.
    points_expected: bool = True
    header_cells: list[Cell] = field(default_factory=list)  # the header's row as it was written
    head: list[list[Cell]] = field(default_factory=list)  # that row, with any groups and units
    read_tables: "Callable[[], list[Grid]] | None" = None
    # What decides a number such as 1,234 where no other does. None makes it an error.
    usual_mark: DecimalMark | None = None

    def __post_init__(self) -> None:
        self.head = self.head or [list(self.header)] * bool(self.header)

    def rows(self, note: Note = ignore) -> Iterator[Row]:
        """The data rows with their line or row number. `note` hears of any that are left out."""
        return self.read_rows(note)

    def tables(self) -> "list[Grid]":
        """This table, and any that follow it under a header or title of their own."""
        return self.read_tables() if self.read_tables else [self]

    def with_header(self, names: Sequence[str]) -> "Grid":
        """This table as one that has no header: the row that was taken for it is data."""
        if len(names) != len(self.header):
            raise InputError(
                f"{self.name}: the mapping's header names {len(names)} columns, but the table has "
                f"{len(self.header)}. Name every column."
            )

        def read_rows(note: Note) -> Iterator[Row]:
            if self.header_cells:
                yield self.header_line, self.header_cells
            yield from self.rows(note)

        return replace(
            self, header=list(names), read_rows=read_rows, header_cells=[], head=[list(names)]
        )

    def place(self, row: int) -> str:
        """Where a row is, for messages."""
        return f"{self.name}, {self.row_name(row)}"

    def row_name(self, row: int) -> str:
        sheet = f"sheet '{self.sheet}', " if self.sheet else ""
        return f"{sheet}{'line' if self.has_lines else 'row'} {row}"

    def line(self, row: int) -> int | None:
        return row if self.has_lines else None

    def pointer(self, row: int, column: int) -> str | None:
        """Where a cell is, in a file that has no lines."""
        if self.has_lines:
            return None
        sheet, columns = self._pointer_steps
        return f"{sheet}/{row}{columns[column]}"

    @cached_property
    def _pointer_steps(self) -> tuple[str, list[str]]:
        return json_pointer(self.sheet) if self.sheet else "", list(map(json_pointer, self.header))

    def number(self, cell: Cell) -> float | None:
        """The cell's finite number, or None. Raises `InputError` if it could be read two ways."""
        try:
            number = float(cell)
        except ValueError:
            return self._spelled_number(str(cell)) if cell else None
        except OverflowError:
            return None
        if isinstance(cell, str):
            if "_" in cell:  # float() reads the shape 64_64_128 as one number
                return None
            if not self.points_expected and cell[-4:-3] == ".":
                return self._spelled_number(cell)
        return number if isfinite(number) else None

    def text(self, cell: Cell) -> str:
        """The cell as text, with a point as the decimal mark of its numbers."""
        text = text_of(cell)
        is_plain = text is not cell or (self.points_expected and "," not in text)
        return text if is_plain or self._decimal_mark != "," else with_decimal_points(text)

    def quantity(self, cell: Cell) -> Quantity | None:
        """A cell's one number with its unit or spread: "12.3 ms", "1.8x", "12.3 ± 0.2"."""
        self.check_numbers(cell)
        text = self.text(cell)
        found = find_quantities(text, bare=True) if len(text) < 80 else []
        is_whole = [(q.start, q.end, q.high) for q in found] == [(0, len(text), None)]
        return found[0] if is_whole else None

    def check_numbers(self, cell: Cell) -> None:
        """Raise `InputError` if a number in the cell could be read two ways."""
        for written in re.findall(r"(?<![\w.,])[0-9]{1,3}[.,][0-9]{3}(?![0-9.,])", str(cell)):
            self.number(written)

    def canonical(self, cell: Cell) -> str:
        """One spelling of a cell, for keys: "1,024", "1024.0" and 1024 agree, as do cases."""
        if isinstance(cell, str) and cell.isascii() and cell.isdigit():
            return cell.lstrip("0") or "0"
        try:
            number = self.number(cell)
        except InputError:
            number = None
        return str(cell).casefold() if number is None else number_text(number)

    def date(self, cell: Cell) -> str | None:
        """The cell's date as YYYY-MM-DD, or None. Raises `InputError` if it could be two dates."""
        text = str(cell)
        if found := parse_date(text):
            return found
        if parse_date(text, day_first=True) is None:
            return None
        if self._day_first is None:
            raise InputError(
                f"{self._place_of(text)}: the date {text} could have the day or the month first. "
                "Write dates as YYYY-MM-DD."
            )
        return parse_date(text, self._day_first)

    def _spelled_number(self, text: str) -> float | None:
        if not text[-1].isdigit():
            return None
        try:
            return parse_number(text, None)
        except AmbiguousNumberError:
            mark = self._decimal_mark
        if mark is None:
            raise InputError(
                f"{self._place_of(text)}: {text} could be a decimal or have a thousands separator, "
                "and no other number in the table settles it. Save the table as comma-separated "
                "values with decimal points and no thousands separators."
            )
        return parse_number(text, mark)

    def _cells(self) -> Iterator[Cell]:
        return (cell for _, cells in self.rows() for cell in cells)

    @cached_property
    def _decimal_mark(self) -> DecimalMark | None:
        return decimal_mark_of(self._cells()) or self.usual_mark

    @cached_property
    def _day_first(self) -> bool | None:
        return is_day_first(self._cells())

    def _place_of(self, text: str) -> str:
        rows = (row for row, cells in self.rows() if any(text in str(cell) for cell in cells))
        return self.place(next(rows, self.header_line))
