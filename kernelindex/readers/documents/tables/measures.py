"""What a header, row label or caption says that its numbers measure."""

import re
from dataclasses import dataclass
from functools import lru_cache

from kernelindex.model.axes import is_axis
from kernelindex.model.terms import Metric
from kernelindex.model.units import parse_unit
from kernelindex.readers.documents.tables import vocabulary
from kernelindex.readers.documents.tables.vocabulary import KINDS, Kind
from kernelindex.readers.lexicon.quantities import find_unit
from kernelindex.readers.lexicon.sentences import without_asides

MAX_LABEL = 200

_PEAK = re.compile(r"\bpeak\b|峰值", re.IGNORECASE)
_SHARE_OF = re.compile(r"(?:%|percent(?:age)?|pct|fraction)\)? ?(?:of|to)\b", re.IGNORECASE)
_SHARE_OF_TOTAL = re.compile(
    r"% ?(?:of )?(?:the )?(?:total|time|runtime|step)|time ?\(?%|^percent(?:age)?\b(?! of)",
    re.IGNORECASE,
)
_SYMBOLS = re.compile(r"\(?[A-Z][qkv]{0,2}(?: ?[/,×] ?[A-Z][qkv]{0,2}){1,5}\)?")  # "Nq/Nkv"
_TIME_PER = re.compile(r"[(\[]([nuµμm]?s(?:ec)? ?/ ?[\w ]{1,16})[)\]]")
_NAMES = re.compile(
    r"\bFaster[ -](?=[A-Z])|\b(?:ONNX|TensorRT|CUDA) ?Runtime\b|\b[Rr]eal[ -]?[Tt]ime\b"
)
_SHORT_ASIDE = re.compile(r"(?i)\((?:(?:vs\.?|%|peak|relative|avg\.?) [^()]{1,30}|[^() ]{1,20})\)")
_SPREAD = re.compile(r"std|err|var|dev|noise|±", re.IGNORECASE)
_RATIO_OF = re.compile(
    r"([^\W\d_][\w.+=-]{0,30}(?: [\w.+-]{1,20})?) ?[/÷] ?([^\W\d_][\w.+ -]{0,30})"
)
_POWER_OF_TEN = re.compile(r"(?<![=:\d])(?<![=:] )(?:10\^|1e)([-−]?\d{1,2})")
_PREFIX_OF_POWER = {"3": "k", "6": "M", "9": "G"}
_STATISTICS = re.compile(
    r"\b(?:(geo(?:metric)?[ -]?mean)|(mean|avg|average)|(median)|(p\d\d(?:\.\d)?)"
    r"|(min(?:imum)?\b(?!\)))|(max(?:imum)?))\b",
    re.IGNORECASE,
)
# The column names of programs and the shorthand of papers, as a header would spell them.
_SPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        (r"(?i)_per_s(?:ec(?:ond)?)?(?![a-z])", "/s"),
        (
            r"(?i)(?<![a-z])(tok(?:en)?s?|imgs?|samples|reqs?|it|[gmt]i?b)_s(?:ec)?(?![a-z])",
            r"\1/s",
        ),
        (r"_([nuµm]?s|sec|[GM]i?B|[gm]b)(?=_|$)", r" (\1)"),
        (r"(?<=[a-z]{3})([NUM]s)$", lambda unit: f" ({unit[1].lower()})"),
        (r"(?i)(time|latency|usage|memory|mem) ?[/,] ?([nuµμm]?s|[GM]i?B)$", r"\1 (\2)"),
        (r"\b([gmt])bp?s\b|\b([GMT])BP?S\b", lambda unit: f"{unit[0][0].upper()}B/s"),
        (r"(?i)\b(cuda|gpu|cpu|torch|triton|kernel|total)(time)\b", r"\1 \2"),
        (r"[_\s]+", " "),
    )
]


@dataclass(frozen=True)
class Measure:
    kind: Kind | None = None
    unit: str | None = None
    is_relative: bool = False

    @property
    def is_performance(self) -> bool:
        return self.kind not in (None, "setting", "other", "given")


