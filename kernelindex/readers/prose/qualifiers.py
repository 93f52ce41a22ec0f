"""Words next to a figure that qualify it: "median", "backward", "per GPU"."""

import re

from kernelindex.model.dtypes import find_dtypes
from kernelindex.model.gpus import find_gpus
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import Candidate
from kernelindex.readers.prose.cues import own_words
from kernelindex.readers.prose.topics import clause_ending, topic_of

_STATISTICS = {
    "geomean": Words(
        "geomean, geo mean, geometric mean, geometric average, mean geometric, 几何平均"
    ),
    "median": Words("median, 中位数"),
    "mean": Words("mean, average, averaged, averaging, avg, 平均"),
}
_STATISTIC_WORDS = Words(*_STATISTICS.values())
_PERCENTILE = re.compile(r"(?i)(?<![a-z0-9])p(50|75|90|95|99(?:\.9)?)\b|\b(9[059])th[ -]percentile")
_BEST = Words("max, maximum, peak, best, 最高")
_PASSES = {
    "forward": Words("forward, fwd, 前向"),
    "backward": Words("backward, bwd, 反向"),
}


def statistic_of(candidate: Candidate) -> str | None:
    """ "median", "geomean", "p99" and so on. An average named once covers the whole sentence."""
    if own := _statistic_in(own_words(candidate)):
        return own
    if candidate.quantity.bound == "up_to" or _BEST.occur_in(candidate.own_before):
        return None
    first = candidate
    while first.previous and first.previous.quantity.unit == candidate.quantity.unit:
        first = first.previous
    closing = _statistic_in(own_words(candidate.fellows[-1]))
    if closing in _STATISTICS:
        return closing
    leading = _statistic_in(clause_ending(first.own_before))
    # "p50 TTFT by 4x and throughput by 2x": a percentile stays with its own measure.
    has_own_measure = topic_of(candidate.own_before[-24:]) is not None
    return leading if leading in _STATISTICS or not has_own_measure else None


def per_gpu(candidate: Candidate) -> str | None:
    """ "gpu" for a rate that is given per GPU."""
    each = re.match(r" ?/ ?| per ", candidate.own_after)
    rest = candidate.own_after[each.end() :][:32] if each else ""
    names_model = any(gpu.start == 0 for gpu in find_gpus(rest))
    return "gpu" if names_model or rest.lower().startswith("gpu") else None


def pass_of(candidate: Candidate) -> str | None:
    words = re.split(r"[,;(]|\band\b", candidate.own_after)[0]
    for text in (words, re.split(r"[,;)]|\band\b", candidate.own_before)[-1]):
        named = [name for name, spellings in _PASSES.items() if spellings.occur_in(text)]
        if named:
            return named[0] if len(named) == 1 else None
    return None


def baseline_dtype(baseline: str | None) -> str | None:
    dtypes = find_dtypes(baseline or "")
    return dtypes[0] if len(dtypes) == 1 else None


def _statistic_in(text: str) -> str | None:
    if percentile := _PERCENTILE.search(text):
        return f"p{percentile[1] or percentile[2]}"
    word = _STATISTIC_WORDS.first(text)
    return next((name for name, words in _STATISTICS.items() if word and word[0] in words), None)
