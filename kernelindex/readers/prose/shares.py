"""Percentages of a yardstick: "75% of peak", "95% of cuBLAS", "within 5% of cuDNN"."""

import re

from kernelindex.readers.lexicon.baselines import yardstick_at
from kernelindex.readers.lexicon.names import looks_like_name
from kernelindex.readers.lexicon.sentences import without_asides
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import Candidate, Meaning
from kernelindex.readers.prose.senses import head_of, is_about_quality
from kernelindex.readers.prose.topics import (
    CHANGES,
    REACHES,
    Topic,
    last_topic,
    phrase_at,
    topic_of,
)

_PEAK = Words("""
    peak, theoretical*, roofline, SOL, speed of light, maximum, max, hardware limit, ideal, optimal,
    峰值, 理论
""")
_LIBRARIES = Words("cuBLAS*, cuDNN, CUTLASS, rocBLAS, hipBLAS*, cuSPARSE*, NCCL, memcpy, MKL")
_OF = re.compile(
    r"\+?\s+(?:of\b|(?=peak\b|(?:the )?(?:performance|throughput|speed|TFLOPS|bandwidth) of\b))"
)
_CHINESE_OF = re.compile(r"(?:达到?了?|为|是) ?([^，。；]{1,30}?) ?(性能|速度)?的$")
_EFFICIENCY = Words("efficiency, 效率")
_RAW_RESOURCE = Words("floating point, compute, FLOP*, bandwidth, peak, tensor core, 计算, 带宽")
_USE_OF = re.compile(r"(?i)(.{0,12}?) ?(?:utili[sz]ation|利用率)")
_NOT_A_KERNEL_RESOURCE = Words("CPU, disk, cluster, cache, GPU memory, 显存, 内存")


def share_meaning(candidate: Candidate, theme: Topic | None) -> Meaning | None:
    if is_about_quality(candidate):
        return None
    if chinese := _CHINESE_OF.search(candidate.lead):
        whole = chinese[1]
        is_yardstick = _PEAK.occur_in(whole) or _LIBRARIES.occur_in(whole) or chinese[2]
        return Meaning("utilization", baseline=whole) if is_yardstick else None
    after = without_asides(_last_of_list(candidate).after)
    joint = _OF.match(after)
    if joint is None or candidate.lead.endswith(" by"):
        return Meaning("utilization") if _is_efficiency_of_hardware(candidate) else None
    if not _is_yardstick(phrase_at(after[joint.end() :]), candidate, theme):
        return None
    named = yardstick_at(after, joint.end())
    baseline = named.name if named else None
    if _is_margin(candidate):
        return Meaning("speedup", 1 - candidate.quantity.number / 100, baseline=baseline)
    return Meaning("utilization", baseline=baseline)


def is_kernel_utilization(candidate: Candidate) -> bool:
    """How busy a CPU or how full a memory is says nothing of a kernel's speed."""
    resource = _USE_OF.search(f"{candidate.own_before[-40:]} {head_of(candidate)}")
    is_share = (candidate.quantity.high or candidate.quantity.number) <= 100
    return is_share and not (resource and _NOT_A_KERNEL_RESOURCE.closing(resource[1]))


def _last_of_list(candidate: Candidate) -> Candidate:
    last = candidate.fellows[-1]
    return last if last.quantity.unit == "%" else candidate


def _is_yardstick(whole: str, candidate: Candidate, theme: Topic | None) -> bool:
    topic = topic_of(whole)
    if topic in ("time", "other"):
        return False
    if _PEAK.occur_in(whole):
        return topic != "memory" or not re.search(r"(?i)peak (?:\w+ )?memory", whole)
    if topic in ("speed", "utilization") or _LIBRARIES.occur_in(whole):
        return True
    is_approached = REACHES.closing(candidate.lead) or _is_margin(candidate)
    is_about_speed = (last_topic(candidate.before) or theme) in ("speed", "time")
    return topic is None and looks_like_name(whole) and bool(is_approached) and is_about_speed


def _is_margin(candidate: Candidate) -> bool:
    """ "Within 5% of" gives a gap, though authors also write "within 95% of" for a share."""
    return candidate.lead.endswith("within") and candidate.quantity.number < 50


def _is_efficiency_of_hardware(candidate: Candidate) -> bool:
    """ "A floating-point efficiency of 93%" is a share of peak; "30% more efficient" is not."""
    words = f"{candidate.own_before[-48:]} {head_of(candidate)}"
    efficiency = _EFFICIENCY.last(words)
    if efficiency is None or CHANGES.occur_in(words):
        return False
    return bool(_RAW_RESOURCE.closing(words[: efficiency.start()]))
