"""What a ratio or percentage is a ratio of, and which way that moved."""

import re
from functools import lru_cache
from typing import NamedTuple

from kernelindex.readers.lexicon.names import ADVERBS, AUXILIARIES, PREPOSITIONS
from kernelindex.readers.lexicon.sentences import without_asides
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import APPROXIMATELY, TO, Candidate
from kernelindex.readers.prose.topics import (
    CHANGES,
    FASTER,
    REACHES,
    SLOWER,
    Direction,
    Topic,
    clause_ending,
    closing_topic,
    last_direction,
    last_topic,
    phrase_at,
    speaks_of,
    topic_of,
    without_sizes,
)

LINKS_TO_NUMBER = Words(
    APPROXIMATELY,
    AUXILIARIES,
    REACHES,
    """
    by, of, from, to, at, ranges, ranging, between, usage, use, rate, consumption, requirement*,
    a factor of, on average, :, =, (, （, ：, 为, 达, 可达, 占用, 从, 由
    """,
)
BY = Words("by, by a factor of")
_COMPARATIVES = Words("""
    more, fewer, less, larger, smaller, bigger, longer, shorter, as many, as much, as large
""")
_PRONOUNS = Words("it, this, that, these, them, which, a, an, the")
_CHANGE_NOUN = re.compile(r"(?i)(?:ments?|tions?|gains?|savings?)$")
_NEW_CLAUSE = Words("with, at a, at an, which, where, when, ;")
_SHORT_CONJUNCT = re.compile(r"(?: [a-z-]{2,16}){0,2},? and (?:[a-z-]{1,16} ){0,2}")
# What comes before one of these belongs to another statement.
_STATES = Words(REACHES, "provid*, give, gives, offer*, show, shows, bring*, observ*, see, sees")
_LOSES = Words("loses, losing")
_YARDSTICK = Words("a, an, the, that of, those of")
_COMPARES = Words("over, vs, versus, compared, relative")
# In a sentence about model quality, "performance" does not mean speed.
_QUALITY = Words("accura*, score, scores, GLUE, MMLU, GSM8K, HumanEval, ImageNet, BLEU, downstream")
_PERFORMANCE = Words("performance, outperform*, surpass*, beat, beats, 性能")


class Sense(NamedTuple):
    topic: Topic
    direction: Direction | None = None


def sense_of(candidate: Candidate, earlier: Sense | None, theme: Topic | None) -> Sense | None:
    """Looks at the words after the number, then before it, then at its list and its passage.

    `earlier` is the sense of the last such number in the sentence, `theme` the passage's topic.
    """
    head = head_of(candidate)
    clause = clause_ending(_plain(candidate.before))
    own = LINKS_TO_NUMBER.trim_end(_plain(candidate.own_before))
    direction = _sign(candidate) or last_direction(head)
    if is_about_quality(candidate):
        return Sense("other")
    if topic := _respective_topic(candidate):
        return Sense(topic, last_direction(candidate.fellows[0].before))
    if topic := topic_of(head):
        return Sense(topic, direction or _direction_just_before(clause))
    if _counts_something_else(candidate, head, own):
        return Sense("other")
    is_after_verb = BY.closing(candidate.lead) and CHANGES.occur_in(own)
    if not is_after_verb and (topic := closing_topic(own)):
        # In "with less padding, throughput is 2x", the "less" is not about throughput.
        is_stated = AUXILIARIES.closing(candidate.lead) or REACHES.closing(candidate.lead)
        words = " ".join(own.split()[-2:]) if is_stated else clause
        return Sense(topic, direction or last_direction(words))
    if _glosses_timing(candidate):
        is_time = candidate.quantity.sign and candidate.previous_metric == "latency"
        return Sense("time" if is_time else "speed", direction)
    is_apart = candidate.quantity.unit == "%" and _NEW_CLAUSE.occur_in(own)
    if earlier and not is_apart and not CHANGES.occur_in(_without_first_phrase(candidate, own)):
        return Sense(earlier.topic, direction or earlier.direction)
    return _sense_from_afar(candidate, clause, direction, theme)


