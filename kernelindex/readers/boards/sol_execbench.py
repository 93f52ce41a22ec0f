"""A problem as SOL-ExecBench's service describes it. Submissions are mapped in `ingest/`."""

from collections.abc import Iterator

from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.units import parse_unit
from kernelindex.readers.base import Reader
from kernelindex.readers.boards.json_values import (
    at,
    changed_format,
    first_value,
    list_at,
    positive_at,
    sizes_in,
    sizes_key,
    table_at,
    text_at,
)
from kernelindex.readers.boards.traces import definition_from
from kernelindex.readers.formats.json import load_json
from kernelindex.readers.tables.series import SeriesPool, Skipped

NAME = "sol-api-kernels"


def _recognises(snapshot: Snapshot) -> bool:
    problem = table_at(first_value(snapshot, '"data"'), "data")
    return "workloads" in problem and "sol_is_dummy" in problem


def _read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    """The baseline's time for each shape.

    The problem's own `baseline_latency_ms` is left out: it is the mean of the analytic bounds.
    """
    problem = at(load_json(snapshot), "data")
    name, unit = text_at(problem, "name"), text_at(problem, "latency_unit") or "ms"
    if name is None or not list_at(problem, "workloads") or parse_unit(unit) != parse_unit("ms"):
        raise changed_format(snapshot, NAME, "a name, or workloads timed in ms")
    definition, gpus = definition_from(name, problem), list_at(problem, "gpu_types")
    series = SeriesPool().get(
        metric="latency",
        unit=unit,
        subject=f"scoring baseline on {name}",
        operation=definition.operation,
        workload=f"sol-execbench/{name}",
        is_baseline=True,
        device=str(gpus[0]) if len(gpus) == 1 else None,
        precision=definition.dtype,
        context={"definition": name},
    )
    skipped = Skipped()
    for index, workload in enumerate(problem["workloads"]):
        pointer = f"/data/workloads/{index}/baseline_latency_ms"
        latency = positive_at(workload, "baseline_latency_ms")
        if latency is None:
            skipped.add("shapes with no timing", pointer)
            continue
        sizes = sizes_in(table_at(workload, "axes"))
        bound = None if at(problem, "sol_is_dummy") else positive_at(workload, "sol_ms")
        yield Figure(
            series,
            f"{name}\t{sizes_key(sizes)}\tbaseline_latency_ms",
            latency,
            definition.shape(sizes),
            pointer=pointer,
            details={"analytic_bound_ms": bound} if bound else None,
        )
    skipped.report(snapshot.name, note)


READER = Reader(NAME, _recognises, _read)
