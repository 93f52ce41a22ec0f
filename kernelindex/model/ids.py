"""Claim ids: the same document and statement give the same id on every machine."""

import re
from hashlib import blake2b

from kernelindex.model.figure import Figure

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_PAIRS = [first + second for first in _ALPHABET for second in _ALPHABET]

ID_PATTERN = re.compile(f"[{_ALPHABET}]{{16}}")

# Frozen, like the patterns of readers/keys.py, and so not taken from the GPU catalogue.
_GPU_WORD = re.compile(
    r"(?<![a-z0-9])(?:g?[abhv][1-8]00|[ahl][1-4]0[gs]?|[lt]4|mi[0-9]{2,3}[ax]?|gfx[0-9]{2,4}a?"
    r"|(?:[rg]tx|rx)[ _-]?a?[0-9]{4}|[3-5]0[6-9]0|sm_?[0-9]{2,3})(?![0-9])"
)
_NEAREST_FOLDERS = 5
_LABEL_BITS = 28


def id_scope(document: str) -> str:
    """The part of a document's name that ids depend on.

    A loose file is the same in any folder and on any machine, unless its folder names a GPU.
    """
    if not document.startswith("file:"):
        return document
    *folders, name = re.split(r"[/\\]", document.removeprefix("file:"))
    nearest = folders[: -_NEAREST_FOLDERS - 1 : -1]
    gpus = next(filter(None, (_GPU_WORD.findall(folder.lower()) for folder in nearest)), [])
    return f"file:{'/'.join([*gpus, name])}"


def is_other_gpu(earlier_scope: str | None, scope: str | None) -> bool:
    """Whether a loose file has moved from one GPU's folder to another's."""
    scopes = (earlier_scope or "", scope or "")
    return earlier_scope != scope and all(s.startswith("file:") and "/" in s for s in scopes)


# Copying a hash is quicker than making one.
_EMPTY_HASHES = {size: blake2b(digest_size=size) for size in range(1, 9)}


def digest(text: str, size: int) -> int:
    """A hash of 1 to 8 bytes."""
    state = _EMPTY_HASHES[size].copy()
    state.update(text.encode("utf-8", "surrogatepass"))
    return int.from_bytes(state.digest())


def statement_of(figure: Figure) -> str:
    return figure.statement or f"{figure.key}\0{figure.series.unit}"


def slot_of(figure: Figure) -> int:
    """Identifies a measurement across versions of its document, whatever its number."""
    return digest(figure.key, 6) >> 1


def qualifier_of(columns: str, labels: str) -> int:
    """Packs which columns qualify a figure, and what they say."""
    return digest(columns, 2) << _LABEL_BITS | digest(labels, 4) >> 32 - _LABEL_BITS


def joined_qualifier(one: int | None, other: int | None) -> int | None:
    """For a figure that is computed from two others."""
    if one is None or other is None:
        return one or other
    return qualifier_of(f"{one >> _LABEL_BITS} {other >> _LABEL_BITS}", f"{one} {other}")


def qualifiers_conflict(one: int | None, other: int | None) -> bool:
    """Whether the same columns say something else. A new column contradicts nothing."""
    return one is not None and other is not None and 0 < one ^ other < 1 << _LABEL_BITS


def _spelled(bits: int) -> str:
    return (
        f"{_PAIRS[bits & 1023]}{_PAIRS[bits >> 10 & 1023]}{_PAIRS[bits >> 20 & 1023]}"
        f"{_PAIRS[bits >> 30 & 1023]}{_PAIRS[bits >> 40 & 1023]}{_PAIRS[bits >> 50 & 1023]}"
    )


def variant_id(claim_id: str, difference: str) -> str:
    """The id of a statement whose plain id already means something else in this index."""
    return claim_id[:4] + _spelled(digest(f"{difference}\0{claim_id}", 8))


class IdMaker:
    """Names the figures of one document, in the order they are read.

    An id is 20 bits of the document and 60 of the statement. The shared prefix keeps a document's
    ids together in SQLite's index, so inserts stay fast when that index outgrows memory.
    """

    def __init__(self, scope: str) -> None:
        self._scope = scope
        bits = digest(scope, 3)
        self._prefix = _PAIRS[bits & 1023] + _PAIRS[bits >> 10 & 1023]
        self._qualifiers: dict[int, int | None] = {}
        self._repeats: dict[int, int] = {}

    def __call__(self, figure: Figure) -> str:
        high = "" if figure.figure_high is None else repr(float(figure.figure_high))
        statement = f"{self._scope}\0{statement_of(figure)}\0{float(figure.figure)!r}\0{high}"
        bits = digest(statement, 8)
        if self._qualifiers.get(bits, figure.qualifier) != figure.qualifier:
            statement += f"\0{figure.qualifier}"
            bits = digest(statement, 8)
        if bits in self._qualifiers:
            repeat = self._repeats[bits] = self._repeats.get(bits, 0) + 1
            bits = digest(f"{statement}\0{repeat}", 8)
        else:
            self._qualifiers[bits] = figure.qualifier
        figure.claim_id = self._prefix + _spelled(bits)
        return figure.claim_id
