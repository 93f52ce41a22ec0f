"""Turn a mapping's description and one row into a series, and a way to read its shape."""

import re
from dataclasses import dataclass
from typing import Any

from kernelindex.model.assemble import as_written
from kernelindex.model.errors import InputError
from kernelindex.model.figure import Series
from kernelindex.model.snapshot import Hints
from kernelindex.model.terms import Metric, Shape
from kernelindex.model.units import BASE_UNITS, parse_unit
from kernelindex.model.vocabulary import canonical_axis, operation_of
from kernelindex.readers.lexicon.libraries import is_stock_library
from kernelindex.readers.lexicon.numbers import Cell, plain_number
from kernelindex.readers.memo import Memo, picker
from kernelindex.readers.tables.mapping import Description
from kernelindex.readers.tables.series import (
    SeriesPool,
    is_plain_product,
    typed,
    with_switches,
    without_blanks,
    workload_name,
)
from kernelindex.readers.tables.templates import Values, fold, names_in

_TEMPLATES = (
    "subject",
    "operation",
    "workload",
    "unit",
    "statistic",
    "gpu",
    "gpu_variant",
    "dtype",
)
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0+\b")


def merged(descriptions: list[Description]) -> Description:
    """Later descriptions replace single values, and add to lists and tables."""
    result: dict[str, Any] = {}
    for description in descriptions:
        for name in description.model_fields_set & Description.model_fields.keys():
            value = getattr(description, name)
            if name == "shape":
                value = _axes_as_table(description)
            if isinstance(value, dict):
                value = {**result.get(name, {}), **value}
            elif name == "settings":
                value = (*result.get(name, ()), *value)
            result[name] = value
    return Description.model_construct(**result)


def _axes_as_table(description: Description) -> dict[str, str]:
    """A listed column has no axis name yet: it is kept under `{column}`."""
    shape = description.shape
    return shape if isinstance(shape, dict) else {f"{{{column}}}": column for column in shape}


def _terms(expression: str) -> list[str]:
    return [term.strip().strip("{}") for term in expression.split(" + ")]


def _named_terms(expression: str | None) -> list[str]:
    return [term for term in _terms(expression or "") if term and plain_number(term) is None]


def identifying_names(description: Description) -> list[str]:
    """The names whose values say which series a row belongs to."""
    texts = [getattr(description, name) for name in _TEMPLATES]
    texts += [*description.baseline, *description.context.values()]
    names = [name for text in texts if isinstance(text, str) for name in names_in(text)]
    return [*names, *description.settings, *_named_terms(description.gpu_count)]


def run_names(description: Description) -> list[str]:
    """The names that describe one run. A rerun changes them and is still the same measurement."""
    texts = [description.date, description.commit, *description.versions.values()]
    return [name for text in texts if text for name in names_in(text)]


def axis_names(description: Description) -> list[str]:
    return [name for text in _axes_as_table(description).values() for name in _named_terms(text)]


@dataclass(frozen=True, slots=True)
class Axis:
    """A size of the problem: a constant plus the cells of some columns."""

    name: str
    constant: float
    positions: tuple[int, ...]

    @property
    def is_one_cell(self) -> bool:
        return len(self.positions) == 1 and not self.constant


class AxisReader:
    def __init__(self, axes: tuple[Axis, ...], sizes: Memo[Any]) -> None:
        """`sizes` gives a cell's number, or None."""
        self._axes, self._size = axes, sizes.__getitem__
        self._names = [axis.name for axis in axes if axis.is_one_cell]
        self._pick = picker([axis.positions[0] for axis in axes if axis.is_one_cell])
        self._sums = tuple(axis for axis in axes if not axis.is_one_cell)

    def __call__(self, cells: list[Cell]) -> tuple[Shape | None, dict[str, Any]]:
        """The sizes, and any words that stand where a size should."""
        shape = dict(zip(self._names, map(self._size, self._pick(cells)), strict=True))
        remaining = self._sums
        if None in shape.values():
            shape, remaining = {}, self._axes
        words = {}
        for axis in remaining:
            total = axis.constant
            for position in axis.positions:
                size = self._size(cells[position])
                if size is None:
                    if cells[position] != "":
                        words[axis.name] = str(cells[position])
                    break
                total += size
            else:
                shape[axis.name] = total
        return shape or None, words


