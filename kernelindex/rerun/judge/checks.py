"""Checks of a measurement against the GPU's peak, and against the claim's sizes and dtype."""

import math
from typing import Any

from kernelindex.model.gpus import Peak, peak
from kernelindex.model.units import format_value
from kernelindex.model.vocabulary import parse_dtype
from kernelindex.rerun.judge.hardware import local_hardware
from kernelindex.rerun.runtime.case import Case
from kernelindex.rerun.runtime.estimate import SampleSet
from kernelindex.rerun.runtime.records import Check, Measurement

_ABOVE_PEAK = 1.05
# Axes that must show in the inputs, and dtypes that are stored as they are named.
_VISIBLE_AXES = ("M", "N", "K", "batch", "heads", "seq_len", "head_dim")
_PLAIN_DTYPES = ("fp64", "fp32", "fp16", "bf16")


def _inputs(measurement: Measurement) -> list[list[dict[str, Any]]]:
    """The checker's description of each input tensor, by workload."""
    return list(measurement.environment.get("inputs", []))


def check_peak(case: Case, measurement: Measurement) -> Check | None:
    hardware = local_hardware(measurement.environment) if measurement.on_gpu else None
    limits = peak(hardware.gpu, hardware.gpu_variant) if hardware and hardware.gpu else None
    if limits is None or case.command:
        return None
    findings = []
    rows = zip(case.workloads, measurement.output_bytes, _inputs(measurement), strict=False)
    for at, (workload, written, inputs) in enumerate(rows):
        if seconds := SampleSet(case, measurement).seconds("candidate", at):
            findings.append(_above_compute_peak(workload.flops, seconds, inputs, limits))
            findings.append(_above_bandwidth(workload.bytes or written, seconds, limits))
    passed = Check("peak", "passed", "No faster than the part's peak allows.")
    return min(filter(None, findings), key=lambda check: check.status != "doubt", default=passed)


def _above_compute_peak(
    flops: float | None, seconds: float, inputs: list[dict[str, Any]], limits: Peak
) -> Check | None:
    dtypes = {parse_dtype(tensor["dtype"]) for tensor in inputs}
    is_ordinary = bool(dtypes) and dtypes <= set(_PLAIN_DTYPES)
    tops = [top for name, top in limits.flops.items() if name in _PLAIN_DTYPES or not is_ordinary]
    if not flops or not tops or flops / seconds <= _ABOVE_PEAK * max(tops):
        return None
    rate, top = (format_value(x, "FLOP/s") for x in (flops / seconds, max(tops)))
    return Check("peak", "doubt", f"{rate} is more than the part's peak of {top}.")


def _above_bandwidth(moved: float, seconds: float, limits: Peak) -> Check | None:
    if not limits.bandwidth or moved / seconds <= _ABOVE_PEAK * limits.bandwidth:
        return None
    rate, top = (format_value(x, "B/s") for x in (moved / seconds, limits.bandwidth))
    detail = f"{rate} is more than the part's memory bandwidth of {top}"
    # Writes can end in the cache, and reach memory only after the clock has stopped.
    if (moved - (limits.cache_bytes or 0)) / seconds > _ABOVE_PEAK * limits.bandwidth:
        return Check("peak", "doubt", f"{detail}.")
    return Check("peak", "note", f"{detail}, which its cache can explain.")


def check_problem(case: Case, measurement: Measurement) -> Check | None:
    """Check that a pair recipe's inputs have the claim's sizes and dtype."""
    claimed, tensors = case.claimed, [tensor for row in _inputs(measurement) for tensor in row]
    if case.kind != "pair" or not tensors or not (claimed.shape or claimed.dtype):
        return None
    sizes = {1, *(size for tensor in tensors for size in _merged_sizes(tensor["shape"]))}
    stated = {axis: size for axis, size in claimed.shape.items() if axis in _VISIBLE_AXES}
    # A claim's batch and heads may share one dimension of a tensor.
    shared = [(a, b) for a in stated for b in stated if a < b and stated[a] * stated[b] in sizes]
    seen = {axis for pair in shared if not {*pair} & {"M", "N", "K"} for axis in pair}
    missing = [f"{a}={size:g}" for a, size in stated.items() if size not in sizes and a not in seen]
    dtypes = {parse_dtype(tensor["dtype"]) for tensor in tensors}
    if claimed.dtype in _PLAIN_DTYPES and claimed.dtype not in dtypes:
        missing.append(claimed.dtype)
    if missing:
        detail = f"The claim has {', '.join(missing)}, but none of the recipe's input tensors does."
        return Check("same_problem", "doubt", detail)
    return Check("same_problem", "passed", "The inputs have the claim's sizes and dtype.")


def _merged_sizes(shape: list[int]) -> list[int]:
    """Each dimension, and the rows that the leading ones make together."""
    return [*shape, math.prod(shape[:-1])]
