"""Write the claims of one document, a version at a time."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelindex.model.identity import agrees, restated_field
from kernelindex.model.ids import qualifiers_conflict, variant_id
from kernelindex.model.terms import Relation
from kernelindex.store.aliases import rename_claims
from kernelindex.store.batches import Batch, Link
from kernelindex.store.bulk import insert_columns
from kernelindex.store.codes import CURRENT, IN_JSON_LIST, RELATIONS, RETRACTED, to_json
from kernelindex.store.columns import CLAIM
from kernelindex.store.existing import ExistingClaim, ExistingClaims, last_row
from kernelindex.store.records import KEEP_READING, RecordReader
from kernelindex.store.series import SeriesKey, intern_series, series_from
from kernelindex.store.shapes import ShapeWriter
from kernelindex.store.versions import StoredVersion, is_same_reading

_MOST_CACHED_SERIES = 50_000
_SAME_IN_ALL_VERSIONS = ("id", "added_at")
_DROP_FROM_HISTORY = "DELETE FROM claim_versions WHERE claim_row = ? AND snapshot_id = ?"
_LINK = (
    "INSERT INTO claim_links SELECT claim.row, ?, target.row FROM json_each(?) AS link"
    " CROSS JOIN claim_rows AS claim CROSS JOIN claim_rows AS target"
    " WHERE claim.id = link.key AND target.id = link.value"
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
# The fields of the packed arrays that a new claim sets, and their columns.
_PACKED_FROM = {"series": "series_id", "value": "value", "status": "status"}


class ClaimWriter:
    """Adds new claims, and moves an existing one to the highest version that contains it."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        document_id: int,
        versions: Mapping[int, StoredVersion],
        existing: ExistingClaims,
    ) -> None:
        self._connection, self._document_id = connection, document_id
        self._versions, self._existing = versions, existing
        self._shapes = ShapeWriter(connection)
        self._reader = RecordReader(connection)
        self._series_ids: dict[SeriesKey, int] = {}
        self._decoded = lru_cache(_MOST_CACHED_SERIES)(series_from)
        self._renamed: dict[str, str] = {}
        self._inserted = [np.zeros(0, CLAIM)]

    def write(
        self, version: StoredVersion, batches: Iterable[Batch], *, is_import: bool = False
    ) -> tuple[int, int]:
        """Store a version's claims. Returns how many were new, and how many already there."""
        self._version = version
        self._existing.catch_up()
        self._series_ids.clear()
        self._renamed = self._renamed if is_import else {}
        salt, shares_scope = self._connection.execute(
            "SELECT salt, EXISTS (SELECT 1 FROM documents WHERE scope = d.scope AND id != d.id)"
            " OR EXISTS (SELECT 1 FROM snapshots WHERE scope = d.scope AND document_id != d.id)"
            " FROM documents AS d WHERE id = ?",
            (self._document_id,),
        ).fetchone()
        added = total = 0
        for batch in batches:
            if shares_scope or is_import:
                self._avoid_taken_ids(batch, salt, is_mutual=not is_import)
            new = self._update_existing(batch) if self._existing else batch
            self._insert(new)
            self.link(batch.links)
            added, total = added + len(new.series), total + len(batch.series)
        self._shapes.flush()
        return added, total - added

    def inserted(self) -> NDArray[Any]:
        """The claims that this writer added, as `read_claims` gave them at that moment."""
        return np.concatenate(self._inserted)

    def id_here(self, claim_id: str) -> str:
        """The id that a claim has in this index, given the one that it was written with."""
        while claim_id in self._renamed:
            claim_id = self._renamed[claim_id]
        old = self._existing.get(claim_id)
        return old.id if old else claim_id

    def link(self, links: Iterable[Link]) -> None:
        """Link claims that have been written. A link to a missing claim is dropped."""
        if self._renamed or self._existing:
            links = ((self.id_here(one), how, self.id_here(to)) for one, how, to in links)
        targets: defaultdict[Relation, dict[str, str]] = defaultdict(dict)
        for claim_id, relation, target in links:
            targets[relation][claim_id] = target
        for relation, by_claim in targets.items():
            self._connection.execute(_LINK, (RELATIONS.index(relation), to_json(by_claim)))

    def _avoid_taken_ids(self, batch: Batch, salt: str, *, is_mutual: bool) -> None:
        """Where two files of one name make the same statement, each one's id hashes its path.

        The first gives up its plain id too, or ids would depend on which was read first.
        """
        ids = batch.columns["id"]
        wanted = to_json(ids)
        taken = self._connection.execute(_TAKEN, (wanted, wanted, self._document_id)).fetchall()
        self._renamed |= {key: variant_id(key, salt) for key, *_ in taken}
        first = [(row, variant_id(key, theirs)) for key, row, theirs, has_it in taken if has_it]
        rename_claims(self._connection, first if is_mutual else [])
        ids[:] = [self._renamed.get(key, key) for key in ids]

    def _update_existing(self, batch: Batch) -> Batch:
        """Record that this version contains the existing claims too, and return the new ones."""
        version, ids = self._version, batch.columns["id"]
        new, earlier, replaced = [], {}, {}
        for index, claim_id in enumerate(ids):
            old = self._existing.get(claim_id)
            if old and (other := self._id_if_meaning_changed(old, batch, index)):
                self._renamed[claim_id] = ids[index] = other
                old = self._existing.get(other)
            if old is None:
                new.append(index)
            elif self._versions[old.snapshot_id].priority > version.priority:
                earlier[index] = old.row
                self._existing.note_in(old, version)
            elif old.snapshot_id != version.id:
                replaced[index] = old
                if version.scope and not self._versions[old.snapshot_id].scope:
                    self._existing.rename(old, ids[index])
                self._existing.move(old, version)
        self._add_to_history(batch.only(list(earlier)), list(earlier.values()))
        self._replace(batch.only(list(replaced)), list(replaced.values()))
        return batch.only(new)

    def _id_if_meaning_changed(self, old: ExistingClaim, batch: Batch, index: int) -> str | None:
        """Another id, if the source changed words that this one leaves out, and its meaning."""
        held, version = self._versions[old.snapshot_id], self._version
        if held.sha256 == version.sha256 or not (held.scope and version.scope):
            return None
        qualifier = batch.columns["qualifier"][index]
        is_relabelled = qualifiers_conflict(old.qualifier, qualifier)
        before, now = self._reader.series(old.series_id), self._decoded(batch.series[index][1])
        if not (is_relabelled or restated_field(before, now)):
            return None
        difference = f"{qualifier} {now.unit} {now.gpu} {now.dtype}"
        other = variant_id(batch.columns["id"][index], difference)
        if self._existing.get(other) or before.unit != now.unit:
            return other
        if is_relabelled:
            (stored,) = self._reader.stored([old.row], old.snapshot_id)
            return None if agrees(stored.figure, batch.figure(index)) else other
        # With other options or another release, it may be only our reading that has changed.
        return other if is_same_reading(held, version) else None

    def _insert(self, batch: Batch) -> None:
        count, first_row = len(batch.series), last_row(self._connection) + 1
        columns = self._columns(batch)
        columns.setdefault("added_at", [self._version.added_at] * count)
        insert_columns(self._connection, "claim_rows", columns)
        claims = np.zeros(count, CLAIM)
        claims["row"], claims["snapshot"] = np.arange(count) + first_row, self._version.id
        claims["shape"] = [shape_id or 0 for shape_id in columns["shape_id"]]
        for field, column in _PACKED_FROM.items():
            claims[field] = columns[column]
        self._inserted.append(claims)

    def _add_to_history(self, batch: Batch, rows: list[int]) -> None:
        """For claims whose fields come from a higher version than this one."""
        columns = {"claim_row": rows} | self._columns(
            batch, *_SAME_IN_ALL_VERSIONS, "slot", "qualifier"
        )
        columns["status"] = [RETRACTED if s == RETRACTED else CURRENT for s in columns["status"]]
        self._connection.executemany(
            f"INSERT OR IGNORE INTO claim_versions ({', '.join(columns)})"
            f" VALUES ({', '.join('?' * len(columns))})",
            zip(*columns.values(), strict=True),
        )

    def _replace(self, batch: Batch, claims: list[ExistingClaim]) -> None:
        """Give claims this version's fields, and keep those they had in their history."""
        columns = self._columns(batch, *_SAME_IN_ALL_VERSIONS)
        rows = [claim.row for claim in claims]
        for claim, slot, qualifier, series_id in zip(
            claims, columns["slot"], columns["qualifier"], columns["series_id"], strict=True
        ):
            claim.slot, claim.qualifier, claim.series_id = slot, qualifier, series_id
        self._connection.execute(KEEP_READING, (to_json(rows),))
        self._connection.executemany(_DROP_FROM_HISTORY, ((row, self._version.id) for row in rows))
        self._connection.executemany(
            f"UPDATE claim_rows SET {' = ?, '.join(columns)} = ? WHERE row = ?",
            zip(*columns.values(), rows, strict=True),
        )

    def _columns(self, batch: Batch, *left_out: str) -> dict[str, list[Any]]:
        """The batch's columns, with the row ids of its series, shapes and version."""
        series_id = self._series_ids.get
        return {name: values for name, values in batch.columns.items() if name not in left_out} | {
            "series_id": [series_id(key) or self._intern(key) for key in batch.series],
            "snapshot_id": [self._version.id] * len(batch.series),
            "shape_id": self._shapes.intern_json(batch.shapes),
        }

    def _intern(self, key: SeriesKey) -> int:
        if len(self._series_ids) >= _MOST_CACHED_SERIES:
            self._series_ids.clear()
        series_id = intern_series(self._connection, self._document_id, self._version.origin, key)
        self._series_ids[key] = series_id
        return series_id
