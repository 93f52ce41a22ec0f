"""Read a home-made CSV, xlsx, Parquet or JSON file, and say how it was read or why it was not."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from kernelindex.model.errors import InputError, UnrecognisedFormatError
from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note, ignore
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.model.units import SPEED_METRICS
from kernelindex.model.vocabulary import find_dtypes, is_axis, operation_of
from kernelindex.readers.base import Reader
from kernelindex.readers.formats.data_files import open_grids, peek_header
from kernelindex.readers.formats.grid import Grid
from kernelindex.readers.formats.json import looks_like_json
from kernelindex.readers.formats.json_tables import open_nested
from kernelindex.readers.formats.triton import is_perf_report, printed_tables
from kernelindex.readers.lexicon.headers import measure_of, pass_of, spelled_out
from kernelindex.readers.lexicon.libraries import Priority, names_implementation
from kernelindex.readers.lexicon.quantities import looks_numeric
from kernelindex.readers.lexicon.scope import Scope
from kernelindex.readers.lexicon.shapes import sizes_in
from kernelindex.readers.paths import hardware_in_path, path_parts, suffix
from kernelindex.readers.tables.draft import Draft
from kernelindex.readers.tables.engine import file_locator
from kernelindex.readers.tables.inference import InferredTable, Surroundings, infer_tables
from kernelindex.readers.tables.inferred import InferredReader
from kernelindex.readers.tables.mapped import read_mapped
from kernelindex.readers.tables.mapping import parse_mapping
from kernelindex.readers.tables.points import Output
from kernelindex.readers.text import head

_TABLE_SUFFIXES = ("csv", "tsv", "tab", "parquet", "pq", "xlsx", "xlsm")
_JSON_SUFFIXES = ("json", "jsonl", "ndjson")
_PLAIN_SUFFIXES = ("", "txt", "dat", "out", "log")
_JSON_DOCUMENT = re.compile(r'"(?:cell_type|nbformat)"\s*:|jsonfeed\.org')
_JSON_KEY = re.compile(r'"([^"\\\n]{1,80})"\s*:')
_BENCHMARK_WORDS = re.compile(
    r"(?i)bench|perf|latenc|throughput|bandwidth|flops|timings?\b|speed|runtime|ttft|triton"
)
_UNIT_OPTION = "--unit (such as ms, TFLOP/s, GB/s or x)"
_DRAFT_OPTION = "which --draft-mapping starts for you."


def _recognises(snapshot: Snapshot) -> bool:
    kind = suffix(snapshot)
    if looks_like_json(snapshot) or kind in _JSON_SUFFIXES:
        is_data = kind in (*_JSON_SUFFIXES, *_TABLE_SUFFIXES, *_PLAIN_SUFFIXES)
        return is_data and not _JSON_DOCUMENT.search(head(snapshot))
    if kind in _TABLE_SUFFIXES or snapshot.data.startswith(b"PAR1"):
        return True
    # Without a telling extension, only short names with a unit tell a table from a sentence.
    names = peek_header(snapshot) or [] if kind in _PLAIN_SUFFIXES else []
    if not names or any(len(name.split()) > 4 for name in names):
        return False
    first = [cell for _, cells in islice(open_grids(snapshot)[0].rows(), 1) for cell in cells]
    has_unit = snapshot.hints.unit or any(measure_of(name).unit for name in names)
    return bool(has_unit) and any(map(looks_numeric, first))


def _grids(snapshot: Snapshot) -> list[Grid]:
    if printed := printed_tables(snapshot):
        return printed
    if not looks_like_json(snapshot) and suffix(snapshot) not in _JSON_SUFFIXES:
        return open_grids(snapshot)
    try:
        return [open_nested(snapshot)]
    except InputError as error:
        if any(measure_of(key).is_performance for key in set(_JSON_KEY.findall(head(snapshot)))):
            raise
        # Such as a configuration file with comments, which a folder passes over.
        raise UnrecognisedFormatError(str(error)) from error


def _read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    if fields := snapshot.hints.mapping:
        mapping = parse_mapping(fields, f"The mapping for {snapshot.name}")
        yield from read_mapped(mapping, _grids(snapshot)[0], snapshot, note)
        return
    grids = [table for grid in _grids(snapshot) for table in grid.tables()]
    refusals, outputs = [], list[Output]()
    for grid in grids:
        try:
            tables = _tables(snapshot, grid, note, is_alone=len(grids) == 1)
        except InputError as error:
            refusals.append((grid, error))
            continue
        for reader in map(InferredReader, tables):
            yield from reader.figures(file_locator(grid), note)
            outputs += reader.examples
            where = f", sheet '{grid.sheet}'" if grid.sheet and len(grids) > 1 else ""
            note(f"{snapshot.name}{where} is read as follows (--draft-mapping lets you change it):")
            for line in Draft(reader, {}).explanation():
                note(f"  {line}")
    if len(refusals) == len(grids):
        raise min((e for _, e in refusals), key=lambda e: isinstance(e, UnrecognisedFormatError))
    _check_baseline(snapshot, outputs)
    for grid, refusal in refusals:
        note(f"Left out the table at {grid.place(grid.header_line)}. {refusal}")


def _tables(
    snapshot: Snapshot, grid: Grid, note: Note = ignore, *, is_alone: bool = True
) -> list[InferredTable]:
    """Those of the grid's tables that hold results. Raises if there are none."""
    if _lacks_header(grid):
        raise _refusal(snapshot, grid)(
            f"{grid.place(grid.header_line)}: the first row holds numbers, not column names. Add a "
            f"row of names, or give them in a mapping file, {_DRAFT_OPTION}",
        )
    around = _surroundings(snapshot, grid, is_alone=is_alone)
    tables = list(infer_tables(grid, list(grid.rows(note)), around))
    if not tables:
        raise UnrecognisedFormatError(f"{grid.name}: it holds no rows of results. Save it again.")
    if readable := [table for table in tables if table.has_figures]:
        return readable
    raise _why_unread(snapshot, tables[0])


