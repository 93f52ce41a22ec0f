"""The arrays of one state of the index, with each field decoded when it is first asked for."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelindex.store import Store
from kernelindex.store.codes import MISREAD, STATUSES, VERDICTS
from kernelindex.store.columns import Columns, Indexes
from kernelindex.store.shapes import load_axis

Mask = NDArray[np.bool_]

_DOCUMENT_COLUMNS = {"source": "source", "source_kind": "kind", "document": "name"}
_SERIES_COLUMNS = {"variant": "gpu_variant"}
_MOST_AXES = 7
_MARKS: dict[str, tuple[str | None, ...]] = {
    "status": STATUSES,
    "verdict": VERDICTS,
    "rerunnable": ("no", "yes"),
    "hidden": ("no", "yes"),
}


@dataclass(frozen=True)
class Coded:
    """One field of every run: `codes` index into `values`, where None means not stated."""

    values: list[Any]
    codes: Indexes

    def where(self, accepts: Callable[[Any], bool]) -> Mask:
        return np.fromiter(map(accepts, self.values), bool, len(self.values))[self.codes]


class SeriesFields:
    """Series never change, so a later state of the index reads only the new ones."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: dict[str, tuple[dict[Any, int], Indexes]] = {}

    def coded(self, column: str, series_ids: NDArray[np.int32]) -> Coded:
        numbering, codes = self._read.get(column, ({None: 0}, np.zeros(1, np.intp)))
        if len(series_ids) and series_ids.max() >= len(codes):
            numbering = dict(numbering)
            # One JSON array is fetched several times as fast as a row for each series.
            (newer,) = self._store.connection.execute(
                f"SELECT json_group_array({column})"
                f" FROM (SELECT {column} FROM series WHERE id >= ? ORDER BY id)",
                (len(codes),),
            ).fetchone()
            codes = np.concatenate([codes, _numbered(json.loads(newer), numbering)])
            self._read[column] = numbering, codes
        return Coded(list(numbering), codes[series_ids])


def _numbered(values: list[Any], numbering: dict[Any, int]) -> Indexes:
    for value in dict.fromkeys(values):
        numbering.setdefault(value, len(numbering))
    return np.fromiter(map(numbering.__getitem__, values), np.intp, len(values))


class RunTable:
    def __init__(self, store: Store, columns: Columns, series_fields: SeriesFields) -> None:
        self.store = store
        self.columns = columns
        self.runs = columns.runs
        self._series_fields = series_fields
        self._fields: dict[str, Coded] = {}
        self._axes: dict[str, NDArray[np.float64]] = {}

    def field(self, name: str) -> Coded:
        """`name` is a field of the query language, or a column of the series table."""
        if name not in self._fields:
            self._fields[name] = self._decode(name)
        return self._fields[name]

    def axis(self, name: str) -> NDArray[np.float64]:
        """Sizes by shape id. Only the latest few axes are kept, since each can be large."""
        sizes = self._axes.get(name.casefold())
        if sizes is None:
            sizes = load_axis(self.store.connection, name, self.columns.last_shape)
            self._axes = {**dict(list(self._axes.items())[-_MOST_AXES:]), name.casefold(): sizes}
        return sizes

    @cached_property
    def sweeps(self) -> Indexes:
        """Numbers each run's sweep: the claims of one series that have one status."""
        series, status = self.runs["series"], self.runs["status"]
        begins = np.ones(len(series), bool)
        begins[1:] = (series[1:] != series[:-1]) | (status[1:] != status[:-1])
        numbers: Indexes = np.cumsum(begins) - 1
        return numbers

    @cached_property
    def is_shown(self) -> Mask:
        """The runs that are neither hidden nor misread."""
        shown: Mask = (self.runs["hidden"] == 0) & (self.runs["flags"] & MISREAD == 0)
        return shown

    def sweep_size(self, run: int) -> int:
        """How many claims that are not hidden share this run's sweep."""
        span = slice(*np.searchsorted(self.sweeps, self.sweeps[run] + np.arange(2)))
        return int(self.columns.counts[span][self.is_shown[span]].sum())

    def in_series(self, series_ids: Iterable[int]) -> Mask:
        return np.isin(self.runs["series"], np.fromiter(series_ids, np.int32), kind="table")

    def _decode(self, name: str) -> Coded:
        if name in _MARKS:
            return Coded(list(_MARKS[name]), self.runs[name].astype(np.intp))
        if name == "year":
            years, codes = np.unique(self.runs["day"] // 10000, return_inverse=True)
            return Coded([str(year) if year else None for year in years.tolist()], codes)
        if name in _DOCUMENT_COLUMNS:
            documents = self.store.connection.execute(
                f"SELECT {_DOCUMENT_COLUMNS[name]} FROM documents ORDER BY id"
            )
            numbering: dict[Any, int] = {}
            codes = _numbered([value for (value,) in documents], numbering)
            return Coded(list(numbering), codes[self.runs["document"] - 1])
        return self._series_fields.coded(_SERIES_COLUMNS.get(name, name), self.runs["series"])
