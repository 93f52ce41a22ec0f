"""Read the figures of one table."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from kernelindex.model.figure import Figure
from kernelindex.readers.derive import SpeedupDeriver
from kernelindex.readers.documents.tables.findings import STOCK_LIBRARY, Finding
from kernelindex.readers.documents.tables.layout import Layout, layouts_of
from kernelindex.readers.documents.tables.measures import statistic_of
from kernelindex.readers.documents.tables.naming import Namer
from kernelindex.readers.documents.tables.ratios import RatioSolver
from kernelindex.readers.documents.tables.readings import readings_in
from kernelindex.readers.documents.tables.setting import Setting
from kernelindex.readers.formats.document import Table, Text
from kernelindex.readers.keys import Context, TableKeys
from kernelindex.readers.lexicon.scope import Scope
from kernelindex.readers.prose.reader import read_prose

_MAX_QUOTE = 300


def read_table(table: Table, scope: Scope) -> Iterator[Figure]:
    """The figures that a table states, then the speedups that follow from them."""
    caption = table.caption.content if table.caption else ""
    keys = _Keys(table, scope.context.captioned(caption))
    for layout in layouts_of(table):
        findings = _findings(Setting(layout, caption, scope))
        figures = {finding: _figure(finding, layout) for finding in findings}
        for finding, figure in figures.items():
            keys.name(figure, finding.reading.slot.cell.text, finding.reading.quantity.start)
            if finding.sides:
                subject, baseline = (figures[side] for side in finding.sides)
                figure.links = (("subject_timing", subject), ("baseline_timing", baseline))
        yield from figures.values()
        yield from _derived(figures)
        yield from _in_sentences(layout, scope, keys)


class _Keys:
    """Finds a cell in the table as it was written, whatever layout was read into it."""

    def __init__(self, table: Table, context: Context) -> None:
        self._table, self._context = table, context

    @cached_property
    def _keys(self) -> TableKeys:
        rows = [[cell.content for cell in row] for row in self._table.rows]
        return TableKeys(rows, self._table.header_rows, self._context)

    @cached_property
    def _places(self) -> dict[int, tuple[int, int]]:
        places: dict[int, tuple[int, int]] = {}
        for row, cells in enumerate(self._table.rows):
            for column, cell in enumerate(cells):
                places.setdefault(id(cell), (row, column))
        return places

    def name(self, figure: Figure, cell: Text, offset: int) -> None:
        figure.statement, figure.qualifier = self._keys.at(*self._places[id(cell)], offset)
        figure.key = f"{self._context.conditions}\0{figure.key}"

    def context_of(self, cell: Text) -> Context:
        """For a cell that holds sentences."""
        return self._context._replace(lead_in=self._keys.row_at(*self._places[id(cell)]))


def _in_sentences(layout: Layout, scope: Scope, keys: _Keys) -> Iterator[Figure]:
    """A cell that holds a sentence is prose, about whatever the short cells of its row name."""
    seen = set()
    for row in layout.rows[layout.header_rows :]:
        names = [cell.content for cell in row if cell.kind == "label" and not cell.is_sentence]
        for cell in row:
            if cell.is_sentence and cell not in seen:
                seen.add(cell)
                narrowed = scope.within(" | ".join(names[:8]), "sentence")
                narrowed = replace(narrowed, context=keys.context_of(cell.text))
                subject = names[0] if names and row[0].content == names[0] else None
                yield from read_prose(cell.text, narrowed.stating("sentence", subject=subject))


def _findings(setting: Setting) -> list[Finding]:
    readings = list(readings_in(setting))
    if not readings:
        return []
    namer = Namer(setting)
    findings = [Finding(reading, namer.describe(reading)) for reading in readings]
    RatioSolver(findings).solve()
    return findings


def _figure(finding: Finding, layout: Layout) -> Figure:
    reading, quantity = finding.reading, finding.reading.quantity
    # A ratio in a column of its own describes the timing that it was computed from.
    description = (finding.sides[0] if finding.sides else finding).description
    overrides: dict[str, Any] = {"context": description.context}
    if finding.baseline or reading.metric != "speedup":
        overrides["baseline"] = finding.baseline
    dtype = finding.sides[1].description.scope.dtype if finding.sides else None
    if dtype and dtype != description.scope.dtype:
        overrides["context"] = {**description.context, "baseline_dtype": dtype}
    statistics = (statistic_of(label.value) for label in reversed(reading.slot.labels))
    series = description.scope.series(
        reading.metric,
        quantity.unit,
        "table",
        statistic=statistic_of(reading.part) or next(filter(None, statistics), None),
        is_baseline=not reading.is_relative and finding.standing > 0,
        **overrides,
    )
    place = reading.slot.cell.text.place_at(quantity.start)
    spread = quantity.spread / quantity.number if quantity.spread and quantity.number else None
    ends = sorted(end for end in (finding.value, finding.value_high) if end is not None)
    return Figure(
        series=series,
        key=_key(finding),
        figure=-quantity.number if quantity.sign == "-" else quantity.number,
        figure_high=quantity.high,
        value=ends[0] if ends else None,
        value_high=ends[1] if ends[1:] else None,
        bound=quantity.bound,
        shape=description.shape,
        line=place.line,
        page=place.page,
        anchor=place.anchor,
        quote=_quote(finding, layout),
        details={"spread": round(spread, 6)} if spread else None,
        retracted=reading.slot.cell.text.is_struck(quantity.start),
    )


def _key(finding: Finding) -> str:
    """The labels, and the unit's kind to tell apart the figures of one cell."""
    reading = finding.reading
    entries = reading.slot.cell.entries
    alike = [entry for entry in entries if entry.quantity.metric == reading.entry.quantity.metric]
    labels = (label.value for label in reading.slot.labels)
    position = f"{reading.quantity.unit or ''}#{alike.index(reading.entry)}"
    return "\0".join((*labels, reading.part, position))


