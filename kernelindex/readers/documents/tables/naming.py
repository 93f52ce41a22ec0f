"""What a figure's labels say of its subject, GPU, dtype and shape."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from kernelindex.model.axes import is_axis
from kernelindex.model.dtypes import parse_dtype
from kernelindex.model.gpus import find_gpus
from kernelindex.model.terms import Shape
from kernelindex.readers.documents.tables.devices import Devices
from kernelindex.readers.documents.tables.layout import Label, Layout
from kernelindex.readers.documents.tables.measures import measure_of, spelled_out
from kernelindex.readers.documents.tables.readings import Reading
from kernelindex.readers.documents.tables.setting import Setting
from kernelindex.readers.documents.tables.sizes import sizes_in
from kernelindex.readers.documents.tables.vocabulary import (
    DECLARED_BASELINE,
    LIBRARIES,
    MEASURES,
    REMARKS,
)
from kernelindex.readers.lexicon.quantities import find_unit
from kernelindex.readers.lexicon.scope import Scope, stated_in
from kernelindex.readers.lexicon.sentences import without_asides
from kernelindex.readers.lexicon.words import Words

_CONTENDERS = Words(
    DECLARED_BASELINE,
    LIBRARIES,
    "ours, our, this work, this repo, proposed, optimized, after, 优化后",
)
_CONTENDER_HEADERS = Words("""
    method*, kernel*, implementation*, impl, backend*, framework*, library, engine, system*,
    algorithm*, algo, approach, optimization*, optimisation*, provider, runtime, solution,
    technique, variant, version, scheme, 方法, 实现, 框架, 算法, 版本, 方案, 核函数, 优化手段
""")
_MODEL_HEADERS = Words("model, models, model name, network, LLM, 模型")
_WORKLOAD_HEADERS = Words(
    _MODEL_HEADERS,
    """dataset*, task*, case, cases, scenario*, workload*, benchmark*, test*, op, ops, operat*,
    config*, problem*, input*, matrix, graph, layer, stage, phase, metric*, application*, 数据集""",
)
_PASSES = {
    "full": re.compile(r"(?i)\bf(?:or)?wd?(?:ard)?[ -]?(?:\+|&|and)?[ -]?b(?:ack)?w"),
    "forward": re.compile(r"(?i)\b(?:forward|fwd)\b"),
    "backward": re.compile(r"(?i)\b(?:backward|bwd)\b"),
}
# Words that say which side of a run a figure is about, and name no contender.
_ASPECTS = Words("""
    mean, avg, average, median, min, max, minimum, maximum, peak, total, p50, p90, p95, p99,
    forward, backward, fwd, bwd, full, e2e, end to end, inference, training, prefill, decode,
    input, output, request, kernel, prompt, generation, aggregate, cold, warm
""")
_FILLER = Words(
    MEASURES,
    _ASPECTS,
    """wall, value, values, result, results, usage, use, used, per, of, in, over, GPU, execution,
    achieved, measured, effective, duration, token, tokens, step, x, run, runs, first, second,
    best, worst""",
)
_OCCASION = Words("on, at, for, in")  # "fps on video" says when, and names no contender
_ASIDE = re.compile(r"[(\[（][^()\[\]（）]*[)\]）]")
_SIZES = re.compile(
    r"[\w ]{1,16}= ?[\d.]+[kK]?|(?<![A-Za-z\d])[\d.]+(?: ?[KMG]i?B|[kKM])?(?:\b|x(?=\d))"
    r"|\b(?:\d{1,2}(?:st|nd|rd|th)|(?:pp|tg) ?\d{2,7}|[\d.]{1,9}[kKMB]? ?tokens)\b"
)


@dataclass(frozen=True)
class Description:
    """`case` holds the labels other than the subject's. Figures of one `rivalry` are comparable."""

    scope: Scope
    subject: str | None
    case: tuple[Label, ...]
    shape: Shape | None
    context: dict[str, Any]
    rivalry: tuple[object, ...]


