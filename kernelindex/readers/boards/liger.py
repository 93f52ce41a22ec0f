"""Liger-Kernel's benchmark CSV: a row for each provider, so baselines are found by pairing."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from kernelindex.model.assemble import as_written
from kernelindex.model.figure import Figure, Series
from kernelindex.model.limits import MIB
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Metric, Shape
from kernelindex.model.units import parse_unit
from kernelindex.model.vocabulary import canonical_axis, operation_of
from kernelindex.readers.base import Reader
from kernelindex.readers.derive import SpeedupDeriver
from kernelindex.readers.formats.data_files import has_columns, require_columns
from kernelindex.readers.formats.grid import Grid, column_key
from kernelindex.readers.lexicon.numbers import Cell
from kernelindex.readers.memo import picker
from kernelindex.readers.tables.series import SeriesPool, Skipped, spread_of, workload_name
from kernelindex.readers.tables.templates import fold

NAME = "liger-csv"


class _Run(NamedTuple):
    """The cells that the rows of one sweep share."""

    kernel_name: str
    kernel_provider: str
    kernel_operation_mode: str
    metric_name: str
    metric_unit: str
    x_name: str
    extra_benchmark_config_str: str
    gpu_name: str
    liger_version: str = ""


_SIGNATURE = [*_Run._fields[:-1], "x_value", "y_value_50"]
_OPTIONAL = ["liger_version", "timestamp", "y_value_20", "y_value_80"]
_RUN_FOLDER = re.compile(r"benchmarks[/\\]([0-9a-f]{7,40})(?:-[^/\\]+)?[/\\][^/\\]+$")
_AXES = {"B": "batch", "T": "seq_len"}
_ROW_WISE = ("rmsnorm", "layernorm", "softmax")
# Whole numbers in a config that are not sizes.
_OPTIONS = {"ignore_index", "dim", "tmax", "dilation", "num_shards", "TP"}
_NOT_WORK = {"dtype", "mode", "sweep_dim"}


@dataclass(frozen=True)
class _Sweep:
    series: Series
    provider: str
    key: str
    group: str  # what a baseline must share with it
    axis: str
    sizes: Shape


def _recognises(snapshot: Snapshot) -> bool:
    return has_columns(snapshot, _SIGNATURE)


def _read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    grid = require_columns(snapshot, NAME, _SIGNATURE)
    table = _Table(grid, note)
    commit = _measured_commit(snapshot.name, {run for _, run, _ in table.rows})
    pool, skipped = SeriesPool(), Skipped()
    sweeps: dict[tuple[_Run, str | None, str | None], _Sweep | None] = {}
    groups: dict[str, list[tuple[str, Figure]]] = defaultdict(list)
    for row, run, cells in table.rows:
        x_value = table.cell(cells, "x_value")
        model = str(x_value) if grid.number(x_value) is None else None
        kind = run, model, grid.date(table.cell(cells, "timestamp"))
        if kind not in sweeps:
            sweeps[kind] = _sweep(*kind, commit, pool)
        sweep, median = sweeps[kind], table.number(cells, "y_value_50")
        if sweep is None or median is None or median <= 0:
            reason = "rows with no result" if sweep else "rows with an unknown unit or config"
            skipped.add(reason, f"line {row}")
            continue
        size = grid.canonical(x_value)
        key = f"{sweep.key}\t{size}\t{fold(sweep.provider)}"
        figure = table.figure(sweep, key, median, row, cells)
        groups[f"{sweep.group}\t{size}"].append((sweep.provider, figure))
        yield figure
    yield from _speedups(groups)
    skipped.report(snapshot.name, note)


class _Table:
    def __init__(self, grid: Grid, note: Note) -> None:
        self._grid = grid
        found = {column_key(name): position for position, name in enumerate(grid.header)}
        wanted = (*_SIGNATURE, *_OPTIONAL)
        self._positions = {
            name: found[key] for name in wanted if (key := column_key(name)) in found
        }
        pick = picker([self._positions[name] for name in _Run._fields if name in self._positions])
        run_of = cache(lambda picked: _Run(*map(str, picked)))
        self.rows = [(row, run_of(pick(cells)), cells) for row, cells in grid.rows(note)]

    def cell(self, cells: list[Cell], name: str) -> Cell:
        position = self._positions.get(name)
        return "" if position is None else cells[position]

    def number(self, cells: list[Cell], name: str) -> float | None:
        return self._grid.number(self.cell(cells, name))

    def figure(self, sweep: _Sweep, key: str, median: float, row: int, cells: list[Cell]) -> Figure:
        shape, details = sweep.sizes, {}
        if (size := self.number(cells, "x_value")) is not None:
            shape = {**shape, sweep.axis: as_written(size)}
            details["x_value"] = as_written(size)
        low, high = self.number(cells, "y_value_20"), self.number(cells, "y_value_80")
        if low and high and high > low:
            details |= spread_of((high - low) / 2, median)
        return Figure(
            sweep.series,
            key,
            median,
            shape,
            line=row if self._grid.has_lines else None,
            pointer=self._grid.pointer(row, self._positions["y_value_50"]),
            details=details or None,
            # The script divides bytes by 2**20 and calls the result MB.
            value=median * MIB if sweep.series.unit == "MB" else None,
        )


def _measured_commit(path: str, runs: set[_Run]) -> str | None:
    """The commit that a run's folder is named after, unless the file mixes several runs."""
    folder = _RUN_FOLDER.search(path)
    is_one_run = len({(run.gpu_name, run.liger_version) for run in runs}) == 1
    return folder[1] if folder and is_one_run else None


