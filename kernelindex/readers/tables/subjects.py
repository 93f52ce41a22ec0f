"""Work out from a figure's labels what it is about: subject, GPU, dtype, shape and settings."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any

from kernelindex.model.axes import canonical_axis
from kernelindex.model.dtypes import parse_dtype
from kernelindex.model.gpus import Hardware, find_gpus, parse_gpu
from kernelindex.model.operations import operation_alias, operation_of
from kernelindex.model.terms import Shape
from kernelindex.readers.lexicon.hardware import hardware_stated
from kernelindex.readers.lexicon.headers import (
    MEASURES,
    NAMED_MEASURES,
    PARTS,
    identifier,
    measure_of,
    name_in,
    pass_of,
    qualifiers,
    spelled_out,
    statistic_of,
    tidied,
)
from kernelindex.readers.lexicon.libraries import Priority, baseline_priority, names_implementation
from kernelindex.readers.lexicon.scope import Scope, stated_in
from kernelindex.readers.lexicon.sentences import without_asides
from kernelindex.readers.lexicon.shapes import parse_size, sizes_in
from kernelindex.readers.lexicon.words import Words, word_list
from kernelindex.readers.tables.columns import (
    GPU_COUNT,
    IMPLEMENTATIONS,
    NAMES,
    TRANSPOSITION,
    WORKLOADS,
)
from kernelindex.readers.tables.context import TableContext
from kernelindex.readers.tables.layout import DataCell, Label
from kernelindex.readers.tables.measures import UNIT_HEADERS, Reading

_MODELS = word_list("tables.model_headers")
_OPERATIONS = word_list("tables.operation_headers")
_DEVICES = word_list("tables.device_headers")
_SUBJECT_HEADERS = [Words(entry) for entry in IMPLEMENTATIONS.entries]
_COUNTED = re.compile(r"(\d{1,5})[ x×-]{0,3}(?:GPUs?|cards?|卡)", re.IGNORECASE)
_ANY_GPU = re.compile(r"(?:\d+ ?[x×]? ?)?(?:gpus?|cuda(?::\d+)?|\d{1,3}|true|yes)", re.IGNORECASE)
_ON_CPU = re.compile(r"(?i)numpy|openmp")
_TRANSFER = re.compile(r"(?i)h2d|d2h|htod|dtoh")
_RATES = ("throughput", "flops", "bandwidth")
_SETTINGS = Words("layout, mask, shape")
_DTYPE_HEADER = re.compile(r"(?i)type|precision|format")
_FLAG = re.compile(r"(?i)true|false|yes|no|none")
_SMALLEST_UNNAMED_SIZE = 32


@dataclass(frozen=True)
class Description:
    """Figures may be compared where their `group` and shape are equal."""

    scope: Scope
    subject: str | None  # as the table names it
    name: str  # the same, to match it with other figures of one implementation
    priority: Priority
    case: tuple[Label, ...]  # the labels other than the subject's
    group: Hashable
    shape: Shape
    statistic: str | None
    gpu_count: int | None
    context: dict[str, Any]
    labels: dict[str, str]  # those that fit no field, by header


class Describer:
    """Decides once for a table whether its rows or its columns are the things compared."""

    def __init__(self, context: TableContext, default_subject: str | None) -> None:
        self._context, self._default_subject = context, default_subject
        self._scope = scope = context.scope
        self._devices = _Devices(context)
        self._chosen = (scope.hints.baseline or "").casefold()
        headers = (label for cell in context.cells for label in cell.column_labels)
        self._headers = list(dict.fromkeys(headers))
        self._column_names = {
            label.value: name for label in self._headers if (name := self._name_in_header(label))
        }
        self.subject_header, self.columns_compete = self._choose_subjects()

    def _is_known(self, label: str) -> bool:
        is_chosen = self._chosen in (label.casefold(), _bare(name_in(label)))
        is_named = names_implementation(spelled_out(label)) or baseline_priority(name_in(label))
        return bool(is_named) or bool(self._chosen and is_chosen)

    def _name_in_header(self, label: Label) -> str:
        measure = measure_of(label.value)
        if measure.is_relative or measure.kind in ("other", "given", "setting"):
            return ""
        words = qualifiers(label.value)
        # "Best" names an implementation beside a baseline, and otherwise the best of several runs.
        is_best = [word.lower() for word in words] == ["best"]
        if is_best and any(self._is_known(other.value) for other in self._headers):
            return words[0]
        return name_in(label.value)

    def _choose_subjects(self) -> tuple[str | None, bool]:
        """The header of the row labels that name subjects, and whether columns outrank them."""
        rows: dict[str, set[str]] = defaultdict(set)
        for label in dict.fromkeys(x for cell in self._context.cells for x in cell.row_labels):
            if self._may_be_subject(label):
                rows[label.name].add(label.value)
        rivals = set(self._column_names.values())
        spelled = {name: spelled_out(name) for name in rows}
        headed = [
            name for words in _SUBJECT_HEADERS for name in rows if words.occur_in(spelled[name])
        ]
        known = [name for name, values in rows.items() if any(map(self._is_known, values))]
        # Rows that differ only in dtype are one subject.
        varied = [
            n for n, values in rows.items() if len(values) > 1 and not all(map(parse_dtype, values))
        ]
        if chosen := [name for name in headed if name in known]:
            return chosen[0], False
        named = [name for name in rows if NAMES.closing(spelled[name]) and name not in _MODELS]
        first = [name for name in varied if name == next(iter(rows))]
        others = [name for name in first if name and not WORKLOADS.occur_in(spelled[name])]
        chosen = [name for name in headed if name in varied] or known or headed or others
        is_transposed = self._context.is_transposed and len(rows) == 1 and len(rivals) > 1
        is_constant = not varied and len({cell.row for cell in self._context.cells}) > 1
        if (
            any(map(self._is_known, self._column_names))
            or is_transposed
            or (is_constant and len(rivals) > 1)
        ):
            return next(iter(headed), None), True
        fallback = [*named, *rows] if len(rivals) < 2 else []
        header = next(iter(chosen or fallback), None)
        return header, header is None

    def _may_be_subject(self, label: Label) -> bool:
        header = label.name
        is_setting = (
            measure_of(header).kind == "setting"
            or header in self._devices.headers
            or header in _SETTINGS
        )
        if is_setting and spelled_out(header) not in IMPLEMENTATIONS:
            return False
        is_field = _FLAG.fullmatch(label.value) or UNIT_HEADERS.closing(header) or _is_pass(label)
        is_dtype = parse_dtype(label.value) and identifier(header).endswith("type")
        return bool(name_in(label.value)) and not (is_field or is_dtype)

    def with_baseline(self, cell: DataCell, reading: Reading) -> Reading:
        """Where every column of speedups is named for a stock library, each is over its own."""
        if reading.metric != "speedup" or reading.baseline or not self._are_headed_by_baselines:
            return reading
        return replace(reading, baseline=self._name_beside_ratio(cell.column_labels[-1]))

    def _name_beside_ratio(self, label: Label) -> str:
        return tidied(
            MEASURES.removed(label.value if "_" not in label.value else spelled_out(label.value))
        )

    @cached_property
    def _are_headed_by_baselines(self) -> bool:
        columns: dict[tuple[Label, ...], set[float]] = defaultdict(set)
        for cell in self._context.cells:
            columns[cell.column_labels[-1:]] |= {e.quantity.number for e in cell.content.entries}
        is_timed = self._context.describes_itself or {1} in columns.values() or () in columns
        names = (self._name_beside_ratio(label) for (label,) in columns)
        return not is_timed and all(map(baseline_priority, names))

    def describe(self, cell: DataCell, reading: Reading, conditions: set[str]) -> Description:
        """`conditions` are the headers of the row labels that compared figures must share."""
        labels = [*cell.labels, *([Label(reading.part)] if reading.part else [])]
        source, subject = self._subject_of(cell, reading)
        if source and reading.part and reading.part in source.value:  # one of "ours / SDPA"
            labels, subject = labels[:-1], name_in(reading.part) or subject
        case = tuple(label for label in labels if label is not source)
        scope = _with_facts(self._devices.placed(self._scope, cell, reading.part), labels, reading)
        if subject and _ON_CPU.fullmatch(subject):
            scope = scope.with_facts({"gpu": None, "device": "cpu"}, "sentence")
        inherited = {} if self._has_sizes_across else scope.shape or {}
        shape = {canonical_axis(axis, scope.operation): size for axis, size in inherited.items()}
        for label in labels:
            stated = stated_in(label.value).get("shape") or {}
            shape |= {canonical_axis(axis, scope.operation): size for axis, size in stated.items()}
        for label in labels:
            shape |= self._sizes(label, cell, scope.operation)
        name, priority = self._identity(subject, source, reading, scope)
        is_own_work = scope.subject and (subject or "").lower() in ("ours", "this work")
        shown = (
            None if is_own_work else subject or (None if scope.subject else self._default_subject)
        )
        if part := self._part_measured(case):
            subject = subject and f"{subject} {part}"
            shown = (shown or scope.subject) and f"{shown or scope.subject} {part}"
        scope = scope.stating("sentence", subject=shown)
        header = source if source and source not in cell.row_labels else None
        context, unplaced = self._context_of(case, header, cell, scope)
        shared = [x for x in case if x not in cell.row_labels or x.name in conditions]
        # A CPU baseline is compared with whatever GPU the rest of its row names.
        is_own_device = source and not scope.hardware and "device" in _mentioned(source.value)
        hardware = self._devices.placed(
            self._scope, cell, reading.part, source if is_own_device else None
        ).hardware
        is_transfer = bool(_TRANSFER.search(subject or ""))
        group = (
            frozenset(map(_condition, shared)) - {None},
            self._aspects(header),
            hardware,
            is_transfer,
        )
        worded = (
            x.value
            for x in reversed(cell.labels)
            if x in cell.column_labels or measure_of(x.value).kind or not name_in(x.value)
        )
        statistics = map(statistic_of, (reading.part, *worded))
        statistic = next(filter(None, statistics), None)
        count = _gpu_count(cell.labels)
        return Description(
            scope, subject, name, priority, case, group, shape, statistic, count, context, unplaced
        )

    def _subject_of(self, cell: DataCell, reading: Reading) -> tuple[Label | None, str | None]:
        row = next((row for row in cell.row_labels if row.name == self.subject_header), None)
        if row and row.value not in reading.comparing:
            in_row = (
                name_in(row.value) if measure_of(row.value).unit else tidied(row.value)
            ) or None
        else:
            row = in_row = None
        if not self.columns_compete:
            return row, in_row
        if reading.baseline and self._are_headed_by_baselines:
            return cell.column_labels[-1], in_row
        named = [label for label in reversed(cell.column_labels) if self._name_in_header(label)]
        column = next((label for label in named if self._is_known(label.value)), None)
        if column := column or next(iter(named), None):
            return column, self._name_in_header(column)
        if cell.content.kind == "named" or self._is_known(reading.part):
            return None, name_in(reading.part) or None
        return None, in_row or self._only_name(reading)

    def _only_name(self, reading: Reading) -> str | None:
        """In `triton_ms, tflops` the rate is Triton's too; in `ref_ms, ms` the time is another's."""
        names = set(self._column_names.values())
        metrics = {measure_of(label).kind for label in self._column_names}
        is_shared = len(names) == 1 and metrics == {"latency"} and reading.metric in _RATES
        return names.pop() if is_shared else None

    def _identity(
        self, subject: str | None, source: Label | None, reading: Reading, scope: Scope
    ) -> tuple[str, Priority]:
        """The name that an implementation's figures share, and how surely it is a baseline."""
        name = _bare(subject or "").removesuffix(f" {self._shared_ending(subject)}")
        if reading.part in ("before", "after"):
            return reading.part, Priority.DECLARED if reading.part == "before" else Priority.NONE
        if subject and self._chosen in (
            name,
            subject.casefold(),
            source and source.value.casefold(),
        ):
            return name, Priority.CHOSEN
        if not subject or (name == "base" and source and source.name in _MODELS):
            return name, Priority.NONE
        is_named = (scope.baseline or "").casefold() == subject.casefold()
        priority = baseline_priority(subject) or baseline_priority(name) * (name != "base")
        return name, Priority(max(priority, Priority.NAMED_IN_TEXT * is_named))

    @cached_property
    def _shared_endings(self) -> set[str]:
        """Beside `stock_sample`, a column `fused_sample` is its rival, and not one of `stock`."""
        names = {_bare(name) for name in self._column_names.values()}
        split = (name.partition(" ") for name in names)
        endings = {ending for first, _, ending in split if ending and baseline_priority(first)}
        return {e for e in endings if sum(name.endswith(f" {e}") for name in names) > 1}

    def _shared_ending(self, subject: str | None) -> str:
        name = _bare(subject or "")
        return next((ending for ending in self._shared_endings if name.endswith(f" {ending}")), "")

    def _aspects(self, header: Label | None) -> frozenset[str]:
        """What a subject's header says besides its name, such as "prefill". Rivals share it."""
        if header is None:
            return frozenset()
        parts = (word[0].lower() for word in PARTS.all(spelled_out(header.value)))
        ending = self._shared_ending(self._name_in_header(header))
        return frozenset(filter(None, (*parts, pass_of(header.value), ending)))

    @cached_property
    def _parts_by_kind(self) -> dict[str | None, set[str]]:
        parts = defaultdict(set)
        for label in self._headers:
            parts[measure_of(label.value).kind].add(_part_in(label.value))
        return parts

    def _part_measured(self, case: tuple[Label, ...]) -> str:
        """Words such as "prefill" join the subject where nothing else tells its columns apart."""
        for label in reversed(case):
            measure, part = measure_of(label.value), _part_in(label.value)
            if (
                part
                and measure.is_performance
                and not measure.is_relative
                and label.value.count(" ") < 6
            ):
                is_telling = len(self._parts_by_kind.get(measure.kind, ())) > 1
                return part if is_telling or NAMED_MEASURES.occur_in(part) else ""
        return ""

    def _sizes(self, label: Label, cell: DataCell, operation: str | None) -> Shape:
        if sizes := sizes_in(label.name, label.value, operation):
            return sizes
        return {"size": parse_size(label.value) or 0} if self._is_unnamed_size(label, cell) else {}

    def _is_unnamed_size(self, label: Label, cell: DataCell) -> bool:
        return not label.name and label in cell.column_labels and self._has_sizes_across

    @cached_property
    def _has_sizes_across(self) -> bool:
        """Whether the columns are headed by nothing but large round numbers."""
        sizes = [0 if name else parse_size(value) or 0 for value, name in self._headers]
        return bool(sizes) and all(
            size >= _SMALLEST_UNNAMED_SIZE and size % 8 == 0 for size in sizes
        )

    def _context_of(
        self, case: tuple[Label, ...], header: Label | None, cell: DataCell, scope: Scope
    ) -> tuple[dict[str, Any], dict[str, str]]:
        context: dict[str, Any] = {}
        unplaced: dict[str, str] = {}
        for label in (*case, *filter(None, [header])):
            name, value = identifier(label.name), label.value
            if direction := pass_of(value) or (_is_pass(label) and _pass_word(value)):
                context["pass"] = direction
            if label is header or (measure_of(value).is_performance and not name):
                words = [w for w in qualifiers(value) if label is not header or w in PARTS]
                context |= (
                    {"measure": " ".join(words).lower()}
                    if words and not measure_of(value).is_relative
                    else {}
                )
            elif spelled_out(label.name) in _MODELS:
                context["model"] = value
            elif TRANSPOSITION.fullmatch(label.name):
                context["layout"] = context.get("layout", "") + value
            elif name.removeprefix("is_").removeprefix("use_") in ("causal", "sparse"):
                context[name.rpartition("_")[2]] = value
            elif not self._sizes(label, cell, scope.operation) and not _is_field(label):
                key = label.name or "label"
                unplaced[key] = f"{unplaced[key]}, {value}" if key in unplaced else value
        if "2:4" in (value for name, value in unplaced.items() if name.lower() == "sparsity"):
            context["sparse"] = "true"
        return context, unplaced


