"""GPU MODE's competitions, from the site and from the dataset. Scores are seconds."""

import re
from collections.abc import Iterator
from typing import Any

from kernelindex.model.figure import Figure, Series
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Shape
from kernelindex.model.vocabulary import canonical_axis, operation_of
from kernelindex.readers.base import Reader
from kernelindex.readers.boards.json_values import (
    at,
    changed_format,
    date_at,
    first_value,
    id_at,
    list_at,
    note_unread_dates,
    positive_at,
    sizes_in,
    sizes_key,
    table_at,
    text_at,
)
from kernelindex.readers.formats.json import json_pointer, load_json
from kernelindex.readers.tables.series import (
    SeriesPool,
    Skipped,
    spread_of,
    without_blanks,
    workload_name,
)

SITE, DATASET = "gpumode-board", "gpumode-hf-rows"

# From `ranking_by` in each task of gpu-mode/reference-kernels. A newer board's rule is unknown.
_SCORED_BY_LAST_SHAPE = re.compile(
    r"(conv2d|grayscale|histogram|matmul|prefixsum|sort|vectoradd|vectorsum)(_v2)?"
)
_SCORED_BY_GEOMEAN = re.compile(
    r"amd-[\w-]+|(modal_)?nvfp4_\w+|gated_deltanet_\w+|trimul|causal_conv1d|fp8_quant"
    r"|qr(_v2)?|eigh|cholesky|princeton_cross_entropy"
)
# The dataset's oldest rows give only the number of their board.
_BOARD_NAMES = {"399": "amd-fp8-mm", "430": "amd-mixture-of-experts", "463": "amd-mla-decode"}
_SHAPE_MEAN = re.compile(r"benchmark\.(\d+)\.mean")


def _operation(board: str) -> str | None:
    return operation_of(re.sub(r"-mm$", "-gemm", board))


def _shape(board: str, spec: dict[str, Any]) -> Shape | None:
    sizes = sizes_in({name: size for name, size in spec.items() if name != "seed"})
    return {canonical_axis(name, _operation(board)): size for name, size in sizes.items()} or None


def _series(pool: SeriesPool, board: str, entry: Any, runner: str | None, **fields: Any) -> Series:
    submission, author = id_at(entry, "submission_id"), text_at(entry, "user_name")
    context = {"board": board, "submission_id": submission, "author": author}
    return pool.get(
        subject=f"{author or f'submission {submission}'} on {board}",
        operation=_operation(board),
        device=runner,
        measured_on=date_at(entry, "submission_time"),
        context={**context, **fields.pop("context", {})},
        **fields,
    )


def _score_series(
    pool: SeriesPool, board: str, entry: Any, runner: str | None, **context: Any
) -> Series:
    if _SCORED_BY_GEOMEAN.fullmatch(board):
        statistic, context["scored_on"] = "geomean", "all shapes"
    elif _SCORED_BY_LAST_SHAPE.fullmatch(board):
        statistic, context["scored_on"] = "mean", "last shape"
    else:
        statistic = None
    fields = {"statistic": statistic, "workload": f"gpumode/{board}/score", "context": context}
    return _series(pool, board, entry, runner, metric="latency", unit="s", **fields)


def _recognises_board(snapshot: Snapshot) -> bool:
    board = table_at(first_value(snapshot, '"data"'), "data")
    return isinstance(board.get("rankings"), dict) and "gpu_types" in board


