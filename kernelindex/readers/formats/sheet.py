"""Find the tables of a CSV file or a sheet among their titles, comments and totals."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice, takewhile

from kernelindex.model.errors import InputError, UnrecognisedFormatError
from kernelindex.model.gpus import find_gpus
from kernelindex.model.notes import Note
from kernelindex.model.units import parse_unit
from kernelindex.readers.formats.grid import Grid, Row, check_width, unique_names
from kernelindex.readers.lexicon.numbers import Cell, is_missing
from kernelindex.readers.lexicon.quantities import looks_numeric

SAMPLE_ROWS = 60

Records = Callable[[], Iterator[Row]]  # a file's rows as they are, less the blank ones

_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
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
    last_heading_line = header_line
    if below and _is_units_row(below[0][1]):
        last_heading_line, units = below.pop(0)
        header = _with_units(header, units)
        head.append(units)
    numeric = _numeric_columns(below, len(header))
    has_comments = not sheet and 2 * sum(map(_is_comment, below)) <= len(below)

    def body() -> Iterator[Row]:
        rows = (row for row in records() if row[0] > last_heading_line)
        return (row for row in rows if not _is_comment(row)) if has_comments else rows

    def read_rows(note: Note) -> Iterator[Row]:
        own = _under_header(grid, body(), names, numeric, note)
        fitted = _fitted(grid, own, names, max(numeric, default=len(header) - 1) + 1, note)
        return _without_total(grid, fitted, note)

    grid = Grid(name, unique_names(header), read_rows, not sheet, header_line, sheet=sheet)
    grid.title = " ".join(str(cell) for _, cells in sample[:at] for cell in cells if cell != "")
    grid.caption = " ".join(str(cell) for _, cells in titles for cell in cells if cell != "")
    grid.header_cells, grid.points_expected = names, points_expected
    grid.head = [(row + [""] * len(header))[: len(header)] for row in head]
    grid.read_tables = lambda: _tables(grid, records, _table_starts(body(), names, numeric))
    return grid


def _is_comment(row: Row) -> bool:
    first = row[1][0]
    return isinstance(first, str) and first[:1] == "#"


def _with_headers_marked(
    rows: Iterator[Row], names: list[Cell], numeric: list[int]
) -> Iterator[tuple[Row, bool]]:
    """Each row, and whether it is a header that follows earlier results."""
    probe, last_result = numeric[0] if numeric else len(names), 0
    for row in rows:
        number, cells = row
        is_header = False
        if probe < len(cells) and not str(cells[probe])[:1].isalpha():
            last_result = number if cells[probe] != "" else last_result
        elif last_result and probe < len(cells) and not any(map(looks_numeric, cells)):
            is_worded = not any(is_missing(cells[at]) for at in numeric if at < len(cells))
            is_apart = cells[0] == names[0] or number > last_result + 1
            is_header = (is_worded and is_apart and _filled(cells) > 1) or {*cells} == {*names}
        yield row, is_header


def _table_starts(rows: Iterator[Row], names: list[Cell], numeric: list[int]) -> list[int]:
    """Where each later table begins. A header that is merely repeated begins none."""
    starts, title, current = [], 0, names
    for (number, cells), is_header in _with_headers_marked(rows, names, numeric):
        if is_header and (title or _trimmed(cells) != current):
            starts.append(title or number)
            current = _trimmed(cells)
        title = (title or number) if _filled(cells) == 1 else 0
    return starts


def _tables(first: Grid, records: Records, starts: list[int]) -> list[Grid]:
    if not starts:
        return [first]
    find = partial(find_table, first.name, sheet=first.sheet, points_expected=first.points_expected)
    tables = [find(lambda: takewhile(lambda row: row[0] < starts[0], records()))]
    for count, rows in groupby(records(), key=lambda row: bisect_right(starts, row[0])):
        if count:
            tables.append(table := find(list(rows).__iter__))
            # Comments at the top of a file speak for all of it.
            if first.title.startswith("#") and not find_gpus(table.title):
                table.title = table.caption = f"{first.title} {table.title}"
    return tables


def _under_header(
    grid: Grid, rows: Iterator[Row], names: list[Cell], numeric: list[int], note: Note
) -> Iterator[Row]:
    """The rows under this header, even where it is repeated with its columns in another order."""
    current = names
    for (number, cells), is_header in _with_headers_marked(rows, names, numeric):
        if is_header:
            current = names if _trimmed(cells) == names else _trimmed(cells)
            if Counter(current) != Counter(names):
                note(f"{grid.place(number)}: left out the table that starts here.")
        elif current is names:
            yield number, cells
        elif Counter(current) == Counter(names) and len(cells) >= len(names):
            yield number, [cells[current.index(name)] for name in names]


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


def _numeric_columns(sample: list[Row], width: int) -> list[int]:
    return sorted(
        {at for _, cells in sample for at, cell in enumerate(cells[:width]) if looks_numeric(cell)}
    )


def _fitted(
    grid: Grid, rows: Iterator[Row], names: list[Cell], needed: int, note: Note
) -> Iterator[Row]:
    """Rows as wide as the header. One whose cells may have slipped a column is left out.

    A row must have `needed` cells: only remarks after the last number may be left off.
    """
    width = len(names)
    kept = misfits = 0
    first_misfit = ""
    for number, cells in rows:
        if len(cells) != width:
            count = len(cells)
            cells = _trimmed(cells)
            if len(cells) > width or (grid.has_lines and count < width and len(cells) < needed):
                if not str(cells[0]).startswith("#"):
                    misfits += 1
                    first_misfit = first_misfit or (
                        f"{grid.place(number)}: {count} cells under {width} column names"
                    )
                continue
            cells += [""] * (width - len(cells))
        if cells != names:
            kept += 1
            yield number, cells
    if misfits > kept:
        raise InputError(
            f"{first_misfit}. Give every row one cell a column, and put quotes around cells that "
            "hold the separator, such as decimal commas."
        )
    if misfits:
        note(f"{first_misfit}. Left out {misfits:,} such row{'s' * (misfits > 1)}.")


def _without_total(grid: Grid, rows: Iterator[Row], note: Note) -> Iterator[Row]:
    held = next(rows, None)
    if held is None:
        return
    for row in rows:
        yield held
        held = row
    label = next((cell for cell in held[1] if cell != ""), "")
    if _TOTAL.fullmatch(str(label)):
        note(f"{grid.place(held[0])}: left out the row of totals.")
    else:
        yield held
