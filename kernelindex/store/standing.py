"""Work out which of a document's claims still stand."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kernelindex.model.ids import is_other_gpu
from kernelindex.store.codes import CURRENT, MISREAD, REMOVED, RETRACTED, SUPERSEDED
from kernelindex.store.versions import DEFAULT_BRANCH, StoredVersion

DOCUMENT_CLAIMS = "series_id IN (SELECT id FROM series WHERE document_id = ?)"


class Standing(NamedTuple):
    row: int
    slot: int
    snapshot_id: int  # of the version that the claim's fields come from
    status: int
    is_misread: bool = False


def is_read_again(earlier: StoredVersion, later: StoredVersion) -> bool:
    """If so, it was we who changed our mind about any figure that the later one lacks."""
    return earlier.sha256 == later.sha256 and not is_other_gpu(earlier.scope, later.scope)


def changed_standings(
    claims: Iterable[Standing], versions: Sequence[StoredVersion]
) -> Iterator[Standing]:
    """A claim gives way only to a later version of its own branch."""
    by_id = {version.id: version for version in versions}
    next_whole: dict[int, StoredVersion | None] = {}
    nearest: dict[str | None, StoredVersion] = {}
    for version in reversed(versions):
        next_whole[version.id] = nearest.get(version.branch)
        if version.completed_at is not None:
            nearest[version.branch] = version
    claims = list(claims)
    restated_at: dict[tuple[str | None, int], int] = {}
    for claim in claims:
        version = by_id[claim.snapshot_id]
        stands = version.completed_at is not None or claim.status in (CURRENT, RETRACTED)
        if stands and next_whole[version.id] is None:
            slot = version.branch, claim.slot
            restated_at[slot] = max(version.position, restated_at.get(slot, -1))
    for claim in claims:
        version, later = by_id[claim.snapshot_id], next_whole[claim.snapshot_id]
        is_misread, status = later is not None and is_read_again(version, later), claim.status
        if is_misread or status == RETRACTED:
            pass
        elif restated_at.get((version.branch, claim.slot), -1) > version.position:
            status = SUPERSEDED
        elif later:
            status = SUPERSEDED if (DEFAULT_BRANCH, claim.slot) in restated_at else REMOVED
        elif version.completed_at is not None:
            status = CURRENT
        if (status, is_misread) != (claim.status, claim.is_misread):
            yield claim._replace(status=status, is_misread=is_misread)


def settle(
    connection: sqlite3.Connection, document_id: int, versions: Sequence[StoredVersion]
) -> Counter[int]:
    """Store each claim's status, and count how many came to each."""
    if len(versions) == 1:
        return Counter()
    rows = connection.execute(
        f"SELECT row, slot, snapshot_id, status, flags & {MISREAD} > 0 FROM claim_rows"
        f" WHERE {DOCUMENT_CLAIMS}",
        (document_id,),
    )
    changes = list(changed_standings(map(Standing._make, rows), versions))
    connection.executemany(
        f"UPDATE claim_rows SET status = ?, flags = flags & ~{MISREAD} | ? WHERE row = ?",
        ((claim.status, MISREAD * claim.is_misread, claim.row) for claim in changes),
    )
    return Counter(claim.status for claim in changes if not claim.is_misread)
