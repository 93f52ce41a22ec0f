"""Find the tools' console output in logs, code blocks and JSON strings."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.figure import Figure
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.json import json_lines, json_pointer, looks_like_json
from kernelindex.readers.lexicon.words import word_list
from kernelindex.readers.paths import suffix
from kernelindex.readers.text import decode, head, per_snapshot, plainly_typed, unfenced
from kernelindex.readers.tools import blas, cutlass, gbench, llama_bench, nccl, nvbench, serving
from kernelindex.readers.tools.collector import Collector
from kernelindex.readers.tools.rows import Lines

Parser = Callable[[Lines, Collector], Iterator[Figure]]

# Reader: a word that is quick to look for, the pattern that confirms it, and the parser.
_TOOLS: dict[str, tuple[str, re.Pattern[str], Parser]] = {
    "nvbench": ("CPU Time", nvbench.CONSOLE_MARKER, nvbench.read_console),
    "gbench": ("Iterations", gbench.CONSOLE_MARKER, gbench.read_console),
    "serve-console": ("Serving Benchmark", serving.CONSOLE_MARKER, serving.read_console),
    "llama-bench": ("t/s", llama_bench.CONSOLE_MARKER, llama_bench.read_console),
    "cutlass-profiler": ("OperationKind", cutlass.CONSOLE_MARKER, cutlass.read_console),
    "rocblas-bench": ("blas-G", blas.ROCBLAS_MARKER, blas.read_console),
    "hipblaslt-bench": ("hipblaslt-Gflops", blas.HIPBLASLT_MARKER, blas.read_console),
    "nccl-tests": ("busbw", nccl.CONSOLE_MARKER, nccl.read_console),
}
_QUOTING_SUFFIXES = word_list("lexicon.quoting_suffixes")
_MARKDOWN_SUFFIXES = ("md", "markdown")
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_HEADING_OR_SENTENCE = re.compile(
    r"^#{1,6} \S|^[A-Z*>-](?:[^\s|]* ){4,}[^\s|]*[.:!]$", re.MULTILINE
)


def _tools_in(text: str) -> list[str]:
    return [
        name for name, (word, marker, _) in _TOOLS.items() if word in text and marker.search(text)
    ]


@per_snapshot
def tools_in_log(snapshot: Snapshot) -> list[str]:
    """The tools whose output this is; none for a document, which has a reader of its own."""
    start = head(snapshot)
    if not start or suffix(snapshot) in _QUOTING_SUFFIXES or re.match(r"\s*<[!?a-zA-Z]", start):
        return []
    text = plainly_typed(unfenced(decode(snapshot)))
    tools = _tools_in(text)
    if tools and _FENCE.search(text):
        return []
    # NVBench's own report is Markdown with headings.
    is_report = "nvbench" in tools and text.lstrip().startswith(("# Devices", "# Benchmark Res"))
    if tools and suffix(snapshot) in _MARKDOWN_SUFFIXES and not is_report:
        return [] if _HEADING_OR_SENTENCE.search(text) else tools
    return tools


def read_text(text: str, first_line: int, collector: Collector) -> Iterator[Figure]:
    text = plainly_typed(text)
    parsers = dict.fromkeys(_TOOLS[name][2] for name in _tools_in(text))
    lines = list(enumerate(text.split("\n"), first_line)) if parsers else []
    for parse in parsers:
        yield from parse(lines, collector)


def read_log(collector: Collector) -> Iterator[Figure]:
    if looks_like_json(collector.snapshot) and (values := _json_values(collector.snapshot)):
        return _read_strings(values, collector)
    return read_text(unfenced(decode(collector.snapshot)), 1, collector)


def _json_values(snapshot: Snapshot) -> list[tuple[int, Any]]:
    """Nothing for a log that merely starts with a line of JSON."""
    try:
        return list(json_lines(snapshot))
    except LimitError:
        raise
    except InputError:
        if suffix(snapshot) in ("json", "jsonl"):
            raise
        return []


def _strings(value: Any, pointer: str) -> Iterator[tuple[str, str]]:
    """Each text with its pointer. A list of texts is taken as the lines of one."""
    if isinstance(value, str):
        yield pointer, value
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        yield pointer, "\n".join(item.removesuffix("\n") for item in value)
    elif isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(inner, pointer + json_pointer(step))


def _read_strings(values: list[tuple[int, Any]], collector: Collector) -> Iterator[Figure]:
    # Container logs hold one line of output in each JSON line, always under the same key.
    streams: dict[str, list[tuple[int, str]]] = {}
    for line, value in values:
        for pointer, text in _strings(value, ""):
            text = plainly_typed(text).replace("\r\n", "\n").rstrip("\n")
            if "\n" not in text:
                streams.setdefault(pointer, []).append((line, text))
                continue
            for figure in read_text(text, 1, collector):
                figure.line, figure.pointer = line if len(values) > 1 else None, pointer
                yield figure
    for pointer, stream in streams.items():
        for figure in read_text("\n".join(text for _, text in stream), 1, collector):
            figure.line, figure.pointer = stream[(figure.line or 1) - 1][0], pointer
            yield figure