def axes_of(description: Description, values: Values, operation: str | None) -> tuple[Axis, ...]:
    axes = []
    for name, expression in _axes_as_table(description).items():
        if name.startswith("{"):
            name = canonical_axis(expression, operation)
        positions = [values.position(term) for term in _named_terms(expression)]
        constants = [
            _number(term, values)
            for term in _terms(expression)
            if plain_number(term) is not None or values.position(term) is None
        ]
        if None not in constants:
            in_row = tuple(position for position in positions if position is not None)
            axes.append(Axis(name, sum(filter(None, constants)), in_row))
    return tuple(axes)


def _number(term: str, values: Values) -> float | None:
    number = plain_number(term)
    number = values.fields.grid.number(values.text(term)) if number is None else number
    return None if number is None else as_written(number)


def baselines_of(description: Description, values: Values, hints: Hints) -> list[str]:
    named = [name for text in description.baseline if (name := values.fill(text))]
    return named or ([hints.baseline] if hints.baseline else [])


def series_of(
    description: Description, values: Values, column: str, hints: Hints, pool: SeriesPool
) -> Series:
    unit = values.fill(description.unit) or hints.unit
    metric = _metric(description.metric, unit, f"{values.fields.grid.name}, column '{column}'")
    is_ratio = metric in ("speedup", "utilization")
    subject = values.fill(description.subject)
    baselines = baselines_of(description, values, hints)
    is_baseline = description.is_baseline
    if is_baseline is None:
        name = fold(subject or "")
        is_baseline = name in map(fold, baselines) or is_stock_library(name)
    settings = {name: typed(values.text(name)) for name in description.settings}
    context = with_switches({**settings, **_context(description, values)})
    workload = values.fill_all(description.workload)
    if workload == "gemm" and not settings and not is_plain_product(context):
        workload = None
    date, variant = values.fill(description.date), values.fill(description.gpu_variant)
    return pool.get(
        metric=metric,
        unit=unit,
        subject=subject,
        operation=_operation(description.operation, values),
        workload=workload and workload_name(workload, settings),
        baseline=baselines[0] if baselines and is_ratio else None,
        is_baseline=is_baseline and not is_ratio,
        statistic=values.fill(description.statistic),
        device=values.fill(description.gpu),
        gpu_variant=variant and _ZERO_DECIMALS.sub("", variant),
        gpu_count=_count(description.gpu_count, values),
        precision=values.fill(description.dtype),
        measured_commit=values.fill(description.commit),
        measured_on=values.fields.grid.date(date) if date else None,
        context=context,
    )


def _metric(stated: Metric | None, unit: str | None, place: str) -> Metric:
    parsed = parse_unit(unit) if unit else None
    if stated and BASE_UNITS[stated] is None:
        return stated
    if parsed is None:
        problem = f"the unit '{unit}' is not known" if unit else "no unit is given"
        raise InputError(
            f'{place}: {problem}. Set one such as unit = "ms", "x", "TFLOP/s" or "tokens/s" '
            'in the mapping, or metric = "score".'
        )
    if stated and BASE_UNITS[stated] != parsed.base:
        raise InputError(f"{place}: '{unit}' is no unit of {stated}. Correct the mapping.")
    return stated or parsed.metric


def _operation(template: str | None, values: Values) -> str | None:
    text = values.fill(template)
    if text is None or template is None:
        return None
    return operation_of(text) or (None if names_in(template) else text.lower())


def _count(expression: str | None, values: Values) -> int | None:
    numbers = [_number(term, values) for term in _terms(expression)] if expression else [None]
    return None if None in numbers else int(sum(filter(None, numbers))) or None


def _context(description: Description, values: Values) -> dict[str, Any]:
    context = {
        name: typed(values.fill(value)) if isinstance(value, str) else value
        for name, value in description.context.items()
    }
    versions = {
        (values.fill(name) or name).lower(): values.fill(version)
        for name, version in description.versions.items()
    }
    return {**context, "versions": without_blanks(versions)}
