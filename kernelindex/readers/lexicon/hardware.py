"""Decides which one GPU a text is about, if any."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from kernelindex.model.gpus import Hardware, architectures_named, find_gpus
from kernelindex.readers.lexicon.words import Words

_T = TypeVar("_T")

_CPUS = Words("CPU, CPUs, Xeon, EPYC, Ryzen, Threadripper, Graviton, Raspberry Pi")
_PROCESSORS = Words(
    _CPUS,
    """
    TPU, TPUs, NPU, NPUs, FPGA, Ascend, Gaudi, Trainium, Inferentia, Apple Silicon, MacBook*,
    iPhone, Snapdragon, Jetson, Orin, 昇腾
""",
)
_PLACES_WORK = Words("on, 在")
_ONLY = Words("only, -only, version, backend, inference, results, performance, benchmark*, 上")
_HOST_WORK = Words("""
    overhead*, offload*, -offload*, memory, RAM, bound, -bound, side, -side, launch*, time, thread*,
    sync*, schedul*
""")
_GPU = Words("GPU, GPUs, CUDA, 显卡")
_MAX_LABEL_WORDS = 8


def hardware_stated(text: str) -> dict[str, Any]:
    """`gpu` is the one GPU named, or None for several; `device` says that it is no known GPU.

    Empty if the text is silent.
    """
    if mentions := find_gpus(text):
        hardware = one_hardware(mention.hardware for mention in mentions)
        return {
            "gpu": None if hardware and contradicts(text, hardware) else hardware,
            "device": None,
        }
    if runs_off_gpu(text):
        return {"gpu": None, "device": "cpu" if _CPUS.occur_in(text) else "other"}
    return {}


def one_hardware(named: Iterable[Hardware]) -> Hardware | None:
    """What all the mentions agree on; None if they name different models."""
    distinct = list(dict.fromkeys(named))
    models = [hardware for hardware in distinct if hardware.gpu]
    if not models:
        return distinct[0] if len(distinct) == 1 else None
    if _only(hardware.gpu for hardware in models) is None:
        return None
    return replace(
        models[0],
        gpu_variant=_fullest({hardware.gpu_variant for hardware in models}),
        gpu_count=_only(hardware.gpu_count for hardware in models),
    )


def contradicts(text: str, hardware: Hardware) -> bool:
    """Whether a text names an architecture that the GPU does not belong to."""
    for mention in find_gpus(text):
        written = text[mention.start : mention.end]
        architectures = (
            [mention.hardware.arch] if mention.hardware.arch else architectures_named(written)
        )
        if (
            not mention.hardware.gpu
            and hardware.arch
            and architectures
            and hardware.arch not in architectures
        ):
            return True
    return False


def refined(outer: Hardware | None, inner: Hardware) -> Hardware:
    """`inner`, with what `outer` adds about the same part: "H100" under "H100 SXM"."""
    if outer is None:
        return inner
    if inner.gpu is None:
        return outer if inner.arch in (None, outer.arch) and inner.vendor == outer.vendor else inner
    if inner.gpu == outer.gpu and inner.gpu_variant is None:
        return replace(inner, gpu_variant=outer.gpu_variant)
    return inner


def runs_off_gpu(text: str) -> bool:
    """Whether a text is about work on a CPU or another processor, rather than a GPU's host."""
    is_label = len(text.split(maxsplit=_MAX_LABEL_WORDS)) <= _MAX_LABEL_WORDS
    for processor in _PROCESSORS.all(text):
        before = text[max(processor.start() - 40, 0) : processor.start()]
        after = text[processor.end() : processor.end() + 24]
        if _HOST_WORK.opening(after):
            continue
        if _PLACES_WORK.occur_in(" ".join(before.split()[-4:])) or _ONLY.opening(after):
            return True
        if is_label and not _GPU.occur_in(text):
            return True
    return False


def _only(values: Iterable[_T | None]) -> _T | None:
    stated = {value for value in values if value is not None}
    return stated.pop() if len(stated) == 1 else None


def _fullest(variants: set[str | None]) -> str | None:
    """ "SXM 80GB" and "80GB" describe one part; "SXM" and "PCIe" do not."""
    stated = sorted(variant for variant in variants if variant)
    fullest = max(stated, key=len, default=None)
    agree = fullest and all(set(variant.split()) <= set(fullest.split()) for variant in stated)
    return fullest if agree else None
