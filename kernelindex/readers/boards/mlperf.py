"""MLPerf Inference's summary of a round. Every figure is for a whole system."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from kernelindex.model.figure import Figure
from kernelindex.model.gpus import parse_gpu
from kernelindex.model.notes import Note
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.units import parse_unit
from kernelindex.readers.base import Reader
from kernelindex.readers.formats.data_files import has_columns, require_columns
from kernelindex.readers.formats.grid import Grid, column_key
from kernelindex.readers.tables.series import SeriesPool, Skipped, without_blanks
from kernelindex.readers.tables.templates import fold

NAME = "mlperf-summary"

_SIGNATURE = ["Submitter", "ID", "Model", "Scenario", "Performance_Result", "Performance_Units"]
_IDENTITY = ("id", "model", "usedmodel", "scenario")
_LATENCY = re.compile(r"latency \((\w+)\)", re.IGNORECASE)
_TIER = re.compile(r"-99(\.9)?$")


class Row(dict[str, str]):
    """Cells by column. Rounds differ in their columns, so an absent one is empty."""

    def __missing__(self, name: str) -> str:
        return self.get(column_key(name), "")


def _recognises(snapshot: Snapshot) -> bool:
    return has_columns(snapshot, _SIGNATURE)


def _read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    grid = require_columns(snapshot, NAME, _SIGNATURE)
    names = [column_key(name) for name in grid.header]
    rows = [
        (number, Row(zip(names, map(str, cells), strict=True))) for number, cells in grid.rows(note)
    ]
    tiers = defaultdict(list)
    for _, row in rows:
        tiers[_across_tiers(row)].append(row["model"])
    pool, skipped = SeriesPool(), Skipped()
    for number, row in rows:
        pointer = grid.pointer(number, names.index(column_key("Performance_Result")))
        result = grid.number(row["performance_result"])
        unit = _LATENCY.sub(r"\1", row["performance_units"])
        parsed = parse_unit(unit)
        if not result or result < 0 or parsed is None or grid.number(row["errors"]):
            skipped.add("rows with errors, no result or no known unit", pointer or f"line {number}")
            continue
        counts = _gpu_counts(row, grid)
        others = [model for model in tiers[_across_tiers(row)] if model != row["model"]]
        series = pool.get(
            metric=parsed.metric,
            unit=unit,
            subject=_subject(row),
            operation="serving",
            workload=_workload(row, unit),
            device=row["accelerator"],
            precision=row["weight_data_types"],
            context={
                **_context(row),
                "gpu_counts_stated": counts if len(counts) > 1 else None,
                "same_figure_as": others[0] if others else None,
            },
        )
        yield Figure(
            replace(series, gpu_count=counts[0] if len(counts) == 1 else None),
            "\t".join(grid.canonical(row[name]) for name in _IDENTITY),
            result,
            line=number if grid.has_lines else None,
            pointer=pointer,
            details=_details(row, snapshot.origin) or None,
        )
    skipped.report(snapshot.name, note)


def _across_tiers(row: Row) -> tuple[str, ...]:
    """Equal for the rows that report one run under two accuracy targets."""
    return row["id"], _TIER.sub("", row["model"]), row["scenario"], row["performance_result"]


def _subject(row: Row) -> str:
    submitter, system = row["submitter"], row["system"] or row["platform"]
    named = system if fold(system).startswith(fold(submitter)) else f"{submitter} {system}"
    return f"{named}, {row['model']} {row['scenario']}"


def _workload(row: Row, unit: str) -> str | None:
    """The workload of a closed-division GPU result. The open division may change the model."""
    if row["category"] != "closed" or not row["accelerator"]:
        return None
    parts = row["version"], row["suite"], row["model"], row["scenario"], unit
    return "/".join(["mlperf", *filter(None, parts)]).lower()


def _gpu_counts(row: Row, grid: Grid) -> list[int]:
    """Each count that the row gives for the system. Its name and its columns can disagree."""
    if not row["accelerator"]:
        return []
    per_node, nodes = grid.number(row["a#"]) or 0, grid.number(row["nodes"]) or 1
    counted = int(grid.number(row["total accelerators"]) or per_node * nodes)
    named = parse_gpu(row["accelerator"])
    return sorted({count for count in (counted, named and named.gpu_count) if count})


def _context(row: Row) -> dict[str, Any]:
    return {
        "per": "system",
        "round": row["version"],
        "division": row["category"],
        "entry_id": row["id"],
        "suite": row["suite"],
        "availability": row["availability"],
        "model": row["model"],
        "used_model": row["usedmodel"] if row["usedmodel"] != row["model"] else None,
        "scenario": row["scenario"],
        "accelerator": row["accelerator"] or "none",
        "processor": None if row["accelerator"] else row["processor"],
        "inferred": row["inferred"].lower() in ("1", "true") or None,
    }


def _details(row: Row, origin: Origin) -> dict[str, Any]:
    # The row's own `Details` link can name a repository that is not public.
    folder = row["location"].removeprefix("./").removesuffix("/performance/run_1")
    is_upstream = (origin.repository or "").startswith("https://github.com/mlcommons/")
    link = f"{origin.repository}/tree/{origin.commit}/{quote(folder)}"
    place = {"results_url": link} if folder and is_upstream else {"location": folder}
    power = row["power_result"] and f"{row['power_result']} {row['power_units']}"
    return without_blanks({**place, "software": row["software"], "power": power})


READER = Reader(NAME, _recognises, _read)