def _with_facts(scope: Scope, labels: list[Label], reading: Reading) -> Scope:
    """`scope`, with the dtype and operation that the labels give."""
    # Tokens a second measure a whole model, even in a row that names its kernel.
    fields = ("dtype",) if "tok" in (reading.unit or "").lower() else ("dtype", "operation")
    has_dtype_column = False
    for value, header in labels:
        stated = {name: fact for name, fact in stated_in(value).items() if name in fields}
        if (
            _OPERATIONS.opening(header)
            and not TRANSPOSITION.fullmatch(header)
            and operation_of(value)
        ):
            stated["operation"] = operation_of(value)
        if _DTYPE_HEADER.search(header) and (dtype := parse_dtype(value)):
            # Of several, the first is the input's: the others are of weights, sums or outputs.
            stated |= {"dtype": scope.dtype if has_dtype_column else dtype}
            has_dtype_column = not re.match("(?i)out|acc", header)
        scope = scope.with_facts(stated, "sentence")
    return scope


@lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    """A subject without the part of the run that was measured, in lower case."""
    return " ".join(PARTS.removed(name).casefold().split()) or name.casefold()


@lru_cache(maxsize=4096)
def _part_in(header: str) -> str:
    """The words of a header that say which part of a run was measured."""
    words = qualifiers(header)
    own = name_in(header).split()
    is_part = [
        w in PARTS or (w in own and w.isalpha() and w.islower() and "_" in header) for w in words
    ]
    return " ".join(word if word.isupper() else word.lower() for word in compress(words, is_part))


