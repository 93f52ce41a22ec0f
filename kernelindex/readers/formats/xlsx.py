"""Excel workbooks (xlsx)."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kernelindex.model.errors import InputError, LimitError, UnrecognisedFormatError
from kernelindex.model.limits import MAX_ARCHIVE_MEMBERS
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.grid import (
    Grid,
    Merged,
    Row,
    as_cell,
    check_unpacked_size,
    check_width,
    text_of,
)
from kernelindex.readers.formats.sheet import find_table
from kernelindex.readers.lexicon.numbers import Cell

# openpyxl has no error of its own: it lets through whatever its zip and XML parsers raise.
_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z0-9:]+)"')


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise InputError(
            f"{name}: the workbook is damaged or cut short. Save it again as xlsx or CSV."
        ) from error


def open_workbook(snapshot: Snapshot) -> list[Grid]:
    """A grid for each visible sheet that holds a table. Formulas give their saved values."""
    name = snapshot.name
    with _reporting_damage(name), warnings.catch_warnings():
        _check_archive(snapshot)
        from openpyxl import load_workbook

        warnings.simplefilter("ignore")  # about styles and extensions, which hold no figures
        book = load_workbook(io.BytesIO(snapshot.data), read_only=True, data_only=True)
    grids = []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            with suppress(UnrecognisedFormatError):
                grids.append(_sheet_grid(sheet, name))
    if not grids:
        raise UnrecognisedFormatError(
            f"{name}: no sheet holds a table. Give one a row of column names, then the results."
        )
    return grids


def _check_archive(snapshot: Snapshot) -> None:
    members = zipfile.ZipFile(io.BytesIO(snapshot.data)).infolist()
    if not any(member.filename.startswith("xl/") for member in members):
        raise UnrecognisedFormatError(
            f"{snapshot.name}: this archive is not an xlsx workbook. Unpack it, or save it as xlsx."
        )
    if len(members) > MAX_ARCHIVE_MEMBERS:
        raise LimitError(
            f"{snapshot.name}: the workbook has more than {MAX_ARCHIVE_MEMBERS:,} parts. "
            "Save the sheet with the results on its own."
        )
    # zipfile never unpacks more than a member's stated size, so the statement can be trusted.
    check_unpacked_size(snapshot.name, sum(member.file_size for member in members))


def _sheet_grid(sheet: Any, name: str) -> Grid:
    records = list(_records(sheet, name))  # parsing XML is slow, and a grid is read repeatedly
    # Numbers that were pasted in as text keep the spelling of their locale.
    texts = (cell for _, cells in records for cell in cells if isinstance(cell, str))
    has_points = not any(re.search(r"\d,\d", text) for text in texts)
    grid = find_table(name, records.__iter__, sheet=sheet.title, points_expected=has_points)
    with _reporting_damage(name):
        _fill_merged(dict(records), sheet, grid.header_line)
    return grid


def _fill_merged(rows: dict[int, list[Cell]], sheet: Any, header_row: int) -> None:
    """Repeat a cell that is merged downwards. openpyxl lists none when it reads a stream."""
    from openpyxl.utils import range_boundaries

    for merged in _MERGED.findall(sheet._get_source().read()):
        column, top, _, bottom = (bound or 0 for bound in range_boundaries(merged.decode()))
        if top > header_row and len(first := rows.get(top, [])) >= column:
            for number in range(top + 1, min(bottom, top + len(rows)) + 1):
                if cells := rows.get(number):
                    cells += [""] * (column - len(cells))
                    cells[column - 1] = Merged(text_of(first[column - 1]))


def _records(sheet: Any, name: str) -> Iterator[Row]:
    with _reporting_damage(name):
        sheet.reset_dimensions()  # the stated size may be wrong, or the whole million-row sheet
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = [_cell(cell) for cell in row]
            while cells and cells[-1] == "":
                cells.pop()
            check_width(name, len(cells))
            if cells:
                yield number, cells


def _cell(cell: Any) -> Cell:
    value = as_cell(cell.value)
    if not isinstance(value, str) and cell.number_format.endswith("%"):
        return f"{value * 100:.12g}%"
    return value
