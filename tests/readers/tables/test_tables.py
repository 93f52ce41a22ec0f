import json
import statistics
import tomllib
from pathlib import Path

import pytest

from kernelindex.model.errors import InputError, UnrecognisedFormatError
from kernelindex.readers.lexicon.headers import measure_of, statistic_of
from kernelindex.readers.registry import read
from kernelindex.readers.tables.files import draft_mapping
from tests.support import claims_in, snapshot_of

SAMPLES = Path(__file__).parent / "samples"
TRANSPOSED = ",1024,2048\nhipblaslt,200.5,800.5\ntiled,401,1601\n"
TRITON = "N,Triton,Torch\n256.000000,500.500000,250.250000\n"


def sample(name):
    return claims_in((SAMPLES / name).read_text(), name)


def said(claims):
    return [(claim.subject, claim.figure, claim.unit) for claim in claims]


def speedups(claims):
    return [(c.subject, c.figure, c.baseline) for c in claims if c.metric == "speedup"]


@pytest.mark.parametrize(
    ("name", "metric", "unit", "statistic"),
    [
        ("latency_ms", "latency", "ms", None),
        ("Time [µs]", "latency", "µs", None),
        ("avgTimeMs", "latency", "ms", "mean"),
        ("p99_ttft_s", "latency", "s", "p99"),
        ("step_s", "latency", "s", None),
        ("img_s(avg)", "throughput", "img/s", "mean"),
        ("tokens_per_second", "throughput", "tokens/s", None),
        ("TFLOP/s", "flops", "TFLOP/s", None),
        ("bw_GBs", "bandwidth", "GB/s", None),
        ("Bandwidth (GiB/s)", "bandwidth", "GiB/s", None),
        ("peak_mem_mb", "memory", "MB", None),
        ("MFU (%)", "utilization", "%", None),
        ("Speed-up", "speedup", None, None),
        ("w8a16_tflops", "flops", "TFLOP/s", None),
        ("Total GB/s", "bandwidth", "GB/s", None),
        ("NumpyTime", "latency", None, None),
        ("runtime", "latency", None, None),
    ],
)
def test_headings_that_name_a_measure(name, metric, unit, statistic):
    measure = measure_of(name)
    assert (measure.kind, measure.unit, statistic_of(name)) == (metric, unit, statistic)


@pytest.mark.parametrize(
    "name",
    [
        "size_mb",
        "timeout_ms",
        "std_us",
        "expected_us",
        "sol_ms",
        "accuracy (%)",
        "S",
        "best_sol",
        "speedup_std",
        "kernel_start_ns",
        "pred_bf16_us",
        "target (ms)",
    ],
)
def test_headings_that_do_not(name):
    assert not measure_of(name).is_performance


def test_a_long_table_needs_no_options():
    claims = sample("long.csv")
    first = claims[0]
    assert (first.subject, first.operation, first.gpu, first.dtype) == (
        "triton",
        "softmax",
        "H100",
        "fp16",
    )
    assert (first.shape, first.value, first.measured_on) == (
        {"M": 4096, "N": 1024},
        0.000125,
        "2026-03-04",
    )
    assert speedups(claims) == [("triton", 2, "torch"), ("triton", 1.5, "torch")]
    assert claims[1].is_baseline


def test_a_stated_ratio_is_linked_to_its_timings_and_not_derived_again():
    claims = sample("wide.csv")
    by_id = {claim.id: claim for claim in claims}
    ratios = [claim for claim in claims if claim.metric == "speedup"]
    assert speedups(ratios) == [("tuned", ratio, "default") for ratio in (2, 0.8, 1.25)]
    timings = [
        by_id[ratios[0].linked(role)].figure for role in ("subject_timing", "baseline_timing")
    ]
    assert timings == [20.5, 41]
    assert (claims[0].workload, claims[0].context["spread"]) == ("gemm", 0.02)


def test_a_ratio_that_is_no_quotient_of_timings_is_no_speedup():
    assert speedups(claims_in("N,ours_ms,other_ms,ratio\n1,1,2,0.9\n2,1,3,0.1\n")) == []


