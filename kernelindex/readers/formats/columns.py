"""Recover a grid from where its words stand, as in a PDF or a table aligned with spaces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kernelindex.readers.formats.builder import joined
from kernelindex.readers.formats.document import Text

_NUMERIC = re.compile(r"[(\[<>~≈∼+\-−×]{0,2}\d[\d.,]*+(?![\w-]*?[A-Za-z]\d)")
_MAX_HEADER_ROWS = 5
_MAX_COLUMNS = 60  # more than fit on a page or a terminal


class Fragment(NamedTuple):
    """Words that stand close together on one line."""

    left: float
    right: float
    text: Text

    @property
    def is_numeric(self) -> bool:
        return is_numeric(self.text.content)

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


@dataclass
class _Column:
    left: float
    right: float


def is_numeric(word: str) -> bool:
    return _NUMERIC.match(word[:40]) is not None


def arrange(rows: Sequence[Sequence[Fragment]]) -> list[list[Text]] | None:
    """One grid row for each row of fragments, or None if they do not line up in columns."""
    has_numbers = [any(fragment.is_numeric for fragment in row[1:]) for row in rows]
    if not any(has_numbers):
        return None
    body = [row for row, numeric in zip(rows, has_numbers, strict=True) if numeric]
    fullest = max(map(len, body))
    start = next(at for at, row in enumerate(rows) if has_numbers[at] and 2 * len(row) > fullest)
    columns = _find_columns(body, rows[:start])
    # A label for a group of rows has a line to itself, to the left of everything else.
    for row in rows[start:]:
        if len(row) == 1 and len(columns) <= _MAX_COLUMNS and row[0].right <= columns[0].left:
            columns.insert(0, _Column(row[0].left, row[0].right))
    if not 2 <= len(columns) <= min(_MAX_COLUMNS, 2 * fullest + 1):
        return None
    spans = [[_span_of(fragment, columns) for fragment in row] for row in rows]
    for at in range(min(start - 1, _MAX_HEADER_ROWS)):
        lower = (span for row in spans[at + 1 : min(start, at + 4)] for span in row)
        below = {column for first, last in lower for column in range(first, last + 1)}
        if len(rows[at]) < len(below):
            spans[at] = _centred_spans(rows[at], spans[at], columns, below)
    return [_cells(row, span, len(columns)) for row, span in zip(rows, spans, strict=True)]


def _find_columns(
    body: list[Sequence[Fragment]], header: Sequence[Sequence[Fragment]]
) -> list[_Column]:
    """The fullest rows go first, so that a cell spanning two columns cannot merge them."""
    columns: list[_Column] = []
    for row in sorted(body, key=len, reverse=True):
        for fragment in row:
            if not _widen(columns, fragment):
                columns.append(_Column(fragment.left, fragment.right))
            if len(columns) > _MAX_COLUMNS:
                return columns
    columns.sort(key=lambda column: column.left)
    for fragment in header[-1] if header else ():
        _widen(columns, fragment)
    return columns


def _widen(columns: list[_Column], fragment: Fragment) -> bool:
    """Whether the fragment lies in any column. If in just one, that column grows to hold it."""
    touched = [c for c in columns if fragment.left < c.right and c.left < fragment.right]
    if len(touched) == 1:
        touched[0].left = min(touched[0].left, fragment.left)
        touched[0].right = max(touched[0].right, fragment.right)
    return bool(touched)


def _span_of(fragment: Fragment, columns: list[_Column]) -> tuple[int, int]:
    overlaps = [min(c.right, fragment.right) - max(c.left, fragment.left) for c in columns]
    best = overlaps.index(max(overlaps))
    covered = [
        at
        for at, column in enumerate(columns)
        if at == best or overlaps[at] > (column.right - column.left) / 4
    ]
    # A number is one figure, however wide.
    return (best, best) if fragment.is_numeric else (covered[0], covered[-1])


def _centred_spans(
    row: Sequence[Fragment], spans: list[tuple[int, int]], columns: list[_Column], below: set[int]
) -> list[tuple[int, int]]:
    """Share the columns out among group headers, so that each is centred over its group."""
    pitch = (columns[-1].right - columns[0].left) / len(columns)
    limits = [first - 1 for first, _ in spans[1:]] + [len(columns) - 1]
    # For each column reached: the least cost of the headers so far, and their spans.
    best: dict[int, tuple[float, list[tuple[int, int]]]] = {-1: (0.0, [])}
    for fragment, (first, last), limit in zip(row, spans, limits, strict=True):
        options = [(first, last)]
        if first in below:
            lefts = range(max(first - 12, 0), first + 1)
            rights = range(last, min(limit, last + 12) + 1)
            options += [(left, right) for left in lefts for right in rights]
        reached: dict[int, tuple[float, list[tuple[int, int]]]] = {}
        for left, right in options:
            offset = abs((columns[left].left + columns[right].right) / 2 - fragment.centre) / pitch
            for end, (cost, chosen) in best.items():
                skipped = (left - end - 1) * (0.3 if chosen else 0.02)
                total = cost + offset + skipped + 0.3 * (left == 0 < right)
                if end < left and (right not in reached or total < reached[right][0]):
                    reached[right] = (total, [*chosen, (left, right)])
        if not reached:
            return spans
        best = reached
    return min((cost + 0.3 * (len(columns) - 1 - end), s) for end, (cost, s) in best.items())[1]


def _cells(row: Sequence[Fragment], spans: list[tuple[int, int]], width: int) -> list[Text]:
    groups: list[tuple[int, int, list[Text]]] = []
    for fragment, (first, last) in zip(row, spans, strict=True):
        if groups and first <= groups[-1][1]:
            start, end, texts = groups.pop()
            texts.append(fragment.text)
            groups.append((start, max(end, last), texts))
        else:
            groups.append((first, last, [fragment.text]))
    cells = [Text("", ()) for _ in range(width)]
    for first, last, texts in groups:
        cells[first : last + 1] = [joined(texts)] * (last - first + 1)
    return cells
