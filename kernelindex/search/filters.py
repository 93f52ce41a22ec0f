"""Parse one keyed term, such as `gpu:H100,A100`, `speedup:>2`, `M<=64` or `since:2026-01`."""

import calendar
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import get_args

from kernelindex.model.errors import QueryError
from kernelindex.model.terms import Metric
from kernelindex.model.units import BASE_UNITS, parse_unit
from kernelindex.model.vocabulary import is_axis
from kernelindex.search.fields import ALIASES, DATE_KEYS, FIELDS, did_you_mean, spellings
from kernelindex.search.terms import (
    UNKNOWN,
    AxisIn,
    Choice,
    DateIn,
    FieldIs,
    GpuCountIn,
    Interval,
    Term,
    ValueIn,
)

KEYS = (*FIELDS, *ALIASES, *DATE_KEYS, "gpu_count", *get_args(Metric))
QUOTED = r'"(?:\\.|[^"\\])*(?:"|\\?\Z)'

_CHOICE = re.compile(rf'({QUOTED})|([^,"]+)', re.DOTALL)
_THOUSANDS = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3})+(?![\d,])|(?<![\d.])\d+(?:,0\d\d)+(?!\d)")
_SHAPE_HELP = "Write an axis, as in M=4096, or flag:no_shape for claims that give none."

_COMPARISON = re.compile(r"(<=|>=|<|>|=)?(.*)", re.DOTALL)
_NUMBER = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?)(.*)", re.DOTALL)
_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{1,2})(?:-([0-9]{1,2}))?)?")
# Converting units moves a number in its last digits, so equality allows for that.
_ROUNDING = 1e-12
_UNIT_EXAMPLES = {"latency": "50us", "flops": "500TFLOPS", "bandwidth": "2TB/s", "memory": "8GB"}


def unquoted(quoted: str) -> str:
    return re.sub(r'\\(.)|^"|"$', lambda match: match[1] or "", quoted, flags=re.DOTALL)


def read_filter(key: str, value: str, text: str, *, negated: bool, is_equation: bool) -> Term:
    """The term for a key and its value, which includes any comparison sign.

    `text` is the whole term as typed. `is_equation` tells `M=1` from `M:1`.
    """
    name, value = ALIASES.get(key.lower(), key.lower()), value.strip()
    is_unknown = value.lower() in (UNKNOWN, "none")
    if name in DATE_KEYS:
        if is_unknown:
            raise QueryError(f"{text}: write year:unknown for claims with no date.")
        return DateIn(text=text, negated=negated, days=_date_interval(name, value))
    if name == "year" and re.search(r"[<>]|\.\.", value):
        return DateIn(text=text, negated=negated, days=_year_interval(value, text))
    if name == "gpu_count":
        counts = () if is_unknown else _intervals(value, text, partial(_axis_size, term=text))
        return GpuCountIn(text=text, negated=negated, intervals=counts)
    if name in BASE_UNITS:
        amount = partial(_metric_value, metric=name, term=text)
        return ValueIn(
            text=text,
            negated=negated,
            metric=name,
            base_unit=BASE_UNITS[name],
            intervals=() if is_unknown else _intervals(value, text, amount),
        )
    if name in FIELDS:
        return _field_is(name, value, text, negated)
    if name == "shape":
        raise QueryError(f"{text}: 'shape' is not a key. {_SHAPE_HELP}")
    if is_unknown and (is_equation or is_axis(key)):
        return AxisIn(text=text, negated=not negated, axis=key, intervals=(Interval(),))
    if is_equation and re.match(r"[<>=!\s]*[-+.\d]", value):
        sizes = _intervals(value, text, partial(_axis_size, term=text))
        return AxisIn(text=text, negated=negated, axis=key, intervals=sizes)
    if is_axis(key):
        raise QueryError(f"{text}: a shape filter is written as {key}=4096 or {key}>=1024.")
    raise QueryError(
        f"'{key}' is not a key. {did_you_mean(key, KEYS)} Quote it to find it as text."
    )


def _field_is(field: str, value: str, text: str, negated: bool) -> FieldIs:
    if value.startswith("!="):
        value, negated = value[2:], not negated
    if value.startswith(("<", ">")):
        raise QueryError(f"{text}: {field} has names, not numbers. Write {field}:NAME.")
    typed = [
        Choice(unquoted(quoted), quoted=True) if quoted else Choice(bare.strip())
        for quoted, bare in _CHOICE.findall(value)
        if quoted or bare.strip()
    ]
    if not typed:
        raise QueryError(f"{field}: needs a value after the colon.")
    choices = tuple(spelling for choice in typed for spelling in spellings(field, choice))
    return FieldIs(text=text, negated=negated, field=field, choices=choices)


