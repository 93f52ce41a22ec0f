"""The numbers of a sentence that could be figures, each with the words around it."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from kernelindex.model.terms import Metric
from kernelindex.readers.lexicon.names import PREPOSITIONS, REPORTING_VERBS
from kernelindex.readers.lexicon.quantities import Quantity, find_quantities, find_unit
from kernelindex.readers.lexicon.sentences import without_asides
from kernelindex.readers.lexicon.words import Words

ARROWS = Words("→, ->, -->, =>, ⇒, ⟶, ➔, ➜")
VERSUS = Words("vs, vs., v.s., versus, compared to, compared with, against, 对比")
TO = Words("""
    to, down to, up to, 到, 至, 提升到, 提升至, 提高到, 提高至, 降低到, 降低至, 降到, 降至, 减少到,
    提到, 变成, 缩短到, 缩短至
""")
APPROXIMATELY = Words("""
    about, around, round, approximately, approx., roughly, nearly, almost, only, just, up to, over,
    more than, less than, under, at least, as much as, as high as, close to, a, an, another,
    additional, further, average, an average of, impressive, whopping, ~, ∼, ≈, >, <, ≥, ≤, +, 约,
    近, 高达, 多达, 最高, 超过, 了
""")
_LAST_IN_LIST = re.compile(r",? ?(?:and|or|&)|[/和及、]")
_OPENS_LIST = Words(
    PREPOSITIONS, REPORTING_VERBS, APPROXIMATELY, "is, are, was, were, (, :, 为, 从, 由"
)
_SETTING = Words("""
    size of, sizes of, length of, lengths of, dimension of, dimensions of, at, with, in, on, for
""")
_RATIO_NAMED = Words("""
    a factor of, factors of, speedup of, speedups of, speed up of, speedup factor of, speedup:,
    speedup =, speedup is, 加速比为, 加速比达到, 加速比
""")
_NOTHING_COUNTED = re.compile(r"\s*(?:$|[^\w\s]|(?:and|or|on|in|at|for|with|over|when|vs)\b)")
_UNIT_THEN_FROM = re.compile(r"(\S+) (?:[a-z]{4,10} )?from ~?$")  # "raises tok/s from 60 to 90"
_REACH = 240


@dataclass(frozen=True)
class Meaning:
    """What a figure measures. `value` is set where number and unit alone do not give it."""

    metric: Metric
    value: float | None = None
    value_high: float | None = None
    baseline: str | None = None
    context: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Candidate:
    sentence: str
    quantity: Quantity
    previous: "Candidate | None" = field(default=None, repr=False)
    following: "Candidate | None" = field(default=None, repr=False)
    meaning: Meaning | None = None  # None for a number that is no claim

    @property
    def written(self) -> str:
        return self.sentence[self.quantity.start : self.quantity.end]

    @property
    def before(self) -> str:
        return self.sentence[max(self.quantity.start - _REACH, 0) : self.quantity.start]

    @property
    def after(self) -> str:
        return self.sentence[self.quantity.end : self.quantity.end + _REACH]

    @property
    def own_before(self) -> str:
        """The words since the previous candidate."""
        start = self.previous.quantity.end if self.previous else 0
        return self.sentence[max(start, self.quantity.start - _REACH) : self.quantity.start]

    @property
    def own_after(self) -> str:
        """The words up to the next candidate."""
        end = self.following.quantity.start if self.following else len(self.sentence)
        return self.sentence[self.quantity.end : min(end, self.quantity.end + _REACH)]

    @cached_property
    def lead(self) -> str:
        """The words before, without hedges such as "up to" or "about"."""
        return APPROXIMATELY.trim_end(self.before)

    @property
    def looks_measured(self) -> bool:
        """Counts and factors are whole and exact; measurements seldom are."""
        return "." in self.written or self.quantity.bound != "exact"

    @cached_property
    def joint(self) -> str:
        """What joins this number to the previous one."""
        other = self.previous
        return joint_between(self.sentence, other.quantity, self.quantity) if other else ""

    @cached_property
    def is_listed(self) -> bool:
        """Whether only a comma or "and" parts this number from the previous one."""
        return is_list_joint(self.joint)

    @property
    def previous_metric(self) -> Metric | None:
        """What the previous number measures, if it is a claim."""
        return self.previous.meaning.metric if self.previous and self.previous.meaning else None

    @cached_property
    def fellows(self) -> list["Candidate"]:
        """The members of this number's list, itself included."""
        if self.previous and self.is_listed:
            return self.previous.fellows
        members = [self]
        while (other := members[-1].following) and other.is_listed:
            members.append(other)
        return members

    def previous_alike(self) -> "Candidate | None":
        """The nearest earlier candidate whose unit measures the same thing."""
        other = self.previous
        while other and (other.quantity.metric != self.quantity.metric):
            other = other.previous
        return other


