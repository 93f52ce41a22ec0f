"""Find the claims that a query selects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from kernelindex.model.axes import canonical_axis
from kernelindex.model.units import parse_unit
from kernelindex.search.fields import PARTLY_MATCHED, SHORTEST_ID
from kernelindex.search.table import Mask, RunTable
from kernelindex.search.terms import (
    UNKNOWN,
    AnyOf,
    AxisIn,
    Choice,
    DateIn,
    FieldIs,
    GpuCountIn,
    Interval,
    Query,
    Term,
    ValueIn,
    Words,
)
from kernelindex.store.codes import FLAGS, MISREAD, to_json
from kernelindex.store.columns import Indexes
from kernelindex.store.text import tokens

_SHORTEST_PREFIX = 4


@dataclass(frozen=True)
class Matches:
    """The runs with a match and their counts. `keep` marks claims, where runs match in part."""

    table: RunTable
    runs: Indexes
    counts: Indexes
    keep: Mask | None

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())

    def positions(self, runs: Indexes | None = None) -> Indexes:
        """Where the matching claims of these runs, or of all, lie in the per-claim arrays."""
        if runs is None and self.keep is not None:
            return np.flatnonzero(self.keep)
        positions = self.table.columns.positions(self.runs if runs is None else runs)
        return positions if self.keep is None else positions[self.keep[positions]]


def match(table: RunTable, query: Query) -> Matches:
    columns = table.columns
    runs: Mask = (table.runs["hidden"] == 0) | query.names("hidden")
    if not _asks_for_misread(query):
        runs &= table.runs["flags"] & MISREAD == 0
    shapes = np.ones(columns.last_shape + 1, bool)
    by_claim: list[Term] = []
    for term in query.terms:
        if isinstance(term, AxisIn):
            shapes &= _within(axis_sizes(table, term.axis), term.intervals) ^ term.negated
        elif _splits_runs(term):
            by_claim.append(term)
        elif (selected := _runs_where(table, term)) is not None:
            runs &= selected ^ term.negated
    counts, keep = columns.counts * runs, None
    if runs.any() and (by_claim or not shapes.all()):
        keep = np.repeat(runs, columns.counts)
        if not shapes.all():
            keep &= shapes[columns.shapes]
        for term in by_claim:
            keep &= _claims_where(table, term) ^ term.negated
        counts = np.add.reduceat(keep.view(np.uint8), columns.starts, dtype=np.int32)
    matching = np.flatnonzero(counts)
    return Matches(table, matching, counts[matching].astype(np.intp), keep)


def _asks_for_misread(query: Query) -> bool:
    return any(
        isinstance(term, FieldIs)
        and not term.negated
        and (term.field in ("id", "hidden") or any(c.value == "misread" for c in term.choices))
        for term in query.terms
    )


def axis_sizes(table: RunTable, axis: str) -> NDArray[np.float64]:
    """Sizes by shape id, under the typed name or else the shared one: `bs` finds `batch`."""
    sizes, shared = table.axis(axis), canonical_axis(axis)
    if shared.casefold() == axis.casefold():
        return sizes
    return np.where(np.isnan(sizes), table.axis(shared), sizes)


def _within(numbers: NDArray[np.float64], intervals: Sequence[Interval]) -> Mask:
    inside = np.zeros(len(numbers), bool)
    for low, high in intervals:
        inside |= (numbers >= low) & (numbers <= high)
    return inside


def _splits_runs(term: Term) -> bool:
    """Whether the claims of one run can differ in what the term asks."""
    if isinstance(term, AnyOf):
        return any(map(_splits_runs, term.options))
    return isinstance(term, AxisIn | ValueIn) or (isinstance(term, FieldIs) and term.field == "id")


def _claims_where(table: RunTable, term: Term) -> Mask:
    columns = table.columns
    if not _splits_runs(term):
        return np.repeat(_any_run_where(table, [replace(term, negated=False)]), columns.counts)
    if isinstance(term, AnyOf):
        found = (_claims_where(table, option) ^ option.negated for option in term.options)
        return reduce(np.logical_or, found)
    if isinstance(term, AxisIn):
        return _within(axis_sizes(table, term.axis), term.intervals)[columns.shapes]
    if isinstance(term, FieldIs):
        rows = _looked_up(table, "row", "claim_rows", "id", term)
        return np.isin(columns.rows, rows + _looked_up(table, "claim_row", "aliases", "id", term))
    assert isinstance(term, ValueIn)
    runs = table.field("metric").where(lambda metric: metric == term.metric)
    if not term.intervals:
        return np.repeat(runs, columns.counts) & np.isnan(columns.values)
    if term.base_unit:
        # "2x less memory" is a figure of memory, but not one in bytes.
        runs &= table.field("unit").where(
            lambda name: getattr(parse_unit(name or ""), "base", None) == term.base_unit
        )
    return np.repeat(runs, columns.counts) & _within(columns.values, term.intervals)


def _looked_up(table: RunTable, key: str, rows: str, name: str, term: FieldIs) -> list[int]:
    """The keys of the rows whose name starts with one of the term's values."""
    found = table.store.connection.execute(
        f"SELECT t.{key} FROM json_each(?) AS typed CROSS JOIN {rows} AS t"
        f" ON t.{name} BETWEEN typed.value AND typed.value || '~'",
        (to_json([c.value.lower() for c in term.choices if len(c.value) >= SHORTEST_ID]),),
    )
    return [number for (number,) in found]


