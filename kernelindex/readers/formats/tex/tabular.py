"""Collect the cells of one LaTeX tabular."""

from kernelindex.readers.formats.building import SpannedCell, TextBuilder, lay_out
from kernelindex.readers.formats.document import Table, Text


class Tabular:
    """`outer_text` is the text that it interrupts; `depth` the brace depth of its cells."""

    def __init__(self, where: str, outer_text: TextBuilder, depth: int) -> None:
        self.outer_text = outer_text
        self.depth = depth
        self.columns = 1  # the spans of the cell being read
        self.rows = 1
        self._where = where
        self._written: list[list[SpannedCell]] = [[]]
        self._tall: list[tuple[int, int, int]] = []  # row, column and height of each \multirow
        self._column = 0
        self._header_rows: int | None = None

    def end_cell(self, text: Text) -> None:
        if self.rows != 1 and text.content:
            self._tall.append((len(self._written) - 1, self._column, self.rows))
        self._written[-1].append(SpannedCell(text, self.columns))
        self._column += self.columns
        self.columns = self.rows = 1

    def end_row(self) -> None:
        self._written.append([])
        self._column = 0

    def end_header(self) -> None:
        self._header_rows = self._header_rows or len(self._written) - 1

    def finish(self) -> Table:
        grid = lay_out([row for row in self._written if row], self._where)
        for top, left, height in self._tall:
            if top < len(grid) and left < len(grid[top]):
                _stretch(grid, top, left, height)
        kept = [row for row in grid if any(cell.content for cell in row)]
        has_header = self._header_rows and self._header_rows < len(kept)
        return Table(kept, self._header_rows if has_header else None)


def _stretch(grid: list[list[Text]], top: int, left: int, height: int) -> None:
    """Unlike HTML, LaTeX writes out the cells that a span covers. A negative height goes up."""
    text = grid[top][left]
    right = left + 1
    while right < len(grid[top]) and grid[top][right] is text:
        right += 1
    step = 1 if height > 0 else -1
    for row in range(top + step, top + height, step):
        if not 0 <= row < len(grid) or any(cell.content for cell in grid[row][left:right]):
            return
        grid[row][left:right] = [text] * (right - left)
