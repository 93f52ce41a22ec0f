"""Turn the loose lines of a PDF page into a table."""

import re
from itertools import pairwise
from statistics import median

from kernelindex.readers.formats.building import joined, text_at
from kernelindex.readers.formats.columns import Fragment, arrange, is_numeric
from kernelindex.readers.formats.document import Place, Text
from kernelindex.readers.formats.pdf.lines import Line, Word

_PLAIN_NUMBER = re.compile(r"[-−+]?\d[\d.,]*+[×x%]?")
_MAX_LINES = 2_000  # far more than a page holds


def grid_of(lines: list[Line]) -> list[list[Text]] | None:
    """The cells that these lines form, or None if they are no table of numbers."""
    if not 2 <= len(lines) <= _MAX_LINES:
        return None
    size = median(line.size for line in lines)
    rows = _rows_of(lines, size)
    place = Place(page=lines[0].page)
    grid = arrange([_fragments(words, size, place) for _, words in rows])
    if grid is None:
        return None
    heights = [baseline for baseline, _ in rows]
    numeric = [at for at, row in enumerate(grid) if any(is_numeric(c.content) for c in row[1:])]
    if not numeric:
        return None
    for column in range(min(3, len(grid[0]) - 1)):
        _spread_centred_labels(grid, heights, numeric, column)
    _settle_between_rows(grid, heights, size)
    return [row for row in grid[: numeric[-1] + 1] if any(cell.content for cell in row)]


def _settle_between_rows(grid: list[list[Text]], heights: list[float], size: float) -> None:
    """Text centred beside two lines stands half a line off. Move it into the gaps of one."""
    for at in range(1, len(grid)):
        upper, lower = grid[at - 1], grid[at]
        clash = any(
            above.content and below.content for above, below in zip(upper, lower, strict=True)
        )
        if heights[at] - heights[at - 1] < 0.8 * size and not clash:
            grid[at - 1] = [
                below if below.content else above for above, below in zip(upper, lower, strict=True)
            ]
            grid[at] = [Text("", ()) for _ in lower]


def _rows_of(lines: list[Line], size: float) -> list[tuple[float, list[Word]]]:
    """Word processors draw a table cell by cell, so rows are found by height."""
    rows: list[tuple[float, list[Word]]] = []
    for line in sorted(lines, key=lambda line: line.baseline):
        if rows and line.baseline - rows[-1][0] < 0.35 * size:
            rows[-1][1].extend(line.words)
        else:
            rows.append((line.baseline, list(line.words)))
    return [(baseline, sorted(words, key=lambda word: word.left)) for baseline, words in rows]


def _fragments(words: list[Word], size: float, place: Place) -> list[Fragment]:
    groups = [[words[0]]]
    for before, word in pairwise(words):
        gap = word.left - before.right
        two_numbers = _PLAIN_NUMBER.fullmatch(before.text) and _PLAIN_NUMBER.fullmatch(word.text)
        if gap > 0.75 * size or two_numbers:
            groups.append([])
        groups[-1].append(word)
    return [
        Fragment(group[0].left, group[-1].right, joined(text_at(w.text, place) for w in group))
        for group in groups
    ]


def _spread_centred_labels(
    grid: list[list[Text]], heights: list[float], numeric: list[int], column: int
) -> None:
    """A label for several rows is often set at their middle. Give it to each of them."""
    first, last = numeric[0], numeric[-1]
    labelled = [at for at in range(first, last + 1) if grid[at][column].content]
    if not labelled or labelled[0] == first or labelled[-1] == last:
        return
    rows = set(numeric)
    waiting = list(numeric)
    spread: dict[int, Text] = {}
    for at in labelled:
        if not waiting or waiting[0] > at:
            return
        mirror = 2 * heights[at] - heights[waiting[0]]
        end = min(range(len(waiting)), key=lambda index: abs(heights[waiting[index]] - mirror))
        spread |= dict.fromkeys(waiting[: end + 1], grid[at][column])
        waiting = waiting[end + 1 :]
    if waiting:
        return
    for at in labelled:
        if at not in rows:
            grid[at][column] = Text("", ())
    for at, label in spread.items():
        grid[at][column] = label