def _quote(finding: Finding, layout: Layout) -> str:
    """The row as written, or in a wide table the row's labels and the cell."""
    slot = finding.reading.slot
    row = layout.rows[slot.row]
    if len(row) <= 20 and sum(len(cell.content) + 3 for cell in row) <= _MAX_QUOTE:
        texts = [cell.content for cell in dict.fromkeys(row)]
    else:
        texts = [*(label.value[:60] for label in slot.row_labels[:4]), slot.cell.content]
    return " ".join(" | ".join(texts).strip(" |").split())


def _derived(figures: dict[Finding, Figure]) -> Iterator[Figure]:
    """Each subject's speedup over the baseline of its case, where the table states none."""
    # "3 ms / 700 TFLOPS" is one measurement, so a cell gives one speedup at most.
    done = {finding.sides[0].reading.slot for finding in figures if finding.sides}
    stated_rows = {f.reading.slot.row for f in figures if f.reading.metric == "speedup"}
    cases: dict[object, list[Finding]] = defaultdict(list)
    for finding in figures:
        if finding.is_timing and finding.description.subject:
            cases[finding.reading.metric, finding.description.rivalry].append(finding)
    deriver = SpeedupDeriver()
    for rivals in cases.values():
        baseline = _baseline_among(rivals)
        for rival in rivals:
            slot = rival.reading.slot
            if not baseline or rival is baseline or slot in done or slot.row in stated_rows:
                continue
            name = baseline.name_beside(rival)
            if speedup := deriver.derive(figures[rival], figures[baseline], name):
                done.add(slot)
                yield speedup


def _baseline_among(rivals: list[Finding]) -> Finding | None:
    """Of several stock libraries the first will do; "Torch GEMM" and "Torch total" are parts."""
    best = max(rival.standing for rival in rivals)
    leaders = [rival for rival in rivals if rival.standing == best]
    makers = {(leader.description.subject or "").split()[0].lower() for leader in leaders}
    is_clear = len(leaders) == 1 or (best == STOCK_LIBRARY and len(makers) == len(leaders))
    return leaders[0] if best and is_clear else None
