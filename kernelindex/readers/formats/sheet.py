"""Find the tables of a CSV file or a sheet among their titles, comments and totals."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice

from kernelindex.model.errors import InputError, UnrecognisedFormatError
from kernelindex.model.gpus import find_gpus
from kernelindex.model.notes import Note
from kernelindex.model.units import parse_unit
from kernelindex.model.wording import counted
from kernelindex.readers.formats.grid import Grid, Row, check_width, unique_names
from kernelindex.readers.lexicon.numbers import Cell, is_missing
from kernelindex.readers.lexicon.quantities import looks_numeric

SAMPLE_ROWS = 60

Records = Callable[[], Iterator[Row]]  # a file's rows as they are, less the blank ones

# In lower case, "sum" is an operation.
_TOTAL = re.compile(r"(?i:(?:grand )?totals?:?|sum:)|Sum|SUM")
_STANDALONE_NUMBER = re.compile(r"(?<![\w.])\d")


def usual_width(rows: Iterable[list[Cell]]) -> tuple[int, int]:
    """The width that holds the most cells, and how many rows have it."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(widths.items(), key=lambda entry: entry[0] * entry[1], default=(0, 0))


def find_table(
    name: str, records: Records, *, sheet: str | None = None, points_expected: bool = True
) -> Grid:
    """The first table. Rows are numbered by line, unless they are those of a `sheet`."""
    sample = [(number, _trimmed(cells)) for number, cells in islice(records(), SAMPLE_ROWS)]
    check_width(name, max((len(cells) for _, cells in sample), default=0))
    at = _header_index(sample)
    if at is None:
        raise UnrecognisedFormatError(
            f"{name}: no table was found. Give it a row of column names, then a row a measurement."
        )
    if stacked := _stacked_header(sample, at):
        at -= 1
        sample[at] = sample[at][0], [" ".join(filter(None, c)) for c in zip(*stacked, strict=True)]
    header_line, names = sample[at]
    header = [" ".join(str(cell).split()) for cell in names]
    header[0] = header[0].removeprefix("#").strip() or header[0]
    head, titles = [[header[0], *names[1:]]], sample[:at]
    if stacked:
        head, titles = [list(row) for row in stacked], sample[: at + 1 - len(stacked)]
    elif at and sample[at - 1][0] == header_line - 1:
        groups = sample[at - 1][1]
        if len(groups) > 1 and (groups[0] == "" or len(set(header) - {""}) < len(header)):
            head.insert(0, titles.pop()[1])
        header = _with_groups(header, groups)
    below = sample[at + 1 :]
    if below and _is_units_row(below[0][1]):
        head.append(below.pop(0)[1])
        header = _with_units(header, head[-1])

    def body() -> _Body:
        return _Body(grid, islice(records(), len(sample) - len(below), None), below)

    grid = Grid(name, unique_names(header), lambda note: body().rows(note), not sheet, header_line)
    grid.sheet, grid.header_cells, grid.points_expected = sheet, names, points_expected
    grid.title, grid.caption = _joined(sample[:at]), _joined(titles)
    grid.head = [(row + [""] * len(header))[: len(header)] for row in head]
    grid.read_tables = lambda: _tables(grid, records, body())
    return grid


def _joined(rows: list[Row]) -> str:
    return " ".join(str(cell) for _, cells in rows for cell in cells if cell != "")


def _tables(first: Grid, records: Records, body: "_Body") -> list[Grid]:
    """Each table of the file. A lone one keeps its rows, so that they are parsed only once."""
    notes: list[str] = []
    rows = list(body.rows(notes.append))

    def replay(note: Note) -> Iterator[Row]:
        for line in notes:
            note(line)
        return iter(rows)

    if not body.starts:
        return [replace(first, read_rows=replay)]
    tables: list[Grid] = []
    for _, part in groupby(records(), key=lambda row: bisect_right(body.starts, row[0])):
        table = find_table(
            first.name,
            list(part).__iter__,
            sheet=first.sheet,
            points_expected=first.points_expected,
        )
        # Comments at the top of a file speak for all of it.
        if tables and first.title.startswith("#") and not find_gpus(table.title):
            table.title = table.caption = f"{first.title} {table.title}"
        tables.append(table)
    return tables


