"""The JSON records of a FlashInfer-Bench or SOL-ExecBench entry, and how to find them.

Keys that a rerun does not need are ignored.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    model_validator,
)

from kernelindex.model.errors import InputError
from kernelindex.rerun.adapters.locations import Location
from kernelindex.rerun.adapters.parsing import RelativePath, parse_json, read_source, validate

Dtype = Literal[
    "float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2",
    "float4_e2m1", "float4_e2m1fn_x2", "int64", "int32", "int16", "int8", "bool",
]  # fmt: skip

PROBLEM_FILE = "definition.json"

_BARE_SOURCES = (".py", ".cu", ".cpp", ".cc")


class Axis(BaseModel, defer_build=True):
    type: Literal["const", "var", "expr"]
    value: NonNegativeInt | None = None
    expression: str = Field(default="", max_length=1000)


class Tensor(BaseModel, defer_build=True):
    shape: list[str | NonNegativeInt] | None = None  # None is a Python scalar
    dtype: Dtype
    description: str | None = None


class Definition(BaseModel, defer_build=True):
    """The order of `inputs` and of `outputs` is that of the arguments."""

    name: str
    op_type: str | None = Field(default=None, validation_alias=AliasChoices("op_type", "type"))
    axes: dict[str, Axis]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor] = Field(min_length=1)
    reference: str
    custom_inputs_entrypoint: str | None = None


class Input(BaseModel, defer_build=True):
    type: Literal["random", "scalar", "safetensors", "custom"] = "random"
    value: bool | int | float | None = None
    path: RelativePath | None = None
    tensor_key: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.type == "scalar" and self.value is None:
            raise ValueError("a scalar needs a value")
        if self.type == "safetensors" and not (self.path and self.tensor_key):
            raise ValueError("a stored tensor needs a path and a tensor_key")
        return self


class Bounds(BaseModel, defer_build=True):
    """SOL-ExecBench's `tolerance`, with its defaults."""

    max_atol: NonNegativeFloat = 1e-2
    max_rtol: NonNegativeFloat = 1e-2
    required_matched_ratio: float | None = Field(default=None, ge=0, le=1)
    # Published workloads have this spelling, which the harness itself does not read.
    required_match_ratio: float | None = Field(default=None, ge=0, le=1)
    max_error_cap: NonNegativeFloat | None = None


class Shape(BaseModel, defer_build=True):
    """What the formats call a workload."""

    uuid: str | None = None
    axes: dict[str, NonNegativeInt]
    inputs: dict[str, Input] = {}
    tolerance: Bounds | None = None


class Source(BaseModel, defer_build=True):
    path: RelativePath
    content: str


class CompileOptions(BaseModel, defer_build=True):
    cflags: list[str] = []
    cuda_cflags: list[str] = ["-O3", "--use_fast_math"]
    ld_flags: list[str] = ["-lcuda"]


class Spec(BaseModel, defer_build=True):
    entry_point: str = Field(pattern=r"^[^:]+::\w+$")
    languages: list[str] | None = None  # only SOL-ExecBench has a list
    binding: Literal["torch", "tvm-ffi"] | None = None
    destination_passing_style: bool | None = None
    compile_options: CompileOptions | None = None
    dependencies: list[str] = []


class Solution(BaseModel, defer_build=True):
    name: str
    definition: str | None = None
    spec: Spec
    sources: list[Source]

    @property
    def entry_file(self) -> str:
        return self.spec.entry_point.partition("::")[0]

    @property
    def function(self) -> str:
        return self.spec.entry_point.partition("::")[2]

    @model_validator(mode="after")
    def _has_its_entry(self) -> Self:
        paths = [source.path for source in self.sources]
        if len(set(paths)) < len(paths):
            raise ValueError("two of its sources have the same path")
        if self.entry_file not in paths:
            raise ValueError(f"{self.entry_file} is not among its sources")
        return self


