"""Decides which times, sizes, rates and ranks are results.

The same units also give timeouts, capacities, datasheet peaks and the load put on a server.
"""

import math
import re

from kernelindex.model.gpus import Hardware, find_gpus, peak
from kernelindex.model.units import parse_unit
from kernelindex.readers.lexicon.dates import parse_date
from kernelindex.readers.lexicon.quantities import Quantity
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.mentions import (
    HARDWARE_NOUNS,
    HAS,
    MEDIA,
    RESULT_WORDS,
    TO,
    Meaning,
    Mention,
    difference_context,
    is_change_to,
    is_connector,
    phrase_after,
    words_before,
)
from kernelindex.readers.prose.phrases import (
    clause_ending,
    clause_starting,
    closing_measure,
    last_measure,
    measure_of,
    names_measure,
)

_LINK_RATES = ("GT/s", "MT/s")

_TIME_LIMITS = Words("""
    timeout*, time out, times out, interval*, SLO, SLOs, SLA, SLAs, budget, threshold, deadline,
    constraint*, limit, limits, TTL, window, warmup, warm up, 超时
""")
_SCHEDULES = Words(
    _TIME_LIMITS,
    """
    every, sleep*, wait, waits, expire*, default, defaults, last, past, next, first, poll*, 每隔
""",
)
_NOT_A_RUN = Words(MEDIA, "segment*, chunk*, data, ago, later, earlier, old, read, a day, a week")
_SETUP_TASKS = Words("""
    install*, download*, set up, get started, getting started, up and running, deploy, spent,
    compiling, building, 安装, 编译, 下载
""")
_SET_VERBS = Words("set, sets, setting, define, defines")
_BEFORE_VALUE = Words("of, is, to, at, :, =, (, 为")
_TAKES = Words("""
    take, takes, took, taking, in, within, finish*, complet*, runs for, run for, ran for,
    running for, needed, required, train*, needs, requires, costs, lasts, elapsed, end to end,
    generation, inference, 需要, 只需, 仅需, 用时, 仅用, 花费, 完成
""")

_PRINTED_USE = re.compile(r"\.[0-9]{2}")  # nobody fits or requires 25705.26 MB
_MEMORY_USE = Words("""
    use, uses, used, using, usage, consum*, footprint, peak, occup*, takes, took, 占用, 消耗
""")
_OCCUPIES = Words("consumes, consume, consumed, occupies, occupy, occupied")
_CAPACITY = Words("""
    at least, minimum, recommend*, require, requires, required, need, needs, must, should, have,
    has, with, on, fit, fits, available, capacity, cap, capped, limit, budget, default, shared
    memory, SMEM, LDS, L1, L2, register*, disk, file, files, download*, 至少, 需要, 仅需
""")

_DATASHEET = Words("""
    peak, peaks, maximum bandwidth, max bandwidth, theoretical*, spec, specs, specification*,
    datasheet, data sheet, advertis*, rated, nominal, roofline, ceiling, capable of, limit,
    limited to, speed of light, HBM*, GDDR*, DDR*, LPDDR*, NVLink, NVSwitch, PCIe bandwidth,
    InfiniBand, Ethernet, RoCE, NIC, NICs, interconnect*, link, links, network, memory bandwidth,
    bidirectional, unidirectional, 峰值, 理论
""")
_THEORETICAL = Words("theoretical*, 理论")
_OURS = re.compile(r"[^,;]{0,30}\b(?:our|achieved)\b")
_REQUIRES = Words("require, requires, requiring, need, needs, costs, 需要")
_DENSITY = Words("dense, sparse")
_OFFERED_LOAD = Words("request rate*, arrival rate*, rate limit*, frame rate, load of, SLO, SLA")
_UNDER_LOAD = Words("at, under, at both")
_SERVES_AT = Words("runs at, peaks at, peaked at, saturates at, tops out at")

