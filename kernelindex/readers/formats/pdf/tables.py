"""Find the tables among the loose lines of a PDF page, and their cells."""

import math
import re
from itertools import groupby, pairwise
from statistics import median

from kernelindex.readers.formats.builder import joined, text_at
from kernelindex.readers.formats.columns import Fragment, arrange, is_numeric
from kernelindex.readers.formats.document import Place, Table, Text
from kernelindex.readers.formats.pdf.lines import Line, Word
from kernelindex.readers.formats.pdf.passages import Passage

_PLAIN_NUMBER = re.compile(r"[-−+]?\d[\d.,]*+[×x%]?")
_MAX_LINES = 2_000  # far more than a page holds


def find_tables(passages: list[Passage], body_size: float) -> list[Passage | Table]:
    """Loose lines are a table beside a table's caption, and a plot's labels before a figure's."""
    runs = _runs_of(passages)
    parts: list[Passage | Table] = []
    used: set[int] = set()
    for at, loose in enumerate(runs):
        if loose[0].kind != "loose":
            parts += [] if at in used else loose
            continue
        lines = [line for passage in loose for line in passage.lines]
        neighbour = _caption_beside(runs, at, lines, used)
        in_plot = neighbour is None and _precedes_figure_caption(runs, at)
        grid = None if in_plot else _grid_of(lines)
        if grid and neighbour is not None:
            caption = runs[neighbour][0]
            if parts and parts[-1] is caption:
                parts.pop()
            used.add(neighbour)
            parts.append(Table(grid, None, caption.text()))
        elif grid and _is_plainly_a_table(grid):
            parts.append(Table(grid))
        elif not in_plot:
            parts += [p for p in loose if p.word_count >= 3 and p.lines[0].size > 0.8 * body_size]
    return parts


def _runs_of(passages: list[Passage]) -> list[list[Passage]]:
    """Loose passages that stand together on the page, and every other passage by itself."""
    runs: list[list[Passage]] = []
    for is_loose, group in groupby(passages, lambda passage: passage.kind == "loose"):
        members = list(group)
        runs += _split_at_gaps(members) if is_loose else [[passage] for passage in members]
    return runs


def _split_at_gaps(loose: list[Passage]) -> list[list[Passage]]:
    """By height, not drawing order: a label for several rows may be drawn before all of them."""
    band_of: dict[int, int] = {}
    band, bottom = 0, -math.inf
    for at, passage in sorted(enumerate(loose), key=lambda entry: entry[1].lines[0].baseline):
        band += passage.lines[0].baseline - bottom > 4 * passage.size
        band_of[at], bottom = band, max(bottom, passage.lines[-1].baseline)
    runs: dict[int, list[Passage]] = {}
    for at, passage in enumerate(loose):
        runs.setdefault(band_of[at], []).append(passage)
    return list(runs.values())


def _caption_beside(
    runs: list[list[Passage]], at: int, lines: list[Line], used: set[int]
) -> int | None:
    """The table caption just above or below these lines. One that is free comes first."""
    top, bottom = min(line.baseline for line in lines), max(line.baseline for line in lines)
    candidates = []
    for index in (at - 1, at + 1):
        if 0 <= index < len(runs) and runs[index][0].kind == "table caption":
            caption = runs[index][0].lines
            distance = max(top - caption[-1].baseline, caption[0].baseline - bottom)
            if index not in used and distance < 6 * caption[0].size:
                candidates.append(index)
    return candidates[0] if candidates else None


def _precedes_figure_caption(runs: list[list[Passage]], at: int) -> bool:
    following = (run[0].kind for run in runs[at + 1 : at + 20] if run[0].kind != "loose")
    return next(following, None) == "figure caption"


def _is_plainly_a_table(grid: list[list[Text]]) -> bool:
    """With no caption to vouch for it, a table needs a header of words and well-filled rows."""
    filled = sum(bool(cell.content) for row in grid for cell in row)
    named = sum(bool(cell.content) and not is_numeric(cell.content) for cell in grid[0])
    numbers = sum(is_numeric(cell.content) for row in grid[1:] for cell in row)
    is_full = filled >= 0.75 * len(grid) * len(grid[0])
    return len(grid) >= 3 and named >= 2 and is_full and 4 * numbers >= filled


def _grid_of(lines: list[Line]) -> list[list[Text]] | None:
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
