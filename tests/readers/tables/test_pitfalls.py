"""Tables whose columns, names or numbers invite a wrong claim."""

import tomllib

import pytest

from kernelindex.model.errors import InputError
from kernelindex.readers.tables.files import draft_mapping
from tests.support import claims_in, snapshot_of


def read(table, **hints):
    """Rows are separated by ";"."""
    return claims_in(table.replace("; ", "\n") + "\n", hints=hints)


def figures(claims):
    return [claim.figure for claim in claims if claim.metric != "speedup"]


def speedups(claims):
    return [(c.subject, round(c.value, 2), c.baseline) for c in claims if c.metric == "speedup"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("b,s,scan_ms; 1,512,2.5", [2.5]),
        ("kernel,N,GFLOP,time_ms; scan,64,137.4,1.5", [1.5]),
        ("kernel,time_ms,ci95_ms,ci_low_ms,time_saved_ms; scan,2.5,0.1,2.4,0.7", [2.5]),
        ("kernel,time,unit,sparse,nsol; scan,2.5,ms,2:4,77", [2.5]),
        ("kernel,metric,unit,value; scan,duration,usecond,45.5", [45.5]),
        ("op,torch_us; add,2.5; sum,4.5", [2.5, 4.5]),
        ("kernel,ms,correct; scan,2.5,-; sort,1.5,no; fold,3.5,yes", [2.5, 3.5]),
        ("kernel,ms,verified; scan,2.5,✓; sort,1.5,✗", [2.5]),
        ("kernel,ms,error; scan,2.5,; sort,0.1,CUDA error: out of range", [2.5]),
        ("kernel,ms,result; scan,2.5,ok (max error 1e-3)", [2.5]),
    ],
)
def test_which_numbers_are_results(table, expected):
    assert figures(read(table)) == expected


def test_a_failure_is_left_out_however_rare():
    rows = [f"scan,{n},1.5," for n in range(1, 3000)] + ["scan,3000,0.1,FAILED"]
    assert set(figures(read("; ".join(["kernel,N,ms,status", *rows])))) == {1.5}


def test_the_user_s_unit_goes_to_the_columns_that_it_suits():
    assert figures(read("kernel,time,throughput; scan,2.5,400.5", unit="ms")) == [2.5]
    assert figures(read("N,scan,sort; 64,16,32", unit="us")) == [16, 32]
    with pytest.raises(InputError, match="'time' is not stated"):
        read("kernel,N,time; scan,64,3")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            "N,torch_ms,a_ms,b_ms,speedup; 64,4.13,1.31,1.52,3.2",
            [("a", 3.2, "torch"), ("b", 2.72, "torch")],
        ),
        ("N,torch_ms,scan_ms,gain; 64,4.13,2.02,12", [("scan", 2.04, "torch")]),
        ("N,old_ms,new_ms,improvement; 64,10,8,20%", [("new", 1.25, "old")]),
        ("N,A100 (ms),H100 (ms),speedup; 64,4.5,1.5,3.0", [("results", 3, "A100")]),
        ("B,H,S,D,sdpa_ms,ours_ms; 4,16,1024,64,2.5,1.25", [("ours", 2, "sdpa")]),
        (
            "kernel,N,block,ms; cublas,64,,3; scan,64,128,1.5; scan,64,256,2",
            [("scan", 2, "cublas"), ("scan", 1.5, "cublas")],
        ),
        ("backend,device,ms; torch,cuda:0,2.5; scan,cuda:1,1.25", [("scan", 2, "torch")]),
        ("kernel,time_ms,baseline_ms; mine,1.5,4.5", [("mine", 3, "baseline")]),
        (
            "kernel,cuda_version,ms; torch,11.8,6; torch,12.4,3; scan,12.4,1.5",
            [("scan", 2, "torch")],
        ),
        ("kernel,ms; torch_bs1,1.5; torch_bs32,8.5; scan_bs1,0.5", [("scan_bs1", 3, "torch_bs1")]),
        ("kernel,nranks,us; nccl,8,30.5; ring,2,10.5", []),
        ("kernel,n_particles,ms; baseline,1000,3.5; tree,500000,10.5", []),
        ("kernel,ms; cudnn_fwd,2.5; scan_bwd,4.5", []),
        ("kernel,ms; cublasSgemm,2.5; my_transpose,0.1", []),
        ("kernel,ms; ref_count_kernel,1.5; scatter,4.5", []),
        ("kernel,ms; torch,2.5; scan,>1000", []),
    ],
)
def test_speedups(table, expected):
    assert speedups(read(table)) == expected


def test_a_chosen_baseline_counts_beside_stated_speedups():
    table = "N,torch_ms,a_ms,b_ms,speedup; 64,4.5,3.0,1.5,3.0"
    assert ("b", 2, "a") in speedups(read(table, baseline="a"))
    with pytest.raises(InputError, match="Choose --baseline from: torch, a, b"):
        read(table, baseline="c")


@pytest.mark.parametrize(
    ("table", "hint", "gpus"),
    [
        ("gpu,kernel,ms; H100,scan,1.5; -,sort,99.5", None, ["H100", None]),
        ("layer,ms; L2,1.5; L3,2.5; L4,3.5", None, [None] * 3),
        ("kernel,P50 (ms),P90 (ms),P100 (ms); scan,1.5,2.5,3.5", None, [None] * 3),
        ("kernel,gpu,ms; scan,GPU 0,1.5", "L4", ["L4"]),
        ("kernel,platform,cpu,ms; scan,linux,EPYC 7763,1.5", "L4", ["L4"]),
        ("kernel,gpu,ms; scan,AMD Radeon Graphics,1.5", "MI300X", ["MI300X"]),
    ],
)
def test_gpus(table, hint, gpus):
    assert [claim.gpu for claim in read(table, gpu=hint)] == gpus


def test_a_blank_that_alone_sets_a_row_apart_repeats_nothing():
    claims = read("quant,model,tok/s; int4,owl,200.5; ,owl,100.5")
    assert [(claim.subject, claim.dtype) for claim in claims] == [("owl", "int4"), ("owl", None)]


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        ("N,cublas_ms,scan_ms,slowdown; 64,1.0,2.5,2.5", "slowdown is left out"),
        ("On L4; kernel,ms; scan,2.5; ; On H100; kernel,ms; scan,1.5", "gpu varies"),
        ("kernel,ms; N=64,; scan,2.5; N=128,; scan,8.5", "shape varies"),
    ],
)
def test_a_draft_warns_of_what_it_cannot_say_and_says_nothing_wrong(table, warning):
    draft = draft_mapping(snapshot_of(table.replace("; ", "\n") + "\n"))
    assert f"# Check this: {warning}" in draft
    inferred = {claim.provenance.line: claim for claim in read(table)}
    for claim in read(table, mapping=tomllib.loads(draft)):
        assert claim.metric == "latency"
        assert claim.gpu in (None, inferred[claim.provenance.line].gpu)
        assert claim.shape in (None, inferred[claim.provenance.line].shape)


def test_there_is_no_draft_of_failed_runs_alone():
    with pytest.raises(InputError, match="no row holds a result"):
        draft_mapping(snapshot_of("kernel,ms,status\nscan,2.5,FAILED\n"))


def test_there_is_no_draft_where_no_cell_holds_one_plain_figure():
    table = "kernel;metric;value;note\ntorch;time;1,5;ms\nb;bw;0|2/2026]B/s\n"
    with pytest.raises(InputError, match="no mapping can be drafted"):
        draft_mapping(snapshot_of(table))