def _is_pass(label: Label) -> bool:
    return re.fullmatch(r"(\w+_)?pass|direction", identifier(label.name)) is not None


def _pass_word(value: str) -> str:
    word = value.lower().rstrip(".")
    return {"fw": "forward", "bw": "backward", "both": "full"}.get(word, word)


@lru_cache(maxsize=4096)
def _is_field(label: Label) -> bool:
    """Whether a field of the claim says all that this label does."""
    value = label.value
    if _is_pass(label) or UNIT_HEADERS.closing(label.name) or GPU_COUNT.fullmatch(label.name):
        return True
    if _OPERATIONS.opening(label.name) and operation_alias(value):
        return True
    for mention in reversed(find_gpus(value)):
        value = value[: mention.start] + value[mention.end :]
    is_worded = any(map(str.isalpha, label.value))
    return bool(parse_dtype(value)) or (is_worded and not qualifiers(value))


@lru_cache(maxsize=4096)
def _condition(label: Label) -> Hashable:
    """What two figures must have in common of a label. None where a field decides that."""
    value = label.value
    if measure_of(value).is_performance or statistic_of(value):
        words = (*qualifiers(value), *filter(None, [pass_of(value)]))
        return " ".join(words).lower() or None
    if parse_dtype(value) or (find_gpus(value) and _is_field(label)):
        return None
    return label.name, pass_of(value) if _is_field(label) and pass_of(value) else value.casefold()


