"""One sweep across its shapes, beside what it was measured against."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from kernelindex.model.errors import NotFoundError
from kernelindex.model.units import lower_is_better
from kernelindex.search import Results
from kernelindex.search.results import Sweep
from kernelindex.web import charts
from kernelindex.web.answers import Page, Visit
from kernelindex.web.links import SearchState
from kernelindex.web.public import PublicIndex
from kernelindex.web.wording import amount

_MOST_POINTS = 5_000
_MOST_LINES = 6
_MOST_BASELINES = 24
_SETTING = ("document_id", "metric", "unit", "operation", "workload", "statistic", "dtype")
_HARDWARE = ("gpu", "gpu_variant", "gpu_count", "arch")


@dataclass(frozen=True)
class Member:
    """The claims of one series, without those it no longer states if any are current."""

    results: Results
    sweep: Sweep


def _member(index: PublicIndex, series: str) -> Member | None:
    for query in (f"series:{series} status:current", f"series:{series}"):
        results = index.search(query)
        if results.total:
            return Member(results, results.sweeps(0, 1)[0])
    return None


def _members(index: PublicIndex, series: Sequence[str], status: str) -> list[Member]:
    found = (_member(index, one) for one in list(dict.fromkeys(series))[:_MOST_BASELINES])
    return [member for member in found if member and member.sweep.claim.status == status]


def _setting(context: str) -> dict[str, Any]:
    stated: dict[str, Any] = json.loads(context)
    return {k: v for k, v in stated.items() if not k.startswith(("baseline", "inferred_from"))}


def _siblings(index: PublicIndex, series: str, differing: str) -> list[str]:
    """This series, then those of its document that differ only in `subject` or `baseline`."""
    shared = (*_SETTING, *_HARDWARE, "subject" if differing == "baseline" else "baseline")
    found = index.store.connection.execute(
        "SELECT other.uid, other.context, own.context FROM series AS own JOIN series AS other ON "
        + " AND ".join(f"other.{column} IS own.{column}" for column in shared)
        + f" WHERE own.uid = ? AND other.{differing} IS NOT own.{differing}"
        " ORDER BY other.is_baseline DESC, other.id",
        (series,),
    )
    return [series, *(uid for uid, theirs, ours in found if _setting(theirs) == _setting(ours))]


def _mean(member: Member) -> float:
    return member.sweep.spread.mean if member.sweep.spread else math.inf


def _family(index: PublicIndex, own: Sweep) -> tuple[list[Member], list[Member]]:
    """The subject's speedups over each baseline, and the measurements that they rest on."""
    series_of, claim = index.store.series_of, own.claim
    is_speedup = claim.metric == "speedup"
    measured = index.visible(claim.linked("subject_timing")) if is_speedup else claim
    resting = index.store.speedups_of(measured.id) if measured else []
    relative = _siblings(index, own.series, "baseline") if is_speedup else []
    relative += [series_of(speedup.id) for speedup in resting]
    speedups = _members(index, relative, claim.status)
    speedups[1:] = sorted(speedups[1:], key=_mean)
    if measured is None:
        return speedups, []
    baselines = [member.sweep.claim.linked("baseline_timing") for member in speedups]
    subject, *rivals = _siblings(index, series_of(measured.id), "subject")
    absolute = [subject, *(series_of(one) for one in baselines if one), *rivals]
    return speedups, [
        member
        for member in _members(index, absolute, claim.status)
        if member.sweep.claim.value_unit == measured.value_unit
    ]


def _chart(members: list[Member], axes: list[str]) -> dict[str, Any] | None:
    if not members or not axes:
        return None
    drawn, like = members[:_MOST_LINES], members[0].sweep.claim
    is_speedup = like.metric == "speedup"
    lines: dict[str, list[Any]] = {}
    for member in drawn:
        claim = member.sweep.claim
        name = f"over {claim.baseline or 'an unnamed baseline'}" if is_speedup else claim.subject
        name = f"{name} ({member.sweep.series[:6]})" if name in lines else name or "unnamed"
        lines[name] = member.results.points(_MOST_POINTS)
    chart = charts.line_chart(lines, axes, partial(amount, like=like), speedups=is_speedup)
    if chart is None:
        return None
    return {
        "chart": chart,
        "metric": like.metric,
        "lower_is_better": lower_is_better(like.metric),
        "left_out": len(members) - len(drawn),
        "sampled": _MOST_POINTS if any(m.results.total > _MOST_POINTS for m in drawn) else None,
    }


def _histogram(results: Results) -> charts.Histogram | None:
    matches = results.matches
    return charts.histogram(matches.table.columns.values[matches.positions()].tolist())


def series_page(index: PublicIndex, visit: Visit) -> Page:
    own = _member(index, visit.name) if visit.name.isalnum() and len(visit.name) < 40 else None
    if own is None:
        raise NotFoundError(f"No series has the id {visit.name[:40]!r}. Find one by searching.")
    speedups, measurements = _family(index, own.sweep)
    state = SearchState(q=f"series:{own.sweep.series}", sort="source", view="claims", limit=50)
    listed = index.search(state.q, sort=state.sort)
    data = {
        **dict(own.sweep),
        "baselines": [member.sweep for member in speedups],
        "measurements": [member.sweep for member in measurements],
        "claims": list(listed.claims(0, state.limit)),
        "next": state.next_url(listed.total, "/search.json" if visit.suffix else "/search"),
    }
    if visit.suffix:
        return Page("series.html", data)
    varying = charts.varying_axes(own.results.points(_MOST_POINTS))
    x = visit.text("x") if visit.text("x") in varying else None
    axes = [x] if x else varying
    figures = [_chart(speedups, axes), _chart(measurements, axes)]
    if own.sweep.claim.metric != "speedup":
        figures.reverse()
    extras = {
        "state": state,
        "total": listed.total,
        "varying": varying,
        "x": x,
        "figures": [figure for figure in figures if figure],
        "histogram": _histogram(speedups[0].results) if speedups else None,
    }
    return Page("series.html", data, extras)
