"""Read a table's figures as a mapping says."""

from collections.abc import Iterator
from functools import cache
from operator import getitem
from typing import Any

from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Shape
from kernelindex.readers.grid import Cell, Grid, is_missing
from kernelindex.readers.keys import RowKeys, cell_words, table_name
from kernelindex.readers.mapping.fields import Fields, column_key
from kernelindex.readers.mapping.memo import Memo, picker
from kernelindex.readers.mapping.pairing import Pairing
from kernelindex.readers.mapping.plan import Output, Plan, Planner
from kernelindex.readers.mapping.series import spread_of
from kernelindex.readers.mapping.skipped import Skipped
from kernelindex.readers.mapping.spec import Mapping


def read_mapped(mapping: Mapping, grid: Grid, snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    """The figures of one table, then the speedups that its timings imply."""
    if mapping.header:
        grid = grid.with_header(list(mapping.header))
    return _TableReader(mapping, grid, snapshot).read(note)


class _TableReader:
    def __init__(self, mapping: Mapping, grid: Grid, snapshot: Snapshot) -> None:
        self._grid = grid
        self._fields = Fields(mapping, grid, snapshot.name)
        self._planner = Planner(mapping, self._fields, snapshot.hints)
        self._identifying = picker(self._planner.identifying)
        self._labels = [self._labels_for(position) for position in self._planner.identifying]
        table = table_name(grid.sheet, grid.title)
        keys = RowKeys(table, grid.header, grid.canonical, is_ordered=grid.has_column_order)
        self._keys_in = cache(keys.for_column)
        self._in_other_units: dict[tuple[Output, str], Output] = {}
        self._skipped = Skipped()
        self._pairing = Pairing() if self._planner.compares else None

    def _labels_for(self, position: int) -> Memo[str]:
        name, canonical = column_key(self._fields.names[position]), self._grid.canonical
        return Memo(lambda cell: "" if cell == "" else f"{name}={canonical(cell)}\t")

    def read(self, note: Note) -> Iterator[Figure]:
        for row, cells in self._fields.rows(note):
            plan = self._planner.plan(cells)
            if plan.skip:
                self._skipped.add(plan.skip, self._place(row))
            elif figures := self._figures(plan, row, cells):
                yield from figures
            elif plan.outputs and all(cells[out.column.position] == "" for out in plan.outputs):
                self._skipped.add("rows with no figure", self._place(row))
        if self._pairing:
            yield from self._pairing.speedups()
        self._skipped.report(self._grid.name, note)

    def _figures(self, plan: Plan, row: int, cells: list[Cell]) -> list[Figure]:
        grid = self._grid
        key = "".join(map(getitem, self._labels, self._identifying(cells)))
        line = grid.line(row)
        figures = []
        read_shape = None
        shape: Shape | None = None
        words: dict[str, Any] = {}
        for output in plan.outputs:
            position = output.column.position
            number, spread, written = grid.number(cells[position]), None, None
            if number is None or number <= 0:
                if (unusual := self._unusual(output, row, cells)) is None:
                    continue
                output, number, spread = unusual
                written = cell_words(str(cells[position]))
            if output.read_shape is not read_shape:
                read_shape = output.read_shape
                shape, words = read_shape(cells)
            figure = Figure(output.series, key + output.key, number, shape, line)
            figure.statement, figure.qualifier = self._keys_in(position)(cells)
            if written:
                figure.statement += f"\0{written}"
            if not grid.has_lines:
                figure.pointer = grid.pointer(row, position)
            if words or spread or output.details or output.spread is not None:
                figure.details = self._details(output, cells, number, spread, words)
            if self._pairing:
                self._pairing.add(figure, output, row, words)
                if output.series.metric == "speedup":
                    continue  # it is yielded after the timings that it links to
            figures.append(figure)
        return figures

    def _unusual(
        self, output: Output, row: int, cells: list[Cell]
    ) -> tuple[Output, float, float | None] | None:
        """Read a cell that is not a bare positive number: "12.3 ms", a failure, a score of 0."""
        cell = cells[output.column.position]
        if cell == "":
            return None
        number = self._grid.number(cell)
        quantity = self._grid.quantity(cell) if number is None else (number, None, None)
        if quantity is None or (quantity[0] <= 0 and output.series.metric != "score"):
            is_failure = quantity is not None or is_missing(cell)
            reason = "cells with no result" if is_failure else "cells that hold no number"
            self._skipped.add(reason, f"{self._place(row)}: {str(cell)[:40]}")
            return None
        number, unit, spread = quantity
        if unit and unit != output.series.unit:
            if (output, unit) not in self._in_other_units:
                self._in_other_units[output, unit] = self._planner.with_unit(output, cells, unit)
            output = self._in_other_units[output, unit]
        return output, number, spread

    def _details(
        self,
        output: Output,
        cells: list[Cell],
        number: float,
        spread: float | None,
        words: dict[str, Any],
    ) -> dict[str, Any] | None:
        details = dict(words)
        for name, position in output.details:
            if (cell := cells[position]) != "":
                size = self._planner.sizes[cell]
                details[name] = str(cell) if size is None else size
        if output.spread is not None:
            spread = self._grid.number(cells[output.spread])
        if spread:
            details |= spread_of(spread, number)
        return details or None

    def _place(self, row: int) -> str:
        return self._grid.place(row).removeprefix(f"{self._grid.name}, ")