_CONTESTS = Words("""
    rank, ranks, ranked, ranking, leaderboard*, board, boards, place, placed, competition,
    challenge, 排名, 榜
""")
_SPEED_CONTESTS = Words("""
    GPU*, CUDA, kernel*, GEMM, matmul, MLPerf, DAWNBench, TOP500, speed*, fast*, latency,
    throughput, leaderboard*, 性能, 速度, 算子
""")
_QUALITY_CONTESTS = Words("accuracy, arena, Elo, trending, MTEB, Open LLM, quality, Hacker News")
_PLACE = r"(?P<place>[0-9]{1,4})"
_OUT_OF = r"(?P<field>[0-9]{1,6})(?![0-9.,]*[0-9%])"
_RANK_FORMS = (
    re.compile(rf"(?<![\w.]){_PLACE}(?:st|nd|rd|th)(?: place)? (?:out )?of {_OUT_OF}"),
    re.compile(
        rf"(?i)\b(?:rank(?:ed|s|ing)?|placed?) (?:#|No\. ?)?{_PLACE}(?: ?/ ?| (?:out )?of ){_OUT_OF}"
    ),
    re.compile(
        rf"(?i)\b(?:rank(?:ed|s|ing)?|placed|finished) (?:#|No\. ?|(?=[0-9]+[snrt][tdh])){_PLACE}"
    ),
    re.compile(rf"(?<![\w.]){_PLACE}(?:st|nd|rd|th)[ -](?:place|on the \S+ ?(?:leader)?board)"),
    re.compile(rf"#{_PLACE} (?:on|in) (?:\S+ ){{0,4}}?leaderboard"),
    re.compile(rf"排名第 ?{_PLACE}"),
    re.compile(rf"第 ?{_PLACE} ?名"),
)
# Once a sentence has given a rank, an earlier one may stand alone: "(1st in May)".
_LONE_ORDINAL = re.compile(rf"(?:(?<=\()|(?<=\bwas )){_PLACE}(?:st|nd|rd|th)\b")
_AS_OF = Words("as of, as at, 截至")


def absolute_meaning(mention: Mention, hardware: Hardware | None) -> Meaning | None:
    """What a time, size or rate claims, if anything. `hardware` is the GPU in scope."""
    metric = mention.quantity.metric
    if metric is None or mention.quantity.number == 0 or _is_set_as_target(mention):
        return None
    if other := _listed_after(mention):
        return Meaning(metric, context=other.meaning.context) if other.meaning else None
    if metric == "latency":
        is_claim = _is_timing(mention)
    elif metric == "memory":
        is_claim = _is_memory_use(mention)
    elif metric == "throughput":
        is_claim = not _is_offered_load(mention) and mention.unit not in _LINK_RATES
    else:
        is_claim = not _is_datasheet_rate(mention, hardware)
    return Meaning(metric, context=difference_context(mention)) if is_claim else None


def _listed_after(mention: Mention) -> Mention | None:
    """The previous number of the same list or pair. Both are claims, or neither is."""
    other = mention.previous
    if other is None or other.quantity.metric != mention.quantity.metric:
        return None
    return other if is_connector(mention.connector) else None


def _is_timing(mention: Mention) -> bool:
    """Whether a time was measured, and is not a timeout, an interval or a video's length."""
    phrase = phrase_after(mention)
    is_setting = _SCHEDULES.closing(_BEFORE_VALUE.trim_end(mention.before_hedges))
    if is_setting or _TIME_LIMITS.occur_in(phrase) or _NOT_A_RUN.occur_in(phrase):
        return False
    unit = parse_unit(mention.unit)
    if "/" in mention.unit or (unit and unit.factor < 1):
        return True
    return _is_long_run(mention, phrase)


def _is_set_as_target(mention: Mention) -> bool:
    """Whether a number is a target: "we set the SLA for generation to 4 tok/s"."""
    clause = clause_ending(mention.before)
    what_is_set = _SET_VERBS.after(clause) if _SET_VERBS.occur_in(clause) else ""
    return _TIME_LIMITS.occur_in(what_is_set) and not RESULT_WORDS.occur_in(what_is_set)


