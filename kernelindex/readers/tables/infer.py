"""Work out a mapping for a table that nobody has described."""

import re
from dataclasses import replace

from kernelindex.model.errors import InputError, UnrecognisedFormatError
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.grid import Grid
from kernelindex.readers.lexicon.numbers import looks_numeric
from kernelindex.readers.paths import path_parts
from kernelindex.readers.tables import measures as found
from kernelindex.readers.tables.columns import Column, sample_columns
from kernelindex.readers.tables.comparisons import Comparison
from kernelindex.readers.tables.conditions import find_conditions, find_operation
from kernelindex.readers.tables.draft import Draft
from kernelindex.readers.tables.measures import Measure
from kernelindex.readers.tables.rivals import is_stock
from kernelindex.readers.tables.rows import find_label_column, find_unit_column, leave_out_summaries
from kernelindex.readers.tables.shapes import find_settings, find_sizes, find_workload, is_size
from kernelindex.readers.tables.triton import is_perf_report

_BENCHMARK_PATH = re.compile(r"(?i)bench|perf|latenc|throughput|bandwidth|flops|timings?\b|speed")
_UNIT_OPTION = "--unit (such as ms, TFLOP/s, GB/s or x)"
_DRAFT_OPTION = "which --draft-mapping starts for you."


def infer(snapshot: Snapshot, grid: Grid, *, placeholder_unit: str | None = None) -> Draft:
    """`placeholder_unit` stands in for a unit that is not known, where that is not an error."""
    draft = Draft(snapshot, grid, sample_columns(grid))
    if not draft.columns or not draft.columns[0].cells:
        raise UnrecognisedFormatError(f"{grid.name}: it holds no rows of results. Save it again.")
    across = found.sizes_across(draft)
    if not across and lacks_header(grid):
        refusal = InputError if _seems_benchmark(draft, []) else UnrecognisedFormatError
        raise refusal(
            f"{grid.place(grid.header_line)}: the first row holds numbers, not column names. Add a "
            f"row of names, or give them in a mapping file, {_DRAFT_OPTION}",
        )
    leave_out_summaries(draft)
    measures, unknown = ([], []) if across else found.find_measures(draft)
    find_conditions(draft)
    measures = _with_units_from_rows(draft, measures, unknown)
    if not measures:
        measures = _in_one_unit(draft, unknown, placeholder_unit)
    elif all(measure.metric == "speedup" for measure in measures) and not unknown:
        measures += _beside_ratios(draft)
    if across:
        found.describe_sizes_across(draft, [m for m in measures if m.column in across])
    _find_spreads(draft, measures)
    Comparison(draft, measures).describe()
    find_operation(draft)
    find_sizes(draft)
    find_settings(draft)
    find_workload(draft)
    return draft


def lacks_header(grid: Grid) -> bool:
    numbers = sum(map(looks_numeric, grid.header_cells))
    return numbers > 0 and 3 * numbers >= len(grid.header_cells)


def _with_units_from_rows(
    draft: Draft, measures: list[Measure], unknown: list[Column]
) -> list[Measure]:
    if measures and not unknown:
        return measures
    if units := find_unit_column(draft):
        stated = [Measure.of(column, column.heading) for column in unknown]
        for measure in stated:
            measure.metric, measure.unit = None, units.placeholder
        return measures + (stated or found.unnamed_measures(draft, units.placeholder))
    if not measures and not unknown and found.value_columns(draft) and find_label_column(draft):
        return found.unnamed_measures(draft, None)
    return measures


def _in_one_unit(draft: Draft, unknown: list[Column], placeholder: str | None) -> list[Measure]:
    """No column gives a unit, so the user or the table's name must."""
    unit = found.table_unit(draft)
    if unknown and placeholder:
        return [Measure.of(c, replace(c.heading, unit=placeholder)) for c in unknown]
    if unknown and draft.snapshot.hints.unit:
        raise InputError(
            f"{draft.grid.name}: {unit} is not a unit of {unknown[0].heading.metric}, which the "
            f"column '{unknown[0].name}' holds. Give another --unit, or a mapping file."
        )
    if not unknown and (unit or placeholder) and found.value_columns(draft):
        if unit and not draft.snapshot.hints.unit:
            draft.remarks.append(
                f"the unit is {unit}, from the name or title (--unit overrules it)"
            )
        return found.unnamed_measures(draft, unit or placeholder)
    columns = unknown or found.value_columns(draft)
    if not columns:
        raise UnrecognisedFormatError(
            f"{draft.grid.name}: no column holds performance figures. Name such a column with its "
            "unit, as in latency_ms or tflops."
        )
    names = ", ".join(f"'{column.name}'" for column in columns[:6])
    if _seems_benchmark(draft, unknown):
        raise InputError(
            f"{draft.grid.name}: the unit of the column{'s' * (len(columns) > 1)} {names} is not "
            f"stated. Give it with {_UNIT_OPTION} or in a mapping file, {_DRAFT_OPTION}"
        )
    raise UnrecognisedFormatError(
        f"{draft.grid.name}: no column is named as a performance figure with its unit. If there "
        f"are results under {names}, give their unit with {_UNIT_OPTION}."
    )


def _beside_ratios(draft: Draft) -> list[Measure]:
    """In `N, torch, triton, speedup` the timings can be read once the user gives their unit."""
    if unit := draft.snapshot.hints.unit:
        return found.unnamed_measures(draft, unit)
    if names := ", ".join(column.name for column in found.value_columns(draft)[:6]):
        draft.remarks.append(f"if there are results under {names}, give their unit with --unit")
    return []


def _seems_benchmark(draft: Draft, unknown: list[Column]) -> bool:
    """Whether to ask about a table that cannot be read, or let a folder pass over it."""
    names = [column.name for column in draft.columns]
    names += draft.subject_column.values[:50] if draft.subject_column else []
    speeds = [column for column in unknown if column.heading.metric != "memory"]
    telling = ("latenc", "throughput", "bandwidth", "flops", "runtime", "ttft")
    return bool(
        any(word in column.slug for column in unknown for word in telling)
        or (speeds and (draft.subject_column or any(map(is_size, draft.columns))))
        or any(is_stock(name) or "triton" in name.lower() for name in names)
        or any(_BENCHMARK_PATH.search(part) for part in path_parts(draft.snapshot)[:2])
        or is_perf_report(draft.snapshot)
    )


def _find_spreads(draft: Draft, measures: list[Measure]) -> None:
    for column in draft.unread():
        heading = column.heading
        if not heading.is_spread or not column.is_numeric:
            continue
        central = [m for m in measures if m.statistic in (None, "mean", "median")]
        owners = [
            measure
            for measure in central
            if measure.column.heading.label == heading.label
            and heading.unit in (None, measure.unit)
        ]
        # A bare "std" could belong to any of several measures.
        if len({(owner.metric, owner.unit) for owner in owners}) == 1:
            for owner in owners:
                owner.entry["spread"] = column.name
            draft.take(column, f"spread of {owners[0].column.name}")
