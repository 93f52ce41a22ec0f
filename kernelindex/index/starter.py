"""The claims that a new index starts with: figures, permalinks and hashes, but no sentences."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from kernelindex.index.share import import_export, write_export
from kernelindex.model.resources import bundled
from kernelindex.store import Store
from kernelindex.store.transfer.dump import dump
from kernelindex.store.transfer.lines import Line

KeepContext = Callable[[str, Any], bool]


def starter_file() -> Path:
    return bundled("data") / "starter.jsonl"


def load_starter(store: Store) -> int:
    if not starter_file().exists():
        return 0
    return import_export(store, starter_file(), keep_times=True)["claim"]


def write_starter(
    store: Store,
    claim_ids: Iterable[str],
    path: Path,
    keep_context: KeepContext = lambda key, value: True,
) -> int:
    """Write these claims and the timings they link to, as their document's last reading has them.

    Returns how many that makes.
    """
    stream = dump(store, map(store.row_of, claim_ids), contents=False)
    return write_export(store, _figures_only(stream, keep_context), path)["claim"]


def _figures_only(stream: Iterable[Line], keep_context: KeepContext) -> Iterator[Line]:
    def kept(context: dict[str, Any] | None) -> dict[str, Any]:
        return {key: value for key, value in (context or {}).items() if keep_context(key, value)}

    last, claims = 0, 0
    series: dict[int, Line] = {}
    for line in stream:
        if line.type == "document":
            # Even where every figure was chosen, `sync` must read the document for its quotes.
            version = line.versions[-1].model_copy(update={"completed_at": None})
            last, series = len(line.versions) - 1, {}
            yield line.model_copy(update={"versions": [version]})
        elif line.type == "series":
            series[line.number] = line.model_copy(update={"context": kept(line.context)})
        elif line.type == "claim" and line.version == last:
            if line.series in series:
                yield series.pop(line.series)
            bare = {"version": 0, "quote": None, "details": kept(line.details) or None}
            claims += 1
            yield line.model_copy(update=bare)
        elif line.type == "end":
            yield line.model_copy(update={"claims": claims})
        elif line.type == "header":
            yield line
