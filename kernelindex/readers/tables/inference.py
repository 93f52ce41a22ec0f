"""Read a table that nobody has described, by inferring what a mapping would say of it."""

import math
import random
import re
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, groupby, islice
from operator import getitem
from typing import Any

from kernelindex.model.axes import canonical_axis
from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure, Series
from kernelindex.model.gpus import find_gpus
from kernelindex.model.notes import Note, ignore
from kernelindex.model.terms import Shape
from kernelindex.readers.formats.grid import Grid, Merged, Row
from kernelindex.readers.lexicon.headers import (
    Kind,
    identifier,
    is_deviation,
    measure_of,
    qualifiers,
    spelled_out,
    unit_in,
)
from kernelindex.readers.lexicon.libraries import Priority
from kernelindex.readers.lexicon.numbers import Cell
from kernelindex.readers.lexicon.scope import Scope
from kernelindex.readers.lexicon.shapes import parse_size, sizes_in
from kernelindex.readers.tables.cells import MAGNITUDES, Content, parse_cell
from kernelindex.readers.tables.columns import (
    IMPLEMENTATIONS,
    column_roles,
    descriptors,
    run_columns,
)
from kernelindex.readers.tables.context import Line, TableContext, line_of
from kernelindex.readers.tables.engine import (
    MAX_CACHED,
    Locate,
    Memo,
    PlannedRow,
    Value,
    picker,
    read_rows,
)
from kernelindex.readers.tables.layout import (
    BodyRow,
    DataCell,
    Header,
    Layout,
    contents_of,
    header_depth,
    side_by_side,
    title_of,
)
from kernelindex.readers.tables.measures import CellReader, Reading
from kernelindex.readers.tables.pairing import Pairing
from kernelindex.readers.tables.points import Inferred, Output, ShapeReader
from kernelindex.readers.tables.series import Skipped, is_plain_product, typed, with_switches
from kernelindex.readers.tables.subjects import Describer, Description

# Finding the columns that tell rows apart takes many rows; everything else takes few.
_SAMPLED_ROWS = 20_000
_EXAMINED_CELLS = 4_000
_FIRST_ROWS = 60


@dataclass(frozen=True)
class Surroundings:
    """What is known of a table apart from its cells."""

    scope: Scope
    caption: str = ""
    header_rows: int | None = None  # as the markup has it
    file_name: str | None = None  # where the table is a file of its own
    context: dict[str, Any] = field(default_factory=dict)  # such as the pass that its name gives


def infer_tables(grid: Grid, around: Surroundings) -> Iterator["InferredTable"]:
    """The table in a grid, or each of several that stand side by side."""
    sample = _sample(grid)
    first = [
        contents_of(grid, cells)
        for cells in (*grid.head, *(row for _, row in sample[:_FIRST_ROWS]))
    ]
    if not sample:
        return
    for columns in side_by_side(first) if grid.has_column_order else [slice(0, None)]:
        rows = [row[columns] for row in first]
        depth = header_depth(rows, around.header_rows) if grid.has_column_order else 0
        header = Header(rows[: max(depth, len(grid.head))], len(rows[0]))
        yield InferredTable(grid, around, columns, header, sample[header.depth - len(grid.head) :])


def _sample(grid: Grid) -> list[Row]:
    """The first rows, then some from the whole table, since a sorted one starts with one subject."""
    rows = grid.rows()
    sample, draw = list(islice(rows, _SAMPLED_ROWS)), random.Random(0).random
    for seen, row in enumerate(rows, _SAMPLED_ROWS + 1):
        if _FIRST_ROWS <= (slot := int(draw() * seen)) < _SAMPLED_ROWS:
            sample[slot] = row
    return sorted(sample, key=lambda row: row[0])


