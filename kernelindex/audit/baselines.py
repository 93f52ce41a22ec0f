"""Find a clearly faster baseline than the one a speedup is measured against."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from kernelindex.audit.unstated import baseline_dtype, precision
from kernelindex.model.figure import Series
from kernelindex.model.gpus import peak
from kernelindex.model.units import lower_is_better
from kernelindex.search.compare import is_named_problem
from kernelindex.search.table import RunTable
from kernelindex.store.codes import CURRENT, MISREAD, RELATIONS, to_json
from kernelindex.store.records import RecordReader

# Two baselines in one row were timed together. Separate runs differ more by chance alone, and
# a slow run of the very same baseline has often slowed its subject too.
SAME_ROW_MARGIN, OTHER_RUN_MARGIN, SAME_BASELINE_MARGIN = 1.1, 1.25, 2.0

# Starts of the context keys in which two speedups of one measurement may differ.
_ABOUT_THE_BASELINE = ("baseline_", "inferred_from", "column")
_STANDING_SPEEDUPS = (
    "FROM series AS s JOIN claim_rows AS c ON c.series_id = s.id {joins}"
    " WHERE s.document_id = :document AND s.metric = 'speedup' AND c.value > 0"
    f" AND c.status = {CURRENT} AND NOT c.hidden AND NOT c.flags & {MISREAD}"
    " AND c.figure_high IS NULL"
    " AND (:line IS NULL OR c.line = :line)"
)


class Rival(NamedTuple):
    """`row` is the faster baseline's timing, or the same subject's speedup over it."""

    row: int
    left: float  # the speedup that remains against it
    runs: int = 1


class _Timed(NamedTuple):
    cost: float
    row: int
    runs: int
    name: str | None


class BaselineFinder:
    def __init__(self, table: RunTable, reader: RecordReader) -> None:
        self._table = table
        self._series = reader.series
        self._connection = table.store.connection
        self._fastest: dict[Hashable, dict[int, list[_Timed]]] = {}

    def rivals(self, document_id: int, line: int | None = None) -> dict[int, Rival]:
        """By the row of each winning speedup that has one. `line` narrows the search."""
        scope = {"document": document_id, "line": line}
        found = dict(self._in_other_runs(scope))
        for row, rival in self._in_the_same_row(scope):
            # The source's own side-by-side figure is better evidence, unless far from the best.
            if row not in found or rival.left < found[row].left * OTHER_RUN_MARGIN:
                found[row] = rival
        return found

    def _in_the_same_row(self, scope: dict[str, int | None]) -> Iterator[tuple[int, Rival]]:
        groups: defaultdict[Hashable, list[tuple[float, int, int]]] = defaultdict(list)
        measurements: dict[int, str] = {}
        for row, series_id, value, shape_id, line in self._connection.execute(
            f"SELECT row, s.id, value, shape_id, line {_STANDING_SPEEDUPS.format(joins='')}"
            " AND line IS NOT NULL AND s.method != 'prose' AND s.baseline IS NOT NULL",
            scope,
        ):
            if series_id not in measurements:
                measurements[series_id] = _measurement(self._series(series_id))
            groups[measurements[series_id], shape_id, line].append((value, row, series_id))
        is_fair = cache(lambda one, other: _is_fair_rival(self._series(one), self._series(other)))
        for speedups in groups.values():
            least, least_row, least_series = min(speedups)
            for value, row, series_id in speedups:
                is_clearly_more = value > 1 and value >= least * SAME_ROW_MARGIN
                if is_clearly_more and is_fair(series_id, least_series):
                    yield row, Rival(least_row, least)

    def _in_other_runs(self, scope: dict[str, int | None]) -> Iterator[tuple[int, Rival]]:
        joins = (
            "JOIN claim_links ON claim_row = c.row"
            f" AND relation = {RELATIONS.index('baseline_timing')}"
            " JOIN claim_rows AS b ON b.row = target_row"
        )
        for row, speedup, subject, series_id, shape_id, value in self._connection.execute(
            "SELECT c.row, c.value, s.subject, b.series_id, ifnull(b.shape_id, 0), b.value"
            f" {_STANDING_SPEEDUPS.format(joins=joins)} AND c.value > 1 AND b.value > 0",
            scope,
        ).fetchall():
            series = self._series(series_id)
            if not (shape_id and series.dtype) and not is_named_problem(series.workload):
                continue
            cost = value if lower_is_better(series.metric) else 1 / value
            timings = self._baselines_like(series, scope["document"]).get(shape_id, [])
            for timed in timings:
                margin = SAME_BASELINE_MARGIN if timed.name == series.subject else OTHER_RUN_MARGIN
                if timed.name != subject and cost >= timed.cost * margin:
                    yield row, Rival(timed.row, speedup * timed.cost / cost, timed.runs)
                    break

    def _baselines_like(self, series: Series, document_id: int | None) -> dict[int, list[_Timed]]:
        """By shape, each baseline's typical timing of the same work, fastest first."""
        if series.workload is None or series.gpu is None:
            return {}
        part = peak(series.gpu, series.gpu_variant)
        # "H100" in two documents could be two different parts.
        within = None if part and part.exact else document_id
        key = (_setting(series), within)
        if key not in self._fastest:
            self._fastest[key] = self._collect(series, within)
        return self._fastest[key]

    @cached_property
    def _baseline_runs(self) -> dict[str | None, list[int]]:
        table = self._table
        is_baseline = table.field("is_baseline").where(bool)
        standing = is_baseline & (table.runs["status"] == CURRENT) & table.is_shown
        workload, by_workload = table.field("workload"), defaultdict(list)
        for run in np.flatnonzero(standing).tolist():
            by_workload[workload.values[workload.codes[run]]].append(run)
        return by_workload

    def _collect(self, like: Series, document_id: int | None) -> dict[int, list[_Timed]]:
        columns, setting = self._table.columns, _setting(like)
        timings: defaultdict[tuple[int, str | None], list[tuple[float, int]]] = defaultdict(list)
        for run in self._baseline_runs.get(like.workload, ()):
            series = self._series(int(columns.runs["series"][run]))
            if _setting(series) != setting or document_id not in (
                None,
                columns.runs["document"][run],
            ):
                continue
            claims = columns.span(run)
            for shape_id, value, row in zip(
                columns.shapes[claims].tolist(),
                columns.values[claims].tolist(),
                columns.rows[claims].tolist(),
                strict=True,
            ):
                if value > 0:
                    cost = value if lower_is_better(like.metric) else 1 / value
                    timings[shape_id, series.subject].append((cost, row))
        fastest = defaultdict(list)
        for (shape_id, name), costs in timings.items():
            # The median, so that one lucky run does not make every other look weak.
            fastest[shape_id].append(
                _Timed(*sorted(costs)[(len(costs) - 1) // 2], len(costs), name)
            )
        return {key: sorted(found, key=lambda timed: timed.cost) for key, found in fastest.items()}


def _setting(series: Series) -> Hashable:
    unit = series.unit if series.metric == "throughput" else None
    protocol = tuple(str(series.context.get(key)) for key in ("layout", "pass", "cache"))
    hardware = (series.gpu, series.gpu_variant, series.gpu_count or 1)
    return (series.workload, series.metric, unit, series.dtype, *hardware, *protocol)


def _measurement(series: Series) -> str:
    """Equal for two speedups of the very same thing, whatever their baselines."""
    context = {k: v for k, v in series.context.items() if not k.startswith(_ABOUT_THE_BASELINE)}
    hardware = (series.gpu, series.gpu_variant, series.gpu_count, series.arch)
    return to_json(
        [series.subject, series.workload, series.dtype, series.statistic, hardware, context]
    )


def _is_fair_rival(speedup: Series, other: Series) -> bool:
    """Another baseline, and not one that is faster for computing with fewer bits."""
    ours, theirs = precision(speedup.dtype), precision(baseline_dtype(other))
    return other.baseline != speedup.baseline and not (ours and theirs and theirs < ours)
