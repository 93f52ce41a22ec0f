"""Which GPU a figure in a table ran on, where its labels say."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import Any

from kernelindex.model.gpus import Hardware, find_gpus, parse_gpu
from kernelindex.readers.documents.tables.layout import Label, Layout, Slot
from kernelindex.readers.documents.tables.measures import measure_of
from kernelindex.readers.documents.tables.vocabulary import DEVICES
from kernelindex.readers.lexicon.hardware import hardware_stated
from kernelindex.readers.lexicon.scope import Scope
from kernelindex.readers.lexicon.sentences import without_asides

_COUNT_HEADER = re.compile(
    r"(?:#|n|num(?:ber)?(?: of)?|no\. of)[ _]?gpus?|gpus?(?: count| number| num)?|卡数",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"(\d{1,5})[ x×-]{0,3}(?:GPUs?|cards?|卡)", re.IGNORECASE)
_ANY_GPU = re.compile(r"(?:\d+ ?[x×]? ?)?(?:gpus?|cuda(?::\d+)?|\d{1,3})", re.IGNORECASE)


class Devices:
    """Where a row or column lists devices, one that we do not know inherits no GPU either."""

    def __init__(self, layout: Layout) -> None:
        rows: dict[str, set[str]] = defaultdict(set)
        levels: dict[int, set[str]] = defaultdict(set)
        for labels in {slot.row_labels for slot in layout.slots}:
            for label in labels:
                rows[label.name].add(label.value)
        for labels in {slot.column_labels for slot in layout.slots}:
            for level, label in enumerate(labels):
                levels[level].add(label.value)
        in_rows = (_mentioned(value).get("gpu") for values in rows.values() for value in values)
        self._models_in_rows = {hardware.gpu for hardware in in_rows if hardware and hardware.gpu}
        corner = _mentioned(layout.corner)
        self._in_corner = corner if corner.get("gpu") else {}
        self.names = {
            name for name, values in rows.items() if _heads_devices(name) or _are_devices(values)
        }
        self._levels = {level for level, values in levels.items() if _are_devices(values)}

    def placed(self, scope: Scope, slot: Slot, part: str) -> Scope:
        """`scope`, on the GPU that a slot's labels name. A list of devices outranks an aside."""
        listed = [label for label in slot.row_labels if label.name in self.names]
        listed += [label for at, label in enumerate(slot.column_labels) if at in self._levels]
        stated: dict[str, Any] = dict(self._in_corner)
        inherited = scope.hardware.gpu if scope.hardware else None
        if len(self._models_in_rows) > 1 and inherited in self._models_in_rows:
            stated.setdefault("gpu", None)  # a row that names none could be on any of them
        for label in (*slot.labels, Label(part)):
            stated |= _mentioned(label.value)
        for label in listed:
            is_vague = _ANY_GPU.fullmatch(label.value) or measure_of(label.value).kind
            if hardware := _device(label.value):
                stated |= {"gpu": hardware, "device": None}
            elif not is_vague:
                stated |= {"gpu": None, "device": stated.get("device") or "other"}
        return _counted(scope.with_facts(stated, "sentence"), slot)


@lru_cache(maxsize=4096)
def _mentioned(label: str) -> dict[str, Any]:
    aside = re.search(r"\(([A-Z]\w{1,9})\)", label)
    hardware = parse_gpu(aside[1]) if aside else None
    if stated := hardware_stated(label):
        return stated
    if hardware and hardware.gpu:
        return {"gpu": hardware, "device": None}
    return {"device": None} if re.search(r"\b(?:GPU|CUDA)\b", label) else {}


@lru_cache(maxsize=4096)
def _device(label: str) -> Hardware | None:
    mentions = find_gpus(label)
    if len({mention.hardware.gpu for mention in mentions}) > 1 or re.fullmatch(r"\d{1,3}", label):
        return None
    return parse_gpu(label) or (mentions[0].hardware if mentions else None)


def _heads_devices(header: str) -> bool:
    """Whether devices stand under a header, as under "Target hardware" but not "tokens/GPU"."""
    words = without_asides(header).lower().split()
    return (
        len(words) <= 2
        and not {"per", "of", "#"} & set(words)
        and bool(DEVICES.closing(" ".join(words)))
        and "/" not in header
    )


def _are_devices(labels: set[str]) -> bool:
    """A bare "4090" is a GPU only beside another that is spelled more fully."""
    gpus = {label: gpu for label in labels if (gpu := _device(label))}
    models = {hardware.gpu for hardware in gpus.values() if hardware.gpu}
    if all(label.isdigit() for label in gpus):
        return False
    return 2 * len(gpus) >= len(labels) and (len(models) > 1 or len(gpus) == len(labels))


def _counted(scope: Scope, slot: Slot) -> Scope:
    for label in slot.labels:
        is_count = _COUNT_HEADER.fullmatch(label.name) and re.fullmatch(r"\d{1,3}", label.value)
        counted = _COUNTED.fullmatch(label.value)
        count = int(counted[1] if counted else label.value if is_count else 0)
        if scope.hardware and count:
            hardware = replace(scope.hardware, gpu_count=count)
            return scope.stating(scope.facts["gpu"].source, gpu=hardware)
    return scope
