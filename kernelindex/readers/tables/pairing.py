"""Pair each timing with its baseline's: link the ratios that a table states, derive the rest."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from kernelindex.model.figure import Figure, Series
from kernelindex.model.units import SPEED_METRICS
from kernelindex.model.vocabulary import operation_of
from kernelindex.readers.derive import SpeedupDeriver
from kernelindex.readers.lexicon.libraries import Priority, is_eager
from kernelindex.readers.tables.points import Output, Point
from kernelindex.readers.tables.ratios import Pair, Ratio, solve_ratios, stated_value

_CENTRAL = (None, "median", "mean", "geomean", "min")
_MOST_BASELINES = 3
# Of several timings of a baseline, the one that shares these with the subject's is its partner.
_TRAITS: tuple[Callable[[Point], Hashable], ...] = (
    lambda point: point.output.series.dtype,
    lambda point: point.row,
    lambda point: _run(point),
    lambda point: point.turn,
)


class Pairing:
    """Collects a table's figures. Ratios are linked and derived once all timings are known."""

    def __init__(self, *, has_ratios: bool = False) -> None:
        self.has_ratios = has_ratios
        self.ratios: dict[Output, Ratio] = {}  # the first that was solved of each kind
        # By column, the subjects that its speedups were derived over.
        self.baselines: dict[int, dict[str, None]] = defaultdict(dict)
        self._points: list[Point] = []
        self._groups: dict[Hashable, list[Point]] = defaultdict(list)
        self._group_numbers: dict[Hashable, int] = {}
        self._kinds: dict[Output, tuple[int, bool]] = {}
        # A row, a subject and a baseline for each stated speedup; and the row alone, if inferred.
        self._stated: set[tuple[int, str | None, str | None]] = set()
        self._shares: set[tuple[Point, str]] = set()  # timings given as a share of a baseline's
        self.stated_baseline: str | None = None  # the one that every stated ratio is over
        self._baselines_among = cache(_baselines_among)
        self._ratio_series = cache(_ratio_series)

    def add(self, point: Point, words: dict[str, Any]) -> None:
        """`words` are those that stand where a size should."""
        figure, output = point.figure, point.output
        if (kind := self._kinds.get(output)) is None:
            number = self._group_numbers.setdefault(output.group, len(self._group_numbers))
            kind = self._kinds[output] = number, output.series.metric in SPEED_METRICS
            self.has_ratios |= output.is_ratio
        self._points.append(point)
        if kind[1] and figure.figure > 0 and figure.figure_high is None:
            sizes = {**(figure.shape or {}), **words} if words else figure.shape
            point.group = self._groups[kind[0], frozenset(sizes.items()) if sizes else None]
            point.group.append(point)

    def link_ratios(self) -> set[Figure]:
        """Give each stated ratio its value and links. Returns those that are no speedups."""
        stated = (
            [point for point in self._points if point.output.is_ratio] if self.has_ratios else []
        )
        if not stated:
            return set()
        is_inferred = stated[0].output.inferred is not None
        ratios = list(solve_ratios(self._points) if is_inferred else self._mapped_ratios(stated))
        names = {ratio.sides[1].output.name for ratio in ratios if ratio.sides}
        subjects = {ratio.sides[0].output.name for ratio in ratios if ratio.sides}
        if is_inferred and len(names) == 1 and names.isdisjoint(subjects):
            self._mark_baseline(names.pop())
        for ratio in ratios:
            self._link(ratio)
        return {point.figure for point in stated} - {ratio.point.figure for ratio in ratios}

    def _mapped_ratios(self, stated: list[Point]) -> Iterator[Ratio]:
        rows: dict[int, list[Point]] = defaultdict(list)
        for point in self._points:
            rows[point.row] += [point] if point.group else []
        for point in stated:
            output, row = point.output, rows[point.row]
            if output.timings:
                columns = {other.output.column: other for other in row}
                subject, baseline = (columns.get(-1 if at is None else at) for at in output.timings)
            else:
                subject = next(
                    (
                        p
                        for p in row
                        if (p.output.name, p.output.group) == (output.name, output.group)
                    ),
                    None,
                )
                name = (output.series.baseline or "").casefold()
                baseline = subject and _Partners(subject.group or [], self._dtypes).of(
                    subject, name
                )
            is_linked = subject and baseline and subject is not baseline
            yield Ratio(
                point,
                None,
                None,
                (subject, baseline) if subject and baseline and is_linked else None,
            )

    def _link(self, ratio: Ratio) -> None:
        point, figure = ratio.point, ratio.point.figure
        subject, baseline = ratio.sides or (point, None)
        if baseline:
            figure.links = (
                ("subject_timing", subject.figure),
                ("baseline_timing", baseline.figure),
            )
            if figure.series.metric == "speedup":
                self._stated.add((subject.row, subject.output.name, baseline.output.name))
            else:
                self._shares.add((subject, baseline.output.name))
        if not point.output.inferred:
            return
        if figure.series.metric == "speedup":
            self._stated.add((subject.row, None, None))
            self._stated.add((subject.row, subject.output.name, self.stated_baseline))
        high = stated_value(point, figure.figure_high) if figure.figure_high else None
        ends = sorted(end for end in (ratio.value, high) if end is not None)
        figure.value, figure.value_high = [*ends, None, None][:2]
        # A ratio in a column of its own describes the timing that it was computed from.
        dtype = baseline and baseline.output.series.dtype
        figure.series = self._ratio_series(
            figure.series, subject.output.series, ratio.baseline, dtype
        )
        if ratio.subject:
            figure.series = replace(figure.series, subject=ratio.subject)
        figure.shape = subject.figure.shape
        if point.output not in self.ratios or (baseline and not self.ratios[point.output].sides):
            self.ratios[point.output] = ratio

    def _mark_baseline(self, name: str) -> None:
        self.stated_baseline = name
        marked = cache(lambda series: replace(series, is_baseline=True))
        for point in self._points:
            if point.group and name and point.output.name == name:
                point.figure.series = marked(point.figure.series)

    @property
    def _dtypes(self) -> set[tuple[str, str | None]]:
        return {(output.name, output.series.dtype) for output in self._kinds}

    def derived(self) -> Iterator[Figure]:
        """Each timing's speedup over its baselines, where the table states none."""
        if not any(o.priority or o.baselines for o in self._kinds):
            return
        deriver, dtypes = SpeedupDeriver(), self._dtypes
        for group in self._groups.values():
            for subject, baseline in self._pairs(group, dtypes) if len(group) > 1 else ():
                inferred = baseline.output.inferred
                name = (inferred.subject or baseline.output.name) if inferred else None
                if speedup := deriver.derive(subject.figure, baseline.figure, name):
                    self.baselines[subject.output.column][baseline.output.series.subject or ""] = (
                        None
                    )
                    yield speedup

    def _pairs(self, group: list[Point], dtypes: set[tuple[str, str | None]]) -> Iterator[Pair]:
        baselines, has_measures = self._baselines_among(frozenset(point.output for point in group))
        if not baselines:
            return
        partners = _Partners(group, dtypes)
        first_pairs: dict[Hashable, Pair] = {}
        for point in sorted(group, key=_precedence) if has_measures else group:
            for name in baselines.get(point.output, ()):
                baseline = partners.of(point, name)
                if baseline is None or (self.has_ratios and self._is_stated(point, name)):
                    continue
                if has_measures:
                    case = (
                        point.output.name,
                        name,
                        point.output.series.dtype,
                        _run(point),
                        point.turn,
                    )
                    first = first_pairs.setdefault(case, (point, baseline))
                    if first[0] is not point and _restates(first, (point, baseline)):
                        continue
                yield point, baseline

    def _is_stated(self, point: Point, baseline: str) -> bool:
        """Whether the table gives this speedup, or has paired the row's timings in another way."""
        if (point.row, point.output.name, baseline) in self._stated:
            return True
        is_paired = (point.row, None, None) in self._stated and baseline != self.stated_baseline
        return is_paired or (point, baseline) in self._shares


