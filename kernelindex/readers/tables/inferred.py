"""Read a table as inference describes it. What the rows of one kind share is worked out once."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from operator import getitem
from typing import Any

from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure, Series
from kernelindex.model.notes import Note, ignore
from kernelindex.model.terms import Shape
from kernelindex.readers.formats.grid import Grid, Merged
from kernelindex.readers.lexicon.headers import Kind, identifier
from kernelindex.readers.lexicon.numbers import Cell
from kernelindex.readers.memo import MAX_CACHED, Memo, picker
from kernelindex.readers.tables.cells import MAGNITUDES, Content, parse_cell
from kernelindex.readers.tables.context import Line, line_of
from kernelindex.readers.tables.engine import Locate, PlannedRow, Value, read_rows
from kernelindex.readers.tables.inference import InferredTable
from kernelindex.readers.tables.labels import Describer, Description
from kernelindex.readers.tables.layout import BodyRow, DataCell, contents_of
from kernelindex.readers.tables.measures import CellReader, Reading
from kernelindex.readers.tables.pairing import Pairing
from kernelindex.readers.tables.points import Inferred, Output, ShapeReader
from kernelindex.readers.tables.series import Skipped, typed

# The outputs of a cell, and what it measures for a ratio that follows it.
_Plan = tuple[list[Output], Kind | None]


@dataclass
class _RowKind:
    """What has been worked out for the rows that differ only in their sizes and numbers."""

    has_failed: bool
    plans: dict[Hashable, _Plan] = field(default_factory=dict)
    outputs: dict[tuple[int, Reading], Output] = field(default_factory=dict)


class InferredReader:
    """After `figures` has run, `examples`, `failures` and `pairing` say how the table was read."""

    def __init__(self, table: InferredTable) -> None:
        self.table = table
        readings = (reading for found in table.readings.values() for reading in found)
        self.pairing = Pairing(has_ratios=any(reading.is_relative for reading in readings))
        self.examples: dict[Output, list[Cell]] = {}  # a row of each kind
        self.failures: dict[int, dict[str, None]] = defaultdict(dict)  # the outcomes, by column
        self._describer = Describer(table)
        self._shape_reader = cache(self._new_shape_reader)
        self._skipped = Skipped()
        self._beside: Kind | None = None
        # The other numbers of a row only say what a ratio after them is of.
        is_all_needed = self.pairing.has_ratios or table.context.is_transposed
        self._read_columns = table.layout.roles.results if is_all_needed else table.results

    def figures(self, locate: Locate, note: Note = ignore) -> Iterator[Figure]:
        """The figures that the table states, then the speedups that follow from them."""
        return read_rows(self._rows(note), self.table.grid, locate, self.pairing)

    def _rows(self, note: Note) -> Iterator[PlannedRow]:
        table, sizes = self.table, [*self.table.settings.sizes]
        labels = picker([*table.settings.labels, *table.layout.roles.own_setting.values()])
        digested = [*sizes, *table.run.positions]
        digests, pick_digested = [self._digest(at) for at in digested], picker(digested)
        size_keys, pick_sizes = [self._size_key(at) for at in sizes], picker(sizes)
        kinds: dict[Hashable, _RowKind] = {}
        for row in table.layout.body(table.rows if table.results else ()):
            cells = row.cells
            key = (row.section, *labels(cells), *map(getitem, digests, pick_digested(cells)))
            if (kind := kinds.get(key)) is None:
                if len(kinds) >= MAX_CACHED:
                    kinds.clear()
                kind = kinds[key] = _RowKind(self._has_failed(cells))
            if kind.has_failed:
                self._skipped.add("failed or skipped rows", table.grid.row_name(row.number))
                continue
            row_key = "".join(map(getitem, size_keys, pick_sizes(cells)))
            yield row.number, row.written, cells, row_key, self._values(kind, row)
        self._skipped.report(table.grid.name, note)

    def _values(self, kind: _RowKind, row: BodyRow) -> list[Value]:
        table, grid, cells = self.table, self.table.grid, row.cells
        results, line, beside = self._read_columns, None, None
        if table.context.is_transposed:
            line, beside = line_of(contents_of(grid, [cells[at] for at in results])), self._beside
        values: list[Value] = []
        for at in results:
            cell, content = cells[at], None
            if (
                number := _bare_number(cell)
                if grid.points_expected
                else _spelled_number(cell, grid)
            ):
                has_fraction = number % 1 > 0 or (isinstance(cell, str) and "." in cell)
                form: Hashable = has_fraction, bisect_left(MAGNITUDES, number)
            elif cell == "" or isinstance(cell, Merged):
                continue
            else:
                content = parse_cell(grid.text(cell))
                number, form = 0, content.form
            if (plan := kind.plans.get(key := (at, form, beside, line))) is None:
                plan = kind.plans[key] = self._plan(kind, row, at, beside, line)
            outputs, beside = plan
            for output in outputs:
                values.append(_value(output, content) if content else (output, number, None))
            if not outputs and at in table.results and at not in table.without_unit:
                place = f"{grid.row_name(row.number)}: {str(cell)[:40]}"
                self._skipped.add("cells with no result", place)
        self._beside = beside
        return values

    def _has_failed(self, cells: list[Cell]) -> bool:
        for at, is_failure in self.table.run.failed.items():
            if is_failure(outcome := self.table.grid.text(cells[at])):
                self.failures[at][outcome] = None
                return True
        return False

    def _digest(self, at: int) -> Memo[object]:
        """What a kind of row takes from a cell that rarely repeats."""
        if at == self.table.run.date:
            return Memo(self._date)
        if at in self.table.settings.sizes:
            return Memo(lambda cell: None if self.table.sizes(at, cell, None) else cell)
        return Memo(str)

    def _size_key(self, at: int) -> Memo[str]:
        name = identifier(self.table.layout.names[at])
        return Memo(lambda cell: f"{name}={self.table.grid.canonical(str(cell))}\t")

    def _date(self, cell: Cell) -> str | None:
        try:
            return self.table.grid.date(cell)
        except InputError:
            if self.table.around.file_name:
                raise
            return None  # a document's author cannot be asked

    def _plan(
        self, kind: _RowKind, row: BodyRow, at: int, beside: Kind | None, line: Line | None
    ) -> _Plan:
        table = self.table
        worded = [c for c in table.settings.sizes if not table.sizes(c, row.cells[c], None)]
        cell = table.layout.data_cell(row, at, sorted([*table.settings.labels, *worded]))
        if cell is None:
            return [], beside
        reader = CellReader(cell, line or table.context.column_lines[at], table.context)
        readings, beside = reader.readings(beside)
        readings = [
            reading for reading in readings if table.is_kept(reading) and at in table.results
        ]
        conditions = {*table.settings.conditions, *(table.layout.names[c] for c in worded)}
        for reading in readings:
            if (at, reading) not in kind.outputs:
                output = kind.outputs[at, reading] = self._output(row, cell, reading, conditions)
                if len(self.examples) < MAX_CACHED:
                    self.examples[output] = row.cells
        return [kind.outputs[at, reading] for reading in readings], beside

    def _output(
        self, row: BodyRow, cell: DataCell, reading: Reading, conditions: set[str]
    ) -> Output:
        table = self.table
        reading = table.subjects.with_baseline(cell, reading)
        axes = {
            axis for at in table.settings.sizes for axis in table.sizes(at, row.cells[at], None)
        }
        said = self._describer.describe(cell, reading, conditions, axes)
        keyed = conditions | table.settings.tuning
        named = (x for x in cell.labels if x not in cell.row_labels or x.name in keyed)
        labels = sorted(f"{identifier(x.name)}={table.grid.canonical(x.value)}" for x in named)
        *earlier, own = (e.quantity.metric for e in cell.content.entries[: reading.entry + 1])
        has_spread = not reading.is_relative and said.statistic in (None, "mean", "median")
        return Output(
            column=cell.column + table.layout.columns.start,
            key="\t".join((*labels, reading.part, f"{reading.unit or ''}#{earlier.count(own)}")),
            series=self._series(said, reading, row.cells),
            read_shape=self._shape_reader(frozenset(said.shape.items()), said.axes_of),
            name=said.subject.key,
            group=said.group,
            entry=reading.entry,
            details=tuple(
                (context_name(table.layout.names[at]), at) for at in table.settings.details
            ),
            spread=table.deviations.get(cell.column) if has_spread else None,
            priority=said.subject.priority,
            inferred=Inferred(cell, reading, said.subject.name, said.case, said.shape),
        )

    def _series(self, said: Description, reading: Reading, cells: list[Cell]) -> Series:
        grid, run, around = self.table.grid, self.table.run, self.table.around
        context = {**around.context, **said.context}
        if around.file_name:
            context |= {context_name(name): typed(value) for name, value in said.labels.items()}
        elif said.labels:
            context["labels"] = said.labels
        versions = {
            name: grid.text(cells[at]) for at, name in run.versions.items() if cells[at] != ""
        }
        overrides: dict[str, Any] = {"gpu_count": said.gpu_count} if said.gpu_count else {}
        series = said.scope.series(
            reading.metric,
            reading.unit,
            "structured" if around.file_name else "table",
            workload=said.workload,
            statistic=said.statistic,
            is_baseline=bool(said.subject.priority) and not reading.is_relative,
            measured_on=None if run.date is None else self._date(cells[run.date]),
            measured_commit=None if run.commit is None else str(cells[run.commit]) or None,
            context={**context, "versions": versions} if versions else context,
            **overrides | ({} if reading.metric == "speedup" else {"baseline": None}),
        )
        return _with_path_sources_only(series) if around.file_name else series

    def _new_shape_reader(
        self, stated: frozenset[tuple[str, float]], operation: str | None
    ) -> ShapeReader:
        columns = [*self.table.settings.sizes]
        base, pick = dict(sorted(stated)), picker(columns)
        memos = [Memo(partial(self.table.sizes, at, operation=operation)) for at in columns]
        no_words: dict[str, Any] = {}

        def read_shape(cells: list[Cell]) -> tuple[Shape | None, dict[str, Any]]:
            shape = base.copy()
            for sizes in map(getitem, memos, pick(cells)):
                shape |= sizes
            return shape or None, no_words

        return read_shape


def _bare_number(cell: Cell) -> float | None:
    """The cell's number, if it is plainly one and above zero."""
    try:
        number = float(cell)
    except (ValueError, OverflowError):
        return None
    if isinstance(cell, str) and (type(cell) is Merged or cell[0] == "+" or "_" in cell):
        return None
    return number if 0 < number < math.inf else None


def _spelled_number(cell: Cell, grid: Grid) -> float | None:
    """The same in a table with decimal commas. None if it could be read two ways."""
    try:
        return (
            _bare_number(grid.number(cell) or 0)
            if str(cell)[:1].isdigit() and type(cell) is not Merged
            else None
        )
    except InputError:
        return None


def _value(output: Output, content: Content) -> Value:
    assert output.inferred
    quantity, scale = content.entries[output.entry].quantity, output.inferred.reading.scale
    number = quantity.number if scale == 1 else round(quantity.number * scale, 6)
    return output, -number if quantity.sign == "-" else number, quantity


def context_name(header: str) -> str:
    """The name under which a claim's context keeps a column's cell."""
    name = identifier(header).removeprefix("is_") or "label"
    return "hardware" if name == "device" else name  # `device` says that it is no GPU


def _with_path_sources_only(series: Series) -> Series:
    """A file records where a field came from only if that was outside it."""
    context = dict(series.context)
    sources = context.pop("inferred_from", {})
    if outside := {name: source for name, source in sources.items() if source == "path"}:
        context["inferred_from"] = outside
    return replace(series, context=context)
