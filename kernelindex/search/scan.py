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
Bits = NDArray[np.uint64]

_CHUNK = 1 << 16  # claims; a multiple of 64
_SAMPLE_WORDS = 512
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
    if low == high:
        is_equal: Mask = numbers == low
        return is_equal
    if low == -np.inf:
        return numbers <= high
    return numbers >= low if high == np.inf else (numbers >= low) & (numbers <= high)


def _bits_from(offsets: Indexes) -> Bits:
    """For each offset, its own bit and the later bits of its word."""
    return _ALL_BITS << (offsets & 63).astype(np.uint64)


def _offsets(chunks: Mask, positions: Indexes) -> Indexes:
    """Where each position lies once the other chunks are cut out. One of theirs lies at the cut."""
    chunk, inside = np.divmod(positions, _CHUNK)
    offsets: Indexes = (np.cumsum(chunks) - chunks)[chunk] * _CHUNK + inside * chunks[chunk]
    return offsets


@dataclass(frozen=True)
class Bitmap:
    """A set of claims. `words` has a row of bits for each of `chunks`; other chunks are empty."""

    chunks: Mask
    words: Bits

    @classmethod
    def of_runs(cls, columns: Columns, runs: Mask) -> "Bitmap":
        """All the claims of the chosen runs."""
        edges = columns.bounds[np.diff(runs, prepend=False, append=False)]
        starts = np.arange(_chunk_count(columns)) * _CHUNK
        # A chunk is touched if it starts inside a chosen run, or holds an edge of one.
        chunks = np.searchsorted(edges, starts) % 2 == 1
        chunks[edges // _CHUNK] = True
        edges = _offsets(chunks, edges)
        # Each edge flips the rest of its own word, and then every later word.
        lengths = np.diff(edges // 64 + 1, prepend=0, append=chunks.sum() * _CHUNK // 64)
        words = np.repeat(np.arange(len(lengths), dtype=np.uint64) % 2 * _ALL_BITS, lengths)
        np.bitwise_xor.at(words, edges // 64, _bits_from(edges))
        return cls(chunks, words.reshape(-1, _CHUNK // 64))

    def in_chunks(self, chunks: Mask) -> "Bitmap":
        """The part of the set that lies in these chunks."""
        kept = chunks[self.chunks]
        return self if kept.all() else Bitmap(self.chunks & chunks, self.words[kept])

    def occupied_chunks(self) -> Mask:
        occupied = self.chunks.copy()
        occupied[self.chunks] = self.words.max(axis=1) > 0
        return occupied

    def __and__(self, other: "Bitmap") -> "Bitmap":
        both = self.chunks & other.chunks
        return Bitmap(both, self.in_chunks(both).words & other.in_chunks(both).words)

    def __or__(self, other: "Bitmap") -> "Bitmap":
        either = self.chunks | other.chunks
        words = np.zeros((either.sum(), _CHUNK // 64), np.uint64)
        words[self.chunks[either]] = self.words
        words[other.chunks[either]] |= other.words
        return Bitmap(either, words)

    def __sub__(self, other: "Bitmap") -> "Bitmap":
        words = self.words.copy()
        words[other.chunks[self.chunks]] &= ~other.in_chunks(self.chunks).words
        return Bitmap(self.chunks, words)

    def count(self) -> int:
        return int(np.bitwise_count(self.words).sum())

    def count_between(self, bounds: Indexes) -> Indexes:
        """How many claims lie between each bound and the next."""
        words = self.words.reshape(-1)
        if not len(words):
            return np.zeros(len(bounds) - 1, np.intp)
        offsets = _offsets(self.chunks, bounds)
        word = np.minimum(offsets // 64, len(words) - 1)
        past_bound = np.bitwise_count(words[word] & _bits_from(offsets)) * (word == offsets // 64)
        before = np.cumsum(np.bitwise_count(words), dtype=np.int32)[word] - past_bound
        counts: Indexes = np.diff(before).astype(np.intp)
        return counts

    def positions(self) -> Indexes:
        """In ascending order."""
        return self._positions_in(np.flatnonzero(self.words != 0))

    def sample(self, at_least: int = 0) -> Indexes:
        """Some of the positions, evenly spread. A small set gives all of them."""
        occupied = np.flatnonzero(self.words != 0)
        return self._positions_in(occupied[:: len(occupied) // (_SAMPLE_WORDS + 2 * at_least) + 1])

    def _positions_in(self, word_numbers: Indexes) -> Indexes:
        words = self.words.reshape(-1)[word_numbers]
        row, column = np.divmod(word_numbers, _CHUNK // 64)
        starts = np.flatnonzero(self.chunks)[row] * _CHUNK + column * 64
        found = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))
        found += np.repeat(starts - np.arange(len(words)) * 64, np.bitwise_count(words))
        return found


class Scan:
    """Applies one test to claims, reading each chunk at most once however often it is asked.

    `test` takes a chunk's number and says which of its claims pass. Only `chunks` can have any.
    """

    def __init__(
        self, columns: Columns, test: Callable[[int], Mask], chunks: Mask | bool = True
    ) -> None:
        self._test = test
        self._chunks = np.full(_chunk_count(columns), chunks)
        # Where the bits of each chunk are kept in `_passed`, once it has been read.
        self._rows = np.full(len(self._chunks), -1)
        self._passed = np.empty((self._chunks.sum(), _CHUNK // 8), np.uint8)

    def select(self, candidates: Bitmap) -> Bitmap:
        """The candidates that pass."""
        candidates = candidates.in_chunks(self._chunks)
        candidates = candidates.in_chunks(candidates.occupied_chunks())
        unread = np.flatnonzero(candidates.chunks & (self._rows < 0))
        for row, chunk in enumerate(unread.tolist(), start=self._rows.max() + 1):
            bits = np.packbits(self._test(chunk), bitorder="little")
            self._passed[row, : len(bits)] = bits
            self._rows[chunk] = row
        words = self._passed[self._rows[candidates.chunks]].view(np.uint64)
        words &= candidates.words
        return Bitmap(candidates.chunks, words)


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

    @property
    def chunks(self) -> Mask:
        """The chunks in which some claim has the axis."""
        has_axis: Mask = self._lowest < len(self.sizes) - 1
        return has_axis

    def codes_at(self, positions: Indexes) -> Indexes:
        """The codes of these claims, whose positions must ascend."""
        bounds = np.searchsorted(positions, np.arange(len(self._lowest) + 1) * _CHUNK).tolist()
        codes = np.full(len(positions), len(self.sizes) - 1)
        for chunk, stored in self._codes.items():
            if (start := bounds[chunk]) < (end := bounds[chunk + 1]):
                codes[start:end] = stored[positions[start:end] - chunk * _CHUNK]
        return codes

    def scan(self, accepted: Mask) -> Scan:
        """A scan for the claims with an accepted size. The mask lines up with `sizes`."""
        edges = np.flatnonzero(np.diff(accepted[:-1], prepend=False, append=False)).tolist()
        codes = [Interval(low, end - 1) for low, end in zip(edges[::2], edges[1::2], strict=True)]
        accepted_below = np.cumsum(np.pad(accepted[:-1], 1))
        chunks = accepted_below[self._highest + 1] > accepted_below[self._lowest]
        return Scan(self._columns, lambda chunk: within(self._codes[chunk], codes), chunks)
