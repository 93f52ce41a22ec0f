"""Ties a stated ratio to the two measurements in its sentence that it was computed from."""

import math
from itertools import pairwise

from kernelindex.model.assemble import base_values
from kernelindex.model.figure import Figure
from kernelindex.model.units import base_scale, lower_is_better
from kernelindex.readers.prose.candidates import (
    ARROWS,
    TO,
    VERSUS,
    Candidate,
)

_TIMINGS = ("latency", "throughput", "flops", "bandwidth")
_ROUNDING = 0.05


def link_timings(figures: dict[Candidate, Figure]) -> None:
    """A link invites the audit to check the ratio, so it is made only where the tie is plain.

    That is where the ratio and the pair stand side by side, or where their numbers agree.
    """
    for first, second in pairwise(figures):
        ratio = _speed_ratio(figures[first], figures[second])
        if ratio is None or not _are_compared(first, second):
            continue
        for candidate, figure in figures.items():
            if figure.series.metric != "speedup" or figure.links or figure.value is None:
                continue
            is_first_ours = (ratio >= 1) == (figure.value >= 1)
            stated = figure.value if is_first_ours else 1 / figure.value
            agrees = math.isclose(ratio, stated, rel_tol=_ROUNDING)
            if figure.figure_high is None and (agrees or _is_beside(candidate, first, second)):
                ours, theirs = (first, second) if is_first_ours else (second, first)
                figure.links = (
                    ("subject_timing", figures[ours]),
                    ("baseline_timing", figures[theirs]),
                )
                break


def _speed_ratio(first: Figure, second: Figure) -> float | None:
    metric = first.series.metric
    if metric != second.series.metric or metric not in _TIMINGS:
        return None
    values = []
    for figure in (first, second):
        value, high = base_values(figure, base_scale(metric, figure.series.unit)[0])
        if not value or high or "difference" in figure.series.context:
            return None
        values.append(value)
    return values[1] / values[0] if lower_is_better(metric) else values[0] / values[1]


def _are_compared(first: Candidate, second: Candidate) -> bool:
    joint = second.own_before
    is_change = TO.closing(joint) or TO.closing(second.lead) or ARROWS.occur_in(joint)
    return second.previous is first and bool(is_change or VERSUS.occur_in(joint))


def _is_beside(ratio: Candidate, first: Candidate, second: Candidate) -> bool:
    """ "2x faster (5 ms vs. 10 ms)" or "from 10 ms to 5 ms (2x)"."""
    if ratio.quantity.bound != "exact":
        return False
    if ratio.following is first:
        gap = ratio.own_after
        return len(gap.split()) <= 3 and gap.endswith(("(", "(from ")) and second.after[:1] == ")"
    return ratio.previous is second and ratio.own_before.strip() in ("(", "(+", "(-")
