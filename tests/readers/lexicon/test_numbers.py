import pytest

from kernelindex.readers.lexicon.quantities import find_quantities
from tests.support import claims_in


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("It is 1,8x faster", [1.8]),
        ("It takes 0,45 ms, or 0,125 ms when warm", [0.45, 0.125]),
        ("It takes 1.234,5 ms", [1234.5]),
        ("It takes 1 234,5 ms", [1234.5]),
        ("It takes 0,45 ± 0,02 ms", [0.45]),
        ("It is 1,5-2,3x faster", [1.5, 2.3]),
        ("It reaches 1 200–1 550 TFLOPS", [1200, 1550]),
        ("It serves 1 250 000 tok/s", [1_250_000]),
        ("Tiled 1 050 TFLOPS", [1050]),
        *((f"It reaches 1{mark}550 TFLOPS", [1550]) for mark in " \u00a0\u2009\u202f'’"),
        # English numbers, lists and names
        ("It reaches 1,076 TFLOPS in 1,234.5 ms", [1076, 1234.5]),
        ("H100 550 TFLOPS, RTX 4090 165 TFLOPS", [550, 165]),
        ("batch 8 550 TFLOPS, M=64 120 TFLOPS", [550, 120]),
        ("batch 1,8,16 gives 2x", [2]),
        ("gemm,4096,0.45ms", [0.45]),
        ("1.5,2.5x", [2.5]),
        # Either way
        ("Latency per step: 1 550 ms, or t = 1 550 ms", []),
        ("On 8 GPUs 12\u202f550 tok/s", []),
        ("It takes 0.123 456 ms", []),
        ("With 8 400 GB/s links", []),
        ("Llama 3 405 tok/s", []),
        ("Tiled 1 200–1 550 TFLOPS", []),
        ("at batch 32,15ms", []),
        ("in 2024,3x", []),
        ("It takes 1234,567 ms", []),
        ("It serves 1,23,456 tok/s", []),
    ],
)
def test_a_number_is_read_rightly_or_not_at_all(text, numbers):
    assert [end for q in find_quantities(text) for end in (q.number, q.high) if end] == numbers


def test_a_list_of_sizes_keeps_its_members():
    found = find_quantities("batch 1,8,16 or batch 2,4", bare=True)
    assert [quantity.number for quantity in found] == [1, 8, 16, 2, 4]


def figures_in_column(*cells, after=""):
    rows = "".join(f"| {2**n} | {cell} |\n" for n, cell in enumerate(cells))
    text = f"# Tiled\n\n| N | Tiled (ms) |\n|---|---|\n{rows}\n{after}"
    return [claim.figure for claim in claims_in(text, "a.md")]


def test_cells():
    cells = ("0,120", "12,5", "1234,56", "1 550", "1 550,5", "2.345,5", "3 100 ms", "1,5 ± 0,1")
    assert figures_in_column(*cells) == [0.12, 12.5, 1234.56, 1550, 1550.5, 2345.5, 3100, 1.5]


def test_three_digits_after_a_mark_follow_their_table_or_are_not_read():
    assert figures_in_column("0.5", "1,250", "2.750") == [0.5, 1250, 2.75]
    assert figures_in_column("0,5", "1,250", "2.750") == [0.5, 1.25]
    assert figures_in_column("1,250", after="\n" * 20 + "It is 1,8x faster than cuBLAS.") == [1.8]


def test_one_stray_comma_does_not_cost_an_english_document_its_figures():
    after = "\n" * 20 + "It is 1,8x faster than cuBLAS."
    assert figures_in_column("0.5", "1,076", after=after) == [0.5, 1076, 1.8]


def test_the_quote_is_as_written():
    (claim,) = claims_in("Tiled is 1,8x faster than cuBLAS.", "a.md")
    assert (claim.figure, claim.provenance.quote) == (1.8, "Tiled is 1,8x faster than cuBLAS.")
