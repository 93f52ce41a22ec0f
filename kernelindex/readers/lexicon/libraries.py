"""Tell from an implementation's name whether it is a baseline."""

import re
from enum import IntEnum
from functools import lru_cache

from kernelindex.readers.lexicon.words import word_list

_DECLARED = word_list("tables.declared_baselines")
_WHOLE_NAMES = word_list("tables.baseline_names")
_LIBRARIES = word_list("tables.stock_libraries")
_WEAK = word_list("tables.weak_baselines")
_MODIFICATIONS = word_list("tables.modifications")
_OWN_WORK = word_list("tables.own_work")
_DTYPE_PREFIXES = ("torch.float", "torch.bfloat", "torch.int", "torch.half")


class Priority(IntEnum):
    """Speedups are derived over the implementations with the highest priority."""

    NONE = 0
    WEAK = 1  # naive or unfused: a speedup over a stock library says more
    STOCK_LIBRARY = 2
    NAMED_IN_TEXT = 3
    DECLARED = 4
    CHOSEN = 5  # by the user


@lru_cache(maxsize=4096)
def baseline_priority(name: str) -> Priority:
    words = name.replace("_", " ")
    if _MODIFICATIONS.occur_in(words) or re.search(r"\bw/(?!o)", words):
        return Priority.NONE
    bare = re.sub(r"(?i)[ -](?:kernel|impl)$", "", words)
    # With a capital, "Base" is usually a model's size.
    if (
        _DECLARED.occur_in(words)
        or bare in _WHOLE_NAMES
        or re.fullmatch("base|(?:.* )?(?i:ref)", bare)
    ):
        return Priority.DECLARED
    if (_LIBRARIES.opening(words) or words.lower() == "aten") and not name.startswith(
        _DTYPE_PREFIXES
    ):
        return Priority.STOCK_LIBRARY
    return Priority.WEAK if bare in _WEAK else Priority.NONE


def is_stock_library(name: str) -> bool:
    """True of "hipBLASLt" and "torch.matmul", but not of "torch_custom"."""
    return baseline_priority(name) is Priority.STOCK_LIBRARY


def is_eager(name: str) -> bool:
    """Whether a name is plain PyTorch, which even other stock libraries are compared with."""
    return re.fullmatch(r"(?i)(?:py)?torch|.*eager\)?", name) is not None


@lru_cache(maxsize=4096)
def names_implementation(label: str) -> bool:
    """Whether a label mentions a baseline, a library or the author's own work."""
    words = label.replace("_", " ")
    is_mentioned = any(known.occur_in(words) for known in (_DECLARED, _LIBRARIES, _OWN_WORK))
    is_dtype = label.startswith(_DTYPE_PREFIXES)
    return (is_mentioned or baseline_priority(label) > Priority.NONE) and not is_dtype
