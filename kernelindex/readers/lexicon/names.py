"""Cuts short names, such as "PyTorch SDPA" or "the naive kernel", out of running text."""

import re
from typing import NamedTuple

from kernelindex.readers.lexicon.words import Words

MAX_NAME_WORDS = 6
_MAX_NAME_LENGTH = 60

PREPOSITIONS = Words("""
    about, across, after, against, among, as, at, before, between, by, despite, due to, during, for,
    from, in, including, into, like, of, on, over, per, than, through, thanks to, to, under, up to,
    upon, using, versus, via, vs, with, w/, within, without, compared, relative to
""")
CONJUNCTIONS = Words("""
    and, or, but, because, since, so, if, when, where, whereas, while, whilst, which, that, who,
    whose, though, although, unless, until, then, thus, yet, plus, respectively
""")
AUXILIARIES = Words("""
    is, are, was, were, be, been, being, has, have, had, do, does, did, can, could, will, would,
    may, might, should, must
""")
ADVERBS = Words("""
    also, now, still, even, only, just, already, further, again, itself, here, there, overall,
    consistently, significantly, typically, usually, generally, often, currently, actually,
    effectively, easily, substantially, dramatically, greatly, finally, successfully, clearly,
    especially, particularly, depending, regardless, too, all, both, not
""")
REPORTING_VERBS = Words("""
    achiev*, reach, reaches, reached, reaching, deliver*, get, gets, got, getting, give, gives,
    gave, giving, provide, provides, provided, providing, offer, offers, offered, offering, yield*,
    show, shows, showed, showing, demonstrate*, exhibit*, attain*, obtain*, sustain, sustains, hit,
    hits, bring, brings, brought, bringing, runs, ran, running, takes, take, took, taking, speeds,
    sped, accelerates, accelerate, accelerated, reduce, reduces, reduced, reducing, cuts, cut,
    cutting, lowers, lowered, improve, improves, improved, improving, increases, increased,
    increasing, increase, boosts, boosted, boost, raises, raised, outperform*, beats, beat, saves,
    save, saving, saved, uses, used, consumes, adds, enables, enabling, makes, making, made, leads,
    results in, resulting, performs, completes, finishes, generates, processes, supports, pushes,
    slashes, drops, slows, requires, needs, sees, allows, allowing, remains, maintains, maintaining,
    keeps, keeping, costs, measures, measured, shown, comes, goes, went
""")
_DETERMINERS = Words("""
    the, a, an, its, their, that of, those of, using, running, with, on, to, just, both, either,
    simply, what, that, of, that achieved by, that achieved on, that obtained with,
    those achieved by
""")
_ENDS_NAME = Words(
    PREPOSITIONS, CONJUNCTIONS, AUXILIARIES, ADVERBS, REPORTING_VERBS, "we, I, it, the, a, an"
)
_GENERIC = Words("""
    note, notes, tip, warning, important, TL;DR, TLDR, takeaway*, key, summary, conclusion*,
    result*, update*, news, new, example*, overview, introduction, abstract, background, readme,
    usage, guide, tutorial, documentation, docs, index, home, blog, changelog, release*, highlights,
    features, benchmark*, performance, evaluation, experiment*, comparison, analysis, installation,
    contents, getting started, quick start, quickstart, figure, fig, table, section, appendix, step,
    impact, before, after, total, average, mean, median, overall, best, goal, problem, solution,
    why, how, what, the, of, and, our, my, this, these, those, each, both, all, most, some, one,
    method, approach, implementation, model, models, kernel, kernels, version, case, cases, test,
    tests, speedup*, speed, improvement*, gain, gains, optimization*, training, inference, prefill,
    decode, decoding, forward, backward, fast, faster, high, higher, low, lower, efficient,
    correction, edit, env, environment, study, 训练, 推理, 性能, 测试, 结果, 简介, 介绍, 注意, 总结
""")
_OWNER = Words("from, in, of, by")
# Punctuation ends a name, but for the dots and slashes inside "llama.cpp" or "FP8/FP4".
_PAUSE = re.compile(
    r"[,;!?()\[\]{}\"“”—–|→=<>≈~，。；：！？（）、]|[.:](?!\w)|\s[-/&+]\s|[^\x00-\u2e7f]"
)
_NAME_LIKE = re.compile(r"[A-Z]|[a-z]_[a-z]|[a-z]\.[a-z]{2}|\bv[0-9]")
NEWS_DATE = re.compile(
    r"^\W{0,6}(?:20[0-9]{2} ?[-/.年][0-9./ 月日-]{1,9}"
    r"|[A-Z][a-z]{2,8}\.? [0-9, ]{2,8}(?=[\]:]))\W{0,4}"
)
_ALIAS = re.compile(r" ?\(([A-Z][\w.+-]{1,19})\)|, ([A-Z][\w.+-]{0,29}\w)(?=[,.]|$)")


