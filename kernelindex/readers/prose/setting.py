"""What a sentence says about one of its figures: GPU, baseline, dtype and shape."""

import re
from functools import cached_property
from typing import Any

from kernelindex.model.gpus import GpuMention, Hardware, find_gpus
from kernelindex.readers.lexicon.baselines import baselines_in, fellow_baselines
from kernelindex.readers.lexicon.hardware import one_hardware
from kernelindex.readers.lexicon.names import Named
from kernelindex.readers.lexicon.scope import stated_in
from kernelindex.readers.prose.candidates import Candidate
from kernelindex.readers.prose.cues import own_words
from kernelindex.readers.prose.topics import clause_starting

_PLACES = re.compile(r"(?:\b(?:on|with|using|for)|[(@]) ?(?:\S{1,12} ){0,3}$|^ ?$")
_IN_LIST = re.compile(r"(?:s| ?GPUs?)? ?(?:[,/&、和与]|,? ?(?:and|or|vs\.?)) ?(?:an? |the )?")
_CLOSING_COMPARISON = re.compile(r", (?:compared (?:to|with)|relative to|over) (?:the )?$")
_AT_OTHER_SIZE = re.compile(r"[^,;]{0,24}? (?:at|for) [0-9]")  # "... at length 2K, and 20x at 4K"
_ON_GPU = re.compile(r"^[^,;]{0,24} on (?:an? |the )?(?:NVIDIA|Nvidia|CUDA|ROCm|GPUs?)\b")
_BESIDE = 40  # characters


class Setting:
    """One sentence, whose figures may each have their own GPU or baseline."""

    def __init__(self, sentence: str) -> None:
        self._sentence = sentence

    def facts(self, candidate: Candidate) -> dict[str, Any]:
        """As `stated_in`; the words next to a figure settle what its sentence leaves open."""
        facts = dict(stated_in(self._sentence))
        facts.pop("baseline", None)
        near = stated_in(own_words(candidate))
        beside = stated_in(own_words(candidate, _BESIDE))
        for name in ("dtype", "operation"):
            if not facts.get(name) and beside.get(name):
                facts[name] = beside[name]
        if "shape" in near:
            facts["shape"] = facts.get("shape", {}) | near["shape"]
        elif candidate.previous_alike() and _AT_OTHER_SIZE.match(candidate.own_after):
            facts["shape"] = None
        if self._gpus and not facts.get("gpu"):
            facts["gpu"] = self._gpu_of(candidate)
        if self._gpus and near.get("device"):
            facts |= {"gpu": None, "device": near["device"]}
        elif facts.get("device") and not near.get("device") and _ON_GPU.search(candidate.own_after):
            facts["device"] = None  # the other processor belongs to another figure
        if baseline := self._baseline_of(candidate):
            facts["baseline"] = self._own_among_listed(baseline, candidate).name
        return facts

    @cached_property
    def _baselines(self) -> list[Named]:
        return baselines_in(self._sentence)

    @cached_property
    def _gpus(self) -> list[GpuMention]:
        """GPUs that something ran on, as opposed to those it is compared with."""
        text = self._sentence
        for baseline in self._baselines:
            text = baseline.blanked_in(text)
        return find_gpus(text)

    def _baseline_of(self, candidate: Candidate) -> Named | None:
        members = candidate.fellows
        first, last = members[0], members[-1]
        start, end = first.quantity.start, last.quantity.end
        clause_end = end + len(clause_starting(self._sentence[end:]))
        later = [named for named in self._baselines if end <= named.start < clause_end]
        earlier = [named for named in self._baselines if named.end <= start]
        is_own = bool(earlier) and earlier[-1].start >= start - len(first.own_before)
        if is_own and first.lead.endswith(" by"):
            return earlier[-1]
        if later and (later[0].start <= end + len(last.own_after) or not is_own):
            return later[0]
        return earlier[-1] if earlier else self._closing_baseline()

    def _closing_baseline(self) -> Named | None:
        """One that ends the sentence covers all its clauses: "...; ..., compared to X."."""
        if len(self._baselines) != 1:
            return None
        ahead = self._sentence[: self._baselines[0].start]
        return self._baselines[0] if _CLOSING_COMPARISON.search(ahead[-40:]) else None

    def _own_among_listed(self, baseline: Named, candidate: Candidate) -> Named:
        """In "beats A and B by 2x and 3x", the second figure is against B."""
        baselines, members = fellow_baselines(self._sentence, baseline), candidate.fellows
        return baselines[members.index(candidate)] if len(baselines) == len(members) else baseline

    def _gpu_of(self, candidate: Candidate) -> Hardware | None:
        """Of several GPUs, the one that the sentence ties to this figure."""
        members = candidate.fellows
        group = self._group_for(members[0], members[-1])
        if len(group) == len(members):
            return group[members.index(candidate)].hardware
        return one_hardware(mention.hardware for mention in group)

    def _group_for(self, first: Candidate, last: Candidate) -> list[GpuMention]:
        """The GPUs placed right after a list of figures, or else those that lead up to it."""
        groups, end = self._gpu_groups(), last.quantity.end
        earlier = [group for group in groups if group[-1].end <= first.quantity.start]
        leading = earlier[-1] if earlier and not self._is_taken(earlier[-1], first) else []
        trailing = next((group for group in groups if group[0].start >= end), [])
        if not trailing or not self._is_place(trailing, end):
            return leading
        is_near = trailing[0].start < end + len(clause_starting(last.own_after))
        follows_baseline = any(end <= named.start < trailing[0].start for named in self._baselines)
        if leading:
            return trailing if is_near and not follows_baseline else leading
        return trailing if is_near or not earlier else []

    def _gpu_groups(self) -> list[list[GpuMention]]:
        """GPUs listed together, as in "A100 and H100", belong to the same figures."""
        groups: list[list[GpuMention]] = []
        for mention in self._gpus:
            if groups and _IN_LIST.fullmatch(self._sentence, groups[-1][-1].end, mention.start):
                groups[-1].append(mention)
            else:
                groups.append([mention])
        return groups

    def _is_place(self, group: list[GpuMention], start: int) -> bool:
        gap = self._sentence[start : group[0].start]
        return bool(_PLACES.search(gap[-60:])) and not re.search(r"(?:,|\band) (?:on|with) ", gap)

    def _is_taken(self, group: list[GpuMention], candidate: Candidate) -> bool:
        """Whether an earlier GPU closes another figure's phrase: "2x on A100, and 3x overall"."""
        other = candidate.previous
        while other and other.quantity.end > group[0].start:
            other = other.previous
        if other is None or not self._is_place(group, other.quantity.end):
            return False
        gap = self._sentence[other.quantity.end : group[0].start]
        return clause_starting(gap) == gap and candidate.quantity.metric == other.quantity.metric
