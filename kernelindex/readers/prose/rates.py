"""Tells an achieved rate from a datasheet value or the load put on a server."""

import math
import re

from kernelindex.model.gpus import Hardware, find_gpus, peak
from kernelindex.model.units import parse_unit
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import Candidate
from kernelindex.readers.prose.cues import (
    HARDWARE,
    HAS,
    MEASURES,
    MEDIA,
    words_after,
    words_before,
)
from kernelindex.readers.prose.topics import (
    clause_ending,
)

_DATASHEET = Words("""
    peak, peaks, maximum bandwidth, max bandwidth, theoretical*, spec, specs, specification*,
    datasheet, data sheet, advertis*, rated, nominal, roofline, ceiling, capable of, limit,
    limited to, speed of light, HBM*, GDDR*, DDR*, LPDDR*, NVLink, NVSwitch, PCIe bandwidth,
    InfiniBand, Ethernet, RoCE, NIC, NICs, interconnect*, link, links, network, memory bandwidth,
    bidirectional, unidirectional, 峰值, 理论
""")
_THEORETICAL = Words("theoretical*, 理论")
_OURS = re.compile(r"[^,;]{0,30}\b(?:our|achieved)\b")
_AMOUNT_OF_WORK = Words("require, requires, requiring, need, needs, costs, 需要")
_RATING = Words("dense, sparse")
_LOAD = Words("request rate*, arrival rate*, rate limit*, frame rate, load of, SLO, SLA")
_UNDER_LOAD = Words("at, under, at both")
_SERVES_AT = Words("runs at, peaks at, peaked at, saturates at, tops out at")


def is_offered_load(candidate: Candidate) -> bool:
    """A request rate or a video's frame rate is an input to a benchmark, not its result."""
    near = words_before(candidate, 5)
    if (candidate.quantity.unit or "").lower() == "fps" and MEDIA.occur_in(candidate.sentence):
        return not MEASURES.occur_in(near)
    counts_requests = re.match("(?i)qps|rps|req|quer", candidate.quantity.unit or "")
    if counts_requests and _UNDER_LOAD.closing(candidate.lead):
        return not _SERVES_AT.closing(candidate.lead)
    return _LOAD.occur_in(f"{near} {words_after(candidate)}") and not MEASURES.closing(
        candidate.lead
    )


def is_datasheet_rate(candidate: Candidate, hardware: Hardware | None) -> bool:
    near, head = words_before(candidate, 10), words_after(candidate)
    if _THEORETICAL.occur_in(f"{words_before(candidate, 6)} {head}"):
        return True
    if _AMOUNT_OF_WORK.closing(candidate.lead):
        return True
    if (candidate.quantity.unit or "").endswith(("bps", "b/s")):  # links are rated in bits
        return not (MEASURES.closing(candidate.lead) and near.isascii())
    is_owned = candidate.lead.endswith((" its", "'s", "’s", "("))
    is_its_peak = is_owned and _DATASHEET.opening(head)
    if is_its_peak or HARDWARE.opening(head) or _belongs_to_gpu(candidate):
        return True
    if MEASURES.occur_in(near) or _OURS.match(candidate.own_after):
        return False
    return (
        _RATING.occur_in(candidate.written)
        or _DATASHEET.occur_in(f"{near} {head}")
        or _continues_ratings(candidate, near)
        or _is_known_peak(candidate, hardware)
    )


def _continues_ratings(candidate: Candidate, near: str) -> bool:
    """ "... 989 TFLOPS and has 3.35 TB/s", or "... than the A100 (312 TFLOPS)"."""
    other = candidate.previous
    if other is None or other.meaning or other.quantity.metric not in ("flops", "bandwidth"):
        return False
    gpus = find_gpus(near)
    return bool(candidate.is_listed or HAS.closing(candidate.lead)) or (
        bool(gpus) and near[gpus[-1].end :] == " ("
    )


def _belongs_to_gpu(candidate: Candidate) -> bool:
    """ "The H100 offers 989 TFLOPS" and "the H100's 3.35 TB/s" describe the part itself."""
    near = clause_ending(candidate.own_before)[-100:]
    ends = [gpu.end for gpu in find_gpus(near)] + [noun.end() for noun in HARDWARE.all(near)]
    end = max((end for end in ends if HAS.opening(near[end:].removeprefix("s"))), default=None)
    if end is None:
        return False
    ahead, rest = near[:end], near[end:]
    is_place = re.search(r"\b(?:on|for|using) (?:\S+ ){0,3}\S+$", ahead)
    is_result = MEASURES.occur_in(rest) or (is_place and MEASURES.occur_in(ahead))
    return not is_result and len(rest.split()) <= 7


def _is_known_peak(candidate: Candidate, hardware: Hardware | None) -> bool:
    unit = parse_unit(candidate.quantity.unit or "")
    parts = [mention.hardware for mention in find_gpus(candidate.sentence)]
    for part in (*parts, hardware):
        rated = peak(part.gpu, part.gpu_variant) if part and part.gpu else None
        if unit is None or rated is None:
            continue
        rates = rated.flops.values() if unit.metric == "flops" else [rated.bandwidth]
        stated = candidate.quantity.number * unit.factor
        if any(rate and math.isclose(rate, stated, rel_tol=0.004) for rate in rates):
            return True
    return False
