"""What a table as a whole, and the text around it, say about its numbers."""

import re
from collections import defaultdict
from functools import cached_property

from kernelindex.readers.documents.tables.datasheet import is_datasheet, rated_columns
from kernelindex.readers.documents.tables.layout import Layout, Slot
from kernelindex.readers.documents.tables.measures import Measure, kinds_in, measure_of, unit_in
from kernelindex.readers.documents.tables.vocabulary import GIVEN, SPEED_METRICS, Kind
from kernelindex.readers.lexicon.quantities import find_quantities
from kernelindex.readers.lexicon.scope import Scope
from kernelindex.readers.lexicon.sentences import sentences
from kernelindex.readers.lexicon.words import Words

_DECLARED_UNIT = re.compile(
    r"[(\[（](?P<bracketed>[^()\[\]（）]{1,40})[)\]）]"
    r"|(?:\bin |\bunits?(?: is| are)?:? |单位[为是：:]? ?)(?=(?P<named>[^,;:]{1,24}))"
    r"|(?<![\w./])(?P<plain>(?:[KMGTP]FL?OP|[GT]OPS|[KMGT]i?B/s|[a-z]{1,12}(?:/| per )s|[TQRF]PS\b"
    r"|[nµμm]s\b)[\w/]{0,8})",
    re.IGNORECASE,
)
_STATED_FIGURE = re.compile(r"\d[kKM+]? ?(?:[a-z]{2,6} )?$")
_ABOUT_TABLES = Words("""
    report*, numbers, figures, results, table*, below, above, following, all, values, measured,
    show*, unit, units, metric, 单位, 下表, 结果
""")
_TABLE_NUMBER = re.compile(r"^(?:Table|TABLE|Tab\.) ?\w{1,5}[.:]? ")
_COUNTS = re.compile(r"(?i)\b(?:sizes|numbers? of|counts?|configurations?|parameters)\b")
_TALLIES = re.compile(r"(?i)\b(?:param\w*|instruction|operation|FLOP) counts?\b|number of param")
_UNKNOWN_UNIT = re.compile(r"\([A-Z]{1,4}\):?$")
_PLAIN_METRICS: dict[Kind, Words] = {
    "latency": Words("latency, latencies, time, times, timing, timings, runtime*, 耗时, 延迟"),
    "throughput": Words("throughput*, generation rate*, 吞吐"),
}
_MODEL_STATISTICS = Words("params, param, parameters, top 1, acc, accuracy, mAP, mIoU, MACs")
_MAX_DESCRIPTION = 1000


