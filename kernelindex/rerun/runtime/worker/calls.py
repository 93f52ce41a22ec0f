"""Loads a case's entries, draws their inputs and calls them, the same way in every role."""

import os
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import torch

from kernelindex.rerun.runtime.case import Case, Entry, Wrapper
from kernelindex.rerun.runtime.channel import Message
from kernelindex.rerun.runtime.worker.tensors import (
    ORDINARY_FLOATS,
    Sample,
    dtype_name,
    map_leaves,
    result_tensors,
    sample_all,
    tensors_in,
)

Function = Callable[..., Any]

_BUILD_SEED = 42

_Value = TypeVar("_Value")

_RESCALE = 4.0
_DESCRIBED_TENSORS = 32


class LoadedCase:
    """A case in this process. Its files are imported when they are first needed."""

    def __init__(self, case: Message, folder: str, device: str) -> None:
        self.case = Case.from_dict(case)
        self.device = device
        self._folder = Path(folder)
        os.environ.update(self.case.environment)
        os.environ.update(self.case.cpu_environment if device == "cpu" else {})
        os.chdir(folder)
        sys.path.insert(0, folder)
        del sys.argv[1:]
        if device == "cuda":
            torch.cuda.init()  # type: ignore[no-untyped-call]

    @cached_property
    def _make_inputs(self) -> Function:
        assert self.case.inputs
        return self._find(self.case.inputs)

    def load(self, entry: Entry, workload: int) -> Function:
        function = self._find(entry)
        if entry.builds:
            seed_everything(_BUILD_SEED)
            function = function(self.device, **self.case.workloads[workload].arguments)
        return _wrap(function, entry.wrapper, self.device) if entry.wrapper else function

    def inputs(
        self, workload: int, seed: int, variant: str | None = None, zeroed: bool = False
    ) -> tuple[Any, ...]:
        make = self._make_inputs
        seed_everything(seed)
        with empty_means_nan():
            made = make(self.device, **self.case.workloads[workload].arguments)
        inputs = tuple(made) if isinstance(made, tuple | list) else (made,)
        if variant:
            inputs = vary(inputs, variant)
        fill_buffers([inputs[position] for position in self.case.outputs], zeroed)
        return inputs

    def sample_inputs(self, inputs: tuple[Any, ...], seed: int, limit: int) -> list[list[Sample]]:
        """Samples by position, with none of the output buffers."""
        return [
            [] if position in self.case.outputs else sample_all(tensors_in(value), seed, limit)
            for position, value in enumerate(inputs)
        ]

    def _find(self, entry: Entry) -> Function:
        # Weights that a file draws while it is imported must agree between processes.
        seed_everything(_BUILD_SEED)
        function: Function = getattr(self._import(entry.file), entry.function)
        return function

    def _import(self, file: str) -> ModuleType:
        path = self._folder / file
        name = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        with suppress(ModuleNotFoundError, ValueError):
            found = util.find_spec(name)
            if found and found.origin == str(path):
                return import_module(name)
        # The file's name is taken, as by "random.py", or is no module name at all.
        alias = "_case_" + "".join(letter if letter.isalnum() else "_" for letter in file)
        if alias not in sys.modules:
            spec = util.spec_from_file_location(alias, path)
            assert spec and spec.loader
            sys.modules[alias] = util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[alias])
        return sys.modules[alias]


def _wrap(function: Function, wrapper: Wrapper, device: str) -> Function:
    if wrapper == "compile":
        return torch.compile(function, dynamic=False)
    if wrapper == "tf32":
        torch.set_float32_matmul_precision("high")
        return function
    autocast = torch.autocast(device, torch.float16 if wrapper == "fp16" else torch.bfloat16)
    if isinstance(function, torch.nn.Module):
        function.forward = autocast(function.forward)
        return function
    wrapped: Function = autocast(function)
    return wrapped


@dataclass(frozen=True)
class Effects:
    """Positions of the inputs that the reference updates. A candidate need not return them too."""

    returned: Sequence[int] = ()
    unreturned: Sequence[int] = ()
    returns_nothing: bool = False


