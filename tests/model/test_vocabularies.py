from collections import Counter

import pytest

from kernelindex.model.vocabulary import (
    canonical_axis,
    dtype_bits,
    find_dtypes,
    is_axis,
    load,
    operation_alias,
    operation_of,
    operations,
    parse_dtype,
    squash,
)


@pytest.mark.parametrize(
    ("text", "family"),
    [
        ("a8w8_tuned_gemm", "gemm"),
        ("1_Square_matrix_multiplication_", "gemm"),
        ("cutlass_tensorop_h16816gemm_128x128", "gemm"),
        ("76_Gemm_Add_ReLU", "gemm"),
        ("FP8 GEMMs", "gemm"),
        ("grouped GEMM", "grouped_gemm"),
        ("MoE GEMM", "moe"),
        ("LigerRMSNorm", "rmsnorm"),
        ("fused_add_rms_norm", "rmsnorm"),
        ("FlashAttention-2 for inference", "attention"),
        ("fused_linear_cross_entropy", "cross_entropy"),
        ("all_reduce_perf", "allreduce"),
        ("SwiGLU", "activation"),
        ("ConvTranspose2d", "conv"),
        ("矩阵乘法性能", "gemm"),
        ("block_reduce", "reduction"),
        ("a 30% reduction in time", None),
        ("a property of this sort", None),
        ("softmax and layer norm", None),
    ],
)
def test_operation_of(text, family):
    assert operation_of(text) == family


def test_an_alias_is_the_whole_phrase():
    phrases = ("Flash Attention", "matmul", "all-reduce", "fast matmul")
    assert list(map(operation_alias, phrases)) == ["attention", "gemm", "allreduce", None]


@pytest.mark.parametrize("vocabulary", ["operations", "dtypes"])
def test_no_alias_has_two_meanings(vocabulary):
    meanings = Counter(
        alias
        for name, entry in load(vocabulary).items()
        for alias in set(
            map(squash, [name, *entry.get("aliases", []), *entry.get("only_in_fields", [])])
        )
    )
    assert max(meanings.values()) == 1


def test_tables_refer_to_known_families():
    named = [name for entry in load("operations").values() for name in entry.get("includes", [])]
    named += [name for group in load("axes")["groups"] for name in group["operations"]]
    assert set(named) <= set(operations())


@pytest.mark.parametrize(
    ("name", "dtype", "bits"),
    [
        ("torch.bfloat16", "bf16", 16),
        ("__nv_bfloat16", "bf16", 16),
        ("cutlass::half_t", "fp16", 16),
        ("f32_r", "fp32", 32),
        ("f32_c", "complex64", 64),
        ("float", "fp32", 32),
        ("torch.float8_e4m3fnuz", "fp8", 8),
        ("torch.float4_e2m1fn_x2", "fp4", 4),
        ("NVFP4", "nvfp4", 4),
        ("a16w4", "w4a16", 4),
        ("Q4_K_M", "q4_k_m", 4),
        ("auto", None, None),
    ],
)
def test_parse_dtype(name, dtype, bits):
    assert (parse_dtype(name), dtype_bits(name)) == (dtype, bits)


def test_dtypes_in_text():
    assert find_dtypes("FP8比BF16快, fp8 e4m3, W4A16 and NVFP4") == [
        "fp8",
        "bf16",
        "w4a16",
        "nvfp4",
    ]
    assert find_dtypes("half the time, double the speed, a single float4 load") == []


@pytest.mark.parametrize(
    ("name", "operation", "axis"),
    [
        ("m", "gemm", "M"),
        ("B", "gemm", "batch"),
        ("N_CTX", None, "seq_len"),
        ("H", "attention", "heads"),
        ("H", "rmsnorm", "N"),
        ("H", None, "H"),
        ("size", "allreduce", "bytes"),
        ("ISL", "serving", "input_len"),
        ("inter_dim", "moe", "inter_dim"),
    ],
)
def test_canonical_axis(name, operation, axis):
    assert canonical_axis(name, operation) == axis
    assert is_axis(name)


def test_results_are_not_axes():
    assert not any(map(is_axis, ("latency", "tflops", "kernel", "us")))