@dataclass(frozen=True)
class Dataset:
    """`root` holds definitions/, solutions/ and traces/, or else definition.json."""

    location: Location
    root: PurePosixPath = PurePosixPath()  # noqa: RUF009 (paths cannot be changed)
    trace: PurePosixPath | None = None  # the claim's own file, which says where to look first

    @property
    def is_one_problem(self) -> bool:
        return self.trace is None and self.location.find(str(self.root / PROBLEM_FILE)) is not None

    def definition(self, name: str | None) -> tuple[Definition, str]:
        """Without a name, the only one there is. Also gives its file's name for the user."""
        if self.is_one_problem:
            paths: Iterator[str] = iter([str(self.root / PROBLEM_FILE)])
        elif name is None:
            listed = self._listed("definitions", ".json")
            paths = iter(listed if len(listed) == 1 else ())
        else:
            family = self.trace.parent.name if self.trace else ""
            paths = self._candidates(f"definitions/{family}/{name}.json", "definitions", name)
        for path, record in self._records(paths):
            if name in (None, _field(record, "name")):
                where = self.location.describe(path)
                return validate(Definition, record, where), where
        raise InputError(
            f"{self.location.describe(str(self.root))}: holds no definition "
            f"{f'named {name}' if name else 'that stands alone'}. "
            f"Give --entry a dataset, or a folder with the problem's {PROBLEM_FILE}."
        )

    def solution(self, definition: str, name: str) -> tuple[Solution, str]:
        if self.is_one_problem:
            files = self.location.files(str(self.root))
            paths: Iterator[str] = (path for path in files if _is_solution_file(path))
        else:
            # Traces are traces/<author>/<family>/<definition>.jsonl.
            beside = "/".join(self.trace.parts[-3:-1]) if self.trace else ""
            likeliest = f"solutions/{beside}/{definition}/{name}.json"
            paths = self._candidates(likeliest, "solutions", definition, name)
        for path, record in self._records(paths):
            if _field(record, "definition") == definition and is_same_name(
                _field(record, "name"), name
            ):
                where = self.location.describe(path)
                return validate(Solution, record, where), where
        raise InputError(
            f"{self.location.describe(str(self.root))}: holds no solution named {name}. "
            "Give its file with --solution."
        )

    def workloads(self, definition: str) -> Iterator[Shape]:
        """Those of the claim's own traces, or else those that are kept for the definition."""
        if self.trace:
            paths = [str(self.trace)]
        elif self.is_one_problem:
            paths = [str(self.root / "workload.jsonl")]
        else:
            listed = [*self._listed("workloads", ".jsonl"), *self._listed("traces", ".jsonl")]
            names = (f"{definition}.jsonl", f"{definition}.workload.jsonl")
            paths = [path for path in listed if PurePosixPath(path).name in names]
        for path in paths:
            for number, line in enumerate(self.location.text(path).split("\n"), start=1):
                if line.strip():
                    where = f"{self.location.describe(path)}, line {number}"
                    record = parse_json(line, where)
                    if _field(record, "definition") in (None, definition):
                        yield validate(Shape, _field(record, "workload") or record, where)

    def _listed(self, folder: str, suffix: str) -> list[str]:
        return [
            path for path in self.location.files(str(self.root / folder)) if path.endswith(suffix)
        ]

    def _candidates(self, likeliest: str, folder: str, *names: str) -> Iterator[str]:
        """A record's name need not be its file's. A listing is slow, so it comes last."""
        yield str(self.root / likeliest)
        listed = self._listed(folder, ".json")
        named = [path for path in listed if any(name in path for name in names)]
        yield from sorted(named, key=lambda path: PurePosixPath(path).stem != names[-1]) or listed

    def _records(self, paths: Iterator[str]) -> Iterator[tuple[str, Any]]:
        for path in paths:
            if file := self.location.find(path):
                yield path, parse_json(read_source(file), self.location.describe(path))


def is_same_name(ours: object, theirs: str) -> bool:
    """Early traces put a solution's author after its definition, and its own file before."""
    if not isinstance(ours, str):
        return False
    words, others = ours.split("_"), theirs.split("_")
    return any(words[shift:] + words[:shift] == others for shift in range(len(words)))


def _field(record: Any, name: str) -> Any:
    return record.get(name) if isinstance(record, dict) else None


def _is_solution_file(path: str) -> bool:
    return path.endswith(".json") and "solution" in path


def read_solution(file: Path) -> Solution:
    """A solution's JSON, or one source file whose function is `run`."""
    text = read_source(file)
    if file.suffix in _BARE_SOURCES:
        sources = [{"path": file.name, "content": text}]
        spec = {"entry_point": f"{file.name}::run"}
        return validate(Solution, {"name": file.name, "spec": spec, "sources": sources}, str(file))
    return validate(Solution, parse_json(text, str(file)), str(file))
