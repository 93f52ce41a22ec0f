"""Put together a document's texts, tables and captions while a format is being parsed."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace

from kernelindex.model.errors import LimitError
from kernelindex.model.limits import MAX_TABLE_COLUMNS
from kernelindex.readers.formats.document import Block, Paragraph, Place, Table, Text

_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060-\u2064\ufeff]")
_SPACES = re.compile(r"\s+")

# Spans and short rows fill positions that the source does not spell out. Holding a grid to a
# multiple of its written cells keeps time and memory linear in the size of the source.
_POSITIONS_PER_CELL = 50

_TABLE_CAPTION = re.compile(r"(?:Table|TABLE|Tab\.|表) ?(?:\d+|[IVX]+)? ?[:：.](?!\d)|表 ?\d+ ")
_MAX_SHARED = 1_000


class LineIndex:
    """Finds the line on which an offset stands."""

    def __init__(self, source: str, first_line: int = 1) -> None:
        self._breaks = [match.start() for match in re.finditer("\n", source)]
        self._first_line = first_line

    def line_at(self, offset: int) -> int:
        return self._first_line + bisect_left(self._breaks, offset)


class TextBuilder:
    """Joins pieces of text, with white space collapsed unless `verbatim`."""

    def __init__(self, *, verbatim: bool = False) -> None:
        self._verbatim = verbatim
        self._pieces: list[str] = []
        self._length = 0
        self._gap = ""
        self._places: list[tuple[int, Place]] = []
        self._struck: list[tuple[int, int]] = []

    def __bool__(self) -> bool:
        return self._length > 0

    def add(self, content: str, place: Place, *, struck: bool = False) -> None:
        """Add text that starts at `place`. Each line break in it moves to the next source line."""
        for number, line in enumerate(_INVISIBLE.sub("", content).split("\n")):
            if number:
                self._gap = self._gap + "\n" if self._verbatim else self._gap or " "
                if place.line is not None:
                    place = place._replace(line=place.line + 1)
            self._add_line(line, place, struck)

    def separate(self, gap: str = " ") -> None:
        """Keep what follows apart from what came before, by a space or a line break."""
        if self._verbatim:
            self._gap += gap
        elif self._gap != "\n":
            self._gap = gap

    def _add_line(self, line: str, place: Place, struck: bool) -> None:
        words = line if self._verbatim else _SPACES.sub(" ", line).strip()
        if not self._verbatim and line[:1].isspace():
            self.separate()
        if not words:
            return
        gap = self._gap if self._length else ""
        start = self._length + len(gap)
        self._pieces.append(gap + words)
        self._length = start + len(words)
        self._gap = " " if not self._verbatim and line[-1].isspace() else ""
        if not self._places or self._places[-1][1] != place:
            self._places.append((start, place))
        if struck:
            self._struck.append((start, self._length))

    def build(self) -> Text:
        return Text("".join(self._pieces), tuple(self._places), tuple(self._struck))


def text_at(content: str, place: Place, *, verbatim: bool = False) -> Text:
    builder = TextBuilder(verbatim=verbatim)
    builder.add(content, place)
    return builder.build()


def joined(texts: Iterable[Text], gap: str = " ") -> Text:
    """Several texts as one, which keeps their places."""
    parts = [text for text in texts if text.content]
    places: list[tuple[int, Place]] = []
    struck: list[tuple[int, int]] = []
    start = 0
    for part in parts:
        places += [(start + offset, place) for offset, place in part.places]
        struck += [(start + first, start + last) for first, last in part.struck]
        start += len(part.content) + len(gap)
    return Text(gap.join(part.content for part in parts), tuple(places), tuple(struck))


@dataclass
class SpannedCell:
    text: Text
    columns: int = 1
    rows: int = 1


def lay_out(written: list[list[SpannedCell]], where: str) -> list[list[Text]]:
    """The rectangular grid that these rows fill. `where` names the table in an error."""
    allowance = _POSITIONS_PER_CELL * sum(len(cells) + 1 for cells in written) + MAX_TABLE_COLUMNS
    grid: list[dict[int, Text]] = [{} for _ in written]
    # A span wider than all the cells of a row could be means "to the edge", as in colspan="100".
    widest = 2 * max(map(len, written), default=0) + _POSITIONS_PER_CELL // 2
    width = 0
    for top, cells in enumerate(written):
        left = 0
        for cell in cells:
            while left in grid[top]:
                left += 1
            right = left + min(cell.columns, widest)
            width = max(width, right)
            covered = grid[top : top + cell.rows]
            allowance -= len(covered) * (right - left)
            if width > MAX_TABLE_COLUMNS or allowance < 0:
                raise _too_large(where)
            for row in covered:
                row.update(dict.fromkeys(range(left, right), cell.text))
            left = right
    if width * len(grid) - sum(map(len, grid)) > allowance:
        raise _too_large(where)
    return [[row.get(column) or Text("", ()) for column in range(width)] for row in grid if row]


def _too_large(where: str) -> LimitError:
    return LimitError(
        f"{where}: this table has more than {MAX_TABLE_COLUMNS:,} columns, or spans far more "
        "cells than it holds. Split it, or correct its spans."
    )


def captioned(blocks: list[Block], captions: list[Text]) -> list[Block]:
    """The contents of a float, with its captions: in order, where each table has one."""
    tables = {at: block for at, block in enumerate(blocks) if isinstance(block, Table)}
    is_paired = len(captions) == len(tables) and not any(t.caption for t in tables.values())
    # A shared caption is context for each table but is stated once, so its copies have no place.
    shared = Text(" ".join(text.content for text in captions)[:_MAX_SHARED], ((0, Place()),))
    result = list(blocks)
    for index, (at, table) in enumerate(tables.items()):
        if is_paired:
            result[at] = replace(table, caption=captions[index])
        elif captions:
            own = table.caption or Text("", ())
            is_short = len(own.content) < _MAX_SHARED
            result[at] = replace(table, caption=joined([own, shared]) if is_short else own)
    return result if is_paired else [*result, *(Paragraph(text, "caption") for text in captions)]


def with_captions(blocks: list[Block]) -> list[Block]:
    """Attach each "Table 2: ..." paragraph to the bare table before it, or else after it."""
    result: list[Block] = []
    for block in blocks:
        pair = (result[-1], block) if result else ()
        table = next((b for b in pair if isinstance(b, Table) and b.caption is None), None)
        caption = next((b for b in pair if isinstance(b, Paragraph) and _is_caption(b)), None)
        if table and caption:
            result[-1] = replace(table, caption=caption.text)
        else:
            result.append(block)
    return result


def _is_caption(paragraph: Paragraph) -> bool:
    return paragraph.kind != "code" and bool(_TABLE_CAPTION.match(paragraph.text.content))
