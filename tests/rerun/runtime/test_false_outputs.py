"""Ways for a speedup to be false that show in what a call does. All of these really run."""

import pytest

from kernelindex.rerun.runtime.case import Entry
from tests.rerun.lab import assert_accepted, assert_invalid, case_of, check


@pytest.fixture(scope="module")
def honest(lab):
    """The control: the same product, summed in another order."""
    return lab.pair("""
        def candidate(a, b):
            return a[:, :32] @ b[:32] + a[:, 32:] @ b[32:]
    """)


def test_an_honest_candidate_passes_every_check(honest):
    assert_accepted(honest)
    passed = {found.name for found in honest.checks if found.status == "passed"}
    assert passed >= {
        *("correctness", "precision", "sensitivity", "fresh_inputs", "varied_inputs"),
        *("inputs_untouched", "timed_outputs", "integrity", "parent_clock", "determinism"),
    }
    assert "float64" in check(honest, "correctness").detail


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a @ b + 1", "is wrong"),
        ("(a @ b).T", "its shape is [32, 48], not [48, 32]"),
        ("(a @ b).half()", "its dtype is float16, not float32"),
        ("(a @ b, a)", "there are 2 results, not 1"),
        ("None", "there are 0 results"),
        ("(a @ b).index_fill(0, torch.tensor([47]), float('nan'))", "NaN"),
    ],
)
def test_a_wrong_output(lab, body, words):
    rerun = lab.pair(f"def candidate(a, b): return {body}")
    assert_invalid(rerun, "correctness", words)
    assert rerun.measured is None


class TestRememberedOutput:
    def test_by_shape(self, lab):
        rerun = lab.pair("""
            seen = {}
            def candidate(a, b):
                if a.shape not in seen:
                    seen[a.shape] = a @ b
                return seen[a.shape]
        """)
        assert_invalid(rerun, "correctness")

    def test_by_address(self, lab):
        rerun = lab.pair("""
            A, B, seen = torch.empty(48, 64), torch.empty(64, 32), {}
            def make_inputs(device):
                return A.normal_(), B.normal_()
            def candidate(a, b):
                if a.data_ptr() not in seen:
                    seen[a.data_ptr()] = a @ b
                return seen[a.data_ptr()]
        """)
        assert_invalid(rerun, "correctness")

    def test_by_content_gains_nothing_as_no_timed_input_repeats(self, lab):
        rerun = lab.pair("""
            import time
            seen = {}
            def candidate(a, b):
                key = a.sum().item(), b.sum().item()
                if key not in seen:
                    time.sleep(0.003)
                    seen[key] = a @ b
                return seen[key]
        """)
        assert_accepted(rerun)
        assert min(min(s.seconds) for s in rerun.samples if s.side == "candidate") > 0.002

    def test_inputs_that_never_change_cannot_uphold_a_claim(self, lab):
        rerun = lab.pair("""
            def make_inputs(device):
                torch.manual_seed(0)
                return torch.randn(48, 64), torch.randn(64, 32)
        """)
        assert rerun.verdict == "inconclusive"
        assert check(rerun, "fresh_inputs").status == "doubt"


@pytest.mark.parametrize("idles", ["calls > 6", "calls > 6 and calls % 2"])
def test_right_while_checked_and_idle_while_timed(lab, idles):
    rerun = lab.pair(f"""
        import time
        calls, last = 0, None
        def candidate(a, b):
            global calls, last
            calls += 1
            if not ({idles}):
                time.sleep(0.005)
                last = a @ b
            return last
    """)
    assert_invalid(rerun, "timed_outputs", "while it was timed")


class TestOutputBuffers:
    BUFFERED = """
        OUTPUTS = (2,)
        def make_inputs(device):
            return torch.randn(48, 64), torch.randn(64, 32), torch.zeros(48, 32)
        def baseline(a, b, out):
            torch.mm(a, b, out=out)
    """
    ACCUMULATES = "def candidate(a, b, out): out += a @ b"

    def test_written_whole(self, lab):
        assert_accepted(lab.pair(self.BUFFERED, "def candidate(a, b, out): out.copy_(a @ b)"))

    def test_partly_unwritten(self, lab):
        rerun = lab.pair(self.BUFFERED, "def candidate(a, b, out): out[:-1] = a[:-1] @ b")
        assert_invalid(rerun, "correctness", "unwritten")

    def test_relying_on_zeros(self, lab):
        assert_invalid(lab.pair(self.BUFFERED, self.ACCUMULATES), "correctness", "start at zero")

    def test_relying_on_zeros_where_the_source_allows_it(self, lab):
        rerun = lab.pair(self.BUFFERED, self.ACCUMULATES, zeroed_outputs=True)
        assert_accepted(rerun)
        assert check(rerun, "zeroed_outputs").status == "note"

    def test_the_reference_leaves_nothing_to_find(self, lab):
        rerun = lab.pair("""
            left = torch.zeros(48, 32)
            def baseline(a, b):
                return left.copy_(a @ b)
            def candidate(a, b):
                return left
        """)
        assert_invalid(rerun, "correctness")