def _gpu_count(labels: tuple[Label, ...]) -> int | None:
    for value, header in labels:
        if counted := _COUNTED.fullmatch(value):
            return int(counted[1]) or None
        if GPU_COUNT.fullmatch(header) and re.fullmatch(r"\d{1,5}(?:\.0+)?", value):
            return int(float(value)) or None
    return None


class _Devices:
    """Where a row or column lists devices, one that we do not know inherits no GPU either."""

    def __init__(self, context: TableContext) -> None:
        rows: dict[str, set[str]] = defaultdict(set)
        levels: dict[int, set[str]] = defaultdict(set)
        for labels in {cell.row_labels for cell in context.cells}:
            for label in labels:
                rows[label.name].add(label.value)
        for labels in {cell.column_labels for cell in context.cells}:
            for level, label in enumerate(labels):
                levels[level].add(label.value)
        in_rows = (_mentioned(value).get("gpu") for values in rows.values() for value in values)
        self._models_in_rows = {hardware.gpu for hardware in in_rows if hardware and hardware.gpu}
        corner = _mentioned(context.layout.corner)
        self._in_corner = corner if corner.get("gpu") else {}
        self.headers = {name for name in context.layout.names if _heads_devices(name)}
        self.headers |= {name for name, values in rows.items() if _are_devices(values)}
        self._levels = {level for level, values in levels.items() if _are_devices(values)}

    def placed(
        self, scope: Scope, cell: DataCell, part: str, without: Label | None = None
    ) -> Scope:
        """`scope`, on the GPU that a cell's labels name. A list of devices outranks an aside."""
        listed = [label for label in cell.row_labels if label.name in self.headers]
        listed += [label for at, label in enumerate(cell.column_labels) if at in self._levels]
        stated: dict[str, Any] = dict(self._in_corner)
        inherited = scope.hardware.gpu if scope.hardware else None
        if len(self._models_in_rows) > 1 and inherited in self._models_in_rows:
            stated.setdefault("gpu", None)  # a row that names none could be on any of them
        labels = [label for label in (*cell.labels, Label(part)) if label is not without]
        for label in labels:
            stated |= _mentioned(label.value)
        for label in listed:
            is_vague = _ANY_GPU.fullmatch(label.value) or measure_of(label.value).kind
            if hardware := _device(label.value):
                stated |= {"gpu": hardware, "device": None}
            elif not is_vague:
                stated |= {"gpu": None, "device": stated.get("device") or "other"}
        if any(
            _mentioned(x.value).get("device") == "cpu" and IMPLEMENTATIONS.occur_in(x.name)
            for x in labels
        ):
            stated |= {"gpu": None, "device": "cpu"}
        return scope.with_facts(stated, "sentence")


