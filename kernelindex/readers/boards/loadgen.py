"""The summary log that MLPerf's LoadGen writes for one run."""

import re
from collections.abc import Iterator
from typing import Any

from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.base import Reader
from kernelindex.readers.boards.json_values import changed_format
from kernelindex.readers.tables.series import SeriesPool
from kernelindex.readers.text import decode, head, split_lines

NAME = "mlperf-loadgen-log"

_BANNER = re.compile(r"\s*=+\s*\nMLPerf Results Summary\s*\n")
_VALIDITY = re.compile(r"^\s*Result is *: *(\w+)", re.MULTILINE)
_SCENARIO = re.compile(r"^\s*Scenario *: *(\w+)", re.MULTILINE)
_FIGURE_LINE = re.compile(
    r"\s*(?P<label>[^:]{1,80}?) *: *(?P<number>\d+(?:\.\d+)?(?:e[-+]?\d\d?)?)\s*"
)
_RATE = re.compile(r"(?:completed )?(?P<items>samples|tokens) per second")
_LATENCY = re.compile(
    r"(?:(?P<named>min|max|mean)|(?P<percentile>[\d.]+)(?:th)? percentile) "
    r"(?P<measure>latency|first token latency|time (?:to|per) output token) \(ns\)"
)
_MEASURES = {"latency": "e2el", "first token latency": "ttft"}
_TITLES = {
    "output": "output throughput",
    "requests": "request throughput",
    "e2el": "end-to-end latency",
    "ttft": "TTFT",
    "tpot": "TPOT",
}
_RESULT_PATH = re.compile(
    r"(?P<division>closed|open)/(?P<submitter>[^/]+)/results/(?P<system>[^/]+)/(?P<model>[^/]+)/"
)
_ROUND = re.compile(r"inference_results_(v\d+\.\d+)")


def _recognises(snapshot: Snapshot) -> bool:
    return _BANNER.match(head(snapshot)) is not None


def _read(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    text = decode(snapshot)
    validity = _VALIDITY.search(text)
    if validity is None:
        raise changed_format(snapshot, NAME, "the line 'Result is'")
    if validity[1] != "VALID":
        note(f"{snapshot.name}: left out a run that LoadGen found {validity[1]}.")
        return
    place = _RESULT_PATH.search(snapshot.name.replace("\\", "/"))
    scenario, round_ = _SCENARIO.search(text), _ROUND.search(snapshot.origin.document)
    context = {
        "per": "system",
        "round": round_ and round_[1],
        "division": place and place["division"],
        "model": place and place["model"],
        "scenario": scenario and scenario[1],
    }
    system = f"{place['submitter']} {place['system']} {place['model']}" if place else "LoadGen"
    pool, seen = SeriesPool(), set()
    for line, content in enumerate(split_lines(text), 1):
        found = _FIGURE_LINE.fullmatch(content)
        meaning = found and _meaning(found["label"].lower())
        if not found or not meaning or not 0 < float(found["number"]) < 1e18:
            continue
        # The headline figure is printed again among the statistics.
        if (key := "\t".join(map(str, meaning.values()))) not in seen:
            seen.add(key)
            measure = meaning.pop("measure")
            series = pool.get(
                subject=f"{system} {_TITLES[measure]}",
                operation="serving",
                device=place and place["system"],
                context={**context, "measure": measure},
                **meaning,
            )
            yield Figure(series, found["label"].lower(), float(found["number"]), line=line)


def _meaning(label: str) -> dict[str, Any] | None:
    if rate := _RATE.fullmatch(label):
        measure = "output" if rate["items"] == "tokens" else "requests"
        return {"metric": "throughput", "unit": f"{rate['items']}/s", "measure": measure}
    if latency := _LATENCY.fullmatch(label):
        percentile = re.sub(r"\.0*$|(?<=\.\d)0+$", "", latency["percentile"] or "")
        statistic = latency["named"] or ("median" if percentile == "50" else f"p{percentile}")
        measure = _MEASURES.get(latency["measure"], "tpot")
        return {"metric": "latency", "unit": "ns", "statistic": statistic, "measure": measure}
    return None


READER = Reader(NAME, _recognises, _read)
