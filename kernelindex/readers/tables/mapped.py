"""Read a table as a mapping describes it."""

import json
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from operator import getitem
from typing import Any

from kernelindex.model.assemble import as_written
from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure, Series
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.model.units import BASE_UNITS
from kernelindex.readers.base import Reader
from kernelindex.readers.formats.data_files import has_columns, require_columns
from kernelindex.readers.formats.grid import Grid, column_key
from kernelindex.readers.lexicon.headers import metric_of
from kernelindex.readers.lexicon.numbers import Cell, is_missing
from kernelindex.readers.lexicon.quantities import Quantity
from kernelindex.readers.lexicon.shapes import parse_size
from kernelindex.readers.memo import MAX_CACHED, Memo, picker
from kernelindex.readers.tables import descriptions
from kernelindex.readers.tables.engine import PlannedRow, Value, file_locator, read_rows
from kernelindex.readers.tables.mapping import (
    Condition,
    Description,
    FigureColumn,
    Mapping,
    parse_mapping,
)
from kernelindex.readers.tables.pairing import Pairing
from kernelindex.readers.tables.points import Output
from kernelindex.readers.tables.series import SeriesPool, Skipped
from kernelindex.readers.tables.templates import Fields, Values, fold, groups_of, names_in

# Adds to a format's mapping what is known about one file only.
Amend = Callable[[dict[str, Any], Snapshot], dict[str, Any]]


