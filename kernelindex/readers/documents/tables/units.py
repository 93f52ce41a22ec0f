"""Find the unit of a number in a table: in its cell, its labels, or the text around the table."""

import re
from dataclasses import replace

from kernelindex.readers.documents.tables.cells import Entry
from kernelindex.readers.documents.tables.layout import Slot
from kernelindex.readers.documents.tables.measures import (
    Measure,
    measure_of,
    metric_of,
    ratio_sides,
)
from kernelindex.readers.documents.tables.setting import Setting
from kernelindex.readers.documents.tables.vocabulary import RATIOS, SPEED_METRICS
from kernelindex.readers.lexicon.quantities import Quantity

_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "B": 1e9}
_PARTS = re.compile(r" / | \| |/(?!(?:s|sec|second|it|iter|tok|token|step|GPU)\b)")
_PARTS_DESCRIBED = re.compile(r"(?:\bas|[(:]) ?((?:[\w.+-]{1,20} ?/ ?){1,3}[\w.+-]{2,20})")
_MAX_ROW_LABEL_WORDS = 8


def part_labels(slot: Slot, setting: Setting) -> list[str]:
    """For "1.2 / 3.4" under "fwd / bwd", or "12 (1.5)" under "ms (speedup)", each one's name."""
    entries = slot.cell.entries
    own = [entry.before.strip(" \n:：=(（,;/~≈<>+-−") for entry in entries]
    own = [words if re.search(r"[^\W\d]{2}", words) else "" for words in own]
    if len(entries) < 2 or all(own):
        return own
    if arrivals := [at for at in range(1, len(entries)) if re.search("→|->", entries[at].before)]:
        ends = {at - 1: "before" for at in arrivals} | dict.fromkeys(arrivals, "after")
        return [ends.get(at, words) for at, words in enumerate(own)]
    described = filter(None, map(_PARTS_DESCRIBED.search, setting.descriptions))
    for text in (*(label.value for label in reversed(slot.labels)), *(d[1] for d in described)):
        if entries[-1].is_bracketed:
            parts = text.rstrip(")").rsplit("(", 1)
            kind = measure_of(f"({parts[-1]})").kind
            fits = kind in ("speedup", "relative", "utilization", "other")
        else:
            parts, fits = _PARTS.split(text), True
        if fits and len(parts) == len(entries):
            return [part.strip(" ()") for part in parts]
    return own


def measure_at(slot: Slot, entry: Entry, part: str, setting: Setting) -> Measure:
    """Nearer labels decide first. A farther one may add the unit, or what a ratio compares."""
    columns = [label.value for label in reversed(slot.column_labels) if not label.name]
    rows = [
        label.value for label in (*reversed(slot.row_labels), *slot.labels[: bool(slot.section)])
    ]
    rows = [label for label in rows if label.count(" ") < _MAX_ROW_LABEL_WORDS]
    measures = [measure_of(label) for label in (entry.after, part) if label]
    measures = [measure for measure in measures if measure.kind not in ("setting", "given")]
    measures += map(measure_of, columns)
    is_open = not any(measure.kind for measure in measures)
    has_speed_unit = entry.quantity.metric in SPEED_METRICS
    for label in rows:
        measure = measure_of(label)
        is_ratio_row = is_open and measure.is_relative and label.count(" ") < 4
        names_measure = setting.is_transposed and not (has_speed_unit and measure.kind == "other")
        if names_measure or is_ratio_row or measure.unit or measure.kind == "given":
            measures.append(measure)
    if any(measure.kind == "given" for measure in measures):
        return Measure("given")
    if entry.quantity.unit in ("%", "x") and is_open:
        # "Load/store" beside a time names a step; beside ratios alone it names their two sides.
        quotients = columns if setting.has_absolute_figure(slot.row) else columns + rows
        if any(map(ratio_sides, quotients)):
            measures.append(Measure("relative", is_relative=True))
    return _combined([measure for measure in measures if measure.kind or measure.unit])