def _sweep(
    run: _Run, model: str | None, date: str | None, commit: str | None, pool: SeriesPool
) -> _Sweep | None:
    config, unit = _config(run.extra_benchmark_config_str), parse_unit(run.metric_unit)
    if config is None or unit is None:
        return None
    metric: Metric = unit.metric
    operation = operation_of(run.kernel_name)
    axis, sizes = _axes(run.x_name, config, operation)
    settings = {
        name: value
        for name, value in config.items()
        if name not in _NOT_WORK and not _is_size(name, value)
    }
    mode = _word(run.kernel_operation_mode)
    series = pool.get(
        metric=metric,
        unit=run.metric_unit,
        subject=f"{run.kernel_provider} {run.kernel_name}",
        operation=operation,
        workload=workload_name(f"liger/{run.kernel_name}/{mode}", {**settings, "model": model}),
        is_baseline=not fold(run.kernel_provider).startswith("liger"),
        statistic="median",
        device=run.gpu_name,
        precision=str(config.get("dtype") or ""),
        measured_commit=commit,
        measured_on=date,
        context={
            "kernel": run.kernel_name,
            "provider": run.kernel_provider,
            "mode": mode,
            "pass": mode.removeprefix("no-grad-"),
            "x_name": run.x_name,
            "config": config,
            "model": model,
            "timer": "do_bench" if metric == "latency" else None,
            "versions": {"liger": run.liger_version} if run.liger_version else None,
        },
    )
    # Without version and time: a rerun overwrites its row, and should supersede the claim.
    shared = [run.kernel_name, run.kernel_operation_mode, run.metric_name, run.x_name, run.gpu_name]
    settled = json.dumps(config, sort_keys=True)
    key, group = ("\t".join([*map(spelling, shared), settled]) for spelling in (fold, _word))
    return _Sweep(series, run.kernel_provider, key, group, axis, sizes)


def _word(cell: str) -> str:
    """Without the case or closing punctuation that an editor may have added."""
    return fold(cell).rstrip(" .,;")


def _config(text: str) -> dict[str, Any] | None:
    try:
        config = json.loads(text or "{}", parse_constant=str)
    except (ValueError, RecursionError):
        return None
    return config if isinstance(config, dict) else None


def _is_size(name: str, value: object) -> bool:
    return type(value) is int and 0 < value < 2**63 and name not in _OPTIONS


def _axes(x_name: str, config: dict[str, Any], operation: str | None) -> tuple[str, Shape]:
    """The swept axis and the fixed sizes.

    Newer configs carry a default `bsz` and `seq_len` that the benchmark overrides, so the sweep
    wins over the config, and the config's `B` and `T` over those defaults.
    """

    def axis_of(name: str) -> str:
        return _AXES.get(name) or canonical_axis(name, operation)

    stated = sorted(config.items(), key=lambda item: item[0] in _AXES)
    sizes: Shape = {axis_of(name): size for name, size in stated if _is_size(name, size)}
    axis = axis_of(x_name)
    if axis == "BT":
        sizes = {name: size for name, size in sizes.items() if name not in _AXES.values()}
    if operation in _ROW_WISE and axis in ("BT", "seq_len") and sizes.get("batch", 1) == 1:
        return "M", {name: size for name, size in sizes.items() if name not in _AXES.values()}
    return axis, sizes


def _speedups(groups: dict[str, list[tuple[str, Figure]]]) -> Iterator[Figure]:
    """Each Liger provider over each other provider of its group."""
    deriver = SpeedupDeriver()
    for figures in groups.values():
        ours = [figure for _, figure in figures if not figure.series.is_baseline]
        baselines = {name: figure for name, figure in figures if figure.series.is_baseline}
        for subject in ours:
            for name, baseline in baselines.items():
                if speedup := deriver.derive(subject, baseline, name):
                    speedup.details = _pair_details(subject, baseline)
                    yield speedup


def _pair_details(subject: Figure, baseline: Figure) -> dict[str, Any] | None:
    details = {}
    if subject.details and "x_value" in subject.details:
        details["x_value"] = subject.details["x_value"]
    if baseline.series.measured_on != subject.series.measured_on:
        details["baseline_measured_on"] = baseline.series.measured_on
    return details or None


READER = Reader(NAME, _recognises, _read)
