"""Test millions of claims quickly, for the filters that differ between the claims of a run.

A claim's position is its place in the per-claim arrays of `Columns`. A set of claims is a bitmap
with one bit for each position. Arrays are scanned in chunks, so that temporary arrays stay in the
processor's cache and chunks with no candidate are never read.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelindex.search.terms import Interval
from kernelindex.store.columns import Columns, Indexes

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

_CHUNK = 1 << 15  # claims; a multiple of 64
_SAMPLE_WORDS = 1024
_ALL_BITS = ~np.uint64(0)


def chunk_of(array: NDArray[Any], chunk: int) -> NDArray[Any]:
    return array[chunk * _CHUNK : (chunk + 1) * _CHUNK]


def _chunk_count(columns: Columns) -> int:
    # Always leaves room for one more bit, where the last run ends.
    return len(columns.rows) // _CHUNK + 1


def within(numbers: NDArray[Any], intervals: Sequence[Interval]) -> Mask:
    """Which numbers lie in any of the intervals. NaN lies in none."""
    if not intervals:
        return np.zeros(len(numbers), bool)
    return reduce(np.logical_or, (_between(numbers, *interval) for interval in intervals))


def _between(numbers: NDArray[Any], low: float, high: float) -> Mask:
    if low == -np.inf:
        return numbers <= high
    return numbers >= low if high == np.inf else (numbers >= low) & (numbers <= high)


def _bits_from(positions: Indexes) -> NDArray[np.uint64]:
    """For each position, its own bit and the later bits of its word."""
    return _ALL_BITS << (positions & 63).astype(np.uint64)


@dataclass(frozen=True)
class Bitmap:
    """A set of claims. Position `p` is bit `p % 64` of word `p // 64`."""

    words: NDArray[np.uint64]

    @classmethod
    def of_runs(cls, columns: Columns, runs: Mask) -> "Bitmap":
        """All the claims of the chosen runs."""
        edges = columns.bounds[np.diff(runs, prepend=False, append=False)]
        # Each edge flips the rest of its own word, and then every later word.
        flips = np.zeros(_chunk_count(columns) * _CHUNK // 64, np.uint64)
        flips_after = np.zeros(len(flips) + 1, np.uint64)
        np.bitwise_xor.at(flips, edges >> 6, _bits_from(edges))
        np.bitwise_xor.at(flips_after, (edges >> 6) + 1, _ALL_BITS)
        flips ^= np.bitwise_xor.accumulate(flips_after, out=flips_after)[:-1]
        return cls(flips)

    def __and__(self, other: "Bitmap") -> "Bitmap":
        return Bitmap(self.words & other.words)

    def __or__(self, other: "Bitmap") -> "Bitmap":
        return Bitmap(self.words | other.words)

    def __sub__(self, other: "Bitmap") -> "Bitmap":
        return Bitmap(self.words & ~other.words)

    def occupied_chunks(self) -> Mask:
        occupied: Mask = self.words.reshape(-1, _CHUNK // 64).max(axis=1) > 0
        return occupied

    def contains(self, positions: Indexes) -> Mask:
        bits = self.words.view(np.uint8)[positions >> 3] >> (positions.astype(np.uint8) & 7)
        found: Mask = (bits & 1).view(bool)
        return found

    def count_between(self, bounds: Indexes) -> Indexes:
        """How many claims lie between each bound and the next."""
        up_to_word = np.cumsum(np.bitwise_count(self.words), dtype=np.int32)
        past_bound = np.bitwise_count(self.words[bounds >> 6] & _bits_from(bounds))
        counts: Indexes = np.diff(up_to_word[bounds >> 6] - past_bound).astype(np.intp)
        return counts

    def positions(self) -> Indexes:
        """In ascending order."""
        return self._positions_in(np.flatnonzero(self.words != 0))

    def sample(self, at_least: int = 0) -> Indexes:
        """Some of the positions, evenly spread. A small set gives all of them."""
        occupied = np.flatnonzero(self.words != 0)
        return self._positions_in(occupied[:: len(occupied) // (_SAMPLE_WORDS + 2 * at_least) + 1])

    def _positions_in(self, word_numbers: Indexes) -> Indexes:
        words = self.words[word_numbers]
        found = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))
        found += np.repeat((word_numbers - np.arange(len(words))) * 64, np.bitwise_count(words))
        return found


class Scan:
    """Applies one test to claims, reading each chunk at most once however often it is asked.

    `test` takes a chunk's number and says which of its claims pass. Only `chunks` can have any.
    """

    def __init__(
        self, columns: Columns, test: Callable[[int], Mask], chunks: Mask | bool = True
    ) -> None:
        self._test = test
        self._unread = np.full(_chunk_count(columns), chunks)
        self._passed = np.zeros((len(self._unread), _CHUNK // 8), np.uint8)

    def select(self, candidates: Bitmap) -> Bitmap:
        """The candidates that pass."""
        needed = self._unread & candidates.occupied_chunks()
        for chunk in np.flatnonzero(needed).tolist():
            bits = np.packbits(self._test(chunk), bitorder="little")
            self._passed[chunk, : len(bits)] = bits
        self._unread &= ~needed
        return candidates & Bitmap(self._passed.reshape(-1).view(np.uint64))


def scan_values(columns: Columns, intervals: Sequence[Interval]) -> Scan:
    """A scan for the claims whose value lies in any of the intervals."""
    return Scan(columns, lambda chunk: within(chunk_of(columns.values, chunk), intervals))


class AxisColumn:
    """Each claim's size along one axis, dictionary-encoded.

    `sizes` lists the distinct sizes in order and ends with NaN, for claims without the axis.
    A claim's code is its index in that list, and usually takes one byte. Chunks in which no
    claim has the axis are not stored.
    """

    def __init__(self, columns: Columns, sizes_by_shape: Numbers) -> None:
        self._columns = columns
        has_axis = ~np.isnan(sizes_by_shape)
        stated, ranks = np.unique(sizes_by_shape[has_axis], return_inverse=True)
        self.sizes = np.append(stated, np.nan)
        by_shape = np.full(len(has_axis), len(stated), np.min_scalar_type(len(stated)))
        by_shape[has_axis] = ranks
        self._codes: dict[int, NDArray[Any]] = {}
        self._lowest, self._highest = np.full((2, _chunk_count(columns)), len(stated))
        for chunk in range(_chunk_count(columns) if len(stated) else 0):
            codes = by_shape.take(chunk_of(columns.shapes, chunk))
            if len(codes) and (lowest := codes.min()) < len(stated):
                self._codes[chunk] = codes
                self._lowest[chunk], self._highest[chunk] = lowest, codes.max()

    def codes_at(self, positions: Indexes) -> Indexes:
        """The codes of these claims, all of which must have the axis."""
        order = np.argsort(positions)
        bounds = np.searchsorted(positions[order], np.arange(len(self._lowest) + 1) * _CHUNK)
        codes = np.empty(len(positions), np.intp)
        for chunk in np.flatnonzero(np.diff(bounds)).tolist():
            inside = order[bounds[chunk] : bounds[chunk + 1]]
            codes[inside] = self._codes[chunk][positions[inside] - chunk * _CHUNK]
        return codes

    def scan(self, accepted: Mask) -> Scan:
        """A scan for the claims with an accepted size. The mask lines up with `sizes`."""
        edges = np.flatnonzero(np.diff(accepted[:-1], prepend=False, append=False)).tolist()
        codes = [Interval(low, end - 1) for low, end in zip(edges[::2], edges[1::2], strict=True)]
        accepted_below = np.cumsum(np.pad(accepted[:-1], 1))
        chunks = accepted_below[self._highest + 1] > accepted_below[self._lowest]
        return Scan(self._columns, lambda chunk: within(self._codes[chunk], codes), chunks)
