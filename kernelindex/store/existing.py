"""The claims that a document already has, kept in memory while versions are added to it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kernelindex.store.aliases import merge_claims, rename_claims
from kernelindex.store.codes import IN_JSON_LIST, to_json
from kernelindex.store.records import StoredClaim
from kernelindex.store.statuses import DOCUMENT_CLAIMS
from kernelindex.store.versions import StoredVersion

_KNOWN = (
    "SELECT id, row, c.snapshot_id, slot, ifnull(s.figure, c.figure), qualifier,"
    " ifnull(s.series_id, c.series_id) FROM claim_rows AS c"
    " LEFT JOIN claim_versions AS s ON s.claim_row = row AND s.snapshot_id = c.snapshot_id WHERE "
)


@dataclass(slots=True, eq=False)
class ExistingClaim:
    """A stored claim as it was read, before any correction."""

    id: str
    row: int
    snapshot_id: int  # of the version that its fields come from
    slot: int
    figure: float
    qualifier: int | None
    series_id: int
    was_there: bool = False  # before this change began


def last_row(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT ifnull(max(row), 0) FROM claim_rows").fetchone()[0])


class ExistingClaims:
    """Finds a document's claims by id and by version, and merges those that prove to be one."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        document_id: int,
        versions: Mapping[int, StoredVersion],
    ) -> None:
        self._connection, self._document_id, self._versions = connection, document_id, versions
        self._by_id: dict[str, ExistingClaim] = {}
        self._by_row: dict[int, ExistingClaim] = {}
        self._held: defaultdict[int, dict[int, ExistingClaim]] = defaultdict(dict)
        self._also_in: defaultdict[int, set[ExistingClaim]] = defaultdict(set)
        self._last_row: int | None = None

    def catch_up(self) -> None:
        """Load the claims that have been added since the last call."""
        newest = last_row(self._connection)
        if newest == self._last_row:
            return
        own = f"c.{DOCUMENT_CLAIMS}"
        is_first = self._last_row is None
        found = (
            self._connection.execute(_KNOWN + own, (self._document_id,))
            if is_first
            else self._connection.execute(
                f"{_KNOWN} row > ? AND (SELECT document_id FROM series WHERE id = c.series_id) = ?",
                (self._last_row, self._document_id),
            )
        )
        for claim in (ExistingClaim(*fields) for fields in found):
            claim.was_there = is_first
            self._by_id[claim.id] = self._by_row[claim.row] = claim
            self._held[claim.snapshot_id][claim.row] = claim
        self._last_row = newest
        if is_first and self._by_row:
            aliases = self._connection.execute(
                "SELECT aliases.id, row FROM claim_rows JOIN aliases ON claim_row = row"
                f" WHERE {DOCUMENT_CLAIMS}",
                (self._document_id,),
            )
            self._by_id |= {alias: self._by_row[row] for alias, row in aliases}

    def get(self, claim_id: str) -> ExistingClaim | None:
        """Find a claim by any of its ids, as of the last `catch_up`."""
        claim = self._by_id.get(claim_id)
        while claim and (merged := self._by_id[claim.id]) is not claim:
            claim = merged
        return claim

    def was_there(self, claim_id: str) -> bool:
        claim = self.get(claim_id)
        return claim is not None and claim.was_there

    def __bool__(self) -> bool:
        return bool(self._by_row)

    def held_by(self, version: StoredVersion) -> list[ExistingClaim]:
        """The claims whose fields come from this version."""
        self.catch_up()
        return list(self._held[version.id].values())

    def stated_in(self, version: StoredVersion) -> list[ExistingClaim]:
        """Those of `held_by`, and any others that this change has found in the version."""
        others = filter(None, (self.get(claim.id) for claim in self._also_in[version.id]))
        return list(dict.fromkeys([*self.held_by(version), *others]))

    def not_stated_in(
        self, version: StoredVersion, claims: list[ExistingClaim]
    ) -> list[ExistingClaim]:
        """Leave out the claims that also appear in this version, or have been merged away."""
        found = self._connection.execute(
            "SELECT claim_row FROM claim_versions"
            f" WHERE claim_row {IN_JSON_LIST} AND snapshot_id = ?",
            (to_json([claim.row for claim in claims]), version.id),
        )
        rows = {row for (row,) in found}
        return [c for c in claims if c.row not in rows and c.row in self._by_row]

    def note_in(self, claim: ExistingClaim, version: StoredVersion) -> None:
        """Remember that the claim also appears in a lower version."""
        self._also_in[version.id].add(claim)

    def move(self, claim: ExistingClaim, version: StoredVersion) -> None:
        """Remember that the claim's fields now come from this version."""
        del self._held[claim.snapshot_id][claim.row]
        claim.snapshot_id = version.id
        self._held[version.id][claim.row] = claim

    def rename(self, claim: ExistingClaim, claim_id: str) -> None:
        """Make one of its aliases its id."""
        if claim.id != claim_id:
            rename_claims(self._connection, [(claim.row, claim_id)])
            self._by_id[claim_id], claim.id = claim, claim_id

    def merge(
        self, pairs: Iterable[tuple[StoredClaim | ExistingClaim, StoredClaim | ExistingClaim]]
    ) -> int:
        """Make one claim of each pair, under the second's id unless only that is from format 1."""
        rows, names = [], []
        for old, new in [(self._by_row[old.row], self._by_row[new.row]) for old, new in pairs]:
            older, newer = self._versions[old.snapshot_id], self._versions[new.snapshot_id]
            name = old.id if older.scope and not newer.scope else new.id
            gone, kept = (new, old) if older.priority > newer.priority else (old, new)
            kept.was_there |= gone.was_there
            rows.append((gone.row, kept.row))
            self.note_in(kept, self._versions[gone.snapshot_id])
            del self._by_row[gone.row], self._held[gone.snapshot_id][gone.row]
            self._by_id[gone.id] = kept
            if kept.id != name:
                names.append((kept.row, name))
                kept.id = name
        if rows:
            merge_claims(self._connection, rows)
            rename_claims(self._connection, names)
            # SQLite gives the number of a deleted last row to the next new one.
            self._last_row = last_row(self._connection)
        return len(rows)

    def share_slots(self, pairs: Iterable[tuple[StoredClaim, StoredClaim]]) -> None:
        """Give the first of each pair the second's slot, so that it counts as superseded."""
        slots = [(new.slot, old.row) for old, new in pairs]
        self._connection.executemany("UPDATE claim_rows SET slot = ? WHERE row = ?", slots)
        for slot, row in slots:
            self._by_row[row].slot = slot
