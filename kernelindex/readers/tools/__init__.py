"""The output of benchmark tools, recognised by its content."""

from collections.abc import Callable, Iterator
from functools import partial

from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.base import Reader
from kernelindex.readers.tools import blas, cutlass, gbench, llama_bench, nvbench, serving
from kernelindex.readers.tools.collector import Collector
from kernelindex.readers.tools.console import read_log, read_text, tools_in_log

__all__ = ["READERS", "embedded"]


def embedded(text: str, first_line: int, snapshot: Snapshot) -> Iterator[Figure]:
    """The figures of any tool's console output in `text`, a part of the snapshot's document."""
    return read_text(text, first_line, Collector(snapshot))


def _reader(
    name: str,
    is_result_file: Callable[[Snapshot], bool] = lambda snapshot: False,
    read_file: Callable[[Collector], Iterator[Figure]] = read_log,
) -> Reader:
    """A tool's reader takes both the files that it saves and logs of what it prints."""

    def recognises(snapshot: Snapshot) -> bool:
        return is_result_file(snapshot) or name in tools_in_log(snapshot)

    def read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
        collector = Collector(snapshot, note)
        return collector.finish(
            read_file(collector) if is_result_file(snapshot) else read_log(collector)
        )

    return Reader(name, recognises, read)


READERS = (
    _reader("nvbench", nvbench.recognises, nvbench.read),
    _reader("gbench", gbench.recognises, gbench.read),
    _reader("sglang-serve", serving.is_sglang, serving.read),
    _reader("vllm-serve", serving.is_vllm, serving.read),
    _reader("serve-console"),
    _reader("llama-bench", llama_bench.recognises, llama_bench.read),
    _reader("cutlass-profiler", cutlass.recognises, cutlass.read),
    _reader("rocblas-bench", partial(blas.is_table, library="rocblas"), blas.read),
    _reader("hipblaslt-bench", partial(blas.is_table, library="hipblaslt"), blas.read),
    _reader("nccl-tests"),
)