def candidates_in(sentence: str, lead_in: str = "") -> list[Candidate]:
    """Every number with a unit, be it its own, its list's or that of the list's `lead_in`."""
    quantities = find_quantities(sentence, bare=True)
    quantities = [_with_named_ratio(sentence, quantity) for quantity in quantities]
    _share_units(sentence, quantities)
    _apply_label_unit(sentence, quantities, lead_in)
    return chain([Candidate(sentence, quantity) for quantity in quantities if quantity.unit])


def chain(candidates: list[Candidate]) -> list[Candidate]:
    for first, second in pairwise(candidates):
        first.following, second.previous = second, first
    return candidates


def joint_between(sentence: str, first: Quantity, second: Quantity) -> str:
    """What joins two numbers, leaving out hedges and asides: "to" in "5 (old) to about 9"."""
    gap = without_asides(sentence[first.end : second.start]).strip()
    return gap if gap in TO or gap in ARROWS else APPROXIMATELY.trim_end(gap)


def is_list_joint(joint: str) -> bool:
    return joint in (",", "，") or bool(_LAST_IN_LIST.fullmatch(joint))


def _with_named_ratio(sentence: str, quantity: Quantity) -> Quantity:
    """ "A speedup of 1.8" and "by a factor of 3" need no times sign."""
    if quantity.unit or quantity.number == 1 or not _counts_nothing(sentence, quantity):
        return quantity
    lead = APPROXIMATELY.trim_end(sentence[max(quantity.start - 60, 0) : quantity.start])
    return replace(quantity, unit="x") if _RATIO_NAMED.closing(lead) else quantity


def _counts_nothing(sentence: str, quantity: Quantity) -> bool:
    """Whether no noun follows a bare number, as one does in "8 GPUs"."""
    return bool(_NOTHING_COUNTED.match(sentence, quantity.end))


def _share_units(sentence: str, quantities: list[Quantity]) -> None:
    """Gives "from 60 to 140 tok/s" and "1.2, 1.5 and 2.0 ms" their unit throughout."""
    for run in _joined_runs(sentence, quantities):
        members = [quantities[index] for index in run]
        if unit := _shared_unit(sentence, members):
            for index in run:
                quantities[index] = replace(quantities[index], unit=unit)


def _shared_unit(sentence: str, members: list[Quantity]) -> str | None:
    units = {member.unit for member in members if member.unit}
    if units:
        return units.pop() if len(units) == 1 and _is_one_series(sentence, members) else None
    named_first = _UNIT_THEN_FROM.search(sentence[max(members[0].start - 40, 0) : members[0].start])
    is_change = named_first and _counts_nothing(sentence, members[-1])
    return find_unit(named_first[1]) if named_first and is_change else None


def _joined_runs(sentence: str, quantities: list[Quantity]) -> list[list[int]]:
    """Indices of numbers that only a joint separates; numbers in asides do not break a run."""
    outside = without_asides(sentence)
    runs: list[list[int]] = []
    open_runs: dict[bool, list[int]] = {}
    for index, quantity in enumerate(quantities):
        in_aside = outside[quantity.start] == " "
        run = open_runs.get(in_aside)
        if run and is_joint(joint_between(sentence, quantities[run[-1]], quantity)):
            run.append(index)
        else:
            runs.append([index])
            open_runs[in_aside] = runs[-1]
    return [run for run in runs if len(run) > 1]


def is_joint(joint: str) -> bool:
    return joint in TO or joint in ARROWS or joint in VERSUS or is_list_joint(joint)


def _is_one_series(sentence: str, members: list[Quantity]) -> bool:
    first, last = members[0], members[-1]
    joint = joint_between(sentence, members[-2], last)
    numbers = [member.number for member in members]
    if last.unit is None:
        return not is_list_joint(joint) and _counts_nothing(sentence, last) and bool(first.unit)
    if first.unit or joint in ARROWS:
        return not is_list_joint(joint)
    lead = sentence[max(first.start - 60, 0) : first.start]
    is_alike = max(numbers) <= 1000 * min(numbers)
    if not is_alike or _SETTING.closing(lead) or joint in (",", "，"):
        return False
    return not lead.strip() or bool(_OPENS_LIST.closing(lead)) or not is_list_joint(joint)


def _apply_label_unit(sentence: str, quantities: list[Quantity], lead_in: str) -> None:
    """Reads "Latency (ms): 12.5", and "ours: 12.5 → 9.1" in a list under "Latency (ms):"."""
    colon = re.search("[:：=]", sentence)
    if colon is None or not quantities:
        return
    unit = find_unit(sentence[: colon.start()][-80:])
    if unit is None and lead_in.endswith((":", "：")):
        unit = find_unit(lead_in[-80:])
    outside = without_asides(sentence)
    for index, quantity in enumerate(quantities):
        lead = outside[max(quantity.start - 60, 0) : quantity.start].rstrip()
        is_value = (
            lead.endswith((":", "："))
            or ARROWS.closing(lead)
            or (len(lead) == colon.end() and unit != "%")
        )
        is_bare = not quantity.unit and _counts_nothing(sentence, quantity)
        if unit and is_value and is_bare and outside[quantity.start] != " ":
            quantities[index] = replace(quantity, unit=unit)
