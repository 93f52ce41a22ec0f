"""The names that a mapping's templates may use, and their values in a row."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.readers.formats.grid import Grid, Row, column_key, text_of
from kernelindex.readers.lexicon.numbers import Cell, is_missing
from kernelindex.readers.tables.mapping import Condition, Mapping, When

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_BOUND = re.compile(r"([<>]) *(-?\d+(?:\.\d+)?)")
_SAMPLE_ROWS = 200


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    return " ".join(name.casefold().split())


def names_in(template: str) -> list[str]:
    return [name for group in _PLACEHOLDER.findall(template) for name in group.split("|")]


def groups_of(pattern: str, text: str) -> dict[str, str]:
    """A pattern's named groups, empty where it does not match."""
    compiled = re.compile(pattern, re.IGNORECASE)
    found = compiled.search(text)
    return {column_key(name): (found and found[name]) or "" for name in compiled.groupindex}


class Fields:
    """A table's columns, followed by the groups of its `split` patterns, and facts in its path."""

    def __init__(self, mapping: Mapping, grid: Grid, path: str) -> None:
        self.grid = grid
        self._is_strict = not mapping.signatures
        self.names = list(grid.header)
        self.positions = {
            column_key(name): at for at, name in reversed(list(enumerate(self.names)))
        }
        self._exact = {name: at for at, name in enumerate(self.names)}  # `M` may stand beside `m`
        self._splits: list[tuple[int, re.Pattern[str]]] = []
        self.constants: dict[str, str] = {}
        for pattern in mapping.path:
            for name, value in groups_of(pattern, path.replace("\\", "/")).items():
                self.constants[name] = self.constants.get(name) or value
        for column, pattern in mapping.split.items():
            self._add_split(column, re.compile(pattern, re.IGNORECASE))
        self._spellings = {
            column_key(column): {fold(written): meant for written, meant in table.items()}
            for column, table in mapping.translate.items()
        }

    def _add_split(self, column: str, pattern: re.Pattern[str]) -> None:
        if (source := self.position(column)) is not None:
            self._splits.append((source, pattern))
            for name in pattern.groupindex:
                self._exact[name] = self.positions[column_key(name)] = len(self.names)
                self.names.append(name)

    def position(self, name: str) -> int | None:
        """Where a column is. Only a format with signatures may name one that is not there."""
        position = self._exact.get(name, self.positions.get(column_key(name)))
        if position is None and self._is_strict and column_key(name) not in self.constants:
            raise InputError(
                f"{self.grid.name}: the mapping names the column '{name}', which is not there. "
                f"Choose from: {', '.join(self.names[:40])}."
            )
        return position

    def positions_of(self, names: Iterable[str]) -> set[int]:
        return {position for name in names if (position := self.position(name)) is not None}

    def rows(self, note: Note) -> Iterator[Row]:
        rows = self.grid.rows(note)
        return self._with_splits(rows) if self._splits else rows

    def _with_splits(self, rows: Iterator[Row]) -> Iterator[Row]:
        for number, cells in rows:
            extended = list(cells)
            for source, pattern in self._splits:
                found = pattern.search(text_of(cells[source]))
                extended += [(found and found[name]) or "" for name in pattern.groupindex]
            yield number, extended

    def numeric(self, positions: set[int]) -> set[int]:
        """Those of the columns whose first cells are numbers."""
        sample = [cells for _, cells in islice(self.grid.rows(), _SAMPLE_ROWS)]
        filled = {at: {row[at] for row in sample if not is_missing(row[at])} for at in positions}
        return {
            at
            for at, cells in filled.items()
            if all(self.grid.number(cell) is not None for cell in cells)
        }

    def accepts(self, accepted: str, cell: Cell) -> bool:
        """Whether a cell is a value that a condition names."""
        if accepted == "*":
            return cell != ""
        text = text_of(cell)
        if bound := _BOUND.fullmatch(accepted):
            number = self.grid.number(text.removesuffix("%"))
            limit = float(bound[2])
            return number is not None and (number > limit if bound[1] == ">" else number < limit)
        if "*" in accepted:
            return bool(text) and fnmatchcase(fold(text), fold(accepted).replace("[", "[[]"))
        return self.grid.canonical(text) == self.grid.canonical(accepted)

    def translated(self, name: str, text: str) -> str:
        return self._spellings.get(column_key(name), {}).get(fold(text), text)


@dataclass(frozen=True)
class Values:
    """One row, as seen from one column of figures, whose name may have `groups` of its own."""

    fields: Fields
    cells: list[Cell]
    groups: dict[str, str]

    def position(self, name: str) -> int | None:
        """The column that holds a name's value; None where the value is the same in every row."""
        return None if column_key(name) in self.groups else self.fields.position(name)

    def written(self, name: str) -> str:
        if (position := self.position(name)) is not None:
            return text_of(self.cells[position])
        return self.groups.get(column_key(name)) or self.fields.constants.get(column_key(name), "")

    def text(self, name: str) -> str:
        return self.fields.translated(name, self.written(name))

    def fill(self, template: str | None) -> str | None:
        """The template with its placeholders replaced; None if they are all empty."""
        if not template or (names_in(template) and not any(self._placeholders(template))):
            return None
        return " ".join(_PLACEHOLDER.sub(lambda found: self._first(found[1]), template).split())

    def fill_all(self, template: str | None) -> str | None:
        """As `fill`, but None if any placeholder is empty."""
        return self.fill(template) if all(self._placeholders(template or "")) else None

    def _placeholders(self, template: str) -> Iterator[str]:
        return (self._first(group) for group in _PLACEHOLDER.findall(template))

    def _first(self, alternatives: str) -> str:
        return next(filter(None, map(self.text, alternatives.split("|"))), "")

    def meets(self, condition: Condition) -> bool:
        is_excepted = bool(condition.unless) and self._has(condition.unless)
        return self._has(condition.when) and not is_excepted

    def _has(self, when: When) -> bool:
        return all(
            any(self.fields.accepts(accepted, self.written(name)) for accepted in choices)
            for name, choices in when.items()
        )
