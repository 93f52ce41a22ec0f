"""A table's columns with a sample of their cells, for inference to look at."""

import random
from dataclasses import dataclass
from functools import cached_property

from kernelindex.model.errors import InputError
from kernelindex.readers.grid import Cell, Grid, is_missing
from kernelindex.readers.lexicon.numbers import Quantity, number_text, parse_number
from kernelindex.readers.tables.headings import Heading, parse_heading, words_of

_SAMPLE_ROWS = 20_000
_EXAMINED_VALUES = 300


@dataclass(eq=False)
class Column:
    name: str
    cells: list[Cell]
    grid: Grid

    @property
    def heading(self) -> Heading:
        return parse_heading(self.name)

    @cached_property
    def slug(self) -> str:
        """The name in lower case with underscores; of a nested JSON field, the last part."""
        last = self.name.rpartition(".")[2] if self.grid.is_nested else self.name
        return "_".join(words_of(last)).lower()

    @property
    def placeholder(self) -> str:
        return f"{{{self.name}}}"

    @cached_property
    def values(self) -> list[str]:
        """The distinct cells that hold something."""
        filled = (cell for cell in dict.fromkeys(self.cells) if cell != "")
        return [cell if isinstance(cell, str) else _text(cell) for cell in filled]

    @cached_property
    def quantities(self) -> list[Quantity]:
        """The numbers among the first distinct cells, if most of those cells are numbers."""
        examined = [value for value in self.values[:_EXAMINED_VALUES] if not is_missing(value)]
        found = [quantity for value in examined if (quantity := self._quantity(value))]
        return found if 2 * len(found) >= len(examined) else []

    @property
    def is_numeric(self) -> bool:
        return bool(self.quantities)

    @property
    def is_whole(self) -> bool:
        return self.is_numeric and all(q.number.is_integer() for q in self.quantities)

    @property
    def is_text(self) -> bool:
        return bool(self.values) and not self.is_numeric

    @property
    def cell_unit(self) -> str | None:
        """The unit typed beside the numbers, if all have one."""
        units = [quantity.unit for quantity in self.quantities]
        return units[0] if units and all(units) else None

    def number(self, row: int) -> float | None:
        """The number in one of the sampled rows."""
        quantity = self._quantity(self.cells[row])
        return quantity.number if quantity else None

    def _quantity(self, cell: Cell) -> Quantity | None:
        try:
            number = self.grid.number(cell)
            return self.grid.quantity(cell) if number is None else Quantity(number, None, None)
        except InputError:
            # Ambiguous. It only matters, and is only reported, if the column is used as numbers.
            return Quantity(parse_number(str(cell), ".") or 0.0, None, None)


def _text(number: float) -> str:
    return "nan" if is_missing(number) else number_text(number)


def sample_columns(grid: Grid) -> list[Column]:
    """Rows are drawn from the whole table, since a sorted one starts with only one subject."""
    draw = random.Random(0)
    rows: list[list[Cell]] = []
    for seen, (_, cells) in enumerate(grid.rows()):
        if seen < _SAMPLE_ROWS:
            rows.append(cells)
        elif (slot := draw.randrange(seen + 1)) < _SAMPLE_ROWS:
            rows[slot] = cells
    return [Column(name, [row[at] for row in rows], grid) for at, name in enumerate(grid.header)]
