"""KernelBench's baseline timings: level, then problem file, then statistics in ms."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.vocabulary import operation_of
from kernelindex.readers.base import Reader
from kernelindex.readers.boards.json_values import (
    changed_format,
    first_value,
    positive_at,
    text_at,
)
from kernelindex.readers.formats.json import json_pointer, load_json
from kernelindex.readers.tables.series import SeriesPool, Skipped, spread_of
from kernelindex.readers.text import decode

NAME = "kernelbench-timing"

_LEVEL = re.compile(r"level(\d{1,2})")
_FILE_NAME = re.compile(r"baseline_time_torch(?:_compile_([\w-]+))?\.json$", re.IGNORECASE)
_PROBLEM_FILE = re.compile(r"[^/\\]+\.py")


def _levels(document: Any) -> dict[str, dict[str, Any]]:
    items = document.items() if isinstance(document, dict) else ()
    return {
        level: problems
        for level, problems in items
        if _LEVEL.fullmatch(level) and isinstance(problems, dict)
    }


def _recognises(snapshot: Snapshot) -> bool:
    return bool(_levels(first_value(snapshot, '"level', '"num_trials"')))


def _read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    levels = _levels(load_json(snapshot))
    if not levels:
        raise changed_format(snapshot, NAME, "a table such as level1")
    implementation = _implementation(snapshot.name)
    pool, skipped, lines = SeriesPool(), Skipped(), _Lines(decode(snapshot))
    for level, problems in levels.items():
        for problem, timing in problems.items():
            lines.advance_to(problem)
            mean = positive_at(timing, "mean")
            if mean is None:
                skipped.add("problems with no timing", json_pointer(level, problem))
                continue
            title = problem.removesuffix(".py")
            source_hash = _problem_hash(snapshot, level, problem)
            version = source_hash or _commit_version(snapshot)
            series = pool.get(
                metric="latency",
                unit="ms",
                subject=f"{implementation} {title}",
                operation=operation_of(title),
                workload=version and f"kernelbench/{level}/{title}/{version[:19]}",
                is_baseline=True,
                statistic="mean",
                # Some folders mix GPU models, so only the entry itself is trusted.
                device=text_at(timing, "hardware"),
                context={
                    "level": int(level.removeprefix("level")),
                    "problem": problem,
                    "problem_hash": source_hash,
                    "implementation": implementation,
                },
            )
            yield Figure(
                series,
                f"{level}\t{problem}\tmean",
                mean,
                line=lines.advance_to("mean"),
                pointer=json_pointer(level, problem, "mean"),
                details=spread_of(positive_at(timing, "std"), mean) or None,
            )
    skipped.report(snapshot.name, note)


def _implementation(path: str) -> str:
    """Eager or compiled PyTorch, which only the file's name tells."""
    named = _FILE_NAME.search(path)
    if named is None:
        return "PyTorch"
    return f"torch.compile ({named[1].replace('_', ', ')})" if named[1] else "PyTorch eager"


def _problem_hash(snapshot: Snapshot, level: str, problem: str) -> str | None:
    """The hash of a problem's file, whose shapes have changed under the same name."""
    if not _PROBLEM_FILE.fullmatch(problem):
        return None
    source = snapshot.sibling(f"../../../KernelBench/{level}/{problem}")
    return None if source is None else f"sha256:{hashlib.sha256(source).hexdigest()}"


def _commit_version(snapshot: Snapshot) -> str | None:
    """The commit in place of that hash, since timings of one commit share their shapes."""
    origin = snapshot.origin
    return f"commit:{origin.commit}" if origin.commit and not origin.uncommitted else None


class _Lines:
    """Finds the lines of keys, which must be asked for in the order of the text."""

    def __init__(self, text: str) -> None:
        self._text, self._offset, self._line = text, 0, 1

    def advance_to(self, key: str) -> int | None:
        found = self._text.find(json.dumps(key), self._offset)
        if found == -1:
            self._offset = len(self._text)
            return None
        self._line += self._text.count("\n", self._offset, found)
        self._offset = found
        return self._line


READER = Reader(NAME, _recognises, _read)