def test_a_long_table_s_baseline_is_the_row_whose_speedup_is_one():
    claims = claims_in("method,time_ms,speedup\nlookup,3,1.0\npolynomial,2,1.5\n")
    assert speedups(claims) == [("lookup", 1, "lookup"), ("polynomial", 1.5, "lookup")]


def test_a_speedup_is_derived_once_though_a_rate_restates_it():
    table = "impl,N,mean_ms,p99_ms,tflops\ntorch,8,4,9,10\nours,8,2,3,20\n"
    assert speedups(claims_in(table)) == [("ours", 2, "torch")]


def test_columns_are_compared_only_with_their_own_rivals():
    table = "M,stock_us,fused_us,stock_sample_us,fused_sample_us,torch_fwd_us\n1,4,2,30,10,7\n"
    assert speedups(claims_in(table)) == [
        ("fused", 2, "stock"),
        ("fused sample", 3, "stock sample"),
    ]


def test_a_named_baseline():
    table = "kernel,N,time (us)\nv1,8,6\nv2,8,2\n"
    assert speedups(claims_in(table)) == []
    assert speedups(claims_in(table, hints={"baseline": "V1"})) == [("v2", 3, "v1")]
    with pytest.raises(InputError, match="Choose --baseline from: v1, v2"):
        claims_in(table, hints={"baseline": "v3"})


def test_rows_are_compared_only_under_equal_settings():
    table = "impl,causal,tile,ms\ntorch,True,a,4\nours,True,a,2\ntorch,True,b,9\nours,False,b,3\n"
    assert speedups(claims_in(table)) == [("ours", 2, "torch")]


def test_failed_rows_and_spreads_are_no_results_and_an_average_has_no_shape():
    table = (
        "kernel,N,ms,status\na,8,1.5,ok\nb,8,0.1,FAILED\n"
        "c,8,OOM,ok\nstd,8,0.2,ok\nd,mean,3,ok\na,9,2,ok\n"
    )
    claims = claims_in(table)
    assert said(claims) == [("a", 1.5, "ms"), ("d", 3, "ms"), ("a", 2, "ms")]
    assert (claims[1].statistic, claims[1].shape) == ("mean", None)


@pytest.mark.parametrize(
    ("column", "cell", "shape"),
    [
        ("mnk", "64_128_256", {"M": 64, "N": 128, "K": 256}),
        ("shape", '"(2, 4096)"', {"dim0": 2, "dim1": 4096}),
        ("config", "M=64 N=32", {"M": 64, "N": 32}),
    ],
)
def test_a_shape_in_one_cell(column, cell, shape):
    (claim,) = claims_in(f"kernel,{column},ms\ntiled,{cell},1.5\n")
    assert claim.shape == shape


@pytest.mark.parametrize(
    "table",
    [
        "kernel,time,unit\ntiled,1.5,ms\nplain,900,us\nplain,0.7,accuracy\n",
        "kernel,time\ntiled,1.5 ms\nplain,900 us\n",
        "kernel,metric,value\ntiled,latency_ms,1.5\nplain,time_us,900\nplain,loss,0.7\n",
    ],
)
def test_units_that_vary_by_row(table):
    assert said(claims_in(table)) == [("tiled", 1.5, "ms"), ("plain", 900, "us")]


def test_a_transposed_table():
    claims = claims_in(TRANSPOSED, "mi300x/gemm.csv", hints={"unit": "TFLOP/s"})
    assert (claims[1].subject, claims[1].shape, claims[1].gpu) == (
        "hipblaslt",
        {"size": 2048},
        "MI300X",
    )
    assert claims[1].context["inferred_from"] == {"gpu": "path", "operation": "path"}
    assert speedups(claims) == [("tiled", 2, "hipblaslt")] * 2


def test_a_title_or_file_name_may_give_the_unit():
    assert claims_in(f"Rate (GB/s)\n\n{TRANSPOSED}")[0].unit == "GB/s"
    table = "mnk,cuBLAS,torch.matmul\n64_64_64,1.25,1.5\n"
    assert speedups(claims_in(table, "speedup.csv")) == [
        ("speedup", 1.25, "cuBLAS"),
        ("speedup", 1.5, "torch.matmul"),
    ]


