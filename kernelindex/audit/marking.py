"""Work out the findings of every claim in a document at once."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelindex.audit import rules
from kernelindex.audit.baselines import BaselineFinder
from kernelindex.audit.peaks import demands
from kernelindex.audit.rules import inconsistent_rows, rows_with_a_size_nearby
from kernelindex.model.figure import Series
from kernelindex.model.terms import Flag
from kernelindex.search.table import RunTable
from kernelindex.store.codes import (
    BOUNDS,
    CURRENT,
    IN_JSON_LIST,
    MISREAD,
    RELATIONS,
    flag_bits,
    to_json,
)
from kernelindex.store.columns import Indexes
from kernelindex.store.evidence import revised_rows
from kernelindex.store.records import RecordReader
from kernelindex.store.shapes import load_axis_sets
from kernelindex.store.versions import versions_of


class Alike(NamedTuple):
    """Claims of one series whose shapes have the same axes, by place in their document."""

    series: Series
    axes: frozenset[str]
    claims: Indexes


# One document's claims, as `Columns.claims_of` gives them.
Claims = NDArray[Any]


class Auditor:
    """Use inside one transaction, with the table loaded in it."""

    def __init__(self, table: RunTable) -> None:
        self._table = table
        self._connection = table.store.connection
        self.reader = RecordReader(self._connection)
        self._baselines = BaselineFinder(table, self.reader)
        self._axis_sets, self._axis_set_of = load_axis_sets(
            self._connection, table.columns.last_shape
        )

    def documents_due(self) -> list[int]:
        """Those that changed, and those whose speedups a changed baseline could bear on."""
        found = self._connection.execute(
            "SELECT id FROM documents WHERE NOT audited UNION"
            " SELECT document_id FROM series WHERE metric = 'speedup' AND workload IN ("
            "  SELECT workload FROM documents JOIN series ON document_id = documents.id"
            "  WHERE NOT audited AND is_baseline)"
        )
        return [document_id for (document_id,) in found]

    def alike(self, document: Claims) -> Iterator[Alike]:
        keys = document["series"].astype(np.int64) << 32 | self._axis_set_of[document["shape"]]
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        for key, claims in zip(
            keys[order[starts]].tolist(), np.split(order, starts)[1:], strict=True
        ):
            yield Alike(self.reader.series(key >> 32), self._axis_sets[key & 0xFFFFFFFF], claims)

    def flags(
        self, document_id: int, document: Claims, groups: Iterable[Alike]
    ) -> NDArray[np.int32]:
        flags: NDArray[np.int32] = document["flags"] & MISREAD
        impossible = np.zeros(len(flags), bool)
        for group in groups:
            flags[group.claims] |= flag_bits(_shared_flags(group))
            impossible[group.claims] = self._above_peak(document, group)
        rows = document["row"][impossible].tolist()
        by_row: dict[Flag, Iterable[int]] = {
            "above_peak": [*rows, *self._speedups_resting_on(rows)],
            "best_case": self._best_cases(document_id),
            "weak_baseline": self._baselines.faster_baselines(document_id),
            "inconsistent": inconsistent_rows(self._connection, document_id),
        }
        if (document["status"] != CURRENT).any() or len(
            versions_of(self._connection, document_id)
        ) > 1:
            by_row["revised"] = revised_rows(self._connection, document_id)
        for flag, found in by_row.items():
            if marked := list(found):
                flags[np.isin(document["row"], marked)] |= flag_bits([flag])
        if (flags & flag_bits(["no_shape"])).any():
            sized = list(rows_with_a_size_nearby(self._table.store, document_id))
            flags[np.isin(document["row"], sized)] &= ~flag_bits(["no_shape"])
        return flags

    def _above_peak(self, document: Claims, group: Alike) -> NDArray[np.bool_]:
        shapes = document["shape"][group.claims]
        impossible = np.zeros(len(shapes), bool)
        for demand in demands(
            group.series,
            document["value"][group.claims],
            group.axes,
            lambda axis: self._table.axis(axis)[shapes],
        ):
            impossible |= demand.is_impossible()
        return impossible

    def _speedups_resting_on(self, rows: list[int]) -> list[int]:
        found = self._connection.execute(
            f"SELECT claim_row FROM claim_links WHERE target_row {IN_JSON_LIST} AND relation = ?",
            (to_json(rows), RELATIONS.index("subject_timing")),
        )
        return [row for (row,) in found]

    def _best_cases(self, document_id: int) -> list[int]:
        # "Up to 5 ms" is a worst case.
        found = self._connection.execute(
            "SELECT row FROM claim_rows JOIN series ON series.id = series_id"
            " WHERE document_id = ? AND bound = ?"
            " AND (metric NOT IN ('latency', 'memory') OR unit IN ('x', '%'))"
            " AND (metric != 'speedup' OR ifnull(value, 1) >= 1)",
            (document_id, BOUNDS.index("up_to")),
        )
        return [row for (row,) in found]


def _shared_flags(group: Alike) -> Iterator[Flag]:
    if rules.lacks_baseline(group.series):
        yield "no_baseline"
    if rules.lacks_hardware(group.series):
        yield "no_hardware"
    if not group.axes and rules.needs_shape(group.series):
        yield "no_shape"
    if rules.unequal_precisions(group.series):
        yield "mixed_precision"
