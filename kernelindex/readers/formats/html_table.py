"""Collect the cells of one HTML table."""

import re
from dataclasses import dataclass, field

from kernelindex.readers.formats.building import SpannedCell, joined, lay_out
from kernelindex.readers.formats.document import Block, Boundary, Paragraph, Table, Text


def span_of(attributes: dict[str, str], name: str) -> int:
    """A cell's `colspan` or `rowspan`, which LaTeXML may give as a class."""
    written = re.match(r"\s*(\d{1,6})", attributes.get(name, "")) or re.search(
        rf"ltx_{name}_(\d{{1,6}})", attributes.get("class", "")
    )
    return max(int(written[1]), 1) if written else 1


@dataclass
class _Cell:
    columns: int
    rows: int
    is_header: bool
    blocks: list[Block] = field(default_factory=list)


class TableBuilder:
    def __init__(self, where: str) -> None:
        self._where = where
        self._rows: list[list[_Cell]] = []
        self._head_rows = 0
        self._headers_are_guessed = False
        self._caption: Text | None = None
        self._strays: list[Block] = []

    def start_row(self, *, in_head: bool) -> None:
        self._head_rows += in_head and self._head_rows == len(self._rows)
        self._rows.append([])

    def start_cell(self, columns: int, rows: int, *, is_header: bool, guessed: bool) -> None:
        if not self._rows:
            self._rows.append([])
        self._rows[-1].append(_Cell(columns, rows, is_header))
        self._headers_are_guessed |= guessed

    def add(self, block: Block) -> None:
        if isinstance(block, Paragraph) and block.kind == "caption" and not self._rows:
            self._caption = block.text
        elif self._rows and self._rows[-1]:
            self._rows[-1][-1].blocks.append(block)
        else:
            self._strays.append(block)

    def finish(self) -> list[Block]:
        """The table, or its contents where it only arranges a page."""
        contents = [block for row in self._rows for cell in row for block in cell.blocks]
        if any(_is_grid(block) for block in contents) or not any(row[1:] for row in self._rows):
            caption = [Paragraph(self._caption, "caption")] if self._caption else []
            return [*self._strays, *caption, *contents]
        cells = [
            [SpannedCell(_text_of(cell), cell.columns, cell.rows) for cell in row]
            for row in self._rows
        ]
        grid = lay_out(cells, self._where)
        return [*self._strays, Table(grid, self._header_rows(), self._caption)]

    def _header_rows(self) -> int | None:
        if self._headers_are_guessed:
            return None
        marked = (all(cell.is_header for cell in row) for row in self._rows)
        leading = next((at for at, is_header in enumerate(marked) if not is_header), 0)
        return self._head_rows or leading or None


def _is_grid(block: Block) -> bool:
    return isinstance(block, Table) and len(block.rows) > 1


def _text_of(cell: _Cell) -> Text:
    texts: list[Text] = []
    for block in cell.blocks:
        if isinstance(block, Table):
            texts += [text for row in block.rows for text in dict.fromkeys(row)]
        elif not isinstance(block, Boundary):
            texts.append(block.text)
    return joined(texts, "\n")
