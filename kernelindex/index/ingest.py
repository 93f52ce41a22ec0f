"""Put the documents of a target into an index."""

import json
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import asdict
from itertools import groupby
from typing import Literal

from kernelindex.index.indexing import finish_indexing, index_snapshot
from kernelindex.index.options import with_earlier_options
from kernelindex.index.renames import FormerNames, apply_renames
from kernelindex.model.claim import Record
from kernelindex.model.errors import (
    FetchError,
    InputError,
    UnrecognisedFormatError,
)
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.registry import read
from kernelindex.sources.items import Absences, FileList, Found, Item, Listing, Renames
from kernelindex.store import Ingested, Store


class Outcome(Record):
    """What ingesting did with one version of one document."""

    name: str
    result: Literal["read", "unchanged", "vanished", "passed_over", "failed"]
    document: str | None = None
    commit: str | None = None
    added: int = 0
    kept: int = 0
    superseded: int = 0
    removed: int = 0
    notes: tuple[str, ...] = ()
    error: str | None = None


def ingest(
    store: Store, items: list[Item], progress: Callable[[int, int], None] = lambda done, total: None
) -> Iterator[Outcome]:
    """The documents that the user named go in together or not at all; the rest one by one."""
    former_names = FormerNames(store)
    with store.attempt():
        for item in items:
            if isinstance(item, Renames):
                apply_renames(store, item)
        named = [item for item in items if isinstance(item, Found) and item.named]
        outcomes = [_add(store, found, found.load(), former_names) for found in named]
    yield from outcomes
    for _, run in groupby(enumerate(items), key=_group):
        steps = list(run)
        # Loading may download, which must not keep other writers waiting. A history is at hand.
        with store.attempt() if steps[1:] else nullcontext():
            outcomes = []
            for done, item in steps:
                progress(done, len(items))
                outcomes += _take(store, item, former_names)
        yield from outcomes
    finish_indexing(store)


def _group(step: tuple[int, Item]) -> int | str:
    """The versions of one file go in together."""
    done, item = step
    return (isinstance(item, Found | Absences) and item.history_of) or done


def _take(store: Store, item: Item, former_names: FormerNames) -> Iterator[Outcome]:
    if isinstance(item, Absences):
        yield from mark_absences(store, item)
    elif isinstance(item, Listing):
        yield from _apply_newest_listing(store, item)
    elif isinstance(item, Found) and not item.named:
        outcome = _try_to_add(store, item, former_names)
        if not item.is_repeat or outcome.added or outcome.kept:
            yield outcome


def _try_to_add(store: Store, found: Found, former_names: FormerNames) -> Outcome:
    try:
        snapshot = found.load()
        with store.attempt():
            return _add(store, found, snapshot, former_names)
    except (InputError, FetchError) as error:
        if isinstance(error, UnrecognisedFormatError):
            return Outcome(name=found.name, result="passed_over")
        return Outcome(name=found.name, result="failed", error=str(error))


def _add(store: Store, found: Found, snapshot: Snapshot, former_names: FormerNames) -> Outcome:
    notes: list[str] = []
    origin = snapshot.origin
    if origin.partial_url:
        notes.append(f"Its address may hold a token, so it is stored as {origin.url}.")
    last = store.last_read(origin.document, snapshot.sha256) or former_names.adopt(snapshot)
    if found.history_of and not last and next(read(snapshot), None) is None:
        # A document's history starts with its first figure.
        return Outcome(name=found.name, result="read", document=origin.document)
    if last:
        snapshot = with_earlier_options(store, snapshot, last, notes.append)
    try:
        ingested = index_snapshot(store, snapshot, notes.append)
    except UnrecognisedFormatError as error:
        if last:
            raise InputError(f"{error} Its earlier claims are kept.") from error
        raise
    if _may_be_an_error_page(origin) and ingested.removed and not (ingested.added or ingested.kept):
        raise FetchError(
            f"{found.name}: now holds no figure at all, as an error page or a changed format "
            "would, so its claims are kept. If they are really gone, `kernelindex hide` them."
        )
    result = "unchanged" if ingested.unchanged else "read"
    return Outcome.model_validate(
        {"name": found.name, "result": result, "commit": origin.commit, "notes": notes}
        | _counts(ingested)
    )


def _may_be_an_error_page(origin: Origin) -> bool:
    is_web_page = origin.kind in ("web", "feed") and origin.repository is None
    return is_web_page or origin.kind == "leaderboard"


def mark_absences(store: Store, absences: Absences) -> Iterator[Outcome]:
    """Mark the claims of each document that no longer exists as removed."""
    for document in store.documents(absences.prefix):
        for last in store.branch_heads(document):
            origin = absences.absence(last.origin)
            if origin is None:
                continue
            ingested = store.mark_vanished(origin, absences.follows)
            # Nothing has vanished from the source when an edit is undone or a branch left.
            if ingested.removed and origin is not last.origin:
                yield Outcome.model_validate(
                    {"name": origin.path or document, "result": "vanished", "commit": origin.commit}
                    | _counts(ingested)
                )


def _apply_newest_listing(store: Store, listing: Listing) -> Iterator[Outcome]:
    key, own = f"files:{listing.repository}", listing.files
    known = FileList(*json.loads(stored)) if (stored := store.meta(key)) else None
    if known and known.date > own.date and not listing.follows(known.commit):
        yield from mark_absences(store, listing.absences(known))
    elif known != own:
        store.set_meta(key, json.dumps(own))


def _counts(ingested: Ingested) -> dict[str, object]:
    return {key: value for key, value in asdict(ingested).items() if key != "unchanged"}