class _Body:
    """One pass over the rows below a header. `starts` collects where later tables begin."""

    def __init__(self, grid: Grid, records: Iterator[Row], sample: list[Row]) -> None:
        self._grid, self._records, self._names = grid, records, grid.header_cells
        columns = (enumerate(cells[: len(self._names)]) for _, cells in sample)
        self._numeric = sorted({at for cells in columns for at, c in cells if looks_numeric(c)})
        hashed = sum(str(cells[0]).startswith("#") for _, cells in sample)
        self._comment = "#" if grid.has_lines and 2 * hashed <= len(sample) else None
        self._header = self._names  # the one that was written last
        self._title = 0  # the line of a title that no row has followed yet
        self._misfits: list[str] = []
        self.starts: list[int] = []

    def rows(self, note: Note) -> Iterator[Row]:
        """The rows under this header, each as wide as it, without a closing row of totals."""
        width, probe = len(self._names), next(iter(self._numeric), 0)
        held: Row | None = None
        is_plain, last, kept = True, 0, 0
        for row in self._records:
            cells = row[1]
            is_usual = is_plain and len(cells) == width and str(cells[probe])[:1].isdigit()
            if not is_usual or str(cells[0])[:1] == self._comment:
                fitted = self._unusual(*row, last, note)
                is_plain = self._header is self._names and not self._title
                if fitted is None:
                    continue
                row = row[0], fitted
            if held:
                yield held
            held, last, kept = row, row[0], kept + 1
        self._report_misfits(kept, note)
        if held and _TOTAL.fullmatch(str(next(cell for cell in held[1] if cell != ""))):
            note(f"{self._grid.place(held[0])}: left out the row of totals.")
        elif held:
            yield held

    def _unusual(self, number: int, cells: list[Cell], last: int, note: Note) -> list[Cell] | None:
        """The cells of a row that may be a title, a comment or another header, if it is data."""
        title, names = self._title, self._names
        self._title = (title or number) if _filled(cells) == 1 else 0
        if str(cells[0])[:1] == self._comment:
            self._title = title if self._title == 0 else self._title
            return None
        if last and self._is_header(cells, is_apart=number > last + 1):
            written = _trimmed(cells)
            if title or written != self._header:
                self.starts.append(title or number)
            self._header = names if written == names else written
            if Counter(written) != Counter(names):
                note(f"{self._grid.place(number)}: left out the table that starts here.")
            return None
        if self._header is names:
            return None if cells == names else self._fitted(number, cells)
        is_reordered = Counter(self._header) == Counter(names) and len(cells) >= len(names)
        return [cells[self._header.index(name)] for name in names] if is_reordered else None

    def _is_header(self, cells: list[Cell], *, is_apart: bool) -> bool:
        if _filled(cells) < 2 or any(map(looks_numeric, cells)):
            return False
        words = [cells[at] for at in self._numeric if at < len(cells)]
        is_worded = bool(words) and not any(map(is_missing, words))
        is_set_off = is_apart or cells[0] == self._names[0]
        return (is_worded and is_set_off) or {*cells} == {*self._names}

    def _fitted(self, number: int, cells: list[Cell]) -> list[Cell] | None:
        """A row whose cells may have slipped a column is left out.

        Only remarks after the last number may be left off.
        """
        count, width, cells = len(cells), len(self._names), _trimmed(cells)
        needed = max(self._numeric, default=width - 1) + 1
        if len(cells) > width or (self._grid.has_lines and count < width and len(cells) < needed):
            place = self._grid.place(number)
            self._misfits.append(f"{place}: {count} cells under {width} column names")
            return None
        return cells + [""] * (width - len(cells))

    def _report_misfits(self, kept: int, note: Note) -> None:
        if len(self._misfits) > kept:
            raise InputError(
                f"{self._misfits[0]}. Give every row one cell a column, and put quotes around "
                "cells that hold the separator, such as decimal commas."
            )
        if self._misfits:
            note(f"{self._misfits[0]}. Left out {counted(len(self._misfits), 'such row')}.")


