"""What the earlier and later sentences of a paragraph say about a figure's own sentence."""

from collections.abc import Sequence
from typing import Any

from kernelindex.model.gpus import find_gpus
from kernelindex.readers.lexicon.names import looks_like_name
from kernelindex.readers.lexicon.scope import Scope, stated_in
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.topics import speaks_of

# How many sentences either way still count as the same passage, however long the paragraph.
_REACH = 12
_OPENING = len("On a single ")
_TRIED = Words("we evaluated, we evaluate, we benchmarked, we benchmark, we tested, we measured")


def _compares_speed(sentence: str) -> bool:
    return speaks_of("speed", sentence) or bool(_TRIED.opening(sentence))


class Passage:
    def __init__(self, sentences: list[str], scope: Scope) -> None:
        self._sentences = sentences
        self._scope = scope
        self.baselines: set[str] = set()  # of the figures read so far
        self._stated: dict[int, dict[str, Any]] = {}

    def scope_at(self, index: int) -> Scope:
        earlier = range(max(index - _REACH, 0), index)
        later = range(index + 1, min(index + _REACH, len(self._sentences)))
        scope = self._scope
        gpus = self._values("gpu", earlier)
        if not gpus and scope.hardware is None:
            gpus = self._values("gpu", later)
        if gpus:
            scope = scope.among(gpus, "paragraph")
            if scope.hardware is None:
                scope = scope.with_facts(self._opening_gpu(earlier), "paragraph")
        if len(devices := set(self._values("device", earlier))) == 1:
            scope = scope.with_facts({"device": devices.pop()}, "paragraph")
        if len(operations := set(self._values("operation", earlier))) == 1:
            scope = scope.stating("paragraph", operation=operations.pop())
        comparing = [at for at in earlier if _compares_speed(self._sentences[at])]
        named = {
            name
            for name in self._values("baseline", comparing)
            if name is None or looks_like_name(name)
        }
        if baselines := self.baselines or named:
            baseline = next(iter(baselines)) if len(baselines) == 1 else None
            scope = scope.with_facts({"baseline": baseline}, "paragraph")
        return scope

    def _values(self, name: str, indices: Sequence[int]) -> list[Any]:
        for index in indices:
            if index not in self._stated:
                self._stated[index] = stated_in(self._sentences[index])
        return [self._stated[index][name] for index in indices if name in self._stated[index]]

    def _opening_gpu(self, earlier: range) -> dict[str, Any]:
        """A sentence that opens with "On the H100, ..." turns the passage to that GPU."""
        for index in reversed(earlier):
            if "gpu" in self._stated[index]:
                first = find_gpus(self._sentences[index])[:1]
                turns = first and first[0].start <= _OPENING
                return {"gpu": self._stated[index]["gpu"]} if turns else {}
        return {}
