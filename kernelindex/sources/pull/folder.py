"""Read a folder of saved files, checking each against its manifest."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.limits import MAX_FILE_BYTES, MIB
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Hints, Snapshot, no_sibling
from kernelindex.sources.catalog import Entry, load_catalog, locations_of
from kernelindex.sources.pull.manifest import MANIFEST, SavedDocument, SavedFile, read_manifest
from kernelindex.sources.pull.session import file_origin
from kernelindex.sources.remote import GITHUB, Remote
from kernelindex.sources.revision import default_work


@dataclass(frozen=True)
class FolderDocument:
    origin: Origin
    hints: Hints
    saved: SavedDocument
    manifest: Path
    root: Path

    def load(self) -> Snapshot:
        def sibling(name: str) -> bytes | None:
            saved = self.saved.siblings.get(name)
            return None if saved is None else self.read(saved)

        siblings = sibling if self.saved.siblings else no_sibling
        return Snapshot(self.origin, self.read(self.saved), self.hints, siblings)

    def read(self, saved: SavedFile) -> bytes:
        path = self._locate(saved.file)
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise LimitError(f"{path}: larger than {MAX_FILE_BYTES // MIB} MiB. Split it.")
            data = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
        if hashlib.sha256(data).hexdigest() != saved.sha256.lower():
            raise InputError(
                f"{path}: its sha256 hash is not the one in {self.manifest}, so it has been "
                "changed or cut short. Copy it again, or save the folder again."
            )
        return data

    def _locate(self, file: str) -> Path:
        """A manifest in a subfolder may name files from there or from the folder above."""
        for base in (self.root, self.manifest.parent, self.manifest.parent.parent):
            try:
                path = (base / file).resolve()
                if path.is_relative_to(self.root) and path.is_file():
                    return path
            except (OSError, ValueError, RuntimeError):  # no possible name, or a loop of links
                break
        raise InputError(
            f"{self.manifest}: lists {file}, which is not in {self.root}. Copy the whole folder."
        )


def folder_documents(folder: Path) -> list[FolderDocument]:
    """What the folder's manifest lists; without one, what those of its subfolders list."""
    root = folder.resolve()
    at_top = root / MANIFEST
    manifests = [at_top] if at_top.is_file() else sorted(root.rglob(MANIFEST))
    if not manifests:
        raise InputError(
            f"{folder}: holds no {MANIFEST}. Write one with `sync --save`, "
            "or add loose files with `kernelindex ingest`."
        )
    return [
        FolderDocument(*_described(saved, manifest), saved, manifest, root)
        for manifest in manifests
        for saved in read_manifest(manifest)
    ]


def check_hashes(documents: list[FolderDocument]) -> None:
    checked = set()
    for document in documents:
        for saved in (document.saved, *document.saved.siblings.values()):
            if (name := (document.manifest, saved.file, saved.sha256)) not in checked:
                checked.add(name)
                document.read(saved)


def _described(saved: SavedDocument, manifest: Path) -> tuple[Origin, Hints]:
    if origin := saved.document:
        if origin.commit and not origin.committed_at:
            # Release 0.1 saved the commit's date as the document's.
            dates = {"committed_at": origin.published_at, "published_at": None}
            origin = origin.model_copy(update=dates)
        return origin, saved.hints or Hints()
    if not (saved.repo and saved.commit and saved.path):
        raise InputError(f"{manifest}: give the repo, commit and path of {saved.file}.")
    listings = list(locations_of(saved.repo, saved.path))
    if listings:
        entry, location = max(listings, key=lambda listing: listing[1].commit == saved.commit)
        date = location.committed_at if location.commit == saved.commit else None
        return file_origin(entry, location, saved.path, saved.commit, date), location.hints
    remote = Remote(GITHUB, saved.repo)
    origin = Origin(
        document=remote.document(saved.path),
        source=saved.repo,
        kind="repository",
        url=remote.blob_url(saved.commit, saved.path),
        path=saved.path,
        repository=remote.url,
        commit=saved.commit,
        license=saved.license,
        shareable=saved.license is not None,
        work=default_work(remote),
    )
    owner = next(_owners(saved), None)
    if owner is None:
        return origin, saved.hints or Hints()
    # The permalink leads to the bytes, and the credit goes to those who measured.
    terms = {"license": owner.license, "shareable": owner.license is not None}
    credited = {"source": owner.name, "kind": owner.kind, "work": owner.work, **terms}
    context = {"excerpt_of": saved.origin} if saved.origin else {}
    return origin.model_copy(update=credited), Hints(reader=saved.format, context=context)


def _owners(saved: SavedDocument) -> Iterator[Entry]:
    """The sources of this format that the file is an excerpt of, or shares a repository with."""
    for entry in load_catalog().values():
        readers = {*entry.formats, *(location.hints.reader for location in entry.locations)}
        is_at_home = any(location.repo == saved.repo for location in entry.github)
        if saved.format and saved.format in readers and (saved.origin or is_at_home):
            yield entry