def _read_board(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    """Each entrant's best score and rank. `prev_score` is a gap between rows, not a result."""
    reply = at(load_json(snapshot), "data")
    board = text_at(reply, "name")
    if board is None or not isinstance(at(reply, "rankings"), dict):
        raise changed_format(snapshot, SITE, "a name and rankings")
    last = [None, *list_at(reply, "benchmarks")][-1]
    shape = _shape(board, table_at(last)) if _SCORED_BY_LAST_SHAPE.fullmatch(board) else None
    ranked_on = {"as_of": snapshot.origin.retrieved_at[:10]}
    pool, skipped = SeriesPool(), Skipped()
    for runner in reply["rankings"]:
        for index, entry in enumerate(list_at(reply, "rankings", runner)):
            place = json_pointer("data", "rankings", runner, index)
            score = positive_at(entry, "score")
            if score is None:
                skipped.add("entries with no score", place)
                continue
            entrant = text_at(entry, "user_name") or id_at(entry, "submission_id")
            key = f"{board}\t{runner}\t{entrant}"
            series = _score_series(pool, board, entry, runner, runner_label=runner)
            yield Figure(series, f"{key}\tscore", score, shape, pointer=f"{place}/score")
            if rank := positive_at(entry, "rank"):
                series = _series(pool, board, entry, runner, metric="rank", context=ranked_on)
                yield Figure(series, f"{key}\trank", rank, pointer=f"{place}/rank")
    entries = (entry for name in reply["rankings"] for entry in list_at(reply, "rankings", name))
    note_unread_dates(snapshot, entries, "submission_time", note)
    skipped.report(snapshot.name, note)


def _is_submission(row: Any) -> bool:
    names = table_at(row).keys()
    return {"submission_id", "leaderboard_id"} <= names and bool({"run_score", "score"} & names)


def _recognises_rows(snapshot: Snapshot) -> bool:
    rows = list_at(first_value(snapshot, '"submission_id"'), "rows")
    return bool(rows) and _is_submission(at(rows[0], "row"))


def _read_rows(snapshot: Snapshot, note: Note) -> Iterator[Figure]:
    rows = [at(wrapper, "row") for wrapper in list_at(load_json(snapshot), "rows")]
    if not rows or not all(map(_is_submission, rows)):
        raise changed_format(snapshot, DATASET, "rows of submissions with scores")
    pool, skipped = SeriesPool(), Skipped()
    for index, row in enumerate(rows):
        place = f"/rows/{index}/row"
        prefix = "run_" if "run_score" in row else ""
        score = positive_at(row, f"{prefix}score")
        if at(row, f"{prefix}passed") is not True:
            skipped.add("failed runs", place)
        elif score is None or str(text_at(row, f"{prefix}mode")).lower() != "leaderboard":
            skipped.add("runs that were not ranked", place)
        else:
            number = id_at(row, "leaderboard_id") or ""
            board = text_at(row, "problem_name") or _BOARD_NAMES.get(number, f"board {number}")
            runner = text_at(row, "run_system_info", "gpu") or text_at(row, "runner")
            facts = {
                "code_id": id_at(row, "code_id"),
                "versions": without_blanks({"torch": text_at(row, "run_system_info", "torch")}),
            }
            key = f"{number}\t{id_at(row, 'submission_id')}\t{id_at(row, 'run_id') or runner}"
            series = _score_series(pool, board, row, runner, **facts)
            yield Figure(series, f"{key}\tscore", score, pointer=f"{place}/{prefix}score")
            for field, figure in _shape_means(pool, board, row, runner, facts):
                figure.key, figure.pointer = f"{key}\t{figure.key}", f"{place}/run_result/{field}"
                yield figure
    note_unread_dates(snapshot, rows, "submission_time", note)
    skipped.report(snapshot.name, note)


def _shape_means(
    pool: SeriesPool, board: str, row: Any, runner: str | None, facts: dict[str, Any]
) -> Iterator[tuple[str, Figure]]:
    """Per-shape times, which are nanoseconds written as text."""
    result = table_at(row, "run_result")
    for field in result:
        found, mean = _SHAPE_MEAN.fullmatch(field), positive_at(result, field)
        if found is None or mean is None:
            continue
        written = text_at(result, f"benchmark.{found[1]}.spec") or ""
        spec = dict(re.findall(r"(\w+): *([^;]*[^;\s])", written))
        options = {name: value for name, value in spec.items() if name not in sizes_in(spec)}
        fields = {"metric": "latency", "unit": "ns", "statistic": "mean"}
        workload = workload_name(f"gpumode/{board}", options)
        context = {**options, **facts}
        series = _series(pool, board, row, runner, workload=workload, context=context, **fields)
        deviation = positive_at(result, f"benchmark.{found[1]}.std")
        details = spread_of(deviation, mean) or None
        key = f"{sizes_key(sizes_in(spec))}\t{sorted(options.items())}"
        yield field, Figure(series, key, mean, _shape(board, spec), details=details)


READERS = (
    Reader(SITE, _recognises_board, _read_board),
    Reader(DATASET, _recognises_rows, _read_rows),
)
