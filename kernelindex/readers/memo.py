"""Tools that keep the loop over a table's rows out of Python code."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeVar

T = TypeVar("T")

# A column of timestamps never repeats, so caches need a bound.
MAX_CACHED = 20_000


class Memo(dict[Any, T]):
    """Sweeps repeat few distinct cells, and a dict's look-up is faster than a cached call."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> T:
        if len(self) >= MAX_CACHED:
            self.clear()
        value = self[key] = self._compute(key)
        return value


def picker(positions: Sequence[int]) -> Callable[[Sequence[T]], Sequence[T]]:
    """`itemgetter`, but it gives a sequence for one position or none as well."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
