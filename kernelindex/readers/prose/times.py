"""Tells a measured time from a timeout, a chore or the length of a video."""

from kernelindex.model.gpus import find_gpus
from kernelindex.model.units import parse_unit
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import TO, Candidate
from kernelindex.readers.prose.cues import (
    MEASURES,
    MEDIA,
    is_change_to,
    words_after,
    words_before,
)
from kernelindex.readers.prose.topics import (
    clause_ending,
    clause_starting,
    last_topic,
    speaks_of,
)

_TIMED_SETTING = Words("""
    timeout*, time out, times out, interval*, SLO, SLOs, SLA, SLAs, budget, threshold, deadline,
    constraint*, limit, limits, TTL, window, warmup, warm up, 超时
""")
_SCHEDULES = Words(
    _TIMED_SETTING,
    """
    every, sleep*, wait, waits, expire*, default, defaults, last, past, next, first, poll*, 每隔
""",
)
_NOT_A_RUN = Words(MEDIA, "segment*, chunk*, data, ago, later, earlier, old, read, a day, a week")
_CHORES = Words("""
    install*, download*, set up, get started, getting started, up and running, deploy, spent,
    compiling, building, 安装, 编译, 下载
""")
_SETTING = Words("set, sets, setting, define, defines")
_SETS = Words("of, is, to, at, :, =, (, 为")
_TAKES = Words("""
    take, takes, took, taking, in, within, finish*, complet*, runs for, run for, ran for,
    running for, needed, required, train*, needs, requires, costs, lasts, elapsed, end to end,
    generation, inference, 需要, 只需, 仅需, 用时, 仅用, 花费, 完成
""")


def is_timing(candidate: Candidate) -> bool:
    head = words_after(candidate)
    is_setting = _SCHEDULES.closing(_SETS.trim_end(candidate.lead))
    if is_setting or _TIMED_SETTING.occur_in(head) or _NOT_A_RUN.occur_in(head):
        return False
    written = candidate.quantity.unit or ""
    unit = parse_unit(written)
    if "/" in written or (unit and unit.factor < 1):
        return True
    return _is_long_run(candidate, head)


def is_set_as_target(candidate: Candidate) -> bool:
    """ "We set the SLA for generation to 4 tok/s"."""
    clause = clause_ending(candidate.before)
    what_is_set = _SETTING.after(clause) if _SETTING.occur_in(clause) else ""
    return _TIMED_SETTING.occur_in(what_is_set) and not MEASURES.occur_in(what_is_set)


def _is_long_run(candidate: Candidate, head: str) -> bool:
    """Seconds and hours measure much else, so they need a word that speaks of running."""
    clause = clause_ending(candidate.before)
    is_decade = candidate.written.endswith("0s") and candidate.lead.endswith("the")
    if is_decade or _CHORES.occur_in(words_before(candidate, 9)):
        return False
    if MEDIA.occur_in(clause) and "duration" in f"{clause} {head}":
        return False
    if _TAKES.occur_in(f"{words_before(candidate, 2)} {head}") or speaks_of("time", head):
        return True
    if _TAKES.closing(candidate.lead):  # "in less than 90 seconds"
        return True
    if is_change_to(candidate) or last_topic(clause) in ("time", "speed"):
        return True
    if MEDIA.occur_in(clause + candidate.own_after[:40]) and not TO.closing(candidate.lead):
        return False
    earlier = candidate.previous_alike()
    is_continued = earlier is not None and earlier.meaning is not None
    if is_continued or "." in candidate.written or _TAKES.occur_in(words_before(candidate, 4)):
        return True
    rest = clause_starting(candidate.after)[:60]
    return speaks_of("time", rest) or bool(rest.startswith(" on ") and find_gpus(rest))
