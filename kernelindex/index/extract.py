"""Find the documents that targets hold and read them, with no index involved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from kernelindex.model.assemble import assemble_claims
from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError, KernelIndexError, UnrecognisedFormatError
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.readers.registry import all_readers, read
from kernelindex.sources.dates import with_own_date
from kernelindex.sources.items import Found, Item, Resolver
from kernelindex.sources.selection import is_prose
from kernelindex.sources.targets import find


def gather(targets: Iterable[str], lookup: Resolver, hints: Hints) -> list[Item]:
    """Everything in the targets. A bad target fails here, before anything is stored."""
    if hints.reader and hints.reader not in (names := [reader.name for reader in all_readers()]):
        raise InputError(f"There is no reader '{hints.reader}'. Choose from: {', '.join(names)}.")
    return [
        replace(item, load=partial(_load, item, hints)) if isinstance(item, Found) else item
        for target in targets
        for item in find(target, lookup)
    ]


def _load(found: Found, hints: Hints) -> Snapshot:
    snapshot = with_own_date(found.load())
    # An empty file is more often a failed run than a withdrawal, unless someone committed it.
    if not snapshot.data and (found.named or snapshot.origin.commit is None):
        raise UnrecognisedFormatError(f"{snapshot.name}: the file is empty. Save it again.")
    given = hints.model_dump(exclude_defaults=True)
    if not found.named and is_prose(snapshot.name):
        # These options are meant for a folder's results, not for the README beside them.
        given = {key: value for key, value in given.items() if key not in ("reader", "mapping")}
    return replace(snapshot, hints=snapshot.hints.model_copy(update=given))


@dataclass
class Reading:
    """What became of one document. `notes` say how it was read."""

    found: Found
    claims: Iterable[Claim] = ()
    notes: list[str] = field(default_factory=list)
    error: KernelIndexError | None = None


def extract(items: Iterable[Item]) -> Iterator[Reading]:
    """Read each document. Only one that the user named raises for a fault."""
    for found in (item for item in items if isinstance(item, Found) and not item.is_repeat):
        reading = Reading(found)
        try:
            snapshot = found.load()
            reading.claims = assemble_claims(snapshot, list(read(snapshot, reading.notes.append)))
        except KernelIndexError as error:
            if found.named:
                raise
            reading.error = error
        yield reading


def draft_mapping(items: Iterable[Item], note: Note) -> str:
    """A mapping file for the one table among `items`, to edit and pass back."""
    from kernelindex.readers.tables import files as tables

    documents = [item for item in items if isinstance(item, Found)]
    if len(documents) != 1:
        raise InputError("--draft-mapping takes one table. Name the file that it should describe.")
    draft = tables.draft_mapping(documents[0].load())
    note("Save this as a .toml file, correct it, and pass it with --mapping.")
    return draft
