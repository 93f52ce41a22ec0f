"""The words around a figure, cut as several rules need them."""

import re

from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import TO, Candidate
from kernelindex.readers.prose.topics import (
    CHANGES,
    clause_ending,
    clause_starting,
    last_direction,
    phrase_at,
)

MEASURES = Words("""
    achiev*, reach*, attain*, sustain*, measur*, observ*, hit, hits, get, gets, got, getting,
    runs at, ran at, peaks at, peaking at, yield*, obtain*, improves, improved, boost*, push*, our,
    ours, kernel, kernels, effective, 达到, 实现, 实测, 提升
""")
HARDWARE = Words("GPU, GPUs, card, cards, chip, chips, device, accelerator, hardware, cores, SSD")
HAS = Words("""
    has, have, offers, offer, provides, provide, features, boasts, supports, with, 's, ’s, 拥有,
    具有, 提供
""")
MEDIA = Words("""
    video*, audio*, clip, clips, speech, recording*, footage, movie*, song*, music, talk, course,
    480p, 720p, 1080p, 视频, 音频
""")


def words_before(candidate: Candidate, words: int) -> str:
    """The last few words of the clause before a number, but not the previous number's own."""
    text = candidate.own_before.lstrip()
    if candidate.previous and "(" in text:
        text = text[len(phrase_at(text)) :]
    return " ".join(clause_ending(text).split()[-words:])


def words_after(candidate: Candidate) -> str:
    return phrase_at(re.sub(r"^ of\b", "", candidate.own_after))


def difference(candidate: Candidate) -> dict[str, str]:
    """Marks "saves 2 GB" and "5 ms faster", which are differences rather than totals."""
    lead, head = candidate.lead, words_after(candidate)
    verb = lead.removesuffix(" by").removesuffix(" of")
    if lead.endswith(" by"):
        direction = last_direction(lead)
    elif CHANGES.closing(verb):
        direction = last_direction(verb)
    else:
        direction = last_direction(head) if CHANGES.opening(head) else None
    if direction is None:
        return {}
    is_cost = candidate.quantity.metric in ("latency", "memory")
    falls = direction in ("down", "better" if is_cost else "worse")
    return {"difference": "less" if falls else "more"}


def is_change_to(candidate: Candidate) -> bool:
    """Whether a number is one end of "fell from A to B"."""
    is_end = TO.closing(candidate.lead) or candidate.lead.endswith(("from", "从"))
    return bool(is_end) and CHANGES.occur_in(candidate.sentence)


def own_words(candidate: Candidate, reach: int = 240) -> str:
    """The part of a sentence that is about this figure and no other."""
    before = clause_ending(candidate.own_before[-reach:])
    after = clause_starting(candidate.own_after[:reach])
    if candidate.previous:
        before = re.split(r"[,，]|\band\b|\bvs\b|\bto\b(?= *$)", before)[-1]
    if candidate.following:
        after = re.split(r"[,，]|\band\b|\bvs\b|\bp[0-9]{2} $", after)[0]
    return f"{before}{candidate.written}{after}"
