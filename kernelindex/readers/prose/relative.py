"""Ratios and percentages as claims: gains, losses, savings and utilization."""

import re

from kernelindex.model.gpus import find_gpus, parse_gpu
from kernelindex.readers.lexicon.baselines import baselines_in
from kernelindex.readers.lexicon.names import PREPOSITIONS
from kernelindex.readers.lexicon.quantities import change_ratio
from kernelindex.readers.lexicon.sentences import without_asides
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import TO, Candidate, Meaning
from kernelindex.readers.prose.cues import HAS
from kernelindex.readers.prose.senses import (
    BY,
    LINKS_TO_NUMBER,
    Sense,
    head_of,
    list_sense,
    sense_of,
)
from kernelindex.readers.prose.shares import is_kernel_utilization, share_meaning
from kernelindex.readers.prose.topics import (
    CHANGES,
    SLOWER,
    Topic,
    clause_ending,
    last_topic,
    topic_of,
)

_OVERHEAD = Words("overhead, overheads, 开销")
_RANGING = Words("ranging from, ranges from, range from, ranged from")
_BANDWIDTH = Words("bandwidth, 带宽")
_RATED = Words("theoretical*, hardware peak, 理论")
_SPECIFICATION = re.compile(
    r"(?i)\b(?:capacity|HBM|VRAM|memory bandwidth|(?:[a-z]{2,3}[0-9]{1,2}|tensor core) "
    r"(?:performance|compute|T?FLOPS))\b"
)
_RECORDING = Words("video*, GIF, GIFs, demo, clip, clips, recording*, animation*, 视频")
_PLAYED = Words("play, plays, played, playback, displayed, shown at, recorded at, 播放")
_FROM = Words("from, 从, 由")


class RelativeReader:
    """Reads the ratios and percentages of one paragraph, in order.

    `theme` is what the passage is about, for figures that have no telling words of their own.
    """

    def __init__(self, theme: Topic | None, lead_in: str) -> None:
        self._theme = theme
        self._listed = list_sense(lead_in)
        self._senses: dict[Candidate, Sense | None] = {}

    def meaning(self, candidate: Candidate) -> Meaning | None:
        if _is_count_or_factor(candidate) or _is_playback_speed(candidate):
            return None
        is_percent = candidate.quantity.unit == "%"
        if is_percent and (share := share_meaning(candidate, self._theme)):
            self._senses[candidate] = Sense("utilization")
            return share
        other = candidate.previous_alike()
        earlier = self._senses.get(other) if other else None
        sense = sense_of(candidate, earlier, self._theme)
        is_change = not is_percent or _is_change(candidate)
        if self._listed and _is_value_of_item(candidate) and not (sense and sense.direction):
            sense, is_change = self._listed, not is_percent or bool(self._listed.direction)
        self._senses[candidate] = sense
        if sense is None or sense.topic == "other" or _is_about_hardware(candidate, sense):
            return None
        if sense.topic == "utilization":
            is_level = not is_change and is_kernel_utilization(candidate)
            return Meaning("utilization") if is_level else None
        if not is_change:
            return None
        self._theme = sense.topic
        return _change(candidate, sense)


def _is_count_or_factor(candidate: Candidate) -> bool:
    """ "8x A100" counts GPUs, and "2 × hidden size" multiplies."""
    if candidate.quantity.unit != "x":
        return False
    head = head_of(candidate)
    if topic_of(head) or CHANGES.occur_in(head):
        return False
    gpus = find_gpus(candidate.written + candidate.after[:40])
    is_count = any(gpu.start <= len(candidate.written) + 1 for gpu in gpus)
    is_operator = candidate.written[-2:-1] == " " and head and not BY.closing(candidate.lead)
    return (is_count and "." not in candidate.written) or bool(is_operator)


def _is_playback_speed(candidate: Candidate) -> bool:
    """ "The video plays at 4x speed"."""
    clause = clause_ending(candidate.own_before)[-80:]
    is_played = _RECORDING.occur_in(clause) and _PLAYED.occur_in(" ".join(clause.split()[-5:]))
    return is_played and not CHANGES.occur_in(head_of(candidate))


def _is_value_of_item(candidate: Candidate) -> bool:
    """ "Small batches: 15%", which says nothing but what its list's first line does."""
    is_labelled = candidate.lead.endswith((":", "：")) and not head_of(candidate)
    return is_labelled and last_topic(candidate.before) in (None, "other")


def _is_about_hardware(candidate: Candidate, sense: Sense) -> bool:
    """A ratio of datasheet peaks, or bandwidth that is saved rather than achieved."""
    head = head_of(candidate)
    if HAS.closing(candidate.lead) and _SPECIFICATION.search(head) and _rival_is_gpu(candidate):
        return True
    if sense == ("speed", "down"):
        return _BANDWIDTH.occur_in(f"{candidate.own_before[-32:]} {head}")
    return sense.topic == "speed" and _RATED.occur_in(head)


def _rival_is_gpu(candidate: Candidate) -> bool:
    after = candidate.own_after
    rivals = [named.name for named in baselines_in(after)] or [after.partition(" of ")[2][:24]]
    return bool(find_gpus(rivals[0]) or parse_gpu(rivals[0]))


def _is_change(candidate: Candidate) -> bool:
    """Tells "20% faster" and "by 20%" from a level or a share, such as "20% of the time"."""
    head = head_of(candidate)
    first = candidate.fellows[0]
    lead = first.lead if first.quantity.unit == "%" else candidate.lead
    if candidate.quantity.sign or BY.closing(lead) or CHANGES.occur_in(head):
        return True
    if candidate.after.startswith(" of ") or TO.closing(lead) or _FROM.closing(lead):
        return bool(_RANGING.closing(lead))
    if _OVERHEAD.occur_in(head) or _OVERHEAD.closing(LINKS_TO_NUMBER.trim_end(lead)):
        return True
    preposition = PREPOSITIONS.closing(lead)
    if preposition and preposition[0] not in ("of", "between"):
        return False
    other = candidate.previous_alike()
    if other and other.meaning and other.meaning.metric != "utilization" and not topic_of(head):
        return True
    clause = clause_ending(without_asides(candidate.before))
    return CHANGES.occur_in(" ".join(re.split("[,，]", clause)[-1].split()[-9:]))


def _change(candidate: Candidate, sense: Sense) -> Meaning | None:
    quantity = candidate.quantity
    ends = [end for end in (quantity.number, quantity.high) if end is not None]
    values = sorted(value for end in ends if (value := _value(end, candidate, sense)))
    if len(values) < len(ends):
        return None
    high = values[-1] if quantity.high else None
    return Meaning("memory" if sense.topic == "memory" else "speedup", values[0], high)


def _value(number: float, candidate: Candidate, sense: Sense) -> float | None:
    """For memory, new size over old; otherwise new speed over old."""
    unit = candidate.quantity.unit or "x"
    topic, direction = sense
    if direction == "worse" and SLOWER.occur_in(f"{candidate.before} {head_of(candidate)}"):
        # "30% slower" takes 30% longer, and "0.8x slower" is already a ratio of speeds.
        topic, direction = ("speed", None) if unit == "x" and number < 1 else ("time", "up")
    falls = direction in ("down", "worse" if topic == "speed" else "better")
    if unit == "x" and (number < 1 or (TO.closing(candidate.lead) and topic == "speed")):
        falls = False
    ratio = change_ratio(number, unit, falls=falls)
    if ratio is None:
        return None
    return float(f"{1 / ratio if topic == 'time' else ratio:.12g}")
