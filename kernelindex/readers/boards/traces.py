"""Traces of FlashInfer-Bench and of SOL-ExecBench's harness: one evaluation a line.

A trace names its problem. The problem's constant axes and dtype are in a separate definition.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Shape
from kernelindex.model.vocabulary import canonical_axis, operation_of
from kernelindex.readers.base import Reader
from kernelindex.readers.boards.json_values import (
    at,
    changed_format,
    date_at,
    note_unread_dates,
    positive_at,
    sizes_in,
    sizes_key,
    table_at,
    text_at,
)
from kernelindex.readers.formats.json import looks_like_json
from kernelindex.readers.formats.json_tables import json_documents
from kernelindex.readers.tables.series import SeriesPool, Skipped, without_blanks
from kernelindex.readers.text import head

NAME = "flashinfer-trace"

_REFERENCE = "reference code"
_AUTHOR_FOLDER = re.compile(r"(?:^|/)traces/([^/]+)/[^/]+/[^/]+$")
_LIBRARY_SOLUTION = re.compile(r"^[a-z_]+_wrapper_[0-9a-f]+$|_torch$")
_TIMER_FALLBACK = re.compile(r"fall(?:ing|s)? ?back[^\n]{0,40}cuda[ _]events?", re.IGNORECASE)
_PLAIN_GEMM = re.compile(r"gemm_n_?(?P<N>\d{1,9})_k_?(?P<K>\d{1,9})")
_NORM = re.compile(r"\w*rmsnorm_h(?P<hidden_size>\d{1,9})")


@dataclass(frozen=True)
class Definition:
    """A problem's operation, constant axes and dtype."""

    name: str
    operation: str | None
    constants: Shape
    dtype: str | None

    @property
    def is_plain_gemm(self) -> bool:
        return _PLAIN_GEMM.fullmatch(self.name) is not None

    def shape(self, variables: Shape) -> Shape | None:
        sizes = {**self.constants, **variables}
        if self.operation == "rmsnorm" and sizes.keys() == {"batch_size", "hidden_size"}:
            return {"M": sizes["batch_size"], "N": sizes["hidden_size"]}
        named = {canonical_axis(name, self.operation): size for name, size in sizes.items()}
        return (named if len(named) == len(sizes) else sizes) or None


def definition_from(name: str, stated: Any) -> Definition:
    """Reads a definition's JSON. If `stated` is None, constants come from the name alone."""
    in_name = _PLAIN_GEMM.fullmatch(name) or _NORM.fullmatch(name)
    constants = {axis: at(spec, "value") for axis, spec in table_at(stated, "axes").items()}
    dtypes = (text_at(tensor, "dtype") or "" for tensor in table_at(stated, "inputs").values())
    return Definition(
        name,
        operation_of(name),
        sizes_in(constants) or sizes_in(in_name.groupdict() if in_name else {}),
        # Index tensors can come first, and say nothing of the arithmetic.
        next((dtype for dtype in dtypes if "float" in dtype), None),
    )


def _find_definition(snapshot: Snapshot, name: str) -> Definition:
    """Looks for a definition where the dataset, the early repository or a local folder keeps it."""
    folder = ["", *re.split(r"[/\\]", snapshot.name)][-2]
    in_tree = f"definitions/{folder}/{name}.json"
    places = [f"../../../{in_tree}", f"../../{in_tree}"] if re.fullmatch(r"[\w.-]+", name) else []
    for place in [*places, "definition.json"]:
        try:
            stated = json.loads(snapshot.sibling(place) or "null")
        except (ValueError, RecursionError):
            continue
        if text_at(stated, "name") == name:
            return definition_from(name, stated)
    return definition_from(name, None)


def _recognises(snapshot: Snapshot) -> bool:
    start = head(snapshot)
    fields = ("definition", "workload", "solution", "evaluation")
    return looks_like_json(snapshot) and all(re.search(rf'"{name}"\s*:', start) for name in fields)


def _traces(snapshot: Snapshot) -> Iterator[tuple[int | None, str, Any]]:
    """Each trace with its line or its pointer: some people gather them into one list."""
    for line, value in json_documents(snapshot):
        if isinstance(value, list):
            yield from ((None, f"/{index}", trace) for index, trace in enumerate(value))
        else:
            yield line, "", value


