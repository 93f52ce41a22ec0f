"""NVBench: JSON in its 2021 and 1.0 layouts, CSV, and the tables that it prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure, Series
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Metric, Shape
from kernelindex.model.vocabulary import canonical_axis, operation_of, parse_dtype
from kernelindex.readers.formats.data_files import open_grid
from kernelindex.readers.formats.json import json_pointer, load_json, looks_like_json
from kernelindex.readers.lexicon.names import only_one
from kernelindex.readers.lexicon.numbers import number_text, plain_number
from kernelindex.readers.tools.collector import CPU_ONLY, Collector, hardware_of
from kernelindex.readers.tools.rows import (
    Lines,
    field_name,
    grid_rows,
    has_columns,
    has_keys,
    pipe_cells,
    pipe_rows,
)


class Measure(NamedTuple):
    metric: Metric
    unit: str
    context: dict[str, str]
    statistic: str = "mean"


_COLD_GPU = {"timer": "CUDA events", "cache": "cold"}
_COLD_HOST = {"timer": "host clock", "cache": "cold"}
_MEASURES = {
    **{
        f"nv/{run}/{statistic}": Measure("latency", "s", context, statistic)
        for run, context in {
            "cold/time/gpu": _COLD_GPU,
            "cold/time/cpu": _COLD_HOST,
            "batch/time/gpu": {"timer": "CUDA events", "cache": "warm"},
            "cpu_only/time/cpu": {"timer": "host clock", **CPU_ONLY},
        }.items()
        for statistic in ("mean", "median", "min", "max")
    },
    "nv/cold/bw/item_rate": Measure("throughput", "elem/s", _COLD_GPU),
    "nv/cold/bw/global/bytes_per_second": Measure("bandwidth", "B/s", _COLD_GPU),
    "nv/cold/bw/global/utilization": Measure("utilization", "fraction", _COLD_GPU),
    "nv/cpu_only/bw/item_rate": Measure("throughput", "elem/s", CPU_ONLY),
    "nv/cpu_only/bw/global/bytes_per_second": Measure("bandwidth", "B/s", CPU_ONLY),
}
# The 2021 layout's display names, and the short names that head columns.
_TAGS = {
    field_name(name): tag
    for tag, names in {
        "nv/cold/time/gpu/mean": ("Average GPU Time (Cold)", "GPU Time"),
        "nv/cold/time/cpu/mean": ("Average CPU Time (Cold)", "CPU Time"),
        "nv/batch/time/gpu/mean": ("Average GPU Time (Batch)", "Batch GPU"),
        "nv/cold/time/gpu/stdev/relative": ("GPU Relative Standard Deviation (Cold)",),
        "nv/cold/time/cpu/stdev/relative": ("CPU Relative Standard Deviation (Cold)",),
        "nv/cold/bw/item_rate": ("Element Throughput", "Elem/s"),
        "nv/cold/bw/global/bytes_per_second": ("Average Global Memory Throughput", "GlobalMem BW"),
        "nv/cold/bw/global/utilization": (
            "Percent Peak Global Memory Throughput",
            "BWPeak",
            "BWUtil",
        ),
    }.items()
    for name in names
}
_NOT_AXES = re.compile(
    r"benchmark|device(_name)?|skipped|samples(_\d)?|(\w+_)?noise(_\d)?|batch|column_\d+|.*\)"
)
_SKIPPED = "skipped states"

CONSOLE_MARKER = re.compile(r"\| +Samples +\| +CPU Time +\|")
_BENCHMARK_HEADING = re.compile(r"(?<!#)## (?!\[)(.+)")
_DEVICE_HEADING = re.compile(r"### \[(\d+)\] (.+)")
_PRINTED = re.compile(r"(\d+(?:\.\d+)?) ?(\S*)")


@dataclass
class _State:
    """One combination of axis values on one device."""

    collector: Collector
    benchmark: str
    device: str
    axes: dict[str, str]

    def figure(
        self, tag: str, number: float, unit: str | None = None, noise: float | None = None
    ) -> Figure:
        operation = operation_of(self.benchmark)
        shape: Shape = {}
        labels = {}
        for axis, value in self.axes.items():
            if (size := plain_number(value)) is None:
                labels[axis] = value
            else:
                shape[canonical_axis(axis, operation)] = size
        named = sorted(f"{axis}={value}".lower() for axis, value in self.axes.items())
        return Figure(
            self._series(_MEASURES[tag], unit, labels),
            "|".join((self.benchmark, self.device, *named, tag)),
            number,
            shape or None,
            details={"spread": float(f"{noise:.3g}")} if noise else None,
        )

    def _series(self, measure: Measure, unit: str | None, labels: dict[str, str]) -> Series:
        return self.collector.series(
            measure.metric,
            unit or measure.unit,
            None if "device" in measure.context else hardware_of([self.device]),
            {**labels, **measure.context, "tool": "NVBench"},
            subject=self.benchmark,
            operation=operation_of(self.benchmark),
            statistic=measure.statistic,
            dtype=only_one(map(parse_dtype, labels.values())),
        )


def recognises(snapshot: Snapshot) -> bool:
    return has_keys(snapshot, "devices", "benchmarks", "(?:states|sm_version)") or has_columns(
        snapshot, "benchmark", "device", "device_name", "skipped"
    )


def read(collector: Collector) -> Iterator[Figure]:
    if not looks_like_json(collector.snapshot):
        yield from _read_table(collector)
        return
    with collector.checking_json("NVBench"):
        yield from _read_json(collector)


def _entries(items: Any) -> Iterator[tuple[str | int, str, Any]]:
    """Pointer step, name and value: the 2021 layout keys objects by name where 1.0 has lists."""
    if isinstance(items, dict):
        yield from ((name, name, item) for name, item in items.items())
    elif isinstance(items, list):
        for index, item in enumerate(items):
            yield index, str(item.get("tag") or item["name"]), item


def _read_json(collector: Collector) -> Iterator[Figure]:
    document = load_json(collector.snapshot)
    version = document.get("meta", {}).get("version", {}).get("json", {})
    if (plain_number(version.get("major")) or 1) > 1:
        raise InputError(
            f"{collector.snapshot.name}: NVBench's JSON version {version.get('string')} is "
            "newer than this reader. Upgrade KernelIndex, or save the results with --csv."
        )
    devices = {str(device["id"]): device["name"] for device in document["devices"] or ()}
    for index, benchmark in enumerate(document["benchmarks"]):
        for step, _, written in _entries(benchmark.get("states")):
            if written.get("is_skipped"):
                collector.leave_out(_SKIPPED)
                continue
            axes = {
                name: _axis_text(axis["value"])
                for _, name, axis in _entries(written.get("axis_values"))
            }
            state = _State(
                collector, str(benchmark["name"]), devices.get(str(written.get("device")), ""), axes
            )
            pointer = json_pointer("benchmarks", index, "states", step, "summaries")
            yield from _summary_figures(state, written.get("summaries"), pointer)


def _axis_text(value: Any) -> str:
    number = plain_number(value)
    return str(value) if number is None else number_text(number)


def _summary_figures(state: _State, summaries: Any, pointer: str) -> Iterator[Figure]:
    values = {}
    for step, name, summary in _entries(summaries):
        inside = ("data",) if "data" in summary else ()
        for item_step, item_name, item in _entries(summary.get("data", summary)):
            if field_name(item_name) == "value" and (number := plain_number(item.get("value"))):
                place = pointer + json_pointer(step, *inside, item_step, "value")
                values[_TAGS.get(field_name(name), field_name(name))] = number, place
    for tag, (number, place) in values.items():
        if tag in _MEASURES:
            noise, _ = values.get(tag.replace("/mean", "/stdev/relative"), (None, ""))
            figure = state.figure(tag, number, noise=noise if tag.endswith("/mean") else None)
            figure.pointer = place
            yield figure


def _tag_of(column: str) -> str | None:
    """CSV appends the unit to a column's name."""
    return _TAGS.get(re.sub(r"_?\(.*\)$", "", column))


