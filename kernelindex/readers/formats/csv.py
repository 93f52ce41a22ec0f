"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from kernelindex.model.errors import InputError, UnrecognisedFormatError
from kernelindex.model.limits import MAX_TABLE_COLUMNS, MIB
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.grid import Grid, Row, check_width
from kernelindex.readers.formats.json import looks_like_json
from kernelindex.readers.formats.sheet import SAMPLE_ROWS, find_table, usual_width
from kernelindex.readers.text import decode, head, plainly_typed, split_lines, unfenced

# Where two fit equally well the earlier wins: commas also turn up inside numbers and names.
_SEPARATORS = "\t;,|"
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ \t]*(?=\n)', re.IGNORECASE)
_MARKUP = re.compile(r"\s*<[!?a-zA-Z]")
_MARKDOWN_RULE = re.compile(r"--:? *\||\| *:?--|--\+")
_QUOTED_DECIMAL_COMMA = re.compile(r'"-?[\d.]+,(?:\d{1,2}|\d{4,})"|"-?0,\d+"')

csv.field_size_limit(max(csv.field_size_limit(), 16 * MIB))


def open_delimited(snapshot: Snapshot) -> Grid:
    start = head(snapshot)
    if not start.strip() or looks_like_json(snapshot) or _MARKUP.match(start):
        raise UnrecognisedFormatError(f"{snapshot.name}: {_what_instead(snapshot)}")
    # In other files, text with spaces is prose.
    separators = _SEPARATORS + " " * snapshot.name.lower().endswith((".dat", ".csv", ".tsv"))
    return _grid_in(unfenced(decode(snapshot)), snapshot.name, separators)


def _what_instead(snapshot: Snapshot) -> str:
    if not snapshot.data.strip():
        return "the file is empty. Save the results again."
    if _MARKUP.match(head(snapshot)):
        return "this is a web page or XML, not a table. Download the raw file."
    return "this is not a table. Save it as CSV, Parquet or xlsx."


def _grid_in(text: str, name: str, separators: str) -> Grid:
    text = plainly_typed(text)
    if declared := _EXCEL_SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _likeliest_separator(text, separators)
    if separator == " ":
        return _spaced_grid(text, name)
    has_points = not _may_have_decimal_commas(text, separator)
    return find_table(name, lambda: _records(text, separator, name), points_expected=has_points)


def _spaced_grid(text: str, name: str) -> Grid:
    """A name with a space in it would shift every column after it, so widths must agree."""
    text = re.sub(r"(?m)^# +", "#", text)
    text = re.sub(r"(?<=\w) +(?=[(\[])", "", text)
    grid = find_table(name, lambda: _records(text, " ", name))
    rows = (cells for line, cells in _records(text, " ", name) if line > grid.header_line)
    if len(list(filter(None, next(rows, [])))) != len(grid.header):
        raise UnrecognisedFormatError(
            f"{grid.place(grid.header_line)}: the names do not match the columns below them. "
            "Separate the columns with commas or tabs."
        )
    return grid


def _may_have_decimal_commas(text: str, separator: str) -> bool:
    if separator == ",":
        return '"' in text and _QUOTED_DECIMAL_COMMA.search(text) is not None
    return separator == ";" or ("," in text and re.search(r"\d,\d", text) is not None)


def _likeliest_separator(text: str, separators: str) -> str:
    """The separator that gives the most rows of one width."""
    start = text[:MIB]
    lines = list(islice(filter(str.strip, start.split("\n")), SAMPLE_ROWS))

    def even_rows(separator: str) -> int:
        if separator not in start or (separator == "|" and _MARKDOWN_RULE.search(start)):
            return 0
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return usual_width(list(row) for row in rows)[1]

    best = max(separators.rstrip(), key=even_rows)
    return " " if " " in separators and not even_rows(best) else best


def _records(text: str, separator: str, name: str) -> Iterator[Row]:
    reader = csv.reader(_lines(text, separator, name), delimiter=separator, skipinitialspace=True)
    is_tight = text.isascii() and not any(space in text for space in ' \t"')
    line = 1
    try:
        for cells in reader:
            following = reader.line_num + 1
            if following > line + 1:
                _check_quotes(cells, separator, f"{name}, line {line}")
            stripped = cells if is_tight else list(map(str.strip, cells))
            if any(stripped):
                yield line, stripped  # type: ignore[misc]  # lists are invariant
            line = following
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Check this row's quotes.") from None


def _lines(text: str, separator: str, name: str) -> Iterator[str]:
    for line in split_lines(text):
        if len(line) > MAX_TABLE_COLUMNS:
            # Before the row is split, since its cells take many times the memory of its text.
            quoted_lists = 100 if '"' in line else 1
            check_width(name, line.count(separator) // quoted_lists)
        yield line + "\n"


def _check_quotes(cells: list[str], separator: str, place: str) -> None:
    """A stray quote makes one cell of the rows after it, and they would be lost unseen."""
    for cell in cells:
        later_lines = cell.split("\n")[1:]
        swallowed = sum(line.count(separator) >= max(len(cells) - 1, 2) for line in later_lines)
        if cell.endswith("\n\n") or 2 * swallowed > len(later_lines):
            raise InputError(
                f'{place}: a quote (") opens here and is not closed. Close or remove it.'
            )
