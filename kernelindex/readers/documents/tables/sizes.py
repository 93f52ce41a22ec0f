"""Read a problem's sizes from a label and the header that names it."""

import re
from functools import lru_cache

from kernelindex.model.axes import canonical_axis, is_axis
from kernelindex.model.terms import Shape
from kernelindex.readers.documents.tables.layout import Label
from kernelindex.readers.lexicon.sentences import without_asides

_SIZE = re.compile(r"(\d{1,12}(?:,\d{3}){0,3}(?:\.\d{1,3})?) ?(?:([kKMG])(?:i?B)?)?|2\^(\d{1,2})")
_SIDES = re.compile(r" ?[x×X*,/] ?|(?<=\d) (?=\d)")
_NAMES = re.compile(r" ?[×*,/=] ?| x |(?<=[A-Z])x(?=[A-Z])")
_BYTES = re.compile(r"[kKMG]i?B$")
_IN_BYTES = re.compile(r"\((?:B|[Bb]ytes)\)")
_BINARY = {"k": 2**10, "K": 2**10, "M": 2**20, "G": 2**30, None: 1}


@lru_cache(maxsize=4096)
def sizes_in(label: Label, operation: str | None) -> Shape:
    """The axes of "Batch size: 8", "M×N×K: 64×32×16" or "M=N=K: 4096". Not to be changed."""
    whole = _size(label.value)
    sides = [whole] if whole else [_size(s) for s in _SIDES.split(label.value.strip("()[] "))]
    sizes = [size for size in sides if size]
    if not label.name or len(sizes) < len(sides):
        return {}
    if whole and (_IN_BYTES.search(label.name) or _BYTES.search(label.value)):
        is_message = re.search("(?i)size|bytes|payload|message", label.name)
        return {"bytes": whole} if is_message and "model" not in label.name.lower() else {}
    if re.search(r"\([kKMGB]\)", label.name) and len(without_asides(label.name).split()) == 1:
        return {}  # "Tokens (M)" counts in millions
    aside = re.search(r"\(([^()]{3,})\)", label.name)
    for written in (aside[1] if aside else "", without_asides(label.name).strip()):
        names = _NAMES.split(written)
        given = sizes * len(names) if whole and "=" in written else sizes
        is_known = any(map(is_axis, names)) and all(is_axis(n) or 0 < len(n) <= 3 for n in names)
        if is_known and len(names) == len(given):
            return {canonical_axis(n, operation): s for n, s in zip(names, given, strict=True)}
    # Sources order a product's sides differently, so only a cube can be named.
    is_cube = operation == "gemm" and len(sizes) == 3 and len(set(sizes)) == 1
    return dict.fromkeys("MNK", sizes[0]) if is_cube else {}


def _size(written: str) -> int | None:
    size = _SIZE.fullmatch(written.strip())
    if size is None:
        return None
    if size[3]:
        return 1 << int(size[3])
    number = float(size[1].replace(",", "")) * _BINARY[size[2]]
    return int(number) if number == int(number) else None