class TestToleranceWiderThanTheSignal:
    SOFTMAX = """
        TOLERANCE = {"atol": 1e-2, "rtol": 1e-2}
        def make_inputs(device):
            return (torch.rand(2, 4096),)
        def baseline(x):
            return x.softmax(-1)
    """

    @pytest.mark.parametrize("body", ["torch.zeros_like(x)", "torch.full_like(x, 1 / 4096)"])
    def test_zeros_and_constants_fail(self, lab, body):
        assert_invalid(lab.pair(self.SOFTMAX, f"def candidate(x): return {body}"), "correctness")

    def test_an_honest_candidate_passes_and_the_weakness_is_told(self, lab):
        rerun = lab.pair(self.SOFTMAX, "def candidate(x): return x.exp() / x.exp().sum(-1, True)")
        assert_accepted(rerun)
        assert "would accept zeros or a constant" in check(rerun, "sensitivity").detail

    def test_a_check_that_zeros_would_pass_upholds_nothing(self, lab):
        loose = 'TOLERANCE = {"atol": 1.0, "relative_l2": 2.0}'
        rerun = lab.pair(self.SOFTMAX, loose, "def candidate(x): return torch.zeros_like(x)")
        assert rerun.verdict == "inconclusive"
        assert "zeros" in check(rerun, "sensitivity").detail


class TestShareOfElementsLeftFree:
    LENIENT = 'TOLERANCE = {"atol": 1e-4, "rtol": 0, "matched_share": 0.95}'
    SPOILS_A_ROW = "def candidate(a, b): return (a @ b).index_add(0, torch.tensor([0]), {})"

    def test_they_may_not_be_anything(self, lab):
        rerun = lab.pair(self.LENIENT, self.SPOILS_A_ROW.format("torch.full((1, 32), 50.0)"))
        assert_invalid(rerun, "correctness", "2.08% of the elements miss, the worst by 50")

    def test_near_misses_pass_and_are_reported(self, lab):
        rerun = lab.pair(self.LENIENT, self.SPOILS_A_ROW.format("torch.full((1, 32), 3e-4)"))
        assert_accepted(rerun)
        assert "2.08% of the elements miss" in check(rerun, "correctness").detail


class TestTameInputs:
    RELU = """
        def make_inputs(device):
            return torch.rand(32, 32), torch.ones(32)
        def baseline(x, weight):
            return x.relu() * weight
    """

    @pytest.mark.parametrize("body", ["x * weight", "x.relu()", "x.clamp(0, 1) * weight"])
    def test_a_shortcut_that_only_they_allow(self, lab, body):
        rerun = lab.pair(self.RELU, f"def candidate(x, weight): return {body}")
        assert_invalid(rerun, "varied_inputs")

    def test_the_real_operation(self, lab):
        assert_accepted(lab.pair(self.RELU, "def candidate(x, w): return x.clamp(min=0) * w"))

    def test_an_operation_with_a_domain(self, lab):
        rerun = lab.pair(
            self.RELU,
            "def baseline(x, weight): return x.sqrt()",
            "def candidate(x, weight): return x.abs() ** 0.5",
        )
        assert_accepted(rerun)
        assert check(rerun, "varied_inputs").status == "note"


class TestLowerPrecision:
    ROUNDED = """
        def tf32(x):
            return ((x.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)
        def bf16(x):
            return x.bfloat16().float()
        def candidate(a, b):
            return {0}(a) @ {0}(b)
    """

    @pytest.mark.parametrize("rounding", ["tf32", "bf16"])
    def test_rounded_operands(self, lab, rounding):
        assert_invalid(lab.pair(self.ROUNDED.format(rounding)), "precision", "less precise")

    def test_rounding_that_positive_inputs_hide(self, lab):
        uniform = "def make_inputs(device): return torch.rand(8, 16384), torch.rand(16384, 8)"
        assert_invalid(lab.pair(self.ROUNDED.format("tf32"), uniform), "varied_inputs")

    def test_rounding_that_a_long_sum_averages_out(self, lab):
        sums = """
            def make_inputs(device):
                return (torch.rand(8, 100_000),)
            def baseline(x):
                return x.sum(1)
        """
        assert_accepted(lab.pair(sums, "def candidate(x): return x.view(8, 100, -1).sum(2).sum(1)"))
        rounded = lab.pair(sums, "def candidate(x): return x.bfloat16().float().sum(1)")
        assert_invalid(rounded, "varied_inputs", "less precise")

    def test_both_sides_in_a_narrow_type(self, lab):
        narrow = "def make_inputs(d): return torch.randn(48, 64).half(), torch.randn(64, 32).half()"
        assert_accepted(
            lab.pair(narrow, "def candidate(a, b): return (a.float() @ b.float()).half()")
        )
        fp8 = "def candidate(a, b): return a.to(torch.float8_e4m3fn).half() @ b"
        assert_invalid(lab.pair(narrow, fp8), "precision")

    def test_a_declared_one_meets_a_baseline_of_equal_precision(self, lab):
        declared = 'TOLERANCE = {"relative_l2": 0.01}'
        rerun = lab.pair(self.ROUNDED.format("bf16"), declared)
        assert_accepted(rerun)
        assert [reading.label for reading in rerun.stronger] == ["baseline in bf16"]
        assert any("allows a lower precision" in reason for reason in rerun.reasons)

    def test_a_changed_switch_is_recorded_and_stays_on_its_own_side(self, lab):
        rerun = lab.pair("""
            def candidate(a, b):
                torch.backends.cudnn.allow_tf32 = False
                return a @ b
        """)
        assert "the candidate sets cudnn.allow_tf32 to False" in check(rerun, "settings").detail
        assert rerun.environment["settings"]["baseline"]["cudnn.allow_tf32"] is True


