"""What a ratio or percentage in a table means, and whether two timings bear it out."""

import re

from kernelindex.model.units import lower_is_better
from kernelindex.readers.documents.tables.findings import Finding
from kernelindex.readers.documents.tables.measures import measure_of, ratio_sides, spelled_out
from kernelindex.readers.documents.tables.readings import Reading
from kernelindex.readers.documents.tables.vocabulary import MEASURES
from kernelindex.readers.lexicon.quantities import change_ratio
from kernelindex.readers.lexicon.words import Words

_FALLS = Words("reduc*, sav*, decreas*, less, lower, 降低, 减少, 节省")
_SLOWER = Words("slower, slowdown, overhead, regression")
_FASTER = Words("faster, speedup*, speed up, improv*, gain*, boost, 加速, 提升")
_OF_TIME = re.compile(r"(?i)(?:normali[sz]ed|relative|rel\.?) (?:\w+ )?(?:time|latency|runtime)")
_COMPARED_WITH = re.compile(
    r"(?i)(?:(?:%|percent|pct)\)? ?of |\b(?:over|to|than|against|w\.r\.t\.?|versus) "
    r"|\bv\.?s\b\.? ?|相比|对比|相对于?)([^()|]{2,40})"
)
_NOT_A_RIVAL = Words("peak, theoretical, SOL, roofline, speed of light, max, maximum, its")
_TOLERANCE = 0.004


def stated_value(reading: Reading, number: float) -> float | None:
    """A relative figure as a ratio: of speeds for a speedup, and of new to old for memory."""
    unit, sign, words = reading.quantity.unit or "", reading.quantity.sign, reading.wording
    falls = sign == "-" or (not sign and _FALLS.occur_in(words))
    if reading.metric == "utilization":
        return None
    if reading.metric == "memory":
        is_change = falls or sign or unit == "x"
        return change_ratio(number, unit, falls=falls) if is_change else number / 100
    is_slower = _SLOWER.occur_in(words) and not _FASTER.occur_in(words)
    if unit == "x":
        is_inverse = is_slower or _OF_TIME.search(words)
        return (1 / number if is_inverse else number) if number else None
    change = change_ratio(number, unit, falls=falls)
    is_of_time = reading.compares == "latency" and not _FASTER.occur_in(words)
    return 1 / change if change and (is_of_time or is_slower or (falls and not sign)) else change


def agreeing_value(ratio: Finding, subject: Finding, baseline: Finding) -> float | None:
    """The ratio's value under a reading of it that agrees with these timings, if one does."""
    speedup = subject.base_value / baseline.base_value
    if lower_is_better(subject.reading.metric):
        speedup = 1 / speedup
    slack = sum(side.rounding / side.reading.quantity.number for side in (subject, baseline))
    rounding = 2 * ratio.rounding / (100 if ratio.reading.quantity.unit == "%" else 1)
    is_known_subject = subject.reading.slot is ratio.reading.slot
    may_invert = is_known_subject and not _FASTER.occur_in(ratio.reading.entry.after)
    for value in _meanings(ratio, may_invert=may_invert):
        error = abs(value / speedup - 1)
        if error <= min(slack, 0.15) + _TOLERANCE + rounding * max(value, 1 / value):
            return value
    return None


def _meanings(ratio: Finding, *, may_invert: bool) -> list[float]:
    """The speedups that a figure could mean: "25%" may be more speed, or less time."""
    number, sign = ratio.reading.quantity.number, ratio.reading.quantity.sign
    if ratio.reading.quantity.unit == "x":
        meanings = [ratio.value, 1 / ratio.value if ratio.value and may_invert else None]
    elif ratio.reading.metric == "utilization":
        meanings = [number / 100]
    else:
        rise, fall = (change_ratio(number, "%", falls=falls) for falls in (False, True))
        less_time = 1 / fall if fall else None
        by_sign = {"": [rise, less_time, number / 100], "+": [rise, less_time], "-": [fall]}
        meanings = [ratio.value, *by_sign[sign]]
    return [value for value in meanings if value]


def baseline_named(reading: Reading) -> str | None:
    """The baseline in "vs rocBLAS", "% of PyTorch", "speedup over FP16" or "ours / cuBLAS"."""
    labels = (label.value for label in reversed(reading.slot.labels))
    for label in (reading.entry.after, reading.part, *labels):
        measure = measure_of(label)
        if measure.is_relative and (named := _COMPARED_WITH.search(spelled_out(label))):
            name = MEASURES.trim_end(named[1].strip(" .↑↓"))
            return name if name and not _NOT_A_RIVAL.occur_in(name) else None
        sides = ratio_sides(label)
        is_quotient = measure.kind == "relative" or (not measure.kind and label.count(" ") < 4)
        is_only_figure = len(reading.slot.cell.entries) == 1 and not reading.quantity.high
        if sides and is_quotient and is_only_figure and reading.compares != "speedup":
            return sides[1]
    return None
