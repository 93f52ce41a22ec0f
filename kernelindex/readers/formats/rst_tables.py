"""The tables of reStructuredText that are not drawn with bars."""

import csv
import re
from itertools import pairwise

from kernelindex.readers.formats.building import SpannedCell, joined, lay_out, text_at
from kernelindex.readers.formats.document import Text
from kernelindex.readers.formats.drawn import trimmed

SIMPLE_BORDER = re.compile(r"=++(?: ++=++)++\s*+")
_UNDERLINES = re.compile(r"-++(?: ++-++)*+\s*+")
_LIST_MARKERS = re.compile(r"\s*+(?:(?P<row>[*-])\s++(?=[*-](?:\s|$)))?(?P<cell>[*-])(?:\s++|$)")


def simple_table(lines: list[Text], where: str) -> list[list[Text]]:
    """Columns lie under the runs of "=" in the first line; a line of "-" joins those above it."""
    starts = [run.start() for run in re.finditer("=+", lines[0].content)]
    rows = []
    for line, below in pairwise(lines[1:]):
        content = line.content
        if (
            not content.strip()
            or SIMPLE_BORDER.fullmatch(content)
            or _UNDERLINES.fullmatch(content)
        ):
            continue
        kept = [at for at, start in enumerate(starts[: len(content)]) if start < len(content)]
        if _UNDERLINES.fullmatch(below.content):
            kept = [at for at in kept if below.content[starts[at] - 1 : starts[at]] != "-"]
        ends = [*(starts[at] for at in kept[1:]), len(content)]
        spans = [after - at for at, after in pairwise(kept)]
        last = len(starts) - kept[-1] if kept and _UNDERLINES.fullmatch(below.content) else 1
        rows.append(
            [
                SpannedCell(trimmed(line.slice(starts[at], end)), span)
                for at, end, span in zip(kept, ends, [*spans, last], strict=False)
            ]
        )
    return lay_out(rows, where)


def list_table(lines: list[Text], where: str) -> list[list[Text]]:
    rows: list[list[list[Text]]] = []
    for line in lines:
        markers = _LIST_MARKERS.match(line.content)
        if markers and markers["row"]:
            rows.append([])
        if markers and rows:
            rows[-1].append([line.slice(markers.end(), len(line.content))])
        elif rows:
            rows[-1][-1].append(trimmed(line))
    return lay_out([[SpannedCell(joined(cell)) for cell in row] for row in rows], where)


def csv_table(lines: list[Text], where: str) -> list[list[Text]]:
    rows = []
    for line in lines:
        try:
            cells = next(csv.reader([line.content.strip()], skipinitialspace=True), [])
        except csv.Error:
            continue
        rows.append([SpannedCell(text_at(cell, line.place_at(0))) for cell in cells])
    return lay_out(rows, where)