def _is_long_run(mention: Mention, phrase: str) -> bool:
    """Whether seconds, minutes or hours time a run, which needs a word that says so."""
    clause = clause_ending(mention.before)
    is_decade = mention.written.endswith("0s") and mention.before_hedges.endswith("the")
    if is_decade or _SETUP_TASKS.occur_in(words_before(mention, 9)):
        return False
    if MEDIA.occur_in(clause) and "duration" in f"{clause} {phrase}":
        return False
    if _TAKES.occur_in(f"{words_before(mention, 2)} {phrase}") or names_measure("time", phrase):
        return True
    if _TAKES.closing(mention.before_hedges):  # "in less than 90 seconds"
        return True
    if is_change_to(mention) or last_measure(clause) in ("time", "speed"):
        return True
    if MEDIA.occur_in(clause + mention.own_after[:40]) and not TO.closing(mention.before_hedges):
        return False
    earlier = mention.previous_alike()
    is_continued = earlier is not None and earlier.meaning is not None
    if is_continued or "." in mention.written or _TAKES.occur_in(words_before(mention, 4)):
        return True
    rest = clause_starting(mention.after)[:60]
    return names_measure("time", rest) or bool(rest.startswith(" on ") and find_gpus(rest))


def _is_memory_use(mention: Mention) -> bool:
    """Whether a size is memory used or saved, and not a capacity or a requirement."""
    phrase, near = phrase_after(mention), words_before(mention, 8)
    is_memory = measure_of(phrase) == "memory" or last_measure(mention.before) == "memory"
    is_memory = is_memory or bool(
        _OCCUPIES.closing(mention.before_hedges) and "cache" in near.lower()
    )
    if not is_memory or _CAPACITY.occur_in(phrase) or _names_gpu_size(mention, phrase):
        return False
    earlier = mention.previous_alike()
    if difference_context(mention) or _MEMORY_USE.occur_in(phrase):
        return True
    if _PRINTED_USE.search(mention.written) and not _CAPACITY.occur_in(near):
        return closing_measure(
            mention.before_hedges.rstrip(":=： ")
        ) == "memory" or _MEMORY_USE.occur_in(near)
    if is_change_to(mention):
        return earlier is None or earlier.meaning is not None
    return _MEMORY_USE.occur_in(words_before(mention, 5)) and not _CAPACITY.occur_in(near)


def _names_gpu_size(mention: Mention, phrase: str) -> bool:
    """Whether a size is part of a GPU's name: "A100 80GB", "a 24 GB card"."""
    start = mention.start
    is_in_name = any(gpu.start <= start < gpu.end for gpu in find_gpus(mention.sentence))
    return is_in_name or bool(HARDWARE_NOUNS.closing(phrase) or find_gpus(phrase))


def _is_offered_load(mention: Mention) -> bool:
    """Whether a rate is an input of a benchmark, such as its request rate."""
    near = words_before(mention, 5)
    if mention.unit.lower() == "fps" and MEDIA.occur_in(mention.sentence):
        return not RESULT_WORDS.occur_in(near)
    counts_requests = re.match("(?i)qps|rps|req|quer", mention.unit)
    if counts_requests and _UNDER_LOAD.closing(mention.before_hedges):
        return not _SERVES_AT.closing(mention.before_hedges)
    return _OFFERED_LOAD.occur_in(f"{near} {phrase_after(mention)}") and not RESULT_WORDS.closing(
        mention.before_hedges
    )


def _is_datasheet_rate(mention: Mention, hardware: Hardware | None) -> bool:
    """Whether FLOP/s or a bandwidth is a hardware rating, and not a measurement."""
    near, phrase = words_before(mention, 10), phrase_after(mention)
    if _THEORETICAL.occur_in(f"{words_before(mention, 6)} {phrase}"):
        return True
    if _REQUIRES.closing(mention.before_hedges):
        return True
    if mention.unit.endswith(("bps", "b/s")):  # links are rated in bits
        return not (RESULT_WORDS.closing(mention.before_hedges) and near.isascii())
    is_owned = mention.before_hedges.endswith((" its", "'s", "’s", "("))
    is_its_peak = is_owned and _DATASHEET.opening(phrase)
    if is_its_peak or HARDWARE_NOUNS.opening(phrase) or _belongs_to_gpu(mention):
        return True
    if RESULT_WORDS.occur_in(near) or _OURS.match(mention.own_after):
        return False
    return (
        _DENSITY.occur_in(mention.written)
        or _DATASHEET.occur_in(f"{near} {phrase}")
        or _continues_ratings(mention, near)
        or _is_known_peak(mention, hardware)
    )


