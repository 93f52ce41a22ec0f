import csv
import io
import json

import pytest

from kernelindex.index.indexing import index_snapshot
from kernelindex.model.errors import InputError
from tests.readers.boards.reading import claims_and_notes, claims_of, only
from tests.support import snapshot_of

ROW = {
    "kernel_name": "rms_norm",
    "kernel_provider": "liger",
    "kernel_operation_mode": "forward",
    "metric_name": "speed",
    "metric_unit": "ms",
    "x_name": "H",
    "x_label": "width",
    "x_value": 512,
    "y_value_50": 2.0,
    "y_value_20": 1.9,
    "y_value_80": 2.1,
    "extra_benchmark_config_str": {"M": 64, "dtype": "torch.bfloat16", "eps": 1e-6},
    "gpu_name": "NVIDIA H100 PCIe",
    "timestamp": "2025-01-02 03:04:05",
    "liger_version": "0.5.10",
}
TORCH = {"kernel_provider": "torch", "y_value_50": 3.0}


def table(*changes):
    text = io.StringIO()
    writer = csv.writer(text)  # with CRLF line ends, like the real file
    writer.writerow(ROW)
    for change in changes:
        row = {**ROW, **change}.values()
        writer.writerow(json.dumps(cell) if isinstance(cell, dict) else cell for cell in row)
    return text.getvalue()


def configured(**config):
    return {"extra_benchmark_config_str": config}


def test_a_timing_keeps_what_a_rerun_needs():
    (claim,) = claims_of(table({}))
    assert (claim.value, claim.statistic, claim.provenance.line) == (0.002, "median", 2)
    assert (claim.gpu, claim.dtype, claim.shape) == ("H100", "bf16", {"M": 64, "N": 512})
    assert claim.workload == "liger/rms_norm/forward/eps=1e-06"
    assert claim.measured_on == "2025-01-02"
    assert claim.context == {
        "kernel": "rms_norm",
        "provider": "liger",
        "mode": "forward",
        "pass": "forward",
        "x_name": "H",
        "x_value": 512,
        "config": ROW["extra_benchmark_config_str"],
        "timer": "do_bench",
        "versions": {"liger": "0.5.10"},
        "spread": 0.05,
    }


def test_each_liger_provider_is_set_against_each_baseline_and_losses_are_kept():
    compiled = {"kernel_provider": "torch_compile", "y_value_50": 1.0}
    tiled = {"kernel_provider": "liger_tiled", "y_value_50": 4.0}
    claims = claims_of(table({}, TORCH, compiled, tiled))
    ratios = {(c.context["provider"], c.baseline): c.value for c in claims if c.baseline}
    assert ratios == {
        ("liger", "torch"): 1.5,
        ("liger", "torch_compile"): 0.5,
        ("liger_tiled", "torch"): 0.75,
        ("liger_tiled", "torch_compile"): 0.25,
    }
    baseline = only(claims, provider="torch")
    assert baseline.is_baseline
    assert only(claims, value=1.5).linked("baseline_timing") == baseline.id


@pytest.mark.parametrize(
    "difference",
    [
        {"gpu_name": "NVIDIA H200"},
        {"x_value": 1024},
        {"kernel_operation_mode": "backward"},
        configured(M=64, dtype="torch.float32", eps=1e-6),
    ],
)
def test_rows_of_other_conditions_are_not_paired(difference):
    assert [claim.metric for claim in claims_of(table({}, TORCH | difference))] == ["latency"] * 2


def test_a_baseline_from_another_day_is_said_to_be():
    claims = claims_of(table({}, TORCH | {"timestamp": "2024-06-07 00:00:00"}))
    assert only(claims, metric="speedup").context["baseline_measured_on"] == "2024-06-07"


def test_memory_is_mebibytes_and_gives_no_speedup():
    memory = {"metric_name": "memory", "metric_unit": "MB", **configured(M=64)}
    ours, _ = claims_of(table(memory, TORCH | memory))
    assert (ours.metric, ours.figure, ours.value, ours.dtype) == ("memory", 2, 2 * 2**20, None)