def _combined(measures: list[Measure]) -> Measure:
    results = [measure for measure in measures if measure.kind != "setting"]
    if not any(measure.is_performance and measure.kind != "relative" for measure in results):
        results = measures
    if not results:
        return Measure()
    nearest = results[0]
    kind = next((m.kind for m in results if m.kind not in (None, "relative")), nearest.kind)
    units = [m.unit for m in results if m.unit and (m is nearest or _suits(m.unit, nearest))]
    is_relative = any(measure.is_relative for measure in results)
    return Measure(kind, units[0] if units else None, is_relative)


def _suits(unit: str, measure: Measure) -> bool:
    """Whether a unit from farther away could be that of this measure."""
    if measure.kind is None:
        return True
    if measure.is_relative:
        return unit in ("x", "%")
    if measure.kind == "throughput":  # "speed" and "performance" come in any unit
        return metric_of(unit) in SPEED_METRICS
    return metric_of(unit) == measure.kind


def with_unit(slot: Slot, entry: Entry, measure: Measure, setting: Setting) -> Quantity | None:
    """The number with its unit, or None if nothing says that it measures performance."""
    if entry.quantity.unit:
        return entry.quantity
    is_aside = entry.is_bracketed and entry is not slot.cell.entries[0]
    if measure.kind in ("setting", "other", "given") or (is_aside and not measure.is_relative):
        return None
    if slot.cell.kind == "named" and not (measure.unit and entry.before.rstrip().endswith(":")):
        return None
    unit = measure.unit or setting.unit_beside(slot) or _unit_implied(slot, entry, measure, setting)
    if unit is None and not _is_measured_without_unit(slot, measure, setting):
        return None
    return _with_prefix(replace(entry.quantity, unit=unit), entry.prefix, measure)


def _is_measured_without_unit(slot: Slot, measure: Measure, setting: Setting) -> bool:
    if not slot.column_labels or measure.is_relative or setting.holds_counts(slot):
        return False
    if measure.kind is None:
        return bool(setting.plain_metric) and slot.cell.has_fraction and not setting.is_transposed
    labels = " ".join(label.value for label in slot.labels)
    is_vague = measure.kind == "throughput" and not re.search("(?i)put|speed|吞吐|速度", labels)
    return measure.kind in (*SPEED_METRICS, "memory") and not is_vague


def _with_prefix(quantity: Quantity, prefix: str, measure: Measure) -> Quantity | None:
    """Read "85k" tokens a second, "12G" of memory and "372T" under TFLOPS."""
    if not prefix or (quantity.metric == "flops" and (quantity.unit or "").startswith(prefix)):
        return quantity
    if prefix in "GM" and measure.kind == "memory":
        return replace(quantity, unit=f"{prefix}B")
    if (quantity.metric or measure.kind) == "throughput" and prefix in _SCALES:
        return replace(quantity, number=round(quantity.number * _SCALES[prefix], 6))
    return None


def _unit_implied(slot: Slot, entry: Entry, measure: Measure, setting: Setting) -> str | None:
    if measure.kind == "speedup":
        return "x"
    if measure.kind == "utilization":
        return "fraction" if entry.quantity.number <= 1 else "%"
    if measure.is_relative:
        is_ratio = any(RATIOS.occur_in(label.value) for label in slot.labels)
        return "x" if is_ratio and not entry.quantity.sign else None
    units = [unit for unit in setting.units if _suits(unit, measure)]
    if measure.kind is not None:
        return units[0] if units else None
    if setting.is_transposed or setting.holds_counts(slot) or not _is_covered(slot, setting):
        return None
    if absolute := [unit for unit in units if unit not in ("x", "%")]:
        is_clear = len(set(map(metric_of, absolute))) == 1 or len(slot.cell.entries) > 1
        return absolute[0] if is_clear else None
    if setting.describes_itself or setting.states_ratios or "other" in setting.topics:
        return None
    if "speedup" in setting.topics:
        return "x" if slot.cell.has_fraction and entry.quantity.number < 1000 else None
    return units[0] if units and "utilization" in setting.topics else None


def _is_covered(slot: Slot, setting: Setting) -> bool:
    """Where some headers give the caption's unit, one that does not holds something else."""
    if not setting.header_units.intersection(setting.units):
        return True
    return any(label.value in setting.caption for label in slot.column_labels[-1:])
