import datetime
import io
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kernelindex.model.errors import InputError, LimitError
from kernelindex.readers.formats import grid
from kernelindex.readers.formats.data_files import open_grid, open_grids
from tests.support import claims_in, snapshot_of


def as_parquet(**columns):
    saved = io.BytesIO()
    pq.write_table(pa.table(columns), saved)
    return saved.getvalue()


def as_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def test_parquet_cells_are_what_was_saved():
    data = as_parquet(
        kernel=[" tiled", None],
        ms=pa.array([0.1, None], pa.float32()),
        tile=[[64, 32], []],
        day=[datetime.date(2026, 3, 14), None],
    )
    table = open_grid(snapshot_of(data, "results.parquet"))
    assert list(table.rows()) == [
        (0, ["tiled", 0.1, "[64, 32]", "2026-03-14"]),
        (1, ["", "", "[]", ""]),
    ]
    assert table.pointer(0, 1) == "/0/ms"


def test_one_table_gives_the_same_claims_in_every_container():
    rows = [["kernel", "M", "latency_ms"], ["tiled", 1024, 0.5], ["torch", 1024, 2.0]]
    forms = [
        "\n".join(",".join(map(str, row)) for row in rows),
        as_parquet(**{name: list(cells) for name, *cells in zip(*rows, strict=True)}),
        as_workbook(Sheet1=[["Timings"], [], *rows]),
        '{"kernel": "tiled", "M": 1024, "latency_ms": 0.5}\n'
        '{"kernel": "torch", "M": 1024, "latency_ms": 2}',
    ]
    found = [
        [(claim.id, claim.figure, claim.shape) for claim in claims_in(form, "results")]
        for form in forms
    ]
    assert [figure for _, figure, _ in found[0]] == [0.5, 2, 4]
    assert all(other == found[0] for other in found)


def test_every_sheet_with_results_is_read():
    table = [["kernel", "latency_ms"], ["tiled", 1.5]]
    data = as_workbook(notes=[["Run on a Tuesday"]], softmax=table, rmsnorm=table)
    claims = claims_in(data, "results.xlsx")
    assert [(claim.operation, claim.provenance.pointer) for claim in claims] == [
        ("softmax", "/softmax/2/latency_ms"),
        ("rmsnorm", "/rmsnorm/2/latency_ms"),
    ]


def test_a_percentage_is_read_as_the_sheet_shows_it():
    book = openpyxl.load_workbook(io.BytesIO(as_workbook(one=[["kernel", "MFU"], ["tiled", 0.45]])))
    book.active["B2"].number_format = "0%"
    book.save(saved := io.BytesIO())
    (claim,) = claims_in(saved.getvalue(), "results.xlsx")
    assert (claim.metric, claim.figure, claim.value) == ("utilization", 45, 0.45)


@pytest.mark.parametrize("data", [as_parquet(ms=[1.5]), as_workbook(one=[["a", "ms"], ["x", 1]])])
def test_a_truncated_file_is_named_as_such(data):
    with pytest.raises(InputError, match="cut short"):
        open_grids(snapshot_of(data[:-30]))


def test_files_that_unpack_past_the_limit_are_refused_unread(monkeypatch):
    monkeypatch.setattr(grid, "MAX_UNPACKED_BYTES", 500_000)
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/sharedStrings.xml", " " * 600_000)
    for data in (archive.getvalue(), as_parquet(ms=[1.0] * 100_000)):
        assert len(data) < 5000
        with pytest.raises(LimitError, match="unpacks"):
            open_grids(snapshot_of(data))


def test_numbers_pasted_into_a_sheet_as_text_keep_their_locale():
    data = as_workbook(one=[["kernel", "M", "ms"], ["tiled", "4.096", "0,125"]])
    (claim,) = claims_in(data, "results.xlsx")
    assert (claim.shape, claim.figure) == ({"M": 4096}, 0.125)
