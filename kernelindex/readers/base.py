"""The interface that built-in readers and plugins implement."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kernelindex.model.figure import Figure
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot


@dataclass(frozen=True)
class Reader:
    """One format. `recognises` looks at the content cheaply and never raises for a foreign file.

    `read` raises `InputError` for a document that is damaged or ambiguous.
    """

    name: str
    recognises: Callable[[Snapshot], bool]
    read: Callable[[Snapshot, Note], Iterable[Figure]]
