"""nccl-tests, and its port rccl-tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from kernelindex.model.figure import Figure, Series
from kernelindex.model.terms import Metric
from kernelindex.model.vocabulary import operation_of, parse_dtype
from kernelindex.readers.lexicon.numbers import plain_number
from kernelindex.readers.paths import path_parts
from kernelindex.readers.tools.collector import Collector, hardware_of
from kernelindex.readers.tools.rows import Lines

CONSOLE_MARKER = re.compile(r"time +algbw +busbw")

_COLLECTIVES = (
    *("all_reduce", "all_gather", "reduce_scatter", "alltoallv", "alltoall", "broadcast"),
    *("sendrecv", "hypercube", "scatter", "gather", "reduce"),
)
_COLLECTIVE = "|".join(name.replace("_", "[_-]?") for name in _COLLECTIVES)
_PROGRAM = re.compile(rf"\b({_COLLECTIVE})_perf")
_IN_FILE_NAME = re.compile(rf"(?<![a-z])({_COLLECTIVE})(?![a-z])", re.IGNORECASE)
_RANK = re.compile(r"Rank +(\d+) (?:Group +\d+ )?Pid +\d+ on +(\S+) device +\d+ \[[^\]]*\] *(.*)")
_VERSION = re.compile(r"(?:nccl-library=|[NR]CCL version:? )(\d[\w.+-]*)")
_ROW = re.compile(
    r"(?<!\S)(\d{1,19}) +\d+ +(u?int\d*|half|float|double|bfloat16|fp?8\w*|char)"
    r"(?: +([a-z]+))?(?!\S)"
)
_INTERRUPTION = re.compile(r":\d+:\d+ \[\d+\] ")
_AVERAGE = re.compile(r"Avg bus bandwidth *: *(\S+)")
_COLUMNS: dict[str, tuple[Metric, str]] = {
    "time": ("latency", "us"),
    "cputime": ("latency", "us"),
    "algbw": ("bandwidth", "GB/s"),
    "busbw": ("bandwidth", "GB/s"),
}


@dataclass
class _Row:
    line: int
    size: int
    dtype: str
    reduction: str | None
    cells: list[str]


@dataclass
class _Run:
    collective: str | None = None
    version: str | None = None
    ranks: dict[str, tuple[str, str]] = field(default_factory=dict)  # host and device
    header: list[str] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)
    average: tuple[int, float] | None = None
    failed: bool = False


def read_console(lines: Lines, collector: Collector) -> Iterator[Figure]:
    for run in _runs(lines):
        yield from _Sweep(run, collector).figures()


def _runs(lines: Lines) -> Iterator[_Run]:
    run = _Run()
    for line, text in lines:
        program = _PROGRAM.search(text) if "concluded" not in text else None
        is_header = CONSOLE_MARKER.search(text) is not None
        if run.rows and (program or is_header or "nThread" in text or "-tests version" in text):
            yield run
            run = _Run(ranks=run.ranks if is_header else {})
        if program:
            run.collective = program[1]
        elif is_header:
            run.header = text.rpartition(" type ")[2].split()
        else:
            _read_line(run, line, text)
    yield run


def _read_line(run: _Run, line: int, text: str) -> None:
    if found := _RANK.search(text):
        run.ranks[found[1]] = found[2], found[3]
    elif found := _VERSION.search(text):
        run.version = found[1]
    elif found := _AVERAGE.search(text):
        average = plain_number(found[1])
        run.average = (line, average) if average else None
    elif "Out of bounds values" in text:
        run.failed = "FAILED" in text
    elif run.header:
        # Debug output can land in mid-row, and the row then goes on in a later line.
        text = _before_interruption(text, run)
        if found := _ROW.search(text):
            cells = text[found.end() :].split()
            run.rows.append(_Row(line, int(found[1]), found[2], found[3], cells))
        elif run.rows and len(run.rows[-1].cells) < 8 and re.fullmatch(r"[\d\s.eN/A+-]+", text):
            run.rows[-1].cells += text.split()
            run.rows[-1].line = line


def _before_interruption(text: str, run: _Run) -> str:
    """The text before a debug line, whose host name may be joined to the last cell."""
    before, *interrupted = _INTERRUPTION.split(text, maxsplit=1)
    if not interrupted:
        return text
    hosts = {host for host, _ in run.ranks.values() if before.endswith(host)}
    return before.removesuffix(max(hosts, key=len)) if hosts else before.rpartition(" ")[0]


class _Sweep:
    """The figures of one run: each row gives out-of-place, then in-place results."""

    def __init__(self, run: _Run, collector: Collector) -> None:
        self.run, self.collector = run, collector
        self.columns = [name for name in run.header if name not in ("redop", "root", "timestamp")]
        self.collective = self._collective()
        hardware = hardware_of(device for _, device in run.ranks.values())
        # `nGpus` is per thread, so the ranks are counted.
        self.hardware = hardware and replace(hardware, gpu_count=len(run.ranks))
        self.hosts = len({host for host, _ in run.ranks.values()})

    def figures(self) -> Iterator[Figure]:
        # Without a count of wrong elements, a failed check cannot be pinned on one row.
        if self.run.failed and "#wrong" not in self.columns:
            self.collector.leave_out("runs with wrong results")
            return
        for row in self.run.rows:
            cells = self._numbers(row)
            if row.size == 0:
                self.collector.leave_out("rows of size 0")
            elif len(cells) < len(self.columns):
                self.collector.leave_out("rows that are cut short")
            else:
                half = len(self.columns) // 2
                yield from self._half(row, "out-of-place", cells[:half])
                yield from self._half(row, "in-place", cells[half : 2 * half])
        if self.run.average and self.run.rows and not self.run.failed:
            line, average = self.run.average
            series = self._series(self.run.rows[0], "busbw", "averaged over the sweep")
            key = f"{self.run.collective}|{len(self.run.ranks)}|average"
            yield Figure(replace(series, workload=None), key, average, line=line)

    def _half(self, row: _Row, placement: str, cells: list[float | None]) -> Iterator[Figure]:
        values = dict(zip(self.columns, cells, strict=False))
        if values.get("#wrong"):
            self.collector.leave_out("measurements with wrong results")
            return
        key = f"{self.run.collective}|{len(self.run.ranks)}|{row.size}|{row.dtype}|{row.reduction}"
        for column in _COLUMNS:
            if number := values.get(column):
                series = self._series(row, column, placement)
                shape = {"bytes": float(row.size)}
                yield Figure(series, f"{key}|{placement}|{column}", number, shape, row.line)

    def _series(self, row: _Row, column: str, placement: str) -> Series:
        library = "RCCL" if self.hardware and self.hardware.vendor == "AMD" else "NCCL"
        ranks = len(self.run.ranks)
        problem = f"nccl-tests/{self.collective}/{placement}/{column}/{ranks} on {self.hosts} hosts"
        context = {
            "tool": "nccl-tests",
            "measure": column,
            "placement": placement,
            "redop": None if row.reduction == "none" else row.reduction,
            "hosts": self.hosts or None,
            "versions": {library.lower(): self.run.version} if self.run.version else None,
        }
        measure = column if column.endswith("bw") else None
        return self.collector.series(
            *_COLUMNS[column],
            self.hardware,
            context,
            subject=" ".join(filter(None, (library, self.collective, measure, placement))),
            operation=operation_of(self.collective) if self.collective else None,
            workload=problem if self.collective and ranks else None,
            is_baseline=True,
            statistic="mean",
            dtype=parse_dtype(row.dtype) or row.dtype,
            gpu_count=ranks or None,
        )

    def _collective(self) -> str | None:
        """The collective as printed. For old versions, the file's name or the figures tell."""
        named = {self.run.collective} if self.run.collective else None
        named = named or set(_IN_FILE_NAME.findall(path_parts(self.collector.snapshot)[0]))
        spellings = {name.replace("_", ""): name for name in _COLLECTIVES}
        found = {spellings[re.sub("[_-]", "", name.lower())] for name in named}
        if len(found) == 1:
            return found.pop()
        return "all_reduce" if self._has_all_reduce_ratio() else None

    def _has_all_reduce_ratio(self) -> bool:
        """Only for all-reduce is busbw 2(n-1)/n times algbw, which is above 1 from three ranks."""
        ranks = len(self.run.ranks)
        if ranks < 3 or not self.run.rows:
            return False
        last = dict(zip(self.columns[:3], self._numbers(self.run.rows[-1]), strict=False))
        algorithm, bus = last.get("algbw") or 0, last.get("busbw") or 0
        return algorithm > 0.5 and abs(bus / algorithm - 2 * (ranks - 1) / ranks) < 0.03

    def _numbers(self, row: _Row) -> list[float | None]:
        cells = row.cells[1:] if "root" in self.run.header else row.cells
        return [plain_number(cell) for cell in cells]
