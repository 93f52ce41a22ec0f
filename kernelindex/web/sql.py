"""Datasette's table, SQL and JSON pages, held to the readable views and to small queries."""

import asyncio
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import Any

from datasette.database import Database

from kernelindex.store import Store

VIEWS = ("claims", "versions", "former_ids")

LONGEST_STATEMENT = 10_000
_LIMITS = {
    sqlite3.SQLITE_LIMIT_LENGTH: 64 * 1024,
    sqlite3.SQLITE_LIMIT_COLUMN: 200,
    sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: 200,
    sqlite3.SQLITE_LIMIT_VDBE_OP: 25_000,
    sqlite3.SQLITE_LIMIT_ATTACHED: 0,
}
_LARGEST_RESULT = 8 * 1024 * 1024
_READABLE = (*VIEWS, "sqlite_master", "json_each", "json_tree", "pragma_table_info")
# One call of printf can loop for seconds, where no time limit reaches it.
_REFUSED_FUNCTIONS = ("printf", "format", "load_extension", "fts3_tokenizer")
_EXPLAIN = re.compile(r"\s*explain\b", re.IGNORECASE)


def _authorize(action: int, table: str | None, name: str | None, schema: str | None, _: Any) -> int:
    reads_other_table = action == sqlite3.SQLITE_READ and schema and table not in _READABLE
    calls_refused = action == sqlite3.SQLITE_FUNCTION and name in _REFUSED_FUNCTIONS
    return sqlite3.SQLITE_DENY if reads_other_table or calls_refused else sqlite3.SQLITE_OK


def _set_limits(connection: sqlite3.Connection) -> None:
    for limit, value in _LIMITS.items():
        connection.setlimit(limit, value)


class _MeteredRows:
    """A row factory that stops a statement whose result has grown too large."""

    def __init__(self) -> None:
        self._cursor: sqlite3.Cursor | None = None
        self._size = 0

    def __call__(self, cursor: sqlite3.Cursor, row: tuple[Any, ...]) -> sqlite3.Row:
        if cursor is not self._cursor:
            self._cursor, self._size = cursor, 0
        self._size += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if self._size > _LARGEST_RESULT:
            cursor.close()
            raise sqlite3.OperationalError(
                "The result is too large. Ask for fewer rows or columns."
            )
        return sqlite3.Row(cursor, row)


class PublicViews(Database):  # type: ignore[misc]
    """The index with no tables in it: they hold the sources' bytes and the hidden claims."""

    def __init__(self, datasette: Any, store: Store) -> None:
        super().__init__(datasette, str(store.path))
        self._store = store
        self._empty_tables = "".join(_empty_table(store.connection, view) for view in VIEWS)

    def connect(self, write: bool = False) -> sqlite3.Connection:
        return self._store.connect()

    async def execute_fn(self, fn: Callable[[sqlite3.Connection], Any]) -> Any:
        """With a new connection each time, since the store may have moved to a newer copy."""

        def run() -> Any:
            with closing(self.connect()) as connection:
                self.ds._prepare_connection(connection, self.name)
                return fn(connection)

        return await asyncio.get_running_loop().run_in_executor(self.ds.executor, run)

    def restrict(self, connection: sqlite3.Connection) -> None:
        _set_limits(connection)
        connection.row_factory = _MeteredRows()

    async def table_names(self) -> list[str]:
        return []

    async def table_exists(self, table: str) -> bool:
        return False

    async def execute(self, sql: str, params: Any = None, *options: Any, **named: Any) -> Any:
        await self.execute_fn(lambda _: self._rehearse(sql, params or {}))
        return await super().execute(sql, params, *options, **{**named, "log_sql_errors": False})

    def _rehearse(self, sql: str, params: Any) -> None:
        """Compile the statement where nothing but the views' names exists.

        An authorizer on the index itself cannot do this: it takes a table read inside
        `WITH claims AS (...)` for one made by the view.
        """
        if len(sql) > LONGEST_STATEMENT:
            raise sqlite3.OperationalError(f"The SQL is over {LONGEST_STATEMENT:,} characters.")
        with closing(sqlite3.connect(":memory:")) as stage:
            stage.executescript(self._empty_tables)
            _set_limits(stage)
            stage.set_authorizer(_authorize)
            stage.execute(sql if _EXPLAIN.match(sql) else f"EXPLAIN {sql}", params)


def _empty_table(connection: sqlite3.Connection, view: str) -> str:
    columns = connection.execute("SELECT name FROM pragma_table_info(?)", (view,))
    return f"CREATE TABLE {view} ({', '.join(f'[{name}]' for (name,) in columns)});"
