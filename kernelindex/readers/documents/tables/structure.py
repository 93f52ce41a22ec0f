"""Which rows of a table are its header, and which columns label its rows."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from kernelindex.model.axes import is_axis
from kernelindex.model.dtypes import parse_dtype
from kernelindex.model.gpus import find_gpus
from kernelindex.readers.documents.tables.cells import Cell
from kernelindex.readers.documents.tables.measures import measure_of
from kernelindex.readers.documents.tables.vocabulary import DEVICES, REMARKS
from kernelindex.readers.lexicon.words import Words

ATTRIBUTES = Words(
    DEVICES,
    """precision, dtype, data type, model, method, framework, backend, implementation, kernel,
    unit, units, metric, dataset, config*, shape""",
)
_MAX_HEADER_ROWS = 5


@dataclass
class Roles:
    """Columns by what they do. Remarks and counts beside the results are in neither list."""

    labels: list[int] = field(default_factory=list)
    results: list[int] = field(default_factory=list)
    # For a result in a second group of columns, the setting that opens its group.
    own_setting: dict[int, int] = field(default_factory=dict)

    @cached_property
    def leading(self) -> list[int]:
        """The label columns to the left of every result."""
        return [at for at in self.labels if not self.results or at < self.results[0]]


def title_of(row: list[Cell]) -> str:
    """The text of a row that only names the rows below it."""
    written = {cell for cell in row if cell.content.strip(" -")}
    if len(written) != 1 or len(row) < 2:
        return ""
    (cell,) = written
    return cell.label if cell.kind in ("label", "named") else ""


def own_header(header: list[list[Cell]], column: int) -> str:
    cells = (row[column] for row in reversed(header))
    return next((cell.label for cell in cells if cell.content.strip(" -")), "")


def header_depth(rows: list[list[Cell]], marked: int | None) -> int:
    """Markup is a hint at best: Markdown marks one row, however many there are."""
    has_sizes = marked is not None and any(cell.is_whole_number for cell in rows[0])
    if len(rows) == 1 or (_is_measured(rows[0]) and not has_sizes and not _is_sweep(rows[0])):
        return 0
    depth = 1
    while depth < min(len(rows) - 1, _MAX_HEADER_ROWS):
        if not _continues_header(*rows[depth - 1 : depth + 2], is_marked=depth < (marked or 0)):
            break
        depth += 1
    return depth


def _is_measured(row: list[Cell]) -> bool:
    return any(
        cell.kind == "figures" and not cell.is_whole_number and not cell.entries[0].prefix
        for cell in row[1:]
    )


def _is_sweep(row: list[Cell]) -> bool:
    """A header of settings that are not whole, such as "Sparsity | 50% | 90%"."""
    return measure_of(row[0].content).kind in ("setting", "other") and len(row) > 2


def _continues_header(
    above: list[Cell], row: list[Cell], below: list[Cell], *, is_marked: bool
) -> bool:
    if title_of(above):
        return not _is_measured(row)
    if _is_measured(row) or title_of(row):
        return False
    has_spans = any(left is right and left.content for left, right in pairwise(above))
    is_stub_free = row[0] is above[0] or not row[0].content
    if is_numeric_row(row):
        return is_marked or (is_stub_free and (has_spans or _has_gaps(above)))
    over_figures = [cell for cell, under in zip(row, below, strict=True) if under.entries]
    heads_figures = 2 * sum(cell.kind != "empty" for cell in over_figures) > len(over_figures)
    is_incomplete = has_spans or _has_gaps(above) or above[0].kind == "empty"
    return is_marked or is_stub_free or (heads_figures and is_incomplete)


def is_numeric_row(row: list[Cell]) -> bool:
    written = [cell for cell in row[1:] if cell.kind != "empty"]
    return 2 * sum(bool(cell.entries) for cell in written) >= max(len(written), 1)


def _has_gaps(row: list[Cell]) -> bool:
    return any(not cell.content.strip(" -") for cell in row[1:])


def column_roles(header: list[list[Cell]], body: list[list[Cell]], width: int) -> Roles:
    roles = Roles()
    data = [row for row in body if any(cell.entries for cell in row)] or body
    opener, seen = None, set()
    for column in range(width):
        name = own_header(header, column)
        cells = [row[column] for row in data if row[column].kind != "empty"]
        is_leading = not roles.results and column < width - 1 and bool(header or len(body) > 1)
        if not cells:
            continue
        if _holds_results(cells, header, column, is_leading):
            roles.results.append(column)
            if opener is not None and name in seen:
                roles.own_setting[column] = opener
            seen.add(name)
        elif roles.results and measure_of(name).kind == "setting" and not is_axis(name):
            opener = column
        elif _labels_rows(cells, name, is_leading and not roles.labels, is_leading):
            roles.labels.append(column)
    return roles


def _holds_results(
    cells: list[Cell], header: list[list[Cell]], column: int, is_leading: bool
) -> bool:
    figures = [cell for cell in cells if cell.kind == "figures"]
    name = own_header(header, column)
    is_setting = measure_of(name).kind == "setting"
    if figures and any(measure_of(row[column].content).is_performance for row in header):
        is_input = is_setting or (column == 0 and measure_of(name).kind == "memory")
        return not (is_input and is_leading and all(cell.is_whole_number for cell in figures))
    if 2 * len(figures) <= len(cells):
        return not is_leading and any(cell.entries for cell in cells) and not REMARKS.occur_in(name)
    if is_setting:
        return any(
            c.entries[0].quantity.metric not in (None, "memory", "utilization") for c in figures
        )
    if not is_leading or name[:1].isdigit() or (column and find_gpus(name)):
        return True
    is_first = column == 0 and all(cell.entries[0].quantity.unit in (None, "%") for cell in figures)
    return not (is_first and header) and not _are_settings(figures)


def _are_settings(cells: list[Cell]) -> bool:
    """Whole numbers that were chosen rather than measured are small or round."""
    if not all(cell.is_whole_number or cell.entries[0].prefix for cell in cells):
        return False
    numbers = (cell.entries[0].quantity.number for cell in cells)
    if len(cells) < 3:  # too few for roundness to tell
        return all(number <= 8 or int(number).bit_count() == 1 for number in numbers)
    return all(number <= 16 or number % 8 == 0 or number % 50 == 0 for number in numbers)


def _labels_rows(cells: list[Cell], name: str, is_first: bool, is_leading: bool) -> bool:
    """Whether a column says which measurement a row is. A remark may be reworded at any time."""
    if is_first:
        return True
    if REMARKS.occur_in(name):
        return is_leading and not any(cell.is_sentence for cell in cells)
    if is_leading:
        return not any(cell.kind == "figures" and "." in cell.content for cell in cells) or all(
            cell.entries[0].quantity.number <= 1 for cell in cells if cell.entries
        )
    return bool(ATTRIBUTES.closing(name) or is_axis(name) or parse_dtype(cells[0].content[:40]))