class Namer:
    """Decides once for a table whether its rows or its columns are the things compared."""

    def __init__(self, setting: Setting) -> None:
        self._scope = setting.scope
        self._devices = Devices(setting.layout)
        self._subject_header = self._choose_subject_header(setting.layout, setting.is_transposed)

    def _choose_subject_header(self, layout: Layout, is_transposed: bool) -> str | None:
        """The header of the row labels that name the subject, or None if the columns do."""
        rows: dict[str, set[str]] = defaultdict(set)
        for label in dict.fromkeys(label for slot in layout.slots for label in slot.row_labels):
            is_setting = (
                measure_of(label.name).kind == "setting" or label.name in self._devices.names
            )
            if own_name(label.value) and (not is_setting or label.name in _CONTENDER_HEADERS):
                rows[label.name].add(label.value)
        columns = {label for slot in layout.slots for label in slot.column_labels}
        rivals = {own_name(label.value) for label in columns if _could_name(label)}
        headed = [name for name in rows if _CONTENDER_HEADERS.occur_in(name)]
        known = [name for name, values in rows.items() if any(map(_is_contender, values))]
        if chosen := [name for name in headed if name in known]:
            return chosen[0]
        if any(map(_is_contender, rivals)) or (
            is_transposed and len(rows) == 1 and len(rivals) > 1
        ):
            return None
        # Rows that differ only in dtype are one subject.
        varied = [
            name
            for name, values in rows.items()
            if len(values) > 1 and not all(map(parse_dtype, values))
        ]
        first = [name for name in varied if name == next(iter(rows))]
        others = [name for name in first if name and not _WORKLOAD_HEADERS.occur_in(name)]
        chosen = [name for name in headed if name in varied] or known or headed or others
        return next(iter(chosen or (rows if len(rivals) < 2 else ())), None)

    def describe(self, reading: Reading) -> Description:
        labels = [*reading.slot.labels, *([Label(reading.part)] if reading.part else [])]
        source, subject = self._subject_of(reading)
        if source and reading.part and reading.part in source.value:  # one of "ours / SDPA"
            labels, subject = labels[:-1], own_name(reading.part) or subject
        scope = self._devices.placed(self._scope, reading.slot, reading.part)
        shape = dict(scope.shape or {})
        # Tokens a second measure a whole model, even in a row that names its kernel.
        is_of_model = "tok" in (reading.quantity.unit or "").lower()
        fields = ("dtype",) if is_of_model else ("dtype", "operation")
        for label in labels:
            stated = stated_in(label.value)
            shape |= stated.get("shape") or {}
            kept = {name: stated[name] for name in fields if name in stated}
            scope = scope.with_facts(kept, "sentence")
        for label in labels:
            shape |= sizes_in(label, scope.operation)
        if subject and (subject.lower() not in ("ours", "this work") or not scope.subject):
            scope = scope.stating("sentence", subject=subject)
        case = tuple(label for label in labels if label is not source)
        # What a subject's header says besides its name, such as "prefill" or "p99", must agree.
        header = (
            spelled_out(source.value) if source and source not in reading.slot.row_labels else ""
        )
        aspects = frozenset(word[0].lower() for word in _ASPECTS.all(header))
        sides = tuple(label for label in case if not REMARKS.occur_in(label.name))
        rivalry = (sides, aspects, scope.hardware, tuple(sorted(shape.items())))
        context = _context(case, header, scope.operation)
        return Description(scope, subject, case, shape or None, context, rivalry)

    def _subject_of(self, reading: Reading) -> tuple[Label | None, str | None]:
        slot = reading.slot
        if self._subject_header is not None:
            row = next((row for row in slot.row_labels if row.name == self._subject_header), None)
            if row is None or row.value in reading.comparing:
                return None, None
            name = own_name(row.value) if measure_of(row.value).unit else _tidied(row.value)
            return row, name or None
        named = list(filter(_could_name, reversed(slot.column_labels)))
        column = next((label for label in named if _is_contender(label.value)), None)
        column = column or (named[0] if named else None)
        if column is None and (slot.cell.kind == "named" or _is_contender(reading.part)):
            return None, own_name(reading.part) or None
        return column, column and own_name(column.value)


def _could_name(label: Label) -> bool:
    measure = measure_of(label.value)
    is_result = measure.is_relative or measure.kind in ("other", "given", "setting")
    return bool(own_name(label.value)) and not is_result


def _is_contender(label: str) -> bool:
    return _CONTENDERS.occur_in(label) and not label.startswith(("torch.float", "torch.bfloat"))


@lru_cache(maxsize=4096)
def own_name(label: str) -> str:
    """A label without its unit and measure: "ours" of "ours (ms)". "" if that names nothing."""
    name = " ".join(label.split())
    name = _ASIDE.sub(_kept_aside, spelled_out(name) if measure_of(name).unit else name)
    if unit := find_unit(name):
        written = re.escape(unit).replace("/", " ?(?:/|per) ?")
        name = re.sub(rf"(?i)(?<![a-z]){written}(?![a-z])", "", name)
    rest = name = _tidied(name)
    for mention in reversed(find_gpus(name)):
        rest = rest[: mention.start] + rest[mention.end :]
    words = re.findall(r"[^\W_]+", _SIZES.sub(" ", MEASURES.removed(rest)))
    if unit and _OCCASION.opening(name):
        return ""
    if all(word in _FILLER or word.isdigit() or is_axis(word) for word in words):
        return ""
    return _tidied(MEASURES.trim_end(name)) or name


def _kept_aside(aside: re.Match[str]) -> str:
    return "" if measure_of(aside[0]).is_performance or find_unit(aside[0]) else aside[0]


def _tidied(name: str) -> str:
    return " ".join(re.sub(r"[↑↓*†‡]|\^\S+", "", name).split()).strip(" ,:;/_")


def _context(case: tuple[Label, ...], header: str, operation: str | None) -> dict[str, Any]:
    context: dict[str, Any] = {}
    for text in (*(spelled_out(label.value) for label in case), header):
        passes = [name for name, pattern in _PASSES.items() if pattern.search(text)]
        if passes[:1] == ["full"] or len(passes) == 1:
            context["pass"] = passes[0]
    others: dict[str, str] = {}
    for label in case:
        if label.name in _MODEL_HEADERS:
            context["model"] = label.value
        elif not sizes_in(label, operation) and not _is_held_elsewhere(label.value):
            name = " ".join(label.name.split()) or "label"
            others[name] = f"{others[name]}, {label.value}" if name in others else label.value
    return {**context, "labels": others} if others else context


@lru_cache(maxsize=4096)
def _is_held_elsewhere(label: str) -> bool:
    """Whether a field of the claim says all that this label does."""
    rest = MEASURES.trim_start(without_asides(spelled_out(label))).strip()
    is_word = " " not in rest and (find_unit(rest) or parse_dtype(rest) or find_gpus(rest))
    return not rest or bool(is_word) or any(pattern.fullmatch(rest) for pattern in _PASSES.values())
