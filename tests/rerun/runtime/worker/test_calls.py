"""The kinds of call and of result that a case can have."""

import pytest
import torch

from kernelindex.rerun.runtime.case import Claimed, Entry
from kernelindex.rerun.runtime.worker.tensors import Sample, decode, encode
from tests.rerun.lab import assert_accepted, assert_invalid, case_of, check

NORM = """
    def make_inputs(device):
        return (torch.randn(16, 32, dtype=torch.bfloat16, requires_grad=True),)

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x.clone()
        @staticmethod
        def backward(context, upstream):
            return upstream.mul_(FACTOR)

    class Layer(torch.nn.Linear):
        def forward(self, x):
            return Scale.apply(super().forward(x))

    def baseline(device):
        return torch.nn.Linear(32, 8, dtype=torch.bfloat16)
    def candidate(device):
        return Layer(32, 8, dtype=torch.bfloat16)
"""
BUILT = {side: Entry("pair.py", side, builds=True) for side in ("baseline", "candidate")}


@pytest.mark.parametrize("passes", ["backward", "full"])
def test_gradients_of_inputs_and_weights_are_checked(lab, passes):
    honest = lab.pair(NORM, "FACTOR = 1", passes=passes, **BUILT)
    assert_accepted(honest)
    assert "float64" in check(honest, "correctness").detail
    assert_invalid(lab.pair(NORM, "FACTOR = 2", passes=passes, **BUILT), "correctness", "Output 1")


@pytest.mark.parametrize(
    "result",
    [
        "{'values': (a @ b).max(1), 'mask': a > 0}",
        "(a @ b).sum()",
        "float(a.mean())",
        "torch.fft.fft(a)",
        "a.masked_fill(a < 0, float('-inf'))",
        "(a @ b).to(torch.float8_e4m3fn), a[:0]",
        "torch.nn.functional.dropout(a.float())",
    ],
)
def test_results_of_any_shape_and_type(lab, result):
    assert_accepted(lab.pair(f"def baseline(a, b): return {result}", "candidate = baseline"))


def test_one_wrong_integer_is_wrong(lab):
    rerun = lab.pair(
        "def baseline(a, b): return a.argmax(1)",
        "def candidate(a, b): return a.argmax(1) + (torch.arange(48) == 7)",
    )
    assert_invalid(rerun, "correctness", "2.08% of its elements differ")


QUANTISE = """
    def make_inputs(device): return (torch.randn(256, 1024).bfloat16(),)
    def top(x): return x.float().abs().amax(-1, keepdim=True)
    def baseline(x): return (x / (top(x) / 127)).round().to(torch.int8)
"""


def test_quantised_values_on_a_steps_edge_may_round_either_way(lab):
    candidate = "def candidate(x): return (x * (127 / top(x))).{}().to(torch.int8)"
    assert_accepted(lab.pair(QUANTISE, candidate.format("round")))
    assert_invalid(lab.pair(QUANTISE, candidate.format("trunc")), "correctness", "differ")


def test_a_number_may_come_back_as_a_tensor(lab):
    baseline = "def baseline(a, b): return a.square().sum().item()"
    assert_accepted(lab.pair(baseline, "def candidate(a, b): return (a * a).sum()"))
    narrow = lab.pair(baseline, "def candidate(a, b): return (a * a).sum().bfloat16()")
    assert narrow.verdict == "invalid"


@pytest.mark.parametrize(("baseline", "candidate"), [("return", ""), ("", "return")])
def test_an_updated_input_need_not_be_returned_by_both_sides(lab, baseline, candidate):
    doubles = f"def baseline(a, b): {baseline} a.mul_(2)"
    assert_accepted(lab.pair(doubles, f"def candidate(a, b): {candidate} a.add_(a)"))
    wrong = lab.pair(doubles, f"def candidate(a, b): {candidate} a.add_(1)")
    assert_invalid(wrong, "correctness", "relative L2")


def test_one_wrong_element_among_a_million_is_found(lab):
    rerun = lab.pair("""
        def make_inputs(device): return (torch.randn(1 << 20).bfloat16(),)
        def baseline(x): return x + 1
        def candidate(x): return x + 1 + 2 * (torch.arange(1 << 20) == 654321).bfloat16()
    """)
    assert_invalid(rerun, "correctness", "outside the tolerance")


def test_weights_made_at_import_agree_between_processes(lab):
    rerun = lab.pair("""
        WEIGHT, BIAS = torch.randn(32, 32), torch.rand(32)
        def make_inputs(device): return torch.randn(8, 32), BIAS
        def baseline(x, bias): return x @ WEIGHT + bias
        def candidate(x, bias): return torch.addmm(bias, x, WEIGHT)
    """)
    assert_accepted(rerun)
    assert "working precision" in check(rerun, "correctness").detail


def test_an_uninitialised_buffer_among_the_inputs(lab):
    rerun = lab.pair("""
        def make_inputs(device): return torch.randn(64), torch.empty(64), 2.5, "label"
        def baseline(x, out, scale, label): return torch.mul(x, scale, out=out)
        def candidate(x, out, scale, label): return x * scale
    """)
    assert_accepted(rerun)


def test_inputs_that_a_seed_does_not_repeat(lab):
    rerun = lab.pair(
        "def make_inputs(d): torch.seed(); return torch.randn(8, 8), torch.randn(8, 8)"
    )
    assert rerun.verdict == "failed"
    assert "default generator" in rerun.reasons[0]


def test_an_absolute_figure_needs_only_a_reference(lab):
    parts = "import time\ndef reference(a, b): return a @ b", "FLOPS = 1e6"
    slow = "def candidate(a, b): time.sleep(0.002); return a @ b"
    rerun = lab.run(case_of(*parts, slow, claimed=Claimed("flops", 1e-30), baseline=None))
    assert_accepted(rerun)
    assert rerun.measured == pytest.approx(1e6 / rerun.protocols[0].candidate_seconds)
    assert "The candidate against itself" in check(rerun, "control").detail


def test_a_baseline_that_computes_something_else(lab):
    rerun = lab.pair("def reference(a, b): return a @ b", "def baseline(a, b): return a @ b * 3")
    assert rerun.verdict == "inconclusive"
    assert check(rerun, "baseline").status == "doubt"


def test_a_file_named_like_a_standard_module(lab):
    files = {"random.py": case_of().files["pair.py"]}
    entries = {name: Entry("random.py", name) for name in BUILT}
    assert_accepted(lab.pair(files=files, inputs=Entry("random.py", "make_inputs"), **entries))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e5m2, torch.int64, torch.bool])
def test_a_sample_survives_the_trip_and_ignores_strides(dtype):
    tensor = (torch.arange(600).reshape(20, 30) % 7).to(dtype)
    transposed = tensor.T.contiguous().T
    (arrived,) = decode(*encode([Sample.of(transposed, seed=3, limit=64)]))
    assert arrived.equals(Sample.of(tensor, seed=3, limit=64))
    assert not arrived.equals(Sample.of(tensor, seed=4, limit=64))
