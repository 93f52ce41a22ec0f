"""The parts of a parsed query. Each keeps its text, so that a page can offer to remove it."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from kernelindex.model.terms import Metric

# The value that stands for "not stated", as in `gpu:unknown`.
UNKNOWN = "unknown"


class Interval(NamedTuple):
    """Both ends are included."""

    low: float = -math.inf
    high: float = math.inf


class Choice(NamedTuple):
    """One of a field's alternatives. A quoted one must match a whole value where one does."""

    value: str
    quoted: bool = False
    variant: str | None = None  # of a GPU
    gpu_count: int | None = None
    field: str | None = None  # where the value is another field's, as in `gpu:hopper`


@dataclass(frozen=True, kw_only=True)
class Term:
    text: str
    negated: bool = False


@dataclass(frozen=True, kw_only=True)
class Words(Term):
    """Text to find. Where the words name an operation, its whole family matches too."""

    words: str
    phrase: bool = False
    operation: str | None = None


@dataclass(frozen=True, kw_only=True)
class FieldIs(Term):
    """A field has one of the choices: `gpu:H100,A100`."""

    field: str
    choices: tuple[Choice, ...]


@dataclass(frozen=True, kw_only=True)
class DateIn(Term):
    days: Interval  # as YYYYMMDD


@dataclass(frozen=True, kw_only=True)
class ValueIn(Term):
    """A figure of one metric lies in a range: `latency:<50us`."""

    metric: Metric
    base_unit: str | None
    intervals: tuple[Interval, ...]  # none for figures whose value is unknown


@dataclass(frozen=True, kw_only=True)
class GpuCountIn(Term):
    intervals: tuple[Interval, ...]  # none for claims that give no count


@dataclass(frozen=True, kw_only=True)
class AxisIn(Term):
    """A shape has the axis, with a size in range: `K>=1024`."""

    axis: str
    intervals: tuple[Interval, ...]


@dataclass(frozen=True, kw_only=True)
class AnyOf(Term):
    options: tuple[Term, ...]


@dataclass(frozen=True)
class Query:
    """Terms that must all hold."""

    terms: tuple[Term, ...] = ()

    def __str__(self) -> str:
        return " ".join(term.text for term in self.terms)

    def names(self, field: str) -> bool:
        return any(isinstance(term, FieldIs) and term.field == field for term in self.terms)

    def without(self, *dropped: Term) -> "Query":
        return Query(tuple(term for term in self.terms if term not in dropped))


def filter_text(field: str, value: str | None) -> str:
    """The term that selects exactly this value of a facet."""
    if value is None:
        return f"{field}:{UNKNOWN}"
    if field not in ("baseline", "subject") and re.fullmatch(r"[\w./+-]+", value):
        return f"{field}:{value}"
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'{field}:"{escaped}"'
