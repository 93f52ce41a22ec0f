"""The tests that `python run.py --self-test` runs from a bundle."""

import pytest
import torch

from kernelindex.rerun.runtime.harness.workers import WorkerPool
from kernelindex.rerun.runtime.records import Options
from kernelindex.rerun.runtime.selftest import SELF_TESTS, problem_with


@pytest.fixture(scope="module")
def gpu_pool():
    if not torch.cuda.device_count():
        pytest.skip("no GPU")
    with WorkerPool(Options(device="cuda", compile=False, timeout=1800)) as pool:
        yield pool


@pytest.mark.gpu
@pytest.mark.parametrize("name", SELF_TESTS)
def test_on_a_gpu(gpu_pool, name):
    assert problem_with(SELF_TESTS[name], gpu_pool) is None


@pytest.mark.parametrize("name", ["a remembered output is caught", "bf16 operands are caught"])
def test_those_that_the_cpu_can_run(lab, name):
    test = SELF_TESTS[name]
    assert test.expected(test.case, lab.measure(test.case))