def read_mapped(mapping: Mapping, grid: Grid, snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    """The figures of one table, then the speedups that its timings imply."""
    if mapping.header:
        grid = grid.with_header(list(mapping.header))
    planner = _Planner(mapping, Fields(mapping, grid, snapshot.name), snapshot.hints)
    pairing = Pairing() if planner.compares else None
    return read_rows(planner.rows(note), grid, file_locator(grid), pairing)


def _read(name: str, fields: dict[str, Any], snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    mapping = parse_mapping(fields, f"The mapping for {snapshot.name}")
    signatures = map(list, mapping.signatures)
    grid = require_columns(snapshot, name, *signatures, records=mapping.records)
    return read_mapped(mapping, grid, snapshot, note)


def _read_as_hinted(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    return _read("mapped", snapshot.hints.mapping or {}, snapshot, note)


HINTED_MAPPING = Reader("mapping", lambda snapshot: bool(snapshot.hints.mapping), _read_as_hinted)


def format_reader(name: str, fields: dict[str, Any], amend: Amend | None = None) -> Reader:
    """The reader of a `[formats.NAME]` table. Without signatures it is used only by name."""

    def recognises(snapshot: Snapshot) -> bool:
        signatures = fields.get("signatures", ())
        return has_columns(snapshot, *signatures, records=fields.get("records"))

    def read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
        return _read(name, amend(fields, snapshot) if amend else fields, snapshot, note)

    return Reader(name, recognises, read)


@dataclass(frozen=True, eq=False)
class Column:
    """A column of figures in this table."""

    position: int
    name: str
    spec: FigureColumn
    groups: dict[str, str]


@dataclass(frozen=True, slots=True)
class Plan:
    skip: str | None = None
    outputs: list[Output] = field(default_factory=list)


class _Planner:
    """Works out once what all the rows of one kind share, so that each row costs little."""

    def __init__(self, mapping: Mapping, fields: Fields, hints: Hints) -> None:
        self._mapping, self._fields, self._hints = mapping, fields, hints
        self._pool = SeriesPool()
        self._shape_reader = cache(partial(descriptions.AxisReader, sizes=Memo(self._size)))
        self._columns = [column for spec in mapping.figures for column in self._find(spec)]
        self._groups = {name for column in self._columns for name in column.groups} | {"column"}
        for column in self._columns:
            # A group of one column's pattern is empty for the others, unless it is a column too.
            absent = self._groups - column.groups.keys() - fields.positions.keys()
            column.groups.update({name: column.name if name == "column" else "" for name in absent})
        described: list[Description] = [mapping, *mapping.cases]
        described += [column.spec for column in self._columns]
        conditions: list[Condition] = [*mapping.cases, *mapping.skip]
        conditions += [column.spec for column in self._columns]

        naming = self._positions(*map(descriptions.identifying_names, described))
        axes = self._positions(*map(descriptions.axis_names, described))
        of_run = self._positions(*map(descriptions.run_names, described))
        tested = self._positions(*([*test.when, *test.unless] for test in conditions))
        others = self._others(described, naming | axes | of_run)
        other_axes = fields.numeric(others) if others else set()
        self._other_columns = Description.model_construct(
            shape={_axis_name(fields.names[at]): fields.names[at] for at in sorted(other_axes)},
            settings=tuple(_axis_name(fields.names[at]) for at in sorted(others - other_axes)),
        )
        self.compares = self._has_timings_to_compare(described)
        verbatim = naming | (others - other_axes)
        digested = sorted((of_run | tested) - verbatim)
        self._verbatim, self._digested = picker(sorted(verbatim)), picker(digested)
        self._digests = [
            Memo(self._digest(at, described, conditions, is_of_run=at in of_run)) for at in digested
        ]
        self._plans: dict[Any, Plan] = {}
        self._identifying = sorted(
            naming | axes | others, key=lambda at: column_key(fields.names[at])
        )
        self._in_unit = cache(_in_unit)

    def rows(self, note: Note) -> Iterator[PlannedRow]:
        grid, skipped = self._fields.grid, Skipped()
        labels = [self._labels_for(at) for at in self._identifying]
        identifying = picker(self._identifying)
        for row, cells in self._fields.rows(note):
            plan = self._plan(cells)
            values: list[Value] = []
            for output in plan.outputs:
                cell = cells[output.column]
                if (number := grid.number(cell)) is not None and number > 0:
                    values.append((output, number, None))
                elif cell != "" and (value := self._unusual(output, cell)):
                    values.append(value)
                elif cell != "":
                    is_failure = number is not None or is_missing(cell)
                    reason = "cells with no result" if is_failure else "cells that hold no number"
                    skipped.add(reason, f"{grid.row_name(row)}: {str(cell)[:40]}")
            if values:
                yield row, cells, cells, "".join(map(getitem, labels, identifying(cells))), values
            elif plan.skip or (plan.outputs and all(cells[o.column] == "" for o in plan.outputs)):
                skipped.add(plan.skip or "rows with no figure", grid.row_name(row))
        skipped.report(grid.name, note)

    def _labels_for(self, position: int) -> Memo[str]:
        name, canonical = column_key(self._fields.names[position]), self._fields.grid.canonical
        return Memo(lambda cell: "" if cell == "" else f"{name}={canonical(cell)}\t")

    def _unusual(self, output: Output, cell: Cell) -> Value | None:
        """Read a cell that is not a bare positive number: "12.3 ms", or a score of 0."""
        number = self._fields.grid.number(cell)
        quantity = self._fields.grid.quantity(cell) if number is None else Quantity(0, 0, number)
        if quantity is None or (quantity.number <= 0 and output.series.metric != "score"):
            return None
        return self._in_unit(output, quantity.unit or output.series.unit), quantity.number, quantity

    def _size(self, cell: Cell) -> float | None:
        number = self._fields.grid.number(cell)
        return parse_size(self._fields.grid.text(cell)) if number is None else as_written(number)

    def _find(self, spec: FigureColumn) -> list[Column]:
        header = self._fields.grid.header
        if spec.column is not None:
            at = self._fields.position(spec.column)
            return [] if at is None else [Column(at, self._fields.names[at], spec, {})]
        pattern = f"^(?:{spec.columns})$"
        found = []
        for at, name in enumerate(header):
            spellings = (name, name.replace(" ", "_"), name.replace(" ", "-"))
            matching = (text for text in spellings if re.search(pattern, text, re.IGNORECASE))
            if spelling := next(matching, None):
                found.append(Column(at, name, spec, groups_of(pattern, spelling)))
        if not found and not self._mapping.signatures:
            raise InputError(
                f"{self._fields.grid.name}: no column matches the mapping's pattern "
                f"'{spec.columns}'. The columns are: {', '.join(header[:40])}."
            )
        return found

    def _has_timings_to_compare(self, described: list[Description]) -> bool:
        specs = [column.spec for column in self._columns]
        only_ratios = all((spec.metric or self._mapping.metric) == "speedup" for spec in specs)
        has_baseline = self._hints.baseline or any(said.baseline for said in described)
        return bool(has_baseline or any(spec.timings for spec in specs)) and not only_ratios

    def _positions(self, *lists: list[str]) -> set[int]:
        only_groups = self._groups - self._fields.positions.keys()
        names = {name for names in lists for name in names if column_key(name) not in only_groups}
        return self._fields.positions_of(sorted(names))

    def _others(self, described: list[Description], used: set[int]) -> set[int]:
        if self._mapping.other_columns == "ignore":
            return set()
        named = [*self._mapping.ignore, *self._mapping.split]
        for description in described:
            named += description.details.values()
            if description.spread and not names_in(description.spread):
                named.append(description.spread)
        figures = {column.position for column in self._columns}
        return set(range(len(self._fields.grid.header))) - used - figures - self._positions(named)

    def _digest(
        self, at: int, described: list[Description], conditions: list[Condition], is_of_run: bool
    ) -> Callable[[Cell], Any]:
        """What a plan takes from a cell that rarely repeats: its day, or which tests it passes."""
        name = column_key(self._fields.names[at])
        accepted = [
            choice
            for condition in conditions
            for column, choices in (*condition.when.items(), *condition.unless.items())
            if column_key(column) == name
            for choice in choices
        ]
        if not is_of_run:
            return lambda cell: tuple(self._fields.accepts(choice, cell) for choice in accepted)
        is_date = any(column_key(said.date or "") == f"{{{name}}}" for said in described)
        return self._fields.grid.date if is_date and not accepted else str

    def _plan(self, cells: list[Cell]) -> Plan:
        kind = (*self._verbatim(cells), *map(getitem, self._digests, self._digested(cells)))
        plan = self._plans.get(kind)
        if plan is None:
            if len(self._plans) >= MAX_CACHED:
                self._plans.clear()
            plan = self._plans[kind] = self._new_plan(cells)
        return plan

    def _new_plan(self, cells: list[Cell]) -> Plan:
        row = Values(self._fields, cells, {})
        for skip in self._mapping.skip:
            if row.meets(skip):
                return Plan(skip=skip.reason)
        views = ((column, Values(self._fields, cells, column.groups)) for column in self._columns)
        return Plan(
            outputs=[
                self._output(column, values)
                for column, values in views
                if values.meets(column.spec)
            ]
        )

    def _output(self, column: Column, values: Values) -> Output:
        cases = [case for case in self._mapping.cases if values.meets(case)]
        said = descriptions.merged([self._other_columns, self._mapping, column.spec, *cases])
        series = descriptions.series_of(said, values, column.name, self._hints, self._pool)
        axes = descriptions.axes_of(said, values, series.operation)
        details = ((name, values.position(source)) for name, source in said.details.items())
        spread = values.fill(said.spread)
        return Output(
            column=column.position,
            key=column_key(column.name),
            series=series,
            read_shape=self._shape_reader(axes),
            name=fold(series.subject or ""),
            group=_conditions(series),
            details=tuple((name, at) for name, at in details if at is not None),
            spread=values.position(spread) if spread else None,
            baselines=tuple(map(fold, descriptions.baselines_of(said, values, self._hints))),
            timings=tuple(map(values.position, column.spec.timings or ())),
        )


def _axis_name(column: str) -> str:
    return column.lower().replace(" ", "_")


def _in_unit(output: Output, unit: str | None) -> Output:
    """The output for a cell that states a unit of its own."""
    series = output.series
    if unit == series.unit:
        return output
    metric = (BASE_UNITS[series.metric] and metric_of(unit)) or series.metric
    return replace(output, series=replace(series, unit=unit, metric=metric))


def _conditions(series: Series) -> Hashable:
    """What two figures must share to be compared."""
    context = {name: value for name, value in series.context.items() if name != "versions"}
    hardware = series.gpu, series.gpu_variant, series.gpu_count, series.arch
    return series.operation, series.workload, hardware, json.dumps(context, sort_keys=True)
