"""Make a document of a PDF's pages: headings, paragraphs, captions and tables."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from kernelindex.readers.formats.columns import is_numeric
from kernelindex.readers.formats.document import Block, Document, Heading, Paragraph, Table, Text
from kernelindex.readers.formats.pdf.grid import grid_of
from kernelindex.readers.formats.pdf.lines import SOFT_HYPHEN, Line
from kernelindex.readers.formats.pdf.passages import (
    SENTENCE_END,
    Passage,
    heading_level,
    passages_of,
)

_REFERENCES = re.compile(r"(?:[\dIVX.]+ )?(?:references|bibliography|参考文献)", re.IGNORECASE)
_CITATION = re.compile(r"\[\d{1,3}\] |.{0,400}\b(?:19|20)\d\d[a-z]?[.,)]")


def compose(pages: list[list[Line]]) -> Document:
    _keep_real_hyphens([line for lines in pages for line in lines])
    sizes = [line.size for lines in pages for line in lines for _ in line.words]
    body_size = median(sizes)
    parts = [
        part
        for lines in _without_running_heads(pages)
        for part in _find_tables(passages_of(lines, body_size), body_size)
    ]
    parts = _rejoined(list(_without_references(parts)))
    headings = (p for p in parts if isinstance(p, Passage) and p.kind == "heading")
    opening = [heading for heading in headings if heading.lines[0].page == 1]
    title = max(opening, key=lambda heading: heading.lines[0].size, default=None)
    blocks = [part if isinstance(part, Table) else _block_of(part, title) for part in parts]
    return Document(blocks, title.text().content if title else None)


def _keep_real_hyphens(lines: list[Line]) -> None:
    """A hyphen at the end of a line stays where the document writes that compound elsewhere."""
    words = {word.text.lower().strip(".,;:()") for line in lines for word in line.words}
    for line, following in pairwise(lines):
        last, rest = line.words[-1], following.words[0].text
        stem = last.text.removesuffix(SOFT_HYPHEN)
        is_compound = f"{stem}-{rest}".lower().strip(".,;:()") in words or not rest[0].islower()
        if stem != last.text and is_compound:
            line.words[-1] = last._replace(text=f"{stem}-")


def _block_of(passage: Passage, title: Passage | None) -> Block:
    if passage.kind == "heading":
        return Heading(1 if passage is title else heading_level(passage), passage.text())
    return Paragraph(passage.text(), "caption" if passage.kind.endswith("caption") else "text")


def _without_running_heads(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop the top and bottom lines that recur from page to page, apart from their number."""

    def mark(line: Line) -> tuple[str, int]:
        return re.sub(r"^\d+|\d+$", "", line.text), round(line.baseline / 4)

    edges = Counter(
        mark(line)
        for lines in pages
        if lines
        for edge in {min(line.baseline for line in lines), max(line.baseline for line in lines)}
        for line in lines
        if abs(line.baseline - edge) < 2
    )
    return [[line for line in lines if edges[mark(line)] < 3] for lines in pages]


def _find_tables(passages: list[Passage], body_size: float) -> list[Passage | Table]:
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
        grid = None if in_plot else grid_of(lines)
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


def _without_references(parts: list[Passage | Table]) -> Iterator[Passage | Table]:
    in_references = False
    for part in parts:
        if isinstance(part, Passage) and part.kind == "heading":
            in_references = bool(_REFERENCES.fullmatch(part.lines[0].text))
        elif in_references and isinstance(part, Passage) and _CITATION.match(part.text().content):
            continue
        yield part


def _rejoined(parts: list[Passage | Table]) -> list[Passage | Table]:
    """Mend the paragraphs that the end of a column, a float or a footnote cut in two."""
    mended: list[Passage | Table] = []
    cut: Passage | None = None
    for part in parts:
        if isinstance(part, Table) or part.kind.endswith("caption"):
            mended.append(part)
            continue
        first = part.lines[0]
        if cut and part.size < 0.93 * cut.size:
            mended.append(part)
            continue
        is_sequel = not part.is_item and (len(part.lines) > 1 or not first.text[0].isupper())
        if cut and part.kind != "heading" and is_sequel:
            cut.lines += part.lines
        else:
            mended.append(part)
            cut = part
        if cut.kind != "prose" or cut.lines[-1].text.endswith(SENTENCE_END):
            cut = None
    return mended
