"""Answer queries from arrays that are reloaded when the index changes."""

import threading
from collections.abc import Iterable, Iterator
from datetime import date

from kernelindex.model.claim import Claim
from kernelindex.model.errors import QueryError
from kernelindex.search.fields import did_you_mean
from kernelindex.search.matching import Matcher
from kernelindex.search.ordering import SORTS
from kernelindex.search.query import parse_query
from kernelindex.search.results import Results
from kernelindex.search.table import RunTable, SeriesFields
from kernelindex.search.terms import Query
from kernelindex.store import Store
from kernelindex.store.as_of import AsOf, parse_moment
from kernelindex.store.columns import generation, load_columns
from kernelindex.store.store import pages


class Searcher:
    """Searches one store. Safe to share between threads."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._series_fields = SeriesFields(store)
        self._table: RunTable | None = None
        self._loading = threading.Lock()

    def table(self) -> RunTable:
        """The arrays of the index as it is now."""
        with self._loading, self.store.reading() as connection:
            if self._table is None or self._table.columns.generation != generation(connection):
                self._table = None  # so that two copies are not held at once
                self._table = RunTable(self.store, load_columns(connection), self._series_fields)
            return self._table

    def search(
        self, query: str | Query = "", *, sort: str = "relevance", as_of: str | date | None = None
    ) -> Results:
        if sort not in SORTS:
            raise QueryError(f"There is no order '{sort[:40]}'. {did_you_mean(sort, SORTS)}")
        if isinstance(query, str):
            query = parse_query(query)
        if as_of is None:
            return Results(query, sort, Matcher(self.table()), self.store.claims_at)
        with self.store.reading():
            columns = AsOf(self.store, parse_moment(str(as_of))).columns()
        table = RunTable(self.store, columns, self._series_fields)
        return Results(query, sort, Matcher(table), lambda rows: self.claims_at(rows, as_of))

    def claims_at(self, rows: Iterable[int], as_of: str | date | None = None) -> Iterator[Claim]:
        if as_of is None:
            yield from self.store.claims_at(rows)
            return
        then = AsOf(self.store, parse_moment(str(as_of)))
        for page in pages(rows):
            with self.store.reading():
                claims = list(then.claims(page))
            yield from claims