def _continues_ratings(mention: Mention, near: str) -> bool:
    """Whether a rate goes on from a rating: "... 989 TFLOPS and has 3.35 TB/s"."""
    other = mention.previous
    if other is None or other.meaning or other.quantity.metric not in ("flops", "bandwidth"):
        return False
    gpus = find_gpus(near)
    return bool(mention.is_listed or HAS.closing(mention.before_hedges)) or (
        bool(gpus) and near[gpus[-1].end :] == " ("
    )


def _belongs_to_gpu(mention: Mention) -> bool:
    """Whether a rate is said of the GPU itself: "the H100 offers 989 TFLOPS"."""
    near = clause_ending(mention.own_before)[-100:]
    ends = [gpu.end for gpu in find_gpus(near)] + [noun.end() for noun in HARDWARE_NOUNS.all(near)]
    end = max((end for end in ends if HAS.opening(near[end:].removeprefix("s"))), default=None)
    if end is None:
        return False
    ahead, rest = near[:end], near[end:]
    is_place = re.search(r"\b(?:on|for|using) (?:\S+ ){0,3}\S+$", ahead)
    is_result = RESULT_WORDS.occur_in(rest) or (is_place and RESULT_WORDS.occur_in(ahead))
    return not is_result and len(rest.split()) <= 7


def _is_known_peak(mention: Mention, hardware: Hardware | None) -> bool:
    """Whether a rate equals the catalogue's peak for a GPU in the sentence or in scope."""
    unit = parse_unit(mention.unit)
    parts = [gpu.hardware for gpu in find_gpus(mention.sentence)]
    for part in (*parts, hardware):
        rated = peak(part.gpu, part.gpu_variant) if part and part.gpu else None
        if unit is None or rated is None:
            continue
        rates = rated.flops.values() if unit.metric == "flops" else [rated.bandwidth]
        stated = mention.quantity.number * unit.factor
        if any(rate and math.isclose(rate, stated, rel_tol=0.004) for rate in rates):
            return True
    return False


def rank_mentions(sentence: str, passage: str) -> list[Mention]:
    """Leaderboard ranks such as "2nd of 27", if the sentence or `passage` is about speed."""
    if not _CONTESTS.occur_in(sentence) or _QUALITY_CONTESTS.occur_in(sentence):
        return []
    matches: dict[int, re.Match[str]] = {}
    for form in reversed(_RANK_FORMS):
        matches |= {match.start("place"): match for match in form.finditer(sentence)}
    if not matches or not _SPEED_CONTESTS.occur_in(f"{sentence} {passage}"):
        return []
    as_of = _as_of(sentence)
    found = [_rank_mention(sentence, match, as_of) for match in matches.values()]
    lone = (match for match in _LONE_ORDINAL.finditer(sentence) if match.start() not in matches)
    return found + [_rank_mention(sentence, match, None) for match in lone]


def _rank_mention(sentence: str, match: re.Match[str], as_of: str | None) -> Mention:
    field = match.groupdict().get("field")
    context = {"as_of": as_of, "out_of": int(field) if field else None}
    quantity = Quantity(match.start("place"), match.end(), float(match["place"]), unit="rank")
    stated = {name: value for name, value in context.items() if value}
    return Mention(sentence, quantity, meaning=Meaning("rank", context=stated))


def _as_of(sentence: str) -> str | None:
    marker = _AS_OF.first(sentence)
    rest = sentence[marker.end() :] if marker else ""
    date = parse_date(rest)
    # The year must be written in full: "as of 4 May, 12 kernels" is not about 2012.
    return date if date and date[:4] in rest else None