def _intervals(value: str, text: str, number: Callable[[str], float]) -> tuple[Interval, ...]:
    _refuse_thousands(value, text)
    parts = re.sub(r"\s", "", value).removeprefix("!=").rstrip(",").split(",")
    intervals = tuple(_parse_interval(part, number) for part in parts)
    return _outside(intervals) if value.startswith("!=") else intervals


def _refuse_thousands(value: str, text: str) -> None:
    """Reject `16,384`, which could be one number or two. Powers of two (`64,128`) are a list."""
    for found in _THOUSANDS.finditer(value):
        groups = found[0].split(",")
        is_list = all(group[0] != "0" and int(group).bit_count() == 1 for group in groups)
        if not is_list or value.startswith(("<", ">")):
            raise QueryError(
                f"{text}: a comma separates alternatives. Write {''.join(groups)}, not "
                f"{found[0]}, or put a space after the comma to mean either."
            )


def _parse_interval(text: str, number: Callable[[str], float]) -> Interval:
    """Read `>2`, `<=64`, `4096` or `1..64`, of which either end may be left open."""
    if ".." in text:
        low, _, high = text.removeprefix("=").partition("..")
        if low and (unit := _NUMBER.fullmatch(high)) and not _NUMBER.sub(r"\2", low):
            low += unit[2]
        return Interval(
            _past_rounding(number(low), -1) if low else -math.inf,
            _past_rounding(number(high), +1) if high else math.inf,
        )
    match = _COMPARISON.fullmatch(text)
    assert match is not None
    sign, amount = match[1] or "=", number(match[2])
    return Interval(
        _past_rounding(amount, +1 if sign == ">" else -1) if sign[0] != "<" else -math.inf,
        _past_rounding(amount, -1 if sign == "<" else +1) if sign[0] != ">" else math.inf,
    )


def _outside(intervals: Sequence[Interval]) -> tuple[Interval, ...]:
    """The gaps that these intervals leave."""
    gaps, low = [], -math.inf
    for interval in sorted(intervals):
        gaps.append(Interval(low, interval.low))
        low = max(low, interval.high)
    return (*gaps, Interval(low, math.inf))


def overlap(ones: Sequence[Interval], others: Sequence[Interval]) -> tuple[Interval, ...]:
    return tuple(Interval(max(a.low, b.low), min(a.high, b.high)) for a in ones for b in others)


def _past_rounding(amount: float, direction: int) -> float:
    """Move a bound up (+1) or down (-1) by just more than unit conversion can."""
    return math.nextafter(amount + direction * abs(amount) * _ROUNDING, direction * math.inf)


def _split(text: str, term: str) -> tuple[float, str]:
    match = _NUMBER.fullmatch(text)
    if match is None or not math.isfinite(float(match[1])):
        raise QueryError(f"{term}: '{text}' is not a number. Write it as in >2, <=64 or 1..8.")
    return float(match[1]), match[2].strip()


def _axis_size(text: str, term: str) -> float:
    size, rest = _split(text, term)
    if rest:
        raise QueryError(f"{term}: write the size in full, as in 4096.")
    return size


def _metric_value(text: str, metric: Metric, term: str) -> float:
    """Read a figure such as `50us`, and convert it to base units."""
    amount, written = _split(text, term)
    example = _UNIT_EXAMPLES.get(metric)
    if not written and example is None:
        if metric == "utilization" and amount > 1.5:
            raise QueryError(f"{term}: write a share as {amount:g}% or as a fraction.")
        return amount
    unit = parse_unit(written) if written else None
    if unit is None or unit.metric != metric or unit.base != BASE_UNITS[metric]:
        raise QueryError(f"{term}: needs a unit of {metric}, as in {metric}:>{example or 2}.")
    return amount * unit.factor


def _date_interval(key: str, text: str) -> Interval:
    """`since:2026-01` starts on that month's first day, and `until:2026-01` ends on its last."""
    match = _DATE.fullmatch(text)
    year, month, day = (int(part or 0) for part in match.groups()) if match else (0, 0, 0)
    if not year or month > 12 or (day and day > calendar.monthrange(year, month or 1)[1]):
        raise QueryError(f"{key}:{text} is not a date. Write 2026, 2026-01 or 2026-01-31.")
    if key == "since":
        return Interval(low=year * 10000 + month * 100 + day)
    return Interval(1, year * 10000 + (month or 12) * 100 + (day or 31))


def _year_interval(text: str, term: str) -> Interval:
    """The days of the years in ">2024" or "2023..2025"."""

    def year(written: str) -> float:
        if not re.fullmatch("[0-9]{4}", written):
            raise QueryError(f"{term}: '{written}' is not a year. Write it as in year:>=2025.")
        return int(written)

    low, high = _parse_interval("".join(text.split()), year)
    return Interval(math.ceil(max(low, 1)) * 10000, math.floor(min(high, 9999)) * 10000 + 1231)
