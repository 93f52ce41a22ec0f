"""Recognise a home-made table, infer its mapping, and hand both to the mapping reader."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from kernelindex.model.errors import InputError, UnrecognisedFormatError
from kernelindex.model.figure import Figure, Series
from kernelindex.model.gpus import Hardware
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.base import Reader
from kernelindex.readers.formats.json import looks_like_json
from kernelindex.readers.grid import Grid, open_grids, peek_header
from kernelindex.readers.lexicon.numbers import looks_numeric
from kernelindex.readers.mapping import parse_mapping, read_mapped
from kernelindex.readers.paths import suffix
from kernelindex.readers.tables.columns import sample_columns
from kernelindex.readers.tables.draft import Draft, literal
from kernelindex.readers.tables.headings import parse_heading
from kernelindex.readers.tables.infer import infer, lacks_header
from kernelindex.readers.tables.measures import sizes_across
from kernelindex.readers.tables.nested import open_nested
from kernelindex.readers.tables.triton import is_perf_report, printed_tables
from kernelindex.readers.text import head

ANY_RECORDS = "*"  # a mapping's `records`, where JSON is to be flattened as for inference

_TABLE_SUFFIXES = ("csv", "tsv", "tab", "parquet", "pq", "xlsx", "xlsm")
_JSON_SUFFIXES = ("json", "jsonl", "ndjson")
_PLAIN_SUFFIXES = ("", "txt", "dat", "out", "log")
_JSON_DOCUMENT = re.compile(r'"(?:cell_type|nbformat)"\s*:|jsonfeed\.org')
_JSON_KEY = re.compile(r'"([^"\\\n]{1,80})"\s*:')
# A subject such as cpu_serial. "cpu time" is not one: that may be a GPU run by the host's clock.
_ON_CPU = re.compile(r"(?i)(?!.*(?:gpu|cuda|offload))(?:cpu[_-].*|.*[ _(-]cpu\)?|numpy|openmp)")
_UNIT_TO_FILL_IN = "FILL IN"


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
    has_unit = snapshot.hints.unit or any(parse_heading(name).unit for name in names)
    return bool(has_unit) and any(map(looks_numeric, first))


def _grids(snapshot: Snapshot) -> list[Grid]:
    if printed := printed_tables(snapshot):
        return printed
    if not looks_like_json(snapshot) and suffix(snapshot) not in _JSON_SUFFIXES:
        return open_grids(snapshot)
    try:
        return [open_nested(snapshot)]
    except InputError as error:
        if any(parse_heading(key).metric for key in set(_JSON_KEY.findall(head(snapshot)))):
            raise
        # Such as a configuration file with comments, which a folder passes over.
        raise UnrecognisedFormatError(str(error)) from error


def _drafts(snapshot: Snapshot, note: Note) -> list[Draft]:
    """A draft for each sheet that holds results."""
    drafts, refusals = [], []
    for grid in _grids(snapshot):
        try:
            drafts.append(infer(snapshot, grid))
        except InputError as error:
            refusals.append((grid, error))
    if not drafts:
        errors = (error for _, error in refusals)
        raise min(errors, key=lambda error: isinstance(error, UnrecognisedFormatError))
    for grid, refusal in refusals:
        note(f"Left out the sheet '{grid.sheet}'. {refusal}")
    return drafts


def _read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    if fields := snapshot.hints.mapping:
        mapping = parse_mapping(fields, f"The mapping for {snapshot.name}")
        yield from read_mapped(mapping, _grids(snapshot)[0], snapshot, note)
        return
    # The draft has taken in these answers, and knows which columns they are for.
    hints = snapshot.hints.model_copy(update={"unit": None, "baseline": None})
    answered = replace(snapshot, hints=hints)
    drafts = _drafts(snapshot, note)
    for draft in drafts:
        sheet = f", sheet '{draft.grid.sheet}'" if len(drafts) > 1 else ""
        note(f"{snapshot.name}{sheet} is read as follows (--draft-mapping lets you change it):")
        for line in draft.explanation():
            note(f"  {line}")
        if len(drafts) > 1:
            draft.put("context", "table", literal(draft.grid.sheet or ""))
        mapping = parse_mapping(draft.fields, snapshot.name)
        corrected = cache(partial(_with_true_hardware, draft))
        for figure in read_mapped(mapping, draft.grid, answered, note):
            if len(drafts) > 1:
                figure.key = f"{draft.grid.sheet}\t{figure.key}"
            figure.series = corrected(figure.series)
            yield figure


def _with_true_hardware(draft: Draft, series: Series) -> Series:
    """Done after pairing, so that a GPU kernel is still compared with its CPU baseline."""
    subject = series.subject or ""
    if _ON_CPU.fullmatch(subject) or (series.is_baseline and subject.lower() == "cpu"):
        return replace(series, **Hardware().fields(), context={**series.context, "device": "cpu"})
    if draft.gpu_is_from_path and (series.gpu or series.arch):
        return replace(series, context={**series.context, "inferred_from": {"gpu": "path"}})
    return series


def draft_mapping(snapshot: Snapshot) -> str:
    """The inferred mapping as TOML, with a blank to fill in where a unit is not known."""
    grid = max(_grids(snapshot), key=lambda grid: len(grid.header))
    fields: dict[str, object] = {"records": ANY_RECORDS} if grid.is_nested else {}
    if lacks_header(grid) and not sizes_across(Draft(snapshot, grid, sample_columns(grid))):
        # The figure usually comes last.
        names = [*(f"field{number}" for number in range(1, len(grid.header))), "value"]
        fields["header"] = names
        grid = grid.with_header(names)
    draft = infer(snapshot, grid, placeholder_unit=_UNIT_TO_FILL_IN)
    draft.fields = fields | draft.fields
    if snapshot.hints.gpu:
        draft.fields.setdefault("gpu", snapshot.hints.gpu)
    return draft.as_toml()


READERS = (Reader("triton-csv", is_perf_report, _read), Reader("table", _recognises, _read))
