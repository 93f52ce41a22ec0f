"""Carry the options that a user gave for a file over to its later versions."""

from contextlib import suppress
from dataclasses import replace

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.readers.registry import read
from kernelindex.store import Store
from kernelindex.store.versions import StoredVersion

_ABOUT_THE_RUN = ("gpu", "dtype", "operation", "subject")


def with_earlier_options(
    store: Store, snapshot: Snapshot, last: StoredVersion, note: Note
) -> Snapshot:
    """What the user once said about a file still holds, unless they say otherwise."""
    given = snapshot.hints.model_dump(exclude_defaults=True)
    remembered = {*_ABOUT_THE_RUN, "unit", "baseline", "encoding"}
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
