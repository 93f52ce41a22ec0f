"""Tables in CSV, TSV, Parquet and xlsx files, read the same however they were saved."""

from kernelindex.model.errors import InputError
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.grid.delimited import open_delimited
from kernelindex.readers.grid.parquet import open_parquet
from kernelindex.readers.grid.table import Grid, Row
from kernelindex.readers.grid.workbook import open_workbook
from kernelindex.readers.lexicon.dates import parse_date
from kernelindex.readers.lexicon.numbers import Cell, is_missing, plain_number
from kernelindex.readers.text import check_readable, per_snapshot

__all__ = [
    "Cell",
    "Grid",
    "Row",
    "is_missing",
    "open_grid",
    "open_grids",
    "parse_date",
    "peek_header",
    "plain_number",
]


@per_snapshot
def open_grids(snapshot: Snapshot) -> list[Grid]:
    """Every table in the file: one for each sheet of a workbook, otherwise just one."""
    check_readable(snapshot)
    if snapshot.data.startswith(b"PAR1\x15"):
        return [open_parquet(snapshot)]
    if snapshot.data.startswith(b"PK\x03\x04"):
        return open_workbook(snapshot)
    return [open_delimited(snapshot)]


def open_grid(snapshot: Snapshot) -> Grid:
    """The file's table; in a workbook, the widest, since others tend to be notes."""
    return max(open_grids(snapshot), key=lambda grid: len(grid.header))


def peek_header(snapshot: Snapshot) -> list[str] | None:
    """The column names, or None if the file is not a table."""
    try:
        return open_grid(snapshot).header
    except InputError:
        return None
