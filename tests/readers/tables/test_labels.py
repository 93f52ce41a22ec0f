import pytest

from kernelindex.readers.registry import read as figures_in
from tests.readers.tables.reading import stated
from tests.support import snapshot_of


@pytest.mark.parametrize(
    ("table", "subjects"),
    [
        ("Model | Tiler (ms) | Fuser (ms); small | 1.5 | 2.5", ["Tiler", "Fuser"]),
        ("Method | SD (ms) | XL (ms); Tiler | 1.5 | 2.5", ["Tiler", "Tiler"]),
        ("N | Tiler / SDPA; 8 | 1.5 / 2.5 ms", ["Tiler", "SDPA"]),
        ("Metric | Off | On; Time (ms) | 1.5 | 2.5", ["Off", "On"]),
        ("Model | Quantization | tok/s; Owl | BF16 | 1.5; | FP8 | 2.5", ["Owl", "Owl"]),
    ],
)
def test_the_subject_is_what_the_table_compares(table, subjects):
    assert [claim.subject for claim in stated(table)] == subjects


@pytest.mark.parametrize(
    ("table", "gpus"),
    [
        ("N | A100 (ms) | 4090; 8 | 1.5 | 2.5 ms", ["A100", "RTX 4090"]),
        ("GPU | N | ms; A100 | 8 | 1.5; | 16 | 2.5; Acme Z1 | 8 | 3.5", ["A100", "A100", None]),
        ("N | CPU (ms) | GPU (ms); 8 | 1.5 | 2.5", [None, "H100"]),
        ("A100 (80G) | ms; Tiler | 1.5", ["A100"]),
        ("1 token per GPU | ms; Tiler | 1.5", ["H100"]),
        ("N | ms; A100 |; 8 | 1.5; MI300X |; 8 | 2.5", ["A100", "MI300X"]),
    ],
)
def test_a_gpu_in_the_table_overrules_the_heading(table, gpus):
    assert [claim.gpu for claim in stated(table, "# Results on an H100")] == gpus


@pytest.mark.parametrize(
    ("table", "shape"),
    [
        ("m | n | k | ms; 1 | 2 | 4K | 1.5", {"M": 1, "N": 2, "K": 4096}),
        ("Shape (M,N,K,G) | ms; (1, 2, 3, 4) | 1.5", {"M": 1, "N": 2, "K": 3, "G": 4}),
        ("M=N=K | ms; 2^6 | 1.5", {"M": 64, "N": 64, "K": 64}),
        ("Batch size | 8 | 16; Tiler (ms) | 1.5 | 2.5", {"batch": 8}),
        ("Size (B) | us; 32K | 1.5", {"bytes": 32768}),
        ("Size | tok/s; 7B | 1.5", None),
        ("Tokens (M) | tok/s; 2 | 1.5", None),
        ("Size | ms; 64x32x16 | 1.5", {"dim0": 64, "dim1": 32, "dim2": 16}),
    ],
)
def test_shape_columns(table, shape):
    assert stated(table)[0].shape == shape


def test_groups_of_columns_in_markdown_which_has_no_spans():
    claims = stated(
        "N | Forward | | Backward |; | FP16 | FP8 | FP16 | FP8; 8 | 1 ms | 2 ms | 3 ms | 4 ms"
    )
    assert [(claim.context["pass"], claim.dtype) for claim in claims] == [
        ("forward", "fp16"),
        ("forward", "fp8"),
        ("backward", "fp16"),
        ("backward", "fp8"),
    ]


def test_tables_set_side_by_side():
    assert [c.shape["N"] for c in stated("N | us | N | us; 8 | 1.5 | 16 | 2.5")] == [8, 16]
    second = stated("Send ranks # | us | Receive ranks # | us; 8 | 1.5 | 16 | 2.5")[1]
    assert second.context["labels"] == {"Receive ranks #": "16"}


def test_gpu_counts():
    claims = stated("# GPUs | tok/s; 1 | 10.5; 8 | 70.5", "# Results on an H100")
    assert [claim.gpu_count for claim in claims] == [1, 8]


def test_keys_survive_inserted_rows_changed_figures_and_reworded_notes():
    def keys(*rows):
        source = "\n".join(["# | Kernel | ms | Accuracy | Notes", "-|-|-|-|-", *rows])
        return [figure.key for figure in figures_in(snapshot_of(f"|{source}", "README.md"))]

    before = keys("1 | tiled | 1.5 (2.0x) | 0.9 | new")
    after = keys("1 | fused | 1.0 (3.0x) | 0.9 | new", "2 | tiled | 1.2 (2.5x) | 0.8 | old")
    assert after[2:] == before
    assert len(set(after)) == 4
