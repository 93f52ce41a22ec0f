"""The role that computes the reference and compares results with it.

It never calls the candidate, and keeps nothing between requests: `analyse` describes a workload
once, and each `check` is given that description back.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import torch

from kernelindex.rerun.runtime.case import Entry
from kernelindex.rerun.runtime.channel import Message
from kernelindex.rerun.runtime.worker.calls import (
    Call,
    Effects,
    Function,
    LoadedCase,
    describe_inputs,
    widen,
)
from kernelindex.rerun.runtime.worker.compare import (
    FEW_ELEMENTS,
    Comparison,
    Criteria,
    Expected,
    relative_error,
    rms,
)
from kernelindex.rerun.runtime.worker.tensors import (
    ORDINARY_FLOATS,
    Sample,
    all_equal,
    decode,
    dtype_name,
    fingerprint,
    sample_all,
    tensors_in,
)

_ANALYSED_ELEMENTS = 1 << 16
_DISAGREEMENT = 0.1  # two outputs further apart than this, relatively, compute different things


class Checker:
    def __init__(self, case: Message, folder: str, device: str) -> None:
        self._loaded = LoadedCase(case, folder, device)
        self._case = self._loaded.case
        reference = self._case.reference or self._case.baseline
        assert reference
        self._reference = reference
        self._function = lru_cache(maxsize=3)(self._load)

    def analyse(self, workload: int, seeds: list[int]) -> Message:
        """Learn what the checks on a workload need, and whether they could catch anything."""
        analysis = {"workload": workload, **self._analyse_inputs(workload, seeds)}
        analysis |= self._analyse_effects(workload, seeds[0])
        analysis["precision"] = self._best_precision(analysis, seeds[0])
        answers = [self._expected(analysis, seed, None, _ANALYSED_ELEMENTS) for seed in seeds]
        if not answers[0]:
            raise ValueError(f"{self._reference.name} gives no result to check")
        analysis |= _usual_sizes(answers)
        analysis["baseline_agrees"] = _baseline_agrees(answers[0], analysis["scales"])
        analysis |= self._try_decoys(analysis, answers)
        self._release_memory()
        return analysis

    def check(
        self,
        analysis: Message,
        seed: int,
        variant: str | None,
        limit: int,
        inputs: list[Message],
        layout: list[Message],
        payload: bytes = b"",
    ) -> Message:
        """Compare what a runner was given, and what it produced, with our own."""
        ours = self._fingerprint(analysis["workload"], seed, variant, limit)
        if not _same_inputs(ours, inputs):
            kinds = [", ".join(str(part["kind"]) for part in side) for side in (inputs, ours)]
            return {"other_inputs": kinds}
        expected = self._expected(analysis, seed, variant, limit)
        self._release_memory()
        if variant and not _is_defined(expected):
            return {"undefined": True}
        if variant and any(len(seen.plain.values) < FEW_ELEMENTS for seen in expected):
            others = [
                self._expected(analysis, seed + n, variant, _ANALYSED_ELEMENTS) for n in (1, 2)
            ]
            analysis = {**analysis, **_usual_sizes([expected, *others])}
        results = decode(layout, payload)
        if len(results) != len(expected):
            outcome = [Comparison(f"there are {len(results)} results, not {len(expected)}")]
        else:
            outcome = self._compare(analysis, results, expected)
        self._release_memory()
        return {"outputs": [asdict(comparison) for comparison in outcome]}

    def _analyse_inputs(self, workload: int, seeds: list[int]) -> Message:
        first, again, other = (
            self._fingerprint(workload, seed, None, _ANALYSED_ELEMENTS, seeds[0])
            for seed in (seeds[0], seeds[0], seeds[1])
        )
        inputs = self._loaded.inputs(workload, seeds[0], zeroed=True)
        given = [value for at, value in enumerate(inputs) if at not in self._case.outputs]
        floats = [tensor for tensor in tensors_in(given) if tensor.is_floating_point()]
        largest = max(floats, key=torch.numel).dtype if floats else None
        return {
            "repeatable": _same_inputs(first, again),
            "fresh": first != other,
            "distribution": describe_inputs(tuple(given)),
            "working_dtype": dtype_name(largest) if largest in ORDINARY_FLOATS else None,
        }

    def _analyse_effects(self, workload: int, seed: int) -> Message:
        """Inputs that the reference overwrites may be overwritten, and then count as results."""
        inputs = self._loaded.inputs(workload, seed, zeroed=True)
        before = self._loaded.sample_inputs(inputs, seed, _ANALYSED_ELEMENTS)
        call = Call(self._case, self._function(self._reference, workload, None), inputs, seed)
        results = call.results(call.run(), Effects())
        after = self._loaded.sample_inputs(inputs, seed, _ANALYSED_ELEMENTS)
        changed = [at for at in range(len(inputs)) if not all_equal(before[at], after[at])]
        returned = {result.data_ptr() for result in results}
        among_results = [
            at
            for at in changed
            if any(tensor.data_ptr() in returned for tensor in tensors_in(inputs[at]))
        ]
        unreturned = [at for at in changed if at not in (*among_results, *self._case.in_place)]
        return {
            "writable": sorted({*changed, *self._case.in_place}),
            "effects": asdict(Effects(among_results, unreturned, returns_nothing=not results)),
            "output_bytes": sum(result.nbytes for result in results),
            "largest_output": max((result.numel() for result in results), default=0),
        }

    def _best_precision(self, analysis: Message, seed: int) -> str | None:
        """The widest type in which the reference runs and still computes the same thing."""
        plain = self._answer(self._reference, analysis, seed, None, _ANALYSED_ELEMENTS)
        # Even float32 work gains from "float32" on a GPU, where cuDNN rounds to TF32 by default.
        rounds_more = ["float16", "bfloat16", *["float32"] * (self._loaded.device == "cuda")]
        gains = analysis["working_dtype"] in rounds_more
        for precision in ("float64", "float32") if gains else ("float64",):
            try:
                wide = self._answer(
                    self._reference, analysis, seed, None, _ANALYSED_ELEMENTS, precision
                )
            except Exception:  # noqa: BLE001 (an entry may refuse a dtype in any way)
                continue
            errors = map(relative_error, plain, wide)
            if len(wide) == len(plain) and all(error < _DISAGREEMENT for error in errors):
                return precision
        return None

    def _try_decoys(self, analysis: Message, answers: list[list[Expected]]) -> Message:
        """Name the answers, plainly wrong, that would pass on every input."""
        passing: dict[str, list[list[Comparison]]] = {}
        for expected, other in zip(answers, [*answers[1:], answers[0]], strict=True):
            for name, decoy in _decoys(expected, other).items():
                passing.setdefault(name, []).append(self._compare(analysis, decoy, expected))
        outcomes = {name: [one for row in rows for one in row] for name, rows in passing.items()}
        return {
            "decoys_passing": [
                name for name, seen in outcomes.items() if not any(one.problem for one in seen)
            ],
            "decoys_within_stated_tolerance": [
                name
                for name, seen in outcomes.items()
                if all(one.within_stated_tolerance for one in seen)
            ],
        }

    def _compare(
        self, analysis: Message, results: list[Sample], expected: list[Expected]
    ) -> list[Comparison]:
        dtype = getattr(torch, analysis["working_dtype"]) if analysis["working_dtype"] else None
        rows = zip(results, expected, analysis["scales"], analysis["baseline_errors"], strict=True)
        return [
            Criteria(self._case.tolerance, dtype, scale, error).compare(result, wanted)
            for result, wanted, scale, error in rows
        ]

    def _expected(
        self, analysis: Message, seed: int, variant: str | None, limit: int
    ) -> list[Expected]:
        precise = baseline = plain = self._answer(self._reference, analysis, seed, variant, limit)
        if precision := analysis["precision"]:
            precise = self._answer(self._reference, analysis, seed, variant, limit, precision)
        if self._case.baseline and self._case.baseline != self._reference:
            baseline = self._answer(self._case.baseline, analysis, seed, variant, limit)
        if [sample.shape for sample in baseline] != [sample.shape for sample in plain]:
            raise ValueError("the baseline and the reference give results of different shapes")
        return list(map(Expected, precise, plain, baseline))

    def _answer(
        self,
        entry: Entry,
        analysis: Message,
        seed: int,
        variant: str | None,
        limit: int,
        precision: str | None = None,
    ) -> list[Sample]:
        inputs = self._loaded.inputs(analysis["workload"], seed, variant, zeroed=True)
        if precision:
            inputs = widen(inputs, getattr(torch, precision))
        call = Call(
            self._case, self._function(entry, analysis["workload"], precision), inputs, seed
        )
        with _without_tf32(precision == "float32"):
            results = call.results(call.run(), Effects(**analysis["effects"]))
            return sample_all(results, seed, limit)

    def _load(self, entry: Entry, workload: int, precision: str | None) -> Function:
        function: Function = self._loaded.load(entry, workload)
        return widen(function, getattr(torch, precision)) if precision else function

    def _fingerprint(
        self,
        workload: int,
        seed: int,
        variant: str | None,
        limit: int,
        sample_seed: int | None = None,
    ) -> list[Message]:
        inputs = self._loaded.inputs(workload, seed, variant)
        samples = self._loaded.sample_inputs(
            inputs, seed if sample_seed is None else sample_seed, limit
        )
        return fingerprint([sample for part in samples for sample in part])

    def _release_memory(self) -> None:
        if self._loaded.device == "cuda":
            torch.cuda.empty_cache()


@contextmanager
def _without_tf32(needed: bool) -> Iterator[None]:
    if not needed:
        yield
        return
    previous = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            yield
    finally:
        torch.set_float32_matmul_precision(previous)


def _usual_sizes(answers: list[list[Expected]]) -> Message:
    """For each output, the largest scale and the largest error of the baseline over some inputs."""
    by_output = list(zip(*answers, strict=True))
    return {
        "scales": [max(rms(seen.precise.numbers()) for seen in row) for row in by_output],
        "baseline_errors": [
            max(rms(seen.baseline.numbers() - seen.precise.numbers()) for seen in row)
            for row in by_output
        ],
    }


def _decoys(expected: list[Expected], other: list[Expected]) -> dict[str, list[Sample]]:
    def filled(level: Any) -> list[Sample]:
        return [
            Sample(ours.plain.shape, _constant_like(ours.plain, level(theirs.plain)))
            for ours, theirs in zip(expected, other, strict=True)
        ]

    return {
        "zeros": filled(lambda sample: 0.0),
        "a constant": filled(lambda sample: sample.numbers().double().nanmean().item()),
        "the answer to other inputs": [theirs.plain for theirs in other],
    }


def _constant_like(sample: Sample, level: float) -> torch.Tensor:
    if sample.values.is_floating_point() and not sample.is_floating:  # packed 4-bit floats
        return torch.zeros_like(sample.bits).view(sample.values.dtype)
    constant = torch.full_like(sample.numbers().double(), level if math.isfinite(level) else 0.0)
    return constant.to(sample.values.dtype)


def _baseline_agrees(expected: list[Expected], scales: list[float]) -> bool:
    return all(
        rms(seen.baseline.numbers() - seen.precise.numbers()) <= _DISAGREEMENT * scale
        for seen, scale in zip(expected, scales, strict=True)
        if seen.precise.is_floating
    )


def _is_defined(expected: list[Expected]) -> bool:
    """Whether the operation, at its working precision, makes sense on some unusual inputs."""
    return all(
        not seen.plain.numbers().isnan().any()
        and relative_error(seen.baseline, seen.precise) < _DISAGREEMENT
        for seen in expected
    )


def _same_inputs(ours: Sequence[Message], theirs: Sequence[Message]) -> bool:
    """Inputs that are computed, not only drawn, may differ in their last bits."""
    if [part["kind"] for part in ours] != [part["kind"] for part in theirs]:
        return False
    return all(
        math.dist(mine["values"], other["values"]) <= 0.02 * math.hypot(*mine["values"])
        for mine, other in zip(ours, theirs, strict=True)
    )
