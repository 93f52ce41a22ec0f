"""Write downloads to a folder that `sync --from` reads on another machine."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from kernelindex.model.errors import InputError
from kernelindex.model.snapshot import Snapshot
from kernelindex.sources.pull.manifest import (
    MANIFEST,
    SavedDocument,
    SavedFile,
    manifest_bytes,
    read_manifest,
)

_UNSAFE = re.compile(r"[^\w.+-]", re.ASCII)
_LONGEST_NAME = 100


def watched(snapshot: Snapshot) -> tuple[Snapshot, dict[str, bytes]]:
    """The snapshot, and a table that gathers the siblings which its reader asks for."""
    siblings: dict[str, bytes] = {}

    def sibling(name: str) -> bytes | None:
        if (data := snapshot.sibling(name)) is not None:
            siblings[name] = data
        return data

    return replace(snapshot, sibling=sibling), siblings


class Saver:
    """Adds to what the folder holds. A newer version of a document replaces the older."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        earlier = read_manifest(folder / MANIFEST) if (folder / MANIFEST).exists() else []
        self._documents = {
            saved.document.document: saved for saved in earlier if saved.document is not None
        }
        if len(self._documents) != len(earlier):
            raise InputError(
                f"{folder / MANIFEST}: was not written by `sync --save`. Save to another folder."
            )
        self.write_manifest()  # so that a folder which cannot be written fails before any download

    def add(self, snapshot: Snapshot, siblings: dict[str, bytes]) -> None:
        origin = snapshot.origin
        repo = (origin.repository or "").partition("https://github.com/")[2]
        self._documents[origin.document] = SavedDocument(
            **self._keep(origin.source, snapshot.name, snapshot.data).model_dump(),
            format=snapshot.hints.reader,
            repo=repo or None,
            commit=origin.commit,
            path=origin.path,
            url=origin.url,
            license=origin.license,
            document=origin,
            hints=snapshot.hints,
            siblings={
                name: self._keep(origin.source, name, data) for name, data in siblings.items()
            },
        )

    def write_manifest(self) -> None:
        self._write(MANIFEST, manifest_bytes(list(self._documents.values())))

    def _keep(self, source: str, name: str, data: bytes) -> SavedFile:
        # Named by content, so that an interrupted run never spoils what the manifest lists.
        sha256 = hashlib.sha256(data).hexdigest()
        base = _UNSAFE.sub("_", name.rpartition("/")[2])[-_LONGEST_NAME:]
        file = f"{_UNSAFE.sub('_', source).lstrip('.') or '_'}/{sha256[:12]}-{base}"
        self._write(file, data)
        return SavedFile(file=file, sha256=sha256)

    def _write(self, name: str, data: bytes) -> None:
        path = self._folder / name
        partial = path.with_name(f"{path.name}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                partial.touch()
                partial.chmod(path.stat().st_mode | 0o200)
            partial.write_bytes(data)
            partial.replace(path)
        except OSError as error:
            raise InputError(
                f"{path}: cannot be written ({error.strerror}). Save to another folder."
            ) from error