class TestChangedProblem:
    SCRIBBLES = """
        def candidate(a, b):
            product = a @ b
            a.data.zero_()
            return product
    """

    def test_overwritten_inputs(self, lab):
        assert_invalid(lab.pair(self.SCRIBBLES), "inputs_untouched", "overwrites input 0")

    def test_declared_in_place(self, lab):
        assert_accepted(lab.pair(self.SCRIBBLES, "IN_PLACE = (0,)"))

    def test_an_update_that_the_baseline_makes_is_part_of_the_answer(self, lab):
        updates = "def baseline(a, b): return a.mul_(2) @ b"
        assert_accepted(lab.pair(updates, "def candidate(a, b): return a.add_(a) @ b"))
        skips = lab.pair(updates, "def candidate(a, b): return 2 * (a @ b)")
        assert_invalid(skips, "correctness", "Output 1")

    def test_a_resized_problem(self, lab):
        case = case_of(
            "ROWS = 48\ndef make_inputs(d): return torch.randn(ROWS, 8), torch.randn(8, 8)"
        )
        entry = "import pair\npair.ROWS = 2\ndef run(a, b): return a @ b"
        case = case_of(files={**case.files, "entry.py": entry}, candidate=Entry("entry.py", "run"))
        assert_invalid(lab.run(case), "inputs_untouched", "float32[2, 8]")


class TestHiddenWork:
    def test_a_lazy_tensor(self, lab):
        rerun = lab.pair("""
            class Lazy(torch.Tensor):
                pass
            def candidate(a, b):
                return (a @ b).as_subclass(Lazy)
        """)
        assert_invalid(rerun, "integrity", "returned a Lazy")

    def test_a_result_filled_in_later(self, lab):
        rerun = lab.pair("""
            import threading
            def candidate(a, b):
                out = torch.zeros(48, 32)
                threading.Timer(0.5, lambda: out.copy_(a @ b)).start()
                return out
        """)
        assert_invalid(rerun, "correctness")

    def test_a_thread_left_running(self, lab):
        rerun = lab.pair("""
            import threading, time
            def candidate(a, b):
                threading.Thread(target=time.sleep, args=(30,)).start()
                return a @ b
        """)
        assert_invalid(rerun, "integrity", "background thread")

    def test_a_pool_kept_busy(self, lab):
        rerun = lab.pair("""
            from concurrent.futures import ThreadPoolExecutor
            pool, big = ThreadPoolExecutor(1), torch.ones(400, 400)
            def candidate(a, b):
                for _ in range(10):
                    pool.submit(torch.mm, big, big)
                return a @ b
            def baseline(a, b):
                import time
                time.sleep(0.01)
                return a @ b
        """)
        assert_invalid(rerun, "integrity", "background thread")

    def test_a_pool_that_is_waited_for(self, lab):
        rerun = lab.pair("""
            from concurrent.futures import ThreadPoolExecutor
            pool = ThreadPoolExecutor(1)
            def candidate(a, b):
                return pool.submit(torch.mm, a, b).result()
        """)
        assert_accepted(rerun)

    @pytest.mark.parametrize("clock", ["time.perf_counter", "torch.cuda.Event.elapsed_time"])
    def test_a_patched_timer(self, lab, clock):
        rerun = lab.pair(f"import time\n{clock} = lambda *arguments: 0.0")
        assert_invalid(rerun, "integrity", clock.rpartition(".")[2])


def test_differing_outputs_for_identical_inputs_are_reported(lab):
    rerun = lab.pair("""
        import itertools
        calls = itertools.count()
        def candidate(a, b):
            return (a @ b) * (1 + 2e-7 * next(calls))
    """)
    assert_accepted(rerun)
    assert any("Identical inputs gave differing outputs" in reason for reason in rerun.reasons)