def _sense_from_afar(
    candidate: Candidate, clause: str, direction: Direction | None, theme: Topic | None
) -> Sense | None:
    is_aside = candidate.quantity.unit == "x" and candidate.lead.endswith("(")
    if is_aside and FASTER.occur_in(clause[-120:]) and not SLOWER.occur_in(clause):
        return Sense("speed", direction)
    clause = clause if "=" in clause[-3:] else _STATES.after(clause)
    direction = direction or last_direction(clause)
    if candidate.quantity.unit == "x" and "." in candidate.written:
        if _LOSES.occur_in(clause[-24:]):
            return Sense("speed", "worse")
        clause = clause if direction else without_sizes(clause)
    topic = _topic_of_clause(clause) or _topic_of_passage(candidate, direction, theme)
    return Sense(topic, direction) if topic else None


def list_sense(lead_in: str) -> Sense | None:
    """What a line such as "Speedup over cuBLAS:" says of the bare figures listed under it."""
    line = re.split(r"[.。] ", lead_in)[-1][-120:]
    topic = topic_of(line)
    return Sense(topic, last_direction(line)) if topic and line.endswith((":", "：")) else None


@lru_cache(maxsize=512)
def head_of(candidate: Candidate) -> str:
    """The phrase that follows a number, or follows its list: "2x and 3x faster"."""
    other = candidate.following
    is_alike = other and other.quantity.unit == candidate.quantity.unit
    if other and is_alike and (other.is_listed or other.joint in TO):
        return head_of(other)
    if other and is_alike and _shares_head(candidate):
        return head_of(other) if topic_of(head_of(other)) else phrase_at(candidate.own_after)
    after = candidate.own_after.lstrip()
    if after.startswith(")"):
        return phrase_at(after[1:]) if candidate.lead.endswith("(") else ""
    return phrase_at(without_asides(after) if after.startswith("(") else after)


def _shares_head(candidate: Candidate) -> bool:
    """ "A 2x inference and 1.4x training speedup"."""
    gap = candidate.own_after
    is_bare = not (topic_of(gap) or CHANGES.occur_in(gap) or PREPOSITIONS.occur_in(gap))
    return is_bare and bool(_SHORT_CONJUNCT.fullmatch(gap))


def is_about_quality(candidate: Candidate) -> bool:
    if candidate.quantity.unit != "%":
        return False
    clause = clause_ending(candidate.own_before) + candidate.own_after
    return (
        _QUALITY.occur_in(clause)
        and _PERFORMANCE.occur_in(clause)
        and not any(speaks_of(topic, _PERFORMANCE.removed(clause)) for topic in ("speed", "time"))
    )


def _respective_topic(candidate: Candidate) -> Topic | None:
    """In "cuts latency and memory by 2x and 3x", the second figure is about memory."""
    members = candidate.fellows
    lead = _plain(members[0].lead)
    change = CHANGES.last(lead)
    if len(members) < 2 or change is None or not BY.closing(lead) or change[0] in FASTER:
        return None
    things = re.split(r",? and |, ", BY.trim_end(lead[change.end() :]))
    if len(things) != len(members) or any(PREPOSITIONS.occur_in(thing) for thing in things):
        return None
    topics = [topic_of(thing) for thing in things]
    # "Prefill and decode latency" names its topic once, at the end.
    return topics[members.index(candidate)] or topics[-1] or ("other" if any(topics) else None)


def _glosses_timing(candidate: Candidate) -> bool:
    """ "372 TFLOPS (2.75x)" and "from 9 ms to 6 ms (-33%)"."""
    is_ratio = candidate.quantity.unit == "x" or candidate.quantity.sign
    is_timing = candidate.previous_metric in ("latency", "throughput", "flops", "bandwidth")
    return bool(is_ratio) and is_timing and candidate.lead.rstrip("-−").endswith(("(", "（"))


