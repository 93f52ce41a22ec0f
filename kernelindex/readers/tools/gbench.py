"""Google Benchmark: JSON, CSV and console output."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.figure import Figure
from kernelindex.model.gpus import Hardware, parse_gpu
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Metric, Shape
from kernelindex.model.units import parse_unit
from kernelindex.model.vocabulary import canonical_axis, operation_of, parse_dtype
from kernelindex.readers.formats.data_files import open_grid
from kernelindex.readers.formats.json import json_pointer, json_values, load_json, looks_like_json
from kernelindex.readers.lexicon.dates import parse_date
from kernelindex.readers.lexicon.names import only_one
from kernelindex.readers.lexicon.numbers import plain_number
from kernelindex.readers.text import decode
from kernelindex.readers.tools.collector import CPU_ONLY, Collector
from kernelindex.readers.tools.rows import Lines, ResultRow, grid_rows, has_columns, has_keys

_AGGREGATE_SUFFIX = re.compile(r"_(mean|median|stddev|cv|min|max|BigO|RMS)$")
_RESULT_AGGREGATES = re.compile(r"mean|median|min|max|p\d+")
_TIMERS = {"manual_time": "manual", "real_time": "wall clock", "process_time": "process time"}
_RUN_OPTIONS = ("iterations", "repeats", "min_time", "min_warmup_time")
_ARGUMENT_SEPARATOR = re.compile(r"/(?![^<>]*>)")
_GPU_KEY = re.compile(r"gpu(?:[_ ](?:name|model|architecture))?|(?:\w+[_ ])?device[_ ]?name|device")
_COMMIT_KEY = re.compile(r"(?:git[_ ])?(?:commit(?:[_ ](?:hash|sha))?|sha)")
_UNESCAPED_BACKSLASH = re.compile(r'(\\["\\])|\\')
_RATE_COUNTER = re.compile(r"[kmgtp]?flops|.*(?:/s|/sec|_per_sec(?:ond)?)")

CONSOLE_MARKER = re.compile(r"Benchmark +Time +CPU +Iterations")
_TIME = r"(\d+(?:\.\d+)?(?:e[-+]\d+)?) (ns|us|ms|s)"
_CONSOLE_ROW = re.compile(rf"(?<!\S)((?:\S|(?<=[,<]) | (?=>))+) +{_TIME} +{_TIME} +\d+(.*)")
_PRINTED_RATE = re.compile(r"(?:(\S+)=)?(\d+(?:\.\d+)?)([kKMGTP]?i?)(B| items)?/s")


class _Run(NamedTuple):
    """What the file's `context` says of all its benchmarks."""

    hardware: Hardware | None = None
    on_cpu: bool = False
    commit: str | None = None
    date: str | None = None


def recognises(snapshot: Snapshot) -> bool:
    return has_keys(snapshot, "benchmarks", "real_time", "cpu_time") or has_columns(
        snapshot, "name", "real_time", "cpu_time", "time_unit"
    )


def read(collector: Collector) -> Iterator[Figure]:
    if not looks_like_json(collector.snapshot):
        for row in grid_rows(open_grid(collector.snapshot), collector.note):
            yield from _figures(row, _Run(), collector)
        return
    document = _load(collector.snapshot)
    with collector.checking_json("Google Benchmark"):
        run = _run_of(document.get("context") or {})
        for index, written in enumerate(document["benchmarks"]):
            row = ResultRow.of(written, pointer=json_pointer("benchmarks", index))
            yield from _figures(row, run, collector)


def _load(snapshot: Snapshot) -> Any:
    try:
        return load_json(snapshot)
    except LimitError:
        raise
    except InputError:
        # Early writers left the backslashes of Windows paths unescaped, and wrote nan and inf.
        text = _UNESCAPED_BACKSLASH.sub(lambda found: found[1] or "\\\\", decode(snapshot))
        text = re.sub(r'(?<=": )-?(?:nan|inf)\b', "null", text)
        if text == decode(snapshot):
            raise
        return next(json_values(text, snapshot.name))[1]


def _run_of(context: dict[str, Any]) -> _Run:
    stated = {key.lower(): str(value).strip() for key, value in context.items()}
    devices = [value for key, value in stated.items() if _GPU_KEY.fullmatch(key)]
    named = [hardware for name in devices if not name.isdigit() and (hardware := parse_gpu(name))]
    commits = (value for key, value in stated.items() if _COMMIT_KEY.fullmatch(key))
    return _Run(
        max(named, key=lambda hardware: hardware.gpu is not None, default=None),
        on_cpu=bool(devices) and all(name.lower() in ("none", "cpu") for name in devices),
        commit=next((text for text in commits if re.fullmatch("[0-9a-f]{7,40}", text)), None),
        date=parse_date(stated.get("date", "")),
    )