def test_triton_reports_need_a_unit_and_it_decides_the_winner():
    with pytest.raises(InputError, match=r"'Triton', 'Torch' is not stated.*--unit") as asked:
        claims_in(TRITON)
    assert not isinstance(asked.value, UnrecognisedFormatError)
    assert speedups(claims_in(TRITON, hints={"unit": "GB/s"})) == [("Triton", 2, "Torch")]
    assert speedups(claims_in(TRITON, hints={"unit": "ms"})) == [("Triton", 0.5, "Torch")]


def test_triton_s_printed_table():
    output = (
        "warming up\nsoftmax-performance:\n"
        "       N  Triton (GB/s)  Torch (GB/s)\n"
        "0  256.0          500.5        250.25\n"
    )
    claims = claims_in(output, "run.log")
    assert said(claims) == [
        ("Triton", 500.5, "GB/s"),
        ("Torch", 250.25, "GB/s"),
        ("Triton", 2, "x"),
    ]
    assert (claims[0].operation, claims[0].provenance.line) == ("softmax", 4)


def test_nested_json_inherits_the_gpu_and_leaves_out_bounds_and_failures():
    claims = sample("nested.json")
    assert [claim.figure for claim in claims if claim.metric == "speedup"] == [2, 0.8]
    assert sorted(claim.figure for claim in claims if claim.unit == "ms") == [0.25, 0.5, 2, 2.5]
    assert {claim.gpu for claim in claims} == {"B200"}
    assert claims[0].shape == {"batch": 2, "seq_len": 1024}


@pytest.mark.parametrize(
    ("document", "pointer"),
    [
        ({"tiled": {"64": {"ms": 1.5}}, "plain": {"64": {"ms": 3}}}, "/tiled/64/ms"),
        ({"kernel": ["tiled", "plain"], "size": [64, 64], "ms": [1.5, 3]}, "/ms/0"),
        (
            {
                "kernel": {"0": "tiled", "1": "plain"},
                "size": {"0": 64, "1": 64},
                "ms": {"0": 1.5, "1": 3},
            },
            "/ms/0",
        ),
        ({"tiled": [{"size": 64, "ms": 1.5}], "plain": [{"size": 64, "ms": 3}]}, "/tiled/0/ms"),
    ],
)
def test_other_json_layouts(document, pointer):
    claims = claims_in(json.dumps(document), "results.json")
    assert said(claims) == [("tiled", 1.5, "ms"), ("plain", 3, "ms")]
    assert (claims[0].shape, claims[0].provenance.pointer) == ({"size": 64}, pointer)


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("shapes.csv", "m,n,k\n1,2,3\n"),
        ("flowers.csv", "petal,sepal,kind\n1.4,5.1,setosa\n"),
        ("package.json", '{"name": "site", "version": "1.0.0", "timeout_ms": 500}'),
        ("tsconfig.json", '// strict\n{"target": "es2022",}'),
        ("dashboard.json", '{"title": "Load", "refresh": "5s"}'),
    ],
)
def test_tables_without_performance_figures_are_passed_over(path, data):
    with pytest.raises(UnrecognisedFormatError):
        claims_in(data, path)


def test_each_column_s_reading_is_printed():
    notes = []
    list(read(snapshot_of("kernel,M,time,tflops,notes\ntiled,8,3,1.5,warm\n"), notes.append))
    assert notes[1:6] == [
        "  kernel: what was measured",
        "  M: shape",
        "  time: left out, since its unit is not given: name it with --unit",
        "  tflops: compute rate of {kernel} in TFLOP/s",
        "  notes: not used",
    ]


@pytest.mark.parametrize("name", ["long.csv", "wide.csv", "nested.json"])
def test_the_drafted_mapping_gives_the_same_claims(name):
    data = (SAMPLES / name).read_text()
    mapping = tomllib.loads(draft_mapping(snapshot_of(data, name)))
    mapped = claims_in(data, name, hints={"mapping": mapping})
    assert [claim.model_dump(exclude={"provenance"}) for claim in mapped] == [
        claim.model_dump(exclude={"provenance"}) for claim in sample(name)
    ]


