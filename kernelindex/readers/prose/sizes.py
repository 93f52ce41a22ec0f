"""Tells memory that was used or saved from memory that is fitted or required."""

import re

from kernelindex.model.gpus import find_gpus
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import Candidate
from kernelindex.readers.prose.cues import (
    HARDWARE,
    difference,
    is_change_to,
    words_after,
    words_before,
)
from kernelindex.readers.prose.topics import (
    closing_topic,
    last_topic,
    topic_of,
)

_PRINTED_USE = re.compile(r"\.[0-9]{2}")  # nobody fits or requires 25705.26 MB
_USES = Words("""
    use, uses, used, using, usage, consum*, footprint, peak, occup*, takes, took, 占用, 消耗
""")
_FILLS = Words("consumes, consume, consumed, occupies, occupy, occupied")
_CAPACITY = Words("""
    at least, minimum, recommend*, require, requires, required, need, needs, must, should, have,
    has, with, on, fit, fits, available, capacity, cap, capped, limit, budget, default, shared
    memory, SMEM, LDS, L1, L2, register*, disk, file, files, download*, 至少, 需要, 仅需
""")


def is_memory_use(candidate: Candidate) -> bool:
    head, near = words_after(candidate), words_before(candidate, 8)
    is_memory = topic_of(head) == "memory" or last_topic(candidate.before) == "memory"
    is_memory = is_memory or bool(_FILLS.closing(candidate.lead) and "cache" in near.lower())
    if not is_memory or _CAPACITY.occur_in(head) or _names_gpu_size(candidate, head):
        return False
    earlier = candidate.previous_alike()
    if difference(candidate) or _USES.occur_in(head):
        return True
    if _PRINTED_USE.search(candidate.written) and not _CAPACITY.occur_in(near):
        return closing_topic(candidate.lead.rstrip(":=： ")) == "memory" or _USES.occur_in(near)
    if is_change_to(candidate):
        return earlier is None or earlier.meaning is not None
    return _USES.occur_in(words_before(candidate, 5)) and not _CAPACITY.occur_in(near)


def _names_gpu_size(candidate: Candidate, head: str) -> bool:
    """ "A100 80GB" and "a 24 GB card"."""
    start = candidate.quantity.start
    is_in_name = any(gpu.start <= start < gpu.end for gpu in find_gpus(candidate.sentence))
    return is_in_name or bool(HARDWARE.closing(head) or find_gpus(head))
