"""Limit Datasette's table, SQL and JSON pages to the readable views and to small queries."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import Any

from datasette.database import Database

from kernelindex.index.index import Index
from kernelindex.store.browse import SqlChecker


class PublicViews(Database):  # type: ignore[misc]
    """Shows Datasette the views only, since the tables hold sources' bytes and hidden claims."""

    def __init__(self, datasette: Any, index: Index) -> None:
        super().__init__(datasette, str(index.path))
        self._index = index
        with closing(index.connect()) as connection:
            self._checker = SqlChecker(connection)

    def connect(self, write: bool = False) -> sqlite3.Connection:
        return self._index.connect()

    async def execute_fn(self, fn: Callable[[sqlite3.Connection], Any]) -> Any:
        """Run `fn` on a new connection, since the index may have moved to a newer copy."""

        def run() -> Any:
            with closing(self.connect()) as connection:
                self.ds._prepare_connection(connection, self.name)
                return fn(connection)

        return await asyncio.get_running_loop().run_in_executor(self.ds.executor, run)

    async def table_names(self) -> list[str]:
        return []

    async def table_exists(self, table: str) -> bool:
        return False

    async def execute(self, sql: str, params: Any = None, *options: Any, **named: Any) -> Any:
        await self.execute_fn(lambda _: self._checker.check(sql, params or {}))
        return await super().execute(sql, params, *options, **{**named, "log_sql_errors": False})
