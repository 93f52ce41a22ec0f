"""rocblas-bench and hipblaslt-bench, which print a header and a row for each measurement."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kernelindex.model.figure import Figure
from kernelindex.model.gpus import Hardware
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Metric
from kernelindex.model.vocabulary import operation_of, parse_dtype
from kernelindex.readers.formats.data_files import open_grid, peek_header
from kernelindex.readers.text import head
from kernelindex.readers.tools.collector import Collector, hardware_of
from kernelindex.readers.tools.rows import Lines, ResultRow, comma_rows, grid_rows

_LIBRARIES = {"rocblas": "rocBLAS", "hipblaslt": "hipBLASLt", "hipblas": "hipBLAS"}
_RATE_COLUMN = re.compile(r"(rocblas|hipblaslt|hipblas)-(?:gflops|gb/s)")
_AXES = {"M": "m", "N": "n", "K": "k"}
_SETTINGS = (
    *("compute_type", "d_type", "alpha", "beta", "side", "uplo", "diag", "incx", "incy"),
    *("activation_type", "bias_vector", "grouped_gemm", "rotating_buffer"),
)
_IDENTITY = ("function", "a_type", "b_type", "transa", "transb", "batch_count", "lda", "ldb", "ldc")
_COMPLEX = {"f32_c": "complex64", "f64_c": "complex128"}

ROCBLAS_MARKER = re.compile(r",\s*(?:roc|hip)blas-(?:Gflops|GB/s)")
HIPBLASLT_MARKER = re.compile(r",\s*hipblaslt-Gflops")
_DEVICE_LINE = re.compile(r"Device ID (\d+) : (.*)")
_TARGET_DEVICE = re.compile(r"Target device ID is (\d+)")
_VERSION_LINE = re.compile(r"\b(rocBLAS|hipBLASLt) version: (\S+)")
_COMMIT_LINE = re.compile(r"(?:hipBLASLt git version|rocBLAS-commit-hash): ([0-9a-f]{7,40})\s*$")
_SOLUTION_LINE = re.compile(r"--(Solution index|kernel name): *(\S+)", re.IGNORECASE)
_OPTION = re.compile(r"(?<!\S)(-f|--function|-r|--precision|--a_type)[ =](\w+)")


class _Run(NamedTuple):
    """What the lines above a measurement say."""

    hardware: Hardware | None = None
    versions: dict[str, str] | None = None
    commit: str | None = None


def is_table(snapshot: Snapshot, library: str) -> bool:
    """Rows that someone has gathered under one header, with no console output around them."""
    names = [name.lower() for name in peek_header(snapshot) or ()]
    if f"{library}-gflops" not in names or re.search(r"[\s:\]]", names[0]):
        return False
    headers = head(snapshot).lower().count(f"{library}-gflops")
    return headers <= 1 and "Device ID" not in open_grid(snapshot).title


def read(collector: Collector) -> Iterator[Figure]:
    for row in grid_rows(open_grid(collector.snapshot), collector.note):
        yield from _figures(row, _Run(), {}, collector)


def _figures(
    row: ResultRow, run: _Run, details: dict[str, Any], collector: Collector
) -> Iterator[Figure]:
    prefix = next((found[1] for name in row.values if (found := _RATE_COLUMN.fullmatch(name))), "")
    if not prefix:
        collector.leave_out("rows under a garbled header")
        return
    if "failed" in (row.text("atol"), row.text("rtol")):
        collector.leave_out("runs that failed verification")
        return
    shape = row.shape(_AXES)
    if (batch := row.number("batch_count") or 1) > 1:
        shape["batch"] = batch
    is_product = shape.keys() >= _AXES.keys() and bool(row.text("transb"))
    function = row.text("function").removeprefix("rocblas_") or ("gemm" if is_product else "")
    has_extras = row.text("activation_type") not in ("", "none") or any(
        row.number(name) for name in ("bias_vector", "grouped_gemm")
    )
    operation = operation_of(function) if function else None
    element = row.text("a_type") or row.text("d_type")
    if "xf32" in row.text("compute_type"):
        element = "tf32"  # stored as f32, but multiplied with fewer bits
    context = {
        "tool": f"{prefix}-bench",
        "layout": (row.text("transa") + row.text("transb")).upper() or None,
        "order": "column-major",
        "versions": run.versions,
        **row.settings(*_SETTINGS),
    }
    measures: dict[str, tuple[Metric, str]] = {
        "us": ("latency", "us"),
        f"{prefix}-gflops": ("flops", "GFLOP/s"),
        f"{prefix}-gb/s": ("bandwidth", "GB/s"),
    }
    key = row.key(*_IDENTITY, *_AXES.values(), *_SETTINGS)
    for field, (metric, unit) in measures.items():
        series = collector.series(
            metric,
            unit,
            run.hardware or hardware_of([row.text("gcnarchname")]),
            context,
            subject=f"{_LIBRARIES[prefix]} {function}".strip(),
            operation=operation,
            workload="gemm" if operation == "gemm" and batch == 1 and not has_extras else None,
            is_baseline=True,
            statistic="mean",
            dtype=_COMPLEX.get(element) or parse_dtype(element) or element or None,
            measured_commit=run.commit,
        )
        yield from row.figure(field, series, key, shape, details)


def read_console(lines: Lines, collector: Collector) -> Iterator[Figure]:
    run, target = _Run(), None
    devices: dict[str, str] = {}
    command: dict[str, str] = {}
    for at, (_, text) in enumerate(lines):
        if ROCBLAS_MARKER.search(text) or HIPBLASLT_MARKER.search(text):
            # hipBLASLt prints its fastest candidate a second time.
            if at and "Winner:" in lines[at - 1][1]:
                continue
            for row in comma_rows(lines, at):
                row.values = command | row.values
                yield from _figures(row, run, _solution(lines, at + 2), collector)
        elif found := _TARGET_DEVICE.search(text):
            target = found[1]
        elif found := _DEVICE_LINE.search(text):
            devices[found[1]] = found[2]
            used = [devices[target]] if target in devices else devices.values()
            run = run._replace(hardware=hardware_of(used))
        elif found := _VERSION_LINE.search(text):
            run = run._replace(versions={found[1].lower(): found[2]})
        elif found := _COMMIT_LINE.search(text):
            run = run._replace(commit=found[1])
        elif "blas-bench" in text:
            command = _command_fields(text)


def _command_fields(text: str) -> dict[str, str]:
    """The function and type in a logged command, for older output without those columns."""
    return {
        "function" if option in ("-f", "--function") else "a_type": value
        for option, value in _OPTION.findall(text)
    }


def _solution(lines: Lines, start: int) -> dict[str, Any]:
    details = {}
    for _, text in lines[start : start + 3]:
        if "--" not in text:
            break
        if found := _SOLUTION_LINE.search(text):
            details["solution" if "index" in found[1] else "kernel"] = found[2]
    return details
