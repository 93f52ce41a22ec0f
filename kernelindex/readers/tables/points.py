"""What the engine knows of a figure in a table, besides the figure itself."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from kernelindex.model.figure import Figure, Series
from kernelindex.model.terms import Shape
from kernelindex.readers.lexicon.libraries import Priority
from kernelindex.readers.lexicon.numbers import Cell
from kernelindex.readers.lexicon.quantities import Quantity
from kernelindex.readers.tables.layout import DataCell, Label
from kernelindex.readers.tables.measures import Reading

# A row's sizes, and any words that stand where a size should.
ShapeReader = Callable[[list[Cell]], tuple[Shape | None, dict[str, Any]]]


@dataclass(frozen=True, slots=True, eq=False)
class Inferred:
    """How inference read a number, for tying a ratio to its timings."""

    cell: DataCell  # the first of its kind
    reading: Reading
    subject: str | None  # as the table names it
    case: tuple[Label, ...]  # the labels other than the subject's
    shape: Shape  # the sizes that all its rows share


@dataclass(frozen=True, slots=True, eq=False)
class Output:
    """How a number becomes a figure, worked out once for all the rows of one kind."""

    column: int
    key: str
    series: Series
    read_shape: ShapeReader
    name: str  # of the implementation, in lower case
    group: Hashable  # what two figures must share, besides their shape, to be compared
    entry: int = 0  # which of its cell's numbers it is
    details: tuple[tuple[str, int], ...] = ()
    spread: int | None = None
    priority: Priority = Priority.NONE
    baselines: tuple[str, ...] = ()  # the names that a mapping compares it with
    timings: tuple[int | None, ...] = ()  # the columns that a mapping says a ratio divides
    inferred: Inferred | None = None

    @property
    def is_ratio(self) -> bool:
        return (
            self.inferred.reading.is_relative if self.inferred else self.series.metric == "speedup"
        )


@dataclass(slots=True, eq=False)
class Point:
    """A figure and where it stands in its table."""

    figure: Figure
    output: Output
    row: int
    first_cell: Cell  # of its row
    cell: Cell
    quantity: Quantity | None
    group: "list[Point] | None" = None  # the timings that it may be compared with
    turn: int = 0  # how many earlier rows measured the very same thing
