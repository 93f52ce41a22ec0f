"""Put the documents of a target into an index."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Literal

from kernelindex.jobs.indexing import finish_indexing, index_snapshot
from kernelindex.model.claim import Record
from kernelindex.model.errors import (
    FetchError,
    InputError,
    UnrecognisedFormatError,
)
from kernelindex.model.notes import Note
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.readers.registry import read
from kernelindex.sources.pages import present_name
from kernelindex.sources.targets import Absences, Found, Item, Renames
from kernelindex.store import Ingested, Store
from kernelindex.store.versions import StoredVersion

_ABOUT_THE_RUN = ("gpu", "dtype", "operation", "subject")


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
    with store.attempt():
        for item in items:
            if isinstance(item, Renames):
                _rename(store, item)
        named = [item for item in items if isinstance(item, Found) and item.named]
        outcomes = [_add(store, found, found.load()) for found in named]
    yield from outcomes
    for _, run in groupby(enumerate(items), key=_group):
        steps = list(run)
        # Loading may download, which must not keep other writers waiting. A history is at hand.
        with store.attempt() if steps[1:] else nullcontext():
            outcomes = []
            for done, item in steps:
                progress(done, len(items))
                outcomes += _take(store, item)
        yield from outcomes
    finish_indexing(store)


def _group(step: tuple[int, Item]) -> int | str:
    """The versions of one file go in together."""
    done, item = step
    return (not isinstance(item, Renames) and item.history_of) or done


def _take(store: Store, item: Item) -> Iterator[Outcome]:
    if isinstance(item, Absences):
        yield from mark_absences(store, item)
    elif isinstance(item, Found) and not item.named:
        outcome = _try_to_add(store, item)
        if not item.is_repeat or outcome.added or outcome.kept:
            yield outcome


def _try_to_add(store: Store, found: Found) -> Outcome:
    try:
        snapshot = found.load()
        with store.attempt():
            return _add(store, found, snapshot)
    except (InputError, FetchError) as error:
        if isinstance(error, UnrecognisedFormatError):
            return Outcome(name=found.name, result="passed_over")
        return Outcome(name=found.name, result="failed", error=str(error))


def _add(store: Store, found: Found, snapshot: Snapshot) -> Outcome:
    notes: list[str] = []
    origin = snapshot.origin
    if origin.partial_url:
        notes.append(f"Its address may hold a token, so it is stored as {origin.url}.")
    last = store.last_read(origin.document, snapshot.sha256) or _adopt(store, snapshot)
    if found.history_of and not last and next(read(snapshot), None) is None:
        # A document's history starts with its first figure.
        return Outcome(name=found.name, result="read", document=origin.document)
    if last:
        snapshot = _with_earlier_options(store, snapshot, last, notes.append)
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


def _rename(store: Store, renames: Renames) -> None:
    for document in store.documents(renames.prefix):
        origins = [version.origin for version in store.versions(document)]
        changes = ((old, renames.renamed(old)) for old in reversed(origins))
        old, new = next((change for change in changes if change[1]), (None, None))
        if old and new and (old.document, old.repository) != (new.document, new.repository):
            store.rename(document, partial(_renamed_like, new, renames))


def _renamed_like(example: Origin, renames: Renames, origin: Origin) -> Origin:
    """What shows that one version belongs to a repository holds for the others."""
    names = example.model_dump(include={"document", "source", "repository"})
    return renames.renamed(origin) or origin.model_copy(update=names)


def _adopt(store: Store, snapshot: Snapshot) -> StoredVersion | None:
    """Find a new document under a name that it used to have, and give it this one."""
    origin = snapshot.origin
    if origin.kind == "local":
        former = list(islice(_moved_from(store, snapshot), 1))
    elif origin.kind in ("web", "feed"):
        stored = store.documents(re.split("[?;#]", origin.document)[0])
        former = [name for name in stored if name != origin.document == present_name(name)]
    else:
        return None
    place = {"document", "url", "partial_url", "shareable"} if origin.url else {"document"}
    for document in former:
        store.rename(document, partial(Origin.model_copy, update=origin.model_dump(include=place)))
    return store.last_read(origin.document) if former else None


def _moved_from(store: Store, snapshot: Snapshot) -> Iterator[str]:
    """Loose files of this name that last held these bytes, and are gone."""
    name = Path(snapshot.name).name
    for document in store.documents_with(snapshot.sha256):
        path = Path(document.removeprefix("file:"))
        is_gone = not os.path.lexists(str(path).partition("!/")[0])
        if path.is_absolute() and path.name == name and is_gone:
            last = store.last_read(document)
            if last and last.sha256 == snapshot.sha256:
                yield document


def _with_earlier_options(
    store: Store, snapshot: Snapshot, last: StoredVersion, note: Note
) -> Snapshot:
    """What the user once said about a file still holds, unless they say otherwise."""
    given = snapshot.hints.model_dump(exclude_defaults=True)
    remembered = {*_ABOUT_THE_RUN, "unit", "baseline"}
    if "reader" not in given and "mapping" not in given:
        remembered |= {"reader", "mapping"}
    kept = last.hints.model_dump(include=remembered - given.keys(), exclude_defaults=True)
    held = replace(snapshot, hints=Hints(**kept | given))
    doubtful = [name for name in _ABOUT_THE_RUN if name in kept]
    if not doubtful or last.sha256 == snapshot.sha256 or _keeps_a_figure(store, held, last):
        return held
    options = " ".join(f"--{name} {kept.pop(name)}" for name in doubtful)
    note(f"{snapshot.name}: every figure is new, so `{options}` is dropped. Give it if it holds.")
    return replace(snapshot, hints=Hints(**kept | given))


def _keeps_a_figure(store: Store, snapshot: Snapshot, last: StoredVersion) -> bool:
    """A file that has grown or been edited does. One that another run overwrote does not."""
    earlier = Snapshot(last.origin, store.content(last.sha256) or b"", last.hints, snapshot.sibling)
    with suppress(InputError):
        numbers = {(figure.figure, figure.series.unit) for figure in read(earlier)}
        return any((figure.figure, figure.series.unit) in numbers for figure in read(snapshot))
    return False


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


def _counts(ingested: Ingested) -> dict[str, object]:
    return {key: value for key, value in asdict(ingested).items() if key != "unchanged"}