class Call:
    """One call on one set of inputs. `run` is the part that is timed; all else is done first."""

    def __init__(
        self,
        case: Case,
        function: Function,
        inputs: tuple[Any, ...],
        seed: int,
        like: Sequence[torch.Tensor] = (),
    ) -> None:
        """`like` are earlier results, from whose shapes the upstream gradients are drawn ahead."""
        self.inputs = inputs
        self._case = case
        self._function = function
        self._seed = seed
        self._outputs: list[torch.Tensor] = []
        torch.set_grad_enabled(case.autograd or case.passes != "forward")
        seed_everything(seed + 1)
        if case.passes == "forward":
            return
        weights = function.parameters() if isinstance(function, torch.nn.Module) else ()
        self._sources = [
            tensor for tensor in (*tensors_in(inputs), *weights) if tensor.requires_grad
        ]
        if case.passes == "backward":
            like = self._outputs = self._forward()
        self._upstream = self._draw_upstream(like)

    def run(self) -> Any:
        if self._case.passes == "forward":
            return self._function(*self.inputs)
        if self._case.passes == "full":
            self._outputs = self._forward()
        upstream = self._upstream or self._draw_upstream(self._outputs)
        return torch.autograd.grad(self._outputs, self._sources, upstream, allow_unused=True)

    def results(self, returned: Any, effects: Effects) -> list[torch.Tensor]:
        """All that the call produced: outputs, any gradients, and inputs that it updates."""
        if effects.returns_nothing:
            returned = ()
        elif returned is None:
            positions = self._case.outputs or self._case.in_place or effects.returned
            returned = [self.inputs[at] for at in positions]
        updated = [self.inputs[at] for at in effects.unreturned]
        return result_tensors([self._outputs, returned, updated])

    def output_shapes(self) -> list[torch.Tensor]:
        """Stand-ins for the differentiable outputs, which hold no memory."""
        return [output.new_empty(()).expand(output.shape) for output in self._outputs]

    def _forward(self) -> list[torch.Tensor]:
        outputs = result_tensors(self._function(*self.inputs))
        return [output for output in outputs if output.requires_grad]

    def _draw_upstream(self, outputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        # Drawn in bfloat16, so that every precision is given the same values.
        drawn = []
        for position, output in enumerate(outputs):
            generator = torch.Generator(output.device).manual_seed(self._seed + 2 + position)
            values = torch.randn(
                output.shape, generator=generator, device=output.device, dtype=torch.bfloat16
            )
            drawn.append(values.to(output.dtype))
        return drawn


def seed_everything(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.manual_seed(seed)
    random.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed)


@contextmanager
def empty_means_nan() -> Iterator[None]:
    """In deterministic mode torch.empty is filled with NaN, so no buffer holds an old answer."""
    # The public switch would import torch.compile's settings, which takes seconds.
    mode = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(mode, warn_only=warn_only)


def fill_buffers(buffers: Any, zeroed: bool) -> None:
    """Fill output buffers with zeros, or else with what no answer holds."""
    for buffer in map(torch.Tensor.detach, tensors_in(buffers)):
        if zeroed:
            buffer.zero_()
        elif buffer.dtype in (*ORDINARY_FLOATS, torch.bool) or buffer.is_complex():
            buffer.fill_(float("nan"))
        elif buffer.is_floating_point():
            buffer.view(torch.uint8).fill_(0x7F)  # NaN in the 8-bit formats
        else:
            buffer.fill_(torch.iinfo(buffer.dtype).max)


def _signed(tensor: torch.Tensor) -> torch.Tensor:
    """Give positive values random signs, and make constant weights uneven. Masks are left alone."""
    low, high = tensor.min().item(), tensor.max().item()
    if low == high:
        return tensor * (0.5 + torch.rand_like(tensor))
    if low >= 0 and not ((tensor == 0) | (tensor == 1)).all():
        return torch.where(torch.rand_like(tensor) < 0.5, -tensor, tensor)
    return tensor


def _rescaled(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if ((tensor == 0) | (tensor == 1)).all() else tensor * _RESCALE


_VARIANTS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "signed": _signed,
    "rescaled": _rescaled,
}


def vary(inputs: tuple[Any, ...], variant: str) -> tuple[Any, ...]:
    """Copies of the floating tensors with other values, and the same strides."""
    copies = {}
    for tensor in tensors_in(inputs):
        if tensor.dtype in ORDINARY_FLOATS and tensor.numel() > 1 and all(tensor.stride()):
            copy = tensor.new_empty_strided(tensor.shape, tensor.stride())
            copy.copy_(_VARIANTS[variant](tensor.detach()))
            copies[id(tensor)] = copy.requires_grad_(tensor.requires_grad)
    return tuple(map_leaves(inputs, lambda leaf: copies.get(id(leaf), leaf)))


def widen(value: _Value, dtype: torch.dtype) -> _Value:
    """The same values in a wider floating type."""

    def wider(leaf: Any) -> Any:
        if isinstance(leaf, torch.nn.Module):
            return deepcopy(leaf).to(dtype)
        is_float = isinstance(leaf, torch.Tensor) and leaf.dtype in ORDINARY_FLOATS
        if is_float and leaf.dtype.itemsize < dtype.itemsize:
            return leaf.detach().to(dtype).requires_grad_(leaf.requires_grad)
        return leaf

    return cast(_Value, map_leaves(value, wider))


def describe_inputs(inputs: tuple[Any, ...]) -> list[dict[str, Any]]:
    """Each tensor's distribution, since zeros and constants draw less power and run faster."""
    described = []
    for tensor in tensors_in(inputs)[:_DESCRIBED_TENSORS]:
        facts: dict[str, Any] = {"dtype": dtype_name(tensor.dtype), "shape": list(tensor.shape)}
        if tensor.dtype in ORDINARY_FLOATS and tensor.numel() > 1:
            moments = zip(("deviation", "mean"), torch.std_mean(tensor.detach()), strict=True)
            facts |= {name: float(f"{x.item():.3g}") for name, x in moments if x.isfinite()}
        described.append(facts)
    return described
