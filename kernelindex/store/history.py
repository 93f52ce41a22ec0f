"""When a figure appeared, changed and vanished, read off the versions that state it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from kernelindex.model.assemble import as_written
from kernelindex.model.claim import Record
from kernelindex.model.origin import permalink
from kernelindex.store.standing import DOCUMENT_CLAIMS, is_read_again
from kernelindex.store.versions import StoredVersion, versions_of


class Event(Record):
    """One step in the life of a measurement. `claim_id` is the claim that came, or went."""

    kind: Literal["appeared", "changed", "vanished"]
    claim_id: str
    figure: int | float
    unit: str | None
    previous_id: str | None = None
    previous_figure: int | float | None = None
    date: str
    commit: str | None
    version: str | None
    url: str | None


class _Sighting(NamedTuple):
    id: str
    figure: float
    unit: str | None
    line: int | None
    page: int | None
    anchor: str | None


def history(connection: sqlite3.Connection, row: int) -> list[Event]:
    """Oldest first: this claim's events, and those of the claims it replaced or gave way to."""
    claim_id, slot, snapshot_id, document_id = connection.execute(
        "SELECT c.id, slot, snapshot_id, document_id FROM claim_rows AS c"
        " JOIN series ON series.id = series_id WHERE row = ?",
        (row,),
    ).fetchone()
    versions = versions_of(connection, document_id)
    # With one version there is nothing to compare, so spare a large document the scan.
    rivals = (f"slot = ? AND {DOCUMENT_CLAIMS}", (slot, document_id))
    sightings = _sightings(connection, *(rivals if len(versions) > 1 else ("row = ?", (row,))))
    # What happened on other branches is no part of this claim's history.
    branch = next(version.branch for version in versions if version.id == snapshot_id)
    events = list(_events([v for v in versions if v.branch == branch], sightings))
    chain = {claim_id}
    for event in [*events, *reversed(events)]:
        if event.previous_id and chain & {event.claim_id, event.previous_id}:
            chain |= {event.claim_id, event.previous_id}
    return [event for event in events if event.claim_id in chain]


def _sightings(
    connection: sqlite3.Connection, condition: str, parameters: tuple[int, ...]
) -> dict[int, dict[str, _Sighting]]:
    by_version: dict[int, dict[str, _Sighting]] = defaultdict(dict)
    for snapshot_id, *fields in connection.execute(
        "WITH c AS MATERIALIZED (SELECT claim_rows.*, unit FROM claim_rows"
        f" JOIN series ON series.id = series_id WHERE {condition})"
        " SELECT snapshot_id, id, figure, unit, line, page, anchor FROM c UNION ALL"
        " SELECT s.snapshot_id, id, c.figure, unit, s.line, s.page, s.anchor"
        " FROM c JOIN sightings AS s ON claim_row = row ORDER BY line",
        parameters,
    ):
        by_version[snapshot_id][fields[0]] = _Sighting(*fields)
    return by_version


def _events(
    versions: list[StoredVersion], sightings: dict[int, dict[str, _Sighting]]
) -> Iterator[Event]:
    before: dict[str, _Sighting] = {}
    for earlier, version in pairwise([None, *versions]):
        assert version
        here = sightings.get(version.id, {})
        if earlier and is_read_again(earlier, version):
            before = {key: sighting for key, sighting in before.items() if key in here}
        if not here and version.completed_at is None:
            continue
        came = [sighting for claim_id, sighting in here.items() if claim_id not in before]
        went = [sighting for claim_id, sighting in before.items() if claim_id not in here]
        for new, old in zip_longest(came, went):
            origin, subject = version.origin, new or old
            yield Event(
                kind="vanished" if new is None else "changed" if old else "appeared",
                claim_id=subject.id,
                figure=as_written(subject.figure),
                unit=subject.unit,
                previous_id=old.id if new and old else None,
                previous_figure=as_written(old.figure) if new and old else None,
                date=origin.changed_at
                or origin.committed_at
                or origin.published_at
                or origin.retrieved_at,
                commit=origin.commit,
                version=origin.version,
                url=permalink(origin, new.line, new.page, new.anchor) if new else origin.url,
            )
        before = here
