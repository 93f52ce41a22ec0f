"""The CUTLASS profiler: its CSV report, and the blocks and table that it prints."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kernelindex.model.figure import Figure
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Metric
from kernelindex.model.vocabulary import operation_of, parse_dtype
from kernelindex.readers.formats.data_files import open_grid
from kernelindex.readers.tools.collector import Collector
from kernelindex.readers.tools.rows import Lines, ResultRow, comma_rows, grid_rows, has_columns

# The column headed GB/s is computed with 2^30.
_MEASURES: dict[str, tuple[Metric, str]] = {
    "runtime": ("latency", "ms"),
    "gflops": ("flops", "GFLOP/s"),
    "gb/s": ("bandwidth", "GiB/s"),
}
_GEMM_AXES = {"M": "m", "N": "n", "K": "k"}
_CONVOLUTION_AXES = {"batch": "n", "channels": "c", "filters": "k"} | {
    name.upper(): name for name in ("d", "h", "w", "t", "r", "s")
}
_SETTINGS = ("conv_kind", "op_class", "accum", "alpha", "beta")
_VARIANTS = ("split_k_slices", "split_k_mode", "raster_order", "swizzle_size", "stride_h", "pad_h")
_OPERANDS = ("a", "b", "c", "d", "activation", "filter", "output")
_TRANSPOSES = {"row": "T", "column": "N"}  # as BLAS, which is column-major, names them

CONSOLE_MARKER = re.compile(r"Problem,Provider,OperationKind,|OperationKind: ")
_BLOCK_FIELD = re.compile(
    r"\b(Provider|OperationKind|Operation|Status|Disposition|Runtime|Memory|Math): +(\S.*)"
)
_BLOCK_MEASURES = {"Runtime": "runtime", "Memory": "gb/s", "Math": "gflops"}
_ARGUMENT = re.compile(r"--(\w+)=(\S+)")


def recognises(snapshot: Snapshot) -> bool:
    """A report file; after other output, the same table is read as part of a log."""
    if not has_columns(snapshot, "provider", "operation", "disposition", "runtime"):
        return False
    return "CSV Results" not in open_grid(snapshot).title


def read(collector: Collector) -> Iterator[Figure]:
    for row in grid_rows(open_grid(collector.snapshot), collector.note):
        yield from _figures(row, collector)


def _figures(row: ResultRow, collector: Collector) -> Iterator[Figure]:
    disposition = row.keyword("disposition")
    succeeded = row.keyword("status") in ("success", "")
    if (
        disposition not in ("passed", "not_verified")
        or not succeeded
        or not row.measurement("runtime")
    ):
        collector.leave_out("kernels that failed or did not run")
        return
    kind = row.keyword("operationkind") or row.keyword("operation_kind")
    provider = row.text("provider")
    is_convolution = kind.startswith("conv")
    shape = row.shape(_CONVOLUTION_AXES if is_convolution else _GEMM_AXES)
    if (batch := row.number("batch_count") or 1) > 1:
        shape["batch"] = batch
    element, _, a_layout = (row.text("a") or row.text("activation")).partition(":")
    layouts = (a_layout, row.text("b").partition(":")[2])
    layout = "".join(_TRANSPOSES.get(name.lower(), "") for name in layouts)
    if element.lower() == "f32" and "tf32" in row.text("operation"):
        element = "tf32"  # stored as f32, but multiplied with fewer bits
    is_sparse = kind in ("spgemm", "sparse_gemm") or "spgemm" in row.text("operation")
    context = {
        "tool": "CUTLASS profiler",
        "layout": layout or None,
        "sparse": is_sparse or None,
        "verified": disposition == "passed",
        **row.settings(*_SETTINGS),
    }
    details = {"kernel": row.text("operation"), **row.settings(*_VARIANTS)}
    problem = (*_GEMM_AXES.values(), *_CONVOLUTION_AXES.values(), "batch_count")
    key = row.key("provider", "operation", *problem, *_OPERANDS, *_SETTINGS, *_VARIANTS)
    for field, (metric, unit) in _MEASURES.items():
        series = collector.series(
            metric,
            unit,
            None,
            context,
            subject=f"{provider} {kind}",
            operation="conv" if is_convolution else operation_of(kind),
            workload="gemm" if kind == "gemm" and batch == 1 and not is_sparse else None,
            is_baseline=provider.lower() != "cutlass",
            statistic="mean",
            dtype=parse_dtype(element) or element.lower() or None,
        )
        yield from row.figure(field, series, key, shape, details)


def read_console(lines: Lines, collector: Collector) -> Iterator[Figure]:
    """Reads the table that ends a run or, if there is none, the block printed for each kernel."""
    blocks: list[tuple[dict[str, str], dict[str, int]]] = []
    for at, (line, text) in enumerate(lines):
        if "Problem,Provider,OperationKind," in text:
            blocks = []
            for row in comma_rows(lines, at):
                yield from _figures(row, collector)
        elif found := _BLOCK_FIELD.search(text):
            if found[1] == "Provider":
                blocks.append(({}, {}))
            if blocks:
                field = _BLOCK_MEASURES.get(found[1], found[1])
                value = found[2].split()[0] if found[1] in _BLOCK_MEASURES else found[2]
                blocks[-1][0][field], blocks[-1][1][field] = value, line
        elif blocks and "runtime" not in blocks[-1][0]:
            blocks[-1][0].update(_ARGUMENT.findall(text))
    for values, places in blocks:
        yield from _figures(replace(ResultRow.of(values), lines=places), collector)
