"""Speedups computed from two of one source's own measurements."""

from dataclasses import replace

from kernelindex.model.assemble import base_values
from kernelindex.model.figure import Figure, Series
from kernelindex.model.ids import joined_qualifier
from kernelindex.model.units import base_scale, speed_ratio

_SPEED_METRICS = ("latency", "throughput", "flops", "bandwidth")


class SpeedupDeriver:
    """Derives the speedups of one document, sharing a series between those of one sweep."""

    def __init__(self) -> None:
        self._series: dict[tuple[Series, Series, str | None], Series] = {}

    def derive(self, subject: Figure, baseline: Figure, name: str | None = None) -> Figure | None:
        """The speedup of `subject` over `baseline`, or None if the two cannot be divided.

        `name` is what to call the baseline, where its series' subject does not say.
        """
        metric = subject.series.metric
        if metric != baseline.series.metric or metric not in _SPEED_METRICS:
            return None
        ours, theirs = _exact_value(subject), _exact_value(baseline)
        if ours is None or theirs is None:
            return None
        ratio = speed_ratio(metric, ours, theirs)
        return Figure(
            series=self._series_for(subject.series, baseline.series, name),
            key=f"{subject.key}\0over\0{baseline.key}",
            figure=float(f"{ratio:.6g}"),
            shape=subject.shape,
            line=subject.line,
            page=subject.page,
            pointer=subject.pointer,
            anchor=subject.anchor,
            quote=subject.quote,
            links=(("subject_timing", subject), ("baseline_timing", baseline)),
            statement=subject.statement and f"{subject.statement}\0over\0{baseline.statement}",
            qualifier=joined_qualifier(subject.qualifier, baseline.qualifier),
        )

    def _series_for(self, subject: Series, baseline: Series, name: str | None) -> Series:
        pair = (subject, baseline, name)
        if pair not in self._series:
            context = dict(subject.context)
            if baseline.dtype and baseline.dtype != subject.dtype:
                context["baseline_dtype"] = baseline.dtype
            self._series[pair] = replace(
                subject,
                metric="speedup",
                unit="x",
                method="derived",
                baseline=name or baseline.subject,
                is_baseline=False,
                context=context,
            )
        return self._series[pair]


def _exact_value(figure: Figure) -> float | None:
    factor, _ = base_scale(figure.series.metric, figure.series.unit)
    value, high = base_values(figure, factor)
    usable = value is not None and value > 0 and high is None and not figure.retracted
    return value if usable else None
