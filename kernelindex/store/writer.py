"""Write the claims of one document, a version at a time."""

import sqlite3
from collections.abc import Iterable, Mapping
from math import isfinite
from operator import attrgetter
from typing import Any, NamedTuple

from kernelindex.model.assemble import base_values
from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure
from kernelindex.model.identity import agrees, restated_field
from kernelindex.model.ids import qualifiers_conflict, variant_id
from kernelindex.model.terms import Relation
from kernelindex.model.units import base_scale
from kernelindex.store.aliases import rename_claims
from kernelindex.store.bulk import insert_columns
from kernelindex.store.codes import (
    BOUNDS,
    CURRENT,
    IN_JSON_LIST,
    RELATIONS,
    RETRACTED,
    to_json,
)
from kernelindex.store.known import Known, KnownClaims
from kernelindex.store.records import KEEP_READING, RecordReader
from kernelindex.store.series import intern_series, sentence_of
from kernelindex.store.shapes import ShapeWriter
from kernelindex.store.versions import StoredVersion, is_same_reading

BATCH = 5_000
_MOST_REMEMBERED_SERIES = 50_000
_BOUND_CODES = {bound: code for code, bound in enumerate(BOUNDS)}
_COPIED_FIELDS = ("figure", "figure_high", "line", "page", "pointer", "anchor", "quote")
_FORGET_SIGHTING = "DELETE FROM sightings WHERE claim_row = ? AND snapshot_id = ?"
_LINK = (
    "INSERT INTO claim_links SELECT claim.row, ?, target.row"
    " FROM claim_rows AS claim, claim_rows AS target WHERE claim.id = ? AND target.id = ?"
    " ON CONFLICT DO UPDATE SET target_row = excluded.target_row"
    " WHERE target_row != excluded.target_row"
)
_TAKEN = (
    "SELECT ids.id, c.row, salt, c.id = ids.id AND name LIKE 'file:%' FROM ("
    f" SELECT id, row FROM claim_rows WHERE id {IN_JSON_LIST} UNION ALL"
    f" SELECT id, claim_row FROM aliases WHERE id {IN_JSON_LIST}) AS ids"
    " CROSS JOIN claim_rows AS c ON c.row = ids.row CROSS JOIN series ON series.id = series_id"
    " CROSS JOIN documents ON documents.id = document_id WHERE document_id != ?"
)


class Batch(NamedTuple):
    """Figures with what the index adds to each, as lists of one length."""

    figures: list[Figure]
    ids: list[str]
    slots: list[int]
    statuses: list[int]
    added_at: list[int]

    def only(self, chosen: list[int]) -> "Batch":
        return Batch._make([column[index] for index in chosen] for column in self)


