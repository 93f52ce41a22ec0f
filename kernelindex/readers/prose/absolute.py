"""Times, rates and sizes as claims."""

from kernelindex.model.gpus import Hardware
from kernelindex.readers.prose.candidates import Candidate, Meaning, is_joint
from kernelindex.readers.prose.cues import (
    difference,
)
from kernelindex.readers.prose.rates import is_datasheet_rate, is_offered_load
from kernelindex.readers.prose.sizes import is_memory_use
from kernelindex.readers.prose.times import is_set_as_target, is_timing

_LINK_RATES = ("GT/s", "MT/s")


def absolute_meaning(candidate: Candidate, hardware: Hardware | None) -> Meaning | None:
    """`hardware` is the GPU that the passage is about."""
    metric = candidate.quantity.metric
    if metric is None or candidate.quantity.number == 0:
        return None
    if is_set_as_target(candidate):
        return None
    if other := _listed_after(candidate):
        return Meaning(metric, context=other.meaning.context) if other.meaning else None
    if metric == "latency":
        is_claim = is_timing(candidate)
    elif metric == "memory":
        is_claim = is_memory_use(candidate)
    elif metric == "throughput":
        is_claim = not is_offered_load(candidate) and candidate.quantity.unit not in _LINK_RATES
    else:
        is_claim = not is_datasheet_rate(candidate, hardware)
    return Meaning(metric, context=difference(candidate)) if is_claim else None


def _listed_after(candidate: Candidate) -> Candidate | None:
    """The like figure that this one is joined to, and whose fate it shares."""
    other = candidate.previous
    if other is None or other.quantity.metric != candidate.quantity.metric:
        return None
    return other if is_joint(candidate.joint) else None
