"""Files that hold more than one plain table."""

import io
import json

import openpyxl
import pytest

from tests.readers.boards.reading import claims_and_notes
from tests.support import claims_in

TIMES = "N,tiled_ms,torch_ms\n64,1.5,3.0\n"


def said(claims, *fields):
    return [tuple(getattr(claim, field) for field in fields) for claim in claims]


def workbook(rows, *merged, title="Sheet1"):
    book = openpyxl.Workbook()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_second_table_is_read_under_its_own_header(gap):
    claims = claims_in(f"{TIMES}{gap}N,tiled_tflops,torch_tflops\n64,90.5,45.25\n")
    assert [claim.unit for claim in claims] == ["ms", "ms", "x", "TFLOP/s", "TFLOP/s", "x"]


def test_each_table_takes_the_gpu_of_its_title():
    claims = claims_in(f"On H100\n{TIMES}\nOn L4\n{TIMES}")
    assert [claim.gpu for claim in claims] == ["H100"] * 3 + ["L4"] * 3
    assert len({claim.id for claim in claims}) == 6


def test_comments_at_the_top_hold_for_every_table_and_others_are_no_rows():
    claims = claims_in(f"# GPU: L4\n{TIMES}#128,0.1,0.2\n# again\n{TIMES}")
    assert said(claims, "gpu", "shape") == [("L4", {"N": 64})] * 6


@pytest.mark.parametrize("is_mapped", [False, True])
def test_a_header_that_comes_again_in_another_order(is_mapped):
    mapping = {"shape": ["M", "N"], "figures": [{"column": "ms", "unit": "ms"}]}
    hints = {"mapping": mapping} if is_mapped else {}
    claims = claims_in("op,M,N,ms\nscan,1,64,1.5\nop,N,M,ms\nscan,128,2,2.5\n", hints=hints)
    assert [claim.shape for claim in claims] == [{"M": 1, "N": 64}, {"M": 2, "N": 128}]


def test_a_mapping_leaves_out_a_table_that_it_does_not_describe():
    mapping = {"figures": [{"column": "tiled_ms", "unit": "ms"}]}
    data = f"{TIMES}N,tiled_tflops,torch_tflops\n64,90.5,45.25\n"
    claims, notes = claims_and_notes(data, hints={"mapping": mapping})
    assert [claim.figure for claim in claims] == [1.5]
    assert "line 3: left out the table that starts here" in notes


def test_tables_side_by_side_keep_their_own_sizes():
    data = workbook([["N", "ms", None, "M", "GB/s"], [64, 1.5, None, 512, 80.5]])
    assert said(claims_in(data, "a.xlsx"), "figure", "shape") == [
        (1.5, {"N": 64}),
        (80.5, {"M": 512}),
    ]


@pytest.mark.parametrize("is_last", [False, True])
def test_a_merged_cell_holds_for_all_its_rows(is_last):
    rows = [["GPU", "kernel", "ms"], ["L4", "tiled", 1.5], [None, "torch", 3]]
    rows = [[*row[1:], row[0]] if is_last else row for row in rows]
    claims = claims_in(workbook(rows, "C2:C3" if is_last else "A2:A3"), "a.xlsx")
    assert said(claims, "figure", "gpu") == [(1.5, "L4"), (3, "L4"), (2, "L4")]


def test_a_sheet_s_name_gives_its_gpu():
    (claim,) = claims_in(workbook([["N", "ms"], [64, 1.5]], title="MI300X"), "a.xlsx")
    assert claim.gpu == "MI300X"


@pytest.mark.parametrize(
    "data",
    [
        ",time_ms,time_ms\nkernel,tiled,torch\nN,,\n64,1.5,3.0\n",
        ",,time_ms,time_ms\n,,mean,std\nkernel,N,,\ntiled,64,1.5,0.1\ntorch,64,3.0,0.1\n",
        ",kernel,N,time_ms\n0,tiled,64,1.5\n1,torch,64,3.0\n",
        json.dumps(
            {"columns": ["kernel", "N", "ms"], "data": [["tiled", 64, 1.5], ["torch", 64, 3]]}
        ),
    ],
)
def test_what_pandas_writes(data):
    claims = claims_in(data, "a.json" if data[0] == "{" else "a.csv")
    assert said(claims, "subject", "figure", "shape") == [
        (subject, figure, {"N": 64})
        for subject, figure in (("tiled", 1.5), ("torch", 3), ("tiled", 2))
    ]


def test_two_rows_of_headers():
    claims = claims_in(
        "N,L4,,H100,\n,tiled (ms),torch (ms),tiled (ms),torch (ms)\n64,2,4,0.5,1.5\n"
    )
    assert said(claims[4:], "figure", "gpu", "baseline") == [
        (2, "L4", "torch"),
        (3, "H100", "torch"),
    ]


def test_spellings_of_one_gpu_or_name_are_compared():
    claims = claims_in("kernel,gpu,N,ms\nTiled,h100,1k,1.5\nTORCH,NVIDIA H100,1024,3.0\n")
    assert said(claims[2:], "figure", "baseline") == [(2, "TORCH")]


def test_a_percentage_under_speedup_is_tied_to_its_timings():
    *_, speedup = claims_in("N,tiled_ms,torch_ms,speedup\n64,2.0,3.0,50%\n")
    assert (speedup.subject, speedup.baseline, speedup.value) == ("tiled", "torch", 1.5)


def test_a_quotient_of_times_is_a_speedup_of_its_divisor():
    *_, speedup = claims_in("N,tiled_us,plain_us,plain_over_tiled\n64,2.5,7.5,3.0\n")
    assert (speedup.subject, speedup.baseline, speedup.value) == ("tiled", "plain", 3)


def test_a_long_table_is_paired_however_far_its_baseline_s_rows_are():
    sizes = range(1, 301)
    rows = [f"lookup,{n},{n * 3.5},1.0" for n in sizes] + [
        f"poly,{n},{n * 1.75},2.0" for n in sizes
    ]
    claims = {claim.id: claim for claim in claims_in("\n".join(["method,N,ms,speedup", *rows]))}
    gains = [claim for claim in claims.values() if (claim.metric, claim.figure) == ("speedup", 2)]
    baselines = [claims[gain.linked("baseline_timing")] for gain in gains]
    assert said(baselines, "subject", "shape") == [("lookup", {"N": n}) for n in sizes]


def test_a_ratio_whose_timing_is_missing_is_about_the_same_columns():
    claims = claims_in("N,tiled_ms,torch_ms,speedup\n1,1.5,3.0,2\n2,2.5,7.5,3\n4,n/a,9.5,4\n")
    assert said(claims[-1:], "subject", "figure", "baseline", "links") == [
        ("tiled", 4, "torch", [])
    ]


@pytest.mark.parametrize("size", ["1.024E+03", "1024.0", "1 024", "1k", "2^10"])
def test_spellings_of_a_size(size):
    (claim,) = claims_in(f"N,kernel,ms\n{size},tiled.,1.5\n")
    assert (claim.shape, claim.subject) == ({"N": 1024}, "tiled")