def _run(point: Point) -> Hashable:
    return point.output.series.measured_on, point.output.series.measured_commit


def _precedence(point: Point) -> tuple[int, bool]:
    """Of several measures, a typical time comes first."""
    series = point.output.series
    order = _CENTRAL.index(series.statistic) if series.statistic in _CENTRAL else len(_CENTRAL)
    return order, series.metric != "latency"


def _baselines_among(outputs: frozenset[Output]) -> tuple[dict[Output, list[str]], bool]:
    """The names that each output is compared with, and whether there are several measures."""
    evident = _highest({output.name: output.priority for output in outputs})
    eager = [name for name in evident if is_eager(name)][:1]
    compared = {}
    for output in outputs:
        names = list(output.baselines) or evident
        if output.name in names:
            names = [name for name in eager if name != output.name]
        if names:
            compared[output] = names
    measures = {(o.series.metric, o.series.statistic) for o in outputs if o.inferred}
    return compared, len(measures) > 1


def _highest(ranks: dict[str, Priority]) -> list[str]:
    """The names of the highest rank, unless they are parts: "Torch GEMM" and "Torch total"."""
    best = max(ranks.values())
    names = sorted(name for name, rank in ranks.items() if rank == best and best)
    makers = Counter(name.partition(" ")[0] for name in names)
    are_parts = max(makers.values(), default=0) > 1 and not any(map(is_eager, names))
    return [] if are_parts else names[:_MOST_BASELINES]