def _lacks_header(grid: Grid) -> bool:
    """A row of numbers is a header only where they are sizes that the rows below do not repeat."""
    numbers = [str(cell) for cell in grid.header_cells if looks_numeric(cell)]
    if not numbers or 3 * len(numbers) < len(grid.header_cells):
        return False
    are_sizes = numbers[1:] and all(sizes_in("N", cell, None) for cell in numbers)
    rows = (zip(cells, grid.header_cells, strict=False) for _, cells in islice(grid.rows(), 200))
    is_repeated = any(a == b and str(b) in numbers for row in rows for a, b in row)
    return not are_sizes or is_repeated or looks_numeric(grid.header_cells[0])


def _surroundings(snapshot: Snapshot, grid: Grid, *, is_alone: bool) -> Surroundings:
    """What the options, the path, the sheet's name and the title say of a table."""
    hints, (name, *folders) = snapshot.hints, path_parts(snapshot)
    dtypes = find_dtypes(name) if not hints.dtype else []
    in_columns = any(find_dtypes(column) for column in grid.header)
    scope = Scope(hints=hints).stating(
        "path",
        gpu=hardware_in_path(snapshot),
        dtype=dtypes[0] if len(dtypes) == 1 and not in_columns else None,
        operation=next(filter(None, map(operation_of, [name, *folders[:1]])), None),
    )
    for text in (grid.sheet or "", grid.caption):
        scope = scope.within(text, "caption").stating("caption", operation=operation_of(text))
    if hints.operation:
        scope = scope.stating("option", operation=operation_of(hints.operation) or hints.operation)
    # A bare "us" or "s" in a name is as likely to be a word, and "qps" a setting.
    measure = measure_of(name)
    is_doubtful = measure.unit in ("s", "us", "qps") and not re.search("(?i)time|latency", name)
    is_named = measure.unit or measure.kind == "speedup"
    if is_named and measure.is_performance and not is_doubtful and not hints.unit:
        scope = replace(scope, heading=spelled_out(name))
    context: dict[str, Any] = {"pass": direction} if (direction := pass_of(name)) else {}
    context |= {"table": grid.sheet} if grid.sheet and not is_alone else {}
    caption = " ".join(filter(None, (grid.caption, spelled_out(grid.sheet or ""))))
    return Surroundings(scope, caption, len(grid.head), name, context)


