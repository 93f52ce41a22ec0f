"""Who is fastest at one workload, shape and dtype on one GPU, across sources."""

import json
from typing import Any

import numpy as np
from pydantic import Field

from kernelindex.model.claim import Claim, Record
from kernelindex.model.terms import Metric
from kernelindex.model.units import lower_is_better
from kernelindex.search.compare import Difference, is_named_problem, protocol_differences, work_done
from kernelindex.search.searcher import Searcher
from kernelindex.search.table import Mask, RunTable
from kernelindex.store import Store
from kernelindex.store.codes import CURRENT, IN_JSON_LIST, to_json
from kernelindex.store.columns import Indexes

_RANKED_METRICS = ("latency", "flops", "bandwidth", "throughput", "memory")


class Placing(Record):
    rank: int
    claim: Claim
    behind: float = Field(description="How many times worse than the first")
    speedups: list[Claim] = Field(description="The speedups that rest on this measurement")


class Ranking(Record):
    """`reason` says why there are no placings."""

    claim: Claim
    total: int = 0
    placings: list[Placing] = Field(default_factory=list)
    differences: list[Difference] = Field(default_factory=list)
    same_architecture: list[Claim] = Field(
        default_factory=list,
        description="Of sources that name no model: not the same part for certain, so not ranked",
    )
    reason: str | None = None


def why_unranked(claim: Claim) -> str | None:
    if claim.gpu is None:
        return "The source does not name the GPU."
    if claim.workload is None:
        return "The source does not say exactly what was computed."
    if not is_named_problem(claim.workload) and not (claim.shape and claim.dtype):
        return "The source does not give both the shape and the dtype."
    return None


def _runs_like(table: RunTable, **wanted: Any) -> Mask:
    runs: Mask = (table.runs["status"] == CURRENT) & table.is_shown
    for field, value in wanted.items():
        runs &= table.field(field).where({value}.__contains__)
    return runs


def _timings(
    table: RunTable, claim: Claim, unit: str | None, metric: Metric, **hardware: Any
) -> Indexes:
    """Where the current measurements of the same work, shape and dtype on this hardware lie."""
    runs = _runs_like(table, workload=claim.workload, dtype=claim.dtype, metric=metric, **hardware)
    if metric == "throughput":
        runs &= _runs_like(table, unit=unit)
    runs &= table.field("gpu_count").where(lambda n: (n or 1) == (claim.gpu_count or 1))
    columns, connection = table.columns, table.store.connection
    contexts = connection.execute(
        f"SELECT id, context FROM series WHERE id {IN_JSON_LIST}",
        (to_json(np.unique(table.runs["series"][runs]).tolist()),),
    )
    work = work_done(claim.context)
    runs &= table.in_series(key for key, text in contexts if work_done(json.loads(text)) == work)
    (shape_id,) = connection.execute(
        "SELECT ifnull(shape_id, 0) FROM claim_rows WHERE id = ?", (claim.id,)
    ).fetchone()
    positions = columns.positions(np.flatnonzero(runs))
    is_alike: Mask = (columns.shapes[positions] == shape_id) & (columns.values[positions] > 0)
    return positions[is_alike]


def _best_first(table: RunTable, positions: Indexes, metric: Metric, limit: int) -> list[Claim]:
    values = table.columns.values[positions]
    order = np.argsort(values if lower_is_better(metric) else -values, kind="stable")[:limit]
    return list(table.store.claims_at(table.columns.rows[positions[order]]))


def _placings(store: Store, ranked: list[Claim]) -> list[Placing]:
    values = [claim.value or 0 for claim in ranked]
    return [
        Placing(
            rank=values.index(value) + 1,
            claim=claim,
            behind=max(value / values[0], values[0] / value),
            speedups=store.speedups_of(claim.id),
        )
        for claim, value in zip(ranked, values, strict=True)
    ]


def rank_workload(searcher: Searcher, claim_id: str, limit: int = 50) -> Ranking:
    """Ranks measurements, never speedups: each of those has a baseline of its own."""
    store, table = searcher.store, searcher.table()
    claim = store.claim(claim_id)
    if reason := why_unranked(claim):
        return Ranking(claim=claim, reason=reason)
    measured = store.claim(claim.linked("subject_timing") or claim.id)
    metric = measured.metric if measured.metric in _RANKED_METRICS else "latency"
    found = _timings(table, claim, measured.unit, metric, gpu=claim.gpu, variant=claim.gpu_variant)
    unsure = _timings(table, claim, measured.unit, metric, gpu=None, arch=claim.arch)
    ranked = _best_first(table, found, metric, limit)
    return Ranking(
        claim=claim,
        total=len(found),
        placings=_placings(store, ranked),
        differences=protocol_differences(ranked),
        same_architecture=_best_first(table, unsure, metric, limit) if claim.arch else [],
        reason=None if len(found) else "The index holds no absolute measurement of it.",
    )