@lru_cache(maxsize=4096)
def measure_of(label: str) -> Measure:
    label = _NAMES.sub("", spelled_out(label))
    if _SHARE_OF_TOTAL.search(label) or label.lower() == "compression":
        return Measure("other")
    if _SHARE_OF.search(label):
        return Measure("utilization", "%", is_relative=True)
    kinds = kinds_in(label)
    is_relative = "relative" in kinds or "speedup" in kinds
    unit = unit_in(label)
    metric = metric_of(unit)
    if _is_given(label, kinds, metric):
        return Measure("given")
    if unit == "%" and not kinds and _is_over_baseline(label):
        return Measure("relative", unit, is_relative=True)
    if unit in (None, "x", "%"):
        return Measure(_deciding_kind(label, kinds), unit, is_relative)
    # "Faster Transformer (ms)" is a time, and "tok/s ratio" is not a rate.
    is_ratio = re.search(r"(?i)speed ?-?up|加速比", label) or (
        vocabulary.RATIOS.occur_in(label) and f"{unit})" not in label
    )
    if is_ratio:
        return Measure("speedup" if "speedup" in kinds else metric, None, is_relative=True)
    if metric == "memory" and "memory" not in kinds and {"setting", "other"} & set(kinds):
        return Measure("setting")
    is_spread = kinds == ["other"] and _SPREAD.match(label)
    is_difference = kinds == ["relative"] and "overhead" not in label.lower()
    return Measure("other") if is_spread or is_difference else Measure(metric, unit)


def metric_of(unit: str | None) -> Metric | None:
    parsed = parse_unit(unit) if unit else None
    return parsed.metric if parsed else None


@lru_cache(maxsize=4096)
def spelled_out(label: str) -> str:
    label = label[:MAX_LABEL]
    for pattern, spelling in _SPELLINGS:
        label = pattern.sub(spelling, label)
    return label.strip()


def kinds_in(text: str) -> list[Kind]:
    """The kinds that a text's words suggest. A short aside counts if nothing else does."""
    words = [word[0] for word in vocabulary.ALL_KINDS.all(without_asides(text))]
    asides = " ".join(_SHORT_ASIDE.findall(text))
    words = words or [word[0] for word in vocabulary.MEASURES.all(asides)]
    return [next(kind for kind, known in KINDS.items() if word in known) for word in words]


def _deciding_kind(label: str, kinds: list[Kind]) -> Kind | None:
    if "speedup" in kinds:
        return "speedup"
    results = [kind for kind in kinds if kind not in ("setting", "relative")]
    if results:
        return "other" if "other" in results else results[-1]
    if re.search(r"\bFLOPs?\b", label):
        return "other"
    if "relative" in kinds:
        return "relative"
    if _PEAK.search(label) and "%" in label:
        return "utilization"
    # "Batch size 8" is one value of a setting, and heads a column of results.
    names_setting = kinds or is_axis(without_asides(label)) or _SYMBOLS.fullmatch(label)
    return "setting" if names_setting and not re.search(r"\d", label) else None


def _is_over_baseline(label: str) -> bool:
    """ "Ours / cuBLAS (%)", unlike "Read / write (%)"."""
    sides = ratio_sides(label)
    rivals = (vocabulary.LIBRARIES, vocabulary.DECLARED_BASELINE)
    return sides is not None and any(words.opening(sides[1]) for words in rivals)


def _is_given(label: str, kinds: list[Kind], metric: Metric | None) -> bool:
    if vocabulary.MEASURED.occur_in(label) or "utilization" in kinds or metric == "utilization":
        return False
    if re.search(r"(?i)\bcost\b", label) and metric is None:
        return not {"latency", "throughput", "speedup"} & set(kinds)
    is_peak_rate = (metric in ("flops", "bandwidth") or "bandwidth" in kinds) and _PEAK.search(
        label
    )
    return bool(is_peak_rate or vocabulary.GIVEN.occur_in(label))


def unit_in(label: str) -> str | None:
    unit = find_unit(label)
    if unit is None and (time := _TIME_PER.search(label)):
        return time[1]
    if unit is None:
        size = re.search(r"\(([GM])\)", label)
        return f"{size[1]}B" if size and KINDS["memory"].occur_in(label) else None
    # "B/S" and "W/H" pair two axes, and "Times" and "US" are words.
    if re.fullmatch(r"[A-SU-Z]/[A-Z]|\w+/H|US", unit) or (unit == "x" and "imes" in label):
        return None
    power = _POWER_OF_TEN.search(label)
    if power is None:
        return unit
    prefix = _PREFIX_OF_POWER.get(power[1])
    return f"{prefix} {unit}" if prefix and metric_of(unit) == "throughput" else None


def ratio_sides(label: str) -> tuple[str, str] | None:
    """The two names of a label such as "ours / cuBLAS"."""
    sides = _RATIO_OF.search(label[:MAX_LABEL])
    return (sides[1], sides[2].strip()) if sides and not find_unit(sides[0]) else None


def statistic_of(label: str) -> str | None:
    found = _STATISTICS.search(spelled_out(label))
    if found is None or found.lastindex is None:
        return None
    return ("geomean", "mean", "median", found[0].lower(), "min", "max")[found.lastindex - 1]