def _read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    folder = _AUTHOR_FOLDER.search(snapshot.name.replace("\\", "/"))
    definitions = cache(partial(_find_definition, snapshot))
    pool, skipped = SeriesPool(), Skipped()
    evaluations = []
    for line, pointer, trace in _traces(snapshot):
        name = text_at(trace, "definition")
        if name is None:
            raise changed_format(snapshot, NAME, f"a definition at {pointer or f'line {line}'}")
        status = text_at(trace, "evaluation", "status")
        if status != "PASSED" or not positive_at(trace, "evaluation", "performance", "latency_ms"):
            reason = f"runs that ended in {status}" if status != "PASSED" else "runs with no timing"
            skipped.add(
                reason if status else "traces with no evaluation", pointer or f"line {line}"
            )
            continue
        evaluations.append(trace["evaluation"])
        for field, figure in _figures(trace, definitions(name), folder and folder[1], pool).items():
            figure.line = line
            figure.pointer = f"{pointer}/evaluation/performance/{field}"
            yield figure
    note_unread_dates(snapshot, evaluations, "timestamp", note)
    skipped.report(snapshot.name, note)


def _figures(
    trace: Any, definition: Definition, author: str | None, pool: SeriesPool
) -> dict[str, Figure]:
    """The solution's time, the reference's and their ratio, by field.

    The reference's time varies widely between traces, so it is a claim that the ratio links to.
    """
    evaluation, solution = trace["evaluation"], text_at(trace, "solution")
    environment = table_at(evaluation, "environment")
    device = text_at(environment, "hardware") or text_at(environment, "device")
    variables, uuid = (
        sizes_in(table_at(trace, "workload", "axes")),
        text_at(trace, "workload", "uuid"),
    )
    fell_back = _TIMER_FALLBACK.search(text_at(evaluation, "log") or "")
    context = {
        "definition": definition.name,
        "solution": solution,
        "author": author,
        "timer": "cuda events" if fell_back else None,
        "versions": {name: str(version) for name, version in table_at(environment, "libs").items()},
    }
    identity = [definition.name, solution, uuid, sizes_key(variables), device]

    def figure(field: str, **described: Any) -> Figure | None:
        number = positive_at(evaluation, "performance", field)
        if number is None:
            return None
        series = pool.get(
            operation=definition.operation,
            workload=_workload(trace, definition),
            device=device,
            precision=definition.dtype,
            measured_on=date_at(evaluation, "timestamp"),
            context=context,
            **described,
        )
        key = "\t".join([*(part or "" for part in identity), field])
        details = {"workload_uuid": uuid} if uuid else None
        return Figure(series, key, number, definition.shape(variables), details=details)

    is_library = author == "baseline" or bool(_LIBRARY_SOLUTION.search(solution or ""))
    timed = partial(figure, metric="latency", unit="ms")
    ours = timed("latency_ms", subject=solution, is_baseline=is_library)
    theirs = timed("reference_latency_ms", subject=_REFERENCE, is_baseline=True)
    ratio = figure(
        "speedup_factor", metric="speedup", unit="x", subject=solution, baseline=_REFERENCE
    )
    if ours:
        ours.details = {**(ours.details or {}), **_errors(evaluation)} or None
    if ours and theirs and ratio:
        ratio.links = (("subject_timing", ours), ("baseline_timing", theirs))
    found = {"latency_ms": ours, "reference_latency_ms": theirs, "speedup_factor": ratio}
    return {field: figure for field, figure in found.items() if figure}


def _workload(trace: Any, definition: Definition) -> str:
    if definition.is_plain_gemm and definition.dtype:
        return "gemm"
    is_sol = at(trace, "workload", "tolerance") is not None
    return f"{'sol-execbench' if is_sol else 'flashinfer'}/{definition.name}"


def _errors(evaluation: Any) -> dict[str, Any]:
    """The error bounds as text, since one can be "NaN" or "Infinity"."""
    names = ("max_absolute_error", "max_relative_error")
    return without_blanks({name: text_at(evaluation, "correctness", name) for name in names})


READER = Reader(NAME, _recognises, _read)
