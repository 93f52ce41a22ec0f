"""The tables that `triton.testing.perf_report` saves and prints. They have no signature."""

import re
from itertools import pairwise

from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.grid import Grid, Row, unique_names
from kernelindex.readers.lexicon.numbers import Cell
from kernelindex.readers.paths import path_parts, suffix
from kernelindex.readers.text import decode, head, per_snapshot, plainly_typed

# Every number has the same decimals, even a size: 8388608.000000.
_SIX_DECIMALS = re.compile(r"[^\n]+\n\d+\.0{6}(?:,-?\d+\.\d{6})+\n")
# The plot's name, the columns' names, then rows numbered from 0.
_PRINTED = re.compile(r"^(\S[^\n]{0,200}):\n( +\S.*)\n(0 +\S.*\n(?:\d+ +\S.*\n)*)", re.MULTILINE)
_LOG_SUFFIXES = ("log", "out", "txt", "")


@per_snapshot
def printed_tables(snapshot: Snapshot) -> list[Grid]:
    if suffix(snapshot) not in _LOG_SUFFIXES or not head(snapshot):
        return []
    text = plainly_typed(decode(snapshot)) + "\n"
    if "```" in text:
        return []  # a document
    grids, line, counted = [], 1, 0
    for found in _PRINTED.finditer(text):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        if grid := _printed_table(snapshot.name, found, line):
            grids.append(grid)
    return grids


def _printed_table(name: str, found: re.Match[str], line: int) -> Grid | None:
    """Names may hold spaces, but each ends where the numbers below it do."""
    plot, heading, body = found.groups()
    lines = body.splitlines()
    ends = [cell.end() for cell in re.finditer(r"\S+", lines[0])]
    if len(ends) < 3 or ends[-1] != len(heading.rstrip()):
        return None
    spans = list(pairwise(ends))
    rows: list[Row] = []
    for number, text in enumerate(lines, line + 2):
        cells: list[Cell] = list(text.split()[1:])
        if len(cells) == len(spans):
            rows.append((number, cells))
    header = unique_names([heading[start:end].strip() for start, end in spans])
    return Grid(name, header, lambda note: iter(rows), True, line + 1, sheet=plot)


def is_perf_report(snapshot: Snapshot) -> bool:
    if suffix(snapshot) != "csv":
        return bool(printed_tables(snapshot))
    if _SIX_DECIMALS.match(head(snapshot)):
        return True
    index = snapshot.sibling("results.html") or b""
    return f"{path_parts(snapshot)[0]}.png".encode() in index
