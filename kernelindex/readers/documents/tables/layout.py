"""Give each cell in the body of a table the headers and row labels that apply to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kernelindex.readers.documents.tables.cells import Cell, read_cell
from kernelindex.readers.documents.tables.measures import MAX_LABEL, measure_of
from kernelindex.readers.documents.tables.structure import (
    ATTRIBUTES,
    Roles,
    column_roles,
    header_depth,
    is_numeric_row,
    own_header,
    title_of,
)
from kernelindex.readers.formats.document import Table

_DITTO = ("", "-", "--", "–", "—", '"', "〃", "^")
_NUMBERING = re.compile(r"#|no\.?|id|index|idx|rank|序号|排名", re.IGNORECASE)
_MAX_LABELS = 12


class Label(NamedTuple):
    """A header or row label. `name` is what it is a value of: "Batch size" for "8"."""

    value: str
    name: str = ""


@dataclass(frozen=True, eq=False)
class Slot:
    """A cell in the body of a table. Its column's labels run from the top down."""

    cell: Cell
    row: int
    column: int
    row_labels: tuple[Label, ...]
    column_labels: tuple[Label, ...]
    section: str  # the nearest title above it that spans the table

    @property
    def labels(self) -> tuple[Label, ...]:
        section = (Label(self.section),) if self.section else ()
        return (*section, *self.row_labels, *self.column_labels)


@dataclass
class Layout:
    rows: list[list[Cell]]
    slots: list[Slot]  # every cell in a column of results
    header_rows: int
    corner: str  # the headers above the row labels


def layouts_of(table: Table) -> Iterator[Layout]:
    """One layout, or one for each part of a table whose columns repeat side by side."""
    known: dict[int, Cell] = {}
    for row in table.rows:
        known.update({id(text): read_cell(text) for text in row if id(text) not in known})
    rows = [[known[id(text)] for text in row] for row in table.rows]
    rows = [row for row in rows if any(cell.content for cell in row)]
    if not rows:
        return
    period = _period([cell.content for cell in rows[0]])
    for start in range(0, len(rows[0]), period):
        yield _lay_out([row[start : start + period] for row in rows], table.header_rows)


def _period(header: list[str]) -> int:
    width = len(header)
    for parts in (4, 3, 2):
        period = width // parts
        if period > 1 and header[0] != header[1] and header == header[:period] * parts:
            return period
    return width


def _lay_out(rows: list[list[Cell]], marked_header_rows: int | None) -> Layout:
    depth = header_depth(rows, marked_header_rows)
    header = [row for row in rows[:depth] if not title_of(row)]
    titles = [title for row in rows[:depth] if (title := title_of(row))][-2:]
    roles = column_roles(header, [row for row in rows[depth:] if not title_of(row)], len(rows[0]))
    corner = " ".join(dict.fromkeys(row[at].content for row in header for at in roles.leading[:3]))
    columns = _column_labels(header, roles)
    # Where the corner names what the columns vary, as "Batch size" over "1 | 8", it names no row.
    taken = {label.name for labels in columns.values() for label in labels}
    names = {at: name for at in roles.labels if (name := own_header(header, at)) not in taken}
    slots: list[Slot] = []
    section, above = "", dict[int, str]()
    for at, row in enumerate(rows[depth:], depth):
        if depth and (title := title_of(row)):
            section, above = title, {}
        elif _describes_columns(row, roles, columns):
            _relabel_columns(columns, row, roles, header)
        else:
            labels = _row_labels(row, roles.labels, names, above)
            whole = " ".join([*titles, section]).strip()
            for column in roles.results:
                own = labels
                if (opener := roles.own_setting.get(column)) is not None:
                    setting = Label(row[opener].label, own_header(header, opener))
                    own = (*(label for label in labels if not label.value.isdigit()), setting)
                if row[column].kind != "empty" and _starts_at(rows, at, column):
                    slots.append(Slot(row[column], at, column, own, columns[column], whole))
    return Layout(rows, slots, depth, corner[:MAX_LABEL])


def _starts_at(rows: list[list[Cell]], row: int, column: int) -> bool:
    """A cell that spans is read once."""
    left = rows[row][column - 1] if column else None
    above = rows[row - 1][column] if row else None
    return rows[row][column] not in (left, above)


