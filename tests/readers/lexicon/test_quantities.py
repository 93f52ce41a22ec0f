import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.readers.lexicon.quantities import change_ratio, find_quantities, find_unit
from tests.fuzz import quantities as fuzzer


def found(text, **options):
    return [(q.number, q.high, q.unit) for q in find_quantities(text, **options)]


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        ("2.5x", 2.5, "x"),
        ("3 X", 3, "x"),
        ("a 4-fold gain", 4, "x"),
        ("快3倍", 3, "x"),
        ("12 percent", 12, "%"),
        ("1,076 tok/s", 1076, "tok/s"),
        ("90 tokens per second", 90, "tokens per second"),
        ("2.2k output tokens / sec", 2.2, "k output tokens/sec"),
        ("0.5 images/GPU/s", 0.5, "images/GPU/s"),
        ("35.6 µs.", 35.6, "µs"),
        ("135ms / iter", 135, "ms/iter"),
        ("640 FP8 TFLOP/s", 640, "TFLOP/s"),
        ("900🎉 TFLOPS", 900, "TFLOPS"),
        ("1.2e3 GiB/s", 1200, "GiB/s"),
        ("显存21GB", 21, "GB"),
    ],
)
def test_number_and_unit(text, number, unit):
    assert found(text) == [(number, None, unit)]


@pytest.mark.parametrize(
    "text",
    [
        "8xH100",
        "4×GB200",
        "on 8 GB200 GPUs",
        "4096x4096",
        "64 × 64 × 32",
        "MI300X",
        "A100-80GB",
        "v1.2.3s",
        "0x10",
        "7B",
        "256×sizeof(float)",
    ],
)
def test_names_and_products_hold_no_quantity(text):
    assert found(text) == []


@pytest.mark.parametrize(
    "text",
    ["2-3x", "2x–3x", "2 ~ 3×", "2x to 3x", "between 2 and 3 times", "ranging from 2x to 3x"],
)
def test_ranges(text):
    assert found(text) == [(2, 3, "x")]


@pytest.mark.parametrize(
    "text",
    ["from 2 ms to 3 ms", "从2ms到3ms", "from the old kernel's 2 ms to 3 ms", "2 ms and 3 ms"],
)
def test_a_change_or_a_list_is_no_range(text):
    assert found(text) == [(2, None, "ms"), (3, None, "ms")]


@pytest.mark.parametrize(
    ("text", "bound"),
    [
        ("up to a 2x", "up_to"),
        ("in under 2 s", "up_to"),
        ("最高可达 2 倍", "up_to"),
        ("more than ~2x", "at_least"),
        ("2x or more", "at_least"),
        ("45+ TFLOPS", "at_least"),
        ("2 倍以上", "at_least"),
        ("roughly 2x", "about"),
        ("≈2x", "about"),
        ("old -> 2 ms", "exact"),
        ("moreover 2x", "exact"),
    ],
)
def test_bounds(text, bound):
    assert [q.bound for q in find_quantities(text)] == [bound]


def test_sign_and_spread():
    time, change = find_quantities("3.2 ± 0.1 ms (-12%)")
    assert (time.number, time.spread, time.unit) == (3.2, 0.1, "ms")
    assert (change.number, change.sign) == (12, "-")


def test_bare_numbers_come_only_when_asked_for():
    assert found("12.5 (2x)") == [(2, None, "x")]
    assert found("12.5 (2x)", bare=True) == [(12.5, None, None), (2, None, "x")]


@pytest.mark.parametrize(
    ("label", "unit"),
    [
        ("Time (s)", "s"),
        ("µsec", "µsec"),
        ("Peak TFLOPS", "TFLOPS"),
        ("Min time us", "us"),
        ("A100 80GB", None),
        ("M x N", None),
    ],
)
def test_unit_of_a_label(label, unit):
    assert find_unit(label) == unit


def test_change_ratio():
    assert change_ratio(30, "%", falls=False) == 1.3
    assert change_ratio(30, "%", falls=True) == 0.7
    assert change_ratio(4, "x", falls=True) == 0.25
    assert change_ratio(100, "%", falls=True) is None


@settings(derandomize=True, deadline=None)
@given(
    st.decimals("0.001", "99999999", places=3),
    st.sampled_from(["{}", "{:,}"]),
    st.sampled_from(["x", "%", "ms", "TFLOPS", "GB/s", "tok/s"]),
    st.sampled_from(["", " "]),
)
def test_a_printed_quantity_is_read_back(number, form, unit, gap):
    assert found(f"we got {form.format(number)}{gap}{unit} here") == [(float(number), None, unit)]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text(max_size=60))
def test_any_text_keeps_the_invariants(text):
    fuzzer.check(text)


def test_damaged_claims_keep_the_invariants():
    chance = random.Random(1)
    for seed in fuzzer.SEEDS * 25:
        fuzzer.check(fuzzer.mutated(seed, chance))
