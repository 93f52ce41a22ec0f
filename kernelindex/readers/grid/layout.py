"""Find the table among the rows that people put around it: titles, units, totals."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from kernelindex.model.errors import InputError, UnrecognisedFormatError
from kernelindex.model.notes import Note
from kernelindex.model.units import parse_unit
from kernelindex.readers.grid.table import Grid, Row, check_width, unique_names
from kernelindex.readers.lexicon.numbers import Cell, is_missing, looks_numeric

SAMPLE_ROWS = 60

_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
_STANDALONE_NUMBER = re.compile(r"(?<![\w.])\d")


def usual_width(rows: Iterable[list[Cell]]) -> tuple[int, int]:
    """The width that holds the most cells, and how many rows have it."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(widths.items(), key=lambda entry: entry[0] * entry[1], default=(0, 0))


def find_table(
    name: str, records: Callable[[], Iterator[Row]], *, has_lines: bool, sheet: str | None = None
) -> Grid:
    """The table in `records`, which gives a file's rows as they are, less the blank ones."""
    sample = [(number, _trimmed(cells)) for number, cells in islice(records(), SAMPLE_ROWS)]
    check_width(name, max((len(cells) for _, cells in sample), default=0))
    at = _header_index(sample)
    if at is None:
        raise UnrecognisedFormatError(
            f"{name}: no table was found. Give it a row of column names, then a row a measurement."
        )
    header_line, names = sample[at]
    header = [" ".join(str(cell).split()) for cell in names]
    header[0] = header[0].removeprefix("#").strip() or header[0]
    if at and sample[at - 1][0] == header_line - 1:
        header = _with_groups(header, sample[at - 1][1])
    below = sample[at + 1 :]
    last_heading_line = header_line
    if below and _is_units_row(below[0][1]):
        last_heading_line, units = below.pop(0)
        header = _with_units(header, units)

    def read_rows(note: Note) -> Iterator[Row]:
        body = (row for row in records() if row[0] > last_heading_line)
        fitted = _fitted(grid, body, names, _needed_width(below, len(header)), note)
        return _without_total(grid, fitted, note)

    title = " ".join(str(cell) for _, cells in sample[:at] for cell in cells if cell != "")
    grid = Grid(name, unique_names(header), read_rows, has_lines, header_line, title, sheet)
    grid.header_cells = names
    return grid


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


def _needed_width(sample: list[Row], width: int) -> int:
    """How many cells a row must have: only remarks after the last number may be left off."""
    numeric = (
        column
        for _, cells in sample
        for column, cell in enumerate(cells[:width])
        if looks_numeric(cell)
    )
    return max(numeric, default=width - 1) + 1


def _fitted(
    grid: Grid, rows: Iterator[Row], names: list[Cell], needed: int, note: Note
) -> Iterator[Row]:
    """Rows as wide as the header. One whose cells may have slipped a column is left out."""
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
