"""Tables in console output, where a logger may have put a prefix before every line."""

import re
from collections.abc import Iterator, Sequence

from kernelindex.readers.lexicon.numbers import plain_number
from kernelindex.readers.tools.record import Record

Lines = Sequence[tuple[int, str]]


def comma_records(lines: Lines, at: int) -> Iterator[Record]:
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
        yield Record.of(dict(zip(names, cells, strict=True)), number)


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