def _trimmed(cells: list[Cell]) -> list[Cell]:
    end = len(cells)
    while end and cells[end - 1] == "":
        end -= 1
    return cells[:end]


def _filled(cells: list[Cell]) -> int:
    return len(cells) - cells.count("")


def _header_index(sample: list[Row]) -> int | None:
    """The first row that is about as full as the data, unless a better header follows it."""
    fills = sorted(_filled(cells) for _, cells in sample[len(sample) // 2 :])
    usual_fill = fills[len(fills) // 2] if fills else 0
    full = [i for i, (_, cells) in enumerate(sample) if len(cells) > 1]
    full = [i for i in full if 2 * _filled(sample[i][1]) > usual_fill] or full
    if not full:
        return None
    at = full[0]
    for following in full[1:]:
        if not _is_better_header(sample[following], sample[at]):
            break
        at = following
    return at


def _stacked_header(sample: list[Row], first_full: int) -> list[list[str]]:
    """The rows above the data, where only together they name every column, as pandas writes."""
    line, cells = sample[first_full]
    is_adjacent = (line - number == first_full - at for at, (number, _) in enumerate(sample))
    rows = [
        [*map(str, row), *[""] * len(cells)][: len(cells)]
        for (_, row), adjacent in zip(sample[:first_full], is_adjacent, strict=False)
        if adjacent and len(row) > 1
    ]
    is_complete = rows and all(map(any, zip(*rows, strict=True)))
    return rows if is_complete and _STANDALONE_NUMBER.match(str(cells[-1])) and rows[1:] else []


def _is_better_header(lower: Row, upper: Row) -> bool:
    """Whether `upper` is only a title or a row of group names."""
    (lower_line, names), (upper_line, above) = lower, upper
    texts = [str(cell) for cell in names if cell != ""]
    if _is_units_row(names) or any(looks_numeric(text) or is_missing(text) for text in texts):
        return False
    if len(names) > len(above) or str(above[0]).startswith("# "):
        return True
    if any(_STANDALONE_NUMBER.search(text) for text in texts):
        return False
    distinct_above = len(set(above) - {""})
    return lower_line > upper_line + 1 or distinct_above < _filled(names) - (above[0] == "")


def _is_units_row(cells: list[Cell]) -> bool:
    texts = [str(cell).strip("()[] ") for cell in cells if not is_missing(cell)]
    if not texts or any(_STANDALONE_NUMBER.match(text) for text in texts):
        return False
    return 2 * sum(parse_unit(text) is not None for text in texts) > len(texts) and (
        is_missing(cells[0])
        or str(cells[0]).lower().strip("()[]") in ("unit", "units")
        or all(parse_unit(text) for text in texts)
    )


def _with_units(header: list[str], units: list[Cell]) -> list[str]:
    named = list(header)
    for column, cell in enumerate(units[: len(header)]):
        unit = str(cell).strip("()[] ")
        stated = re.split(r"[\s_()\[\]]+", header[column].lower())
        if not is_missing(unit) and parse_unit(unit) and unit.lower() not in stated:
            named[column] = f"{header[column]} ({unit})"
    return named


def _with_groups(header: list[str], groups: list[Cell]) -> list[str]:
    """Tell repeated or absent names apart by the group names in the row above."""
    if len(set(groups) - {""}) < 2:
        return header
    counts = Counter(header)
    named, group = [], ""
    for column, name in enumerate(header):
        if column < len(groups) and groups[column] != "":
            group = str(groups[column])
        named.append(f"{group} {name}".strip() if counts[name] > 1 or not name else name)
    return named
