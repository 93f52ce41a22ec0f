"""Open a CSV, xlsx, Parquet or JSON file as tables with named columns."""

from kernelindex.model.errors import InputError
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.csv import open_delimited
from kernelindex.readers.formats.grid import Grid, column_key
from kernelindex.readers.formats.json import looks_like_json
from kernelindex.readers.formats.json_tables import open_records
from kernelindex.readers.formats.parquet import open_parquet
from kernelindex.readers.formats.xlsx import open_workbook
from kernelindex.readers.text import check_readable, head, per_snapshot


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


def open_table(snapshot: Snapshot, records: str | None = None) -> Grid:
    return open_records(snapshot, records) if looks_like_json(snapshot) else open_grid(snapshot)


def has_columns(snapshot: Snapshot, *signatures: list[str], records: str | None = None) -> bool:
    """Whether the file is a table with every column of one of the signatures."""
    if looks_like_json(snapshot):
        # Spares parsing a large foreign file once for each format.
        start = head(snapshot)
        if not any(names[0].split(".")[0].casefold() in start.casefold() for names in signatures):
            return False
    try:
        header = set(map(column_key, open_table(snapshot, records).header))
    except InputError:
        return False
    return any(header.issuperset(map(column_key, names)) for names in signatures)


def require_columns(
    snapshot: Snapshot, format_name: str, *signatures: list[str], records: str | None = None
) -> Grid:
    """The file's table, or an error if it is not of the format that it was said to be."""
    grid = open_table(snapshot, records)
    header = set(map(column_key, grid.header))
    absent = ([name for name in names if column_key(name) not in header] for names in signatures)
    if missing := min(absent, key=len, default=None):
        raise InputError(
            f"{snapshot.name}: not a {format_name} file, which has the column '{missing[0]}'. "
            "If the format has changed, describe it with a mapping."
        )
    return grid
