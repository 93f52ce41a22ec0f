"""Names what a figure was measured for: the sentence's subject, or a list item's label."""

import re

from kernelindex.model.dtypes import parse_dtype
from kernelindex.model.gpus import find_gpus
from kernelindex.readers.lexicon.names import (
    ADVERBS,
    AUXILIARIES,
    NEWS_DATE,
    PREPOSITIONS,
    REPORTING_VERBS,
    is_generic,
    is_short_name,
    looks_like_name,
    name_at,
    name_ending,
)
from kernelindex.readers.lexicon.quantities import find_quantities
from kernelindex.readers.lexicon.sentences import without_asides
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import TO, VERSUS, Candidate
from kernelindex.readers.prose.topics import closing_topic

_VERBS = Words(REPORTING_VERBS, AUXILIARIES)
_BEFORE_VERB = Words(ADVERBS, AUXILIARIES, "able to, which, that, to")
_POINTERS = Words(
    "our, my, this, these, proposed, mean, median, average, new, latest, how, why, what, 使用"
)
_SPEAKER = Words("we, I, you, it, they, this, that, users, there")
_REFERENCE = Words(VERSUS, "than, than the, over the, compared to the, from, 从, 由")
_PRODUCT_NAME = re.compile(r"\w[A-Z]|[A-Za-z][0-9]|[a-z][_.][a-z]")
_NAME_THEN_VERB = re.compile(r"(?:TL;DR: )?([\w.+-]{2,40}) (?:now )?[a-z]{3,20}(?:s|ed) ")
_MAX_PLAIN_WORDS = 3
_LABEL = re.compile(r"\W{0,4}(\w[^:：(—]{0,60}?) ?(?:：|: | [—–-] |\((?=~?[0-9]$))")
_CHINESE_SUBJECT = re.compile(
    r"(?:^|[，；：]) ?(?:使用|通过)? ?([A-Za-z][\w.+ -]{1,40}?) ?"
    r"(?=的|在|可|能|比|相|实现|达到|将|取得|获得)",
    re.ASCII,
)


def subject_of(candidate: Candidate) -> str | None:
    """The name that the sentence gives, if it gives one."""
    before = without_asides(candidate.sentence)[: candidate.quantity.start][-400:]
    for verb in reversed(list(_VERBS.all(before))):
        if (
            verb[0].endswith("ing")
            or not verb[0].islower()
            or before[verb.start() - 1 : verb.start()] == "-"
        ):
            continue
        ahead = _BEFORE_VERB.trim_end(before[: verb.start()])
        if _SPEAKER.closing(ahead):
            break
        if name := _actor(ahead):
            return name
    if chinese := [None, *_CHINESE_SUBJECT.findall(before)][-1]:
        return _tidy(chinese)
    return label_of(candidate.sentence[: candidate.quantity.start + 1]) or _opening_name(before)


def label_of(text: str) -> str | None:
    """The name in "Tiled kernel: 40 TFLOPS" or "Level 3 (40 TFLOPS)".

    Before a whole sentence, a label is a slogan unless it is spelled like a product's name.
    """
    text = NEWS_DATE.sub("", text)
    label = _LABEL.match(text)
    if label is None or _VERBS.occur_in(label[1]):
        return None
    name = re.split(" (?:on|with|for|at|in|from) ", label[1])[0]
    rest = text[label.end() :]
    is_near = len(rest.split()) <= 4 and (rest.isascii() or len(rest) <= 12)
    return _tidy(name) if is_near or (name.isascii() and _PRODUCT_NAME.search(name)) else None


def is_reference(candidate: Candidate) -> bool:
    """Whether a time or rate is the one improved on: "from 9 ms", "vs. 9 ms for cuBLAS"."""
    if candidate.quantity.bound == "range":
        return False
    is_rival = candidate.previous_alike() and VERSUS.occur_in(candidate.own_before[-48:])
    if is_rival or _REFERENCE.closing(candidate.lead):
        return True
    return candidate.following is not None and candidate.following.joint in TO


def owner_of(candidate: Candidate) -> str | None:
    """The name next to a figure: "74 ms for SDPA", "9 tok/s (llama.cpp)", "vs. TGI's 3 req/s"."""
    ahead = None if _REFERENCE.closing(candidate.lead) else name_ending(candidate.lead)
    if ahead and _PRODUCT_NAME.search(ahead.name) and VERSUS.occur_in(candidate.own_before):
        return _tidy(ahead.name)
    joint = re.match(
        r" ?(?:\(|(?:achieved |reached )?(?:for|in|of|with|using|by|from) )?", candidate.own_after
    )
    named = name_at(candidate.own_after, joint.end() if joint else 0)
    return _tidy(named.name) if named and looks_like_name(named.name) else None


def _opening_name(text: str) -> str | None:
    """ "vLLM unlocks ...": a product's name before a verb that no list holds."""
    opening = _NAME_THEN_VERB.match(text)
    return _tidy(opening[1]) if opening and _PRODUCT_NAME.search(opening[1]) else None


def _actor(text: str) -> str | None:
    """The name before a verb, passing over a phrase such as "on H100" or "with CUDA graphs"."""
    for _ in range(3):
        named = name_ending(text)
        if named is None:
            return None
        ahead = re.sub(r"(?i)\b(?:the|an?) $", "", text[: named.start])
        preposition = PREPOSITIONS.closing(ahead)
        if preposition is None:
            return _tidy(named.name) if _is_proper(named.name) else None
        text = ahead[: preposition.start()]
        is_possessive = preposition[0] == "of" and closing_topic(text)
        if is_possessive and looks_like_name(named.name):
            return _tidy(named.name)
    return None


def _is_proper(phrase: str) -> bool:
    is_brief = len(phrase.split()) <= _MAX_PLAIN_WORDS
    return bool(_PRODUCT_NAME.search(phrase)) or (is_brief and looks_like_name(phrase))


def _tidy(phrase: str) -> str | None:
    """A name without "our" or what is measured of it; None for a GPU or an everyday word."""
    name = re.split(r"['’]s\b", _POINTERS.trim_start(phrase))[0].strip()
    if (clause := _NAME_THEN_VERB.match(name)) and not clause[0].endswith("ed "):
        name = clause[1]
    gpus = find_gpus(name)
    is_gpu = bool(gpus) and len(name) - (gpus[0].end - gpus[0].start) <= len("a single  GPUs")
    if is_gpu or name.partition(" ")[0] in PREPOSITIONS or name in ("CPU", "GPU"):
        return None
    if (
        is_generic(name)
        or closing_topic(name)
        or parse_dtype(name)
        or name.partition(" ")[0] in _SPEAKER
    ):
        return None
    return name if is_short_name(name) and not find_quantities(name) else None