def _any_run_where(table: RunTable, options: Sequence[Term]) -> Mask:
    runs = np.zeros(len(table.runs), bool)
    for option in options:
        if (selected := _runs_where(table, option)) is not None:
            runs |= selected ^ option.negated
    return runs


def _runs_where(table: RunTable, term: Term) -> Mask | None:
    """None for a term that says nothing, such as a lone dash."""
    if isinstance(term, Words):
        found = runs_with_words(table, term)
        if found is not None and term.operation:
            found |= table.field("operation").where(lambda name: name == term.operation)
        return found
    if isinstance(term, AnyOf):
        return _any_run_where(table, term.options)
    if isinstance(term, GpuCountIn):
        return _runs_with_gpu_count(table, term.intervals)
    if isinstance(term, DateIn):
        return _within(table.runs["day"], [term.days])
    assert isinstance(term, FieldIs)
    if term.field == "series":
        return table.in_series(_looked_up(table, "id", "series", "uid", term))
    selected = np.zeros(len(table.runs), bool)
    for choice in term.choices:
        selected |= _runs_with_value(table, choice.field or term.field, choice)
    return selected


def _runs_with_gpu_count(table: RunTable, intervals: Sequence[Interval]) -> Mask:
    """A GPU named without a count is one GPU."""
    counts = table.field("gpu_count")
    if not intervals:
        return counts.where(lambda count: count is None)
    stated = np.array([count or 1 for count in counts.values], np.float64)
    is_known = counts.where(bool) | table.field("gpu").where(bool)
    return _within(stated, intervals)[counts.codes] & is_known


def _runs_with_value(table: RunTable, field: str, choice: Choice) -> Mask:
    if field == "flag":
        flags = table.runs["flags"]
        has: Mask = flags == 0 if choice.value == UNKNOWN else _has_flag(flags, choice.value)
        return has
    coded = table.field(field)
    accepted = _accepted_values(field, choice, coded.values)
    runs = coded.where(accepted.__contains__)
    if choice.variant:
        words = set(choice.variant.split())
        runs &= table.field("variant").where(lambda name: words <= set((name or "").split()))
    if choice.gpu_count:
        runs &= _runs_with_gpu_count(table, [Interval(choice.gpu_count, choice.gpu_count)])
    return runs


def _has_flag(flags: NDArray[np.int32], name: str) -> Mask:
    return (flags & 1 << list(map(str, FLAGS)).index(name)).astype(bool)


def _accepted_values(field: str, choice: Choice, values: list[str | None]) -> set[str | None]:
    if choice.value == UNKNOWN and not choice.quoted:
        return {None, UNKNOWN}
    names_a_family = field in ("baseline", "subject") and not choice.quoted
    if choice.value in values and not names_a_family:
        return {choice.value}
    wanted = choice.value.casefold()
    folded = [(value.casefold(), value) for value in values if value is not None]
    whole: set[str | None] = {value for name, value in folded if name == wanted}
    if field not in PARTLY_MATCHED or (whole and not names_a_family):
        return whole
    return {value for name, value in folded if wanted in name}


def runs_with_words(table: RunTable, term: Words, column: str = "") -> Mask | None:
    """`column` narrows the search to `names`, what was measured."""
    words = tokens(term.words)
    if not words:
        return None
    # Tokens hold only letters and digits, so nothing here can be read as FTS5 syntax.
    expression = f'"{" ".join(words)}"'
    if not term.phrase and words[-1].isalpha() and len(words[-1]) >= _SHORTEST_PREFIX:
        expression += "*"
    if len(words) > 1 and not term.phrase:
        expression += f' OR "{"".join(words)}"'
    (series_ids,) = table.store.connection.execute(
        "SELECT group_concat(rowid) FROM series_text WHERE series_text MATCH ?",
        (f"{column}: ({expression})" if column else expression,),
    ).fetchone()
    return table.in_series(map(int, series_ids.split(",")) if series_ids else ())