def _read_table(collector: Collector) -> Iterator[Figure]:
    grid = open_grid(collector.snapshot)
    columns = [field_name(name) for name in grid.header]
    tags = {column: tag for column in columns if (tag := _tag_of(column))}
    # A noise column belongs to the time before it, unless someone has reordered the columns.
    noises = {a: b for a, b in pairwise(columns) if "noise" in b and columns[0] == "benchmark"}
    axes = {
        name: column
        for name, column in zip(grid.header, columns, strict=True)
        if column not in tags and not _NOT_AXES.fullmatch(column)
    }
    for row in grid_rows(grid, collector.note):
        if row.keyword("skipped") not in ("no", "false", "0"):
            collector.leave_out(_SKIPPED)
            continue
        values = {name: value for name, column in axes.items() if (value := row.text(column))}
        state = _State(collector, row.text("benchmark"), row.text("device_name"), values)
        for column, tag in tags.items():
            if number := row.measurement(column):
                figure = state.figure(tag, number, noise=row.number(noises.get(column, "")))
                figure.line, figure.pointer = row.place(column)
                yield figure


def read_console(lines: Lines, collector: Collector) -> Iterator[Figure]:
    benchmark = device = ""
    for at, (_, text) in enumerate(lines):
        if found := _DEVICE_HEADING.search(text):
            device = found[2].strip()
        elif found := _BENCHMARK_HEADING.search(text):
            benchmark, device = found[1].strip(), ""
        elif CONSOLE_MARKER.search(text):
            names = pipe_cells(text)
            for line, cells in pipe_rows(lines, at, len(names)):
                # "2^6 = 64" is a power-of-two axis.
                values = [cell.rpartition(" = ")[2] for cell in cells[: names.index("Samples")]]
                state = _State(collector, benchmark, device, dict(zip(names, values, strict=False)))
                yield from _printed_figures(state, names, cells, line)


def _printed_figures(
    state: _State, names: list[str], cells: list[str], line: int
) -> Iterator[Figure]:
    for name, cell in zip(names, cells, strict=True):
        tag, printed = _TAGS.get(field_name(name)), _PRINTED.fullmatch(cell)
        if tag and printed and float(printed[1]):
            if "GPU Time" not in names:
                tag = tag.replace("/cold/", "/cpu_only/")
            unit = f"{printed[2]} elem/s".strip() if tag.endswith("item_rate") else printed[2]
            if tag in _MEASURES:
                figure = state.figure(tag, float(printed[1]), unit)
                figure.line = line
                yield figure
