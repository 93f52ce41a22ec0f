"""Tell a table of what hardware offers, or software needs, from a table of results."""

import math
import re
from collections import defaultdict

from kernelindex.model.gpus import find_gpus, parse_gpu, peak
from kernelindex.model.units import parse_unit
from kernelindex.readers.documents.tables.layout import Layout, Slot
from kernelindex.readers.documents.tables.measures import measure_of, metric_of
from kernelindex.readers.documents.tables.vocabulary import MEASURED
from kernelindex.readers.lexicon.words import Words

_FEATURES = Words("""
    SM count, number of SMs, compute units, CUDA cores, tensor cores, multiprocessors, TDP, TBP,
    power, clock, clocks, SCLK, MCLK, fan, temp, L2 cache, L1 cache, LDS, architecture,
    microarchitecture, process node, transistors, die size, form factor, interconnect, memory type,
    memory size, memory capacity, memory interface, bus width, price, MSRP, release date,
    compute capability, register file, 架构, 核心数, 功耗, 显存容量
""")
_ANNOUNCING = Words("""
    specification*, specs, spec, datasheet*, data sheet*, theoretical, peak performance,
    hardware configuration*, system configuration*, requirement*, supported GPUs, 规格, 硬件配置
""")
_RESULTS = Words(MEASURED, "benchmark*, results")
_SAMPLE = 200
_MIN_REPEATED_ROWS = 6


def is_datasheet(layout: Layout, introduction: str, heading: str, unit: str | None) -> bool:
    """`unit` is the one that the text around the table gives it."""
    slots = [slot for slot in layout.slots if slot.cell.entries][:_SAMPLE]
    labels = {cell.content[:80] for cell in layout.rows[0]}
    labels |= {label.value for slot in layout.slots[:_SAMPLE] for label in slot.labels}
    if any(map(MEASURED.occur_in, labels)) or any(map(_is_timed, slots)):
        return False
    features = {word[0].lower() for label in labels for word in _FEATURES.all(label)}
    names_gpus = any(map(find_gpus, labels))
    said = f"{introduction[-300:]} {heading}"
    is_announced = _ANNOUNCING.occur_in(said) and not _RESULTS.occur_in(said)
    if (is_announced and (names_gpus or features)) or len(features) >= (2 if names_gpus else 3):
        return True
    peaks = sum(_is_peak(slot, unit) for slot in slots)
    return peaks >= max(2, len(slots) / 10)


def rated_columns(layout: Layout) -> set[int]:
    """A bandwidth that depends on a row's GPU and on nothing else was looked up, not measured."""
    columns: dict[int, dict[str | None, list[float]]] = defaultdict(lambda: defaultdict(list))
    for slot in layout.slots:
        if slot.cell.entries and metric_of(_unit_of(slot)) == "bandwidth":
            named = (_model_named(label.value) for label in slot.row_labels)
            gpu = next(filter(None, named), None)
            columns[slot.column][gpu].append(slot.cell.entries[0].quantity.number)
    return {
        column
        for column, by_gpu in columns.items()
        if None not in by_gpu
        and sum(map(len, by_gpu.values())) >= _MIN_REPEATED_ROWS
        and all(len(rates) > 1 and len(set(rates)) == 1 for rates in by_gpu.values())
    }


def _model_named(label: str) -> str | None:
    hardware = parse_gpu(label)
    return hardware.gpu if hardware else None


def _unit_of(slot: Slot) -> str | None:
    labels = (measure_of(label.value).unit for label in reversed(slot.labels))
    return slot.cell.entries[0].quantity.unit or next(filter(None, labels), None)


def _is_timed(slot: Slot) -> bool:
    return metric_of(_unit_of(slot)) in ("latency", "throughput") and not re.search(
        "T/s|bit|Hz", _unit_of(slot) or ""
    )


def _is_peak(slot: Slot, table_unit: str | None) -> bool:
    unit = parse_unit(_unit_of(slot) or table_unit or "")
    gpus = [mention.hardware for label in slot.labels for mention in find_gpus(label.value)]
    limits = peak(gpus[0].gpu, gpus[0].gpu_variant) if gpus and gpus[0].gpu else None
    if unit is None or limits is None:
        return False
    number = slot.cell.entries[0].quantity.number
    if unit.metric == "memory":  # sold in binary gigabytes, whatever the spelling
        return limits.memory_bytes in (number * 2**30, number * 10**9)
    rates = [limits.bandwidth] if unit.metric == "bandwidth" else list(limits.flops.values())
    return any(rate and math.isclose(number * unit.factor, rate, rel_tol=0.002) for rate in rates)