class _Partners:
    """Finds the one timing of a baseline that another timing in its group was measured beside."""

    def __init__(self, group: Iterable[Point], dtypes: set[tuple[str, str | None]]) -> None:
        self._dtypes = dtypes
        self._by_name: dict[Hashable, list[Point]] = defaultdict(list)
        self._by_trait: dict[Hashable, dict[Hashable, list[Point]]] = {}
        turns: dict[Hashable, int] = {}
        for point in group:
            series = point.output.series
            self._by_name[point.output.name, series.metric, series.statistic].append(point)
            repeat = point.figure.key, series.measured_on, series.measured_commit
            point.turn = turns[repeat] = turns.get(repeat, -1) + 1

    def of(self, point: Point, name: str) -> Point | None:
        ours = point.output.series
        candidates = self._by_name.get((name, ours.metric, ours.statistic), [])
        for trait in _TRAITS if len(candidates) > 1 else ():
            if (sorting := self._by_trait.get((id(candidates), trait))) is None:
                sorting = self._by_trait[id(candidates), trait] = defaultdict(list)
                for candidate in candidates:
                    sorting[trait(candidate)].append(candidate)
            candidates = sorting.get(trait(point), candidates)
        if len(candidates) != 1:
            return None
        theirs = candidates[0].output.series
        # Another dtype is the baseline only if the baseline was never run in this one.
        if theirs.dtype != ours.dtype and (name, ours.dtype) in self._dtypes:
            return None
        is_other_work = ours.operation != theirs.operation and all(
            map(operation_of, (point.output.name, name))
        )
        return None if is_other_work else candidates[0]


def _restates(first: Pair, other: Pair) -> bool:
    """Whether a second measure would only repeat a speedup, as a rate repeats its time's."""
    one, two = first[0].output.series, other[0].output.series
    if one.metric == two.metric:
        return one.statistic != two.statistic
    quotients = [abs(math.log(a.figure.figure / b.figure.figure)) for a, b in (first, other)]
    is_rate = not {one.metric, two.metric}.isdisjoint(("flops", "bandwidth"))
    return is_rate or math.isclose(*quotients, abs_tol=0.05)


def _ratio_series(own: Series, subject: Series, baseline: str | None, dtype: str | None) -> Series:
    context = dict(subject.context)
    sources = {k: v for k, v in context.pop("inferred_from", {}).items() if k != "baseline"}
    if not baseline and own.baseline:
        sources["baseline"] = own.context.get("inferred_from", {}).get("baseline", "sentence")
    if sources:
        context["inferred_from"] = sources
    if dtype and dtype != subject.dtype:
        context["baseline_dtype"] = dtype
    return replace(
        subject,
        metric=own.metric,
        unit=own.unit,
        statistic=own.statistic,
        baseline=baseline or own.baseline,
        is_baseline=False,
        context=context,
    )
