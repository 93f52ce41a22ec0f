import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.errors import InputError
from kernelindex.rerun.adapters.claimed import claimed_from, parse_claimed, protocol_of
from kernelindex.rerun.adapters.pair import pair_case
from kernelindex.rerun.jobs import read_recipe
from kernelindex.rerun.runtime.case import Case, Claimed, Protocol
from tests.rerun.lab import ANY_SPEED, MATMUL, assert_accepted, case_of
from tests.support import claim_of


@pytest.mark.parametrize(
    ("text", "metric", "value"),
    [
        ("2x", "speedup", 2),
        ("1.5", "speedup", 1.5),
        (" 3.2 × ", "speedup", 3.2),
        ("150us", "latency", 150e-6),
        ("600 TFLOP/s", "flops", 600e12),
        ("2.5TB/s", "bandwidth", 2.5e12),
    ],
)
def test_a_claimed_figure(text, metric, value):
    claimed = parse_claimed(text)
    assert (claimed.metric, claimed.value) == (metric, pytest.approx(value))


@pytest.mark.parametrize("text", ["", "fast", "0x", "-2x", "nanx", "1e999x", "30%", "4 GB", "2,5x"])
def test_what_is_not_one(text):
    with pytest.raises(InputError, match="such as 2x"):
        parse_claimed(text)


@given(st.text())
@settings(derandomize=True, deadline=None)
def test_any_text_is_parsed_or_refused_cleanly(text):
    for parse in (parse_claimed, lambda text: pair_case(MATMUL + text, "pair.py", ANY_SPEED)):
        try:
            assert parse(text)
        except InputError as error:
            assert str(error)


def test_a_claim_brings_its_spread_and_protocol():
    context = {"spread": 0.2, "timer": "CUPTI", "cache": "warm", "versions": {"torch": 2.4}}
    claim = claim_of(3.0, gpu="H100", statistic="mean", context=context)
    claimed = claimed_from(claim)
    assert (claimed.value, claimed.tolerance, claimed.versions) == (0.003, 0.2, {"torch": "2.4"})
    assert protocol_of(claim) == Protocol("kernels", "warm", "mean")
    assert protocol_of(claim_of()) is None


def test_only_speed_can_be_rerun():
    with pytest.raises(InputError, match="memory figure"):
        claimed_from(claim_of(metric="memory", unit="GB"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def make_inputs(device): pass", "does not define candidate or baseline"),
        ("def make_inputs(:", "line 1"),
        ("\0", "pair.py"),
        (MATMUL + "IN_PLACE = tuple([0])", "line 12: IN_PLACE is read without running"),
        (MATMUL + "PASSES = 'sideways'", "line 12: PASSES"),
        (MATMUL + "TOLERANCE = {'abs': 1}", "line 12: TOLERANCE.abs"),
        (MATMUL + "WORKLOADS = [{'n': b'1'}]", "line 12: WORKLOADS"),
        (MATMUL + "FLOPS = [1, 2]", "one number for each"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_place(text, words):
    with pytest.raises(InputError, match=words):
        pair_case(text, "pair.py", Claimed("flops", 1.0) if "FLOPS" in text else ANY_SPEED)


def test_a_rate_needs_the_work():
    with pytest.raises(InputError, match="needs BYTES"):
        pair_case(MATMUL, "pair.py", Claimed("bandwidth", 1e9))


def test_constants_that_only_share_a_name_with_a_setting_are_the_recipes_own():
    assert (
        case_of("TOLERANCE = 1e-3\nITEMS = 1 << 20\nFLOPS = 2 * ITEMS").workloads[0].items is None
    )


def test_a_case_survives_json():
    case = case_of("IN_PLACE = (1,)\nPROTOCOL = {'timer': 'host'}\nstronger_mm = torch.mm")
    assert Case.from_dict(json.loads(json.dumps(asdict(case)))) == case


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_what_a_recipe_imports_or_names_comes_along(lab, tmp_path, encoding):
    files = {
        "my pair.py": MATMUL + "from kernels import product as candidate\n# é\n",
        "kernels/__init__.py": "from helper import product\nSOURCE = 'gemm.cu'",
        "kernels/gemm.cu": "",
        "helper.py": "def product(a, b): return a @ b",
        "unrelated.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    case = read_recipe(tmp_path / "my pair.py").case(ANY_SPEED)
    assert set(case.files) == set(files) - {"unrelated.py"}
    assert_accepted(lab.run(case))