class Named(NamedTuple):
    name: str
    start: int
    end: int

    def blanked_in(self, text: str) -> str:
        return text[: self.start] + " " * (self.end - self.start) + text[self.end :]


def looks_like_name(phrase: str) -> bool:
    return bool(_NAME_LIKE.search(phrase))


def is_generic(phrase: str) -> bool:
    """Whether a phrase could head any document's section: "Key results", "Table 2"."""
    return not re.search(r"[^\W\d]{2}|[A-Za-z][0-9]", _GENERIC.removed(phrase))


def name_at(text: str, position: int) -> Named | None:
    """The noun phrase that starts at `position`, without its article."""
    window = text[position : position + 160]
    rest = _without_article(window.lstrip(" .:\"“'"))
    start = position + len(window) - len(rest)
    name = _phrase(rest)
    if alias := _alias(name, rest):
        return Named(alias, start, start + rest.index(alias, len(name)) + len(alias))
    if name and not looks_like_name(name) and (owner := _OWNER.opening(rest[len(name) :])):
        owner_start = len(name) + owner.end()
        owner_name = _phrase(rest[owner_start:])
        if owner[0] != "in" and looks_like_name(owner_name):
            name = rest[: owner_start + len(owner_name)]
    return Named(name, start, start + len(name)) if is_short_name(name) else None


def name_ending(text: str) -> Named | None:
    """The noun phrase that `text` ends with, without its article."""
    end = len(text.rstrip())
    start = max(end - 120, 0)
    start += max((pause.end() for pause in _PAUSE.finditer(text[start:end])), default=0)
    start += max((word.end() for word in _name_breaks(text[start:end])), default=0)
    name = _without_article(text[start:end].lstrip(" -*•·'"))
    return Named(name, end - len(name), end) if is_short_name(name) else None


def is_short_name(name: str) -> bool:
    is_short = len(name) <= _MAX_NAME_LENGTH and len(name.split()) <= MAX_NAME_WORDS
    return is_short and any(character.isalpha() for character in name)


def _without_article(text: str) -> str:
    while (word := _DETERMINERS.opening(text)) and text[word.end() : word.end() + 1] == " ":
        text = text[word.end() :].lstrip()
    return text


def _alias(name: str, text: str) -> str | None:
    """The better name in "scaled dot-product attention (SDPA)" or "the leading engine, vLLM"."""
    alias = _ALIAS.match(text, len(name))
    if alias is None or not name:
        return None
    if alias[1] and alias[1].isupper() and len(name) > 3 * len(alias[1]) and alias[1].isalpha():
        return alias[1]
    return None if looks_like_name(name) or len(name.split()) < 2 else alias[2]


def _phrase(text: str) -> str:
    pause = _PAUSE.search(text)
    text = text[: pause.start()] if pause else text
    breaks = _name_breaks(text)
    return (text[: breaks[0].start()] if breaks else text).rstrip(" '’-*")


def _name_breaks(text: str) -> list[re.Match[str]]:
    """Small words that stand alone: not the "of" of "state-of-the-art", nor the "a" of "A100"."""
    return [
        word
        for word in _ENDS_NAME.all(text)
        if not text[max(word.start() - 1, 0) : word.start()].strip()
        and not text[word.end() : word.end() + 1].strip()
    ]