def _why_unread(snapshot: Snapshot, table: InferredTable) -> InputError:
    grid, unit = table.grid, snapshot.hints.unit
    names = table.unitless_names()
    if not names:
        return UnrecognisedFormatError(
            f"{grid.name}: no column holds performance figures. Name such a column with its "
            "unit, as in latency_ms or tflops."
        )
    kind = measure_of(names[0]).kind
    if unit and kind in (*SPEED_METRICS, "memory"):
        return InputError(
            f"{grid.name}: {unit} is not a unit of {kind}, which the column '{names[0]}' holds. "
            "Give another --unit, or a mapping file."
        )
    listed = ", ".join(f"'{name}'" for name in names[:6])
    has_rows = table.subject is not None or any(map(is_axis, grid.header))
    if (kind in SPEED_METRICS and has_rows) or _refusal(snapshot, grid) is InputError:
        return InputError(
            f"{grid.name}: the unit of the column{'s' * (len(names) > 1)} {listed} is not "
            f"stated. Give it with {_UNIT_OPTION} or in a mapping file, {_DRAFT_OPTION}"
        )
    return UnrecognisedFormatError(
        f"{grid.name}: no column is named as a performance figure with its unit. If there "
        f"are results under {listed}, give their unit with {_UNIT_OPTION}."
    )


def _refusal(snapshot: Snapshot, grid: Grid) -> type[InputError]:
    """Whether to ask about a table that cannot be read, or let a folder pass over it."""
    names = [*grid.header, *(str(cells[0]) for _, cells in islice(grid.rows(), 50))]
    is_benchmark = (
        any(_BENCHMARK_WORDS.search(text) for text in (*names, *path_parts(snapshot)[:2]))
        or any(map(names_implementation, names[: len(grid.header)] if grid.is_nested else names))
        or is_perf_report(snapshot)
    )
    return InputError if is_benchmark else UnrecognisedFormatError


def _check_baseline(snapshot: Snapshot, outputs: list[Output]) -> None:
    """`--baseline` names something that was timed, or else what a table of ratios is over."""
    wanted, timed = snapshot.hints.baseline, [o for o in outputs if not o.is_ratio]
    names = [*{o.inferred.subject: None for o in timed if o.inferred and o.inferred.subject}]
    is_for_ratios = len(timed) < len(outputs) and len(names) < 2
    if wanted and not is_for_ratios and not any(o.priority is Priority.CHOSEN for o in outputs):
        choices = ", ".join(names[:20]) or "no names were found"
        raise InputError(
            f"{snapshot.name}: nothing is called '{wanted}'. Choose --baseline from: {choices}."
        )


def draft_mapping(snapshot: Snapshot) -> str:
    """The inferred mapping as TOML, with a blank to fill in where a unit is not known."""
    whole = max(_grids(snapshot), key=lambda grid: len(grid.header))
    grid, *later = whole.tables()
    opening: dict[str, Any] = {"records": "*"} if grid.is_nested else {}
    if _lacks_header(grid):
        # The figure usually comes last.
        opening["header"] = [*(f"field{number}" for number in range(1, len(grid.header))), "value"]
        grid = grid.with_header(opening["header"])
    try:
        table, is_unit_known = _tables(snapshot, grid)[0], True
    except InputError:
        table, is_unit_known = _any_unit(snapshot, grid), False
    reader = InferredReader(table)
    figures = list(reader.figures(file_locator(grid)))
    if not figures:
        raise InputError(f"{snapshot.name}: no row holds a result, so there is nothing to map.")
    draft = Draft(reader, opening, is_unit_known=is_unit_known)
    if is_unit_known:
        plain = replace(snapshot, hints=Hints())
        draft.check(
            list(_read(snapshot, ignore)) if later else figures,
            lambda fields: read_mapped(parse_mapping(fields, "The draft"), whole, plain, ignore),
        )
    return draft.as_toml()


def _any_unit(snapshot: Snapshot, grid: Grid) -> InferredTable:
    """The table, read with a stand-in for its unit."""
    ms, rate, size = (
        replace(snapshot, hints=snapshot.hints.model_copy(update={"unit": unit}))
        for unit in ("ms", "GB/s", "GB")
    )
    for guess in (ms, rate):
        with suppress(InputError):
            return _tables(guess, grid)[0]
    return _tables(size, grid)[0]


READERS = (Reader("triton-csv", is_perf_report, _read), Reader("table", _recognises, _read))