class ClaimWriter:
    """Adds new claims, and moves a known one to the highest version that states it."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        document_id: int,
        versions: Mapping[int, StoredVersion],
        known: KnownClaims,
    ) -> None:
        self._connection, self._document_id = connection, document_id
        self._versions, self._known = versions, known
        self._shapes = ShapeWriter(connection)
        self._reader = RecordReader(connection)
        self._series: dict[object, tuple[int, float | None]] = {}
        self._renamed: dict[str, str] = {}

    def write(
        self, version: StoredVersion, batches: Iterable[Batch], *, is_import: bool = False
    ) -> tuple[int, int]:
        """How many claims were new, and how many known."""
        self._version = version
        self._known.catch_up()
        self._series.clear()
        self._renamed = self._renamed if is_import else {}
        salt, has_namesake = self._connection.execute(
            "SELECT salt, EXISTS (SELECT 1 FROM documents WHERE scope = d.scope AND id != d.id)"
            " OR EXISTS (SELECT 1 FROM snapshots WHERE scope = d.scope AND document_id != d.id)"
            " FROM documents AS d WHERE id = ?",
            (self._document_id,),
        ).fetchone()
        added = total = 0
        for batch in batches:
            total += len(batch.ids)
            if has_namesake or is_import:
                batch = self._with_free_ids(batch, salt, is_mutual=not is_import)
            if self._known:
                batch = self._without_known(batch)
            names: dict[str, list[Any]] = {"id": batch.ids, "added_at": batch.added_at}
            insert_columns(
                self._connection, "claim_rows", names | self._own(batch) | self._columns(batch)
            )
            added += len(batch.ids)
        self._shapes.flush()
        return added, total - added

    def id_here(self, claim_id: str) -> str:
        """The id that a claim has in this index, given the one that it was written with."""
        while claim_id in self._renamed:
            claim_id = self._renamed[claim_id]
        known = self._known.get(claim_id)
        return known.id if known else claim_id

    def link(self, links: Iterable[tuple[str, Relation, str | None]]) -> None:
        self._connection.executemany(
            _LINK,
            (
                (RELATIONS.index(relation), self.id_here(one), self.id_here(other))
                for one, relation, other in links
                if other
            ),
        )

    def _with_free_ids(self, batch: Batch, salt: str, *, is_mutual: bool) -> Batch:
        """Where two files of one name make the same statement, each one's id hashes its path.

        The first gives up its plain id too, or ids would depend on which was read first.
        """
        wanted = to_json(batch.ids)
        taken = self._connection.execute(_TAKEN, (wanted, wanted, self._document_id)).fetchall()
        self._renamed |= {key: variant_id(key, salt) for key, *_ in taken}
        first = [(row, variant_id(key, theirs)) for key, row, theirs, has_it in taken if has_it]
        rename_claims(self._connection, first if is_mutual else [])
        return batch._replace(ids=[self._renamed.get(key, key) for key in batch.ids])

    def _without_known(self, batch: Batch) -> Batch:
        """Record that this version states the known claims too, and return the others."""
        version = self._version
        new, sighted, replaced = [], {}, {}
        for index, figure in enumerate(batch.figures):
            known = self._known.get(batch.ids[index])
            if known and (other := self._other_meaning(known, batch.ids[index], figure)):
                self._renamed[batch.ids[index]] = batch.ids[index] = other
                known = self._known.get(other)
            if known is None:
                new.append(index)
            elif self._versions[known.snapshot_id].priority > version.priority:
                sighted[index] = known.row
                self._known.see(known, version)
            elif known.snapshot_id != version.id:
                replaced[index] = known
                if version.scope and not self._versions[known.snapshot_id].scope:
                    self._known.rename(known, batch.ids[index])
                self._known.move(known, version)
        self._sight(batch.only(list(sighted)), list(sighted.values()))
        self._replace(batch.only(list(replaced)), list(replaced.values()))
        return batch.only(new)

    def _other_meaning(self, known: Known, claim_id: str, figure: Figure) -> str | None:
        """Another id, if the source changed words that this one leaves out, and its meaning."""
        held, version = self._versions[known.snapshot_id], self._version
        if held.sha256 == version.sha256 or not (held.scope and version.scope):
            return None
        before, now = self._reader.series(known.series_id), figure.series
        is_relabelled = qualifiers_conflict(known.qualifier, figure.qualifier)
        if not (is_relabelled or restated_field(before, now)):
            return None
        other = variant_id(claim_id, f"{figure.qualifier} {now.unit} {now.gpu} {now.dtype}")
        if self._known.get(other) or before.unit != now.unit:
            return other
        if is_relabelled:
            (stored,) = self._reader.stored([known.row], known.snapshot_id)
            return None if agrees(stored.figure, figure) else other
        # With other options or another release, it may be only our reading that has changed.
        return other if is_same_reading(held, version) else None

    def _own(self, batch: Batch) -> dict[str, list[Any]]:
        """What a claim's row has and a sighting lacks."""
        return {"slot": batch.slots, "qualifier": [figure.qualifier for figure in batch.figures]}

    def _sight(self, batch: Batch, rows: list[int]) -> None:
        columns = {"claim_row": rows, **self._columns(batch)}
        columns["status"] = [RETRACTED if code == RETRACTED else CURRENT for code in batch.statuses]
        self._connection.executemany(
            f"INSERT OR IGNORE INTO sightings ({', '.join(columns)})"
            f" VALUES ({', '.join('?' * len(columns))})",
            zip(*columns.values(), strict=True),
        )

    def _replace(self, batch: Batch, claims: list[Known]) -> None:
        columns, rows = self._own(batch) | self._columns(batch), [claim.row for claim in claims]
        for claim, slot, qualifier, series_id in zip(
            claims, columns["slot"], columns["qualifier"], columns["series_id"], strict=True
        ):
            claim.slot, claim.qualifier, claim.series_id = slot, qualifier, series_id
        self._connection.execute(KEEP_READING, (to_json(rows),))
        self._connection.executemany(_FORGET_SIGHTING, ((row, self._version.id) for row in rows))
        self._connection.executemany(
            f"UPDATE claim_rows SET {' = ?, '.join(columns)} = ? WHERE row = ?",
            zip(*columns.values(), rows, strict=True),
        )

    def _columns(self, batch: Batch) -> dict[str, list[Any]]:
        figures, known = batch.figures, self._series.get
        series = [known(figure.series) or self._intern(figure) for figure in figures]
        values = [base_values(f, factor) for f, (_, factor) in zip(figures, series, strict=True)]
        for figure, (value, high) in zip(figures, values, strict=True):
            if not isfinite(figure.figure + (figure.figure_high or 0) + (value or 0) + (high or 0)):
                raise self._not_finite(figure)
        return {
            "series_id": [series_id for series_id, _ in series],
            "snapshot_id": [self._version.id] * len(figures),
            "shape_id": self._shapes.intern([figure.shape for figure in figures]),
            "value": [value for value, _ in values],
            "value_high": [high for _, high in values],
            "bound": [_BOUND_CODES[figure.bound] for figure in figures],
            "details": [to_json(figure.details) if figure.details else None for figure in figures],
            "status": batch.statuses,
            **{name: list(map(attrgetter(name), figures)) for name in _COPIED_FIELDS},
        }

    def _intern(self, figure: Figure) -> tuple[int, float | None]:
        """The series' row and the factor to base units."""
        series, version = figure.series, self._version
        sentence = sentence_of(figure)
        key = series if sentence is None else (series, sentence)
        if key not in self._series:
            if len(self._series) >= _MOST_REMEMBERED_SERIES:
                self._series.clear()
            self._series[key] = (
                intern_series(
                    self._connection, version.document_id, version.origin, series, sentence
                ),
                base_scale(series.metric, series.unit)[0],
            )
        return self._series[key]

    def _not_finite(self, figure: Figure) -> InputError:
        origin = self._version.origin
        place = f"line {figure.line}" if figure.line else figure.pointer
        return InputError(
            f"{origin.path or origin.document}, {place}: {figure.figure} {figure.series.unit} "
            "is not a finite figure. Correct or remove it."
        )