def _plain(text: str) -> str:
    return " ".join(without_asides(text).split())


def _without_first_phrase(candidate: Candidate, own: str) -> str:
    """Leaves out the previous figure's head: "faster" in "2x faster on A100 and 3x on H100"."""
    return own[len(phrase_at(own)) :] if candidate.previous and own[:1].isascii() else own


def _sign(candidate: Candidate) -> Direction | None:
    signs: dict[str, Direction] = {"+": "up", "-": "down"}
    return signs.get(candidate.quantity.sign)


def _direction_just_before(clause: str) -> Direction | None:
    """ "Saves 60% memory" has a direction; "cuts cost but has 2x latency" has none."""
    return last_direction(" ".join(APPROXIMATELY.trim_end(clause).split()[-1:])[-12:])


def _counts_something_else(candidate: Candidate, head: str, own: str) -> bool:
    """Whether a phrase with no topic still says what is counted: "2x more registers"."""
    if _COMPARATIVES.opening(head):
        subject = last_topic(" ".join(own.split()[-6:]))
        return bool(_COMPARATIVES.trim_start(head)) or subject not in ("time", "memory", "speed")
    noun = ADVERBS.trim_start(CHANGES.trim_end(CHANGES.trim_start(head)))
    if not re.match("[A-Za-z0-9]", noun) or BY.closing(candidate.lead):
        return False
    if CHANGES.opening(head):
        return True
    if _YARDSTICK.opening(head) and candidate.previous and candidate.previous.meaning:
        return False
    is_measured = candidate.quantity.unit == "x" and candidate.looks_measured
    is_named = closing_topic(own) and not candidate.lead.endswith("(")
    return not (is_measured or is_named or CHANGES.closing(head))


def _topic_of_clause(clause: str) -> Topic | None:
    """What the clause's last word of change acts on, or else the last thing it speaks of."""
    clause = APPROXIMATELY.trim_end(clause)
    change = CHANGES.last(clause)
    if change is None:
        named = clause.partition("=")[0] if clause.endswith("=") else clause
        return last_topic(" ".join(named.split()[-12:]))
    if change[0] in FASTER or change[0] in SLOWER:
        return "speed"
    ahead, rest = clause[: change.start()], clause[change.end() :]
    acted_on = phrase_at(re.sub(r"^ (?:in|of|on)\b", "", rest))
    if topic := topic_of(acted_on):
        return topic
    is_verb = not _CHANGE_NOUN.search(change[0])
    if is_verb and _is_noun(acted_on):
        return last_topic(rest) or (None if last_direction(change[0]) == "better" else "other")
    topic = last_topic(" ".join(ahead.split()[-10:])) or last_topic(rest)
    subject = re.split("[,，]", AUXILIARIES.trim_end(ahead))[-1]
    is_neutral = last_direction(change[0]) in ("up", "down")
    has_other_subject = is_verb and is_neutral and not acted_on and _is_noun(subject)
    return topic or ("other" if has_other_subject else None)


def _is_noun(phrase: str) -> bool:
    return bool(re.match(r"[^\W\d]", _PRONOUNS.trim_start(ADVERBS.trim_start(phrase))))


def _topic_of_passage(
    candidate: Candidate, direction: Direction | None, theme: Topic | None
) -> Topic | None:
    """With no topic named, "1.8x" and "a 30% improvement" are about what the passage is."""
    if theme in ("other", "utilization"):
        return None
    if direction in ("up", "down"):
        return None if (theme, direction) == ("speed", "down") and not _sign(candidate) else theme
    if direction is None:
        if candidate.quantity.unit == "%" or candidate.written.endswith("times"):
            return None
        is_comparison = _COMPARES.opening(candidate.after)
        if not (is_comparison or (theme and candidate.looks_measured)):
            return None
    return "memory" if theme == "memory" else "speed"
