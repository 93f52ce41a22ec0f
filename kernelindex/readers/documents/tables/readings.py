"""Decide which numbers of a table are claims, and what each measures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kernelindex.model.terms import Metric
from kernelindex.readers.documents.tables.cells import Entry
from kernelindex.readers.documents.tables.layout import Slot
from kernelindex.readers.documents.tables.measures import Measure, kinds_in, measure_of
from kernelindex.readers.documents.tables.setting import Setting
from kernelindex.readers.documents.tables.units import measure_at, part_labels, with_unit
from kernelindex.readers.documents.tables.vocabulary import CHANGES, SPEED_METRICS, Kind
from kernelindex.readers.lexicon.quantities import Quantity
from kernelindex.readers.lexicon.words import Words

_ABSOLUTE_METRICS: tuple[Metric, ...] = (*SPEED_METRICS, "memory", "utilization")
_CHANGED = Words(CHANGES, "gain*, improv*, boost, uplift, faster, slower, less, more, 提升, 收益")
_DEFAULTS = re.compile(r"defaults?(?: value)?|默认值?", re.IGNORECASE)


@dataclass(eq=False)
class Reading:
    """A number that is a claim. `part` tells it from the others in its cell."""

    slot: Slot
    entry: Entry
    part: str
    quantity: Quantity
    metric: Metric
    compares: Kind | None = None  # what a ratio or percentage is of, where the table says
    comparing: tuple[str, ...] = ()  # the labels that call it a comparison
    wording: str = ""  # the words that give a ratio or percentage its direction

    @property
    def is_relative(self) -> bool:
        return self.quantity.unit in ("x", "%")


def readings_in(setting: Setting) -> Iterator[Reading]:
    if _lists_options(setting):
        return
    beside: Kind | None = None  # what the last plain number measured, for a ratio that follows it
    row = -1
    for slot in setting.layout.slots:
        if slot.row != row and not setting.is_transposed:
            row, beside = slot.row, None
        for entry, part in zip(slot.cell.entries, part_labels(slot, setting), strict=True):
            measure = measure_at(slot, entry, part, setting)
            quantity = with_unit(slot, entry, measure, setting)
            reading = quantity and Reading(slot, entry, part, quantity, "speedup")
            if reading and reading.is_relative:
                reading = _relative(reading, measure, beside, setting)
            elif reading:
                reading = _absolute(reading, measure, setting)
            if reading:
                yield reading
                beside = beside if reading.is_relative else reading.metric
            elif not measure.is_relative and entry is slot.cell.entries[0]:
                is_other = measure.kind in ("other", "given") or entry.quantity.metric == "memory"
                beside = "other" if is_other else None


def _lists_options(setting: Setting) -> bool:
    """A "Default" column of options, unlike one that times the default kernel, has no rival."""
    header = [cell.content.lower() for cell in setting.layout.rows[0]]
    is_reference = re.search(r"option|param|field|var|flag|setting|key|name|arg|参数", header[0])
    return bool(is_reference) and any(map(_DEFAULTS.fullmatch, header)) and not setting.header_units


def _absolute(reading: Reading, measure: Measure, setting: Setting) -> Reading | None:
    quantity, slot = reading.quantity, reading.slot
    metric = quantity.metric or measure.kind or setting.plain_metric
    if measure.kind in ("given", "other") or setting.is_datasheet:
        return None
    if metric == "bandwidth" and slot.column in setting.rated_columns:
        return None
    if quantity.sign or not (quantity.number or quantity.high):
        return None
    if metric == "memory":
        labels = (slot.cell.content, *(label.value for label in slot.labels))
        is_named = any("memory" in kinds_in(label) for label in labels)
        is_implied = measure.kind != "setting" and "memory" in setting.topics
        if not is_named and (not is_implied or slot.cell.kind == "named"):
            return None
    if metric in ("flops", "bandwidth") and any(
        label.value.lower() == "peak" for label in slot.labels
    ):
        return None
    if metric == "flops" and (quantity.unit or "").endswith(("OP", "OPs")):
        return None if setting.counts_operations else replace(reading, metric="flops")
    return next((replace(reading, metric=m) for m in _ABSOLUTE_METRICS if m == metric), None)


def _relative(
    reading: Reading, measure: Measure, beside: Kind | None, setting: Setting
) -> Reading | None:
    """A ratio or percentage is a claim when what it compares is speed or memory."""
    quantity, entry = reading.quantity, reading.entry
    if measure.kind in ("other", "setting", "given") or setting.is_datasheet:
        return None
    if measure.kind == "utilization" and not quantity.sign and quantity.unit == "%":
        is_of_other = measure.is_relative and beside == "other"
        return None if is_of_other else replace(reading, metric="utilization")
    topic = _topic(reading, measure, beside, setting)
    if topic in (None, "other"):
        return None
    labels = (reading.part, *(label.value for label in reading.slot.labels))
    comparing = tuple(
        label for label in labels if measure.is_relative and measure_of(label).is_relative
    )
    wording = " | ".join((entry.before, entry.after, *(comparing or [setting.introduction])))
    reading = replace(reading, compares=topic, comparing=comparing, wording=wording)
    if topic == "memory":
        return replace(reading, metric="memory")
    if quantity.unit == "x" or quantity.sign or topic == "speedup":
        return reading
    is_share_of_rate = not comparing and topic in ("flops", "bandwidth", "utilization")
    if _CHANGED.occur_in(entry.after if is_share_of_rate else wording):
        return reading
    is_share_of_total = topic == "latency" and not measure.is_relative
    return None if is_share_of_total else replace(reading, metric="utilization")


def _topic(
    reading: Reading, measure: Measure, beside: Kind | None, setting: Setting
) -> Kind | None:
    quantity, entries = reading.quantity, reading.slot.cell.entries
    if measure.kind not in (None, "relative"):
        return measure.kind
    is_written_ratio = reading.entry.quantity.unit == "x"
    follows = reading.entry is not entries[0] and entries[0].quantity.unit not in ("x", "%")
    if beside and (follows or measure.is_relative or quantity.sign or is_written_ratio):
        return beside
    topics = setting.topics
    is_speed = topics & {"speedup", *SPEED_METRICS}
    if setting.compares_counts or ("other" in topics and (quantity.unit == "%" or not is_speed)):
        return None
    if not is_written_ratio and (follows or (setting.describes_itself and not measure.is_relative)):
        return None
    if setting.describes_itself and not measure.is_relative and setting.holds_counts(reading.slot):
        return None  # "2x" ahead of the results is a setting, such as a longer schedule
    ranked: tuple[Kind, ...] = ("speedup", "utilization", "latency", "bandwidth", "memory")
    if named := [topic for topic in ranked if topic in topics]:
        return named[0]
    # Accuracy is called "performance" too, so that word alone makes no percentage a claim.
    is_change = bool(is_speed and (quantity.sign or measure.is_relative))
    return "throughput" if is_written_ratio or is_change else None