def test_a_file_with_no_header_is_read_through_its_draft():
    data = "eager,1,16,0.0018\neager,1,32,0.0021\nfused,1,16,0.0009\n"
    with pytest.raises(InputError, match="line 1: the first row holds numbers"):
        claims_in(data)
    draft = draft_mapping(snapshot_of(data))
    with pytest.raises(InputError, match="FILL IN"):
        claims_in(data, hints={"mapping": tomllib.loads(draft)})
    claims = claims_in(data, hints={"mapping": tomllib.loads(draft.replace("FILL IN", "s"))})
    assert said(claims)[:3] == [
        ("eager", 0.0018, "s"),
        ("eager", 0.0021, "s"),
        ("fused", 0.0009, "s"),
    ]


def test_the_worked_example(shared):
    data = (shared / "corpus/tools/adhoc-csv/Mazukiri__gfx90a_fullspace.csv").read_bytes()
    figures = list(read(snapshot_of(data, "gfx90a/fullspace.csv", hints={"gpu": "MI250"})))
    ratios = [figure for figure in figures if figure.series.metric == "speedup"]
    gains = [ratio.figure for ratio in ratios]
    assert {(r.series.subject, r.series.baseline, r.series.gpu) for r in ratios} == {
        ("best", "default", "MI250")
    }
    assert len({ratio.key for ratio in ratios if ratio.links}) == len(gains) == 7009
    assert round(100 * sum(gain > 1 for gain in gains) / len(gains), 1) == 74.9
    assert round(statistics.median(gains), 2) == 1.10
    assert round(statistics.quantiles(gains, n=100, method="inclusive")[98], 2) == 9.25


def test_a_cpu_row_has_no_gpu_but_can_be_the_baseline():
    table = "impl,gpu,N,ms\ncpu_serial,L4,8,90\ntiled_fp16,L4,8,3\nh2d_pinned,L4,8,1\n"
    claims = claims_in(table, hints={"baseline": "cpu_serial"})
    assert [(claim.gpu, claim.dtype) for claim in claims[:2]] == [(None, None), ("L4", "fp16")]
    assert speedups(claims) == [("tiled_fp16", 30, "cpu_serial")]


def test_a_share_of_a_library_names_it_as_the_baseline():
    time, share = claims_in("kernel,ms,pct_of_cublas\ntiled,1.5,80\n")
    assert (time.subject, share.subject) == ("tiled", "tiled")
    assert (share.metric, share.value, share.baseline) == ("utilization", 0.8, "cublas")


def test_a_kernel_chosen_per_shape_does_not_split_a_wide_sweep():
    claims = claims_in("m,n,k,kernel,ours_ms,cublas_ms\n8,8,8,small,1,2\n64,64,64,large,4,2\n")
    assert speedups(claims) == [("ours", 2, "cublas"), ("ours", 0.5, "cublas")]
    assert (claims[0].workload, claims[0].context["kernel"]) == ("gemm", "small")


def test_timings_beside_a_speedup_are_read_once_their_unit_is_given():
    table = "N,torch,tiled,speedup\n8,3.75,1.25,3.0\n16,9.25,4.625,2.0\n"
    assert said(claims_in(table, "run.csv")) == [("run", 3, "x"), ("run", 2, "x")]
    claims = claims_in(table, hints={"unit": "ms"})
    assert speedups(claims) == [("tiled", 3, "torch"), ("tiled", 2, "torch")]
    assert len(claims) == 6


def test_measures_down_the_side_give_one_speedup():
    table = "metric,naive,tiled\nlatency_ms,4.5,1.5\ntflops,10.5,31.5\n"
    claims = claims_in(table)
    assert [claim.unit for claim in claims] == ["ms", "ms", "TFLOP/s", "TFLOP/s", "x"]


def test_columns_separated_by_spaces():
    claims = claims_in("#    N  time (us)\n  1024     12.5\n", "scan.dat")
    assert (said(claims), claims[0].shape) == ([("scan", 12.5, "us")], {"N": 1024})
    with pytest.raises(InputError, match="names do not match"):
        claims_in("problem size time_us tflops\n1024 12.5 80.5\n", "scan.csv")


@pytest.mark.parametrize(("name", "value"), [("Gbps", 50e9), ("GBps", 400e9), ("bw_gbps", 400e9)])
def test_a_small_b_after_a_capital_counts_bits(name, value):
    assert claims_in(f"kernel,N,{name}\ncopy,8,400\n")[0].value == value