def _figures(
    row: ResultRow, run: _Run, collector: Collector, rates: dict[str, str] | None = None
) -> Iterator[Figure]:
    """The figures of one benchmark. `rates` gives the units of rates that the console scaled."""
    name, statistic = _name_and_statistic(row)
    if row.setting("error_occurred") or row.setting("skipped"):
        collector.leave_out("failed or skipped runs")
        return
    if statistic and not _RESULT_AGGREGATES.fullmatch(statistic):
        collector.leave_out("rows of spread or complexity")
        return
    subject, shape, context = _parse_name(name)
    fields = {
        "subject": subject,
        "operation": operation_of(subject.partition("<")[0]),
        "statistic": statistic,
        "dtype": only_one(map(parse_dtype, re.findall(r"\w+", name.partition("<")[2]))),
        "measured_commit": run.commit,
        "measured_on": run.date,
    }
    context |= {"tool": "Google Benchmark", **(CPU_ONLY if run.on_cpu else {})}
    label = row.text("label")
    for field, metric, unit in _measures(row, rates):
        series = collector.series(metric, unit, run.hardware, context, **fields)
        details = {"label": label} if label else None
        yield from row.figure(field, series, f"{name}|{statistic or ''}", shape, details)


def _name_and_statistic(row: ResultRow) -> tuple[str, str | None]:
    name = row.text("name")
    if row.text("run_type"):
        return row.text("run_name") or name, row.keyword("aggregate_name") or None
    suffix = _AGGREGATE_SUFFIX.search(name)
    return (name[: suffix.start()], suffix[1]) if suffix else (name, None)


def _parse_name(name: str) -> tuple[str, Shape, dict[str, Any]]:
    """Splits a name into subject, shape and context: family/8/key:value/manual_time."""
    family, *arguments = _ARGUMENT_SEPARATOR.split(name)
    operation = operation_of(family)
    subject = [family]
    shape: Shape = {}
    context: dict[str, Any] = {}
    for argument in arguments:
        key, _, value = argument.rpartition(":")
        size = plain_number(value)
        if argument in _TIMERS:
            context["timer"] = _TIMERS[argument]
        elif key in _RUN_OPTIONS:
            continue
        elif size is None:
            subject.append(argument)
        else:
            # A bare argument's meaning is not stated: 8 may stand for 2^8 bytes.
            shape[canonical_axis(key, operation) if key else f"arg{len(shape)}"] = size
    return "/".join(subject), shape, context


def _measures(row: ResultRow, rates: dict[str, str] | None) -> Iterator[tuple[str, Metric, str]]:
    # The author times GPU work into real_time; cpu_time is the host's and may be absurd.
    yield "real_time", "latency", row.keyword("time_unit") or "ns"
    if rates is None:
        rates = {
            name: _counter_unit(name)
            for name in row.values
            # A whole number of "Flops" is a count of operations, not a rate.
            if _RATE_COUNTER.fullmatch(name)
            and not (name == "flops" and (row.number(name) or 0.0).is_integer())
        }
    for name, unit in rates.items():
        if parsed := parse_unit(unit):
            yield name, parsed.metric, unit


def _counter_unit(name: str) -> str:
    amount = re.sub(r"/s(ec)?$|_per_sec(ond)?$", "", name)
    if flops := re.fullmatch(r"([kmgtp]?)flops?", amount):
        return f"{flops[1].upper()}FLOP/s"
    if size := re.fullmatch(r"([kmgt]?)(i?)(?:b|bytes)", amount):
        return f"{size[1].upper()}{size[2]}B/s"
    return f"{amount}/s"


def read_console(lines: Lines, collector: Collector) -> Iterator[Figure]:
    started = False
    for line, text in lines:
        started = started or CONSOLE_MARKER.search(text) is not None
        if started and len(text) < 2000 and (found := _CONSOLE_ROW.search(text)):
            values = {"name": found[1], "real_time": found[2], "time_unit": found[3]}
            rates = {}
            for name, number, scale, old_unit in _PRINTED_RATE.findall(found[6]):
                name = name or ("bytes_per_second" if old_unit == "B" else "items_per_second")
                if unit := _printed_unit(name.lower(), scale):
                    values[name], rates[name.lower()] = number, unit
            yield from _figures(ResultRow.of(values, line), _Run(), collector, rates)


def _printed_unit(name: str, scale: str) -> str | None:
    if name == "bytes_per_second":  # scaled by 1024 whether or not the "i" is printed
        return f"{scale[0].upper()}iB/s" if scale else "B/s"
    if name in ("flops", "flop/s"):
        return f"{scale.upper()}FLOP/s"
    if name == "items_per_second" and scale in ("", "k", "M", "G"):
        return f"{scale} items/s".strip()
    return None