class Setting:
    def __init__(self, layout: Layout, caption: str, scope: Scope) -> None:
        self.layout = layout
        self.scope = scope
        self.caption = caption[:_MAX_DESCRIPTION]
        # From the nearest to the farthest.
        self.descriptions = [
            text[-_MAX_DESCRIPTION:]
            for text in (self.caption, scope.lead_in, scope.heading)
            if text
        ]
        self._rows = {label.value for slot in layout.slots for label in slot.row_labels}
        self._columns = {label.value for slot in layout.slots for label in slot.column_labels}

    @cached_property
    def _column_measures(self) -> list[Measure]:
        measures = map(measure_of, self._columns)
        return [measure for measure in measures if measure.is_performance]

    @cached_property
    def is_transposed(self) -> bool:
        """Whether its rows, rather than its columns, say what is measured."""
        if any(not measure.is_relative for measure in self._column_measures):
            return False
        if any(measure_of(label).unit not in (None, "x") for label in self._rows):
            return True
        named = [measure_of(label) for label in self._rows if len(label.split()) <= 5]
        results = sum(measure.is_performance or measure.kind == "other" for measure in named)
        return 2 * results > len(self._rows)

    @cached_property
    def describes_itself(self) -> bool:
        """Whether some columns say what they hold, so that the caption may not cover the rest."""
        units = (entry.quantity.unit for slot in self.layout.slots for entry in slot.cell.entries)
        has_units = any(unit not in (None, "x", "%") for unit in units)
        return has_units or any(not measure.is_relative for measure in self._column_measures)

    @cached_property
    def states_ratios(self) -> bool:
        return any(measure.is_relative for measure in self._column_measures)

    @cached_property
    def introduction(self) -> str:
        """The caption's first sentence, or else the last one before the table."""
        if self.caption:
            return " ".join(list(sentences(_TABLE_NUMBER.sub("", self.caption)))[:1])
        return next(reversed(list(sentences(self.scope.lead_in[-_MAX_DESCRIPTION:]))), "")

    @cached_property
    def topics(self) -> set[Kind]:
        """What the nearest description that names any result speaks of."""
        for text in (self.layout.corner, self.introduction, self.caption, self.scope.heading):
            if topics := _topics_of(text):
                return topics
        return set()

    @cached_property
    def plain_metric(self) -> Kind | None:
        """What a table with no unit anywhere holds, if its description leaves no doubt."""
        if self.describes_itself or self.units or not self.topics <= {"speedup", *SPEED_METRICS}:
            return None
        cells = [slot.cell for slot in self.layout.slots if slot.cell.entries]
        if 2 * sum(cell.has_fraction for cell in cells) <= len(cells):
            return None  # a list of settings
        nearest = f"{self.layout.corner} {self.introduction} {self.scope.heading}"
        for text in (nearest, self.scope.lead_in[-_MAX_DESCRIPTION:]):
            named = [metric for metric, words in _PLAIN_METRICS.items() if words.occur_in(text)]
            if named:
                return named[0] if len(named) == 1 and "other" not in _topics_of(text) else None
        return self._metric_of_like_figures()

    def _metric_of_like_figures(self) -> Kind | None:
        """Text that reports "345 µs" beside a table of 300s and 400s tells what they are."""
        numbers = [e.quantity.number for slot in self.layout.slots for e in slot.cell.entries]
        around = " ".join((self.scope.lead_in[-_MAX_DESCRIPTION:], *self.scope.nearby[:4]))
        stated = [q for q in find_quantities(around) if q.metric in SPEED_METRICS]
        is_alike = any(min(numbers) <= q.number <= max(numbers) for q in stated if numbers)
        metrics = {quantity.metric for quantity in stated}
        is_clear = is_alike and len(metrics) == 1 and "other" not in _topics_of(around)
        return metrics.pop() if is_clear else None

    @cached_property
    def units(self) -> tuple[str, ...]:
        """The units that the nearest text to give any gives the whole table."""
        corner = measure_of(self.layout.corner)
        if corner.unit and corner.kind != "memory":
            return (corner.unit,)
        farther = [_about_tables(text[-_MAX_DESCRIPTION:]) for text in self.scope.nearby]
        if _COUNTS.search(self.introduction) and not any(
            slot.cell.has_fraction for slot in self.layout.slots
        ):
            farther = []
        for text in (*self.descriptions, *farther):
            if units := _units_declared(text):
                return units
            if "other" in _topics_of(text) or _UNKNOWN_UNIT.search(text):
                return ()
        return (self.scope.hints.unit,) if self.scope.hints.unit else ()

    @cached_property
    def header_units(self) -> set[str]:
        return {measure.unit for measure in self._column_measures if measure.unit}

    @cached_property
    def counts_operations(self) -> bool:
        """Beside parameters and accuracy, "GFLOPs" is a model's size and not a rate."""
        headers = (cell.content[:80] for cell in self.layout.rows[0])
        return any(map(_MODEL_STATISTICS.occur_in, (*headers, *self._columns)))

    @cached_property
    def is_datasheet(self) -> bool:
        unit = self.units[0] if self.units else None
        return is_datasheet(self.layout, self.introduction, self.scope.heading, unit)

    @cached_property
    def rated_columns(self) -> set[int]:
        return rated_columns(self.layout)

    def has_absolute_figure(self, row: int) -> bool:
        return row in self._rows_with_units

    @cached_property
    def _rows_with_units(self) -> set[int]:
        return {
            slot.row
            for slot in self.layout.slots
            if any(entry.quantity.metric in SPEED_METRICS for entry in slot.cell.entries)
        }

    @cached_property
    def compares_counts(self) -> bool:
        """Whether the table is introduced as one of sizes or parameters, and not of results."""
        return not self.topics and bool(_TALLIES.search(self.introduction))

    def unit_beside(self, slot: Slot) -> str | None:
        """The unit that the first figure of a column (or row) spells out for the rest."""
        units = self._units_by_line[self._line_of(slot)]
        return next(iter(units)) if len(units.keys() - {None}) == 1 else None

    def holds_counts(self, slot: Slot) -> bool:
        """Whether a slot's column has only small whole numbers, which no benchmark reports."""
        return self._line_of(slot) not in self._measured_lines

    def _line_of(self, slot: Slot) -> int:
        return slot.row if self.is_transposed else slot.column

    @cached_property
    def _measured_lines(self) -> set[int]:
        return {
            self._line_of(slot)
            for slot in self.layout.slots
            if slot.cell.entries
            and (
                slot.cell.has_fraction
                or slot.cell.entries[0].quantity.number > 8
                or slot.cell.entries[0].after.strip()
            )
        }

    @cached_property
    def _units_by_line(self) -> dict[int, dict[str | None, None]]:
        units: dict[int, dict[str | None, None]] = defaultdict(dict)
        for slot in self.layout.slots:
            if slot.cell.entries:
                units[self._line_of(slot)].setdefault(slot.cell.entries[0].quantity.unit)
        return units


def _topics_of(text: str) -> set[Kind]:
    return set(kinds_in(text.replace("(", " ").replace(")", " "))) - {"setting", "relative"}


def _about_tables(text: str) -> str:
    """Of text that is farther off, only what speaks of the tables can give them a unit."""
    return " ".join(s for s in sentences(text) if s.count(" ") < 8 or _ABOUT_TABLES.occur_in(s))


def _units_declared(text: str) -> tuple[str, ...]:
    """The units in "latency (ms)", "in GB/s" or "reporting TFLOPS", but not in "at 3 GB/s"."""
    units = []
    for declared in _DECLARED_UNIT.finditer(text):
        words = declared[declared.lastindex or 0].split()
        before = text[max(declared.start() - 24, 0) : declared.start()]
        if declared["named"]:
            unit = unit_in(" ".join(words[:3])) or unit_in(f"({''.join(words[:1]).rstrip('.)')})")
        else:
            unit = unit_in(f"({' '.join(words)})")
        is_stated_figure = (
            _STATED_FIGURE.search(before)
            if declared["plain"]
            else re.match(r"\d+-", words[0] if words else "")
        )
        if unit and not is_stated_figure and not GIVEN.occur_in(before):
            units.append(unit)
    return tuple(dict.fromkeys(units))