def test_a_model_in_place_of_a_size_separates_workloads():
    swept = {"x_name": "model_config", **configured(bsz=1, seq_len=256)}
    small, large = claims_of(table(swept | {"x_value": "tiny_1b"}, swept | {"x_value": "big_9b"}))
    assert (small.context["model"], small.shape) == ("tiny_1b", {"batch": 1, "seq_len": 256})
    assert small.workload != large.workload


@pytest.mark.parametrize(
    ("kernel", "x_name", "config", "shape"),
    [
        ("swiglu", "T", {"bsz": 2, "seq_len": 8192}, {"batch": 2, "seq_len": 512}),
        ("kl_div", "BT", {"V": 9, "bsz": 1, "seq_len": 8192}, {"BT": 512, "V": 9}),
        ("grpo", "B", {"T": 16, "bsz": 1, "seq_len": 8192}, {"batch": 512, "seq_len": 16}),
        ("layer_norm", "T", {"hidden_size": 8, "bsz": 1, "seq_len": 8192}, {"M": 512, "N": 8}),
    ],
)
def test_the_sweep_wins_over_the_config(kernel, x_name, config, shape):
    (claim,) = claims_of(table({"kernel_name": kernel, "x_name": x_name, **configured(**config)}))
    assert claim.shape == shape


def test_only_the_folder_of_a_fresh_run_names_the_measured_commit():
    path = "benchmarks/abc1234-v0.9.0/benchmark.csv"
    assert claims_of(table({}), path)[0].provenance.measured_commit == "abc1234"
    assert claims_of(table({}), "data/all.csv")[0].provenance.measured_commit is None
    old_rows = table({}, {"gpu_name": "NVIDIA A100-SXM4-80GB", "liger_version": "0.1.0"})
    assert {claim.provenance.measured_commit for claim in claims_of(old_rows, path)} == {None}


def test_two_runs_of_one_commit_are_both_kept():
    first = claims_of(table({}), "benchmarks/abc1234/benchmark.csv")
    second = claims_of(table({}), "benchmarks/abc1234-v1.0/benchmark.csv")
    assert first[0].id != second[0].id


def test_a_rerun_that_overwrites_its_row_supersedes_it(index):
    other = {"x_value": 64}
    rerun = {"y_value_50": 1.0, "liger_version": "0.6.0", "timestamp": "2025-09-09 00:00:00"}
    index_snapshot(index.store, snapshot_of(table({}, other)))
    change = index_snapshot(index.store, snapshot_of(table(other, rerun), commit="b" * 40))
    assert (change.added, change.kept, change.superseded, change.removed) == (1, 1, 1, 0)


def test_rows_without_a_result_are_counted():
    broken = {"extra_benchmark_config_str": "{oops"}
    claims, notes = claims_and_notes(table({}, {"y_value_50": "nan"}, {"y_value_50": 0}, broken))
    assert len(claims) == 1
    assert "rows with no result (2, the first at line 3)" in notes
    assert "unknown unit or config (1, the first at line 5)" in notes


def test_a_renamed_column_is_an_error_for_the_pinned_reader():
    with pytest.raises(InputError, match="y_value_50"):
        claims_of(table({}).replace("y_value_50", "median"), hints={"reader": "liger-csv"})


def test_column_names_retyped_as_words_give_the_same_claims():
    header, rows = table({}, TORCH).split("\n", 1)
    retyped = header.replace("_", " ").title() + "\n" + rows
    assert [c.id for c in claims_of(retyped)] == [c.id for c in claims_of(table({}, TORCH))]


def test_a_stray_full_stop_does_not_part_a_timing_from_its_baseline():
    claims = claims_of(table({"kernel_operation_mode": "Forward."}, TORCH))
    assert only(claims, metric="speedup").figure == 1.5
    assert {claim.context["pass"] for claim in claims} == {"forward"}
