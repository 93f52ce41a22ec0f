"""Check a stated ratio against the two timings that its source also gives."""

import math
import sqlite3
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import NamedTuple

from kernelindex.model.terms import Metric
from kernelindex.model.units import speed_ratio
from kernelindex.store.codes import RELATIONS, RETRACTED, SUPERSEDED
from kernelindex.store.standing import DOCUMENT_CLAIMS

# Authors average ratios, or take them from another run than the one they print.
_SLACK = 0.03


class Written(NamedTuple):
    figure: float
    value: float

    @property
    def rounding(self) -> float:
        """How far, relatively, the true number can be from one written with these digits."""
        exponent = Decimal(repr(self.figure)).normalize().as_tuple().exponent
        # A whole last digit, not half of one: many authors cut digits off.
        return 10.0 ** min(int(exponent), 0) / abs(self.figure) if self.figure else math.inf


def disagrees(stated: Written, metric: Metric, subject: Written, baseline: Written) -> bool:
    gap = abs(math.log(stated.value / speed_ratio(metric, subject.value, baseline.value)))
    if gap <= _SLACK:
        return False
    # The last digit of "3%" is a hundredth of the ratio 1.03, not a third of it.
    is_percent = not math.isclose(stated.figure, stated.value)
    own = stated.rounding * (abs(1 - stated.value) if is_percent else 0.5)
    return gap > _SLACK + own + (subject.rounding + baseline.rounding) / 2


def inconsistent_rows(connection: sqlite3.Connection, document_id: int) -> Iterator[int]:
    for row, metric, *numbers in connection.execute(
        "SELECT c.row, timed.metric, c.figure, c.value, a.figure, a.value, b.figure, b.value"
        " FROM series AS s JOIN claim_rows AS c ON c.series_id = s.id"
        " JOIN claim_links AS la ON la.claim_row = c.row AND la.relation = ?"
        " JOIN claim_links AS lb ON lb.claim_row = c.row AND lb.relation = ?"
        " JOIN claim_rows AS a ON a.row = la.target_row"
        " JOIN claim_rows AS b ON b.row = lb.target_row"
        " JOIN series AS timed ON timed.id = a.series_id"
        " WHERE s.document_id = ? AND s.metric = 'speedup' AND s.method != 'derived'"
        " AND c.figure_high IS NULL"
        " AND min(c.value, a.value, b.value) > 0",
        (RELATIONS.index("subject_timing"), RELATIONS.index("baseline_timing"), document_id),
    ):
        stated, subject, baseline = (Written(*numbers[at : at + 2]) for at in (0, 2, 4))
        if disagrees(stated, metric, subject, baseline):
            yield row


def restatements(
    connection: sqlite3.Connection, document_id: int
) -> dict[int, tuple[str, str, str]]:
    """By row: the field, and its earlier and present value, where an edit moved an unchanged figure
    to another GPU, dtype or baseline."""
    found: dict[int, tuple[str, str, str]] = {}
    for field in ("baseline", "dtype", "gpu"):
        for row, before, after in connection.execute(
            f"SELECT c.row, earlier.{field}, present.{field} FROM series AS present"
            " JOIN claim_rows AS c ON c.series_id = present.id"
            " JOIN sightings AS s ON claim_row = row"
            " JOIN series AS earlier ON earlier.id = s.series_id"
            " JOIN snapshots AS old ON old.id = s.snapshot_id"
            " JOIN snapshots AS new ON new.id = c.snapshot_id"
            f" WHERE present.document_id = ? AND earlier.{field} != present.{field}"
            " AND old.sha256 != new.sha256 AND old.branch IS new.branch"
            " AND (old.hints, old.read_by) = (new.hints, new.read_by)"
            " AND c.id NOT IN (SELECT claim_id FROM corrections) ORDER BY old.position",
            (document_id,),
        ):
            found[row] = field, before, after
    return found


def revised_rows(connection: sqlite3.Connection, document_id: int) -> Iterator[int]:
    """Figures that their source changed or withdrew, and those that took their place."""
    found = connection.execute(
        "WITH old AS MATERIALIZED (SELECT row, slot, snapshot_id, status FROM claim_rows"
        f"  JOIN snapshots ON snapshots.id = snapshot_id WHERE {DOCUMENT_CLAIMS} AND (status ="
        f"  {RETRACTED} OR status = {SUPERSEDED} AND ifnull(branch, '') = ''))"
        " SELECT row FROM old"
        " UNION SELECT target_row FROM old JOIN claim_links ON claim_row = row AND relation = ?2"
        " UNION SELECT new.row FROM claim_rows AS new JOIN old USING (slot)"
        "  WHERE new.series_id IN (SELECT id FROM series WHERE document_id = ?1)"
        f"  AND old.status = {SUPERSEDED} AND new.status != {SUPERSEDED}"
        "  AND new.snapshot_id != old.snapshot_id"
        "  AND ifnull((SELECT branch FROM snapshots WHERE id = new.snapshot_id), '') = ''"
        "  AND NOT EXISTS (SELECT 1 FROM sightings"
        "   WHERE claim_row = new.row AND sightings.snapshot_id = old.snapshot_id)",
        (document_id, RELATIONS.index("corrected_by")),
    )
    return chain((row for (row,) in found), restatements(connection, document_id))