def _column_labels(header: list[list[Cell]], roles: Roles) -> dict[int, tuple[Label, ...]]:
    results = roles.results
    columns: dict[int, list[Label]] = {column: [] for column in results}
    for depth, row in enumerate(header):
        stub = row[roles.leading[-1]].label if roles.leading else ""
        is_upper = depth < len(header) - 1
        # Markdown has no spans, so a group's name is followed by blank cells. A true span says
        # how far it reaches.
        has_spans = any(row[at] is row[at - 1] and row[at].content for at in results[1:])
        carried, is_sweep = "", is_numeric_row(row)
        for column in results:
            value = row[column].label if _is_written(row[column]) else ""
            is_nameless = not any(_is_written(other[column]) for other in header[depth:])
            if not value and (is_nameless or (is_upper and not has_spans)):
                value = carried
            carried = value
            if value and not (depth and row[column] is header[depth - 1][column]):
                is_size = is_sweep and row[column].kind == "figures"
                _add_label(columns[column], value, stub if is_size else None)
    return {column: tuple(labels) for column, labels in columns.items()}


def _is_written(cell: Cell) -> bool:
    return cell.kind != "empty" or cell.content in ("%", "x", "×", "Δ", "#")


def _add_label(labels: list[Label], value: str, stub: str | None) -> None:
    """A number in a header is a value of the setting named above it, or in the corner (`stub`)."""
    if stub is None:
        labels.append(Label(value))
    elif labels and measure_of(labels[-1].value).kind == "setting":
        labels[-1] = Label(value, labels[-1].value)
    elif ATTRIBUTES.occur_in(stub) and measure_of(stub).kind != "setting":
        labels.append(Label(value))
    else:
        labels.append(Label(value, re.split(r"[\\/]", stub)[-1].strip()))


def _row_labels(
    row: list[Cell], columns: list[int], names: dict[int, str], above: dict[int, str]
) -> tuple[Label, ...]:
    """A blank label repeats the one above it, until a label to its left changes."""
    labels, is_same_group = [], True
    for column in columns[:_MAX_LABELS]:
        cell, name = row[column], names.get(column, "")
        value = cell.label
        if is_same_group and value in _DITTO:
            value = above.get(column, "")
        elif value != above.get(column):
            is_same_group = False
        above[column] = value
        is_spanned = column > 0 and cell is row[column - 1]
        is_numbering = value.isdigit() and _NUMBERING.fullmatch(name) and len(columns) > 1
        if value not in _DITTO and not is_spanned and not is_numbering:
            labels.append(Label(value, name))
    return tuple(labels)


def _describes_columns(
    row: list[Cell], roles: Roles, columns: dict[int, tuple[Label, ...]]
) -> bool:
    """Whether a row in the body repeats the header, or gives each column's GPU or batch size."""
    cells = [row[column] for column in roles.results if row[column].kind != "empty"]
    stub = _stub_of(row, roles)
    if len(cells) < 2 or any(cell.entries and not cell.is_whole_number for cell in cells):
        return False
    if any(cell.entries for cell in cells):
        headers = (label.value for labels in columns.values() for label in labels)
        is_setting = len(roles.labels) == 1 and measure_of(stub).kind == "setting"
        return is_setting and not any(measure_of(header).is_performance for header in headers)
    is_named = not stub or ATTRIBUTES.closing(stub) or measure_of(stub).kind == "setting"
    return bool(is_named) and 2 * len(cells) > len(roles.results)


def _stub_of(row: list[Cell], roles: Roles) -> str:
    return row[roles.leading[0]].label if roles.leading else ""


def _relabel_columns(
    columns: dict[int, tuple[Label, ...]], row: list[Cell], roles: Roles, header: list[list[Cell]]
) -> None:
    stub = _stub_of(row, roles)
    repeats_header = not stub or any(stub == _stub_of(other, roles) for other in header)
    for column, labels in columns.items():
        value = row[column].label
        if repeats_header:
            kept, name = labels[:-1], labels[-1].name if labels else ""
        else:
            kept, name = tuple(label for label in labels if label.name != stub), stub
        columns[column] = (*kept, Label(value, name))[-_MAX_LABELS:] if value else kept