@lru_cache(maxsize=4096)
def _mentioned(label: str) -> dict[str, Any]:
    aside = re.search(r"\(([A-Z]\w{1,9})\)", label)
    hardware = parse_gpu(aside[1]) if aside else None
    words = label.replace("_", " ")
    if stated := hardware_stated(label if find_gpus(label) else words):
        return stated
    if hardware and hardware.gpu:
        return {"gpu": hardware, "device": None}
    return {"device": None} if re.search(r"\b(?:GPU|CUDA)\b", words) else {}


@lru_cache(maxsize=4096)
def _device(label: str) -> Hardware | None:
    mentions = find_gpus(label)
    if len({mention.hardware.gpu for mention in mentions}) > 1 or re.fullmatch(r"\d{1,3}", label):
        return None
    return parse_gpu(label) or (mentions[0].hardware if mentions else None)


def _heads_devices(header: str) -> bool:
    """Whether devices stand under a header, as under "Target hardware" but not "tokens/GPU"."""
    words = without_asides(spelled_out(header)).lower().split()
    is_count = {"per", "of", "#"} & set(words) or "/" in header or GPU_COUNT.fullmatch(header)
    return len(words) <= 2 and not is_count and bool(_DEVICES.closing(" ".join(words)))


def _are_devices(labels: set[str]) -> bool:
    """A bare "4090" is a GPU only beside another that is spelled more fully."""
    gpus = {label: gpu for label in labels if (gpu := _device(label))}
    models = {hardware.gpu for hardware in gpus.values() if hardware.gpu}
    if all(label.isdigit() for label in gpus):
        return False
    return 2 * len(gpus) >= len(labels) and (len(models) > 1 or len(gpus) == len(labels))
