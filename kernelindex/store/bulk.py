"""Insert many rows quickly."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

_Item = TypeVar("_Item")

_ROWS_A_STATEMENT = 50


def batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Split items into lists of `size`, the last of which may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def insert_if_new(connection: sqlite3.Connection, table: str, row: Mapping[str, Any]) -> bool:
    marks = ", ".join("?" * len(row))
    statement = f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES ({marks})"
    return connection.execute(statement, list(row.values())).rowcount > 0


def insert_columns(
    connection: sqlite3.Connection, table: str, columns: Mapping[str, Sequence[Any]]
) -> None:
    """Insert lists of one length as rows. If this raises, roll the transaction back."""
    count = len(next(iter(columns.values())))
    if not count:
        return
    marks: list[str] = []
    bound: list[Sequence[Any]] = []
    for values in columns.values():
        # Binding is slow, so a column that is NULL or 0 throughout is written into the statement.
        first = values[0]
        if bound and (first is None or first == 0) and values.count(first) == count:
            marks.append("NULL" if first is None else "0")
        else:
            marks.append("?")
            bound.append(values)
    width = len(bound)
    flat: list[Any] = [None] * (count * width)
    for at, values in enumerate(bound):
        flat[at::width] = values
    # OR FAIL spares SQLite a journal for each statement, which would nearly double the time.
    opening = f"INSERT OR FAIL INTO {table} ({', '.join(columns)}) VALUES "
    row, whole = f"({','.join(marks)})", (count - count % _ROWS_A_STATEMENT) * width
    for rows, start, end in ((_ROWS_A_STATEMENT, 0, whole), (1, whole, len(flat))):
        if start < end:
            step = rows * width
            parameters = (flat[at : at + step] for at in range(start, end, step))
            connection.executemany(opening + ",".join([row] * rows), parameters)