def _examined(rows: list[Any], width: int) -> list[Any]:
    most = max(_EXAMINED_CELLS // width, 2 * _FIRST_ROWS)
    if len(rows) <= most:
        return rows
    drawn = random.Random(0).sample(range(_FIRST_ROWS, len(rows)), most - _FIRST_ROWS)
    return [rows[at] for at in chain(range(_FIRST_ROWS), sorted(drawn))]


class InferredTable:
    """Decides what the columns do from a sample of rows, then reads each kind of row once."""

    def __init__(
        self, grid: Grid, around: Surroundings, columns: slice, header: Header, sample: list[Row]
    ) -> None:
        self.grid, self.around, width = grid, around, len(header.names)
        contents = [contents_of(grid, cells[columns]) for _, cells in _examined(sample, width)]
        body = [row for row in contents if not title_of(row)]
        self.run = run_columns(header.names, body)
        self.layout = layout = Layout(
            grid, columns, header, column_roles(header, body, self.run, is_nested=grid.is_nested)
        )
        roles, rows = layout.roles, list(layout.body(sample))
        examined = _examined(rows, width)
        cells = [
            cell
            for row in examined
            for at in roles.results
            if (cell := layout.data_cell(row, at, roles.labels))
        ]
        self.context = TableContext(layout, cells, around.caption, around.scope)
        readings = self._sample_readings(cells)
        # A column that is named as a measure may have its figures outside the sample.
        self.results = [
            at
            for at in roles.results
            if at in readings
            or (len(examined) < len(rows) and measure_of(header.names[at]).is_performance)
        ]
        self._describer = Describer(
            self.context, around.file_name and (around.scope.hints.subject or around.file_name)
        )
        self.subject = next(
            (at for at in roles.labels if layout.names[at] == self._describer.subject_header), None
        )
        taken = {*self.results, *self.run.positions, *self.run.unused, *roles.own_setting.values()}
        others = [at for at in range(width) if at not in taken] if self.results else []
        self.columns = descriptors(
            layout, rows, others, self.subject if not self._describer.columns_compete else None
        )
        self.pairing = Pairing(
            has_ratios=any(r.is_relative for found in readings.values() for r in found)
        )
        self.examples: dict[Output, list[Cell]] = {}  # a row of each kind
        self.failures: dict[int, dict[str, None]] = {}  # the outcomes met, by column
        # A file's owner can be asked for a unit, so its figures need one.
        unitless = {at for at, found in readings.items() if not all(r.unit for r in found)}
        self.without_unit = unitless if around.file_name else set()
        self.has_figures = any(
            r.unit or not around.file_name for rs in readings.values() for r in rs
        )
        self._has_token_times = any(
            re.search(r"(?i)ttft|tpot|(?<![a-z])itl", name) for name in header.names
        )
        self._shape_reader = cache(self._new_shape_reader)

    def _sample_readings(self, cells: list[DataCell]) -> dict[int, set[Reading]]:
        found: dict[int, set[Reading]] = {}
        known: dict[Hashable, tuple[list[Reading], Kind | None]] = {}
        beside = None
        for _, group in groupby(cells, key=lambda cell: cell.row):
            row = list(group)
            beside = beside if self.context.is_transposed else None
            own = line_of(cell.content for cell in row) if self.context.is_transposed else None
            for cell in row:
                line = own or self.context.column_lines[cell.column]
                worded = tuple(label for label in cell.labels if not label.value.isdigit())
                kind = (cell.column, worded, cell.content.form, line, beside)
                if kind not in known:
                    known[kind] = CellReader(cell, line, self.context).readings(beside)
                readings, beside = known[kind]
                if readings:
                    found.setdefault(cell.column, set()).update(readings)
        return found

    def figures(self, locate: Locate, note: Note = ignore) -> Iterator[Figure]:
        """The figures that the table states, then the speedups that follow from them."""
        return read_rows(self._planned_rows(note), self.grid, locate, self.pairing)

    def rows(self, note: Note = ignore) -> Iterator[BodyRow]:
        in_header = self.layout.header.depth - len(self.grid.head)
        return self.layout.body(islice(self.grid.rows(note), in_header, None))

    def _planned_rows(self, note: Note) -> Iterator[PlannedRow]:
        grid, roles, skipped = self.grid, self.layout.roles, Skipped()
        labels = picker([*self.columns.labels, *roles.own_setting.values()])
        digested = [*self.columns.sizes, *self.run.positions]
        digests, pick = [self._digest(at) for at in digested], picker(digested)
        size_keys, sizes = (
            [self._size_key(at) for at in self.columns.sizes],
            picker([*self.columns.sizes]),
        )
        kinds: dict[Hashable, _RowKind] = {}
        is_transposed, beside, line = self.context.is_transposed, None, None
        for row in self.rows(note) if self.results else ():
            cells = row.cells
            key = (row.section, *labels(cells), *map(getitem, digests, pick(cells)))
            if (kind := kinds.get(key)) is None:
                if len(kinds) >= MAX_CACHED:
                    kinds.clear()
                kind = kinds[key] = _RowKind(self._has_failed(cells))
            if kind.has_failed:
                skipped.add("failed or skipped rows", grid.row_name(row.number))
                continue
            if is_transposed:
                line = line_of(contents_of(grid, [cells[at] for at in roles.results]))
            else:
                beside = None
            values: list[Value] = []
            for at in roles.results:
                cell, content = cells[at], None
                number = _bare_number(cell) if grid.points_expected else None
                if number:
                    form: Hashable = (
                        "." in cell if type(cell) is str else number % 1 > 0,
                        bisect_left(MAGNITUDES, number),
                    )
                elif cell == "" or type(cell) is Merged:
                    continue
                else:
                    content = parse_cell(grid.text(cell))
                    form = content.form
                if (plan := kind.plans.get((at, form, beside, line))) is None:
                    plan = kind.plans[at, form, beside, line] = self._plan(
                        kind, row, at, beside, line
                    )
                outputs, beside = plan
                for output in outputs:
                    values.append(
                        (output, number, None) if number else self._value(output, cell, content)
                    )
                if not outputs and at in self.results and at not in self.without_unit:
                    skipped.add(
                        "cells with no result", f"{grid.row_name(row.number)}: {str(cell)[:40]}"
                    )
            yield (
                row.number,
                row.written,
                cells,
                "".join(map(getitem, size_keys, sizes(cells))),
                values,
            )
        skipped.report(grid.name, note)

    def _value(self, output: Output, cell: Cell, content: Content | None) -> Value:
        assert content and output.inferred
        quantity, scale = content.entries[output.entry].quantity, output.inferred.reading.scale
        number = quantity.number if scale == 1 else round(quantity.number * scale, 6)
        return output, -number if quantity.sign == "-" else number, quantity

    def _has_failed(self, cells: list[Cell]) -> bool:
        outcomes = ((at, test, self.grid.text(cells[at])) for at, test in self.run.failed.items())
        for at, test, text in outcomes:
            if test(text):
                self.failures.setdefault(at, {})[text] = None
                return True
        return False

    def unitless_names(self) -> list[str]:
        """The columns that could be read if their unit were given."""
        names = self.grid.header[self.layout.columns]
        if self.without_unit:
            return [names[at] for at in sorted(self.without_unit)]
        return [
            names[at]
            for at, line in self.context.column_lines.items()
            if at not in self.results and not line.holds_counts and not line.unit
            if measure_of(names[at]).kind not in ("setting", "other", "given")
        ]

    def _digest(self, at: int) -> Memo[object]:
        """What a kind of row takes from a cell that rarely repeats."""
        if at == self.run.date:
            return Memo(self._date)
        if at in self.columns.sizes:
            return Memo(lambda cell: None if self.sizes(at, cell, None) else cell)
        return Memo(str)

    def _size_key(self, at: int) -> Memo[str]:
        name = identifier(self.layout.names[at])
        return Memo(lambda cell: f"{name}={self.grid.canonical(str(cell))}\t")

    def _date(self, cell: Cell) -> str | None:
        try:
            return self.grid.date(cell)
        except InputError:
            if self.around.file_name:
                raise
            return None  # a document's author cannot be asked

    def sizes(self, at: int, cell: Cell, operation: str | None) -> Shape:
        name, text = self.columns.sizes[at], self.grid.text(cell)
        self.grid.check_numbers(cell)
        if at in self.columns.counts and (size := parse_size(text)) is not None:
            return {canonical_axis(name, operation): size}
        return sizes_in(name, text, operation)

    def _plan(
        self, kind: "_RowKind", row: BodyRow, at: int, beside: Kind | None, line: Line | None
    ) -> tuple[list[Output], Kind | None]:
        worded = [c for c in self.columns.sizes if not self.sizes(c, row.cells[c], None)]
        cell = self.layout.data_cell(row, at, sorted([*self.columns.labels, *worded]))
        if cell is None:
            return [], beside
        reader = CellReader(cell, line or self.context.column_lines[at], self.context)
        readings, beside = reader.readings(beside)
        if self.around.file_name and any(reading.unit is None for reading in readings):
            self.without_unit.add(at)
            return [], beside
        readings = readings if at in self.results else []
        for reading in readings:
            if (at, reading) not in kind.outputs:
                conditions = {*self.columns.conditions, *(self.layout.names[c] for c in worded)}
                output = kind.outputs[at, reading] = self._output(row, cell, reading, conditions)
                if len(self.examples) < MAX_CACHED:
                    self.examples[output] = row.cells
        return [kind.outputs[at, reading] for reading in readings], beside

    def _output(
        self, row: BodyRow, cell: DataCell, reading: Reading, conditions: set[str]
    ) -> Output:
        reading = self._describer.with_baseline(cell, reading)
        said = self._describer.describe(cell, reading, conditions)
        axes = {
            *said.shape,
            *(axis for at in self.columns.sizes for axis in self.sizes(at, row.cells[at], None)),
        }
        scope = said.scope
        is_product = axes >= {"M", "N", "K"}
        if not scope.operation and (is_product or self._has_token_times):
            scope = scope.stating("sentence", operation="gemm" if is_product else "serving")
        named = (x for x in cell.labels if x not in cell.row_labels or x.name in conditions)
        labels = sorted(f"{identifier(x.name)}={self.grid.canonical(x.value)}" for x in named)
        alike = [e.quantity.metric for e in cell.content.entries[: reading.entry + 1]]
        return Output(
            column=cell.column + self.layout.columns.start,
            key="\t".join(
                (*labels, reading.part, f"{reading.unit or ''}#{alike.count(alike[-1]) - 1}")
            ),
            series=self._series(replace(said, scope=scope), reading, row.cells, axes),
            read_shape=self._shape_reader(frozenset(said.shape.items()), scope.operation),
            name=said.name,
            group=said.group,
            entry=reading.entry,
            details=tuple((self.detail_name(at), at) for at in self.columns.details),
            spread=None if reading.is_relative else self._deviation_of(cell, said),
            priority=said.priority,
            inferred=Inferred(cell, reading, said.subject, said.case, said.shape),
        )

    def detail_name(self, at: int) -> str:
        return _context_name(self.layout.names[at])

    def _deviation_of(self, cell: DataCell, said: Description) -> int | None:
        """The column of standard deviations that belongs to a cell's, if just one does."""
        if said.statistic not in (None, "mean", "median"):
            return None
        for at in self.columns.deviations:
            owners = [other for other in self.results if self._is_deviation_of(at, other)]
            units = {measure_of(self._header(other)).unit for other in owners}
            if cell.column in owners and len(units) == 1:
                return at
        return None

    def _header(self, at: int) -> str:
        return " ".join(dict.fromkeys(row[at].label for row in self.layout.header.rows)).strip()

    def _is_deviation_of(self, deviation: int, result: int) -> bool:
        ours, theirs = (spelled_out(self._header(at)) for at in (deviation, result))
        words = [word for word in qualifiers(ours) if not is_deviation(word) and word != "dev"]
        is_named = tuple(words) == qualifiers(theirs) and not measure_of(theirs).is_relative
        return is_named and unit_in(ours) in (None, unit_in(theirs))

    def _series(
        self, said: Description, reading: Reading, cells: list[Cell], axes: set[str]
    ) -> Series:
        run, scope, file_name = self.run, said.scope, self.around.file_name
        context = with_switches({name: typed(value) for name, value in said.context.items()})
        context = {name: value for name, value in context.items() if value is not None}
        settings = [
            name
            for name, value in said.labels.items()
            if not (IMPLEMENTATIONS.occur_in(name) or find_gpus(value))
        ]
        has_settings = bool(settings) or not context.keys() <= {
            "layout",
            "model",
            "sparse",
            "pass",
        }
        if file_name:
            context |= {_context_name(name): typed(value) for name, value in said.labels.items()}
        elif said.labels:
            context["labels"] = said.labels
        if versions := {
            name: self.grid.text(cells[at]) for at, name in run.versions.items() if cells[at] != ""
        }:
            context["versions"] = versions
        overrides: dict[str, Any] = {"gpu_count": said.gpu_count} if said.gpu_count else {}
        if reading.metric != "speedup":
            overrides["baseline"] = None
        # Only a plain M x N x K product is known to be the same work as other sources' products.
        is_gemm = scope.operation == "gemm" and (
            file_name or (scope.facts["operation"].source == "sentence" and not scope.shape)
        )
        is_plain = (
            is_gemm and axes == {"M", "N", "K"} and not has_settings and is_plain_product(context)
        )
        series = scope.series(
            reading.metric,
            reading.unit,
            "structured" if file_name else "table",
            workload="gemm" if is_plain else None,
            statistic=said.statistic,
            is_baseline=not reading.is_relative and said.priority > Priority.NONE,
            measured_on=None if run.date is None else self._date(cells[run.date]),
            measured_commit=None if run.commit is None else str(cells[run.commit]) or None,
            context=context,
            **overrides,
        )
        return _of_file(series, self.around) if file_name else series

    def _new_shape_reader(
        self, stated: frozenset[tuple[str, float]], operation: str | None
    ) -> ShapeReader:
        base, pick = dict(sorted(stated)), picker([*self.columns.sizes])
        memos = [Memo(partial(self.sizes, at, operation=operation)) for at in self.columns.sizes]
        no_words: dict[str, Any] = {}

        def read_shape(cells: list[Cell]) -> tuple[Shape | None, dict[str, Any]]:
            shape = base.copy()
            for sizes in map(getitem, memos, pick(cells)):
                shape |= sizes
            return shape or None, no_words

        return read_shape


@dataclass
class _RowKind:
    """What has been worked out for the rows that differ only in their sizes and numbers."""

    has_failed: bool
    plans: dict[Hashable, tuple[list[Output], Kind | None]] = field(default_factory=dict)
    outputs: dict[tuple[int, Reading], Output] = field(default_factory=dict)


def _bare_number(cell: Cell) -> float | None:
    """The cell's number, if it is plainly one and above zero."""
    try:
        number = float(cell)
    except (ValueError, OverflowError):
        return None
    is_plain = type(cell) in (int, float) or (
        type(cell) is str and cell[0] != "+" and "_" not in cell
    )
    return number if is_plain and 0 < number < math.inf else None


def _context_name(header: str) -> str:
    name = identifier(header).removeprefix("is_") or "label"
    return "hardware" if name == "device" else name  # `device` says that it is no GPU


def _of_file(series: Series, around: Surroundings) -> Series:
    """A file records where a field came from only if that was its path."""
    context = {**around.context, **series.context}
    sources = context.pop("inferred_from", {})
    if outside := {name: source for name, source in sources.items() if source == "path"}:
        context["inferred_from"] = outside
    return replace(series, context=context)
