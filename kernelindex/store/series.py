"""Store each series once, and read it back."""

import json
import sqlite3
from dataclasses import fields
from operator import attrgetter
from typing import get_args

from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure, Series
from kernelindex.model.ids import digest
from kernelindex.model.origin import Origin
from kernelindex.model.terms import Method, Metric
from kernelindex.store.codes import to_json
from kernelindex.store.text import searchable_text

SERIES_FIELDS = tuple(field.name for field in fields(Series) if field.name != "context")
_METRICS, _METHODS = get_args(Metric), get_args(Method)
_scalars = attrgetter(*SERIES_FIELDS)
_INSERT = (
    f"INSERT INTO series (document_id, uid, {', '.join(SERIES_FIELDS)}, context)"
    f" VALUES ({', '.join('?' * (len(SERIES_FIELDS) + 3))}) ON CONFLICT (uid) DO NOTHING"
)


def sentence_of(figure: Figure) -> str | None:
    """A prose series is stored once for each sentence, so that its words find no other claim."""
    return figure.quote or "" if figure.series.method == "prose" else None


def _uid(origin: Origin, sentence: str | None, values: tuple[object, ...]) -> str:
    return f"{digest(chr(0).join(map(str, (origin.document, sentence, *values))), 8):016x}"


def find_series(connection: sqlite3.Connection, origin: Origin, figure: Figure) -> int | None:
    values = (*_scalars(figure.series), to_json(figure.series.context))
    uid = _uid(origin, sentence_of(figure), values)
    found = connection.execute("SELECT id FROM series WHERE uid = ?", (uid,)).fetchone()
    return found[0] if found else None


def intern_series(
    connection: sqlite3.Connection,
    document_id: int,
    origin: Origin,
    series: Series,
    sentence: str | None,
) -> int:
    """The series' row id."""
    if series.metric not in _METRICS or series.method not in _METHODS:
        raise InputError(
            f"{origin.document}: its reader gave an unknown metric or method "
            f"({series.metric!r}, {series.method!r})."
        )
    values = (*_scalars(series), to_json(series.context))
    uid = _uid(origin, sentence, values)
    while not (inserted := connection.execute(_INSERT, (document_id, uid, *values))).rowcount:
        found = connection.execute("SELECT id, document_id FROM series WHERE uid = ?", (uid,))
        known, owner = found.fetchone()
        if owner == document_id:
            return int(known)
        uid = _uid(origin, uid, values)  # taken by a document that once had this name
    series_id = inserted.lastrowid
    assert series_id is not None
    connection.execute(
        "INSERT INTO series_text (rowid, names, rest) VALUES (?, ?, ?)",
        (series_id, *searchable_text(series, sentence, origin)),
    )
    return series_id


def load_series(connection: sqlite3.Connection, series_id: int) -> Series:
    *scalars, context = connection.execute(
        f"SELECT {', '.join(SERIES_FIELDS)}, context FROM series WHERE id = ?", (series_id,)
    ).fetchone()
    values = dict(zip(SERIES_FIELDS, scalars, strict=True))
    values["is_baseline"] = bool(values["is_baseline"])
    return Series(**values, context=json.loads(context))
