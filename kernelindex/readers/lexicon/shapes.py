"""Reads problem sizes from text: "M=N=K=4096", "a batch size of 8", "4096x4096x4096"."""

import re
from collections.abc import Iterator

from kernelindex.model.axes import canonical_axis, is_axis
from kernelindex.model.terms import Shape
from kernelindex.readers.lexicon.words import Words

_SIZE = r"([0-9]{1,3}(?:,[0-9]{3}){1,3}|[0-9]{1,12})([kK])?(?![\w%]|[.,][0-9])"
_MORE_SIZES = re.compile(
    r" ?(?:[-–~/x×*^]|to|or|and|,) ?[0-9]{1,12}[kK]?(?![\w.%]| ?[A-Za-z]{1,6}/)"
)
_LETTERS = "MNKmnkBHDSd"  # in prose, other letters are variables of every kind
_LIMIT = Words("up to, up to a, beyond, above, below, from, until")
_ASSIGNED = re.compile(
    rf"(?<![\w-])(?<!batch )(?<!hidden )((?:[A-Za-z_]{{1,20}} ?= ?){{1,4}}){_SIZE}"
)
_SPELLED_OUT = re.compile(
    r"\b(batch[ -]?size|seq(?:uence)?[ -]len(?:gth)?|head[ -]?dim(?:ension)?|hidden[ -]size"
    rf"|(?:input|output)[ -]length|concurrency)(?: of| is| ?[=:])? ?{_SIZE}",
    re.IGNORECASE,
)
_THREE_FACTORS = re.compile(
    r"(?<![\w×.])([0-9]{3,6}) ?[x×] ?([0-9]{3,6}) ?[x×] ?([0-9]{3,6})(?![\w×]| [x×])"
)


def shape_in(text: str, operation: str | None) -> Shape:
    """The axes that a text gives exactly one size for."""
    sizes: dict[str, set[int | None]] = {}
    for name, size in _named_sizes(text):
        axis = re.sub(r"[ -]", "_", name.strip())
        if is_axis(axis) and (len(axis) > 1 or axis in _LETTERS):
            sizes.setdefault(canonical_axis(axis, operation), set()).add(size)
    # Sources order a product's sides differently, so only a cube can be named.
    cubes = {int(side) for side, *rest in _THREE_FACTORS.findall(text) if rest == [side, side]}
    if operation == "gemm" and len(cubes) == 1 and not sizes:
        return dict.fromkeys("MNK", cubes.pop())
    return {axis: size for axis, (size, *others) in sizes.items() if size and not others}


def _named_sizes(text: str) -> Iterator[tuple[str, int | None]]:
    for pattern in (_ASSIGNED, _SPELLED_OUT):
        for match in pattern.finditer(text):
            # "8K" may be 8,000 or 8,192; sizes of kernels are powers of two.
            size = int(match[2].replace(",", "")) * (1024 if match[3] else 1)
            before = text[max(match.start() - 20, 0) : match.start()]
            is_sweep = _MORE_SIZES.match(text, match.end()) or _LIMIT.closing(before)
            for name in match[1].split("="):
                if name.strip():
                    yield name, None if is_sweep else size
