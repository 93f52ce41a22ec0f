"""Recognise a document that the index holds under another name."""

import os
import re
from functools import cache, partial
from pathlib import Path

from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Snapshot
from kernelindex.sources.items import Renames
from kernelindex.sources.urls import present_name
from kernelindex.store import Store
from kernelindex.store.versions import StoredVersion


def apply_renames(store: Store, renames: Renames) -> None:
    """Rename the stored documents that a moved or newly identified repository holds."""
    for document in store.documents(renames.prefix):
        origins = [version.origin for version in store.versions(document)]
        changes = ((old, renames.renamed(old)) for old in reversed(origins))
        old, new = next((change for change in changes if change[1]), (None, None))
        if old and new and (old.document, old.repository) != (new.document, new.repository):
            store.rename(document, partial(_renamed_like, new, renames))


def _renamed_like(example: Origin, renames: Renames, origin: Origin) -> Origin:
    """A version's new origin. One that cannot be placed follows `example`, another version."""
    names = example.model_dump(include={"document", "source", "repository"})
    return renames.renamed(origin) or origin.model_copy(update=names)


class FormerNames:
    """Finds loose files and pages that are stored under an earlier name. Keep one for a job."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._gone = cache(self._gone_with)

    def adopt(self, snapshot: Snapshot) -> StoredVersion | None:
        """Rename the stored document that this one used to be, and return its last version."""
        origin, store, former = snapshot.origin, self._store, []
        if origin.kind == "local":
            gone = self._gone(snapshot.sha256, Path(snapshot.name).name)
            former = [gone.pop(0)] if gone else []
        elif origin.kind in ("web", "feed"):
            stored = store.documents(re.split("[?;#]", origin.document)[0])
            former = [name for name in stored if name != origin.document == present_name(name)]
        place = {"document", "url", "partial_url", "shareable"} if origin.url else {"document"}
        for document in former:
            changes = origin.model_dump(include=place)
            store.rename(document, partial(Origin.model_copy, update=changes))
        return store.last_read(origin.document) if former else None

    def _gone_with(self, sha256: str, name: str) -> list[str]:
        """Loose files of this name that last held these bytes, and are no longer on disk."""
        gone = []
        for document in self._store.documents_with(sha256):
            path = Path(document.removeprefix("file:"))
            is_gone = not os.path.lexists(str(path).partition("!/")[0])
            if path.is_absolute() and path.name == name and is_gone:
                last = self._store.last_read(document)
                gone += [document] if last and last.sha256 == sha256 else []
        return gone
