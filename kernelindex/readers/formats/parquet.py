"""Parquet files, read in batches."""

from collections.abc import Iterator
from typing import Any

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.grid import Grid, Row, as_cell, check_unpacked_size, check_width
from kernelindex.readers.lexicon.numbers import Cell

_BATCH_CELLS = 200_000
_BYTES_PER_VALUE = 8


def open_parquet(snapshot: Snapshot) -> Grid:
    """Rows are numbered from 0, as Parquet's own tools number them."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    faults = (pa.ArrowException, OSError, ValueError, OverflowError)
    damaged = InputError(
        f"{snapshot.name}: the Parquet file is damaged or cut short. Save or download it again."
    )
    try:
        metadata = pq.read_metadata(pa.BufferReader(snapshot.data))
        check_width(snapshot.name, metadata.num_columns)
        check_unpacked_size(snapshot.name, _unpacked_size(metadata))
        names = metadata.schema.to_arrow_schema().names
        leaves = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    except faults as error:
        raise damaged from error

    def read_rows(note: Note) -> Iterator[Row]:
        start = 0
        try:
            # As dictionaries, a long text that every row repeats is held once.
            file = pq.ParquetFile(pa.BufferReader(snapshot.data), read_dictionary=leaves)
            batch_rows = _BATCH_CELLS // max(len(names), 1)
            for batch in file.iter_batches(batch_size=batch_rows, use_threads=False):
                columns = [_cells(column) for column in batch.columns]
                yield from enumerate(map(list, zip(*columns, strict=True)), start)
                start += batch.num_rows
        except faults as error:
            raise damaged from error

    return Grid(snapshot.name, [name.strip() for name in names], read_rows)


def _unpacked_size(metadata: Any) -> int:
    """Run-length coding makes a billion equal values tiny, so values count as well as bytes."""
    chunks = (
        metadata.row_group(group).column(column)
        for group in range(metadata.num_row_groups)
        for column in range(metadata.num_columns)
    )
    return sum(
        max(chunk.total_uncompressed_size, chunk.num_values * _BYTES_PER_VALUE) for chunk in chunks
    )


def _cells(column: Any) -> list[Cell]:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        values = [*_cells(column.dictionary), ""]
        indices = column.indices.cast(pa.int64()).fill_null(-1)
        return [values[index] for index in indices.to_pylist()]
    if pa.types.is_float32(column.type):
        # Through text, so that the 0.1 which was saved does not become 0.10000000149.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    if not column.null_count and (pa.types.is_integer(column.type) or column.type == pa.float64()):
        numbers: list[Cell] = column.to_pylist()
        return numbers
    return [as_cell(value) for value in column.to_pylist()]
